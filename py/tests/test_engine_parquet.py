"""`pl.scan_parquet` through the engine."""

import datetime as dt
import io
import math
import re

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowmetal as am
from arrowmetal.testing import assert_declined, assert_runs_on_gpu
from parquet import files
from support import raises

n, k = pl.col("n"), pl.col("k")
FRAME = pl.DataFrame({"n": range(900)}).with_columns(
    k=n % 3,
    s=pl.when(n % 4 > 0).then(pl.format("a/b {}", n % 4)),
    f=pl.when(n == 100).then(math.nan).otherwise(n / 8),
    day=n.cast(pl.Date),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    FRAME.write_parquet(folder / "hive", partition_by=["k", "s"])
    for at, part in enumerate(FRAME.iter_slices(300)):
        files.write(part.to_arrow(), folder / f"part{at}.parquet", row_group_size=100)
    return folder


def report_of(lf):
    engine = am.MetalEngine(shapes="all", min_rows=0)
    lf.collect(engine=engine)
    return engine.last_report


def test_a_file_that_is_scanned_twice_is_opened_once(folder):
    left, right = (pl.scan_parquet(folder / "part0.parquet", n_rows=rows) for rows in (100, 200))
    am.clear_parquet_cache()
    report = report_of(left.filter(n < 50).select(n).join(right.select(n, "f"), "n"))
    assert len(report.taken[0]["scans"]) == 2
    info = am.parquet_cache_info()
    assert (info["misses"], info["hits"]) == (1, 0)


def test_the_input_rows_are_those_of_the_row_groups_that_are_left(tmp_path):
    path = files.write(FRAME.to_arrow(), tmp_path / "a.parquet", row_group_size=2)
    assert report_of(pl.scan_parquet(path).filter(n == 3)).taken[0]["rows"] == 2


def test_every_flat_type(tmp_path):
    left = (pa.types.is_null, pa.types.is_dictionary, pa.types.is_float16)
    left += (pa.types.is_time32,)
    types = [dtype for dtype in files.FLAT if not any(test(dtype) for test in left)]
    data = files.table([*types, pa.duration("ns")], "some", 500)
    path = files.write(data.append_column("n", pa.array(range(500))), tmp_path / "a.parquet")
    assert_runs_on_gpu(pl.scan_parquet(path).sort(n, descending=True))


@pytest.mark.parametrize("unit", ["s", "ms"])
def test_times_of_32_bits(tmp_path, unit):
    data = pa.table({"n": pa.array([70_000, None, 5], pa.time32(unit))})
    lf = pl.scan_parquet(files.write(data, tmp_path / "a.parquet")).sort(n)
    if pl.__version__.startswith(("1.", "2.0.", "2.1.")):
        assert_declined(lf, "not decoded on the GPU")
    else:
        assert_runs_on_gpu(lf)


def test_int96(tmp_path):
    # 64 bits of nanoseconds reach from 1677-09-21 00:12 to 2262-04-11 23:47.
    edges = [(1677, 9, 21, 5), (1677, 9, 22), (2262, 4, 11, 23), (2262, 4, 11, 23, 50)]
    times = [(1, 1, 1), (1700, 1, 2, 3), (2200, 1, 1), (2262, 4, 12), (9999, 12, 31), *edges]
    stamps = pa.array([None, *(dt.datetime(*fields) for fields in times)])
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    assert_runs_on_gpu(
        pl.scan_parquet(files.write(pa.table({"n": stamps}), tmp_path / "a", **options)).sort(n)
    )


@pytest.mark.parametrize(
    "source",
    ["part1.parquet", "part*.parquet", "hive", ["part2.parquet", "part0.parquet"]],
    ids=str,
)
@pytest.mark.parametrize(
    "query",
    [
        lambda lf: lf,
        lambda lf: lf.slice(150, 400),
        lambda lf: lf.tail(130),
        lambda lf: lf.slice(-1_000, 250),
        lambda lf: lf.filter((k == 1) & (n > 420)),
        lambda lf: lf.slice(50, 700).filter(n.is_between(380, 640)).select(n, "row"),
        lambda lf: lf.filter(pl.col("s").is_null() | (pl.col("row") == 9)),
    ],
    ids=["all", "slice", "tail", "before the start", "filter", "slice, filter", "row filter"],
)
def test_sources_slices_and_indices(folder, source, query):
    paths = folder / source if isinstance(source, str) else [folder / name for name in source]
    options = {"row_index_name": "row", "row_index_offset": 5, "include_file_paths": "path"}
    assert_runs_on_gpu(query(pl.scan_parquet(paths, **options)).with_columns(m=n + 1))


def test_partitions_alone_and_pruned(folder):
    scan = pl.scan_parquet(folder / "hive")
    assert_runs_on_gpu(scan.group_by(k, "s").len().sort(k, "s"))
    assert_runs_on_gpu(scan.filter(k == 2).select(n.sum(), pl.col("s").n_unique()))


@pytest.mark.parametrize(
    ("predicate", "read"),
    [
        (n < 150, 2),
        (pl.lit(850) <= n, 1),
        (n.is_between(100, 200, closed="left"), 1),
        (pl.col("day") == dt.date(1970, 2, 1), 1),
        (pl.col("s") == "other", 0),
        (pl.col("f") <= 1.5, None),
        (pl.col("f") > 1e9, 9),
        (pl.col("f") != 0.0, 9),
        (pl.col("f") == math.nan, 9),
        (pl.col("f") < math.nan, 9),
    ],
    ids=str,
)
def test_predicates_skip_row_groups(folder, predicate, read):
    lf = pl.scan_parquet(folder / "part*.parquet").filter(predicate)
    assert_runs_on_gpu(lf)
    [scan] = report_of(lf).taken[0]["scans"]
    assert scan["row_groups_read"] in ([1, 2] if read is None else [read])


ORDERED = pl.DataFrame({"n": range(900)}).select(
    pl.when(n != 450).then(n),
    text=pl.format("é{}\U0010ffff{}", n // 100, n),
    time=n.cast(pl.Datetime("ms")),
    flag=n // 100 == 1,
)
text = pl.col("text")


@pytest.mark.parametrize(
    ("predicate", "read"),
    [
        pytest.param(n.is_in(range(199, 301)), 3, id="long list"),
        pytest.param(n.is_in([*range(100), None], nulls_equal=True), 9, id="long list with null"),
        pytest.param(~n.is_in(range(100)), 9, id="not in a long list"),
        *(
            pytest.param(pl.col(name).is_in(ORDERED[name][100:200].implode()), 1, id=f"{name}s")
            for name in ["text", "time", "flag"]
        ),
        (n.eq_missing(5), 1),
        (text.str.starts_with("é3"), 1),
        pytest.param(text.str.starts_with("é3\U0010ffff"), 9, id="the last character"),
        (text.str.starts_with(""), 9),
    ],
    ids=str,
)
def test_long_lists_and_prefixes_skip_row_groups(tmp_path, predicate, read):
    ORDERED.write_parquet(tmp_path / "a.parquet", row_group_size=100)
    lf = pl.scan_parquet(tmp_path / "a.parquet").filter(predicate)
    assert_runs_on_gpu(lf)
    [scan] = report_of(lf).taken[0]["scans"]
    assert scan["row_groups_read"] == read


def test_the_report_and_use_statistics(folder):
    for use_statistics, expected in [
        (True, r"\[n < 50.*\], 1 row groups read, 2"),
        (False, r"\[\], 3 row groups read, 0"),
    ]:
        lf = pl.scan_parquet(folder / "part0.parquet", use_statistics=use_statistics).filter(n < 50)
        assert re.search(
            rf"parquet .*part0.parquet: filters {expected} skipped", str(report_of(lf))
        )


def test_what_stays_with_polars(folder, tmp_path):
    FRAME.write_csv(tmp_path / "a.csv")
    FRAME.write_ipc(tmp_path / "a.arrow")
    FRAME.select(n, pl.concat_list(k)).write_parquet(tmp_path / "lists.parquet")
    one = folder / "part0.parquet"
    for lf, reason in [
        (pl.scan_csv(tmp_path / "a.csv"), "this is csv"),
        (pl.scan_ipc(tmp_path / "a.arrow"), "ipc"),
        (pl.scan_parquet(io.BytesIO(one.read_bytes())), "BytesIO"),
        (pl.scan_parquet(f"file://{one}"), "local disk"),
        (pl.scan_parquet(one, schema=FRAME.schema), "`schema`"),
        (pl.scan_parquet(tmp_path / "lists.parquet"), "List column 'k'"),
        (pl.scan_parquet([one, tmp_path / "lists.parquet"]).select(n).head(3), "same columns"),
    ]:
        assert_declined(lf.sort(n), reason)


def test_a_rewritten_file_is_read_again(tmp_path):
    for rows in (10, 20):
        FRAME.head(rows).write_parquet(tmp_path / "a.parquet")
        assert_runs_on_gpu(pl.scan_parquet(tmp_path / "a.parquet").select(n.sum()))


def test_nulls_that_the_footer_denies(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"n": pa.array(np.arange(90), mask=np.arange(90) < 41)}), path)
    # The statistics' null count of 41, in Thrift.
    path.write_bytes(path.read_bytes().replace(b"\x16\x52\x28", b"\x16\x00\x28"))
    with raises("the footer says that there are none"):
        report_of(pl.scan_parquet(path).sort(n))
