"""Polars' Series as Arrow data, and back. Importing this module imports Polars.

Chunks cross as they are and strings as views. Categorical and Enum cross as their codes: Polars'
Arrow export and import of those types would hash every row.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import polars as pl

from arrowmetal import _native
from arrowmetal._common.arguments import failing_as
from arrowmetal._common.lazy import pa
from arrowmetal._interop import polars_versions as versions
from arrowmetal._native import UnsupportedError


def arrow_source(series: pl.Series) -> Any:
    """An object that exports the buffers of `series` as Arrow data."""
    dtype = series.dtype
    if not is_supported(dtype):
        raise UnsupportedError(f"column {series.name!r} has the unsupported type {dtype}")
    if dtype.is_nested() and pl.Null in versions.leaves(dtype):
        # Polars exports a Null child with a buffer, which arrow-rs refuses and pyarrow drops.
        with failing_as(f"cannot import column {series.name!r}"):
            return pa.chunked_array(versions.chunks(unnamed(series)))
    if not isinstance(dtype, pl.Categorical | pl.Enum) or not versions.HAS_CODES:
        return versions.chunks(unnamed(series))
    categories = dtype.categories if isinstance(dtype, pl.Enum) else dtype.categories.to_series()
    dictionary = categories.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    indices = pa.chunked_array(codes(series))
    return pa.chunked_array(
        [pa.DictionaryArray.from_arrays(chunk, dictionary, safe=False) for chunk in indices.chunks],
        pa.dictionary(indices.type, dictionary.type),
    )


def is_supported(dtype: Any) -> bool:
    if isinstance(dtype, pl.Struct):
        # Polars aborts the process if it has to export a name that holds a NUL.
        return all("\0" not in field.name and is_supported(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.List | pl.Array):
        return is_supported(dtype.inner)
    return dtype not in versions.UNSUPPORTED


def carried_source(series: pl.Series) -> Any:
    """`arrow_source` for a column that is only moved, where bare codes can stand for categories."""
    has_codes = isinstance(series.dtype, pl.Categorical | pl.Enum) and versions.HAS_CODES
    return codes(series) if has_codes else arrow_source(series)


def from_carried(chunks: Iterable[object], dtype: pl.DataType) -> pl.Series:
    """The way back for rows of a `carried_source` of type `dtype`."""
    with failing_as("cannot export to Polars"):
        series = pl.concat(map(versions.from_column, chunks), rechunk=False)
        has_codes = isinstance(dtype, pl.Categorical | pl.Enum) and versions.HAS_CODES
        return series.cat.to(dtype) if has_codes else series.cast(dtype)


def codes(series: pl.Series) -> Any:
    return versions.chunks(unnamed(series).to_physical())


def unnamed(series: pl.Series) -> pl.Series:
    """Polars reads a name such as "^a$" as a pattern, and cannot export one that holds a NUL."""
    return series.alias("")


def pin_series(series: pl.Series) -> pl.Series:
    """One that no kernel can read, or that has no memory, stays as it is."""
    if not is_supported(series.dtype) or series.dtype == pl.Null:
        return series
    pinned = from_carried(_native.pin(carried_source(series)), series.dtype).alias(series.name)
    for flag, descending in [("SORTED_ASC", False), ("SORTED_DESC", True)]:
        if series.flags[flag]:
            return pinned.set_sorted(descending=descending)
    return pinned
