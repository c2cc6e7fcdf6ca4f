"""Functions of a list that holds a whole column, which is how Polars' SQL writes `IN (SELECT ...)`.

They read the rows that the list was made of, so the list itself is pruned from the plan.
"""

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine._ir import DeclinedError
from arrowmetal.polars_engine.translate._rows import Items
from arrowmetal.polars_engine.translate._scope import Scope, cast_to, combined, function, refuse
from arrowmetal.polars_engine.translate._term import BOOLEAN, COUNT, Term, form, literal


def _items(scope: Scope, lists: Term) -> Items:
    if lists.expr not in scope.rows.names.lists:
        raise DeclinedError("A list that is neither a literal nor a subquery's is not translated")
    return scope.rows.names.lists[lists.expr]


def membership(scope: Scope, x: Term, lists: Term, nulls_equal: bool) -> Term:
    items, rows = _items(scope, lists), scope.rows
    if x.dtype != getattr(lists.dtype, "inner", None):
        raise refuse("is_in", x, lists)
    if_null = literal(None, "bool")
    if nulls_equal:
        nulls = form("sub", COUNT, Expr.aggregate(("count", None), items.values))
        if_null = rows.repeated(items.plan, form("gt", nulls, 0))
    if x.value is None:
        return combined(if_null, BOOLEAN, [x, lists])
    [key] = rows.columns([x.expr])
    found = form("if_else", form("is_valid", key), rows.is_among(key, items), if_null)
    return combined(found, BOOLEAN, [x, lists])


@function("ListFunction.Contains")
def _contains(scope: Scope, out: pl.DataType, nodes: list[int], nulls_equal: bool) -> Term:
    lists, x = map(scope.term, nodes)
    return membership(scope, x, lists, nulls_equal)


@function("ListFunction.Length")
def _length(scope: Scope, out: pl.DataType, nodes: list[int]) -> Term:
    lists = scope.term(nodes[0])
    return lists.becomes(cast_to(scope.rows.repeated(_items(scope, lists).plan, COUNT), out), out)
