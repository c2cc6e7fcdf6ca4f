"""Where Polars' plan shows less than it means, and where the engine itself goes wrong."""

import datetime as dt
import sys
import zoneinfo
from importlib import resources
from itertools import product

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import arrowmetal as am
from arrowmetal.polars_engine import _engine, _job, translate
from arrowmetal.polars_engine._faults import FAULTS
from arrowmetal.polars_engine.placement import _policy
from arrowmetal.testing import assert_declined, assert_runs_on_gpu

v = pl.col("v")


def assert_as_polars(lf):
    engine = am.MetalEngine(shapes="all", min_rows=0)
    assert_frame_equal(lf.collect(engine=engine), lf.collect(engine="in-memory"))
    return engine.last_report


@pytest.fixture
def other_rules(tmp_path):
    """Python's rules for Oslo become those of Lima, as if a law had changed between releases."""
    lima = resources.files("tzdata") / "zoneinfo/America/Lima"
    (tmp_path / "Europe").mkdir()
    (tmp_path / "Europe/Oslo").write_bytes(lima.read_bytes())
    zoneinfo.reset_tzpath([tmp_path])
    zoneinfo.ZoneInfo.clear_cache()
    yield
    zoneinfo.reset_tzpath()
    zoneinfo.ZoneInfo.clear_cache()


# The two hours from 02:00 on the night that the clocks go back, and times far from today.
@pytest.mark.parametrize(
    "utc", ["2024-10-27T00:30", "2024-10-27T01:30", "1890-06-01T12:00", "2090-07-01T12:00"]
)
@pytest.mark.usefixtures("other_rules")
def test_a_literal_in_a_time_zone_follows_polars_rules(utc, tmp_path):
    dtype, hour = pl.Datetime("us", "Europe/Oslo"), 3_600 * 10**6
    instant = pl.Series([dt.datetime.fromisoformat(utc)]).to_physical().item()
    frame = pl.DataFrame({"v": pl.Series([instant + at * hour for at in range(-8, 9)]).cast(dtype)})
    frame.write_parquet(tmp_path / "a.parquet", row_group_size=1)
    for lf in (frame.lazy(), pl.scan_parquet(tmp_path / "a.parquet")):
        query = lf.filter(v >= pl.lit(instant).cast(dtype)).select(pl.len(), v.min().to_physical())
        assert_runs_on_gpu(query)
        assert query.collect().row(0) == (9, instant)


def test_a_function_that_shows_no_options_is_declined():
    lf = pl.LazyFrame({"v": [dt.datetime(2020, 5, 6)]})
    assert_declined(lf.select(v.dt.replace(month=1)), "")


HUGE = [2**32 - 2, 2**32 - 1, 2**32, 2**32 + 1, sys.maxsize]


@pytest.mark.parametrize(
    "step",
    [
        lambda lf: lf.filter(v > 0),
        lambda lf: lf.sort(v),
        lambda lf: lf.unique(maintain_order=True),
        lambda lf: lf.group_by(v, maintain_order=True).len(),
        lambda lf: lf.join(lf, "v", maintain_order="left"),
        lambda lf: pl.concat([lf, lf.select(v + 1)]),
        lambda lf: lf.select(v + 1),
    ],
    ids=["filter", "sort", "unique", "group_by", "join", "concat", "scan"],
)
def test_slices_beyond_32_bits(step, tmp_path):
    pl.DataFrame({"v": [3, 1, 2]}).write_parquet(tmp_path / "a.parquet")
    lf = step(pl.scan_parquet(tmp_path / "a.parquet"))
    for offset, length in product([1, -2, *HUGE, *(-far for far in HUGE)], [None, 2, *HUGE]):
        try:
            query = lf.slice(offset, length)
            query.collect(engine="in-memory")
        except (OverflowError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
            continue  # Older versions count in 32 bits.
        assert_as_polars(query)


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (_engine, "Plan"),
        (translate.Translation, "_checked"),
        (_job.Job, "__init__"),
        (_policy.Policy, "decide"),
        (_policy.Choice, "compute"),
        (_job.Job, "frame"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
@pytest.mark.parametrize("error", [KeyError, pl.exceptions.PanicException])
def test_polars_answers_in_place_of_an_internal_error(owner, name, error, monkeypatch):
    def fail(*_, **__):
        raise error("planted")

    monkeypatch.setattr(owner, name, fail)
    whole = pl.LazyFrame({"v": [2, 1]}).sort(v)
    report = assert_as_polars(whole)
    assert "internal error" in report.fallbacks[0]
    assert "planted" in FAULTS[0]
    assert_as_polars(whole.select(v.map_batches(lambda rows: rows * 2, pl.Int64)))
    assert_as_polars(whole.select(v.sin()))
    FAULTS.clear()
