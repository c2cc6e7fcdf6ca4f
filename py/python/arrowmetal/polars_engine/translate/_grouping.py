"""Group-by, unique and sort."""

import math

from arrowmetal.polars_engine._ir import DeclinedError, Node, check_fields
from arrowmetal.polars_engine.translate._projections import outputs
from arrowmetal.polars_engine.translate._relation import (
    Context,
    Relation,
    node_handler,
    stored_columns,
    unpack,
    whole,
)
from arrowmetal.polars_engine.translate._scope import Reduction
from arrowmetal.polars_engine.translate._selections import sort_keys
from arrowmetal.polars_engine.translate._term import ALL_ROWS, ROW_NUMBER, Key, Selection, ordering
from arrowmetal.polars_engine.translate._windows import partition_key

_KEEP = {"first": "first", "any": "first", "last": "last", "none": "none"}
# Past this many rows a top-k is no cheaper than a sort.
_MAX_TOP = 100_000


def _listed_rows(reduction: Reduction) -> Selection:
    """Lists of some rows, or in an order of their own, are made by grouping only those."""
    if reduction.listed <= {ALL_ROWS}:
        return ALL_ROWS
    if len(reduction.listed) > 1 or any(
        aggregate[0] != "list" for aggregate in reduction.aggregates
    ):
        raise DeclinedError("A list of filtered or sorted rows is beside other aggregates")
    return next(iter(reduction.listed))


@node_handler("GroupBy")
def _group_by(context: Context, node: Node, source: Relation) -> Relation:
    view, scope = node.view, context.scope(source, node.inputs[0])
    check_fields(view.options)
    if view.options.dynamic or view.options.rolling:
        raise DeclinedError("Rolling and dynamic groups are not translated")
    keys = outputs(scope, view.keys)
    if all(key.is_scalar for key in keys.values()):
        raise DeclinedError("No key of the groups has a value for each row")
    columns = stored_columns(scope.rows, {name: whole(key, "A key") for name, key in keys.items()})
    scope.keys = tuple(dict.fromkeys(partition_key(key) for key in columns.values()))
    reduction = Reduction.of(scope)
    columns |= stored_columns(reduction.rows, outputs(reduction, view.aggs))
    if not reduction.aggregates:
        scope.classes.add("distinct")
    listed, first_rows = _listed_rows(reduction), None
    if view.maintain_order:
        number = scope.aggregate("min", ROW_NUMBER) if listed.mask else ROW_NUMBER
        first_rows = reduction.aggregate("min", number)

    new = scope.rows.row_wise([*reduction.operands(), *listed.exprs()])
    plan = listed.applied(scope.rows.above(source.step), new)
    named_keys = [(key.column_name or "", key) for key in scope.keys]
    plan = reduction.rows.above(plan.group_by(named_keys, reduction.outputs(new)).any_order())
    if first_rows:
        plan = plan.sort(ordering([Key(first_rows)]))
    return Relation(plan, columns, frozenset(scope.classes)).sliced(context, view.options.slice)


@node_handler("Distinct")
def _distinct(context: Context, node: Node, source: Relation) -> Relation:
    keep, subset, _, cut = unpack(node.view.options, 4, "unique")
    scope = context.scope(source, node.inputs[0])
    keys = [scope.column(name) for name in (source.columns if subset is None else subset)]
    if keep not in _KEEP or not keys:
        raise DeclinedError("A unique has no columns, or keeps rows in an unknown way")
    plan = source.step.unique([*dict.fromkeys(map(partition_key, keys))], _KEEP[keep])
    return Relation(plan, source.columns, source.classes | {"distinct"}).sliced(context, cut)


@node_handler("Sort")
def _sort(context: Context, node: Node, source: Relation) -> Relation:
    """The plan's sort is stable, so it serves `maintain_order` too."""
    view, scope = node.view, context.scope(source, node.inputs[0])
    is_stable, nulls_last, descending = unpack(view.sort_options, 3, "sort")
    terms = [whole(scope.term(expr.node), "A key") for expr in view.by_column]
    if not terms:
        raise DeclinedError("A sort has no keys")
    keys = sort_keys(scope, terms, descending, nulls_last)
    offset, length = (view.slice or (0, math.inf))[:2]
    # A short tail is a top-k in the opposite order, if ties may go to any row.
    is_tail = not is_stable and 0 < -offset <= min(length, _MAX_TOP)
    if is_tail:
        columns = scope.rows.columns([key.expr for key in keys])
        keys = [key._replace(expr=column) for key, column in zip(keys, columns, strict=True)]
    plan = scope.rows.above(source.step)
    if is_tail:
        opposite = (Key(key.expr, not key.descending, not key.nulls_last) for key in keys)
        plan = plan.sort(ordering(opposite)).slice(0, -offset)
    plan = plan.sort(ordering(keys))
    is_top = is_tail or (offset >= 0 and offset + length <= _MAX_TOP)
    classes = frozenset([*scope.classes, "top_k" if is_top else "sort"])
    result = source._replace(step=plan, classes=classes, table=None, sorted_by=keys[0])
    return result.sliced(context, (0, -offset) if is_tail else view.slice)
