"""Scans, projections and filters."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from arrowmetal._native import Expr, Plan
from arrowmetal.polars_engine._ir import DeclinedError, Node
from arrowmetal.polars_engine._types import check_carried
from arrowmetal.polars_engine.placement._file_samples import with_origins
from arrowmetal.polars_engine.placement._samples import Unknown
from arrowmetal.polars_engine.placement._selectivity import (
    Formula,
    Predicate,
    Scattered,
    Selectivity,
)
from arrowmetal.polars_engine.placement._work import Stage, Work
from arrowmetal.polars_engine.translate._relation import (
    Context,
    Relation,
    after,
    as_column,
    exportable,
    node_handler,
    stored_columns,
    whole,
)
from arrowmetal.polars_engine.translate._rows import Rows
from arrowmetal.polars_engine.translate._scope import (
    HasRowsError,
    Reduction,
    Scope,
    common_selection,
)
from arrowmetal.polars_engine.translate._term import ALL_ROWS, Selection, Term, ordering
from arrowmetal.polars_engine.translate._windows import in_place

# The fraction of its usual cost that Polars pays for rows that it aggregates while still in cache.
_ONLY_AGGREGATED = 0.3
# No part of the condition of an outer join can be computed in a step beneath it.
_MAX_JOIN_CONDITION = 10_000


@node_handler("DataFrameScan")
def _scan(context: Context, node: Node) -> Relation:
    frame, schema = node.frame, context.plan.schema(node)
    if node.view.selection is not None or not frame.width:
        raise DeclinedError("The frame has no columns, or has a filter of its own")
    # A table needs at least one column to carry its rows to the device.
    read = schema or context.plan.first_column(node)
    if not schema and pl.Struct([]) in read.values():
        raise DeclinedError("Only the number of the frame's rows is read")
    for dtype in read.values():
        check_carried(dtype)
    source, columns = context.names.scan(frame, read, is_users=True)
    height, table = frame.height, next(reversed(context.names.tables))
    stage = Stage([], [], lambda _: height)
    return Relation(source, columns if schema else {}, stage, height=height, table=table)


@node_handler("Cache")
def _cache(context: Context, node: Node, source: Relation) -> Relation:
    """The plan runs a part that is written twice only once."""
    return source


@node_handler("SimpleProjection")
def _projection(context: Context, node: Node, source: Relation) -> Relation:
    names = context.plan.schema(node)
    if not names.keys() <= source.columns.keys():
        raise DeclinedError("A projection names a column that its input lacks")
    return replace(source, columns={name: source.columns[name] for name in names})


@node_handler("Slice")
def _slice(context: Context, node: Node, source: Relation) -> Relation:
    return source.sliced(context, (node.view.offset, node.view.len))


def outputs(scope: Scope, exprs: list[Any]) -> dict[str, Term]:
    return {expr.output_name: scope.term(expr.node) for expr in exprs}


def _projected(
    context: Context,
    source: Relation,
    scope: Scope,
    node: Node,
    terms: dict[str, Term],
    selection: Selection = ALL_ROWS,
) -> Relation:
    if not node.view.should_broadcast and any(term.is_scalar for term in terms.values()):
        raise DeclinedError("A single value is kept beside longer columns")
    mask, order = [selection.mask] if selection.mask else [], [key.expr for key in selection.order]
    values = [*map(exportable, terms.values()), *mask, *order]
    new = dict(zip(values, scope.rows.columns(values), strict=True))
    columns = {
        name: as_column(term, new[value])
        for (name, term), value in zip(terms.items(), values, strict=False)
    }
    for expr in node.view.exprs if node.kind == "HStack" else node.view.expr:
        if (text := terms[expr.output_name].expr).column_name is None:
            formula = Formula(expr.node, source.columns, text)
            context.computed[columns[expr.output_name].expr] = formula
    plan, stage, classes = (
        scope.rows.above(source.step),
        after(source, scope),
        frozenset(scope.classes),
    )
    if selection == ALL_ROWS:
        return replace(source, step=plan, columns=columns, stage=stage, classes=classes)
    if selection.mask:
        plan = plan.filter(new[selection.mask])
        kept, before = Unknown(0, 0.5, 1), stage
        stage = Stage([stage], [], lambda scenario: scenario.rows(before) * kept(scenario))
    if selection.order:
        plan = plan.sort(ordering(key._replace(expr=new[key.expr]) for key in selection.order))
        stage.work.append(Work("sort", polars=0, gpu=1))
    return Relation(plan, columns, stage, classes)


@node_handler("HStack")
def _with_columns(context: Context, node: Node, source: Relation) -> Relation:
    scope = context.scope(source, node.inputs[0])
    added = {
        name: whole(in_place(scope, term), "A column")
        for name, term in outputs(scope, node.view.exprs).items()
    }
    if not source.columns:
        raise DeclinedError("Columns are added to a frame that has none")
    return _projected(context, source, scope, node, source.columns | added)


@node_handler("Select")
def _select(context: Context, node: Node, source: Relation) -> Relation:
    if not node.view.expr:
        raise DeclinedError("It selects no column")
    try:
        return _aggregate(context, node, source)
    except HasRowsError:
        scope = context.scope(source, node.inputs[0])
    terms = outputs(scope, node.view.expr)
    if len({term.selection for term in terms.values() if not term.is_scalar}) > 1:
        terms = {name: in_place(scope, term) for name, term in terms.items()}
    return _projected(
        context, source, scope, node, terms, common_selection(terms.values()) or ALL_ROWS
    )


def _aggregate(context: Context, node: Node, source: Relation) -> Relation:
    scope = context.scope(source, node.inputs[0])
    reduction = Reduction.of(scope, [])
    terms = outputs(reduction, node.view.expr)
    columns = stored_columns(reduction.rows, terms)
    if not reduction.aggregates:
        reduction.aggregate("count")
    aggregates = reduction.outputs(scope.rows.row_wise(reduction.operands()))
    plan = scope.rows.above(source.step).aggregate(aggregates)
    source.stage.of_output = [
        work._replace(polars=_ONLY_AGGREGATED * work.polars) for work in source.stage.of_output
    ]
    passes = Work("aggregate", polars=0, gpu=reduction.passes())
    stage = after(source, scope, lambda _: 1, passes)
    return Relation(reduction.rows.above(plan), columns, stage, frozenset(scope.classes), height=1)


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
    scope.rows.work.append(Work("rowwise", 0, 0.5 + kept.expr.size / 40))
    columns = with_origins(reads, source.columns) if reads.kind == "Scan" else source.columns
    sampled = Predicate(context.plan, Formula(predicate, columns, kept.expr), context.computed)
    selectivity, scattered = Selectivity(sampled), Scattered(sampled)
    source.stage.work = [
        work._replace(disorder=scattered)
        if work.disorder and work.cost_key.startswith("scan")
        else work
        for work in source.stage.work
    ]
    stage = after(
        source, scope, lambda scenario: scenario.rows(source.stage) * selectivity(scenario)
    )
    # A filter is calibrated on rows of 16 bytes, with a selectivity of one half.
    stage.of_output = [Work("filter", polars=source.width / 8, gpu=source.width / 8)]
    if restrict:
        restricted = restrict(scope.rows, kept.expr)
    else:
        shared = scope.rows.row_wise([kept.expr]) if scope.rows.conditions else {}
        restricted = scope.rows.above(source.step).filter(shared.get(kept.expr, kept.expr))
    classes = frozenset([*scope.classes, "rowwise"])
    return Relation(restricted, columns, stage, classes, sorted_by=source.sorted_by)
