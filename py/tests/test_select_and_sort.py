"""Filter, take, slice and the sorts."""

import math
import random
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import arrowmetal as am
from support import LAYOUTS, ROWS, assert_same, column, over, plain


def sort_indices(keys: list[pa.Array], descending: list[bool], null_placement: str) -> pa.Array:
    table = pa.table({str(index): plain(key) for index, key in enumerate(keys)})
    directions = ["descending" if flag else "ascending" for flag in descending]
    sort_keys = [(str(i), direction, null_placement) for i, direction in enumerate(directions)]
    return pc.sort_indices(table, sort_keys=sort_keys)


@over(LAYOUTS)
def test_select(dtype: pa.DataType) -> None:
    source, mask = column(dtype), column(pa.bool_(), 1)
    indices = pa.array([None, *random.Random(0).choices(range(ROWS), k=700)], pa.int32())
    metal, oracle = am.array(source), plain(source)
    assert metal.filter(mask).type == metal.take(indices).type == dtype
    assert_same(metal.filter(mask), oracle.filter(mask))
    assert_same(metal.take(indices), oracle.take(indices))
    assert_same(metal.drop_null(), oracle.drop_null())
    assert_same(metal.slice(501, 77), oracle.slice(501, 77))


def test_lists_serve_as_masks_and_indices() -> None:
    metal = am.array([10, 20])
    assert_same(metal.filter([False, True]), [20])
    assert_same(metal.filter([None, None]), [])
    assert_same(metal.take([1, 1]), [20, 20])
    assert_same(metal.take([]), [])


def test_filter_where() -> None:
    source = column(pa.int8())
    assert_same(am.array(source).filter_where(">=", 2.5), source.filter(pc.greater(source, 2)))


def test_filter_columns() -> None:
    sources, mask = [column(pa.int64()), column(pa.string())], column(pa.bool_(), 1)
    for kept, source in zip(am.filter_columns(sources, mask), sources, strict=True):
        assert_same(kept, source.filter(mask))


@over(LAYOUTS)
@pytest.mark.parametrize(("descending", "nulls"), [(False, "at_end"), (True, "at_start")])
def test_sort(dtype: pa.DataType, descending: bool, nulls: Any) -> None:
    source = column(dtype)
    metal, order = am.array(source), sort_indices([source], [descending], nulls)
    assert metal.argsort().type == pa.uint32()
    assert_same(metal.argsort(descending, nulls), order)
    assert_same(metal.sort(descending, nulls), plain(source).take(order))
    assert_same(metal.top_k(200, descending, nulls), order[:200])


@pytest.mark.parametrize(
    ("float_order", "expected"),
    [("ieee", [4, 0, 1, 2, 3]), ("total", [2, 4, 1, 0, 3]), ("nan_largest", [2, 4, 0, 1, 3])],
)
def test_float_orders_descending(float_order: Any, expected: list[int]) -> None:
    metal = am.array([-0.0, 0.0, math.nan, None, math.inf])
    assert_same(metal.argsort(descending=True, float_order=float_order), expected)
    assert_same(metal.top_k(3, float_order=float_order), expected[:3])


@pytest.mark.parametrize(("k", "expected"), [(0, []), (2, [2, 0]), (10**30, [2, 0, 1])])
def test_top_k_is_largest_first_and_takes_any_k(k: int, expected: list[int]) -> None:
    assert_same(am.array([2, 1, 3]).top_k(k), expected)


def test_lexsort() -> None:
    keys = [column(pa.bool_(), 1), column(pa.string(), 2), column(pa.int64(), 3)]
    directions = [True, False, True]
    assert_same(am.lexsort_indices(keys), sort_indices(keys, [False] * 3, "at_end"))
    order = sort_indices(keys, directions, "at_start")
    assert_same(am.lexsort_indices(keys, directions, "at_start"), order)
    assert_same(am.lexsort_indices(keys, directions, "at_start", limit=50), order[:50])
