"""Columns between Polars and the device, over the Arrow C Data Interface.

Chunks cross as they are and strings as views. Categorical and Enum cross as their own codes:
Polars' Arrow export and import of those types would hash every row.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, overload

import polars as pl

from arrowmetal._arguments import choice, failing_as, flag, instance, wrong
from arrowmetal._array import MetalArray, array
from arrowmetal._device import batch
from arrowmetal._native import Column, InvalidInputError, UnsupportedError
from arrowmetal._pyarrow import pa
from arrowmetal.polars_bridge import _versions

StringLayout = Literal["view", "offsets"]


@overload
def from_polars(
    obj: pl.Series, *, rechunk: bool = ..., string_layout: StringLayout = ...
) -> MetalArray: ...
@overload
def from_polars(
    obj: pl.DataFrame, *, rechunk: bool = ..., string_layout: StringLayout = ...
) -> dict[str, MetalArray]: ...
def from_polars(
    obj: pl.Series | pl.DataFrame, *, rechunk: bool = True, string_layout: StringLayout = "view"
) -> MetalArray | dict[str, MetalArray]:
    """Puts a Series on the GPU, or each column of a DataFrame.

    Chunks are joined during the upload; `rechunk=False` refuses a column that has several.
    """
    flag("rechunk", rechunk)
    choice("string_layout", string_layout, ("view", "offsets"))
    if isinstance(obj, pl.DataFrame):
        with batch():
            return {
                series.name: from_polars(series, rechunk=rechunk, string_layout=string_layout)
                for series in obj.get_columns()
            }
    if isinstance(obj, pl.LazyFrame):
        raise InvalidInputError("from_polars takes no LazyFrame: collect() it first")
    if not isinstance(obj, pl.Series):
        raise wrong("obj", "a Polars Series or DataFrame", obj)
    if not rechunk and obj.n_chunks() > 1:
        raise InvalidInputError(
            f"column {obj.name!r} has {obj.n_chunks()} chunks, and rechunk=False"
        )
    if string_layout == "offsets" and obj.dtype in (pl.String, pl.Binary):
        return array(_versions.with_offsets(_unnamed(obj)))
    return _import(obj, arrow_source(obj))


def import_column(series: pl.Series) -> MetalArray:
    """`from_polars`, but an Enum becomes its bare codes, which order as Polars orders it."""
    is_enum = isinstance(series.dtype, pl.Enum)
    return _import(series, _codes(series) if is_enum else arrow_source(series))


def arrow_source(series: pl.Series) -> Any:
    """An object that exports the buffers of `series` as Arrow data."""
    dtype = series.dtype
    if not is_supported(dtype):
        raise UnsupportedError(f"column {series.name!r} has the unsupported type {dtype}")
    if dtype.is_nested() and pl.Null in _versions.leaves(dtype):
        # Polars exports a Null child with a buffer, which arrow-rs refuses and pyarrow drops.
        with failing_as(f"cannot import column {series.name!r}"):
            return pa.chunked_array(_versions.chunks(_unnamed(series)))
    if not isinstance(dtype, pl.Categorical | pl.Enum) or not _versions.HAS_CODES:
        return _versions.chunks(_unnamed(series))
    categories = dtype.categories if isinstance(dtype, pl.Enum) else dtype.categories.to_series()
    dictionary = categories.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    codes = pa.chunked_array(_codes(series))
    return pa.chunked_array(
        [pa.DictionaryArray.from_arrays(chunk, dictionary, safe=False) for chunk in codes.chunks],
        pa.dictionary(codes.type, dictionary.type),
    )


def is_supported(dtype: pl.DataType) -> bool:
    return not any(leaf in _versions.UNSUPPORTED for leaf in _versions.leaves(dtype))


def carried_source(series: pl.Series) -> Any:
    """`arrow_source` for a column that is only moved, where bare codes can stand for categories."""
    has_codes = isinstance(series.dtype, pl.Categorical | pl.Enum) and _versions.HAS_CODES
    return _codes(series) if has_codes else arrow_source(series)


def from_carried(chunks: Iterable[object], dtype: pl.DataType) -> pl.Series:
    """The way back for rows of a `carried_source` of type `dtype`."""
    with failing_as("cannot export to Polars"):
        series = pl.concat(map(_versions.from_column, chunks), rechunk=False)
        has_codes = isinstance(dtype, pl.Categorical | pl.Enum) and _versions.HAS_CODES
        return series.cat.to(dtype) if has_codes else series.cast(dtype)


def _codes(series: pl.Series) -> Any:
    return _versions.chunks(_unnamed(series).to_physical())


def _import(series: pl.Series, source: object) -> MetalArray:
    has_codes = any(
        isinstance(leaf, pl.Categorical | pl.Enum) for leaf in _versions.leaves(series.dtype)
    )
    with failing_as(f"cannot import column {series.name!r}"):
        return MetalArray(Column(source), series.dtype if has_codes else None)


def _unnamed(series: pl.Series) -> pl.Series:
    """Polars reads a name such as "^a$" as a pattern, and cannot export one that holds a NUL."""
    return series.alias("")


@overload
def to_polars(obj: MetalArray, name: str | None = None) -> pl.Series: ...
@overload
def to_polars(obj: Mapping[str, object], name: str | None = None) -> pl.DataFrame: ...
@overload
def to_polars(obj: object, name: str | None = None) -> Any: ...
def to_polars(obj: object, name: str | None = None) -> Any:
    """An array as a Series, a dict as a DataFrame, a list item by item, and a scalar as it is."""
    if isinstance(obj, Mapping):
        with batch():
            columns = {instance("a column name", k, str): to_polars(v) for k, v in obj.items()}
        with failing_as("cannot build a DataFrame"):
            return pl.DataFrame(columns)
    if isinstance(obj, list | tuple):
        items = [to_polars(item, name) for item in obj]
        return items if isinstance(obj, list) else tuple(items)
    name = "" if name is None else instance("name", name, str)
    if isinstance(obj, MetalArray):
        return _to_series(obj).alias(name)
    if isinstance(obj, pa.Array | pa.ChunkedArray):
        return pl.Series(name, obj)
    return obj


def _to_series(column: MetalArray) -> pl.Series:
    dtype = column._logical_type
    with failing_as("cannot export to Polars"):
        if isinstance(dtype, pl.Categorical | pl.Enum) and _versions.HAS_CODES:
            codes = column.to_arrow().indices if column._column.is_dictionary() else column._column
            return pl.Series(codes).cat.to(dtype)
        series = _versions.from_column(column._column)
        return series.cast(dtype) if isinstance(dtype, pl.DataType) else series
