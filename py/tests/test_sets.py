"""is_in and index_in, against pyarrow."""

import datetime as dt
import math
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import arrowmetal as am
from support import DECIMAL, LAYOUTS, assert_same, check, column, over, plain


@over(LAYOUTS)
def test_membership_and_position(dtype: pa.DataType) -> None:
    source = column(dtype)
    metal, oracle = am.array(source), plain(source)
    if pa.types.is_floating(dtype):  # pyarrow tells the zeros apart.
        oracle = pc.add(oracle, pa.scalar(0.0, oracle.type))
    members = pa.concat_arrays([oracle[:9], pa.nulls(1, oracle.type), oracle[:3]])
    for values in (members, members.to_pylist(), am.array(members)):
        for behavior, skip in (("skip", True), ("match", False)):
            check(metal.is_in(values, behavior), pc.is_in(oracle, members, skip_nulls=skip))
            check(metal.index_in(values, behavior), pc.index_in(oracle, members, skip_nulls=skip))
    check(metal.is_in([]), pc.is_in(oracle, members[:0]))


@pytest.mark.parametrize(
    ("behavior", "values", "expected"),
    [
        ("emit_null", [1, None], [True, False, None]),
        ("inconclusive", [1, None], [True, None, None]),
        ("inconclusive", [1], [True, False, None]),
    ],
)
def test_nulls_as_unknowns(behavior: Any, values: list[Any], expected: list[Any]) -> None:
    metal = am.array([1, 2, None])
    assert_same(metal.is_in(values, behavior), expected)
    assert_same(metal.index_in(values, behavior), [0, None, None])


NOON = dt.datetime(2020, 1, 1, 12)


@pytest.mark.parametrize(
    ("dtype", "value", "others"),
    [
        (pa.int8(), -24, [1000, -24.5, math.nan]),
        (pa.uint64(), 2**64 - 1, [-1, 2**64]),
        (pa.float32(), 2, [2.5]),
        (DECIMAL, Decimal("2.5"), [Decimal("2.501"), 10**20]),
        (pa.date32(), NOON.date(), [NOON]),
        (pa.timestamp("s"), NOON, [NOON.replace(microsecond=1)]),
    ],
    ids=str,
)
def test_what_the_type_cannot_hold_matches_nothing(dtype: Any, value: Any, others: Any) -> None:
    metal = am.array(pa.array([value, None], dtype))
    check(metal.index_in([*others, value]), pa.array([len(others), None], pa.int32()))
    check(metal.index_in(others), pa.nulls(2, pa.int32()))
    assert_same(metal.is_in(others), [False, False])


@pytest.mark.parametrize(
    "values",
    [{3, 1}, range(1, 200_000, 2), np.array([1, 3]), pl.Series([1.0, 3.0]), pa.array([1, 3])],
    ids=type,
)
def test_values_of_any_collection(values: object) -> None:
    source = pa.array([1, 2, 3, None], pa.int32())
    expected = pc.is_in(source, pa.array([1, 3]))
    check(am.array(source).is_in(values), expected)
    assert_same(am.query({"x": source}, am.col("x").is_in(values).project())["col0"], expected)


@pytest.mark.parametrize("form", [list, pa.array])
def test_a_float_matches_only_what_equals_it(form):
    floats = am.array(pa.array([0.1, 0.5, math.inf, math.nan], pa.float32()))
    assert_same(floats.index_in(form([0.1, 1e300, 0.5, math.nan])), [None, 2, None, 3])
    assert_same(floats.is_in(form([0.5, math.inf])), [False, True, True, False])
