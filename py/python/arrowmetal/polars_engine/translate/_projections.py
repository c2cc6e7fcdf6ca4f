"""Scans, projections and filters."""

from collections.abc import Callable
from typing import Any

import polars as pl

from arrowmetal._native import Expr, Plan
from arrowmetal.polars_engine._ir import DeclinedError, Node
from arrowmetal.polars_engine._types import check_carried
from arrowmetal.polars_engine.translate._relation import (
    Context,
    Relation,
    exportable,
    node_handler,
    stored_columns,
    whole,
)
from arrowmetal.polars_engine.translate._rows import Items, Rows
from arrowmetal.polars_engine.translate._scope import (
    HasRowsError,
    Reduction,
    Scope,
    common_selection,
)
from arrowmetal.polars_engine.translate._term import ALL_ROWS, Selection, Term, col
from arrowmetal.polars_engine.translate._windows import in_place

# No part of the condition of an outer join can be computed in a step beneath it.
_MAX_JOIN_CONDITION = 10_000


@node_handler("DataFrameScan")
def _scan(context: Context, node: Node) -> Relation:
    frame, schema = node.frame, context.plan.schema(node)
    if node.view.selection is not None or not frame.width:
        raise DeclinedError("The frame has no columns, or has a filter of its own")
    # A table needs at least one column to carry its rows to the device.
    read = schema or {frame.columns[0]: frame.to_series().dtype}
    if not schema and pl.Struct([]) in read.values():
        raise DeclinedError("Only the number of the frame's rows is read")
    for dtype in read.values():
        check_carried(dtype)
    source, columns = context.names.scan(frame, read)
    table = next(reversed(context.names.tables))
    return Relation(source, columns if schema else {}, height=frame.height, table=table)


@node_handler("Cache")
def _cache(context: Context, node: Node, source: Relation) -> Relation:
    """The plan runs a part that is written twice only once."""
    return source


@node_handler("SimpleProjection")
def _projection(context: Context, node: Node, source: Relation) -> Relation:
    names = context.plan.schema(node)
    if not names.keys() <= source.columns.keys():
        raise DeclinedError("A projection names a column that its input lacks")
    return source._replace(columns={name: source.columns[name] for name in names})


@node_handler("Slice")
def _slice(context: Context, node: Node, source: Relation) -> Relation:
    return source.sliced(context, (node.view.offset, node.view.len))


def outputs(scope: Scope, exprs: list[Any]) -> dict[str, Term]:
    return {expr.output_name: scope.term(expr.node) for expr in exprs}


def _projected(
    source: Relation, scope: Scope, node: Node, terms: dict[str, Term], selection: Selection
) -> Relation:
    if not node.view.should_broadcast and any(term.is_scalar for term in terms.values()):
        raise DeclinedError("A single value is kept beside longer columns")
    if selection == ALL_ROWS:
        columns = stored_columns(scope.rows, terms)
        plan = scope.rows.above(source.step)
        return source._replace(step=plan, columns=columns, classes=frozenset(scope.classes))
    # The values are computed before any row is dropped or moved.
    values = [*map(exportable, terms.values()), *selection.exprs()]
    new = dict(zip(values, scope.rows.columns(values), strict=True))
    columns = {
        name: Term(new[exportable(term)], term.dtype, False, term.is_uniform)
        for name, term in terms.items()
    }
    plan = selection.applied(scope.rows.above(source.step), new)
    return Relation(plan, columns, frozenset(scope.classes))


@node_handler("HStack")
def _with_columns(context: Context, node: Node, source: Relation) -> Relation:
    scope = context.scope(source, node.inputs[0])
    added = {
        name: whole(in_place(scope, term), "A column")
        for name, term in outputs(scope, node.view.exprs).items()
    }
    if not source.columns:
        raise DeclinedError("Columns are added to a frame that has none")
    return _projected(source, scope, node, source.columns | added, ALL_ROWS)


@node_handler("Select")
def _select(context: Context, node: Node, source: Relation) -> Relation:
    if not node.view.expr:
        raise DeclinedError("It selects no column")
    try:
        return _aggregate(context, node, source)
    except HasRowsError:
        scope = context.scope(source, node.inputs[0])
    terms = outputs(scope, node.view.expr)
    if all(term.is_scalar for term in terms.values()):
        raise DeclinedError("The first of a column of lists is not translated")
    if len({term.selection for term in terms.values() if not term.is_scalar}) > 1:
        terms = {name: in_place(scope, term) for name, term in terms.items()}
    return _projected(source, scope, node, terms, common_selection(terms.values()) or ALL_ROWS)


def _aggregate(context: Context, node: Node, source: Relation) -> Relation:
    scope = context.scope(source, node.inputs[0])
    reduction = Reduction.of(scope)
    terms = outputs(reduction, node.view.expr)
    columns = stored_columns(reduction.rows, terms)
    if not reduction.aggregates:
        reduction.aggregate("count")
    new = scope.rows.row_wise(reduction.operands())
    base = scope.rows.above(source.step)
    for (function, operand, _), name in reduction.aggregates.items():
        if function == "list" and operand:
            context.names.lists[col(name)] = Items(base, new.get(operand, operand))
    plan = base.aggregate(reduction.outputs(new))
    return Relation(reduction.rows.above(plan), columns, frozenset(scope.classes), height=1)


@node_handler("Filter")
def _filter(context: Context, node: Node, source: Relation) -> Relation:
    return filtered(context, source, node.inputs[0], node.view.predicate.node)


def filtered(
    context: Context,
    source: Relation,
    reads: Node,
    predicate: int,
    restrict: Callable[[Rows, Expr], Plan] | None = None,
) -> Relation:
    """`restrict` makes the step, where that is not a filter above `source`."""
    scope = context.scope(source, reads)
    if restrict:
        scope.rows.max_size = _MAX_JOIN_CONDITION
    kept = whole(scope.term(predicate), "A predicate")
    if not isinstance(kept.dtype, pl.Boolean):
        raise DeclinedError("A predicate is not Boolean")
    if kept.value is True:
        return source
    if restrict:
        restricted = restrict(scope.rows, kept.expr)
    else:
        shared = scope.rows.row_wise([kept.expr]) if scope.rows.conditions else {}
        restricted = scope.rows.above(source.step).filter(shared.get(kept.expr, kept.expr))
    classes = frozenset([*scope.classes, "rowwise"])
    return Relation(restricted, source.columns, classes, sorted_by=source.sorted_by)
