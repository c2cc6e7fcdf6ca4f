"""fill_null, if_else, coalesce and cast against pyarrow, and bad input to element-wise methods."""

import datetime as dt
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import arrowmetal as am
from support import DECIMAL, ROWS, assert_same, check, column, over

TAGGED = pa.opaque(pa.int64(), "tagged", "tests")


def tagged(*values: int | None) -> am.MetalArray:
    return am.array(pa.array(values, pa.int64()).view(TAGGED))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        (pa.bool_(), True),
        (pa.int8(), -3),
        (pa.float64(), -0.0),
        (pa.date32(), dt.date(1960, 2, 29)),
        (pa.timestamp("ns", "Europe/Paris"), dt.datetime(2020, 1, 1, tzinfo=dt.timezone.utc)),
        (DECIMAL, Decimal("-1.5")),
        (pa.string(), "more than twelve bytes"),
        (pa.large_binary(), b"\xff"),
    ],
    ids=str,
)
def test_choices(dtype: pa.DataType, value: object) -> None:
    left, right, mask = column(dtype), column(dtype, 1), column(pa.bool_(), 2)
    scalar, metal, condition = pa.scalar(value, dtype), am.array(left), am.array(mask)
    check(metal.fill_null(value), pc.fill_null(left, scalar))
    check(metal.fill_null(right), pc.coalesce(left, right))
    check(metal.fill_null(None), left)
    check(am.coalesce(metal), left)
    check(am.coalesce(pa.nulls(ROWS), metal, right, value), pc.coalesce(left, right, scalar))
    check(condition.if_else(metal, right), pc.if_else(mask, left, right))
    check(condition.if_else(value, right), pc.if_else(mask, scalar, right))
    check(condition.if_else(None, scalar), pc.if_else(mask, pa.scalar(None, dtype), scalar))


def test_scalars_alone_give_the_type() -> None:
    condition = am.array([True, False, None])
    check(condition.if_else(1, 0), pa.array([1, 0, None]))
    check(condition.if_else(1, 2.5), pa.array([1, 2.5, None]))
    check(condition.if_else(1, pa.scalar(2, pa.int8())), pa.array([1, 2, None], pa.int8()))
    check(condition.if_else(None, None), pa.nulls(3))
    check(am.array([None, None]).fill_null(1), pa.array([1, 1]))


def test_a_null_typed_series_is_imported() -> None:
    series = pl.Series([None]).append(pl.Series([None, None]))
    check(am.array(series), pa.nulls(3))
    check(am.from_polars(series), pa.nulls(3))


def test_logical_types() -> None:
    expected = tagged(1, 7).to_arrow()
    check(tagged(1, None).fill_null(7), expected)
    check(am.coalesce(tagged(1, None), tagged(5, 7)), expected)
    check(am.array([True, False]).if_else(expected[0], expected[1]), expected)
    check(am.array([1, 7]).cast(TAGGED), expected)
    check(tagged(1, 7).cast("int64"), pa.array([1, 7]))
    ordered = column(pa.dictionary(pa.int16(), pa.int64(), ordered=True))
    check(am.array(ordered).fill_null(7), ordered.dictionary_decode().fill_null(7))
    check(am.array(ordered).cast(ordered.type), ordered)


@over([pa.bool_(), pa.int8(), pa.int64(), pa.uint64()])
@pytest.mark.parametrize("target", ["bool", "uint16", "int64", "float32", "float64"])
def test_unchecked_cast(dtype: pa.DataType, target: str) -> None:
    source = column(dtype)
    check(am.array(source).cast(target), source.cast(target, safe=False))


def test_floats_truncate_and_saturate() -> None:
    metal = am.array([-1.9, 1.9, 1e9, -math.inf, math.nan, None])
    check(metal.cast("int8", safe=False), pa.array([-1, 1, 127, -128, 0, None], pa.int8()))


@pytest.mark.parametrize(
    ("target", "dtype"),
    [
        (pa.int8(), pa.int8()),
        ("i4", pa.int32()),
        ("g", pa.float64()),
        ("L", pa.uint64()),
        ("l", pa.int64()),
        ("tsu:UTC", pa.timestamp("us", "UTC")),
    ],
    ids=str,
)
def test_safe_cast_to_each_form_of_target(target: object, dtype: pa.DataType) -> None:
    source = pa.array([1, None, 127])
    check(am.array(source).cast(target, safe=True), source.cast(dtype))


def enum() -> am.MetalArray:
    return am.from_polars(pl.Series(["2", None, "1"], dtype=pl.Enum(["2", "1"])))


def nulls(dtype: pa.DataType) -> am.MetalArray:
    return am.array(pa.nulls(1, dtype))


# Each call gets an Int64 column of three rows.
ERRORS: list[tuple[Callable[[Any], object], str]] = [
    (lambda a: nulls(pa.int8()) + 1000, "int does not fit int8: it is out of range"),
    (lambda a: -1 * nulls(pa.uint8()), "does not fit uint8"),
    (lambda a: a + 2**63, "out of range"),
    (lambda a: a + 1.5, "float does not fit int64: it would be rounded"),
    (lambda a: a + math.nan, "does not fit int64"),
    (lambda a: a + True, "expected a number"),
    (lambda a: a + "1", "str does not fit"),
    (lambda a: a + object(), "object does not fit"),
    (lambda a: a + a.cast("g"), "Float64"),
    (lambda a: a + a.slice(0, 2), r"\b2\b"),
    (lambda a: a.arith("^", 1), "op must be one of"),
    (lambda a: a.cast("g").shift_left(1), "Float64"),
    (lambda a: nulls(DECIMAL) % 1, "Decimal"),
    (lambda a: am.array(["x"]).sqrt(), "Utf8"),
    (lambda a: tagged(1) + 1, "not defined for extension"),
    (lambda a: tagged(1).abs(), "abs is not defined"),
    (lambda a: a + tagged(1, 2, 3), "differ"),
    (lambda a: tagged(1, 2, 3).fill_null(a), "differ"),
    (lambda a: a + tagged(1).to_arrow()[0], "differ"),
    (lambda a: enum() + 1, "does not fit string"),
    (lambda a: -enum(), "Utf8"),
    (lambda a: enum().fill_null(1), "does not fit string"),
    (lambda a: enum().cast("int64"), "Utf8"),
    (lambda a: nulls(DECIMAL).fill_null(10**13), "out of range"),
    (lambda a: nulls(DECIMAL).fill_null(Decimal("0.001")), "rounded"),
    (lambda a: nulls(pa.date64()).fill_null(dt.datetime(2020, 1, 1, 12)), "rounded"),
    (lambda a: nulls(pa.bool_()).fill_null(1), "expected bool"),
    (lambda a: a.if_else(1, 2), "Boolean"),
    (lambda a: (a > 1).if_else(1, "x"), "no common type"),
    (lambda a: (a > 1).if_else([1], 2), r"\b3\b"),
    (lambda a: am.coalesce(), "column"),
    (lambda a: am.coalesce(1, 2), "column"),
    (lambda a: a.cast("integer"), "target must be"),
    (lambda a: a.cast("+l"), "target must be"),
    (lambda a: a.cast("g\0"), "target must be"),
    (lambda a: a.cast(int), "target must be"),
    (lambda a: a.cast("string"), "Utf8"),
    (lambda a: a.cast("g", safe=1), "safe must be True or False"),
    (lambda a: (a * 100).cast("int8", safe=True), r"row 1\b"),
    (lambda a: am.array([0.5]).cast("int8", safe=True), r"row 0\b"),
]


@pytest.mark.parametrize(("call", "cause"), ERRORS, ids=[cause for _, cause in ERRORS])
def test_errors(call: Callable[[Any], object], cause: str) -> None:
    metal = am.array([1, 2, 3])
    with pytest.raises(am.ArrowMetalError, match=cause) as raised:
        call(metal)
    assert "internal error" not in str(raised.value)
    assert_same(metal + 1, [2, 3, 4])
