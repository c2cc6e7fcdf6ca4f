"""The import cache."""

import gc
import weakref

import numpy as np
import polars as pl
import pytest

import arrowmetal as am

ENGINE = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
ROWS = 10_000


@pytest.fixture(autouse=True)
def _empty_cache():
    limit = am.import_cache_limit()
    am.clear_import_cache()
    yield
    am.import_cache_limit(limit)


def largest(frame):
    return frame.lazy().select(pl.all().max()).collect(engine=ENGINE).row(0)


def counts():
    return tuple(am.import_cache_info()[own] for own in ("entries", "hits", "misses"))


def numbers(start=0):
    return pl.DataFrame({"v": range(start, start + ROWS)})


def test_a_second_query_uploads_no_column():
    frame = pl.concat([numbers(), numbers(5)], rechunk=False)
    frame = frame.with_columns(s="a string that is not inline " + pl.col("v").cast(pl.String))
    assert largest(frame) == frame.max().row(0)
    before = am.stats()["bytes_uploaded"]
    assert largest(frame.rename({"v": "w"})) == frame.max().row(0)
    assert am.stats()["bytes_uploaded"] - before < ROWS
    assert counts() == (2, 2, 2)


def test_slices_of_one_buffer_are_told_apart():
    frame = numbers()
    parts = [frame[:100], frame[:200], frame[100:200], frame[1:101]]
    assert [largest(own) for own in parts] == [(99,), (199,), (199,), (100,)]


def test_columns_that_differ_only_in_nulls_are_told_apart():
    frame = numbers()
    masked = frame.select(pl.when(pl.col("v") < 50).then("v"))
    assert [largest(frame), largest(masked)] == [(ROWS - 1,), (49,)]


def test_a_freed_frame_cannot_be_mistaken_for_a_new_one():
    for start in range(8):
        assert largest(numbers(start)) == (start + ROWS - 1,)
        gc.collect()
    assert counts() == (8, 0, 8)


def test_polars_edits_in_place_are_seen():
    frame = numbers()
    largest(frame)
    frame[4_321, "v"] = 10**9
    assert largest(frame) == (10**9,)


def test_a_rewritten_numpy_array_is_noticed():
    array = np.arange(ROWS)
    frame = pl.DataFrame({"v": array})
    largest(frame)
    array *= 2
    assert largest(frame) == (2 * ROWS - 2,)
    array[4_321] = 10**9
    am.clear_import_cache()
    assert largest(frame) == (10**9,)


def test_one_rewritten_array_among_many_chunks_is_noticed():
    arrays = [np.arange(100) for _ in range(80)]
    frame = pl.concat([pl.DataFrame({"v": own}) for own in arrays], rechunk=False)
    assert [largest(frame) for _ in range(3)] == [(99,)] * 3
    arrays[37] *= 2
    assert largest(frame) == (198,)


def test_a_cached_column_is_not_exported_again(monkeypatch):
    frame = numbers().with_columns(d=pl.col("v").cast(pl.Decimal(15, 2)))
    largest(frame)
    monkeypatch.setattr(am.polars_engine._tables, "HostColumn", None)
    assert largest(frame) == frame.max().row(0)


def test_nothing_but_the_cache_keeps_a_frame_alive():
    array = np.arange(ROWS)
    frame, alive = pl.DataFrame({"v": array}), weakref.ref(array)
    for _ in range(3):
        frame.lazy().filter(pl.col("v") > 5).sort("v").collect(engine=ENGINE)
        frame.lazy().with_columns(w=pl.col("v") + 1).collect(engine=ENGINE)
    del frame, array
    assert alive() is not None
    am.clear_import_cache()
    largest(numbers())  # The device lets go of wrapped pages when it next works.
    assert alive() is None


def test_the_least_recently_used_goes_first():
    a, b, c = (numbers(own) for own in range(3))
    assert am.import_cache_limit(20 * ROWS) == 20 * ROWS
    for frame in (a, b, a, c, a):
        largest(frame)
    assert counts() == (2, 2, 3)
    assert am.import_cache_info()["bytes"] == 16 * ROWS
    largest(b)
    assert counts() == (2, 2, 4)


def test_a_limit_of_zero_keeps_nothing():
    frame = numbers()
    largest(frame)
    am.import_cache_limit(0)
    assert largest(frame) == (ROWS - 1,)
    assert counts() == (0, 0, 2)


@pytest.mark.parametrize("limit", [-1, 1.5, "1GB", True])
def test_a_bad_limit_is_refused(limit):
    with pytest.raises(ValueError, match="whole number"):
        am.import_cache_limit(limit)


def test_tiny_columns_are_limited_by_their_number(monkeypatch):
    monkeypatch.setattr("arrowmetal.polars_engine._imports._MOST_ENTRIES", 3)
    assert len({largest(numbers(start)) for start in range(5)}) == 5
    assert am.import_cache_info()["entries"] == 3
