"""Functions of numbers."""

import math
from functools import reduce

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine import _versions
from arrowmetal.polars_engine._types import WHOLE
from arrowmetal.polars_engine.translate._casts import STRICT, convert, rescaled, round_even
from arrowmetal.polars_engine.translate._scope import Scope, cast_to, elementwise, refuse
from arrowmetal.polars_engine.translate._term import (
    FALSE,
    FLOAT64,
    Operand,
    Term,
    form,
    literal,
    only_if,
    required,
)

_ROUNDINGS = {"half_to_even": "half_even", "half_away_from_zero": "half_away", "to_zero": "trunc"}
# Up to here a power of ten is exact, however it is computed.
_MAX_PLACES = 22


def is_float(term: Term) -> bool:
    return isinstance(term.dtype, pl.Float32 | pl.Float64)


def _is_integer(term: Term) -> bool:
    return term.dtype.is_integer() and term.stored != WHOLE


def _number(name: str, term: Term) -> Term:
    if is_float(term) or _is_integer(term) or isinstance(term.dtype, pl.Decimal):
        return term
    raise refuse(name, term)


def is_finite(x: Operand, type_name: str) -> Expr:
    return form("lt", form("abs", x), literal(math.inf, type_name))


@elementwise("abs")
def _abs(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    [x] = operands
    return form("abs", x if isinstance(out, pl.Duration) else _number("abs", x))


@elementwise("negate")
def _negate(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    [x] = operands
    if out.is_unsigned_integer():
        raise refuse("negate", x)
    return form("negate", x if isinstance(out, pl.Duration) else _number("negate", x))


@elementwise("sign")
def _sign(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    [x] = operands
    if is_float(x):
        return form("if_else", form("eq", x, literal(0.0, x.stored)), x, form("sign", x))
    if _is_integer(x):
        return form("sign", x)
    raise refuse("sign", x)


def _whole(x: Operand, type_name: str, rounding: str) -> Expr:
    if rounding == "half_even":
        return round_even(x, type_name)
    return form("round" if rounding == "half_away" else rounding, x)


def _rounded(out: pl.DataType, x: Term, places: int, rounding: str) -> Expr:
    if _is_integer(_number("round", x)):
        return x.expr
    if isinstance(x.dtype, pl.Decimal) and isinstance(out, pl.Decimal):
        scale, kept = x.dtype.scale, min(x.dtype.scale, places)
        return rescaled(x.becomes(rescaled(x, scale, kept, rounding)), kept, scale)
    if places == 0:
        return _whole(x, x.stored, rounding)
    if places > _MAX_PLACES:
        raise refuse(f"round to {places} places", x)
    power = literal(10.0**places, "f64")
    whole = _whole(form("mul", cast_to(x, FLOAT64), power), "f64", rounding)
    result = cast_to(form("div", whole, power), out)
    return form("if_else", is_finite(result, x.stored), result, x)


@elementwise("round")
def _round(scope: Scope, out: pl.DataType, operands: list[Term], places: int, mode: str) -> Expr:
    if mode not in _ROUNDINGS:
        raise refuse(f"round {mode}", *operands)
    return _rounded(out, operands[0], places, _ROUNDINGS[mode])


@elementwise("truncate")
def _truncate(scope: Scope, out: pl.DataType, operands: list[Term], places: int) -> Expr:
    return _rounded(out, operands[0], places, "trunc")


@elementwise("floor")
def _floor(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _rounded(out, operands[0], 0, "floor")


@elementwise("ceil")
def _ceil(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return _rounded(out, operands[0], 0, "ceil")


def _as_float(scope: Scope, name: str, x: Term, out: pl.DataType) -> Term:
    if not isinstance(out, pl.Float32 | pl.Float64):
        raise refuse(name, x)
    return convert(scope, _number(name, x), out)


@elementwise("sqrt")
def _sqrt(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return form("sqrt", _as_float(scope, "sqrt", operands[0], out))


@elementwise("cbrt")
def _cbrt(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return form("cbrt", _as_float(scope, "cbrt", operands[0], out))


@elementwise("exp")
def _exp(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return form("exp", _as_float(scope, "exp", operands[0], out))


@elementwise("log")
def _log(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    x, base = (_as_float(scope, "log", term, out) for term in operands)
    return form("div", form("ln", x), form("ln", base))


@elementwise("pow")
def _pow(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    base, exponent = operands
    if _is_integer(base) and _is_integer(exponent) and out == base.dtype:
        if isinstance(exponent.value, int) and 0 <= exponent.value < 128:
            return form("pow", base, literal(exponent.value, base.stored))
    elif not isinstance(base.dtype, pl.Decimal):
        x, y = (_as_float(scope, "pow", term, out) for term in operands)
        if y.value == 0.5:
            return form("sqrt", x)
        if isinstance(y.value, float) and y.value.is_integer() and 1 <= y.value < 10:
            return reduce(lambda a, b: form("mul", a, b), [x.expr] * int(y.value))
        if y.is_literal or not y.is_uniform:
            return form("pow", x, y)
    raise refuse("pow", *operands)


@elementwise("clip")
def _clip(scope: Scope, out: pl.DataType, operands: list[Term], low: bool, high: bool) -> Expr:
    x = operands[0] if out.is_temporal() else _number("clip", operands[0])
    if x.is_scalar and not all(term.is_scalar for term in operands) and not _versions.CLIPS_SCALARS:
        raise refuse("clip of one value by a column", x)
    bounds = [convert(scope, term, out, STRICT) for term in operands[1:]]
    result = x.expr
    for bound, test in reversed([*zip(bounds, ["lt"] * low + ["gt"] * high, strict=True)]):
        is_beyond = form("fill_null", form(test, x, bound), FALSE)
        result = form("if_else", is_beyond, bound, result)
    if low and high:
        return required(form("not", form("gt", *bounds)), result, x.stored)
    return result


def _register_float_tests() -> None:
    tests = {
        "IsNan": lambda x: form("is_nan", x),
        "IsNotNan": lambda x: form("not", form("is_nan", x)),
        "IsFinite": lambda x: is_finite(x, x.stored),
        "IsInfinite": lambda x: form("eq", form("abs", x), literal(math.inf, x.stored)),
    }
    for name in tests:

        @elementwise(f"BooleanFunction.{name}")
        def handler(s: Scope, out: pl.DataType, operands: list[Term], *, name: str = name) -> Expr:
            if _is_integer(operands[0]):
                answer = literal(name in ("IsNotNan", "IsFinite"), "bool")
                return only_if(form("is_valid", operands[0]), answer, "bool")
            if not is_float(operands[0]):
                raise refuse(name, *operands)
            return tests[name](operands[0])


_register_float_tests()
