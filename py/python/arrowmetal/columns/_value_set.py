"""The `values` of `is_in` and `index_in`."""

from __future__ import annotations

from contextlib import suppress

from arrowmetal._common.lazy import pa
from arrowmetal._interop import scalars
from arrowmetal._interop.tables import exports_arrow
from arrowmetal._interop.types import value_type
from arrowmetal._native import Column
from arrowmetal.columns._base import ArrayBase


def of_type(values: object, dtype: pa.DataType) -> tuple[Column, list[int] | None]:
    """`values` as a column of `dtype`, without those that the type cannot hold.

    If any is left out, the second result has the position in `values` of each that is not.
    """
    if isinstance(values, ArrayBase) and _serves_as(values._value_type(), dtype):
        return values._column, None
    source = scalars.on_host(values) if exports_arrow(values) else scalars.members(values)
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        if (converted := _convert_at_once(source, dtype)) is not None:
            return Column(converted), None
    items = scalars.members(source)
    if pa.types.is_null(dtype):  # Its rows can match only a null.
        return ArrayBase.from_arrow(items)._column, None
    fitted = [scalars.fit_exactly(scalar, dtype) for scalar in items]
    kept = [place for place, row in enumerate(fitted) if row is not None]
    rows = pa.concat_arrays([pa.nulls(0, dtype), *(pa.array(fitted[place]) for place in kept)])
    return Column(rows), kept if len(kept) < len(items) else None


def _convert_at_once(source: pa.ChunkedArray | list[object], dtype: pa.DataType) -> object:
    """None if each value must be checked: pyarrow silently rounds floats, times and decimals."""
    if isinstance(source, list):
        if {type(item) for item in source if item is not None} not in ({int}, {float}, {str}):
            return None
        source = pa.chunked_array([source])
    if _serves_as(value_type(source.type), dtype):
        return source
    kinds = (pa.types.is_integer, pa.types.is_floating)
    if not any(is_a(source.type) and is_a(dtype) for is_a in kinds):
        return None
    converted = source.cast(dtype)
    may_round = pa.types.is_floating(dtype) and dtype.bit_width < source.type.bit_width
    return converted if not may_round or converted.cast(source.type).equals(source) else None


def _serves_as(source: pa.DataType, dtype: pa.DataType) -> bool:
    names = {str(source), str(dtype)}
    families = (scalars.STRING_TYPES, scalars.BINARY_TYPES)
    return source == dtype or "null" in names or any(map(names.issubset, families))
