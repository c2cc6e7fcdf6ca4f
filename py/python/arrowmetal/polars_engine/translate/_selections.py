"""Expressions that filter, sort or cut their rows. They note it, and move nothing."""

from typing import Any

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine._ir import DeclinedError
from arrowmetal.polars_engine.translate._casts import orderable
from arrowmetal.polars_engine.translate._literals import setting
from arrowmetal.polars_engine.translate._scope import (
    Scope,
    common_selection,
    expression,
    function,
    refuse,
)
from arrowmetal.polars_engine.translate._term import (
    FALSE,
    Key,
    Operand,
    Selection,
    Term,
    form,
    literal,
)
from arrowmetal.polars_engine.translate._windows import backwards, is_first, operand, place


def keeping(scope: Scope, x: Term, condition: Operand, may_empty: bool = True) -> Term:
    kept = form("fill_null", condition, FALSE)
    if x.selection.mask:
        kept = form("and", x.selection.mask, kept)
    may_empty = may_empty or x.selection.may_empty
    return x._replace(selection=Selection(scope.rows.bounded(kept), x.selection.order, may_empty))


def _in_order(x: Term, *first: Key) -> Term:
    return x._replace(selection=x.selection._replace(order=(*first, *x.selection.order)))


def _rowwise(scope: Scope, node: int) -> Term:
    scope.need_rows()
    scope.classes.add("rowwise")
    return scope.along(node)


@expression("Filter")
def _filter(scope: Scope, node: int, view: Any) -> Term:
    x, condition = _rowwise(scope, view.input), scope.term(view.by)
    if not isinstance(condition.dtype, pl.Boolean):
        raise refuse("filter", condition)
    common_selection([x, condition])
    return keeping(scope, x, condition)


@function("drop_nulls")
def _drop_nulls(scope: Scope, out: pl.DataType, nodes: list[int]) -> Term:
    x = _rowwise(scope, nodes[0])
    return keeping(scope, x, form("is_valid", x))


@function("drop_nans")
def _drop_nans(scope: Scope, out: pl.DataType, nodes: list[int]) -> Term:
    x = _rowwise(scope, nodes[0])
    is_nan = form("fill_null", form("is_nan", x), FALSE)
    return keeping(scope, x, form("not", is_nan)) if x.dtype.is_float() else x


@function("unique")
def _unique(scope: Scope, out: pl.DataType, nodes: list[int], keeps_order: bool) -> Term:
    x = operand(scope, nodes[0])
    return keeping(scope, x, is_first(scope, x), may_empty=False)


@function("reverse")
def _reverse(scope: Scope, out: pl.DataType, nodes: list[int]) -> Term:
    x = operand(scope, nodes[0])
    return _in_order(x, *backwards(scope, x.selection))


def _sorted(scope: Scope, node: int, by: list[int], descending: Any, nulls_last: Any) -> Term:
    scope.need_rows()
    scope.classes.add("sort")
    x, keys = scope.along(node), [scope.along(key_node) for key_node in by]
    common_selection([x, *keys])
    return _in_order(x, *sort_keys(scope, keys, descending, nulls_last))


def sort_keys(
    scope: Scope, terms: list[Term], descending: list[bool], nulls_last: list[bool]
) -> list[Key]:
    flags = [
        per_key * len(terms) if len(per_key) == 1 else per_key
        for per_key in (descending, nulls_last)
    ]
    if any(len(per_key) != len(terms) for per_key in flags):
        raise DeclinedError("A sort's options do not match its keys")
    columns = [orderable(scope, term).expr for term in terms]
    return [Key(*fields) for fields in zip(columns, *flags, strict=True)]


@expression("Sort")
def _sort(scope: Scope, node: int, view: Any) -> Term:
    _, nulls_last, descending = view.options
    return _sorted(scope, view.expr, [view.expr], [descending], [nulls_last])


@expression("SortBy")
def _sort_by(scope: Scope, node: int, view: Any) -> Term:
    _, nulls_last, descending = view.sort_options
    return _sorted(scope, view.expr, view.by, descending, nulls_last)


def in_slice(scope: Scope, selection: Selection, offset: int, length: int) -> Expr:
    """Whether a row is in Polars' slice, whose negative offset counts from the end."""
    index = form("sub", place(scope, selection), literal(1, "i64"))
    if offset < 0:
        index = form("sub", index, scope.window("count", None, selection))
    end = min(offset + length, 2**62)
    return form("and", form("ge", index, offset), form("lt", index, end))


@expression("Slice")
def _slice(scope: Scope, node: int, view: Any) -> Term:
    x, length = operand(scope, view.input), scope.term(view.length)
    count = 2**62 if length.value is None else setting(length, int)
    if count < 0:
        raise DeclinedError("A slice has a negative length")
    offset = setting(scope.term(view.offset), int)
    has_an_end = count > 0 and -count <= offset <= 0
    return keeping(scope, x, in_slice(scope, x.selection, offset, count), not has_an_end)


@function("top_k")
def _top_k(scope: Scope, out: pl.DataType, nodes: list[int], smallest: bool) -> Term:
    count = setting(scope.term(nodes[1]), int)
    if count < 0:
        raise DeclinedError("A top-k has a negative length")
    x = operand(scope, nodes[0])
    x = _in_order(x, *sort_keys(scope, [x], [not smallest], [True]))
    return keeping(scope, x, in_slice(scope, x.selection, 0, count), may_empty=count == 0)
