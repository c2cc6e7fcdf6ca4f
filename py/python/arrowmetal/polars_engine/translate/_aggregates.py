"""Aggregates, built from those of the plan, which skip nulls and NaN and give null when empty."""

import math
import sys
from collections.abc import Callable
from typing import Any

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine._ir import DeclinedError
from arrowmetal.polars_engine._types import WHOLE, is_category, stored
from arrowmetal.polars_engine._versions import SKIPS_NULL_IN_VARIANCE
from arrowmetal.polars_engine.translate._casts import convert, orderable, tick
from arrowmetal.polars_engine.translate._literals import setting
from arrowmetal.polars_engine.translate._logic import equal_or_both_null
from arrowmetal.polars_engine.translate._numbers import is_float
from arrowmetal.polars_engine.translate._relation import whole
from arrowmetal.polars_engine.translate._scope import (
    Reduction,
    Scope,
    cast_to,
    expression,
    function,
    refuse,
    selected,
)
from arrowmetal.polars_engine.translate._selections import keeping
from arrowmetal.polars_engine.translate._term import (
    ALL_ROWS,
    FLOAT64,
    TRUE,
    Key,
    Operand,
    Term,
    between,
    cast,
    form,
    literal,
    only_if,
    required,
)

FAMILIES = ("sum", "count", "mean", "minmax", "other")

_Aggregate = Callable[[Scope, pl.DataType, Term, Any], Expr]
_AGGREGATES: dict[str, tuple[str, _Aggregate]] = {}


def _aggregate(name: str, family: str = "other") -> Callable[[_Aggregate], _Aggregate]:
    def register(handler: _Aggregate) -> _Aggregate:
        _AGGREGATES[name] = family, handler
        return handler

    return register


def note_aggregate(scope: Scope, family: str) -> None:
    grouping = ("aggregate", "group_by", "group_by_multi")[min(len(scope.keys), 2)]
    scope.classes.add(f"{grouping}:{family}")


def _apply(scope: Scope, name: str, out: pl.DataType, node: int, option: Any = None) -> Term:
    if name not in _AGGREGATES:
        raise DeclinedError(f"The aggregate `{name}` is not translated")
    (family, handler), x = _AGGREGATES[name], scope.of_rows.along(node)
    if name == "first" and x.expr in scope.rows.names.lists:
        scope.need_rows()
        return scope.aggregated(whole(x, "A list").expr, out)
    note_aggregate(scope, family)
    return scope.aggregated(handler(scope, out, x, option), out)


@expression("Agg")
def _agg(scope: Scope, node: int, view: Any) -> Term:
    if len(view.arguments) != 1 or not isinstance(view.options, int | None):
        raise DeclinedError(f"The options of `{view.name}` are unknown")
    return _apply(scope, view.name, scope.dtype(node), view.arguments[0], view.options)


@expression("Len")
def _len(scope: Scope, node: int, view: Any) -> Term:
    note_aggregate(scope, "count")
    out = scope.dtype(node)
    return scope.aggregated(cast_to(scope.aggregate("count"), out), out)


def _of(scope: Scope, name: str, x: Term, value: Expr | None = None, type_name: str = "") -> Expr:
    return scope.aggregate(name, selected(x, value, type_name))


def _rows(scope: Scope, x: Term) -> Expr:
    return _of(scope, "count", x, TRUE, "bool") if x.selection.mask else scope.aggregate("count")


def _any(scope: Scope, x: Term, condition: Operand) -> Expr:
    """Whether `condition` is true in some row of the group."""
    count = _of(scope, "count", x, only_if(condition, TRUE, "bool"), "bool")
    return form("gt", count, 0)


def _numeric(name: str, x: Term) -> Term:
    if isinstance(x.dtype, pl.Boolean):
        return x.becomes(cast(x, "u8"), pl.UInt8())
    if not x.dtype.is_numeric() or isinstance(x.dtype, pl.Float16 | pl.Int128):
        raise refuse(name, x)
    return x


@_aggregate("count", "count")
def _count(scope: Scope, out: pl.DataType, x: Term, with_nulls: bool) -> Expr:
    return cast_to(_rows(scope, x) if with_nulls else _of(scope, "count", x), out)


@_aggregate("null_count", "count")
def _null_count(scope: Scope, out: pl.DataType, x: Term, option: None) -> Expr:
    return cast_to(form("sub", _rows(scope, x), _of(scope, "count", x)), out)


@_aggregate("sum", "sum")
def _sum(scope: Scope, out: pl.DataType, x: Term, null_if_empty: bool | None) -> Expr:
    total = _of(scope, "sum", x if isinstance(x.dtype, pl.Duration) else _numeric("sum", x))
    if isinstance(out, pl.Decimal) and out.precision != 38:
        raise refuse("a narrow sum", x)
    total = total if stored(out) in (WHOLE, "f64") else cast_to(total, out)
    zero = literal(0.0 if out.is_float() else 0, stored(out))
    return total if null_if_empty else form("fill_null", total, zero)


@_aggregate("mean", "mean")
def _mean(scope: Scope, out: pl.DataType, x: Term, option: None) -> Expr:
    if isinstance(x.dtype, pl.Float64):
        # Polars' mean overflows with its sum, and the plan's does not.
        count = cast(_of(scope, "count", x), "f64")
        return cast_to(form("div", _of(scope, "sum", x), count), out)
    mean = _of(scope, "mean", x if x.dtype.is_temporal() else _numeric("mean", x))
    if isinstance(x.dtype, pl.Decimal):
        mean = form("div", mean, literal(10.0**x.dtype.scale, "f64"))
    elif isinstance(x.dtype, pl.Date):
        mean = form("mul", mean, literal(float(tick(x.dtype) // tick(out)), "f64"))
    return cast_to(mean, out)


def _extreme(scope: Scope, name: str, x: Term, spreads_nan: bool) -> Expr:
    if isinstance(x.dtype, pl.Categorical | pl.Float16):
        raise refuse(name, x)
    extreme = _of(scope, name, x, None, x.stored)
    if not is_float(x):
        return extreme
    nan = literal(math.nan, x.stored)
    if spreads_nan:
        return form("if_else", _any(scope, x, form("is_nan", x)), nan, extreme)
    has_values = form("gt", _of(scope, "count", x), 0)
    return form("fill_null", extreme, only_if(has_values, nan, x.stored))


_aggregate("min", "minmax")(lambda scope, out, x, nan: _extreme(scope, "min", x, nan))
_aggregate("max", "minmax")(lambda scope, out, x, nan: _extreme(scope, "max", x, nan))


def _value_where(scope: Scope, x: Term, condition: Expr) -> Expr:
    """The value of `x` in the one row of the group where `condition` is true."""
    return _of(scope, "first", x, only_if(condition, x, x.stored))


def _at_end(scope: Scope, end: str, x: Term, skips_nulls: bool) -> Expr:
    rows = scope.of_rows
    if x.selection.order or rows.order:
        among = (form("is_valid", x),) if skips_nulls else ()
        place = rows.window("row_number", None, x.selection, among=among)
        last = rows.window("count", None, x.selection, among=among) if end == "last" else 1
        return _value_where(scope, x, form("eq", place, last))
    value = _of(scope, end, x, None, x.stored)
    if skips_nulls:
        return value
    return only_if(_of(scope, end, x, form("is_valid", x), "bool"), value, x.stored)


_aggregate("first")(lambda scope, out, x, _: _at_end(scope, "first", x, False))
_aggregate("last")(lambda scope, out, x, _: _at_end(scope, "last", x, False))
_aggregate("first_non_null")(lambda scope, out, x, _: _at_end(scope, "first", x, True))
_aggregate("last_non_null")(lambda scope, out, x, _: _at_end(scope, "last", x, True))


@_aggregate("n_unique")
def _n_unique(scope: Scope, out: pl.DataType, x: Term, option: None) -> Expr:
    has_null = cast(_any(scope, x, form("is_null", x)), "i64")
    return cast_to(form("add", _of(scope, "count_distinct", x, None, x.stored), has_null), out)


def _spread(scope: Scope, name: str, out: pl.DataType, x: Term, ddof: int) -> Expr:
    if ddof == 0 and scope.keys and not SKIPS_NULL_IN_VARIANCE:
        raise DeclinedError("A group's variance with `ddof=0` is not translated before Polars 2")
    x = _numeric(name, x)
    x = convert(scope.of_rows, x, FLOAT64) if isinstance(x.dtype, pl.Decimal) else x
    spread = scope.aggregate(name, selected(x), ddof)
    if x.stored == "f64":
        # Polars' sums of such values or of their squares can overflow, and the plan's cannot.
        low, high = literal(2.0**494, "f64"), literal(sys.float_info.max, "f64")
        is_huge = between(form("abs", x), low, high)
        spread = required(form("not", _any(scope, x, is_huge)), spread, "f64")
    return cast_to(spread, out)


_aggregate("var")(lambda scope, out, x, ddof: _spread(scope, "variance", out, x, ddof))
_aggregate("std")(lambda scope, out, x, ddof: _spread(scope, "stddev", out, x, ddof))


@_aggregate("quantile")
def _quantile(scope: Scope, out: pl.DataType, x: Term, option: tuple[float, str]) -> Expr:
    """The plan's own quantile leaves NaN out, and only interpolates."""
    (fraction, method), rows = option, scope.of_rows
    if not isinstance(out, pl.Float32 | pl.Float64) or isinstance(x.dtype, pl.Boolean):
        raise refuse("quantile", x)
    value = convert(rows, _numeric("quantile", x), FLOAT64)
    key = Key(orderable(rows, x).expr, nulls_last=True)
    place = form("sub", rows.window("row_number", None, x.selection, key), literal(1, "i64"))
    count = cast(rows.window("count", x, x.selection), "f64")

    def position(count: Expr) -> Expr:
        return form("mul", form("sub", count, literal(1.0, "f64")), literal(fraction, "f64"))

    def at(index: Expr) -> Expr:
        return _value_where(scope, value, form("eq", place, cast(index, "i64")))

    if method == "equiprobable":
        index = form("ceil", form("mul", count, literal(fraction, "f64")))
        before = form(
            "if_else",
            form("gt", index, literal(0.0, "f64")),
            form("sub", index, literal(1.0, "f64")),
            index,
        )
        return cast_to(at(before), out)
    if rounding := {"nearest": "round", "lower": "floor", "higher": "ceil"}.get(method):
        return cast_to(at(form(rounding, position(count))), out)
    low, high = at(form("floor", position(count))), at(form("ceil", position(count)))
    if method == "midpoint":
        between = form("div", form("add", low, high), literal(2.0, "f64"))
    elif method == "linear":
        rank = position(cast(_of(scope, "count", x), "f64"))
        part = form("sub", rank, form("floor", rank))
        between = form("add", form("mul", part, form("sub", high, low)), low)
    else:
        raise refuse(f"quantile by {method}", x)
    return cast_to(form("if_else", form("eq", low, high), low, between), out)


_aggregate("median")(lambda scope, out, x, _: _quantile(scope, out, x, (0.5, "linear")))


@function("quantile")
def _quantile_function(scope: Scope, out: pl.DataType, nodes: list[int], method: str) -> Term:
    given = scope.term(nodes[1])
    fraction = float(setting(given, int if given.dtype.is_integer() else float))
    if not 0 <= fraction <= 1:
        raise DeclinedError("A quantile is outside 0 to 1")
    return _apply(scope, "quantile", out, nodes[0], (fraction, method))


def _decided(scope: Scope, x: Term, by: bool, skips_nulls: bool) -> Expr:
    """`any` is decided by a true value, and `all` by a false one."""
    if not isinstance(x.dtype, pl.Boolean):
        raise refuse("any or all", x)
    rest = literal(not by, "bool")
    if not skips_nulls:
        rest = only_if(form("not", _any(scope, x, form("is_null", x))), rest, "bool")
    return form("if_else", _any(scope, x, x if by else form("not", x)), literal(by, "bool"), rest)


_aggregate("any")(lambda scope, out, x, skips: _decided(scope, x, True, skips))
_aggregate("all")(lambda scope, out, x, skips: _decided(scope, x, False, skips))
_aggregate("has_nulls")(lambda scope, out, x, _: _any(scope, x, form("is_null", x)))


@_aggregate("is_empty")
def _is_empty(scope: Scope, out: pl.DataType, x: Term, skips_nulls: bool) -> Expr:
    return form("eq", _of(scope, "count", x) if skips_nulls else _rows(scope, x), 0)


@_aggregate("product")
def _product(scope: Scope, out: pl.DataType, x: Term, option: None) -> Expr:
    if not out.is_integer():
        raise refuse("product", x)
    product = cast_to(_of(scope, "product", _numeric("product", x)), out)
    return form("fill_null", product, literal(1, stored(out)))


def _place_of_extreme(scope: Scope, out: pl.DataType, x: Term, name: str) -> Expr:
    if x.dtype.is_float() or isinstance(x.dtype, pl.Categorical):
        raise refuse(f"arg_{name}", x)
    is_extreme = form("eq", x, scope.of_rows.aggregate(name, selected(x)))
    return _place(scope, out, x, is_extreme, _tie(scope, name, x))


def _tie(scope: Scope, name: str, x: Term) -> str:
    """Which of several equal extremes Polars takes."""
    is_text = isinstance(x.dtype, pl.String | pl.Binary)
    return "last" if name == "max" and is_text and not scope.keys else "first"


def _place(scope: Scope, out: pl.DataType, x: Term, condition: Expr, end: str = "first") -> Expr:
    place = form("sub", scope.of_rows.window("row_number", None, x.selection), literal(1, "u32"))
    extreme = "min" if end == "first" else "max"
    return cast_to(_of(scope, extreme, x, only_if(condition, place, "u32"), "u32"), out)


_aggregate("arg_min")(lambda scope, out, x, _: _place_of_extreme(scope, out, x, "min"))
_aggregate("arg_max")(lambda scope, out, x, _: _place_of_extreme(scope, out, x, "max"))


def _at_extreme(scope: Scope, name: str, out: pl.DataType, nodes: list[int]) -> Term:
    rows = scope.of_rows
    x, by = map(rows.along, nodes)
    if by.dtype.is_float() or isinstance(by.dtype, pl.Categorical) or x.selection != by.selection:
        raise refuse(f"{name}_by", by)
    note_aggregate(scope, "other")
    tied = keeping(rows, x, form("eq", by, rows.aggregate(name, selected(by))))
    return scope.aggregated(_at_end(scope, _tie(scope, name, by), tied, skips_nulls=False), out)


function("min_by")(lambda scope, out, nodes: _at_extreme(scope, "min", out, nodes))
function("max_by")(lambda scope, out, nodes: _at_extreme(scope, "max", out, nodes))


@function("index_of")
def _index_of(scope: Scope, out: pl.DataType, nodes: list[int]) -> Term:
    rows = scope.of_rows
    x, wanted = rows.along(nodes[0]), rows.term(nodes[1])
    if not wanted.is_scalar or wanted.dtype != x.dtype:
        raise refuse("index_of", x, wanted)
    note_aggregate(scope, "other")
    return scope.aggregated(_place(scope, out, x, equal_or_both_null(rows, x, wanted)), out)


@expression("Gather")
def _get(scope: Scope, node: int, view: Any) -> Term:
    rows = scope.of_rows
    x, index = rows.along(view.expr), rows.term(view.idx)
    if not (view.scalar and index.is_scalar and index.dtype.is_integer()):
        raise DeclinedError("A gather of several rows is not translated")
    note_aggregate(scope, "other")
    place = form("sub", rows.window("row_number", None, x.selection), literal(1, "i64"))
    from_end = form("sub", place, rows.window("count", None, x.selection))
    is_wanted = form("or", form("eq", place, index), form("eq", from_end, index))
    _insist(scope, _any(scope, x, is_wanted))
    return scope.aggregated(_value_where(scope, x, is_wanted), x.dtype)


def _insist(scope: Scope, condition: Expr) -> None:
    """Asserts a condition on the whole group, stopping the GPU if it is false."""
    if not scope.keys:
        scope.need_a_row("A single item is taken")
    scope.rows.insist(condition)


@_aggregate("item")
def _item(scope: Scope, out: pl.DataType, x: Term, may_be_empty: bool) -> Expr:
    if scope.of_rows.rows.height != 1 or x.selection != ALL_ROWS:
        _insist(scope, form("le" if may_be_empty else "eq", _rows(scope, x), 1))
    return _of(scope, "first", x, None, x.stored)


@_aggregate("implode")
def _implode(scope: Scope, out: pl.DataType, x: Term, keeps_order: bool) -> Expr:
    is_plain = not (x.dtype.is_nested() or is_category(x.dtype) or x.stored == WHOLE)
    if not is_plain or isinstance(x.dtype, pl.Null) or not isinstance(scope, Reduction):
        raise refuse("implode", x)
    if x.selection.may_empty or (x.selection != ALL_ROWS and not scope.keys):
        raise DeclinedError("A list of filtered rows is not translated")
    scope.listed.add(x.selection)
    return scope.aggregate("list", x)


def _register_functions() -> None:
    for name in ["null_count", "product", "arg_min", "arg_max"]:
        function(name)(lambda s, out, nodes, *, name=name: _apply(s, name, out, nodes[0]))
    function("BooleanFunction.HasNulls")(
        lambda s, out, nodes: _apply(s, "has_nulls", out, nodes[0])
    )
    for known, name in [("Any", "any"), ("All", "all"), ("IsEmpty", "is_empty")]:
        function(f"BooleanFunction.{known}")(
            lambda s, out, nodes, skips, *, name=name: _apply(s, name, out, nodes[0], skips)
        )


_register_functions()
