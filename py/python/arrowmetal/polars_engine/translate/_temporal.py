"""Functions of dates, times and durations."""

import re
from collections.abc import Callable

import polars as pl

from arrowmetal._native import Expr
from arrowmetal.polars_engine.translate._casts import check_utc, convert, in_unit, tick
from arrowmetal.polars_engine.translate._literals import DAY, setting
from arrowmetal.polars_engine.translate._scope import Scope, cast_to, elementwise, refuse
from arrowmetal.polars_engine.translate._term import (
    Term,
    between,
    cast,
    cast_checked,
    form,
    literal,
    required,
)

_SECOND = 10**9
_LENGTHS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": _SECOND, "m": 60 * _SECOND}
_LENGTHS |= {"h": 3600 * _SECOND, "d": DAY, "w": 7 * DAY}
_PERIODS = {"1w": "week", "1mo": "month", "1q": "quarter", "3mo": "quarter", "1y": "year"}
# Polars' calendar ends a little beyond these days from 1970, near the year 262,000.
_MAX_DAYS = 95_000_000


def _i64(value: int) -> Expr:
    return literal(value, "i64")


def _on_calendar(x: Term) -> Expr:
    """The stored integer of a date or datetime, as Int64."""
    if not isinstance(x.dtype, pl.Date | pl.Datetime):
        raise refuse("a calendar function", x)
    check_utc(x)
    ticks, most = in_unit(x, tick(x.dtype)), _MAX_DAYS * DAY // tick(x.dtype)
    return (
        required(between(ticks, _i64(-most), _i64(most)), ticks, "i64") if most < 2**63 else ticks
    )


def _days(x: Term) -> Expr:
    ticks = _on_calendar(x)
    per_day = DAY // tick(x.dtype)
    return ticks if per_day == 1 else form("floor_div", ticks, _i64(per_day))


def _part(name: str, days: Expr) -> Expr:
    return form(name, cast(days, "date32"))


def _thursday(days: Expr) -> Expr:
    """The Thursday of the same week, whose year is the week's year in ISO 8601."""
    return form("add", form("sub", days, _part("weekday", days)), _i64(3))


def _is_leap(days: Expr) -> Expr:
    def divides(step: int) -> Expr:
        return form("eq", form("rem", _part("year", days), _i64(step)), _i64(0))

    return form("and", divides(4), form("or", form("not", divides(100)), divides(400)))


def _counted(value: Expr, step: int) -> Expr:
    """The one-based number of the block of `step` values in which a one-based `value` falls."""
    return form("add", form("floor_div", form("sub", value, _i64(1)), _i64(step)), _i64(1))


_OF_DAYS: dict[str, Callable[[Expr], Expr]] = {
    "Year": lambda days: _part("year", days),
    "Quarter": lambda days: _part("quarter", days),
    "Month": lambda days: _part("month", days),
    "Day": lambda days: _part("day", days),
    "OrdinalDay": lambda days: _part("day_of_year", days),
    "WeekDay": lambda days: form("add", _part("weekday", days), _i64(1)),
    "IsoYear": lambda days: _part("year", _thursday(days)),
    "Week": lambda days: _counted(_part("day_of_year", _thursday(days)), 7),
    "IsLeapYear": _is_leap,
}
# Each field counts its first unit within its second, as hours within a day.
_OF_CLOCK = {"Hour": ("h", "d"), "Minute": ("m", "h"), "Second": ("s", "m")}
_OF_CLOCK |= {"Millisecond": ("ms", "s"), "Microsecond": ("us", "s"), "Nanosecond": ("ns", "s")}
_TOTALS = {"Days": "d", "Hours": "h", "Minutes": "m", "Seconds": "s", "Milliseconds": "ms"}
_TOTALS |= {"Microseconds": "us", "Nanoseconds": "ns"}


def _of_clock(x: Term, unit: str, cycle: str) -> Expr:
    if not isinstance(x.dtype, pl.Datetime | pl.Time):
        raise refuse("a clock function", x)
    ticks, step = x.expr if x.dtype == pl.Time else _on_calendar(x), tick(x.dtype)
    within = form("floor_mod", ticks, _i64(_LENGTHS[cycle] // step))
    return form("div", form("mul", within, _i64(step)), _i64(_LENGTHS[unit]))


def _total(x: Term, unit: str, is_fractional: bool) -> Expr:
    if is_fractional or not isinstance(x.dtype, pl.Duration):
        raise refuse("a fractional total", x)
    return in_unit(x, _LENGTHS[unit])


def _register_fields() -> None:
    for name, field in _OF_DAYS.items():
        elementwise(f"TemporalFunction.{name}")(
            lambda s, out, terms, *, field=field: cast_to(field(_days(terms[0])), out)
        )
    for name, units in _OF_CLOCK.items():
        elementwise(f"TemporalFunction.{name}")(
            lambda s, out, terms, *, units=units: cast_to(_of_clock(terms[0], *units), out)
        )
    for name, unit in _TOTALS.items():
        elementwise(f"TemporalFunction.Total{name}")(
            lambda s, out, terms, fractional, *, unit=unit: _total(terms[0], unit, fractional)
        )


_register_fields()


@elementwise("TemporalFunction.Date")
@elementwise("TemporalFunction.Time")
def _date_or_time(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    if not operands[0].dtype.is_temporal():
        raise refuse("dt.date", *operands)
    return convert(scope, operands[0], out).expr


@elementwise("TemporalFunction.CastTimeUnit")
def _cast_time_unit(scope: Scope, out: pl.DataType, operands: list[Term], unit: str) -> Expr:
    if not isinstance(operands[0].dtype, pl.Datetime | pl.Duration):
        raise refuse("cast_time_unit", *operands)
    return in_unit(operands[0], _LENGTHS[unit])


@elementwise("TemporalFunction.TimeStamp")
def _timestamp(scope: Scope, out: pl.DataType, operands: list[Term], unit: str) -> Expr:
    if not isinstance(operands[0].dtype, pl.Date | pl.Datetime):
        raise refuse("timestamp", *operands)
    return in_unit(operands[0], _LENGTHS[unit])


@elementwise("TemporalFunction.ConvertTimeZone")
def _convert_time_zone(scope: Scope, out: pl.DataType, operands: list[Term], zone: str) -> Expr:
    if not isinstance(operands[0].dtype, pl.Datetime):
        raise refuse("convert_time_zone", *operands)
    return operands[0].expr


def _ticks(x: Term, length: str) -> int:
    """A fixed length such as "1h30m", in the steps of `x`."""
    parts = re.findall(r"(\d+)([a-z]+)", length)
    if re.fullmatch(r"-?(\d{1,9}[a-z]+)+", length) and all(unit in _LENGTHS for _, unit in parts):
        steps, rest = divmod(sum(int(n) * _LENGTHS[unit] for n, unit in parts), tick(x.dtype))
        # Polars counts a length in 64 bits of nanoseconds.
        if 0 < steps * tick(x.dtype) < 2**62 and not rest:
            return -steps if length[0] == "-" else steps
    raise refuse(f"a length of {length[:20]}", x)


@elementwise("TemporalFunction.Truncate")
def _truncate(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    x, every = operands[0], setting(operands[1], str)
    if every in _PERIODS:
        first = form("date_trunc", cast(_days(x), "date32"), _PERIODS[every])
        return convert(scope, x.becomes(cast(first, "i32"), pl.Date()), out).expr
    if not re.fullmatch(r"\d+(ns|us|ms|s|m|h|d)", every):
        raise refuse(f"truncate to {every[:20]}", x)
    ticks = _on_calendar(x)
    return cast_to(form("sub", ticks, form("floor_mod", ticks, _i64(_ticks(x, every)))), out)


@elementwise("TemporalFunction.OffsetBy")
def _offset_by(scope: Scope, out: pl.DataType, operands: list[Term]) -> Expr:
    ticks, steps = _on_calendar(operands[0]), _ticks(operands[0], setting(operands[1], str))
    return cast_checked(form("add", ticks, _i64(steps)), operands[0].stored)
