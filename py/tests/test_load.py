"""What a long-running service does. ARROWMETAL_LOAD=full runs it for minutes, and on gigabytes."""

import gc
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import psutil
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import arrowmetal as am
import arrowmetal.polars_bridge
import arrowmetal.polars_plugin
from arrowmetal.testing import assert_runs_on_gpu

IS_FULL = os.environ.get("ARROWMETAL_LOAD") == "full"
SECONDS, MAX_ROWS, QUERIES = (300, 2_000_000, 10_000) if IS_FULL else (3, 3_000, 400)
k, v = pl.col("k"), pl.col("v")
only_full = pytest.mark.skipif(not IS_FULL, reason="set ARROWMETAL_LOAD=full")


def random_frame(rng, max_rows):
    rows = int(rng.integers(max_rows // 2, max_rows))
    keys = rng.integers(-50, 50, rows)
    frame = pl.DataFrame({"k": keys, "v": rng.integers(-(10**9), 10**9, rows)})
    return frame.with_columns(s=pl.format("a key that is not inlined: {}", k))


def _methods(frame):
    assert_frame_equal(frame.arrowmetal.sort("k"), frame.sort("k", maintain_order=True))


def _plugin(frame):
    assert frame.select(v.arrowmetal.filter_sum(k > 0)).item() == frame.filter(k > 0)["v"].sum()


def _query(frame):
    largest = frame.lazy().arrowmetal.collect_gpu(am.filter(am.col("k") < 9).max("v"))
    assert largest == frame.filter(k < 9)["v"].max()


def _engine(frame):
    totals = frame.lazy().group_by("s").agg(total=v.sum())
    assert_runs_on_gpu(frame.lazy().join(totals, "s").top_k(5, by=["v", "k"]).sort("v", "k"))


TIERS = [_methods, _plugin, _query, _engine]


def test_sixteen_threads_through_every_tier():
    """Frames of other sizes and values leave each other's pooled buffers dirty."""
    end = time.monotonic() + SECONDS

    def work(seed):
        rng, done = np.random.default_rng(seed), 0
        while done < len(TIERS) or time.monotonic() < end:
            TIERS[(seed + done) % len(TIERS)](random_frame(rng, MAX_ROWS))
            done += 1

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(work, range(16)))


def test_memory_stays_flat_over_many_queries():
    rng = np.random.default_rng(0)

    def held_after(queries):
        for at in range(queries):
            TIERS[at % len(TIERS)](random_frame(rng, 3_000))
            am.clear_import_cache()
        gc.collect()
        return psutil.Process().memory_info().rss, am.stats()["device_bytes"]

    # A leak shows in every round, and a compiler or an allocator's caches only in some.
    growth = np.diff([held_after(QUERIES // 5) for _ in range(5)], axis=0).min(axis=0)
    assert growth.max() < 1 << 19


def test_a_frame_of_a_thousand_columns():
    rows = pl.int_range(40)
    frame = pl.select((rows * at % 7).alias(f"c{at}") for at in range(1_000)).lazy()
    assert_runs_on_gpu(frame.filter(pl.col("c1") > 1).sort("c2", "c3", maintain_order=True))
    assert_runs_on_gpu(frame.group_by("c1").sum(), check_row_order=False)


def test_a_result_outlives_its_query_and_the_caches():
    frame, engine = random_frame(np.random.default_rng(1), 40_000), am.MetalEngine(shapes={"sort"})
    ours, theirs = (
        frame.lazy().sort("v", "k").collect(engine=choice) for choice in (engine, "auto")
    )
    assert engine.last_report.ran_on_metal
    theirs = pl.DataFrame(theirs.to_dict(as_series=False))
    del frame
    am.clear_import_cache()
    _methods(random_frame(np.random.default_rng(2), 40_000))
    assert_frame_equal(ours, theirs)


@only_full
def test_more_groups_than_24_bits_can_number():
    groups = 2**24 + 1
    frame = pl.select(k=pl.int_range(2 * groups) % groups * 1_000_003, v=pl.int_range(2 * groups))
    report = assert_runs_on_gpu(frame.lazy().group_by(k).sum().sort(k))
    assert report.taken[0]["rows_out"] == groups


@only_full
def test_a_column_above_4_gib():
    rows = 2**29 + 1_001
    column = am.array(pa.array(np.arange(rows)))
    assert column.sum() == rows * (rows - 1) // 2
    assert column.take([rows - 1, 2**29, 0]).to_arrow().to_pylist() == [rows - 1, 2**29, 0]
    assert column.filter_where(">", rows - 3).to_arrow().to_pylist() == [rows - 2, rows - 1]
