"""Columns that are read only for the rows that a filter or a limit leaves.

The oracles are Polars and pyarrow.
"""

import random
import shutil

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import arrowmetal as am
from parquet import files
from parquet.check import assert_same_table
from support import output_of, raises, settle

ENGINE = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
ROWS = 60_000
PAYLOAD = ["url", "price", "label", "wide"]
KEY = pl.col("key")

pytestmark = pytest.mark.usefixtures("empty_import_cache")


def hits(rows=ROWS):
    """`wide` alone is large enough to be deferred on any adapter."""
    rng = np.random.default_rng(0)
    wide = pa.array([rng.bytes(150).hex() for _ in range(rows)])
    columns = {
        "key": rng.permutation(rows),
        "id": np.arange(rows),
        "url": [f"https://example.com/{page}/" for page in rng.integers(rows // 5, size=rows)],
        "price": pa.array(rng.random(rows), mask=rng.random(rows) < 0.1),
        "label": [f"a label that is not inline {row % 9}" for row in range(rows)],
        "wide": wide,
    }
    return pa.table(columns)


def written(data, path, **options):
    defaults = {"data_page_size": 2_000, "write_batch_size": 100, "row_group_size": 7_000}
    pq.write_table(data, path, **defaults | {"use_dictionary": ["label"]} | options)
    settle(path)
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("late")
    return written(hits(), folder / "hits.parquet", compression="none", write_page_checksum=True)


def scanned(lf):
    """The reader's counts, and the bytes uploaded, once the result has been checked."""
    before = am.stats()["bytes_uploaded"]
    assert_frame_equal(lf.collect(engine=ENGINE), lf.collect())
    uploaded = am.stats()["bytes_uploaded"] - before
    return ENGINE.last_report.taken[0]["scans"][0] | {"uploaded": uploaded}


QUERIES = {
    "top-k": (lambda lf: lf.sort("key").head(5), PAYLOAD),
    "offset": (lambda lf: lf.sort("key", descending=True).slice(900, 4), PAYLOAD),
    "tail": (lambda lf: lf.sort("key").tail(5), PAYLOAD),
    "filter": (lambda lf: lf.filter(KEY == 77), PAYLOAD),
    "no row": (lambda lf: lf.filter(KEY % 7 == 8), PAYLOAD),
    "filter and limit": (lambda lf: lf.filter(KEY % 3 == 0).head(50), PAYLOAD),
    "filtered top-k": (
        lambda lf: lf.filter(pl.col("url").str.contains("/12")).sort("key").head(5),
        PAYLOAD[1:],
    ),
    "aggregate": (
        lambda lf: lf.filter(KEY % 30_000 == 5).select(pl.col("wide").str.len_bytes().sum()),
        ["wide"],
    ),
    "copies": (
        lambda lf: lf.select("key", "wide", b="wide", c=pl.col("price") + 1).sort("key").head(3),
        ["wide"],
    ),
}


@pytest.mark.parametrize("name", QUERIES)
def test_only_the_pages_of_surviving_rows_are_read(path, name):
    query, late = QUERIES[name]
    read = scanned(query(pl.scan_parquet(path).drop("id")))
    assert sorted(read["late_columns"]) == sorted(late)
    assert read["uploaded"] < path.stat().st_size / 5
    assert read["rows"] == ROWS
    again = scanned(query(pl.scan_parquet(path).drop("id")))
    assert (again["pages_decoded"], again["pages_cached"]) == (0, read["pages_decoded"])


@pytest.mark.parametrize("how", ["inner", "left", "semi"])
def test_the_sides_of_a_join_and_a_shared_subplan(path, how):
    lf = pl.scan_parquet(path)
    few, top = lf.filter(KEY % 9_000 == 3).cache(), lf.sort("key").head(9)
    for left, right in [(few, top), (top, few), (few, few.select("key", "wide"))]:
        am.clear_import_cache()
        scanned(left.join(right, "key", how).sort("id"))
        assert any("wide" in scan["late_columns"] for scan in ENGINE.last_report.taken[0]["scans"])


def test_the_counts_are_those_of_the_pages_that_were_read(path):
    lf = pl.scan_parquet(path).select("key", "wide")
    keys = scanned(lf.select(KEY.max()))["pages_decoded"]
    read = scanned(lf.sort("key").head(1))
    # A page has 100 of these strings, and a row group 7,000 or, at the end, 4,000.
    assert (read["pages_cached"], read["pages_decoded"]) == (keys, 1)
    assert read["pages_skipped"] in (69, 39)


@pytest.mark.parametrize(
    "query",
    [
        lambda lf: lf.filter(KEY < ROWS // 2),
        lambda lf: lf.sort("key").head(ROWS // 10),
        # These are expected to keep few rows.
        lambda lf: lf.filter(pl.col("url").str.contains("/1")),
        lambda lf: lf.filter(pl.col("url").str.contains("https")),
        lambda lf: lf.filter((pl.col("id") % 100 == 0) & pl.col("url").str.contains("https")),
    ],
)
def test_columns_are_read_whole_and_kept_if_most_pages_have_a_survivor(path, query):
    lf = pl.scan_parquet(path)
    assert scanned(query(lf))["late_columns"] == []
    other = scanned(lf.sort("key").head(3))
    assert (other["pages_decoded"], other["late_columns"]) == (0, [])


def test_a_column_is_read_whole_once_sparse_reads_have_cost_as_much(path, tmp_path):
    lf = pl.scan_parquet(written(pq.read_table(path), tmp_path / "a")).select("key", "wide")
    reads = [scanned(lf.sort("key").slice(50 * at, 50)) for at in range(16)]
    sparse = [read for read in reads if read["late_columns"]]
    assert 2 < len(sparse) < 14
    assert reads[: len(sparse)] == sparse
    assert reads[-1]["pages_decoded"] == 0
    assert am.import_cache_info()["entries"] == 2


def test_a_damaged_page_is_reported_if_a_survivor_is_in_it(path, tmp_path):
    row, data = pq.read_table(path).slice(30_000, 1).to_pylist()[0], bytearray(path.read_bytes())
    data[data.index(row["wide"].encode())] ^= 1
    (damaged := tmp_path / "damaged.parquet").write_bytes(data)
    with raises("damaged.parquet.*checksum"):
        am.scan_parquet(damaged).filter(am.col("key") == row["key"]).collect()


def test_a_file_that_changes_between_batches_is_reported(path, tmp_path):
    shutil.copy(path, copy := tmp_path / "copy.parquet")
    program = f"""
        import os, arrowmetal as am
        rows = am.scan_parquet({str(copy)!r}).filter(am.col("key") % 5_000 == 0).collect_batches()
        rows.read_next_batch()
        os.truncate({str(copy)!r}, 1 << 20)
        try:
            rows.read_all()
        except Exception as error:
            print("has been written to" in str(error))
    """
    assert output_of(program, ARROWMETAL_MEMORY_LIMIT=str(8 << 20)) == ["True"]


def test_under_a_memory_limit(path):
    limit = 8 << 20
    program = f"""
        import arrowmetal as am, polars as pl
        from polars.testing import assert_frame_equal
        engine = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
        lf, key, url = pl.scan_parquet({str(path)!r}), pl.col("key"), pl.col("url")
        for query in [
            lf.sort("key").head(20),
            lf.filter(url.str.contains("/12")).sort("id", descending=True).slice(100, 9),
            lf.filter(key % 5_000 == 0),
            lf.filter(url.str.contains("/1")),
        ]:
            before = am.stats()["bytes_uploaded"]
            assert_frame_equal(query.collect(engine=engine), query.collect())
            print(am.stats()["bytes_uploaded"] - before < {path.stat().st_size // 4})
        print(am.stats()["peak_device_bytes"] <= {limit})
    """
    lines = output_of(program, ARROWMETAL_MEMORY_LIMIT=str(limit))
    assert lines == ["True", "True", "True", "False", "True"]


@pytest.mark.host_columns
@pytest.mark.parametrize("seed", range(3))
def test_any_query_of_any_types_over_many_files_equals_pyarrow(path, tmp_path, seed):
    rng, base, parts, size = random.Random(seed), pq.read_table(path), [], ROWS // 3
    types = [*rng.sample(files.FLAT[:-1], 6), files.FLAT[-1]]
    for number in range(3):
        part = base.slice(number * size, size)
        for dtype in types:
            values = files.values(dtype, rng.choice(files.NULLS[:4]), size, number)
            part = part.append_column(str(dtype), values)
        part = part.append_column("list", pa.array([[row] * (row % 3) for row in range(size)]))
        if number == 1:
            part = part.set_column(3, "price", pa.nulls(size, pa.float64()))
        (folder := tmp_path / f"part={number}").mkdir()
        options = {
            "compression": rng.choice(files.CODECS[:4]),
            "data_page_version": rng.choice(["1.0", "2.0"]),
            "use_dictionary": rng.random() < 0.5,
            "write_page_index": True,
            "row_group_size": 1_000,
        }
        file = written(part.drop_columns(["price"] * (number == 1)), folder / "a", **options)
        part = pq.ParquetFile(file).read()
        part = part.add_column(3, "price", pa.nulls(size, pa.float64())) if number == 1 else part
        parts.append(part.append_column("part", pa.array([number] * size, pa.int32())))
    whole, sparse_reads = pa.concat_tables(parts), 0
    for step in range(12):
        if step % 2 == 0:
            am.clear_import_cache()
        first, bound = rng.choice([0, rng.randrange(ROWS // 4)]), rng.choice([0, 1, 9, 200, 20_000])
        filters = [("id", ">=", first)] if rng.random() < 0.3 else None
        ours, theirs = am.scan_parquet(tmp_path, filters=filters), whole.slice(first)
        ours = ours if filters else ours.filter(am.col("id") >= first)
        if rng.random() < 0.6:
            ours, theirs = (
                ours.filter(am.col("key") < bound),
                theirs.filter(pc.field("key") < bound),
            )
        if rng.random() < 0.6:
            key = rng.choice(["key", "url"])
            ours, theirs = ours.sort(key), theirs.sort_by(key)
        if theirs.num_rows > 200 or rng.random() < 0.5:
            window = rng.choice([0, 3, 5_000]), rng.choice([0, 1, 7, 60])
            ours, theirs = ours.slice(*window), theirs.slice(*window)
        before = am.stats()["bytes_uploaded"]
        assert_same_table(ours.collect(optimize=rng.random() < 0.8), theirs)
        uploaded = am.stats()["bytes_uploaded"] - before
        sparse_reads += step % 2 == 0 and uploaded < base["wide"].nbytes / 2
    assert sparse_reads > 0
