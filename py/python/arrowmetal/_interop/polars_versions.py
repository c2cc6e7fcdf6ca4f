"""What differs between the versions of Polars from 1.0 on."""

from __future__ import annotations

from typing import Any

import polars as pl

from arrowmetal._common.lazy import pa

# Whether a Categorical's dtype holds its categories, so that bare codes can cross both ways.
HAS_CODES = hasattr(pl, "Categories") and hasattr(type(pl.Series(dtype=pl.Categorical).cat), "to")

UNSUPPORTED = [getattr(pl, name) for name in ("Object", "Int128", "UInt128") if hasattr(pl, name)]
_FEW_CHUNKS, _MIN_CHUNK_ROWS = 16, 4_096


def chunks(series: pl.Series) -> Any:
    """An Arrow stream of the buffers of `series` as they are, with strings as views."""
    if _has_many_buffer_lists(series):
        series = series.rechunk()
    if hasattr(series, "__arrow_c_stream__"):
        return series
    if isinstance(series.dtype, pl.Array | pl.Struct) and len(series):
        # These versions mishandle the offset of a sliced Array or Struct, and a copy has none.
        series = series.gather(pl.int_range(len(series), eager=True))
    # They also panic on some Structs of several chunks.
    return _table(series.rechunk() if series.dtype.is_nested() else series, views=True)


def _has_many_buffer_lists(series: pl.Series) -> bool:
    """Whether exporting its chunks could take far longer than joining them.

    Each chunk of strings may list the data buffers of all the others. Importing a repeated list is
    quick for a flat column, which therefore only needs joining if its chunks are short.
    """
    if (count := series.n_chunks()) <= _FEW_CHUNKS:
        return False
    has_strings = any(leaf in (pl.String, pl.Binary) for leaf in leaves(series.dtype))
    return has_strings and (series.dtype.is_nested() or len(series) < _MIN_CHUNK_ROWS * count)


def leaves(dtype: Any) -> list[Any]:
    """The dtypes at the bottom of any lists and structs."""
    if isinstance(dtype, pl.Struct):
        return [leaf for field in dtype.fields for leaf in leaves(field.dtype)]
    return leaves(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else [dtype]


def with_offsets(series: pl.Series) -> pa.ChunkedArray:
    return _table(series, views=False)


def _table(series: pl.Series, views: bool) -> pa.ChunkedArray:
    options: dict[str, Any] = {"future": views}
    if hasattr(pl, "CompatLevel"):
        options = {"compat_level": pl.CompatLevel.newest() if views else pl.CompatLevel.oldest()}
    return series.to_frame("values").to_arrow(**options).column(0)


def from_column(column: Any) -> pl.Series:
    """A Series of the buffers that `column.__arrow_c_array__` exports."""
    return pl.Series(column if hasattr(pl.Series, "__arrow_c_stream__") else pa.array(column))
