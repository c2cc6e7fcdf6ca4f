"""Joins."""

from collections.abc import Callable
from dataclasses import replace

from arrowmetal.polars_engine import _versions
from arrowmetal.polars_engine._ir import DeclinedError, Node
from arrowmetal.polars_engine._types import width
from arrowmetal.polars_engine.placement._matches import Matches
from arrowmetal.polars_engine.placement._samples import Disorder
from arrowmetal.polars_engine.placement._work import Scenario, Stage, Work
from arrowmetal.polars_engine.translate._as_of import as_of
from arrowmetal.polars_engine.translate._grouping import figure
from arrowmetal.polars_engine.translate._logic import COMPARISONS, compare, operator_name
from arrowmetal.polars_engine.translate._projections import filtered
from arrowmetal.polars_engine.translate._relation import (
    Context,
    Relation,
    node_handler,
    stored_column,
    unpack,
)
from arrowmetal.polars_engine.translate._rows import step
from arrowmetal.polars_engine.translate._scope import refuse
from arrowmetal.polars_engine.translate._sides import Side, names_of, side
from arrowmetal.polars_engine.translate._term import Key, Term, form

KINDS = ("inner", "left", "right", "full", "semi", "anti", "cross", "asof")
# The sides by whose rows the result is sorted.
_ORDERS = {"none": (), "left": (0, 1), "left_right": (0, 1), "right": (1, 0), "right_left": (1, 0)}


@node_handler("Join")
def _join(context: Context, node: Node, *inputs: Relation) -> Relation:
    view = node.view
    how, nulls_equal, cut, suffix, coalesces, order = unpack(view.options, 6, "a join")
    kind, *settings = [how] if isinstance(how, str) else how
    kind, predicate = kind.lower(), _versions.join_predicate(view)
    if kind == "iejoin":
        kind = "cross"
    elif kind not in KINDS or order not in _ORDERS:
        raise DeclinedError(f"A join of the kind `{kind}` is not translated")
    elif kind != "asof" and settings and (kind not in ("inner", "cross") or predicate is None):
        raise DeclinedError(f"A {kind} join on a condition other than equality is not translated")
    if kind not in ("cross", "asof") and context.plan.validates_a_join:
        raise DeclinedError("Polars may have to validate the keys of a join")

    sorted_by = _ORDERS[order] if kind in ("inner", "left", "right", "full", "cross") else ()
    on = (view.left_on, view.right_on)
    left, right = sides = [
        side(context, *own, bool(sorted_by)) for own in zip(inputs, node.inputs, on, strict=True)
    ]
    for a, b in zip(left.keys, right.keys, strict=True):
        if a.dtype != b.dtype or a.dtype.is_nested():
            raise refuse("a join", a, b)
    if kind == "asof":
        own = as_of(context, left, right, settings)
        by = settings[4] or []
        right.columns = {name: term for name, term in right.columns.items() if name not in by}
    elif kind == "cross":
        own = step("join", left.step, right.step, how=kind)
    else:
        keys = {"left_on": names_of(left.keys), "right_on": names_of(right.keys)}
        own = step("join", left.step, right.step, how=kind, nulls_equal=nulls_equal, **keys)
        # Programs rely on the order of Polars' other joins, although it promises none.
        own = step("any_order", own) if kind == "inner" else own

    classes = inputs[0].classes | inputs[1].classes | {f"join:{kind}"}
    result = Relation(own, {}, _stage(kind, inputs, sides), classes)
    scope = context.scope(result, node)
    columns = _columns(kind, left, right, suffix, coalesces)
    result = replace(result, columns={k: stored_column(scope.rows, v) for k, v in columns.items()})
    tests = []
    if kind == "cross":
        operators = [own for own in settings if str(own).startswith("Operator.")]
        for op, a, b in zip(operators, left.keys, right.keys, strict=True):
            tests.append(compare(scope, COMPARISONS[operator_name(op)], a, b))
    own = scope.rows.above(own)
    for test in tests:
        own = step("filter", own, predicate=test)
    result = replace(result, step=own)
    if predicate is not None:
        result = filtered(context, result, node, predicate.node)
    if sorted_by:
        by = [Key(sides[at].number or "", nulls_last=True).json() for at in sorted_by]
        result = replace(result, step=step("sort", result.step, by=by))
        result.stage.of_output.append(Work("sort:rows", polars=0, gpu=1))
    return result.sliced(context, cut)


def _columns(kind: str, left: Side, right: Side, suffix: str, coalesces: bool) -> dict[str, Term]:
    columns, others = dict(left.columns), dict(right.columns)
    if kind in ("semi", "anti"):
        return columns
    # An as-of join keeps a right key that has a name of its own.
    if coalesces and kind != "cross" and (kind != "asof" or left.key_names == right.key_names):
        named = ([own for own in side.key_names if own] for side in (left, right))
        if kind in ("full", "right") and any(len(set(own)) < len(own) for own in named):
            raise DeclinedError("A join coalesces a key that it uses twice")
        for own, other in zip(left.key_names, right.key_names, strict=True):
            if own is None or other is None:
                raise DeclinedError("A join coalesces keys that are computed")
            if kind == "full":
                a, b = left.columns[own], right.columns[other]
                columns[own] = Term(form("coalesce", a, b), a.dtype)
            columns.pop(own, None) if kind == "right" else others.pop(other, None)
    return columns | {
        name + suffix if name in columns else name: term for name, term in others.items()
    }


def _stage(kind: str, inputs: tuple[Relation, ...], sides: list[Side]) -> Stage:
    def same(relation: Relation) -> Callable[[Scenario], float]:
        return lambda guess: guess.rows(relation.stage)

    stages = [
        Stage([own.stage], each.work, same(own)) for own, each in zip(inputs, sides, strict=True)
    ]
    matches = Matches(sides[0].keys, sides[1].keys)

    def size(guess: Scenario) -> float:
        return matches.rows(kind, guess, *map(guess.rows, stages))

    def build(guess: Scenario) -> float:
        return min(map(guess.rows, stages))

    columns = sides[:1] if kind in ("semi", "anti") else sides
    row = sum(width(term.dtype) for each in columns for term in each.columns.values())
    stage = Stage(stages, [], size, [Work("filter", polars=row / 16, gpu=row / 16)])
    if kind == "asof":
        stage.work = [Work("filter", polars=1, gpu=0), Work("join", polars=0, gpu=2)]
    elif kind != "cross":
        keys, amount = sides[0].keys, 0.5 + 0.5 * len(sides[0].keys)
        # The figure includes a result of 20 bytes a row.
        stage.work = [Work(figure("join", keys), 0.6 * amount, amount, build, Disorder(keys[0]))]
    return stage
