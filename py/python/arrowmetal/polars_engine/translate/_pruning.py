"""The filters by which the reader skips data. Each holds wherever a scan's predicate does.

They apply before the plan is placed, so the cost model sees how little Polars would read.
"""

from __future__ import annotations

import math
from typing import Any

import polars as pl

from arrowmetal._interop.read_options import Filter
from arrowmetal.polars_engine._ir import Plan
from arrowmetal.polars_engine._versions import function_data
from arrowmetal.polars_engine.translate._literals import members, stored_value
from arrowmetal.polars_engine.translate._logic import MAX_LITERALS, operator_name

_COMPARISONS = {"Eq": "==", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_COMPARISONS["EqValidity"] = "=="
_TURNED = str.maketrans("<>", "><")
_BETWEEN = {"both": (">=", "<="), "left": (">=", "<"), "right": (">", "<="), "none": (">", "<")}
_RELATIONS = {"BooleanFunction.IsIn": ("in",), "StringFunction.StartsWith": ("starts",)}
_LAST_BEFORE_SURROGATES = 0xD7FF


def pruning_filters(plan: Plan, predicate: int, columns: dict[str, pl.DataType]) -> list[Filter]:
    """`columns` are those whose files store Polars' own values."""
    filters = []
    tests = [test for view in _conjuncts(plan, predicate) for test in _tests(view)]
    for operand, relation, other in tests:
        column = plan.expression(operand)
        dtype = columns.get(column.name) if type(column).__name__ == "Column" else None
        # The reader does not trust the statistics of decimals.
        if dtype is None or dtype.is_decimal():
            continue
        for op, value in _bounds(plan, dtype, relation, other):
            # In Polars NaN is above every number, and statistics leave it out.
            if not (dtype.is_float() and op[0] in ">!"):
                stored = value.encode() if isinstance(value, str) else value
                filters.append((column.name, op, stored))
    return filters


def _conjuncts(plan: Plan, node: int) -> list[Any]:
    views, conditions = [plan.expression(node)], []
    for view in views:
        if str(getattr(view, "op", "")) in ("Operator.And", "Operator.LogicalAnd"):
            views += [plan.expression(view.left), plan.expression(view.right)]
        else:
            conditions.append(view)
    return conditions


def _tests(view: Any) -> list[tuple[int, str, int]]:
    """What a condition says of its operands, each as the nodes on either side of an operator."""
    if type(view).__name__ == "BinaryExpr" and (op := _COMPARISONS.get(operator_name(view.op))):
        return [(view.left, op, view.right), (view.right, op.translate(_TURNED), view.left)]
    if type(view).__name__ != "Function":
        return []
    name, *options = function_data(view)
    is_between = str(name) == "BooleanFunction.IsBetween"
    ops = _BETWEEN[options[0]] if is_between else _RELATIONS.get(str(name), ())
    return [(view.input[0], op, at) for op, at in zip(ops, view.input[1:], strict=False)]


def _bounds(plan: Plan, dtype: pl.DataType, op: str, node: int) -> list[tuple[str, Any]]:
    """The comparisons that a column of `dtype` passes if it has the relation `op` to `node`."""
    if op == "in":
        # The plan's own filter has the members of a short list, and skips by each of them.
        items = members(plan, node)
        is_long = len(items) > MAX_LITERALS and items.dtype == dtype
        if not is_long or items.has_nulls() or dtype.is_float():
            return []
        return [(">=", items.to_physical().min()), ("<=", items.to_physical().max())]
    other = plan.expression(node)
    if type(other).__name__ != "Literal" or other.dtype != dtype:
        return []
    # If it has nanoseconds that are not shown, the predicate itself is declined.
    value = stored_value(other.value, dtype)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return []
    if op != "starts":
        return [(op, value)]
    has_successor = value and ord(value[-1]) < _LAST_BEFORE_SURROGATES
    return [(">=", value), ("<", value[:-1] + chr(ord(value[-1]) + 1))] if has_successor else []
