"""Aggregates, which are expressions for the steps of a LazyFrame. A string is a column's name."""

from __future__ import annotations

from arrowmetal import _native
from arrowmetal._common.arguments import text
from arrowmetal.expressions._expr import Expr, Input
from arrowmetal.expressions._query import expression, output_name

__all__ = ["Aggregate", "count", "max", "mean", "min", "sum"]


class Aggregate(Expr):
    """An expression that begins with an aggregate, and has the name of its column."""

    __slots__ = ()

    def __setstate__(self, state: dict[str, str]) -> None:
        """Opens a pickle of version 0.1.0."""
        operand = _native.Expr.parse(state["operand"]) if state["operand"] else None
        Expr.__init__(
            self, _native.Expr.aggregate((state["function"], None), operand), state["name"]
        )


def _of(function: str, e: Input, name: str | None) -> Aggregate:
    handle = _native.Expr.aggregate((function, None), expression(e)._handle)
    return Aggregate(handle, output_name(name, e, function))


def sum(e: Input, name: str | None = None) -> Aggregate:
    """The sum: wrapping for integers, exact for decimals, and rounded once for floats."""
    return _of("sum", e, name)


def min(e: Input, name: str | None = None) -> Aggregate:
    """The smallest value, ignoring NaN."""
    return _of("min", e, name)


def max(e: Input, name: str | None = None) -> Aggregate:
    """The largest value, ignoring NaN."""
    return _of("max", e, name)


def mean(e: Input, name: str | None = None) -> Aggregate:
    """The exact sum divided by the count."""
    return _of("mean", e, name)


def count(name: str = "count", e: Input | None = None) -> Aggregate:
    """The number of rows, or of those where `e` is not null."""
    operand = None if e is None else expression(e)._handle
    return Aggregate(_native.Expr.aggregate(("count", None), operand), text("name", name))
