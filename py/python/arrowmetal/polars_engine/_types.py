"""How the device holds each of Polars' types: by its stored numbers, whose meaning stays here.

A date or time is its integer, a category its code, a decimal a whole number of its last place, and
a Null column a Boolean one. Lists and structs cross as Arrow has them, and are only carried.
"""

from typing import Any

import polars as pl

from arrowmetal._interop.polars_versions import chunks as exported_chunks
from arrowmetal._interop.series import arrow_source, is_supported
from arrowmetal._native import ArrowMetalError, Chunk, HostColumn
from arrowmetal.polars_engine._ir import DeclinedError

WHOLE = "(decimal 38 0)"

_STORED: dict[Any, str] = {
    pl.Int8: "i8",
    pl.Int16: "i16",
    pl.Int32: "i32",
    pl.Int64: "i64",
    pl.UInt8: "u8",
    pl.UInt16: "u16",
    pl.UInt32: "u32",
    pl.UInt64: "u64",
    pl.Float16: "f16",
    pl.Float32: "f32",
    pl.Float64: "f64",
    pl.Boolean: "bool",
    pl.Null: "bool",
    pl.String: "str",
    pl.Binary: "binary",
    pl.Date: "i32",
    pl.Datetime: "i64",
    pl.Duration: "i64",
    pl.Time: "i64",
    pl.Decimal: WHOLE,
    pl.Int128: WHOLE,  # Only between a cast and a comparison.
}
# The C format strings of the types whose values need no conversion.
FORMATS: dict[Any, str] = {
    **dict(zip([pl.Int8, pl.Int16, pl.Int32, pl.Int64], "csil", strict=True)),
    **dict(zip([pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64], "CSIL", strict=True)),
    **{pl.Float16: "e", pl.Float32: "f", pl.Float64: "g", pl.Boolean: "b"},
    **{pl.String: "vu", pl.Binary: "vz"},
}
_STORED_FORMATS = {_STORED[dtype]: format for dtype, format in FORMATS.items()} | {WHOLE: "d:38,0"}
_MANY_CODES = 200_000


def name_of(dtype: pl.DataType) -> str:
    return type(dtype).__name__


def is_category(dtype: pl.DataType) -> bool:
    return isinstance(dtype, (pl.Categorical, pl.Enum))


def stored(dtype: pl.DataType) -> str:
    """The type on the device, in the expression language."""
    if name := _STORED.get(type(dtype)):
        return name
    if isinstance(dtype, pl.Categorical):
        return _STORED[dtype.categories.physical().base_type()]
    if isinstance(dtype, pl.Enum):
        count = len(dtype.categories)
        return "u8" if count < 2**8 else "u16" if count < 2**16 else "u32"
    raise DeclinedError(f"Values of type {name_of(dtype)} are not computed on")


def span(name: str) -> range:
    """The values of a stored integer type."""
    bits = int(name[1:])
    return range(2**bits) if name[0] == "u" else range(-(2 ** (bits - 1)), 2 ** (bits - 1))


def check_carried(dtype: Any) -> None:
    kind = type(dtype)
    if kind is pl.Struct and dtype.fields and is_supported(dtype):
        for field in dtype.fields:
            check_carried(field.dtype)
    elif kind is pl.List or (kind is pl.Array and dtype.size):
        check_carried(dtype.inner)
    elif kind is pl.Int128 or (kind not in _STORED and not is_category(dtype)):
        raise DeclinedError(f"A column of type {name_of(dtype)} cannot go to the GPU")


def to_stored(series: pl.Series, dtype: pl.DataType) -> HostColumn:
    """The buffers of `series`, which has the type `dtype`, under their type on the device."""
    kind = type(dtype)
    if not series.name.isidentifier():  # Not every name can be exported.
        series = series.alias("")
    if kind is pl.Decimal:
        return HostColumn(exported_chunks(series)).unscaled()
    if kind is pl.Null:
        return HostColumn(series.cast(pl.Boolean))
    if dtype.is_nested():
        return HostColumn(arrow_source(series))
    return HostColumn(exported_chunks(series if kind in FORMATS else series.to_physical()))


def from_stored(chunks: list[Chunk], dtype: pl.DataType) -> pl.Series:
    parts = [_from_chunk(chunk, dtype) for chunk in chunks]
    return parts[0] if len(parts) == 1 else pl.concat(parts, rechunk=False)


def _from_chunk(chunk: Chunk, dtype: pl.DataType) -> pl.Series:
    if type(dtype) in FORMATS:
        # `Job.frame` checks the type.
        return _imported(chunk)
    if not dtype.is_nested() and chunk.format() != _STORED_FORMATS[stored(dtype)]:
        raise ArrowMetalError(f"the GPU gave the format {chunk.format()} for a column of {dtype}")
    if isinstance(dtype, pl.Null):
        return pl.Series(dtype=dtype).clear(len(chunk))
    if isinstance(dtype, pl.Decimal):
        chunk = chunk.view(f"d:{dtype.precision},{dtype.scale}")
    elif isinstance(dtype, pl.Time):
        chunk = chunk.view("ttn")
    series = _imported(chunk)
    if is_category(dtype):
        return _categories(series, dtype)
    return series if series.dtype == dtype else series.cast(dtype)


def _categories(codes: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Polars looks up every code, and only its streaming engine does so on all cores."""
    if len(codes) < _MANY_CODES:
        return codes.cat.to(dtype, strict=False)
    query = codes.to_frame("codes").lazy().select(pl.col("codes").cat.to(dtype, strict=False))
    return query.collect(engine="streaming").to_series()


def _imported(array: Chunk) -> pl.Series:
    return pl.Series._from_pyseries(pl._plr.PySeries.from_arrow_c_array(array))
