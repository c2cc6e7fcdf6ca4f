"""Nodes that put frames together, or reshape one."""

import polars as pl

from arrowmetal._native import Plan
from arrowmetal.polars_engine._ir import DeclinedError, Node
from arrowmetal.polars_engine._types import WHOLE, is_category, stored
from arrowmetal.polars_engine.translate._casts import convert
from arrowmetal.polars_engine.translate._relation import (
    Context,
    Relation,
    node_handler,
    stored_columns,
    unpack,
)
from arrowmetal.polars_engine.translate._scope import Scope
from arrowmetal.polars_engine.translate._selections import sort_keys
from arrowmetal.polars_engine.translate._term import (
    ALL_ROWS,
    ROW_NUMBER,
    STRING,
    Key,
    Term,
    cast,
    cast_checked,
    col,
    constant,
    form,
    literal,
    ordering,
)
from arrowmetal.polars_engine.translate._windows import place


def _stacked(context: Context, parts: list[Relation], schema: dict[str, pl.DataType]) -> Relation:
    types = [{name: term.dtype for name, term in part.columns.items()} for part in parts]
    if not schema or any(part_schema != schema for part_schema in types):
        raise DeclinedError("The frames to concatenate differ in their columns, or have none")
    names = {name: context.names.fresh() for name in schema}
    inputs = [
        part.step.select([(plan_name, part.columns[name]) for name, plan_name in names.items()])
        for part in parts
    ]
    heights = [part.height for part in parts]
    return Relation(
        Plan.concat(inputs),
        {name: Term(col(plan_name), schema[name]) for name, plan_name in names.items()},
        frozenset().union(*(part.classes for part in parts)),
        None if None in heights else sum(filter(None, heights)),
    )


@node_handler("Union")
def _union(context: Context, node: Node, *parts: Relation) -> Relation:
    return _stacked(context, list(parts), context.plan.schema(node)).sliced(
        context, node.view.slice
    )


@node_handler("MergeSorted")
def _merge_sorted(context: Context, node: Node, *parts: Relation) -> Relation:
    names = [node.view.key] if isinstance(node.view.key, str) else node.view.key

    def order(scope: Scope) -> list[Key]:
        return list(sort_keys(scope, [scope.column(name) for name in names], [False], [False]))

    def in_order(part: Relation) -> Relation:
        """A sort equals Polars' merge only if the rows ascend, with nulls first."""
        scope = context.scope(part, node)
        is_in_place = form("eq", place(scope, ALL_ROWS, *order(scope)), ROW_NUMBER)
        return part._replace(step=scope.rows.above(part.step).assertion(is_in_place))

    both = _stacked(context, list(map(in_order, parts)), context.plan.schema(node))
    scope = context.scope(both, node)
    keys = ordering(order(scope))
    plan = scope.rows.above(both.step).sort(keys)
    return both._replace(step=plan, classes=both.classes | {"sort"})


@node_handler("HConcat")
def _side_by_side(context: Context, node: Node, *parts: Relation) -> Relation:
    """A full join on the rows' numbers, which pads the shorter frames with nulls.

    SQL's scalar subqueries are frames of one row that is repeated.
    """
    _, is_strict, repeats_one_row = unpack(node.view.options, 3, "a horizontal concat")
    if not all(part.columns for part in parts):
        raise DeclinedError("A frame to concatenate has no columns")
    number, present, joined = context.names.fresh(), [], None
    columns: dict[str, Term] = {}
    may_repeat, repeated = repeats_one_row and any(part.height != 1 for part in parts), []
    for part in parts:
        values = [term.expr for term in part.columns.values()]
        if may_repeat and part.height == 1:
            row, new = context.names.renamed(part.step, values)
            repeated.append(row)
        else:
            numbered, new = context.names.renamed(part.step, [ROW_NUMBER, *values])
            numbered = numbered.with_columns([(number, new[ROW_NUMBER])])
            on = [(col(number), col(number))]
            joined = joined.join(numbered, "full", on) if joined else numbered
            present.append(form("is_valid", new[ROW_NUMBER]))
        if part.height == 1 and repeats_one_row:
            lists = context.names.lists
            lists |= {new[value]: lists[value] for value in values if value in lists}
        columns |= {name: Term(new[term.expr], term.dtype) for name, term in part.columns.items()}
    assert joined is not None
    if len(present) > 1:
        for is_present in present if is_strict or repeats_one_row else ():
            joined = joined.assertion(is_present)
        joined = joined.sort(ordering([Key(col(number))]))
    for row in repeated:
        joined = joined.join(row, "cross", [])
    return Relation(joined, columns, frozenset().union(*(part.classes for part in parts)))


@node_handler("MapFunction")
def _map(context: Context, node: Node, source: Relation) -> Relation:
    match node.view.function:
        case ("rechunk",) | ("hint_sorted", _):
            return source
        case ("row_index", name, offset):
            scope, dtype = context.scope(source, node), context.plan.schema(node)[name]
            # Polars raises unless the number after the last fits too.
            following = form("add", ROW_NUMBER, literal(offset, "i64"))
            number = form("sub", cast_checked(following, stored(dtype)), 1)
            columns = stored_columns(scope.rows, {name: Term(number, dtype)}) | source.columns
            plan = scope.rows.above(source.step)
            return source._replace(step=plan, columns=columns)
        case ("explode", [name], keep_empty, keep_null):
            return _explode(context, node, source, name, keep_empty, keep_null)
        case ("unpivot", index, on, variable, value) if on:
            return _unpivot(context, node, source, index, on, (variable, value))
        case (name, *_):
            raise DeclinedError(f"This form of `{name}` is not translated")
    raise DeclinedError("The function is unknown")


def _explode(
    context: Context, node: Node, source: Relation, name: str, keep_empty: bool, keep_null: bool
) -> Relation:
    dtype = context.plan.schema(node)[name]
    lists = source.columns[name]
    is_flat = not dtype.is_nested() and not is_category(dtype) and not isinstance(dtype, pl.Null)
    if not lists.dtype.is_nested() or not is_flat or stored(dtype) == WHOLE:
        raise DeclinedError("Only lists of numbers, times and strings are exploded")
    # Another of the frame's columns may be the same one in the plan.
    copy, items = context.names.fresh(), context.names.fresh()
    plan = source.step.with_columns([(copy, lists)]).explode(copy, keep_empty, keep_null)
    plan = plan.with_columns([(items, cast(col(copy), stored(dtype)))])
    columns = source.columns | {name: Term(col(items), dtype)}
    return Relation(plan, columns, source.classes | {"rowwise"})


def _unpivot(
    context: Context,
    node: Node,
    source: Relation,
    index: list[str],
    on: list[str],
    names: tuple[str, str],
) -> Relation:
    schema, parts = context.plan.schema(node), []
    for name in on:
        scope = context.scope(source, node.inputs[0])
        terms = {column_name: scope.column(column_name) for column_name in index}
        terms[names[0]] = constant(name, STRING)
        terms[names[1]] = convert(scope, scope.column(name), schema[names[1]])
        columns = stored_columns(scope.rows, terms)
        parts.append(source._replace(step=scope.rows.above(source.step), columns=columns))
    return _stacked(context, parts, schema)
