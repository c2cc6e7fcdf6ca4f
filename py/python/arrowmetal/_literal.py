"""Restates `column <op> scalar` as an equivalent comparison with a value of the column's type.

Nothing is rounded away. A scalar that the type cannot hold lies next to one that it can, with no
value of the type between them, so `int8 < 2.5` becomes `int8 <= 2`, and `int8 < 1000` becomes
`int8 <= 127`.
"""

from __future__ import annotations

import datetime
import math
import struct
from decimal import Decimal
from fractions import Fraction
from typing import Literal, TypeAlias

from arrowmetal._arguments import choice, failing_as
from arrowmetal._native import ArrowMetalError
from arrowmetal._pyarrow import pa

CompareOp: TypeAlias = Literal["==", "!=", "<", "<=", ">", ">=", "eq", "ne", "lt", "le", "gt", "ge"]

# A finite number, or a float that is infinite or NaN.
_Exact: TypeAlias = Fraction | float

_SYMBOLS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_BINARY_TYPES = ("binary", "large_binary", "binary_view")
_STRING_TYPES = ("string", "large_string", "string_view")


def symbol(op: object) -> str:
    """The symbol of an operator given by symbol or by name."""
    name = choice("op", op, [*_SYMBOLS.values(), *_SYMBOLS])
    return _SYMBOLS.get(name, name)


def restate(op: str, value: object, dtype: pa.DataType) -> tuple[str, pa.Array]:
    """An operator and a one-row array of `dtype` that select the same rows as `op` and `value`."""
    if pa.types.is_dictionary(dtype):
        dtype = dtype.value_type
    with failing_as(f"cannot compare {dtype} with {type(value).__name__}"):
        value = _unwrap(value)
        if value is None or pa.types.is_null(dtype):
            return op, pa.nulls(1, dtype)
        if pa.types.is_floating(dtype):
            return _restate_float(op, _number(value), dtype)
        if pa.types.is_integer(dtype):
            return _restate_integer(op, _number(value), dtype)
        if pa.types.is_decimal(dtype):
            return _restate_integer(op, _number(value) * Fraction(10) ** dtype.scale, dtype)
        if pa.types.is_temporal(dtype):
            return _restate_integer(op, _ticks(value, dtype), dtype)
        kind = (
            str if str(dtype) in _STRING_TYPES else bytes if str(dtype) in _BINARY_TYPES else bool
        )
        if not isinstance(value, kind):
            raise ArrowMetalError(f"expected {kind.__name__}")
        return op, pa.array([value], dtype)


def _unwrap(value: object) -> object:
    """A Python value, or a pyarrow scalar for a temporal one, which `datetime` may not hold."""
    if value is None or isinstance(value, int | float | Decimal | Fraction | str | bytes):
        return value
    if isinstance(value, datetime.time) and value.tzinfo is not None:
        raise ArrowMetalError("Arrow times have no time zone")
    if hasattr(value, "asm8") and not isinstance(value, pa.Scalar):
        # pyarrow reads pandas' Timestamp and Timedelta in microseconds unless told otherwise.
        zone = getattr(value, "tzinfo", None)
        scalar = pa.scalar(value.asm8)
        return scalar.cast(pa.timestamp(scalar.type.unit, "UTC")) if zone else scalar
    scalar = value if isinstance(value, pa.Scalar) else pa.scalar(value)
    return scalar if scalar.is_valid and pa.types.is_temporal(scalar.type) else scalar.as_py()


def _number(value: object) -> _Exact:
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | Fraction):
        raise ArrowMetalError("expected a number")
    try:
        return Fraction(value)
    except (OverflowError, ValueError):
        return float(value)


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


def _restate_integer(op: str, value: _Exact, dtype: pa.DataType) -> tuple[str, pa.Array]:
    signed = not pa.types.is_unsigned_integer(dtype)
    lowest = -(2 ** (dtype.bit_width - 1)) if signed else 0
    highest = lowest + 2**dtype.bit_width - 1
    is_nan = value != value
    held = lowest if is_nan else math.floor(max(lowest, min(value, highest)))
    if is_nan or (held != value and op in ("==", "!=")):
        # No row is below the lowest value, and every row is at or above it.
        op, held = (">=" if op == "!=" else "<"), lowest
    elif held != value:
        op = _against_neighbour(op, held < value)
    return op, _one_row(dtype, held.to_bytes(dtype.bit_width // 8, "little", signed=signed))


def _restate_float(op: str, value: _Exact, dtype: pa.DataType) -> tuple[str, pa.Array]:
    layout = _FLOAT_FORMATS[dtype.bit_width]
    try:
        (held,) = struct.unpack(layout, struct.pack(layout, float(value)))
    except OverflowError:
        held = math.inf if value > 0 else -math.inf
    if held != value and op in ("==", "!="):
        held = math.nan  # Unequal to every row.
    elif held != value:
        op = _against_neighbour(op, held < value)
    return op, _one_row(dtype, struct.pack(layout, held))


def _against_neighbour(op: str, neighbour_is_below: bool) -> str:
    if op in ("<", "<="):
        return "<=" if neighbour_is_below else "<"
    return ">" if neighbour_is_below else ">="


def _one_row(dtype: pa.DataType, data: bytes) -> pa.Array:
    return pa.Array.from_buffers(dtype, 1, [None, pa.py_buffer(data)])
