"""Pinned frames, and the cache that keeps their columns on the device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from arrowmetal import _native
from arrowmetal._common.arguments import failing_as
from arrowmetal._common.lazy import pa
from arrowmetal._interop.tables import arrow_column, is_polars, open_table
from arrowmetal._interop.types import with_logical_type

_T = TypeVar("_T")
_MAX_LIMIT = 2**63


def pin(frame: Any) -> Any:
    """An equal frame in memory that nobody can edit, whose columns stay on the GPU between queries.

    A Polars DataFrame or Series, or a pyarrow Table, RecordBatch, Array or ChunkedArray, comes
    back as the same kind. Any other table, such as a pandas frame or a dict, becomes a pyarrow
    Table. Nothing is uploaded until a query reads a column, and the GPU's copy goes with the frame.
    """
    if is_polars(frame, "LazyFrame"):
        raise _native.InvalidInputError(
            "pin takes no LazyFrame: pin its DataFrame, or collect() it"
        )
    if is_polars(frame, "DataFrame") or is_polars(frame, "Series"):
        from arrowmetal._interop.series import pin_series

        if is_polars(frame, "Series"):
            return pin_series(frame)
        return type(frame)(_in_parallel(pin_series, frame.get_columns())) if frame.width else frame
    if isinstance(frame, pa.Array | pa.ChunkedArray):
        pinned = _pin_arrow(frame)
        return pinned.chunk(0) if isinstance(frame, pa.Array) else pinned
    table = frame if isinstance(frame, pa.Table | pa.RecordBatch) else _as_table(frame)
    columns = _in_parallel(_pin_if_supported, table.columns)
    return type(table).from_arrays(columns, schema=table.schema) if columns else table


def _pin_if_supported(column: pa.Array | pa.ChunkedArray) -> Any:
    """One that no kernel can read stays as it is."""
    try:
        return pin(column)
    except _native.UnsupportedError:
        return column


def _as_table(data: object) -> pa.Table:
    names, load, _ = open_table(data)
    with failing_as("cannot pin"):
        return pa.table({name: arrow_column(load(name)) for name in names})


def _pin_arrow(column: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """What crosses to the core loses extension types and a dictionary's `ordered` flag."""
    with failing_as("cannot pin"):
        return pa.chunked_array(
            [with_logical_type(pa.array(chunk), column.type) for chunk in _native.pin(column)]
        )


def _in_parallel(copy: Callable[[_T], _T], columns: Sequence[_T]) -> list[_T]:
    with ThreadPoolExecutor() as threads:
        return list(threads.map(copy, columns))


def import_cache_info() -> dict[str, int]:
    """The `entries`, `bytes`, `limit`, `hits` and `misses` of the cache of columns on the GPU."""
    return _native.import_cache_info()


def import_cache_limit(nbytes: int | None = None) -> int:
    """Sets the import cache's budget, if one is given, and returns it. 0 turns it off."""
    if nbytes is not None and (type(nbytes) is not int or nbytes < 0):
        raise ValueError(f"nbytes must be a whole number, 0 or more; it is {nbytes!r}")
    return _native.import_cache_limit(nbytes and min(nbytes, _MAX_LIMIT))


def clear_import_cache() -> None:
    """Takes every pinned or Parquet column off the device, until a query next reads it."""
    _native.clear_import_cache()
