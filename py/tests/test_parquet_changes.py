"""Files that are rewritten, renamed or deleted, and the cache of footers."""

import os
import time

import numpy as np
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowmetal as am
from support import raises


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a file é.parquet"


def test_the_cache_notices_a_rewritten_file(path, tmp_path):
    def total(name):
        return am.read_parquet(name, cache=True)["v"].sum()

    am.clear_parquet_cache()
    (link := tmp_path / "link").symlink_to(path)
    for value in (1, 2):
        pq.write_table(pa.table({"v": [value]}), path)
        os.utime(path, ns=(10**18, 10**18 + value))
        assert total(path) == total(link) == value
    info = am.parquet_cache_info()
    assert [info[key] for key in ("entries", "hits", "misses", "invalidations")] == [1, 2, 2, 1]
    assert info["files"] == [str(path.resolve())]
    limits = am.parquet_cache_limit()
    assert am.parquet_cache_limit(0) == (0, limits[1])
    assert (total(path), am.parquet_cache_info()["bytes"]) == (2, 0)
    assert am.parquet_cache_limit(*limits) == (256, limits[1])


@pytest.mark.parametrize("change", ["truncated", "emptied", "rewritten", "replaced"])
def test_a_file_that_changes_while_it_is_held_gives_an_error_or_whole_data(path, change):
    old, new = (pa.table({"v": range(first, first + 5_000)}) for first in (0, 7))
    pq.write_table(old, path, compression="none")
    os.utime(path, (0, 0))
    plan, held = am.scan_parquet(path), am.ParquetFile(path)
    assert plan.collect().equals(old)
    if change == "replaced":
        pq.write_table(new, other := path.with_name("other"), compression="none")
        other.replace(path)
        # A file that is held open is still the old one, as for any reader.
        assert held.read_table().equals(old)
    else:
        if change == "rewritten":
            pq.write_table(new, path, compression="none")
        else:
            os.truncate(path, path.stat().st_size // 2 if change == "truncated" else 0)
        with raises(f"{path.name}.*since it was opened"):
            held.read_table()
    with raises(f"{path.name}.*since it was opened"):
        plan.collect()
    if change in ("rewritten", "replaced"):
        assert am.scan_parquet(path).collect().equals(new)
    else:
        with raises(path.name):
            am.scan_parquet(path)


def write_with_a_fixed_time(path, values, **options):
    pq.write_table(pa.table({"v": values}), path, compression="none", **options)
    os.utime(path, (0, 0))


@pytest.mark.parametrize("pause", [0, 0.1], ids=["in the same clock tick", "later"])
@pytest.mark.parametrize("new", [[8, 9, 1, 2], [2, 1, 9, 8]], ids=["new footer", "same footer"])
def test_a_rewrite_that_keeps_the_size_and_the_modification_time(path, new, pause):
    write_with_a_fixed_time(path, new, row_group_size=2)
    rewritten = path.read_bytes()
    for _ in range(1 if pause else 20):
        write_with_a_fixed_time(path, [1, 2, 8, 9], row_group_size=2)
        time.sleep(pause)
        held, scan = am.ParquetFile(path), am.scan_parquet(path)
        path.write_bytes(rewritten)
        os.utime(path, (0, 0))
        assert am.scan_parquet(path).filter(am.col("v") < 3).collect()["v"].to_pylist() == [
            value for value in new if value < 3
        ]
        for read in (held.read, scan.collect, scan.filter(am.col("v") > 99).collect):
            with raises("written to since it was opened"):
                read()


def test_nothing_is_remembered_of_pages_that_were_rewritten_beneath_the_same_footer(path):
    values, options = np.arange(30_000), {"use_dictionary": False, "write_page_checksum": True}
    write_with_a_fixed_time(path, values, **options)
    time.sleep(0.1)
    file = am.ParquetFile(path)
    file.read()
    values[[25_000, 25_001]] = 25_001, 25_000
    write_with_a_fixed_time(path, values, **options)
    assert file.read_table()["v"].to_pylist() == values.tolist()


def test_changes_that_leave_the_contents_alone(path, tmp_path):
    write_with_a_fixed_time(path, [1, 2])
    time.sleep(0.1)
    held, scan, other = am.ParquetFile(path), am.scan_parquet(path), tmp_path / "other"
    for change in [
        lambda: path.chmod(path.stat().st_mode),
        lambda: path.chmod(0o400),
        lambda: os.link(path, other),
        other.unlink,
        lambda: path.rename(other),
        other.unlink,
    ]:
        change()
        assert held.read_table().to_pydict() == scan.collect().to_pydict() == {"v": [1, 2]}


def test_a_file_is_closed_once_nothing_of_the_user_s_needs_it(path):
    def is_open():
        return any(file.path == str(path) for file in psutil.Process().open_files())

    pq.write_table(pa.table({"v": [1, 2]}), path)
    with am.ParquetFile(path, cache=True):
        assert is_open()
    assert not is_open()
    scan = am.scan_parquet(path)
    results = [scan.collect(), am.read_parquet(path, cache=True)]
    del scan
    for engine in (am.MetalEngine(shapes="all", min_rows=0), am.MetalEngine()):
        results += [engine, pl.scan_parquet(path).filter(pl.col("v") > 1).collect(engine=engine)]
    assert str(path.resolve()) in am.parquet_cache_info()["files"]
    assert not is_open()
