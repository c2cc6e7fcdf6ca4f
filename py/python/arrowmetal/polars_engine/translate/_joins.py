"""Joins."""

from dataclasses import dataclass
from functools import reduce

from arrowmetal._native import Expr, Plan
from arrowmetal.polars_engine import _versions
from arrowmetal.polars_engine._assumptions import VALIDATION
from arrowmetal.polars_engine._ir import DeclinedError, Node
from arrowmetal.polars_engine.translate._as_of import as_of
from arrowmetal.polars_engine.translate._logic import COMPARISONS, compare, operator_name
from arrowmetal.polars_engine.translate._projections import filtered
from arrowmetal.polars_engine.translate._relation import (
    Context,
    Relation,
    node_handler,
    stored_columns,
    unpack,
)
from arrowmetal.polars_engine.translate._rows import Rows
from arrowmetal.polars_engine.translate._scope import refuse
from arrowmetal.polars_engine.translate._sides import Side, side
from arrowmetal.polars_engine.translate._term import TRUE, Key, Term, form, ordering

KINDS = ("inner", "left", "right", "full", "semi", "anti", "cross", "asof")
_INNER, _OUTER = ("inner", "cross"), ("left", "right", "full")
# The sides by whose rows the result is sorted.
_ORDERS = {"none": (), "left": (0, 1), "left_right": (0, 1), "right": (1, 0), "right_left": (1, 0)}


@dataclass
class _Pairing:
    """Makes the step of any join but an as-of one."""

    kind: str
    left: Side
    right: Side
    nulls_equal: bool
    has_keys: bool
    is_unordered: bool

    def joined(self, predicate: Expr | None = None) -> Plan:
        on = [*zip(self.left.keys, self.right.keys, strict=True)] if self.has_keys else []
        if not (predicate or on or self.kind == "cross"):
            predicate = TRUE
        nulls_equal = self.nulls_equal and self.has_keys
        joined = self.left.step.join(
            self.right.step, self.kind, on, nulls_equal=nulls_equal, predicate=predicate
        )
        # Programs rely on the order of Polars' other joins, although it promises none.
        return joined.any_order() if self.is_unordered else joined

    def restricted(self, rows: Rows, condition: Expr) -> Plan:
        """The join whose pairs must also meet `condition`, which may read what `rows` adds."""
        if rows.adds_nothing and condition.is_row_wise:
            return self.joined(condition)
        if self.kind not in _INNER:
            raise DeclinedError(
                f"The condition of a {self.kind} join reads more than a pair of rows"
            )
        return rows.above(self.joined()).filter(condition)


@node_handler("Join")
def _join(context: Context, node: Node, *inputs: Relation) -> Relation:
    view = node.view
    how, nulls_equal, cut, suffix, coalesces, order = unpack(view.options, 6, "a join")
    kind, *settings = [how] if isinstance(how, str) else how
    kind, predicate = kind.lower(), _versions.join_predicate(view)
    is_unordered = kind in ("inner", "iejoin")
    if kind == "iejoin":
        kind = "cross"
    elif kind not in KINDS or order not in _ORDERS:
        raise DeclinedError(f"A join of the kind `{kind}` is not translated")
    # With these, the keys are the operands of inequalities.
    operators = [option for option in settings if str(option).startswith("Operator.")]
    is_understood = kind in _INNER or (kind in _OUTER and not coalesces)
    if kind != "asof" and settings and not (is_understood and (operators or predicate is not None)):
        raise DeclinedError(f"A {kind} join on a condition other than equality is not translated")
    has_keys = bool(view.left_on) and not operators
    # Before 2.2, an outer join on conditions looks like a plain one. With one inequality it has
    # keys, and the test of validation declines it.
    if not (has_keys or settings or kind == "cross"):
        raise DeclinedError(f"Polars does not show the condition of this {kind} join")
    if has_keys and kind not in ("cross", "asof"):
        context.plan.assume_no(VALIDATION)

    sorted_by = _ORDERS[order] if kind in _INNER + _OUTER else ()
    if kind == "left" and sorted_by == (0, 1):
        sorted_by = ()  # That is the order of the plan's left join.
    on = (view.left_on, view.right_on)
    left, right = sides = [
        side(context, *each, bool(sorted_by)) for each in zip(inputs, node.inputs, on, strict=True)
    ]
    for a, b in zip(left.keys, right.keys, strict=True):
        if a.dtype != b.dtype or a.dtype.is_nested():
            raise refuse("a join", a, b)
    pairing = _Pairing(kind, left, right, nulls_equal, has_keys, is_unordered)
    if kind == "asof":
        paired = as_of(context, left, right, settings)
        by = settings[4] or []
        right.columns = {name: term for name, term in right.columns.items() if name not in by}
    else:
        paired = pairing.joined()

    classes = inputs[0].classes | inputs[1].classes | {f"join:{kind}"}
    result = Relation(paired, {}, classes)
    scope = context.scope(result, node)
    columns = _columns(kind, left, right, suffix, coalesces)
    result = result._replace(columns=stored_columns(scope.rows, columns))
    if operators:
        comparisons = (COMPARISONS[operator_name(op)] for op in operators)
        operands = zip(comparisons, left.keys, right.keys, strict=True)
        tests = [compare(scope, *each) for each in operands]
        condition = reduce(lambda a, b: form("and", a, b), tests)
        result = result._replace(step=pairing.restricted(scope.rows, condition))
    else:
        result = result._replace(step=scope.rows.above(paired))
    if predicate is not None:
        is_residual = not operators and scope.rows.adds_nothing
        if not is_residual and kind not in _INNER:
            raise DeclinedError(f"A {kind} join on two kinds of condition is not translated")
        restrict = pairing.restricted if is_residual else None
        result = filtered(context, result, node, predicate.node, restrict)
    if sorted_by:
        numbers = filter(None, (sides[at].number for at in sorted_by))
        keys = ordering(Key(number, nulls_last=True) for number in numbers)
        result = result._replace(step=result.step.sort(keys))
    return result.sliced(context, cut)


def _columns(kind: str, left: Side, right: Side, suffix: str, coalesces: bool) -> dict[str, Term]:
    columns, others = dict(left.columns), dict(right.columns)
    if kind in ("semi", "anti"):
        return columns
    # An as-of join keeps a right key that has a name of its own.
    if coalesces and kind != "cross" and (kind != "asof" or left.key_names == right.key_names):
        named = ([name for name in side.key_names if name] for side in (left, right))
        if kind in ("full", "right") and any(len(set(name)) < len(name) for name in named):
            raise DeclinedError("A join coalesces a key that it uses twice")
        for name, other in zip(left.key_names, right.key_names, strict=True):
            if name is None or other is None:
                raise DeclinedError("A join coalesces keys that are computed")
            if kind == "full":
                a, b = left.columns[name], right.columns[other]
                columns[name] = Term(form("coalesce", a, b), a.dtype)
            columns.pop(name, None) if kind == "right" else others.pop(other, None)
    return columns | {
        name + suffix if name in columns else name: term for name, term in others.items()
    }
