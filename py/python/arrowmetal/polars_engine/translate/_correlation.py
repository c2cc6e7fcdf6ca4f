"""Pearson's correlation and the covariance, of the rows where both operands have a value."""

import math

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine._ir import DeclinedError
from arrowmetal.polars_engine._versions import AGREES_ON_CORRELATIONS
from arrowmetal.polars_engine.translate._aggregates import note_aggregate
from arrowmetal.polars_engine.translate._casts import convert
from arrowmetal.polars_engine.translate._scope import (
    Scope,
    cast_to,
    common_selection,
    function,
    refuse,
    selected,
)
from arrowmetal.polars_engine.translate._term import FLOAT64, Term, cast, form, literal, only_if

_ZERO, _NAN = literal(0.0, "f64"), literal(math.nan, "f64")


def _deviations(scope: Scope, nodes: list[int]) -> list[Expr]:
    """Each operand less its group's mean, which keeps its digits however far from zero that is."""
    if not AGREES_ON_CORRELATIONS:
        raise DeclinedError("A correlation is not translated before Polars 2.2")
    rows = scope.of_rows
    operands = [rows.along(node) for node in nodes]
    if not all(
        term.dtype.is_integer() or term.dtype in (pl.Float32, pl.Float64) for term in operands
    ):
        raise refuse("a correlation", *operands)
    common_selection(operands)
    note_aggregate(scope, "other")
    has_both = form("and", *(form("is_valid", term) for term in operands))

    def deviation(x: Term) -> Expr:
        value = selected(x, only_if(has_both, convert(rows, x, FLOAT64), "f64"), "f64")
        return rows.rows.bounded(form("sub", value, rows.aggregate("mean", value)))

    return list(map(deviation, operands))


def _count(scope: Scope, deviations: Expr) -> Expr:
    return cast(scope.aggregate("count", deviations), "f64")


def _products(scope: Scope, x: Expr, y: Expr) -> Expr:
    """The sum of products of deviations. Their own sums correct for the rounding of the means."""
    both = form("mul", scope.aggregate("sum", x), scope.aggregate("sum", y))
    excess = form("div", both, _count(scope, x))
    return scope.rows.bounded(form("sub", scope.aggregate("sum", form("mul", x, y)), excess))


@function("corr.covariance")
def _covariance(scope: Scope, out: pl.DataType, nodes: list[int], ddof: int) -> Term:
    x, y = _deviations(scope, nodes)
    freedom = form("sub", _count(scope, x), literal(float(ddof), "f64"))
    value = only_if(form("gt", freedom, _ZERO), form("div", _products(scope, x, y), freedom), "f64")
    return scope.aggregated(cast_to(value, out), out)


@function("corr.pearson")
def _pearson(scope: Scope, out: pl.DataType, nodes: list[int]) -> Term:
    x, y = _deviations(scope, nodes)
    square = form("mul", _products(scope, x, x), _products(scope, y, y))
    value = only_if(
        form("gt", square, _ZERO), form("div", _products(scope, x, y), form("sqrt", square)), "f64"
    )
    value = form("fill_null", value, only_if(form("gt", _count(scope, x), _ZERO), _NAN, "f64"))
    return scope.aggregated(cast_to(value, out), out)
