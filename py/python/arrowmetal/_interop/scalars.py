"""Python, NumPy, pandas and pyarrow scalars as one-row Arrow arrays of a column's type.

This module only says what each scalar is. The rules by which it takes a type are the core's.
"""

from __future__ import annotations

import datetime
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from arrowmetal._common.arguments import failing_as, wrong
from arrowmetal._common.lazy import pa
from arrowmetal._interop.tables import exports_arrow
from arrowmetal._native import Chunk, InvalidInputError, Scalar

BINARY_TYPES = ("binary", "large_binary", "binary_view")
STRING_TYPES = ("string", "large_string", "string_view")


def fit(value: object, dtype: pa.DataType) -> Chunk:
    """`value` as one row of `dtype`. A float type rounds it; any other must hold it exactly."""
    with _fitting(value, dtype):
        return _native(value).fit(dtype)


def fit_for_arithmetic(value: object, dtype: pa.DataType) -> Chunk:
    """`fit`, but a scalar beside decimals keeps its digits, and one beside times its kind."""
    with _fitting(value, dtype):
        return _native(value).fit_for_arithmetic(dtype)


def fit_exactly(value: object, dtype: pa.DataType) -> Chunk | None:
    """`fit`, but None for a value of the right kind that no value of `dtype` equals."""
    with _comparing(value, dtype):
        return _native(value).fit_exactly(dtype)


def restate(op: str, value: object, dtype: pa.DataType) -> tuple[str, Chunk]:
    """An operator and one row of `dtype` that select the same rows as `op` and `value`."""
    with _comparing(value, dtype):
        return _native(value).restate(op, dtype)


def alone(value: object) -> Chunk:
    """`value` as one row of the type that pyarrow gives it."""
    with failing_as(f"cannot make a literal of the {type(value).__name__}"):
        plain = unwrap(value)
        if isinstance(plain, int) and not isinstance(plain, bool):
            return _native(plain).fit(pa.int64() if plain < 2**63 else pa.uint64())
        return _native(plain).fit(pa.scalar(plain).type)


def _fitting(value: object, dtype: pa.DataType) -> failing_as:
    return failing_as(f"the {type(value).__name__} does not fit {dtype}")


def _comparing(value: object, dtype: pa.DataType) -> failing_as:
    return failing_as(f"cannot compare {dtype} with {type(value).__name__}")


def _native(value: object) -> Scalar:
    value = unwrap(value.value if isinstance(value, pa.ExtensionScalar) else value)
    if value is None:
        return Scalar("null", None)
    for kind in (bool, float, str, bytes):
        if isinstance(value, kind):
            return Scalar(kind.__name__, value)
    if isinstance(value, int | Decimal | Fraction):
        return Scalar("digits", exact_digits(value))
    return Scalar("temporal" if isinstance(value, pa.Scalar) else "other", value)


def exact_digits(value: object) -> str:
    """A number as text that loses nothing."""
    if isinstance(value, Fraction):
        parts = [value.numerator] if value.denominator == 1 else value.as_integer_ratio()
        return "/".join(map(exact_digits, parts))
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        raise InvalidInputError("expected a number")
    return str(Decimal(value))  # `str` of an int refuses thousands of digits.


def unwrap(value: object) -> object:
    """A Python value, or a pyarrow scalar for a temporal one, which `datetime` may not hold."""
    if value is None or isinstance(value, int | float | Decimal | Fraction | str | bytes):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' nulls.
        return None
    if isinstance(value, datetime.time) and value.tzinfo is not None:
        raise InvalidInputError("Arrow times have no time zone")
    if hasattr(value, "asm8") and not isinstance(value, pa.Scalar):
        # pyarrow reads pandas' Timestamp and Timedelta in microseconds unless told otherwise.
        zone = getattr(value, "tzinfo", None)
        scalar = pa.scalar(value.asm8)
        return scalar.cast(pa.timestamp(scalar.type.unit, "UTC")) if zone else scalar
    if str(getattr(value, "dtype", "")) == "datetime64[D]":  # Which `pa.scalar` cannot read.
        value = pa.array(value.reshape(1))[0]  # type: ignore[attr-defined]
    scalar = value if isinstance(value, pa.Scalar) else pa.scalar(value)
    return scalar if scalar.is_valid and pa.types.is_temporal(scalar.type) else scalar.as_py()


def members(values: object) -> list[object]:
    """The items of a collection or a column, as pyarrow scalars where Python's would say less."""
    if exports_arrow(values):
        column = on_host(values)
        if pa.types.is_integer(column.type) or str(column.type) in STRING_TYPES:
            return list(column.to_pylist())
        return [scalar if scalar.is_valid else None for scalar in column]
    if not isinstance(values, Iterable) or isinstance(values, str | bytes):
        raise wrong("values", "a collection or a column", values)
    with failing_as("cannot read values"):
        return list(values)


def on_host(values: object) -> pa.ChunkedArray:
    with failing_as("cannot read values"):
        is_array = hasattr(values, "__arrow_c_array__")
        return pa.chunked_array([pa.array(values)] if is_array else values)
