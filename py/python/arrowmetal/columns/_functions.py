"""Functions of several columns."""

from collections.abc import Sequence

from arrowmetal import _native
from arrowmetal._common.arguments import (
    FloatOrder,
    NullPlacement,
    flags,
    row_limit,
    sort_order,
    wrong,
)
from arrowmetal._device import batch
from arrowmetal.columns._array import MetalArray, array, operand
from arrowmetal.columns._operands import of_one_type


def column_list(name: str, columns: object) -> list[MetalArray]:
    """Imports a list or tuple of columns."""
    if not isinstance(columns, list | tuple):
        raise wrong(name, "a list of columns", columns)
    return [array(column) for column in columns]


def coalesce(*arrays: object) -> MetalArray:
    """Each row's first value that is not null, from columns of one type and scalars that fit it."""
    with batch():
        operands, logical = of_one_type(arrays)
        return MetalArray(_native.call_function("coalesce", operands), logical)


def filter_columns(columns: Sequence[object], mask: object) -> list[MetalArray]:
    """Each column's rows where `mask` is true. The mask is counted once for all of them."""
    with batch():
        sources = column_list("columns", columns)
        kept = _native.filter_columns([s._column for s in sources], operand("mask", mask, "bool"))
        return [source._rows(column) for source, column in zip(sources, kept, strict=True)]


def lexsort_indices(
    columns: Sequence[object],
    descending: Sequence[bool] | bool | None = None,
    null_placement: NullPlacement = "at_end",
    *,
    float_order: FloatOrder = "ieee",
    limit: int | None = None,
) -> MetalArray:
    """The uint32 row numbers that sort by the first column, then by the second, and so on.

    `descending` holds one flag for each column. With `limit`, only that many of the first entries
    are found, which is faster than a whole sort.
    """
    with batch():
        keys = column_list("columns", columns)
        directions = flags("descending", False if descending is None else descending, len(keys))
        return MetalArray(
            _native.lexsort(
                [key._column for key in keys],
                [sort_order(direction, null_placement, float_order) for direction in directions],
                None if limit is None else row_limit("limit", limit),
            )
        )
