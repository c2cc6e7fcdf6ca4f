"""Python, NumPy, pandas and pyarrow scalars as one-row Arrow arrays of a column's type."""

from __future__ import annotations

import datetime
import math
import struct
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from arrowmetal._arguments import failing_as
from arrowmetal._native import ArrowMetalError
from arrowmetal._pyarrow import pa

# A finite number, or a float that is infinite or NaN.
Exact: TypeAlias = Fraction | float

_FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
BINARY_TYPES = ("binary", "large_binary", "binary_view")
STRING_TYPES = ("string", "large_string", "string_view")


def fit(value: object, dtype: pa.DataType) -> pa.Array:
    """`value` as one row of `dtype`. A float type rounds it; any other must hold it exactly."""
    with failing_as(f"the {type(value).__name__} does not fit {dtype}"):
        value = unwrap(value.value if isinstance(value, pa.ExtensionScalar) else value)
        if value is None:
            return pa.nulls(1, dtype)
        if pa.types.is_floating(dtype):
            # A Fraction has no negative zero.
            return float_row(number(value) or float(str(value)), dtype)
        if counts_units(dtype):
            count = units(value, dtype)
            if reason := _misfit(count, dtype):
                raise ArrowMetalError(reason)
            return integer_row(int(count), dtype)
        return plain_row(value, dtype)


def is_held(value: object, dtype: pa.DataType) -> bool:
    """False where `fit` would round or refuse a value of the right kind for its size or digits."""
    with failing_as(f"cannot compare {dtype} with {type(value).__name__}"):
        value = unwrap(value)
        if value is not None and pa.types.is_floating(dtype):
            exact = number(value)
            return exact != exact or nearest_float(exact, dtype) == exact
        return value is None or not counts_units(dtype) or not _misfit(units(value, dtype), dtype)


def _misfit(count: Exact, dtype: pa.DataType) -> str | None:
    lowest, highest = integer_range(dtype)
    if pa.types.is_decimal(dtype):
        lowest, highest = 1 - 10**dtype.precision, 10**dtype.precision - 1
    if not lowest <= count <= highest:
        return "it is out of range"
    step = 86_400_000 if pa.types.is_date64(dtype) else 1
    return "it would be rounded" if count % step else None


def unwrap(value: object) -> object:
    """A Python value, or a pyarrow scalar for a temporal one, which `datetime` may not hold."""
    if value is None or isinstance(value, int | float | Decimal | Fraction | str | bytes):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' nulls.
        return None
    if isinstance(value, datetime.time) and value.tzinfo is not None:
        raise ArrowMetalError("Arrow times have no time zone")
    if hasattr(value, "asm8") and not isinstance(value, pa.Scalar):
        # pyarrow reads pandas' Timestamp and Timedelta in microseconds unless told otherwise.
        zone = getattr(value, "tzinfo", None)
        scalar = pa.scalar(value.asm8)
        return scalar.cast(pa.timestamp(scalar.type.unit, "UTC")) if zone else scalar
    if str(getattr(value, "dtype", "")) == "datetime64[D]":  # Which `pa.scalar` cannot read.
        value = pa.array(value.reshape(1))[0]  # type: ignore[attr-defined]
    scalar = value if isinstance(value, pa.Scalar) else pa.scalar(value)
    return scalar if scalar.is_valid and pa.types.is_temporal(scalar.type) else scalar.as_py()


def number(value: object) -> Exact:
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | Fraction):
        raise ArrowMetalError("expected a number")
    try:
        return Fraction(value)
    except (OverflowError, ValueError):
        return float(value)


def counts_units(dtype: pa.DataType) -> bool:
    """Whether a type stores an integer: a count of ones, of its last decimal place, or of ticks."""
    return any(
        is_a(dtype) for is_a in (pa.types.is_integer, pa.types.is_decimal, pa.types.is_temporal)
    )


def units(value: object, dtype: pa.DataType) -> Exact:
    """An unwrapped value in the units that `dtype` counts."""
    if pa.types.is_temporal(dtype):
        return _ticks(value, dtype)
    if not pa.types.is_decimal(dtype):
        return number(value)
    # As in an expression, a float is the decimal that its shortest digits spell.
    exact = number(Decimal(str(value)) if isinstance(value, float) else value)
    return exact * Fraction(10) ** int(dtype.scale)


def _ticks(value: object, dtype: pa.DataType) -> Fraction:
    """A temporal value in the unit of `dtype`."""
    kind, tick = _clock(dtype)
    if isinstance(value, pa.Scalar):
        value_kind, value_tick = _clock(value.type)
        if value_kind == kind:
            return Fraction(value.value * value_tick, tick)
    raise ArrowMetalError(f"expected {kind}")


def _clock(dtype: pa.DataType) -> tuple[str, int]:
    """What a temporal type measures, and its unit in nanoseconds."""
    naive = "a date, or a datetime without a time zone"
    if pa.types.is_date(dtype):
        return naive, 86_400 * 10**9 if pa.types.is_date32(dtype) else _NANOSECONDS["ms"]
    if pa.types.is_timestamp(dtype):
        kind = "a datetime with a time zone" if dtype.tz else naive
    else:
        kind = "a time" if pa.types.is_time(dtype) else "a timedelta"
    return kind, _NANOSECONDS[dtype.unit]


def integer_range(dtype: pa.DataType) -> tuple[int, int]:
    """The lowest and highest integers that the bits of `dtype` can store."""
    lowest = 0 if pa.types.is_unsigned_integer(dtype) else -(2 ** (dtype.bit_width - 1))
    return lowest, lowest + 2**dtype.bit_width - 1


def integer_row(value: int, dtype: pa.DataType) -> pa.Array:
    return _one_row(dtype, value.to_bytes(dtype.bit_width // 8, "little", signed=value < 0))


def nearest_float(value: Exact, dtype: pa.DataType) -> float:
    """`value` rounded to `dtype`, or an infinity if it is too big."""
    layout = _FLOAT_FORMATS[dtype.bit_width]
    try:
        return float(struct.unpack(layout, struct.pack(layout, float(value)))[0])
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def float_row(value: Exact, dtype: pa.DataType) -> pa.Array:
    return _one_row(
        dtype, struct.pack(_FLOAT_FORMATS[dtype.bit_width], nearest_float(value, dtype))
    )


def plain_row(value: object, dtype: pa.DataType) -> pa.Array:
    """One row of a string, binary or Boolean type."""
    if pa.types.is_nested(dtype):
        raise ArrowMetalError("lists and structs cannot be computed on")
    kind = str if str(dtype) in STRING_TYPES else bytes if str(dtype) in BINARY_TYPES else bool
    if not isinstance(value, kind):
        raise ArrowMetalError(f"expected {kind.__name__}")
    return pa.array([value], dtype)


def _one_row(dtype: pa.DataType, data: bytes) -> pa.Array:
    return pa.Array.from_buffers(dtype, 1, [None, pa.py_buffer(data)])
