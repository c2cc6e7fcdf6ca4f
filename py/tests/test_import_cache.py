"""Pinned frames, and the cache that keeps their columns on the device."""

import datetime as dt
import weakref
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import arrowmetal as am
import arrowmetal.polars_bridge
from support import ALL_TYPES, column, nested, output_of, over, raises

ENGINE = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
ROWS = 10_000

pytestmark = pytest.mark.usefixtures("empty_import_cache")


def largest(frame):
    return frame.lazy().select(pl.all().max()).collect(engine=ENGINE).row(0)


def counts():
    return tuple(am.import_cache_info()[name] for name in ("entries", "hits", "misses"))


def numbers(start=0):
    return am.pin(pl.DataFrame({"v": range(start, start + ROWS)}))


def long_strings(rows):
    return pl.select(s="a string that is not inline " + pl.int_range(rows).cast(pl.String))


POLARS_COLUMNS = [
    pl.Series([True, None, False]),
    pl.Series([1, None, -3], dtype=pl.Int16),
    pl.Series([0.5, None, -0.0]),
    pl.Series(["a string that is not inline", None, "short"]),
    pl.Series([b"bytes that are not inline", None, b""]),
    pl.Series([Decimal("1.25"), None, Decimal("-7.00")]),
    pl.Series([dt.date(2024, 2, 29), None, dt.date(1, 1, 1)]),
    pl.Series([1, None, 10**15], dtype=pl.Datetime("us", "Asia/Kolkata")),
    pl.Series([1, None, -5], dtype=pl.Duration("ms")),
    pl.Series([dt.time(23, 59), None, dt.time(0)]),
    pl.Series(["b", None, "a"], dtype=pl.Categorical),
    pl.Series(["b", None, "a"], dtype=pl.Enum(["z", "b", "a"])),
    pl.Series([[1, None], None, []]),
    pl.Series([[1, 2], None, [3, None]], dtype=pl.Array(pl.Int8, 2)),
    pl.Series([{"a": 1, "s": "a string that is not inline"}, {"a": 2}, {"a": None, "s": ""}]),
]


@pytest.mark.parametrize("values", POLARS_COLUMNS, ids=lambda values: str(values.dtype))
def test_a_pinned_frame_is_equal_and_is_uploaded_once(values):
    parts = [values.to_frame("^v\0$").with_columns(k=pl.int_range(3) * at) for at in (3, -2)]
    frame = pl.concat(parts * 50, rechunk=False)[1:]
    pinned = am.pin(frame)
    assert (pinned.schema, pinned.rows()) == (frame.schema, frame.rows())
    frame.columns = pinned.columns = ["v", "k"]
    for hits in (0, 2):
        query = pinned.lazy().sort("k", maintain_order=True)
        assert_frame_equal(query.collect(engine=ENGINE), frame.sort("k", maintain_order=True))
        assert counts() == (2, hits, 2)


def test_columns_that_no_kernel_reads_come_along():
    frame = pl.DataFrame({"n": [None, None], "big": pl.Series([1, 2**100], dtype=pl.Int128)})
    assert_frame_equal(am.pin(frame), frame)
    assert am.pin(frame.clear()).schema == frame.schema
    assert am.pin(pl.Series("v", [3, 1]).set_sorted(descending=True)).flags["SORTED_DESC"]


@over([*ALL_TYPES, pa.list_(pa.string_view()), pa.struct({"a": pa.int8(), "s": pa.string()})])
def test_arrow_data_comes_back_as_the_same_kind(dtype):
    values = (nested if pa.types.is_nested(dtype) else column)(dtype, rows=99)
    table = pa.table({"v": pa.chunked_array([values[50:], values[:50]])}, metadata={"k": "v"})
    for data in [values, table["v"], table, table.to_batches()[0]]:
        pinned = am.pin(data)
        pinned.validate(full=True)
        assert (type(pinned), len(pinned)) == (type(data), len(data))
    assert am.pin(table).schema.equals(table.schema, check_metadata=True)
    as_text = lambda data: [str(getattr(x, "value", x)) for x in data["v"]]  # noqa: E731
    assert as_text(am.pin(table)) == as_text(table)


def test_other_tables_become_pyarrow_tables():
    columns = {"v": [1, 2], "id": pa.array([b"0123456789abcdef", None], pa.uuid())}
    assert am.pin(columns).equals(pa.table(columns))
    assert am.pin(pd.DataFrame({"v": [1.5, np.nan]})).to_pydict() == {"v": [1.5, None]}
    with raises("collect"):
        am.pin(pl.LazyFrame())


def test_every_interface_finds_a_pinned_column():
    frame, total = numbers(), sum(range(ROWS))
    assert frame.lazy().sum().collect(engine=ENGINE).item() == total
    assert frame["v"].arrowmetal.sum() == total
    assert am.query(frame, am.col("v").sum()) == total
    assert am.scan(frame.to_arrow()).agg(am.agg.sum("v")).collect()[0][0].as_py() == total
    assert counts() == (1, 3, 1)


def test_a_column_that_no_kernel_reads_is_left_as_it_is():
    table = pa.table({"v": [1, 2], "wide": pa.array([1, 2], pa.decimal256(50, 2))})
    assert am.pin(table) == table


def test_nobody_can_edit_pinned_memory():
    array = np.arange(ROWS)
    frame = am.pin(pl.DataFrame({"v": array}))
    array[5] = 10**9
    assert largest(frame) == (ROWS - 1,)
    for view in [frame["v"].to_numpy(), frame.to_arrow()["v"].chunk(0).to_numpy()]:
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.setflags(write=True)
    frame[4_321, "v"] = 10**8
    assert largest(frame) == (10**8,)


def test_slices_and_nulls_of_one_buffer_are_told_apart():
    frame = numbers()
    masked = frame.select(pl.when(pl.col("v") < 50).then("v"))
    parts = [frame[:100], frame[:200], frame[100:200], frame[1:101], frame, masked]
    assert [largest(part)[0] for part in parts] == [99, 199, 199, 100, ROWS - 1, 49]


def test_an_entry_goes_with_the_last_frame_over_its_memory():
    for start in range(8):
        frame = numbers(start)
        tail = frame.tail(10)
        assert largest(frame) == largest(tail) == (start + ROWS - 1,)
        del frame
        assert counts()[0] == 2
        del tail
        assert (counts()[0], am.import_cache_info()["bytes"]) == (0, 0)


def test_a_result_does_not_keep_the_entry_of_a_dropped_frame():
    frame = am.pin(long_strings(ROWS))
    result = frame.lazy().sort("s").collect(engine=ENGINE)
    del frame
    assert counts()[0] == 0
    assert_frame_equal(result, long_strings(ROWS).sort("s"))


def test_a_frame_that_is_not_pinned_is_not_kept():
    array = np.arange(ROWS)
    frame, alive = pl.DataFrame({"v": array}).tail(ROWS // 2), weakref.ref(array)
    for _ in range(3):
        frame.lazy().filter(pl.col("v") > 5).sort("v").collect(engine=ENGINE)
        frame.lazy().with_columns(w=pl.col("v") + 1).collect(engine=ENGINE)
    del frame, array
    assert alive() is None
    assert counts() == (0, 0, 0)


def test_strings_that_chunks_share_count_once():
    frame = am.pin(long_strings(ROWS))
    chunks = pl.concat(frame.iter_slices(ROWS // 10), rechunk=False)
    assert largest(chunks) == frame.max().row(0)
    assert am.import_cache_info()["bytes"] == 16 * ROWS + frame["s"].str.len_bytes().sum()


def test_a_pinned_slice_holds_only_its_own_rows():
    whole = long_strings(20 * ROWS).to_arrow(compat_level=pl.CompatLevel.newest())
    assert am.pin(whole[100:200]).get_total_buffer_size() < 100 * 100


def test_the_least_recently_used_goes_first():
    a, b, c = map(numbers, range(3))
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


def test_the_cache_gives_way_to_any_call_that_needs_the_room():
    code = """
        import numpy as np, pyarrow as pa, arrowmetal as am
        pinned = am.pin(pa.array(np.arange(900_000)))
        am.array(pinned).sum()
        print(am.import_cache_info()["entries"])
        print(am.array(np.ones(1_250_000, dtype=np.int64)).sum(), am.import_cache_info()["entries"])
        """
    settings = {"ARROWMETAL_MEMORY_LIMIT": str(16 << 20), "ARROWMETAL_ZERO_COPY": "off"}
    assert output_of(code, **settings) == ["1", "1250000 0"]
