"""Group-by, unique and sort."""

from dataclasses import replace

from arrowmetal.polars_engine._ir import DeclinedError, Node, check_fields
from arrowmetal.polars_engine.placement._samples import Disorder, GroupCardinality
from arrowmetal.polars_engine.placement._work import Stage, Work
from arrowmetal.polars_engine.translate._projections import outputs
from arrowmetal.polars_engine.translate._relation import (
    Context,
    Relation,
    after,
    node_handler,
    stored_columns,
    unpack,
    whole,
)
from arrowmetal.polars_engine.translate._scope import Reduction, Scope
from arrowmetal.polars_engine.translate._selections import sort_keys
from arrowmetal.polars_engine.translate._term import (
    ALL_ROWS,
    ROW_NUMBER,
    Key,
    Selection,
    Term,
    ordering,
)
from arrowmetal.polars_engine.translate._windows import partition_key

_KEEP = {"first": "first", "any": "first", "last": "last", "none": "none"}
# Past this many rows a top-k is no cheaper than a sort.
_MAX_TOP = 100_000


def cost_key(name: str, keys: list[Term]) -> str:
    return f"{name}:string" if any(key.stored in ("str", "binary") for key in keys) else name


def _by_groups(
    node: Node, source: Relation, scope: Scope, keys: list[Term], polars: float, gpu: float
) -> Stage:
    """`polars` and `gpu` are multiples of a sum by one key."""
    groups, more = GroupCardinality(keys, node.label), 0.5 * (len(keys) - 1)
    work = Work(cost_key("group_by", keys), polars + more, gpu + more, groups, Disorder(keys[0]))
    return after(
        source, scope, lambda scenario: min(groups(scenario), scenario.rows(source.stage)), work
    )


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
    reduction = Reduction.of(scope, [])
    columns |= stored_columns(reduction.rows, outputs(reduction, view.aggs))
    if not reduction.aggregates:
        scope.classes.add("distinct")
    listed, first_rows = _listed_rows(reduction), None
    if view.maintain_order:
        number = scope.aggregate("min", ROW_NUMBER) if listed.mask else ROW_NUMBER
        first_rows = reduction.aggregate("min", number)

    mask, order = [listed.mask] if listed.mask else [], [key.expr for key in listed.order]
    new = scope.rows.row_wise([*reduction.operands(), *mask, *order])
    plan = scope.rows.above(source.step)
    if listed.mask:
        plan = plan.filter(new.get(listed.mask, listed.mask))
    if listed.order:
        plan = plan.sort(
            ordering(key._replace(expr=new.get(key.expr, key.expr)) for key in listed.order)
        )
    plan = plan.group_by(
        [(key.column_name or "", key) for key in scope.keys], reduction.outputs(new)
    )
    plan = reduction.rows.above(plan.any_order())
    polars = 0.8 if reduction.aggregates else 0.6
    stage = _by_groups(
        node, source, scope, list(keys.values()), polars, 0.5 + reduction.passes() / 2
    )
    stage.of_output = reduction.rows.work
    if first_rows:
        plan = plan.sort(ordering([Key(first_rows)]))
        stage.of_output.append(Work("sort", polars=0, gpu=1))
    return Relation(plan, columns, stage, frozenset(scope.classes)).sliced(
        context, view.options.slice
    )


@node_handler("Distinct")
def _distinct(context: Context, node: Node, source: Relation) -> Relation:
    keep, subset, _, cut = unpack(node.view.options, 4, "unique")
    scope = context.scope(source, node.inputs[0])
    keys = [scope.column(name) for name in (source.columns if subset is None else subset)]
    if keep not in _KEEP or not keys:
        raise DeclinedError("A unique has no columns, or keeps rows in an unknown way")
    plan = source.step.unique([*dict.fromkeys(map(partition_key, keys))], _KEEP[keep])
    stage = _by_groups(node, source, scope, keys, polars=0.6, gpu=1.2)
    return Relation(plan, source.columns, stage, source.classes | {"distinct"}).sliced(context, cut)


@node_handler("Sort")
def _sort(context: Context, node: Node, source: Relation) -> Relation:
    """The plan's sort is stable, so it serves `maintain_order` too."""
    view, scope = node.view, context.scope(source, node.inputs[0])
    _, nulls_last, descending = unpack(view.sort_options, 3, "sort")
    terms = [whole(scope.term(expr.node), "A key") for expr in view.by_column]
    if not terms:
        raise DeclinedError("A sort has no keys")
    keys = sort_keys(scope, terms, descending, nulls_last)
    plan = scope.rows.above(source.step).sort(ordering(keys))
    if view.slice is not None and view.slice[0] >= 0 and sum(view.slice[:2]) <= _MAX_TOP:
        shape, work = "top_k", Work("top_k", polars=1, gpu=len(keys))
        if cost_key("sort", terms) != "sort":
            work = Work("sort:string", polars=0.05, gpu=1)
    else:
        # Calibration times a sort of one key of 8 bytes, and of one key with rows of 20 bytes.
        name = cost_key("sort" if len(source.columns) == 1 else "sort:rows", terms)
        amount = 1 if name == "sort" else 0.6 + source.width / 50
        more = 0.5 * (len(keys) - 1)
        name = name.replace(":rows:", ":")
        shape, work = "sort", Work(name, amount, amount + more, disorder=Disorder(terms[0]))
    stage = after(source, scope, None, work)
    result = replace(source, step=plan, stage=stage, table=None, sorted_by=keys[0])
    return replace(result, classes=frozenset([*scope.classes, shape])).sliced(context, view.slice)
