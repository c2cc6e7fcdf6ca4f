"""`python -m arrowmetal.demo`."""

import datetime as dt
from collections.abc import Callable
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowmetal as am
from arrowmetal.bench.file_load import load
from support import DECIMAL, column, python


def test_lineitem_is_generated_once_and_agrees_with_polars(tmp_path: Path) -> None:
    arguments = ["-m", "arrowmetal.demo", "--scale-factor=0.0003", "--runs=1", "--data-dir"]
    first, second = (python(*arguments, tmp_path) for _ in range(2))
    assert first.returncode == second.returncode == 0, first.stderr
    assert ["Generating" in done.stderr for done in (first, second)] == [True, False]
    for expected in (am.device_name(), "l_shipdate <= 1998-09-02", "answers agree", "first call"):
        assert expected in first.stdout


@pytest.mark.parametrize(
    ("columns", "chosen"),
    [
        (
            {
                "tags": [[1]] * 6,
                "comment": list("abcdef"),
                "city": ["x", "y", None, "x", "y", "y"],
                "fare": [1.5, None, None, float("nan"), 2.0, 3.0],
                "day": [dt.date(2020, 1, day) for day in range(1, 7)],
            },
            ("day", "city", "fare"),
        ),
        (
            {"^a$": column(pa.int8()), "*": column(DECIMAL), "": column(pa.float32())},
            ("", "^a$", "*"),
        ),
        ({"only": pl.Series([2**31 - 1] * 3, dtype=pl.Int32)}, ("only", "only", "only")),
        (
            {
                "e": pl.Series(["z", "a"], dtype=pl.Enum(["z", "a"])),
                "n": [1, 1],
                "none": [None] * 2,
            },
            ("n", "e", "n"),
        ),
    ],
)
def test_columns_are_chosen_by_type(
    tmp_path: Path, columns: dict[str, object], chosen: tuple[str, str, str]
) -> None:
    path = tmp_path / "data [1].parquet"
    pl.DataFrame(columns).write_parquet(path)
    assert_the_demo_is_right(path, chosen)


@pytest.mark.parametrize(
    ("zone", "options", "filtered"),
    [(None, {}, "t"), ("UTC", {}, "t"), ("UTC", {"use_deprecated_int96_timestamps": True}, "v")],
)
def test_nanoseconds_and_int96_times(tmp_path, zone, options, filtered):
    times = pa.array(range(10**15, 10**15 + 370 * 20, 370), pa.timestamp("ns", zone))
    data = pa.table({"t": times, "k": ["a", "b"] * 10, "v": range(20)})
    pq.write_table(data, path := tmp_path / "a.parquet", **options)
    assert_the_demo_is_right(path, (filtered, "k", "v"))


def assert_the_demo_is_right(path: Path, chosen: tuple[str, str, str]) -> None:
    frame, query = load(path)
    assert (query.filtered, query.key, query.value) == chosen
    ours = query.cold(frame)
    assert ours.height > 0
    query.check(frame, ours, query.in_polars(frame).collect())
    query.check(frame, query.from_file(path), query.in_polars(query.scan(path)).collect())


def truncated(path: Path) -> None:
    pl.DataFrame({"a": range(100)}).write_parquet(path)
    path.write_bytes(path.read_bytes()[:-20])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (Path.mkdir, "is a directory"),
        (Path.touch, "is empty"),
        (lambda path: path.write_text("a,b\n1,2\n" * 9), "not a Parquet file"),
        (truncated, "truncated"),
        (pl.DataFrame(schema={"a": pl.Int8}).write_parquet, "has no rows"),
        (pl.DataFrame({"a": [[1]]}).write_parquet, "no integer, float or decimal column"),
        (pl.DataFrame({"a": ["x"]}).write_parquet, "no integer, float or decimal column"),
    ],
)
def test_a_bad_file_gets_one_line(
    tmp_path: Path, make: Callable[[Path], object], cause: str
) -> None:
    path = tmp_path / "bad.parquet"
    make(path)
    done = python("-m", "arrowmetal.demo", path)
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    assert str(path) in line
    assert cause in line
