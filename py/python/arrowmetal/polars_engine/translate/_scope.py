"""Where an expression is evaluated: on which rows, in which groups and in what order."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine._ir import DeclinedError, Node, Plan, check_fields
from arrowmetal.polars_engine._types import name_of, stored
from arrowmetal.polars_engine.translate._rows import Rows
from arrowmetal.polars_engine.translate._term import (
    ALL_ROWS,
    VARIES,
    Key,
    Operand,
    Selection,
    Term,
    cast,
    col,
    only_if,
    over,
)

Handler = TypeVar("Handler", bound=Callable[..., Any])

# By the class of Polars' view: `handler(scope, node, view)` gives a Term.
EXPRESSIONS: dict[str, Callable[[Scope, int, Any], Term]] = {}
# By the function's name: `handler(scope, result type, operand nodes, *options)` gives a Term.
FUNCTIONS: dict[str, tuple[Callable[..., Term], int]] = {}
# The names of those that compute each row from that row of their operands.
ELEMENTWISE: set[str] = set()


class HasRowsError(DeclinedError):
    """An expression has a value for each row, where one for the whole group is needed."""


@dataclass
class Scope:
    """The context in which expressions translate.

    An aggregate here repeats in each row of its group.
    """

    plan: Plan
    source: Node
    columns: dict[str, Term]
    rows: Rows
    classes: set[str]
    """The shape classes that have been met."""
    keys: tuple[Expr, ...] = ()
    order: tuple[Key, ...] = ()

    def term(self, node: int) -> Term:
        view = self.plan.expression(node)
        handler = EXPRESSIONS.get(type(view).__name__)
        if handler is None:
            raise DeclinedError(f"The expression {type(view).__name__} is not translated")
        check_fields(view)
        term = handler(self, node, view)
        if term.expr.size <= self.rows.max_size:
            return term
        return term._replace(expr=self.rows.bounded(term.expr))

    def dtype(self, node: int) -> pl.DataType:
        return self.plan.dtype(node, self.source)

    def column(self, name: str) -> Term:
        if name not in self.columns:
            raise DeclinedError(f"There is no column {name!r}")
        return self.columns[name]

    @property
    def of_rows(self) -> Scope:
        """Where the operand of an aggregate is evaluated."""
        return self

    def need_rows(self) -> None:
        """Called for an expression that has a value in each row."""

    def need_a_row(self, what: str) -> None:
        """Called for a check of a single value, which Polars makes even beside no rows."""
        if not self.rows.height:
            raise DeclinedError(f"{what} beside rows, of which there may be none")

    def aggregate(
        self, function: str, value: Expr | Term | None = None, parameter: int | None = None
    ) -> Expr:
        return over(Expr.aggregate((function, parameter), value), self.keys)

    def aggregated(self, expr: Expr, dtype: pl.DataType) -> Term:
        return Term(expr, dtype, is_scalar=True, is_uniform=not self.keys)

    def along(self, node: int) -> Term:
        """The operand of a function that reads several rows."""
        term = self.term(node)
        if term.is_scalar:
            raise DeclinedError("A function of several rows is applied to a single value")
        return term

    def window(
        self,
        function: str,
        value: Operand | None,
        selection: Selection,
        *first: Key,
        among: tuple[Expr, ...] = (),
        n: int = 1,
    ) -> Expr:
        """A window over the selected rows of each group, or of those alike in `among`.

        They are in the order of the keys `first`, and then in their own.
        """
        keys = (*self.keys, *([selection.mask] if selection.mask else []), *among)
        order = () if function == "count" else (*first, *selection.order, *self.order)
        return over(Expr.window(function, value, n), keys, order)

    def within(self, keys: tuple[Expr, ...], order: tuple[Key, ...]) -> Scope:
        return replace(self, keys=keys, order=order)


@dataclass
class Reduction(Scope):
    """One row for each group of `inner`, whose aggregates it collects."""

    inner: Scope | None = None
    aggregates: dict[tuple[str, Expr | None, int | None], str] = field(default_factory=dict)
    """The column of each function, operand and parameter."""
    listed: set[Selection] = field(default_factory=set)
    """The rows of each list among the aggregates."""

    @classmethod
    def of(cls, inner: Scope) -> Reduction:
        rows = Rows(inner.rows.names, None if inner.keys else 1)
        return cls(inner.plan, inner.source, {}, rows, inner.classes, inner.keys, inner=inner)

    @property
    def of_rows(self) -> Scope:
        return self.inner or self

    def need_rows(self) -> None:
        raise HasRowsError("An expression in a group gives more than one value")

    def aggregate(
        self, function: str, value: Expr | Term | None = None, parameter: int | None = None
    ) -> Expr:
        identity = (function, value.expr if isinstance(value, Term) else value, parameter)
        if identity not in self.aggregates:
            self.aggregates[identity] = self.rows.names.fresh()
        return col(self.aggregates[identity])

    def operands(self) -> list[Expr]:
        return [operand for _, operand, _ in self.aggregates if operand]

    def outputs(self, columns: dict[Expr, Expr]) -> list[tuple[str, Expr]]:
        """The aggregates by name. `columns` has the operands that are already computed."""
        return [
            (name, Expr.aggregate((function, parameter), operand and columns.get(operand, operand)))
            for (function, operand, parameter), name in self.aggregates.items()
        ]


def common_selection(operands: Iterable[Term]) -> Selection | None:
    """The rows of all the operands that have rows. None if they are all scalars."""
    common = None
    for term in operands:
        if not term.is_scalar:
            if common is not None and term.selection != common:
                raise DeclinedError("The operands of a function are filtered or sorted differently")
            common = term.selection
    return common


def combined(expr: Expr, dtype: pl.DataType, operands: list[Term]) -> Term:
    """The result of a function that takes one row of each operand."""
    selection, is_uniform = common_selection(operands), all(term.is_uniform for term in operands)
    return Term(expr, dtype, selection is None, is_uniform, VARIES, selection or ALL_ROWS)


def selected(term: Term, value: Expr | None = None, type_name: str | None = None) -> Expr:
    """`value`, by default `term`, which is null in the rows that `term` does not have."""
    mask, value = term.selection.mask, value or term.expr
    return only_if(mask, value, type_name or term.stored) if mask else value


def cast_to(value: Operand, dtype: pl.DataType) -> Expr:
    return cast(value, stored(dtype))


def refuse(what: str, *operands: Term | pl.Series) -> DeclinedError:
    types = " and ".join(dict.fromkeys(name_of(operand.dtype) for operand in operands))
    return DeclinedError(f"`{what}` of {types} is not translated")


def expression(kind: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        EXPRESSIONS[kind] = handler
        return handler

    return register


def _registrar(
    name: str, wrap: Callable[[Any], Callable[..., Term]]
) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        FUNCTIONS[name] = wrap(handler), handler.__code__.co_argcount - 3
        return handler

    return register


def function(name: str) -> Callable[[Handler], Handler]:
    """Registers a handler that translates its own operands."""
    return _registrar(name, lambda handler: handler)


def elementwise(name: str) -> Callable[[Handler], Handler]:
    """Registers a handler that takes its operands as terms, and gives an `Expr`."""
    ELEMENTWISE.add(name)

    def wrap(handler: Callable[..., Expr]) -> Callable[..., Term]:
        def call(scope: Scope, out: pl.DataType, nodes: list[int], *options: object) -> Term:
            operands = [scope.term(node) for node in nodes]
            scope.classes.add("rowwise")
            return combined(handler(scope, out, operands, *options), out, operands)

        return call

    return _registrar(name, wrap)
