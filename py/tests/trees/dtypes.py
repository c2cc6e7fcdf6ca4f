"""What the language knows of an Arrow type: its family, its name and its range."""

from functools import cache

import pyarrow as pa

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
DAY = 86_400 * 10**9
MAX_DIGITS = 38

STRINGS = [pa.string(), pa.large_string(), pa.string_view()]
BINARIES = [pa.binary(), pa.large_binary(), pa.binary_view()]

_FAMILIES = {
    "null": pa.types.is_null,
    "bool": pa.types.is_boolean,
    "int": pa.types.is_integer,
    "float": pa.types.is_floating,
    "decimal": pa.types.is_decimal,
    "date": pa.types.is_date,
    "timestamp": pa.types.is_timestamp,
    "time": pa.types.is_time,
    "duration": pa.types.is_duration,
    "str": STRINGS.__contains__,
    "binary": BINARIES.__contains__,
}
NUMBER = {"int", "float", "decimal"}
INSTANT = {"date", "timestamp"}
TEMPORAL = {*INSTANT, "time", "duration"}
BYTES = {"str", "binary"}


@cache
def family(dtype: pa.DataType) -> str:
    return next(name for name, holds in _FAMILIES.items() if holds(dtype))


def integer(bits: int, signed: bool = True) -> pa.DataType:
    return pa.type_for_alias(f"{'' if signed else 'u'}int{bits}")


def time(unit: str) -> pa.DataType:
    return pa.time32(unit) if unit in ("s", "ms") else pa.time64(unit)


def is_signed(dtype: pa.DataType) -> bool:
    return not pa.types.is_unsigned_integer(dtype)


def zone(dtype: pa.DataType) -> str | None:
    return getattr(dtype, "tz", None)


def unit(dtype: pa.DataType) -> str:
    if family(dtype) == "date":
        return "s" if dtype == pa.date32() else "ms"
    return str(dtype.unit)


@cache
def tick(dtype: pa.DataType) -> int:
    """The nanoseconds in one step of a temporal type's stored integer."""
    return DAY if dtype == pa.date32() else NANOSECONDS[unit(dtype)]


@cache
def span(dtype: pa.DataType) -> range:
    """The integers that the type can store."""
    if family(dtype) == "decimal":
        return range(1 - 10**dtype.precision, 10**dtype.precision)
    low = -(2 ** (dtype.bit_width - 1)) if is_signed(dtype) else 0
    return range(low, low + 2**dtype.bit_width)


def wrap(value: int, dtype: pa.DataType) -> int:
    stored = span(dtype)
    return (value - stored.start) % (stored.stop - stored.start) + stored.start


def words(dtype: pa.DataType) -> str:
    """The type as it opens a literal."""
    match kind := family(dtype):
        case "int":
            return f"{'i' if is_signed(dtype) else 'u'}{dtype.bit_width}"
        case "float":
            return f"f{dtype.bit_width}"
        case "date":
            return f"date{dtype.bit_width}"
        case "decimal":
            return f"decimal {dtype.precision} {dtype.scale}"
        case "time" | "duration" | "timestamp":
            return f"{kind} {dtype.unit}" + (f' "{zone(dtype)}"' if zone(dtype) else "")
    return kind


def name(dtype: pa.DataType) -> str:
    return f"({words(dtype)})" if " " in words(dtype) else words(dtype)
