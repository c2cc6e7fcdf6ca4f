"""Operators, comparisons, sets, and choices between values."""

import math
from functools import reduce
from typing import Any

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine._ir import DeclinedError
from arrowmetal.polars_engine._types import WHOLE, is_category, stored
from arrowmetal.polars_engine.translate._arithmetic import OPERATORS, arithmetic
from arrowmetal.polars_engine.translate._casts import STRICT, categories, convert, decoded, rescaled
from arrowmetal.polars_engine.translate._literals import members
from arrowmetal.polars_engine.translate._scope import (
    Scope,
    combined,
    elementwise,
    expression,
    function,
    refuse,
)
from arrowmetal.polars_engine.translate._subqueries import membership
from arrowmetal.polars_engine.translate._term import BOOLEAN, FALSE, Term, constant, form, literal

COMPARISONS = {"Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtEq": "le", "Gt": "gt", "GtEq": "ge"}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_BITWISE = {"And": "and", "Or": "or", "Xor": "xor", "LogicalAnd": "and", "LogicalOr": "or"}
# A larger set is a table, whose members Python never touches.
MAX_LITERALS = 64


def operator_name(op: object) -> str:
    return str(op).removeprefix("Operator.")


@expression("BinaryExpr")
def _binary(scope: Scope, node: int, view: Any) -> Term:
    operands = a, b = [scope.term(operand) for operand in (view.left, view.right)]
    op, out = operator_name(view.op), scope.dtype(node)
    scope.classes.add("rowwise")
    if op in OPERATORS:
        expr = arithmetic(scope, OPERATORS[op], a, b, out)
    elif op in COMPARISONS and isinstance(out, pl.Boolean):
        expr = compare(scope, COMPARISONS[op], a, b)
    elif op in ("EqValidity", "NotEqValidity"):
        expr = equal_or_both_null(scope, a, b)
        expr = expr if op == "EqValidity" else form("not", expr)
    elif op in _BITWISE and (out.is_integer() or isinstance(out, pl.Boolean)):
        name = _BITWISE[op]
        is_kleene = name != "xor" and isinstance(out, pl.Boolean)
        both = [convert(scope, term, out) for term in operands]
        expr = form(f"{name}_kleene" if is_kleene else f"bit_{name}", *both)
    else:
        raise refuse(op, a, b)
    return combined(expr, out, operands)


def compare(scope: Scope, op: str, a: Term, b: Term) -> Expr:
    if any(term.value is None or isinstance(term.dtype, pl.Null) for term in (a, b)):
        return literal(None, "bool")
    if a.is_literal and not b.is_literal:
        return compare(scope, _MIRRORED[op], b, a)
    a, b = _comparable(scope, a, b, is_ordered=op not in ("eq", "ne"))
    return _in_total_order(op, a, b) if a.dtype.is_float() else form(op, a, b)


def _comparable(scope: Scope, a: Term, b: Term, is_ordered: bool) -> tuple[Term, Term]:
    match a.dtype, b.dtype:
        case pl.Decimal(scale=left_scale), pl.Decimal(scale=other):
            scale = max(left_scale, other)
            return a.becomes(rescaled(a, left_scale, scale)), b.becomes(rescaled(b, other, scale))
        case pl.Enum(), pl.String() if b.is_literal and b.value in categories(a.dtype):
            return a, convert(scope, b, a.dtype)
        case pl.Categorical(), pl.String() if b.is_literal and not is_ordered:
            code = categories(a.dtype).index_of(b.value)
            return a, b.becomes(literal(-1 if code is None else code))
        case (pl.Categorical(), pl.String()) | (pl.String(), pl.Categorical()):
            return decoded(scope, a), decoded(scope, b)
        case pl.Categorical(), pl.Categorical() if is_ordered and a.dtype == b.dtype:
            return decoded(scope, a), decoded(scope, b)
    if (a.dtype == b.dtype and not a.dtype.is_nested()) or (
        a.dtype.is_integer() and b.dtype.is_integer()
    ):
        return a, b
    raise refuse("a comparison", a, b)


def _in_total_order(op: str, a: Term, b: Term) -> Expr:
    """NaN equals NaN, and exceeds every number."""
    if op in ("ne", "ge", "gt"):
        return form("not", _in_total_order({"ne": "eq", "ge": "lt", "gt": "le"}[op], a, b))
    if b.is_literal and not math.isnan(b.value):
        return form(op, a, b)
    a_nan, b_nan = form("is_nan", a), form("is_nan", b)
    by_nan = {"eq": form("and", a_nan, b_nan), "lt": form("and", form("not", a_nan), b_nan)}
    return form("or", form(op, a, b), by_nan.get(op, b_nan))


def equal_or_both_null(scope: Scope, a: Term, b: Term) -> Expr:
    both = form("and", form("is_null", a), form("is_null", b))
    return form("fill_null", compare(scope, "eq", a, b), both)


@elementwise("BooleanFunction.IsBetween")
def _is_between(scope: Scope, out: pl.DataType, operands: list[Term], closed: str) -> Expr:
    x, low, high = operands
    above = compare(scope, "ge" if closed in ("both", "left") else "gt", x, low)
    below = compare(scope, "le" if closed in ("both", "right") else "lt", x, high)
    return form("and_kleene", above, below)


@function("BooleanFunction.IsIn")
def _is_in(scope: Scope, out: pl.DataType, nodes: list[int], nulls_equal: bool) -> Term:
    x, given = scope.term(nodes[0]), scope.plan.expression(nodes[1])
    scope.classes.add("rowwise")
    if type(given).__name__ == "Column" or getattr(given, "name", None) == "first":
        lists = scope.term(nodes[1])
        if lists.expr in scope.rows.names.lists:
            return membership(scope, x, lists, nulls_equal)
    items = members(scope.plan, nodes[1])
    if isinstance(x.dtype, pl.Categorical) and isinstance(items.dtype, pl.String):
        x = decoded(scope, x)
    if items.dtype != x.dtype or isinstance(x.dtype, pl.Null | pl.Int128):
        raise refuse("is_in", x, items)
    if len(items) > MAX_LITERALS:
        x = _computed_once(scope, x)
        found = scope.rows.is_among(x.expr, items)
    else:
        type_name, values = x.stored, items.to_physical().to_list()
        found = form("is_in", x, *[literal(item, type_name) for item in values if item is not None])
    if_null = literal(items.has_nulls() if nulls_equal else None, "bool")
    # Unlike `if_else`, these are conditions that a file's reader and the estimator understand.
    return x.becomes(form("or_kleene", found, form("and_kleene", form("is_null", x), if_null)), out)


def _computed_once(scope: Scope, x: Term) -> Term:
    """For the key of a look-up, which a later step reads too."""
    return x._replace(expr=scope.rows.columns([x.expr])[0])


def _as_members_of(items: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Casts the set's items to `dtype`, only where Polars' own cast cannot change any of them."""
    is_plain = not (dtype.is_nested() or is_category(dtype))
    if is_plain and (items.dtype == dtype or (items.dtype.is_integer() and dtype.is_integer())):
        cast_items = items.cast(dtype, strict=False)
        if cast_items.null_count() == items.null_count():
            return cast_items
    raise refuse("replace", pl.Series(dtype=dtype), items)


def _mapped(scope: Scope, out: pl.DataType, nodes: list[int]) -> tuple[Term, Expr, Term]:
    """The operand, whether it is among the old values, and its new one."""
    x = _computed_once(scope, scope.term(nodes[0]))
    scope.classes.add("rowwise")
    old = _as_members_of(members(scope.plan, nodes[1]), x.dtype)
    new = _as_members_of(members(scope.plan, nodes[2]), out)
    if old.has_nulls() or len(old) != len(new) or not old.is_unique().all():
        raise DeclinedError("A `replace` does not pair distinct values with new ones")
    is_old = scope.rows.is_among(x.expr, old)
    return x, is_old, scope.rows.look_up(x, pl.DataFrame({"old": old, "new": new}))


@function("replace")
def _replace(scope: Scope, out: pl.DataType, nodes: list[int]) -> Term:
    x, is_old, new = _mapped(scope, out, nodes)
    return x.becomes(form("if_else", is_old, new, x))


@function("replace_strict")
def _replace_strict(scope: Scope, out: pl.DataType, nodes: list[int]) -> Term:
    x, is_old, new = _mapped(scope, out, nodes)
    if len(nodes) == 3:
        if x.is_uniform:
            scope.need_a_row("A single value is replaced")
        scope.rows.insist(form("or", is_old, form("is_null", x)))
        return x.becomes(new.expr, out)
    [default] = _all_as(scope, out, [scope.term(nodes[3])])
    if x.is_scalar and not default.is_scalar:
        raise DeclinedError("A single value has a column as its default")
    return combined(form("if_else", is_old, new, default), out, [x, default])


@function("dynamic_pred")
def _hint(scope: Scope, out: pl.DataType, nodes: list[int], identity: object) -> Term:
    """Translates the dynamic predicate by which a top-k hints at rows that it will not need."""
    return constant(True, BOOLEAN)


@elementwise("BooleanFunction.Not")
def _not(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    [x] = operands
    if isinstance(x.dtype, pl.Boolean) or (x.dtype.is_integer() and x.stored != WHOLE):
        return form("bit_not" if x.dtype.is_integer() else "not", x)
    raise refuse("not", x)


@elementwise("BooleanFunction.IsNull")
def _is_null(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return form("is_null", _flat(operands[0]))


@elementwise("BooleanFunction.IsNotNull")
def _is_not_null(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return form("is_valid", _flat(operands[0]))


def _flat(term: Term) -> Term:
    stored(term.dtype)
    return term


def _all_as(scope: Scope, out: pl.DataType, operands: list[Term]) -> list[Term]:
    """Polars has cast all but literals and nulls to the result's type."""
    stored(out)
    for term in operands:
        is_other = term.dtype != out and not term.is_literal and not isinstance(term.dtype, pl.Null)
        if is_other and not (term.dtype.is_numeric() and out.is_numeric()):
            raise refuse("a choice", *operands)
    return [convert(scope, term, out, STRICT) for term in operands]


@expression("Ternary")
def _when(scope: Scope, node: int, view: Any) -> Term:
    test, out = scope.term(view.predicate), scope.dtype(node)
    if not isinstance(test.dtype, pl.Boolean):
        raise refuse("when", test)
    scope.classes.add("rowwise")
    holds = test.becomes(form("fill_null", test, FALSE))
    branches = [
        _branch(scope, view.truthy, holds.becomes(form("not", holds))),
        _branch(scope, view.falsy, holds),
    ]
    return combined(form("if_else", holds, *_all_as(scope, out, branches)), out, [test, *branches])


def _branch(scope: Scope, node: int, is_skipped: Term) -> Term:
    """Polars hides the other rows from a row-wise branch that has one of SQL's quotients."""
    rows, checks = scope.rows, list[Expr]()
    outer, rows.branch_checks = rows.branch_checks, checks
    try:
        term = scope.term(node)
    finally:
        rows.branch_checks = outer
    for check in checks:
        if all(x.expr.is_row_wise and not x.is_scalar for x in (term, is_skipped)):
            check = form("or", is_skipped, check)
        (rows.insist if outer is None else outer.append)(check)
    return term


@elementwise("fill_null")
@elementwise("coalesce")
def _coalesce(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return form("coalesce", *_all_as(scope, out, operands))


def _fold(scope: Scope, name: str, operands: list[Term]) -> Expr:
    return reduce(
        lambda a, b: scope.rows.bounded(form(name, a, b)), (term.expr for term in operands)
    )


@elementwise("BooleanFunction.AllHorizontal")
def _all_horizontal(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _fold(scope, "and_kleene", [convert(scope, term, out) for term in operands])


@elementwise("BooleanFunction.AnyHorizontal")
def _any_horizontal(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _fold(scope, "or_kleene", [convert(scope, term, out) for term in operands])


def _integers(scope: Scope, name: str, out: pl.DataType, operands: list[Term]) -> list[Term]:
    """Polars folds columns in a tree that follows its threads, so floats would round otherwise."""
    if not (out.is_integer() or out.is_temporal()) or stored(out) == WHOLE:
        raise refuse(name, *operands)
    return [convert(scope, term, out) for term in operands]


@elementwise("sum_horizontal")
def _sum_horizontal(scope: Scope, out: pl.DataType, operands: list[Term], skip: bool) -> Expr:
    if out.is_temporal():
        raise refuse("sum_horizontal", *operands)
    terms = _integers(scope, "sum_horizontal", out, operands)
    return _fold(scope, "add", [x.becomes(form("fill_null", x, 0)) if skip else x for x in terms])


def _extreme(scope: Scope, test: str, operands: list[Term]) -> Expr:
    def pick(a: Expr, b: Term) -> Expr:
        return scope.rows.bounded(form("coalesce", form("if_else", form(test, a, b), a, b), a, b))

    return reduce(pick, operands[1:], operands[0].expr)


@elementwise("min_horizontal")
def _min_horizontal(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _extreme(scope, "le", _integers(scope, "min_horizontal", out, operands))


@elementwise("max_horizontal")
def _max_horizontal(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _extreme(scope, "ge", _integers(scope, "max_horizontal", out, operands))
