"""Comparisons and Boolean logic. Python's own comparisons are exact, so they judge the scalars."""

import datetime as dt
import math
import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import arrowmetal as am
from support import DECIMAL, DICTIONARY, LAYOUTS, assert_same, column, over, plain

OPERATORS: list[tuple[Any, Callable[[Any, Any], Any], Any]] = [
    ("eq", operator.eq, pc.equal),
    ("ne", operator.ne, pc.not_equal),
    ("lt", operator.lt, pc.less),
    ("le", operator.le, pc.less_equal),
    ("gt", operator.gt, pc.greater),
    ("ge", operator.ge, pc.greater_equal),
]

NUMBERS = [
    *(2, 2.5, -0.5, 0.1, 1000, -1000, 2**53 + 1, 2**63, 2**64 - 1, 10**400, -(10**400)),
    *(1e-320, 1e39, math.inf, -math.inf, math.nan),
    *(Decimal("2.50"), Decimal("2.505"), Decimal("0.1"), Fraction(5, 2), Fraction(1, 3)),
]


def assert_compares_as_python(source: pa.Array, scalar: object, exact: object) -> None:
    metal = am.array(source)
    values = [Fraction(v) if isinstance(v, Decimal) else v for v in source.to_pylist()]
    for _, compare, _ in OPERATORS:
        expected = [None if value is None else compare(value, exact) for value in values]
        assert compare(metal, scalar).to_arrow().to_pylist() == expected, (compare, scalar)


@over(LAYOUTS)
def test_column_with_column(dtype: pa.DataType) -> None:
    left, right = column(dtype, 1), column(dtype, 1).slice(1)
    left = left[: len(right)]
    for name, _, oracle in OPERATORS:
        assert_same(am.array(left).compare(name, right), oracle(plain(left), plain(right)))


@over([pa.int8(), pa.int64(), pa.uint64(), pa.float16(), pa.float32(), pa.float64(), DECIMAL])
def test_any_number_compares_exactly(dtype: pa.DataType) -> None:
    source = column(dtype, rows=200)
    for scalar in NUMBERS:
        is_spelt = dtype == DECIMAL and isinstance(scalar, float) and math.isfinite(scalar)
        exact = Fraction(str(scalar)) if is_spelt or isinstance(scalar, Decimal) else scalar
        assert_compares_as_python(source, scalar, exact)


@pytest.mark.parametrize("scalar", [np.int16(2), np.float32(2), np.float64(2), pa.scalar(2)])
def test_numpy_and_pyarrow_scalars(scalar: object) -> None:
    assert_compares_as_python(pa.array([1, 2, 3]), scalar, 2)


def test_scalar_on_the_left() -> None:
    assert_same(operator.lt(np.float64(1.5), am.array([1, 2])), [False, True])


@over([pa.string(), pa.string_view(), DICTIONARY])
@pytest.mark.parametrize("scalar", ["", "ab", "thirteen bytex", "absent"])
def test_strings(dtype: pa.DataType, scalar: str) -> None:
    assert_compares_as_python(column(dtype), scalar, scalar)


def test_bytes_and_booleans() -> None:
    assert_compares_as_python(column(pa.binary()), b"ab", b"ab")
    assert_compares_as_python(column(pa.bool_()), True, True)


NOON = dt.datetime(2020, 1, 1, 12)
UTC_NOON = NOON.replace(tzinfo=dt.timezone.utc)


@pytest.mark.parametrize(
    ("dtype", "value", "scalar"),
    [
        (pa.date32(), NOON.date(), NOON.date()),
        (pa.date64(), NOON.date(), NOON.date()),
        (pa.timestamp("s"), NOON, NOON.replace(microsecond=1)),
        (pa.timestamp("ns"), NOON, dt.datetime.max),
        (pa.timestamp("ms", "UTC"), UTC_NOON, UTC_NOON.astimezone(dt.timezone.max)),
        (pa.time32("ms"), dt.time(1), dt.time(0, 59, 59, 999_999)),
        (pa.duration("s"), dt.timedelta(seconds=-1), dt.timedelta(seconds=-0.5)),
    ],
)
def test_temporal_scalars_of_any_unit(dtype: pa.DataType, value: object, scalar: object) -> None:
    assert_compares_as_python(pa.array([value, None], dtype), scalar, scalar)


def test_a_date_is_its_midnight() -> None:
    assert_same(am.array([NOON.date()]) < NOON, [True])
    assert_same(am.array([NOON]) > NOON.date(), [True])


def test_a_numpy_date() -> None:
    assert_compares_as_python(pa.array([NOON.date()]), np.datetime64("2020-01-01"), NOON.date())


@over([pa.int64(), pa.string(), DICTIONARY])
def test_none_gives_null(dtype: pa.DataType) -> None:
    assert_same(am.array(column(dtype, rows=9)).compare("==", None), [None] * 9)


def test_logic() -> None:
    left, right = column(pa.bool_(), 1), column(pa.bool_(), 2)
    metal = am.array(left)
    assert_same(metal & right, pc.and_(left, right))
    assert_same(metal | right, pc.or_(left, right))
    assert_same(metal ^ right, pc.xor(left, right))
    assert_same(metal.and_kleene(right), pc.and_kleene(left, right))
    assert_same(metal.or_kleene(right), pc.or_kleene(left, right))
    assert_same(~metal, pc.invert(left))
    assert_same(metal.is_null(), left.is_null())
    assert_same(metal.is_valid(), left.is_valid())
