"""A translated expression, and the builders of the core's expressions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from arrowmetal._native import Expr, Plan
from arrowmetal.polars_engine._types import stored

col, form, literal = Expr.column, Expr.call, Expr.literal

VARIES: Any = object()
TRUE, FALSE = literal(True), literal(False)
BOOLEAN, INT64, FLOAT64, STRING = pl.Boolean(), pl.Int64(), pl.Float64(), pl.String()

Operand: TypeAlias = "Expr | Term | int"


class Key(NamedTuple):
    """One key of an order."""

    expr: Expr
    descending: bool = False
    nulls_last: bool = False


def ordering(keys: Iterable[Key]) -> list[tuple[Expr, tuple[bool, bool, str]]]:
    """The keys as the core takes them."""
    return [(key.expr, (key.descending, not key.nulls_last, "nan_largest")) for key in keys]


class Selection(NamedTuple):
    """The rows that a `filter` or `slice` within an expression keeps, and their order."""

    mask: Expr | None = None
    """It is never null."""
    order: tuple[Key, ...] = ()
    may_empty: bool = False
    """Whether it may keep no row of a group."""

    def exprs(self) -> list[Expr]:
        return [*([self.mask] if self.mask else []), *(key.expr for key in self.order)]

    def applied(self, plan: Plan, columns: Mapping[Expr, Expr]) -> Plan:
        """Just these rows, in this order. `columns` has those of `exprs` that are computed."""
        if self.mask:
            plan = plan.filter(columns.get(self.mask, self.mask))
        keys = [key._replace(expr=columns.get(key.expr, key.expr)) for key in self.order]
        return plan.sort(ordering(keys)) if keys else plan


ALL_ROWS = Selection()


class Term(NamedTuple):
    """A translated expression.

    It has a value in every row of the plan, whatever its length in Polars.
    """

    expr: Expr
    dtype: pl.DataType
    is_scalar: bool = False
    """Polars has one value for the frame or the group."""
    is_uniform: bool = False
    """Polars computes with it by its scalar kernels, whose floats round differently."""
    value: Any = VARIES
    """What a literal stores."""
    selection: Selection = ALL_ROWS

    @property
    def column(self) -> str:
        """Its name in the plan, if it is a bare column, as every column of a `Relation` is."""
        return self.expr.column_name or ""

    @property
    def is_literal(self) -> bool:
        return self.value is not VARIES

    @property
    def stored(self) -> str:
        return stored(self.dtype)

    def becomes(self, expr: Expr, dtype: pl.DataType | None = None) -> Term:
        """A term with the same shape and other values."""
        dtype = self.dtype if dtype is None else dtype
        return Term(expr, dtype, self.is_scalar, self.is_uniform, VARIES, self.selection)


def constant(value: Any, dtype: pl.DataType) -> Term:
    return Term(literal(value, stored(dtype)), dtype, True, True, value)


def cast(value: Operand, type_name: str) -> Expr:
    return form("cast", value, literal(None, type_name))


def cast_checked(value: Operand, type_name: str) -> Expr:
    return form("cast_checked", value, literal(None, type_name))


def only_if(condition: Operand, value: Operand, type_name: str) -> Expr:
    return form("if_else", condition, value, literal(None, type_name))


def required(condition: Operand, value: Operand, type_name: str) -> Expr:
    """`value`. Where `condition` is false the GPU stops, and Polars gives its answer or error."""
    return only_if(form("require", condition), value, type_name)


def between(value: Operand, low: Operand, high: Operand) -> Expr:
    return form("and", form("ge", value, low), form("le", value, high))


def over(call: Expr, keys: Sequence[Expr] = (), order: Iterable[Key] = ()) -> Expr:
    """A call of an aggregate or window function, which means the same wherever it is nested."""
    return call.over(keys, ordering(order), is_independent=True)


COUNT = Expr.aggregate(("count", None), None)
ROW_NUMBER = over(Expr.window("row_number", None, 1))
"""Each row's number in the whole frame, from 1."""
