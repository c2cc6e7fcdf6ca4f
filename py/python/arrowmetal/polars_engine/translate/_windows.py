"""`over`, and the functions that run along the rows of a frame or a group."""

import math
from collections.abc import Callable
from typing import Any

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine import _versions
from arrowmetal.polars_engine._ir import DeclinedError
from arrowmetal.polars_engine._types import WHOLE, stored
from arrowmetal.polars_engine.translate._arithmetic import arithmetic
from arrowmetal.polars_engine.translate._casts import STRICT, convert, orderable
from arrowmetal.polars_engine.translate._literals import setting
from arrowmetal.polars_engine.translate._numbers import is_float
from arrowmetal.polars_engine.translate._scope import Scope, cast_to, expression, function, refuse
from arrowmetal.polars_engine.translate._term import (
    ALL_ROWS,
    TRUE,
    Key,
    Operand,
    Selection,
    Term,
    cast,
    cast_checked,
    form,
    literal,
    only_if,
)


def partition_key(term: Term) -> Expr:
    """Declines a key that does not have a value in every row."""
    stored(term.dtype)
    if term.selection != ALL_ROWS:
        raise DeclinedError("A key is filtered or sorted")
    return term.expr


@expression("Window")
def _over(scope: Scope, node: int, view: Any) -> Term:
    scope.need_rows()
    if view.options.kind != "groups_to_rows":
        raise DeclinedError(f"The mapping strategy `{view.options.kind}` is not translated")
    if scope.keys or scope.order:
        raise DeclinedError("A window within a group is not translated")
    terms = [scope.term(key_node) for key_node in view.partition_by]
    keys = tuple(dict.fromkeys(map(partition_key, terms)))
    inner = scope.within(keys, _order(scope, view))
    result = in_place(inner, inner.term(view.function))
    if result.selection != ALL_ROWS:
        raise DeclinedError("A window that filters its rows is not translated")
    scope.classes.add("window")
    return Term(result.expr, result.dtype)


def _order(scope: Scope, view: Any) -> tuple[Key, ...]:
    if view.order_by is None:
        return ()
    nodes, options = [view.order_by], [(view.order_by_descending, view.order_by_nulls_last)]
    packing = scope.plan.expression(view.order_by)
    may_pack = type(packing).__name__ == "Function" and options == [(False, False)]
    if may_pack and (directions := _versions.order_keys(packing)):
        nodes, options = packing.input, directions
    columns = (partition_key(orderable(scope, scope.term(node))) for node in nodes)
    return tuple(
        Key(column, *direction) for column, direction in zip(columns, options, strict=True)
    )


def operand(scope: Scope, node: int) -> Term:
    """Translates a window's operand."""
    scope.need_rows()
    scope.classes.add("window")
    return scope.along(node)


def _result(x: Term, expr: Expr, out: pl.DataType) -> Term:
    return Term(expr, out, selection=x.selection)


def place(scope: Scope, selection: Selection, *first: Key, among: tuple[Expr, ...] = ()) -> Expr:
    """Each row's number, from 1."""
    return scope.window("row_number", None, selection, *first, among=among)


def in_place(scope: Scope, term: Term) -> Term:
    """A term that has all the rows in an order of its own, with its values moved there."""
    if term.selection.mask or not term.selection.order:
        return term
    places = place(scope, term.selection), place(scope, ALL_ROWS)
    return Term(scope.rows.moved(term.expr, scope.keys, *places), term.dtype)


def backwards(scope: Scope, selection: Selection, is_reversed: bool = True) -> tuple[Key, ...]:
    if not is_reversed:
        return ()
    return (Key(place(scope, selection), descending=True),)


def _shifted(scope: Scope, x: Term, value: Operand, by: int) -> Expr:
    return scope.window("lag" if by >= 0 else "lead", value, x.selection, n=min(abs(by), 2**32))


@function("shift")
@function("shift_and_fill")
def _shift(scope: Scope, out: pl.DataType, nodes: list[int]) -> Term:
    x, by = operand(scope, nodes[0]), setting(scope.term(nodes[1]), int)
    if x.dtype != out:
        raise refuse("a shift that changes the type", x)
    expr = _shifted(scope, x, x, by)
    if len(nodes) > 2:
        fill = scope.term(nodes[2])
        if not fill.is_scalar:
            raise DeclinedError("A shift's fill value is not a scalar")
        if out.is_decimal() and not _versions.FILLS_DECIMALS:
            raise refuse("shift_and_fill", x)
        is_inside = form("is_valid", _shifted(scope, x, TRUE, by))
        expr = form("if_else", is_inside, expr, convert(scope, fill, out, STRICT))
    return _result(x, expr, out)


@function("diff")
def _diff(scope: Scope, out: pl.DataType, nodes: list[int], nulls: str) -> Term:
    x, by = operand(scope, nodes[0]), setting(scope.term(nodes[1]), int)
    if nulls != "ignore":
        raise DeclinedError("A `diff` that drops rows is not translated")
    x = (convert(scope, x, out) if out.is_integer() else x)._replace(is_uniform=False)
    earlier = x.becomes(_shifted(scope, x, x, by))
    return _result(x, arithmetic(scope, "-", x, earlier, out), out)


def _running(scope: Scope, name: str, x: Term, value: Operand, is_reversed: bool) -> Expr:
    return scope.window(name, value, x.selection, *backwards(scope, x.selection, is_reversed))


@function("cum_sum")
def _cum_sum(scope: Scope, out: pl.DataType, nodes: list[int], is_reversed: bool) -> Term:
    x = operand(scope, nodes[0])
    is_number = x.dtype.is_numeric() and not isinstance(x.dtype, pl.Float16 | pl.Int128)
    if not (is_number or isinstance(x.dtype, pl.Boolean | pl.Duration)):
        raise refuse("cum_sum", x)
    if getattr(out, "precision", 38) != 38 and not _versions.TYPES_DECIMAL_CUM_SUM:
        raise refuse("cum_sum", x)
    value = cast(x, "u8") if x.stored == "bool" else x
    return _result(x, cast_to(_running(scope, "cum_sum", x, value, is_reversed), out), out)


@function("cum_count")
def _cum_count(scope: Scope, out: pl.DataType, nodes: list[int], is_reversed: bool) -> Term:
    x = operand(scope, nodes[0])
    ones = cast(form("is_valid", x), "u8")
    return _result(x, cast_to(_running(scope, "cum_sum", x, ones, is_reversed), out), out)


def _running_extreme(scope: Scope, name: str, node: int, is_reversed: bool) -> Term:
    x = operand(scope, node)
    if not (x.dtype.is_numeric() or x.dtype.is_temporal() or isinstance(x.dtype, pl.Boolean)):
        raise refuse(name, x)
    value = cast(x, "u8") if x.stored == "bool" else x
    return _result(x, cast_to(_running(scope, name, x, value, is_reversed), x.dtype), x.dtype)


function("cum_min")(lambda s, out, nodes, back: _running_extreme(s, "cum_min", nodes[0], back))
function("cum_max")(lambda s, out, nodes, back: _running_extreme(s, "cum_max", nodes[0], back))


@function("rank")
def _rank(
    scope: Scope, out: pl.DataType, nodes: list[int], method: str, descending: bool, seed: object
) -> Term:
    x = operand(scope, nodes[0])
    column, unordered = orderable(scope, x).expr, Selection(x.selection.mask)
    alone = scope.within(scope.keys, ())

    def ranks(name: str, descending: bool) -> Expr:
        return alone.window(name, None, unordered, Key(column, descending, nulls_last=True))

    def highest() -> Expr:
        count = form("add", scope.window("count", x, unordered), literal(1, "i64"))
        return form("sub", count, ranks("rank", not descending))

    match method:
        case "min" | "dense":
            expr = ranks("rank" if method == "min" else "dense_rank", descending)
        case "ordinal":
            expr = place(scope, x.selection, Key(column, descending, nulls_last=True))
        case "max":
            expr = highest()
        case "average":
            expr = form(
                "mul", form("add", ranks("rank", descending), highest()), literal(0.5, "f64")
            )
        case _:
            raise DeclinedError(f"The rank method `{method}` is not translated")
    return _result(x, only_if(form("is_valid", x), cast_to(expr, out), stored(out)), out)


def _register_rolling(name: str) -> None:
    @function(f"RollingFunction.{name.capitalize()}")
    def rolling(
        scope: Scope,
        out: pl.DataType,
        nodes: list[int],
        size: int,
        least: int,
        weights: object,
        is_centred: bool,
        rest: tuple[object, ...],
    ) -> Term:
        x = operand(scope, nodes[0])
        if not (0 < least == size) or weights or is_centred or rest:
            raise DeclinedError("Only whole, trailing rolling windows are translated")
        if not (is_float(x) or x.dtype.is_integer()) or x.stored == WHOLE:
            raise refuse(f"rolling_{name}", x)
        expr = cast_to(scope.window(f"rolling_{name}", x, x.selection, n=size), out)
        if is_float(x) and name in ("min", "max"):
            nans = scope.window("rolling_max", cast(form("is_nan", x), "u8"), x.selection, n=size)
            expr = form("if_else", form("gt", nans, 0), literal(math.nan, x.stored), expr)
        return _result(x, expr, out)


for _name in ("sum", "mean", "min", "max"):
    _register_rolling(_name)


def is_first(scope: Scope, x: Term, is_reversed: bool = False) -> Expr:
    stored(x.dtype)
    order = backwards(scope, x.selection, is_reversed)
    return form("eq", place(scope, x.selection, *order, among=(x.expr,)), 1)


def _copies(scope: Scope, x: Term) -> Expr:
    stored(x.dtype)
    return scope.window("count", None, x.selection, among=(x.expr,))


def _register_distinctness() -> None:
    tests: dict[str, Callable[[Scope, Term], Expr]] = {
        "IsFirstDistinct": is_first,
        "IsLastDistinct": lambda scope, x: is_first(scope, x, True),
        "IsUnique": lambda scope, x: form("eq", _copies(scope, x), 1),
        "IsDuplicated": lambda scope, x: form("gt", _copies(scope, x), 1),
    }
    for name in tests:

        @function(f"BooleanFunction.{name}")
        def test(scope: Scope, out: pl.DataType, nodes: list[int], *, name: str = name) -> Term:
            x = operand(scope, nodes[0])
            return _result(x, tests[name](scope, x), out)


_register_distinctness()


@function("fill_null_with_strategy")
def _fill(scope: Scope, out: pl.DataType, nodes: list[int], how: str, limit: int | None) -> Term:
    x = operand(scope, nodes[0])
    if how in ("zero", "one") and (out.is_integer() or is_float(x)):
        return _result(x, form("fill_null", x, int(how == "one")), out)
    if how not in ("forward", "backward"):
        raise refuse(f"fill_null by {how}", x)
    # A value and the nulls after it have seen the same number of values.
    order = backwards(scope, x.selection, how == "backward")
    seen = scope.window("cum_sum", cast(form("is_valid", x), "u8"), x.selection, *order)
    run = (seen,)
    expr = scope.within(scope.keys, ()).window("first", x, Selection(x.selection.mask), among=run)
    if limit is not None:
        is_near = form("le", place(scope, x.selection, *order, among=run), limit + 1)
        expr = only_if(is_near, expr, x.stored)
    return _result(x, expr, out)


@function("RangeFunction.IntRange")
def _int_range(scope: Scope, out: pl.DataType, nodes: list[int], step: int, dtype: object) -> Term:
    """Only the usual way to number rows: from 0 to `len()`, or from n to `len() + n`."""
    scope.need_rows()
    start, end = setting(scope.term(nodes[0]), int), _uncast(scope, nodes[1])
    if start and type(end).__name__ == "BinaryExpr" and str(end.op) == "Operator.Plus":
        is_shifted = getattr(_uncast(scope, end.right), "value", None) == start
        end = _uncast(scope, end.left) if is_shifted else None
    elif start:
        end = None
    if step != 1 or type(end).__name__ != "Len" or stored(out) not in ("i64", "u32", "u64"):
        raise DeclinedError("A range that does not number the rows is not translated")
    scope.classes.add("window")
    numbers = form("add", place(scope, ALL_ROWS), literal(start - 1, "i64"))
    return Term(cast_checked(numbers, stored(out)), out)


def _uncast(scope: Scope, node: int) -> Any:
    view = scope.plan.expression(node)
    is_widening = type(view).__name__ == "Cast" and view.dtype in (pl.Int64, pl.UInt32, pl.UInt64)
    return _uncast(scope, view.expr) if is_widening else view
