"""Restates `column <op> scalar` as an equivalent comparison with a value of the column's type.

Nothing is rounded away. A scalar that the type cannot hold lies next to one that it can, with no
value of the type between them, so `int8 < 2.5` becomes `int8 <= 2`, and `int8 < 1000` becomes
`int8 <= 127`.
"""

from __future__ import annotations

import math
from typing import Literal, TypeAlias

from arrowmetal import _scalar
from arrowmetal._arguments import choice, failing_as
from arrowmetal._pyarrow import pa
from arrowmetal._scalar import Exact

CompareOp: TypeAlias = Literal["==", "!=", "<", "<=", ">", ">=", "eq", "ne", "lt", "le", "gt", "ge"]

_SYMBOLS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def symbol(op: object) -> str:
    """The symbol of an operator given by symbol or by name."""
    name = choice("op", op, [*_SYMBOLS.values(), *_SYMBOLS])
    return _SYMBOLS.get(name, name)


def operator_name(op: object) -> str:
    """The name of an operator given by symbol or by name."""
    return next(name for name, its_symbol in _SYMBOLS.items() if its_symbol == symbol(op))


def restate(op: str, value: object, dtype: pa.DataType) -> tuple[str, pa.Array]:
    """An operator and a one-row array of `dtype` that select the same rows as `op` and `value`."""
    with failing_as(f"cannot compare {dtype} with {type(value).__name__}"):
        value = _scalar.unwrap(value)
        if value is None or pa.types.is_null(dtype):
            return op, pa.nulls(1, dtype)
        if pa.types.is_floating(dtype):
            return _restate_float(op, _scalar.number(value), dtype)
        if _scalar.counts_units(dtype):
            return _restate_integer(op, _scalar.units(value, dtype), dtype)
        return op, _scalar.plain_row(value, dtype)


def _restate_integer(op: str, value: Exact, dtype: pa.DataType) -> tuple[str, pa.Array]:
    lowest, highest = _scalar.integer_range(dtype)
    is_nan = value != value
    held = lowest if is_nan else math.floor(max(lowest, min(value, highest)))
    if is_nan or (held != value and op in ("==", "!=")):
        # No row is below the lowest value, and every row is at or above it.
        op, held = (">=" if op == "!=" else "<"), lowest
    elif held != value:
        op = _against_neighbour(op, held < value)
    return op, _scalar.integer_row(held, dtype)


def _restate_float(op: str, value: Exact, dtype: pa.DataType) -> tuple[str, pa.Array]:
    held = _scalar.nearest_float(value, dtype)
    if held != value and op in ("==", "!="):
        held = math.nan  # Unequal to every row.
    elif held != value:
        op = _against_neighbour(op, held < value)
    return op, _scalar.float_row(held, dtype)


def _against_neighbour(op: str, neighbour_is_below: bool) -> str:
    if op in ("<", "<="):
        return "<=" if neighbour_is_below else "<"
    return ">" if neighbour_is_below else ">="
