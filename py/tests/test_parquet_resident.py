"""Decoded Parquet columns that stay on the device. The oracle is pyarrow's read of the files."""

import ctypes
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import arrowmetal as am
from arrowmetal import _native
from parquet.check import assert_same_table
from parquet.files import table, write
from support import output_of, raises, settle

ENGINE = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
ROWS = 20_000
COLUMN_BYTES = 4 * ROWS

pytestmark = pytest.mark.usefixtures("empty_import_cache")


def numbers(path, names="v", start=0):
    """Files of one size, in ten row groups."""
    columns = {name: np.arange(start, start + ROWS) for name in names}
    pq.write_table(pa.table(columns), path, ROWS // 10, compression="none", use_dictionary=False)
    settle(path)
    return path


def values(path, low=0, high=10 * ROWS):
    rows = am.scan_parquet(path).filter((am.col("v") >= low) & (am.col("v") < high))
    return rows.collect()["v"].to_pylist()


def info(*names):
    return tuple(am.import_cache_info()[name] for name in names)


def scanned(lf):
    """The reader's counts. The engine takes no plan that only scans."""
    lf = lf.select(pl.all().max())
    assert_frame_equal(lf.collect(engine=ENGINE), lf.collect())
    return ENGINE.last_report.taken[0]["scans"][0]


def test_another_query_decodes_only_what_is_new_and_reports_the_same_skipping(tmp_path):
    data = pa.table({"id": range(3_000), "a": range(3_000), "b": range(3_000)})
    settle(path := write(data, tmp_path / "a", "PLAIN", write_page_index=True))
    narrow = pl.scan_parquet(path).filter(pl.col("id").is_between(1_000, 2_000)).select("a")
    cold, again = scanned(narrow), scanned(narrow)
    assert cold["pages_skipped"] > cold["pages_cached"] == 0
    decoding = {name: 0 for name in cold if name.startswith("pages_dec")}
    assert again == cold | decoding | {"pages_cached": cold["pages_decoded"]}

    whole = scanned(pl.scan_parquet(path).select("id", "a"))
    assert info("entries", "bytes") == (2, 2 * 4 * 3_000)
    assert scanned(narrow) == again
    uploaded = am.stats()["bytes_uploaded"]
    other = scanned(pl.scan_parquet(path).select("a"))
    assert (other["pages_decoded"], 2 * other["pages_cached"]) == (0, whole["pages_decoded"])
    assert am.stats()["bytes_uploaded"] - uploaded < 1_000
    wider = scanned(pl.scan_parquet(path).select("a", "b"))
    assert wider["pages_decoded"] == wider["pages_cached"] == other["pages_cached"]


def test_overlapping_scans_keep_each_row_once(tmp_path):
    path, group = numbers(tmp_path / "a"), ROWS // 10
    for first, end, entries, groups in [(2, 5, 1, 3), (4, 7, 2, 5), (3, 6, 2, 5), (0, 9, 1, 9)]:
        assert values(path, first * group, end * group) == list(range(first * group, end * group))
        assert info("entries", "bytes") == (entries, 4 * group * groups)
    assert info("hits", "misses") == (1, 3)


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_scans_equals_pyarrow(tmp_path, seed):
    rng, paths = random.Random(seed), [tmp_path / name for name in "abc"]
    types = [pa.bool_(), pa.null(), pa.int8(), pa.float64(), pa.string(), pa.binary(17)]
    types += [pa.decimal128(7, 2), pa.dictionary(pa.int8(), pa.string())]
    encodings = [["dictionary"] * 3, ["PLAIN"] * 3, ["dictionary", "fallback", "dictionary"]][seed]
    for number, (path, encoding) in enumerate(zip(paths, encodings, strict=True)):
        data = table(types, ["some", "none", "runs"][number], 2_500, number)
        data = data.append_column("id", pa.array(range(2_500 * number, 2_500 * (number + 1))))
        text = [f"a string that is not inline {row % 700}" for row in range(2_500)]
        write(data.append_column("text", pa.array(text)), path, encoding, write_page_index=True)
    settle(*paths)
    for step in range(24):
        if step % 8 == 0:
            am.clear_import_cache()
        files = paths if rng.random() < 0.6 else rng.choices(paths, k=rng.randint(1, 3))
        ours, theirs = am.scan_parquet(files), pa.concat_tables(map(pq.read_table, files))
        a, b, c, d = sorted(rng.randrange(7_500) for _ in range(4))
        if (kind := rng.randrange(5)) < 3:
            tests = [
                (at >= a) & (at < d) & ((at < b) | (at >= c)) if kind else (at >= b) & (at < d)
                for at in (am.col("id"), pc.field("id"))
            ]
            ours, theirs = ours.filter(tests[0]), theirs.filter(tests[1])
        elif kind == 3:
            ours, theirs = ours.limit(b), theirs.slice(0, b)
        assert_same_table(ours.collect(), theirs)
    assert info("hits")[0] > 0


def test_a_dictionary_has_the_values_of_the_rows_that_were_read(tmp_path):
    labels = pa.array(["a", "b", "c", "d"]).dictionary_encode()
    for at in range(2):
        part = pa.array(labels[2 * at : 2 * at + 2].to_pylist()).dictionary_encode()
        pq.write_table(pa.table({"v": part}), tmp_path / str(at))
    settle(*(paths := [tmp_path / "0", tmp_path / "1"]))
    for files, expected in [(paths, "abcd"), (paths[1:], "cd"), (paths[::-1], "cdab")] * 2:
        [chunk] = am.scan_parquet(files).collect()["v"].chunks
        assert chunk.dictionary.to_pylist() == chunk.to_pylist() == list(expected)


def test_strings_stay_as_codes(tmp_path):
    labels = pa.array([f"a string that is not inline {row % 3}" for row in range(ROWS)])
    pq.write_table(pa.table({"v": range(ROWS), "s": labels}), path := tmp_path / "a", ROWS // 10)
    settle(path)
    for end in (ROWS // 2, ROWS):
        scanned(pl.scan_parquet(path).filter(pl.col("v") < end))
        assert (4 + 4) * end < info("bytes")[0] < (4 + 5) * end


@pytest.mark.parametrize("change", ["in place", "through a link", "renamed over", "recreated"])
def test_a_rewrite_that_keeps_the_size_the_footer_and_the_modification_time(tmp_path, change):
    path, link, new = numbers(tmp_path / "a"), tmp_path / "link", tmp_path / "new"
    link.hardlink_to(path)
    old, times = path.read_bytes(), path.stat()
    settle(path)
    assert values(path) == values(link) == list(range(ROWS))
    assert info("hits") == (1,)
    pair, expected = np.array([15_001, 15_002]), list(range(ROWS))
    rewritten, expected[15_001:15_003] = (
        old.replace(pair.tobytes(), pair[::-1].tobytes()),
        pair[::-1],
    )
    if change == "recreated":
        path.unlink()
        link.unlink()
    target = {"through a link": link, "renamed over": new}.get(change, path)
    target.write_bytes(rewritten)
    os.utime(target, ns=(times.st_atime_ns, times.st_mtime_ns))
    if change == "renamed over":
        new.replace(path)
    for _ in range(2):
        assert values(path) == expected
        settle(path)
    assert info("entries", "bytes") == (1, COLUMN_BYTES)


def test_a_file_that_has_just_changed_is_not_kept(tmp_path):
    path, prompt = numbers(tmp_path / "a"), 0
    for _ in range(30):
        am.clear_import_cache()
        start = time.monotonic()
        os.utime(path, (0, 0))
        values(path)
        if time.monotonic() - start < 0.035:
            prompt += 1
            assert info("entries") == (0,)
    assert prompt


def test_one_changed_file_of_a_folder_is_all_that_is_read_again(tmp_path):
    paths = [numbers(tmp_path / name) for name in "abc"]
    cold = scanned(pl.scan_parquet(paths))
    numbers(paths[1], start=5)
    assert 3 * scanned(pl.scan_parquet(paths))["pages_decoded"] == cold["pages_decoded"]
    assert info("entries", "bytes") == (1, 3 * COLUMN_BYTES)


def test_damage_that_the_device_finds_is_reported_to_every_scan(tmp_path):
    path = tmp_path / "a"
    options = {"compression": "none", "write_statistics": False, "use_dictionary": False}
    pq.write_table(pa.table({"v": ["sound"] * 9 + ["damaged"]}), path, **options)
    path.write_bytes(path.read_bytes().replace(b"damaged", b"\xffamaged"))
    settle(path)
    scan = am.scan_parquet(path)
    with ThreadPoolExecutor(1) as other, raises("damaged"), am.batch():
        scan.to_metal()
        assert info("entries") == (1,)
        assert isinstance(other.submit(scan.collect).exception(), am.ArrowMetalError)
    with raises("damaged"):
        scan.collect()


def test_an_edit_of_a_result_does_not_show_in_the_next(tmp_path):
    text = [f"a string that is not inline {row}" for row in range(ROWS)]
    data = pa.table({"v": range(ROWS), "s": text})
    pq.write_table(data, path := tmp_path / "a", use_dictionary=False)
    settle(path)
    for scan in (am.scan_parquet(path), am.scan_parquet(path).limit(ROWS - 1)) * 2:
        result = scan.collect()
        assert result.equals(data[: len(result)])
        view = pl.scan_parquet(path).with_columns(pl.col("v") + 1).collect(engine=ENGINE)
        view = view.to_arrow(compat_level=pl.CompatLevel.newest())
        assert view["s"].to_pylist() == text
        for column in (*result.columns, *view.columns):
            for buffer in filter(None, column.chunk(0).buffers()):
                ctypes.memset(buffer.address, 0, buffer.size)
    assert info("hits")[0] > 0


def test_pinned_and_decoded_columns_share_one_order_of_eviction(tmp_path):
    a, b = numbers(tmp_path / "a"), numbers(tmp_path / "b")
    pinned = am.pin(pa.table({"v": pa.array(range(ROWS), pa.int32())}))
    am.import_cache_limit(2 * COLUMN_BYTES)

    def is_hit(source):
        before = info("hits")
        scan = am.scan(source) if source is pinned else am.scan_parquet(source)
        assert scan.agg(am.agg.max("v")).collect()[0][0].as_py() == ROWS - 1
        assert info("bytes")[0] <= 2 * COLUMN_BYTES
        return info("hits") > before

    hits = [is_hit(source) for source in (pinned, a, pinned, b, pinned, a, b, pinned, b)]
    assert hits == [False, False, True, False, True, False, False, False, True]
    am.import_cache_limit(0)
    assert (is_hit(a), is_hit(a), *info("entries")) == (False, False, 0)


def test_a_scan_that_is_larger_than_the_budget_takes_only_free_room(tmp_path):
    small, large = numbers(tmp_path / "small"), numbers(tmp_path / "large", "vwxy")
    am.import_cache_limit(3 * COLUMN_BYTES)
    for path in (small, large, large, small):
        values(path)
    assert info("entries", "hits") == (3, 2 + 1)


def test_the_cache_gives_way_to_queries_within_a_memory_limit(tmp_path):
    rows, limit = 200_000, 8 << 20
    for name, count in [("a", rows), ("b", rows), ("c", 8 * rows)]:
        pq.write_table(pa.table({"v": np.arange(count)[::-1]}), tmp_path / name, 50_000)
    settle(*tmp_path.iterdir())
    time.sleep(0.05)
    program = f"""
        import os, numpy as np, arrowmetal as am
        os.chdir({str(tmp_path)!r})
        def count(name): return am.import_cache_info()[name]
        def largest(name): return am.scan_parquet(name).agg(am.agg.max("v")).collect()[0][0].as_py()
        print(largest("a"), largest("c"), largest("a"), count("hits"))
        print(largest("b"), largest("c"), count("bytes") > {limit // 4})
        big = am.array(np.ones({limit // 8 * 5 // 8}, "int8")).cast("float64")
        print(count("bytes") < {limit // 4}, big.max())
        del big
        for name in "abcabc":
            v = am.scan_parquet(name).sort("v").collect()["v"].to_numpy()
            assert (v == np.arange(len(v))).all()
        print(am.stats()["peak_device_bytes"] <= {limit})
    """
    settings = {"ARROWMETAL_MEMORY_LIMIT": str(limit), "ARROWMETAL_ZERO_COPY": "on"}
    assert output_of(program, **settings, ARROWMETAL_MAX_BINDING="", ARROWMETAL_PROFILE="") == [
        f"{rows - 1} {8 * rows - 1} {rows - 1} 1",
        f"{rows - 1} {8 * rows - 1} True",
        "True 1.0",
        "True",
    ]


def test_the_cache_gives_way_to_a_system_whose_memory_it_shares(tmp_path):
    if not (am.device_info()["unified_memory"] or am.device_info()["software"]):
        pytest.skip("the device has its own memory")
    values(numbers(tmp_path / "a"))
    assert info("entries") == (1,)
    _native.inject_fault("system pressure", 0)
    deadline = time.monotonic() + 10
    while info("entries") == (1,) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (_native.withdraw_fault(), *info("entries")) == (True, 0)


def test_threads_scan_and_evict_at_once(tmp_path):
    paths = [numbers(tmp_path / name) for name in "abc"]
    am.import_cache_limit(2 * COLUMN_BYTES)

    def scan(seed):
        rng = random.Random(seed)
        for _ in range(25):
            low, high = sorted(rng.sample(range(ROWS), 2))
            assert values(rng.choice(paths), low, high) == list(range(low, high))
            assert info("bytes")[0] <= 2 * COLUMN_BYTES
            if rng.random() < 0.1:
                am.clear_import_cache()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(scan, range(4)))


@pytest.mark.parametrize("fault", ["allocation", "submission", "device loss"])
def test_a_fault_while_blocks_are_merged_leaves_none_that_is_wrong(tmp_path, fault):
    paths = [str(numbers(tmp_path / str(start), start=start)) for start in (0, 7)]
    program = f"""
        import contextlib, itertools, arrowmetal as am
        from arrowmetal import _native
        def scan(path, first):
            rows = am.scan_parquet(path).filter(am.col("v") >= first).collect()
            start = int(path.rpartition("/")[2])
            assert rows["v"].to_pylist() == list(range(max(first, start), start + {ROWS}))
        # The files take turns, so that no dirty buffer holds the answer.
        for chance, path in enumerate(itertools.cycle({paths})):
            am.clear_import_cache()
            scan(path, {ROWS // 2})
            _native.inject_fault({fault!r}, chance)
            with contextlib.suppress(am.DeviceError, am.OutOfMemoryError):
                scan(path, 0)
            if not _native.withdraw_fault():
                break
            scan(path, 0)
        am.clear_import_cache()
        print(chance > 0, _native.bytes_in_use())
    """
    assert output_of(program) == ["True 0"]
