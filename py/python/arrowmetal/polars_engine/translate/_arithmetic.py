"""Arithmetic, as Polars' kernels do it."""

from typing import Any

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine import _versions
from arrowmetal.polars_engine._types import WHOLE, span, stored
from arrowmetal.polars_engine.translate._casts import (
    NULLING,
    WRAPPING,
    convert,
    in_unit,
    narrowed,
    rescaled,
    tick,
)
from arrowmetal.polars_engine.translate._literals import DAY, NANOSECONDS
from arrowmetal.polars_engine.translate._scope import Scope, combined, elementwise, refuse, selected
from arrowmetal.polars_engine.translate._term import (
    FLOAT64,
    INT64,
    TRUE,
    Term,
    form,
    literal,
    only_if,
)

OPERATORS = {
    "Plus": "+",
    "Minus": "-",
    "Multiply": "*",
    "TrueDivide": "/",
    "Divide": "/",
    "FloorDivide": "//",
    "Modulus": "%",
    "TruncDivide": "trunc_div",
}
_EXACT = {"+": "add", "-": "sub", "*": "mul"}
_DIVIDING = {"/": "floor_div", "//": "floor_div", "%": "floor_mod"}
_DIVIDING |= {"trunc_div": "div", "trunc_rem": "rem"}


def arithmetic(scope: Scope, op: str, a: Term, b: Term, out: pl.DataType) -> Expr:
    types = (a.dtype, b.dtype)
    if any(isinstance(dtype, pl.Null) for dtype in types) and not isinstance(out, pl.Null):
        return literal(None, stored(out))
    if any(dtype.is_temporal() for dtype in types):
        return _of_times(scope, op, a, b, out)
    if all(isinstance(dtype, pl.String) for dtype in types) and op == "+":
        return form("concat", a, b)
    if isinstance(out, pl.Decimal) and all(isinstance(dtype, pl.Decimal) for dtype in types):
        if op in ("//", "%") and not _versions.FLOORS_DECIMALS:
            raise refuse(op, a, b)
        if op not in _EXACT and not b.is_literal:
            scope.rows.insist(_is_divisible(a, b))
        return _of_decimals(op, a, b, out.scale)
    if all(dtype.is_numeric() or isinstance(dtype, pl.Boolean) for dtype in types):
        is_integer = out.is_integer() and stored(out) != WHOLE
        if is_integer or isinstance(out, pl.Float32 | pl.Float64):
            x, y = (convert(scope, term, out, WRAPPING) for term in (a, b))
            return _of_integers(op, x, y) if is_integer else _of_floats(scope, op, x, y)
    raise refuse(op, a, b)


def _is_divisible(a: Term, b: Term) -> Expr:
    divisor = selected(b, only_if(form("is_valid", a), b, WHOLE))
    return form("fill_null", form("ne", divisor, 0), TRUE)


def _of_integers(op: str, a: Term, b: Term) -> Expr:
    if op in _EXACT:
        return form(_EXACT[op], a, b)
    result = form(_DIVIDING[op], a, b)
    if b.is_literal and b.value:
        return result
    return only_if(form("ne", b, 0), result, a.stored)


def _of_floats(scope: Scope, op: str, a: Term, b: Term) -> Expr:
    """Beside a scalar Polars skips a zero and multiplies by a reciprocal, but not for one row."""

    def result(quotient: Expr) -> Expr:
        match op:
            case "/":
                return quotient
            case "//":
                return form("floor", quotient)
            case "%":
                return form("sub", a, form("mul", b, form("floor", quotient)))
            case "trunc_div":
                return form("trunc", quotient)
        raise refuse(op, a, b)

    plain = form(_EXACT[op], a, b) if op in _EXACT else result(form("div", a, b))
    # For `//`, a column that repeats one value is a column like any other.
    scalars = [term for term in (a, b) if term.is_uniform and (term.is_scalar or op != "//")]
    if len(scalars) != 1 or op == "*":
        return plain
    scalar, other = (a, b) if scalars[0] is a else (b, a)
    if op in _EXACT:
        if not (scalar.is_literal and scalar.value == 0):
            return plain
        shortcut = form("negate", b) if op == "-" and scalar is a else other.expr
    elif scalar is a or _has_exact_reciprocal(b.value):
        return plain
    else:
        shortcut = result(form("mul", a, _reciprocal(b)))
    is_one_row = scope.rows.is_one_row(other.selection.mask)
    if isinstance(is_one_row, bool):
        return plain if is_one_row else shortcut
    return form("if_else", is_one_row, plain, shortcut)


def _has_exact_reciprocal(value: Any) -> bool:
    return isinstance(value, float) and value.hex().lstrip("-")[:18] == "0x1.0000000000000p"


def _reciprocal(b: Term) -> Expr:
    if b.stored == "f64" and isinstance(b.value, float) and b.value:
        return literal(1 / b.value, "f64")
    return form("div", literal(1.0, b.stored), b)


def _of_decimals(op: str, a: Term, b: Term, scale: int) -> Expr:
    left_scale, other = (getattr(term.dtype, "scale") for term in (a, b))  # noqa: B009
    if op == "*":
        return rescaled(a.becomes(form("mul", a, b)), left_scale + other, scale)
    if op == "/":
        shift = scale - left_scale + other
        top, bottom = rescaled(a, 0, max(shift, 0)), rescaled(b, 0, max(-shift, 0))
        return form("quotient", top, bottom, "half_even")
    common = max(left_scale, other)
    x, y = rescaled(a, left_scale, common), rescaled(b, other, common)
    if op in _EXACT:
        return rescaled(a.becomes(form(_EXACT[op], x, y)), common, scale)
    whole = form("quotient", x, y, "trunc" if op.startswith("trunc") else "floor")
    if op in ("//", "trunc_div"):
        return rescaled(a.becomes(whole), 0, scale)
    return rescaled(a.becomes(form("sub", x, form("mul", y, whole))), common, scale)


def _of_times(scope: Scope, op: str, a: Term, b: Term, out: pl.DataType) -> Expr:
    match op, a.dtype, b.dtype:
        case "*", pl.Duration(), other if other.is_integer():
            return form("mul", a, convert(scope, b, INT64))
        case "*", other, pl.Duration() if other.is_integer():
            return form("mul", convert(scope, a, INT64), b)
        case "/", pl.Duration(), pl.Duration() if a.dtype == b.dtype:
            x, y = (convert(scope, term, FLOAT64) for term in (a, b))
            return _of_floats(scope, op, x, y)
        case ("+" | "-", pl.Date(), pl.Duration()) | ("+", pl.Duration(), pl.Date()):
            # Polars rounds nanoseconds in another way if they come first.
            if isinstance(out, pl.Date) and a.dtype != pl.Duration("ns"):
                unit = max(NANOSECONDS["us"], min(tick(a.dtype), tick(b.dtype)))
                moved = form(_EXACT[op], in_unit(a, unit), in_unit(b, unit))
                days = form("floor_div", moved, literal(DAY // unit, "i64"))
                return narrowed(scope, days, span("i64"), "i32", NULLING)
        case (
            ("+" | "-", pl.Datetime() | pl.Duration(), pl.Duration())
            | ("+", pl.Duration(), pl.Datetime())
            | ("-", pl.Date() | pl.Datetime(), pl.Date() | pl.Datetime())
            | ("-", pl.Time(), pl.Time())
        ):
            zones = {getattr(term.dtype, "time_zone", None) for term in (a, b)}
            if len(zones) == 1 or pl.Duration in (a.dtype, b.dtype):
                unit = tick(out)
                return form(_EXACT[op], in_unit(a, unit), in_unit(b, unit))
    raise refuse(op, a, b)


@elementwise("fused")
def _fused(scope: Scope, out: pl.DataType, operands: list[Term], name: str) -> Expr:
    """Polars rounds the product, whatever the name says."""
    a, b, c = operands

    def product(x: Term, y: Term) -> Term:
        return combined(arithmetic(scope, "*", x, y, out), out, [x, y])

    match name:
        case "fma":
            return arithmetic(scope, "+", product(a, b), c, out)
        case "fms":
            return arithmetic(scope, "-", product(a, b), c, out)
        case "fsm":
            return arithmetic(scope, "-", a, product(b, c), out)
    raise refuse(name, *operands)


def _register_sql_operators() -> None:
    for name, op in [("decimal_mul", "*"), ("decimal_div", "/")]:
        elementwise(name)(lambda s, out, terms, scale, *, op=op: _scaling(s, op, terms, out))
    for name, op in [("trunc_rem", "trunc_rem"), ("trunc_int_div", "trunc_div")]:
        elementwise(name)(
            lambda s, out, terms, *, op=op: _truncating(s, op, terms[0], terms[1], out)
        )


def _scaling(scope: Scope, op: str, operands: list[Term], out: pl.DataType) -> Expr:
    """SQL's product and quotient of decimals, which take an integer without a cast."""
    a, b = (convert(scope, x, pl.Decimal(38, 0)) if x.dtype.is_integer() else x for x in operands)
    checks = scope.rows.branch_checks
    is_plain = a.dtype.is_decimal() and b.dtype.is_decimal() and not b.is_literal
    if op == "/" and checks is not None and is_plain and isinstance(out, pl.Decimal):
        checks.append(_is_divisible(a, b))
        return _of_decimals(op, a, b.becomes(only_if(form("ne", b, 0), b, WHOLE)), out.scale)
    return arithmetic(scope, op, a, b, out)


def _truncating(scope: Scope, op: str, a: Term, b: Term, out: pl.DataType) -> Expr:
    if a.dtype.is_float() or b.dtype.is_float():
        raise refuse(op, a, b)
    return arithmetic(scope, op, a, b, out)


_register_sql_operators()
