"""Casts, with Polars' three ways to meet a value that does not fit."""

from typing import Any

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine import _versions
from arrowmetal.polars_engine._ir import DeclinedError
from arrowmetal.polars_engine._types import WHOLE, is_category, name_of, span, stored
from arrowmetal.polars_engine.translate._literals import DAY, NANOSECONDS, stored_value
from arrowmetal.polars_engine.translate._scope import Scope, cast_to, elementwise, expression
from arrowmetal.polars_engine.translate._term import (
    FLOAT64,
    STRING,
    Operand,
    Term,
    between,
    cast,
    constant,
    form,
    literal,
    only_if,
    required,
)

STRICT, NULLING, WRAPPING = range(3)


@expression("Cast")
def _cast(scope: Scope, node: int, view: Any) -> Term:
    if view.options not in (STRICT, NULLING, WRAPPING):
        raise DeclinedError("The option of a cast is unknown")
    operand = scope.term(view.expr)
    if not operand.is_literal:
        scope.classes.add("rowwise")
    checks = len(scope.rows.conditions)
    result = convert(scope, operand, view.dtype, view.options)
    # An aggregate of no rows is null or zero, which every type holds.
    is_aggregate = type(scope.plan.expression(view.expr)).__name__ in ("Agg", "Len")
    if operand.is_uniform and not is_aggregate and len(scope.rows.conditions) > checks:
        scope.need_a_row("A single value is cast")
    return result


@elementwise("to_physical")
def _to_physical(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    return cast(operands[0], stored(out))


@elementwise("reinterpret")
def _reinterpret(scope: Scope, out: pl.DataType, operands: list[Term], to: pl.DataType) -> Expr:
    [x] = operands
    if not (x.dtype.is_integer() and out.is_integer()) or x.stored[1:] != stored(out)[1:]:
        raise _refuse(x, out)
    return cast_to(x, out)


def convert(scope: Scope, term: Term, to: pl.DataType, mode: int = NULLING) -> Term:
    if term.dtype == to:
        return term
    if term.is_literal and (known := _of_literal(term, to)):
        return known
    if isinstance(term.dtype, pl.Null):
        return term.becomes(literal(None, stored(to)), to)
    return term.becomes(_converted(scope, term, to, mode), to)


def _of_literal(term: Term, to: pl.DataType) -> Term | None:
    """The usual casts of a literal, which would otherwise each wait for the device."""
    value, from_type = term.value, term.dtype
    if value is None:
        return constant(None, to)
    if from_type.is_integer() and to.is_integer() and stored(to) != WHOLE:
        return constant(value, to) if value in span(stored(to)) else None
    if from_type.is_integer() and isinstance(to, pl.Decimal):
        stored_number = value * 10**to.scale
        return (
            constant(stored_number, to) if abs(stored_number) < 10 ** (to.precision or 38) else None
        )
    if from_type.is_integer() and abs(value) <= 2**24 and isinstance(to, pl.Float32):
        return constant(float(value), to)
    if (from_type.is_integer() or from_type.is_float()) and isinstance(to, pl.Float64):
        return constant(float(value), to)
    if isinstance(from_type, pl.String) and isinstance(to, pl.Enum) and value in to.categories:
        return constant(stored_value(value, to), to)
    return None


def _converted(scope: Scope, x: Term, to: pl.DataType, mode: int) -> Expr:
    from_type, target = x.dtype, stored(to)
    if isinstance(from_type, pl.Decimal) or isinstance(to, pl.Decimal):
        if from_type.is_numeric() and to.is_numeric() and pl.Int128 not in (from_type, to):
            return _with_decimal(scope, x, to, mode)
    elif from_type.is_temporal() and to.is_temporal():
        return _among_times(scope, x, to, mode)
    elif is_category(from_type) and isinstance(to, pl.String):
        return decoded(scope, x).expr
    elif isinstance(to, pl.Enum) and (is_category(from_type) or isinstance(from_type, pl.String)):
        return _encoded(scope, decoded(scope, x), to, mode)
    elif _is_lossless(from_type, to):
        return cast_to(x, to)
    elif _is_plain(from_type) and _is_plain(to) and not isinstance(to, pl.Time):
        if "bool" in (x.stored, target) and (from_type.is_temporal() or to.is_temporal()):
            raise _refuse(x, to)
        if target[0] in "fb" or x.stored == "bool":
            return cast_to(x, to)
        if mode == WRAPPING:
            return cast_to(x, to)
        if from_type.is_float():
            return _from_float(scope, x, target, mode)
        return narrowed(scope, x, span(x.stored), target, mode)
    raise _refuse(x, to)


def _is_lossless(from_type: pl.DataType, to: pl.DataType) -> bool:
    match from_type, to:
        case (pl.String(), pl.Binary()) | (pl.Float16(), pl.Float32() | pl.Float64()):
            return True
    return from_type.is_integer() and isinstance(to, pl.Int128)


def _is_plain(dtype: pl.DataType) -> bool:
    is_number = dtype.is_integer() or dtype.is_temporal() or isinstance(dtype, pl.Boolean)
    return (is_number and stored(dtype) != WHOLE) or isinstance(dtype, pl.Float32 | pl.Float64)


def _refuse(x: Term, to: pl.DataType) -> DeclinedError:
    return DeclinedError(f"A cast from {name_of(x.dtype)} to {name_of(to)} is not translated")


def _fitting(scope: Scope, fits: Expr, value: Operand, target: str, mode: int) -> Expr:
    if mode == STRICT:
        scope.rows.insist(fits)
    return only_if(fits, value, target)


def narrowed(scope: Scope, value: Operand, bounds: range, target: str, mode: int) -> Expr:
    """Casts an integer that is known to lie within `bounds` to the type `target`."""
    room = span(target)
    if room.start <= bounds.start and bounds.stop <= room.stop:
        return cast(value, target)
    low, high = max(room.start, bounds.start), min(room.stop, bounds.stop) - 1
    fits = between(value, low, high)
    return _fitting(scope, fits, cast(value, target), target, mode)


def _from_float(scope: Scope, x: Term, target: str, mode: int) -> Expr:
    whole, room = form("trunc", x), span(target)
    low, high = (literal(float(end), x.stored) for end in (room.start, room.stop))
    fits = form("and", form("ge", whole, low), form("lt", whole, high))
    return _fitting(scope, fits, cast(x, target), target, mode)


def round_even(x: Operand, type_name: str) -> Expr:
    """Rounds a float to the nearest whole number, ties to even. Half of a tie is never a tie."""
    half = literal(0.5, type_name)
    is_tie = form("eq", form("abs", form("sub", x, form("trunc", x))), half)
    even = form("mul", form("round", form("mul", x, half)), literal(2.0, type_name))
    return form("if_else", is_tie, even, form("round", x))


def rescaled(term: Term, from_scale: int, scale: int, rounding: str = "half_even") -> Expr:
    """Rescales the unscaled decimal `term` from `from_scale` decimal places to `scale`."""
    power = 10 ** abs(scale - from_scale)
    if from_scale == scale:
        return term.expr
    if from_scale > scale:
        return form("quotient", term, literal(power, WHOLE), rounding)
    if isinstance(term.value, int) and abs(term.value * power) < 10**38:
        return literal(term.value * power, WHOLE)
    return form("mul", term, literal(power, WHOLE))


def _with_decimal(scope: Scope, x: Term, to: pl.DataType, mode: int) -> Expr:
    from_type = x.dtype
    scale = from_type.scale if isinstance(from_type, pl.Decimal) else 0
    if isinstance(to, pl.Decimal):
        digits = to.precision or 38
        if from_type.is_float():
            wide = cast_to(x, FLOAT64)
            scaled = form("mul", wide, literal(float(10**to.scale), "f64"))
            fits = form("lt", form("abs", scaled), literal(float(10**digits - 1), "f64"))
            whole = _fitting(scope, fits, round_even(scaled, "f64"), "f64", STRICT)
            return cast(whole, WHOLE)
        had = (
            from_type.precision
            if isinstance(from_type, pl.Decimal)
            else len(str(span(x.stored).stop))
        )
        whole = x.expr if isinstance(from_type, pl.Decimal) else cast(x, WHOLE)
        if scale <= to.scale and (had or 38) - scale <= digits - to.scale:
            return rescaled(x._replace(expr=whole), scale, to.scale)
        # The value is tested before it grows, so that it cannot overflow.
        value = rescaled(x.becomes(whole), scale, min(scale, to.scale))
        bound = literal(10 ** (digits - max(0, to.scale - scale)) - 1, WHOLE)
        kept = _fitting(scope, form("le", form("abs", value), bound), value, WHOLE, mode)
        return rescaled(x.becomes(kept), min(scale, to.scale), to.scale)
    if isinstance(to, pl.Float32 | pl.Float64):
        return cast_to(_decimal_to_float(x, scale), to)
    if not to.is_integer():
        raise _refuse(x, to)
    whole, room = rescaled(x, scale, 0, _versions.DECIMAL_TO_INTEGER), span(stored(to))
    fits = between(whole, literal(room.start, WHOLE), literal(room.stop - 1, WHOLE))
    return cast_to(_fitting(scope, fits, whole, WHOLE, mode), to)


def _decimal_to_float(x: Term, scale: int) -> Expr:
    if not _versions.ROUNDS_DECIMAL_TO_FLOAT_ONCE:
        return form("div", cast(x, "f64"), literal(float(10**scale), "f64"))
    return cast(form("mul", x, literal(1, f"(decimal {max(scale, 1)} {scale})")), "f64")


def tick(dtype: pl.DataType) -> int:
    """The nanoseconds between adjacent values of a temporal type."""
    if isinstance(dtype, pl.Datetime | pl.Duration):
        return NANOSECONDS[dtype.time_unit]
    return DAY if isinstance(dtype, pl.Date) else 1


def in_unit(x: Term, unit: int) -> Expr:
    """A temporal value as an Int64 count of `unit` nanoseconds."""
    from_unit, wide = tick(x.dtype), cast(x, "i64") if x.stored == "i32" else x.expr
    if from_unit == unit:
        return wide
    if from_unit < unit:
        divide = "div" if isinstance(x.dtype, pl.Duration) else "floor_div"
        return form(divide, wide, literal(unit // from_unit, "i64"))
    factor = from_unit // unit
    most = (2**63 - 1) // factor
    if isinstance(x.value, int) and abs(x.value) <= most:
        return literal(x.value * factor, "i64")
    fits = between(wide, literal(-most, "i64"), literal(most, "i64"))
    return required(fits, form("mul", wide, literal(factor, "i64")), "i64")


def check_utc(x: Term) -> None:
    if isinstance(x.dtype, pl.Datetime) and x.dtype.time_zone not in (None, "UTC"):
        raise DeclinedError("The calendar of a time zone other than UTC is not translated")


def _among_times(scope: Scope, x: Term, to: pl.DataType, mode: int) -> Expr:
    match x.dtype, to:
        case (pl.Date() | pl.Datetime(), pl.Datetime()) | (pl.Duration(), pl.Duration()):
            return in_unit(x, tick(to))
        case pl.Datetime(), pl.Date():
            check_utc(x)
            return narrowed(scope, in_unit(x, DAY), span("i64"), "i32", mode)
        case pl.Datetime(), pl.Time():
            check_utc(x)
            of_day = form("floor_mod", x, literal(DAY // tick(x.dtype), "i64"))
            return form("mul", of_day, literal(tick(x.dtype), "i64"))
    raise _refuse(x, to)


def categories(dtype: Any) -> pl.Series:
    names: pl.Series = (
        dtype.categories if isinstance(dtype, pl.Enum) else dtype.categories.to_series()
    )
    return names


def _coding(dtype: pl.DataType) -> pl.DataFrame:
    return categories(dtype).alias("text").to_frame().with_row_index("code")


def decoded(scope: Scope, term: Term) -> Term:
    """The strings of a Categorical or Enum; any other term as it is."""
    if not is_category(term.dtype):
        return term
    expr = scope.rows.look_up(term, _coding(term.dtype)).expr
    return term.becomes(expr, STRING)


def _encoded(scope: Scope, x: Term, to: pl.Enum, mode: int) -> Expr:
    codes = scope.rows.look_up(x, _coding(to)[["text", "code"]])
    is_known = form("or", form("is_null", x), form("is_valid", codes))
    return _fitting(scope, is_known, cast_to(codes, to), stored(to), mode)


def orderable(scope: Scope, term: Term) -> Term:
    """Values in Polars' order of `term`: a Categorical's is that of its strings."""
    stored(term.dtype)
    return decoded(scope, term) if isinstance(term.dtype, pl.Categorical) else term
