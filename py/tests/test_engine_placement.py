"""What the engine takes by default, on simulated adapters. The core tests the policy itself."""

import json
import re
import time

import numpy as np
import polars as pl
import pytest

import arrowmetal as am
from arrowmetal import _native, polars_engine
from arrowmetal.polars_engine._assumptions import Assumptions
from arrowmetal.polars_engine._ir import Plan
from arrowmetal.polars_engine.placement import _polars_cost
from arrowmetal.polars_engine.placement._cases import counted
from arrowmetal.polars_engine.placement._remainder import is_parallel
from support import output_of, python

v, k = pl.col("v"), pl.col("k")
text = v.cast(pl.String)


def drawn(rows, below, dtype=pl.Int32, seed=0):
    return (pl.int_range(rows, dtype=pl.UInt32, eager=True).hash(seed) % below).cast(dtype)


@pytest.fixture(scope="module")
def large():
    rows = 30_000_000
    return pl.LazyFrame({"k": drawn(rows, 100_000), "v": drawn(rows, 10**9, pl.Int64, 1)})


@pytest.fixture
def pretend(monkeypatch):
    """Describes the adapter as a ready card with multiples of its times, beside 16 threads."""

    def describe(polars=1, **multiples):
        calibration = reference | {"compilation": 0, "allocation": 0, "software": False}
        calibration |= {name: reference[name] * times for name, times in multiples.items()}
        calibration["hosts"] = {_polars_cost.NAME: polars}
        _native.Calibration.install(json.dumps(calibration))

    real = _native.Calibration.of_device()
    reference = json.loads(_native.Calibration.reference()) | {
        "adapter": json.loads(real)["adapter"]
    }
    host = _native.HostEngine(_polars_cost.NAME, 16, _polars_cost.RATES)
    monkeypatch.setattr(_polars_cost, "engine", lambda: host)
    polars_engine.clear_group_estimates()
    am.clear_import_cache()
    yield describe
    polars_engine.wait_for_warmup()
    _native.Calibration.install(real)


def explained(lf, **options):
    engine = am.MetalEngine(**options)
    engine.explain(lf)
    return engine.last_report


def places(lf, count=1):
    """Whether each run is on the GPU."""
    engine, expected, found = am.MetalEngine(), lf.collect(), []
    for _ in range(count):
        assert lf.collect(engine=engine).equals(expected)
        found.append(engine.last_report.ran_on_metal)
        polars_engine.wait_for_warmup()
    return found


@pytest.mark.parametrize("adapter", [{}, {"kernel": 8, "upload": 0.5}], ids=["card", "laptop"])
def test_large_sorts_joins_and_group_bys_are_taken_at_first_sight(adapter, pretend, large):
    pretend(**adapter)
    lookup = pl.LazyFrame({"k": pl.int_range(1_000_000, dtype=pl.Int32, eager=True).shuffle(0)})
    for lf in [
        large.sort(v),
        large.join(lookup.with_columns(w=k), "k").select(pl.sum("w")),
        large.group_by(k).agg(v.sum()),
        large.group_by(k).agg(v.median(), sd=v.std()),
        large.group_by(k).agg(v.top_k(2)),
        large.unique("k"),
    ]:
        report = explained(lf)
        assert report.fallbacks == []
        assert re.match(r"3\d,000,000 input rows is at or above the", report.taken[0]["rule"])


def test_a_limit_above_an_aggregate_stops_nothing_early(pretend, large):
    pretend()
    assert explained(large.sql("select count(distinct v) from self limit 100")).fallbacks == []
    assert "first rows" in explained(large.unique("k", maintain_order=True).head(5)).fallbacks[0]


def test_a_slow_adapter_takes_nothing(pretend, large):
    pretend(kernel=300)
    assert explained(large.sort(v)).taken == explained(large.unique("k")).taken == []


def test_what_polars_does_as_fast_as_the_upload_is_left_to_it(pretend, large):
    pretend()
    in_order = pl.LazyFrame({"v": np.arange(20_000_000)})
    for lf in [
        large.select(v.sum()),
        large.select(v + 1),
        large.filter(v > 5).head(3),
        large.filter(v < 1_000).sort(k),
        in_order.sort(v),
        large.select(v.shift()),
        large.reverse(),
        pl.concat([large, large.select(w=v + 1)], how="horizontal"),
    ]:
        report = explained(lf)
        assert report.taken == []
        assert ": rule: " in report.fallbacks[0]
    assert explained(large.sort(v), min_rows=10**8).taken == []


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.Decimal(20, 2)])
def test_a_join_on_inequalities_is_priced_as_a_sort_and_a_search(dtype, pretend):
    pretend()
    points = pl.LazyFrame({"v": drawn(1_000_000, 10**9, pl.Int64).cast(dtype)})
    starts = drawn(10_000, 10**9, pl.Int64, 1)
    ranges = pl.LazyFrame({"low": starts, "high": starts + 1_000}).cast(dtype)
    low, high = pl.col("low"), pl.col("high")
    for conditions in [[v >= low, v < high], [v.is_between(low, high)], [v + 10**9 < high]]:
        _, placement = counted(points.join_where(ranges, *conditions).select(v.max()))
        for side in map(dict, placement.operations()):
            assert side["sort_key"] >= 10_000
    assert explained(points.join_where(ranges, (v - low).abs() < 5).select(v.max())).taken


def test_a_large_join_on_inequalities_is_taken(pretend, large):
    pretend()
    starts = pl.int_range(10_000, eager=True) * 100_000
    bands = pl.LazyFrame({"low": starts, "high": starts + 100_000})
    joined = large.join_where(bands, v >= pl.col("low"), v < pl.col("high"))
    assert explained(joined.group_by("low").len()).taken


def test_joins_that_square_an_estimate_leave_the_times_finite(pretend):
    pretend()
    lf = pl.LazyFrame({"k": drawn(1_000_000, 1_000), "v": drawn(1_000_000, 10**9, seed=1)})
    for offset in range(8):
        lf = lf.cache()
        lf = lf.join(lf.select(k, w=v), "k").filter(v == pl.col("w") + offset).select(k, v)
    report = explained(lf)
    assert re.search(
        r"\d ms against Polars' \d", (report.fallbacks or [report.taken[0]["rule"]])[0]
    )


@pytest.mark.parametrize("groups", [10, 100_000])
@pytest.mark.parametrize("in_file", [False, True])
def test_the_report_gives_the_estimated_groups(groups, in_file, pretend, tmp_path):
    pretend()
    lf = pl.LazyFrame({"k": drawn(4_000_000, groups)})
    if in_file:
        lf.sink_parquet(tmp_path / "a.parquet")
        lf = pl.scan_parquet(tmp_path / "a.parquet")
    pretend(polars=100)
    [line] = explained(lf.group_by(k).len()).groups
    assert (
        groups / 1.5 < int(re.search(r"\(k\): ([\d,]+) ", line)[1].replace(",", "")) < groups * 1.5
    )


def test_a_scan_is_cheap_where_row_groups_can_be_skipped(tmp_path):
    def bytes_read(lf):
        return [dict(side)["file_byte"] for side in counted(lf.select(k.sum()))[1].operations()]

    rows = pl.LazyFrame({"k": drawn(4_000_000, 10**9), "v": drawn(4_000_000, 1_000, seed=1)})
    rows = rows.with_columns(n=pl.int_range(pl.len()))
    rows.sink_parquet(tmp_path / "a.parquet", row_group_size=100_000)
    scan = pl.scan_parquet(tmp_path / "a.parquet")
    assert 0 < max(bytes_read(scan.filter(pl.col("n").is_in(range(50))))) < 1e6
    assert min(bytes_read(scan.filter(v < 50))) > 15e6


def test_each_side_is_charged_only_for_the_row_groups_that_it_reads_late(tmp_path):
    def shares(lf):
        sides = counted(lf)[1].operations()
        return [dict(side)["file_byte"] / path.stat().st_size for side in sides]

    columns = {name: drawn(1_000_000, 10**9, seed=seed) for seed, name in enumerate("kvabcdefgh")}
    pl.DataFrame(columns).write_parquet(path := tmp_path / "a.parquet", row_group_size=2_000)
    scan = pl.scan_parquet(path)
    # Each column is a tenth of the file, and a row is in one of 500 row groups.
    assert shares(scan.filter(k == 5 * 10**8)) == pytest.approx([0.1, 0.1], abs=0.02)
    assert shares(scan.sort(k).head(10)) == pytest.approx([0.02, 0.12], abs=0.01)
    assert shares(scan.sort(k).tail(10)) == pytest.approx([0.02, 0.12], abs=0.01)
    assert shares(scan.sort(k % 1_000).head(10)) == pytest.approx([1, 0.12], abs=0.05)
    assert shares(scan.filter(v < 10**7).sort(k).head(10)) == pytest.approx([0.25, 0.2], abs=0.05)
    assert min(shares(scan.filter(v < 10**8)) + shares(scan.sort(k).head(50_000))) > 0.9


def test_a_software_adapter_takes_nothing_and_says_so_once():
    code = """
        import warnings, polars as pl, arrowmetal as am
        engine, lf = am.MetalEngine(), pl.select(v=pl.int_range(2_000_000).shuffle(1)).lazy()
        is_software = am.device_info()["software"]
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            for _ in range(3):
                lf.sort("v").collect(engine=engine)
        print(is_software, [str(warning.message) for warning in said])
        """
    [line] = output_of(code)
    assert re.fullmatch(r"False \[\]|True \[.[^\"]*software one[^\"]*Vulkan driver[^\"]*.\]", line)


def test_without_an_adapter_polars_answers_and_the_remedy_is_given_once():
    code = """
        import json, warnings, polars as pl, arrowmetal as am
        calibration = am._native.Calibration
        at_once = json.loads(calibration.reference()) | {"start": 0, "compilation": 0}
        calibration.install(json.dumps(at_once))
        engine, lf = am.MetalEngine(), pl.select(v=pl.int_range(4_000_000).shuffle(1)).lazy()
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            for _ in range(4):
                assert lf.sort("v").collect(engine=engine)[1, 0] == 1
                am.polars_engine.wait_for_warmup()
        print(len(said), engine.last_report.walked, said[0].message)
        """
    [line] = output_of(code, WGPU_ADAPTER_NAME="no such card")
    assert re.match(r"1 \[\] .*Polars runs every query.*no such card", line)


def test_a_query_that_would_win_on_a_pinned_frame_says_so(pretend):
    pretend(polars=1_000, upload=10**7)
    lf, uploaded = pl.LazyFrame({"v": drawn(50_000, 100)}), am.stats()["bytes_uploaded"]
    assert "am.pin" in explained(lf.select(v.sum())).fallbacks[0]
    assert places(lf.select(v.sum()), 4) == [False] * 4
    assert am.stats()["bytes_uploaded"] == uploaded


@pytest.mark.parametrize("in_file", [False, True])
def test_columns_that_are_missed_often_become_resident(in_file, pretend, tmp_path):
    pretend(polars=1_000, upload=400_000)
    frame = pl.DataFrame({"v": drawn(50_000, 2**63, pl.Int64) // 2**20})
    frame.write_parquet(tmp_path / "a.parquet")
    time.sleep(0.1)  # A file that has only just changed is not kept.
    lf = pl.scan_parquet(tmp_path / "a.parquet") if in_file else am.pin(frame).lazy()
    assert "once its columns are on the device" in explained(lf.select(v.sum())).fallbacks[0]
    for offset in range(40):
        if am.import_cache_info()["entries"]:
            break
        assert places(lf.select((v + offset).sum())) == [False]
    assert offset > 1
    assert explained(lf.select(v.max())).taken


def test_a_query_that_loses_on_the_gpu_is_taken_back(pretend, monkeypatch):
    pretend(polars=3, latency=0.01)
    assert places(pl.LazyFrame({"v": drawn(200_000, 10**6)}).sort(v), 1) == [True]
    report = explained(pl.LazyFrame({"v": drawn(200_000, 10**6)}).sort(v))
    assert report.taken, "one run may be slow for a passing reason"
    if am.device_info()["software"]:
        assert places(pl.LazyFrame({"v": drawn(200_000, 10**6)}).sort(v), 2) == [True, False]
        assert explained(pl.LazyFrame({"v": drawn(200_000, 10**6, seed=1)}).sort(v)).taken


def test_a_query_that_polars_keeps_taking_long_over_moves_to_the_gpu(pretend, monkeypatch):
    def slowly(*args, **options):
        time.sleep(0.2)
        return collect(*args, **options)

    pretend()
    lf, other = (pl.LazyFrame({"v": drawn(1_000_000, 100, seed=seed)}) for seed in (0, 1))
    plain = type(polars_engine._versions.plain_engine())
    collect = plain.collect
    monkeypatch.setattr(plain, "collect", slowly)
    assert places(lf.select(v + 1), 3) == [False, False, True]
    assert explained(lf.select(v + 2)).taken == explained(other.select(v + 1)).taken == []
    polars_engine.clear_group_estimates()
    assert explained(lf.select(v + 1)).taken == []


def test_a_part_is_taken_only_if_little_is_left_to_run_on_one_core(pretend, large):
    def last_step(lf):
        return lf.select(v.cast(pl.Float64).sin().cum_sum(), k)

    pretend()
    assert explained(last_step(large.group_by(k).agg(v.sum()))).taken
    assert explained(large.sort(v)).taken
    pretend(polars=2)
    if polars_engine._versions.POLARS_MAJOR > 1 and pl.thread_pool_size() > 1:
        assert explained(large.sort(v).select(v.cast(pl.Float64).sin(), k)).taken
        assert not explained(last_step(large.sort(v))).taken


@pytest.mark.parametrize(
    "expr",
    [
        *(v.sin(), v.hash(), v.log1p(), pl.arctan2(v, v), v.round_sig_figs(2), v.abs() + 1),
        *(v.sinh().arcsinh().degrees(), pl.struct(v).struct.field("v"), v.is_in([1, 2])),
        pl.when(v > 1).then(text.str.reverse()).otherwise(pl.lit("a")),
        text.str.replace_all(r"\s+", " ").str.split(" ").list.get(0),
        text.str.to_date("%Y", strict=False).dt.offset_by("1mo"),
        *(v.sum(), v.shift(), v.cum_sum(), v.sum().over(v), v.reverse().sin(), text.str.join()),
        v + pl.Series(range(2_000)),
        (text + "-01-01").str.to_date(strict=False),
    ],
    ids=lambda expr: str(expr)[:40],
)
def test_the_steps_that_count_as_parallel_are_run_chunk_by_chunk(expr):
    lengths = []
    probe = v.map_batches(lambda s: lengths.append(len(s)) or s, pl.Int64, is_elementwise=True)
    lf = pl.concat(
        pl.DataFrame({"v": range(1_000, 3_000)}).iter_slices(1_000), rechunk=False
    ).lazy()
    flags = pl.QueryOptFlags(comm_subexpr_elim=False)
    lf.select(result=expr, probe=probe).collect(engine="in-memory", optimizations=flags)
    plan = Plan.of(lf.select(expr))
    assert is_parallel(plan, plan.root) == (lengths == [1_000, 1_000])


def test_nothing_is_taken_beneath_a_slice_that_stops_polars_early(pretend):
    pretend(polars=10_000)
    lf = pl.LazyFrame({"v": drawn(250_000, 100)}).select(v - v.mean()).select(w=v.sin())
    assert explained(lf).kinds_taken() == ["Select", "DataFrameScan"]
    assert explained(lf.filter(pl.col("w") > 0).head(3)).taken == []


def test_a_query_on_which_the_gpu_stopped_is_not_tried_again(pretend):
    pretend(polars=1_000)
    lf = pl.LazyFrame({"s": ["ß"] * 50_000}).select(pl.col("s").str.to_uppercase())
    engine = am.MetalEngine()
    for reason in ["so Polars answered", "before"]:
        assert lf.collect(engine=engine)[0, 0] == "SS"
        assert reason in engine.last_report.fallbacks[0]


def test_a_small_plan_opens_no_device():
    code = """
        import polars as pl, arrowmetal as am
        engine = am.MetalEngine()
        pl.LazyFrame({"v": [2, 1] * 500}).sort("v").collect(engine=engine)
        am.polars_engine.wait_for_warmup()
        print(am._native.memory(), engine.last_report.fallbacks[0])
        """
    assert re.match(r"None Sort#\d+: rule: 1,000 input rows is below", output_of(code)[0])


def test_a_child_that_is_forked_after_a_query_left_to_polars_can_use_the_gpu():
    code = """
        import os, signal, numpy as np, polars as pl, arrowmetal as am
        pl.LazyFrame({"v": np.arange(2_000_000)}).sum().collect(engine=am.MetalEngine())
        if not (child := os.fork()):
            signal.alarm(100)
            os._exit(am.array(np.arange(3_000_000)).max() != 2_999_999)
        print(os.waitpid(child, 0)[1])
        """
    assert output_of(code, ARROWMETAL_ZERO_COPY="off") == ["0"]


def test_one_query_of_a_modest_gain_opens_no_device():
    code = """
        import polars as pl, arrowmetal as am
        engine = am.MetalEngine()
        pl.select(v=pl.int_range(2_000_000).shuffle(1)).lazy().sort("v").collect(engine=engine)
        am.polars_engine.wait_for_warmup()
        print(am._native.memory(), engine.last_report.fallbacks[0])
        """
    assert re.match(r"None .*once the device is open", output_of(code)[0])


def test_a_join_that_must_be_validated_opens_no_device():
    code = """
        import polars as pl, arrowmetal as am
        from arrowmetal.polars_engine.placement._polars_cost import RATES
        RATES.update({name: 10_000 * seconds for name, seconds in RATES.items()})
        engine, lf = am.MetalEngine(), pl.select(v=pl.int_range(100_000).shuffle(1)).lazy()
        for validate in ["1:1", "m:m"]:
            lf.join(lf.with_columns(w=1), "v", validate=validate).collect(engine=engine)
            print(am._native.memory() is None, "validate" in str(engine.last_report))
        """
    assert output_of(code) == ["True True", "False False"]


@pytest.mark.parametrize("hidden", ["validate", "nanoseconds"])
def test_a_run_that_began_before_its_plan_was_confirmed_is_discarded(hidden, pretend, monkeypatch):
    pretend(polars=10_000)
    monkeypatch.setattr(Assumptions, "can_overlap", lambda *_: True)
    lf, engine = pl.select(v=pl.int_range(1_000)).lazy(), am.MetalEngine()
    if hidden == "validate":
        lf = lf.join(lf.with_columns(w=1), "v", validate="1:1").sort(v)
    else:
        instant = pl.lit(np.datetime64(500, "ns"))
        lf = lf.select(v.cast(pl.Datetime("ns"))).filter(v > instant).sort(v)
    expected, before = lf.collect(), am.stats()["dispatches"]
    assert lf.collect(engine=engine).equals(expected)
    assert am.stats()["dispatches"] > before
    assert not engine.last_report.ran_on_metal
    assert hidden in engine.last_report.fallbacks[0]


def test_shapes_choose_by_class():
    lf = pl.LazyFrame({"k": [1, 1, 2], "v": [1, 2, 3]}).group_by(k).agg(v.sum()).sort(v)
    assert explained(lf, shapes={"group_by"}).kinds_taken() == ["GroupBy", "DataFrameScan"]
    assert explained(lf, shapes={"group_by:sum", "sort"}).fallbacks == []
    assert explained(lf, shapes={"group_by:mean", "join"}).taken == []
    assert "below min_rows, 1,000,000" in explained(lf, shapes="all").fallbacks[0]


@pytest.mark.parametrize(
    "options",
    [
        {"shapes": "sort"},
        {"shapes": {"sorts"}},
        {"shapes": set()},
        {"min_rows": -1},
        {"min_rows": 1.5},
    ],
    ids=str,
)
def test_invalid_settings_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        am.MetalEngine(**options)


def test_the_rules_favour_resident_columns_and_many_groups(pretend):
    pretend()
    rules = {(rule["shape"], rule["dtypes"]): rule for rule in polars_engine.placement_rules()}
    assert rules["sort", "numeric"]["warm"] <= rules["sort", "numeric"]["cold"]
    assert rules["aggregate", "numeric"]["cold"] is None
    by_groups = [rule["warm"] for rule in polars_engine.group_placement_rules()]
    assert by_groups[3] < by_groups[0]


def test_a_calibration_is_stored_and_used_unless_it_is_damaged(tmp_path):
    folder = {"ARROWMETAL_CACHE_DIR": str(tmp_path), "ARROWMETAL_MAX_BINDING": ""}
    done = python("-m", "arrowmetal.polars_engine", "calibrate", "--rows=6400", **folder)
    assert done.returncode == 0, done.stderr
    [path] = tmp_path.glob("calibration-*.json")
    assert json.loads(path.read_text())["hosts"][_polars_cost.NAME] > 0
    code = "import arrowmetal as am; print(am.router_table()['source'])"
    assert output_of(code, **folder) == ["calibrated"]
    path.write_text(path.read_text()[:-9])
    assert output_of(code, **folder)[0] in ("built in", "probed")
