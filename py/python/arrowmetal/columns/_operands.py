"""The types of the operands of element-wise methods."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from arrowmetal._common.arguments import failing_as
from arrowmetal._common.lazy import pa
from arrowmetal._interop import scalars
from arrowmetal._interop.tables import is_column
from arrowmetal._interop.types import logical_type, value_type
from arrowmetal._native import Column, InvalidInputError, UnsupportedError
from arrowmetal.columns._base import ArrayBase


def of_one_type(
    operands: Sequence[object], fit: Callable[[object, pa.DataType], object] = scalars.fit
) -> tuple[list[Any], object]:
    """Native columns and one-row arrays for some columns and scalars, and their logical type.

    Scalars and Null columns take the type of the first other column. The core checks the rest.
    """
    items = [ArrayBase.from_arrow(item) if is_column(item) else item for item in operands]
    typed = [item for item in items if isinstance(item, ArrayBase) and item.format != "n"]
    if typed:
        dtype, logical = pa.field(typed[0]._column).type, typed[0]._value_logical_type()
    else:
        dtype = _type_of_scalars([item for item in items if not isinstance(item, ArrayBase)])
        logical = None if pa.types.is_dictionary(dtype) else logical_type(dtype)
        dtype = getattr(dtype, "storage_type", dtype)
    for column in typed[1:]:
        if column._value_logical_type() != logical:
            raise InvalidInputError(f"the types {typed[0].type} and {column.type} differ")
    for item in items:
        if isinstance(item, pa.ExtensionScalar) and item.type != logical:
            raise InvalidInputError(f"the types {logical or dtype} and {item.type} differ")
    dtype = value_type(dtype)
    return [
        _as_type(item, dtype) if isinstance(item, ArrayBase) else fit(item, dtype) for item in items
    ], logical


def _type_of_scalars(values: list[object]) -> pa.DataType:
    """The type of the first pyarrow scalar, or else the one that pyarrow infers from them all."""
    for scalar in values:
        if isinstance(scalar, pa.Scalar) and not pa.types.is_null(scalar.type):
            return scalar.type
    with failing_as("the scalars have no common type"):
        return pa.array([scalar for scalar in values if not isinstance(scalar, pa.Scalar)]).type


def _as_type(column: ArrayBase, dtype: pa.DataType) -> Column:
    return column._column.cast(dtype, False) if column.format == "n" else column._column


def refuse_logical(op: str, logical: object) -> None:
    """Refuses arithmetic on a logical type, whose stored numbers need not be its values."""
    if logical is not None:
        raise UnsupportedError(f"{op} is not defined for {logical}: cast it to a plain type first")
