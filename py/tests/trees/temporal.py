"""Functions of dates, times and durations."""

import datetime as dt
from collections.abc import Callable

import pyarrow as pa

from . import arithmetic
from .casts import cast, exact
from .dtypes import DAY, INSTANT, tick, wrap, zone
from .promotion import finer_unit, meet
from .tree import NoValue, Tree, each_valid, fitted, require

_EPOCH = dt.date(1970, 1, 1)
_DAYS_IN_400_YEARS = 146_097

# Each unit's nanoseconds, and how many make the next one.
CLOCK = {
    "hour": (3_600 * 10**9, 24),
    "minute": (60 * 10**9, 60),
    "second": (10**9, 60),
    "millisecond": (10**6, 1_000),
    "microsecond": (10**3, 1_000),
    "nanosecond": (1, 1_000),
}
CALENDAR: dict[str, Callable[[dt.date], int]] = {
    "year": lambda date: date.year,
    "quarter": lambda date: (date.month + 2) // 3,
    "month": lambda date: date.month,
    "day": lambda date: date.day,
    "day_of_year": lambda date: date.timetuple().tm_yday,
    "weekday": dt.date.weekday,
}
FIRST_DAY: dict[str, Callable[[dt.date], dt.date]] = {
    "year": lambda date: date.replace(month=1, day=1),
    "quarter": lambda date: date.replace(month=date.month - (date.month - 1) % 3, day=1),
    "month": lambda date: date.replace(day=1),
    "week": lambda date: date - dt.timedelta(date.weekday()),
    "day": lambda date: date,
}


def _date(nanoseconds: int) -> tuple[int, dt.date]:
    """Whole cycles of 400 years, after which dates and weekdays repeat, and the date they leave."""
    cycles, days = divmod(nanoseconds // DAY, _DAYS_IN_400_YEARS)
    return cycles, _EPOCH + dt.timedelta(days)


def field(form: str, operand: Tree) -> Tree:
    require(operand.family in INSTANT or (operand.family == "time" and form in CLOCK))
    require(zone(operand.dtype) in (None, "UTC"))

    def value(stored: int) -> int:
        nanoseconds: int = exact(stored, operand.dtype)
        if form in CLOCK:
            return nanoseconds // CLOCK[form][0] % CLOCK[form][1]
        cycles, date = _date(nanoseconds)
        return CALENDAR[form](date) + (400 * cycles if form == "year" else 0)

    return each_valid(pa.int64(), value, operand)


def date_trunc(operand: Tree, unit: str) -> Tree:
    dtype = operand.dtype
    require(operand.family in INSTANT and zone(dtype) in (None, "UTC"))

    def value(stored: int) -> int | NoValue:
        nanoseconds = exact(stored, dtype)
        if unit in CLOCK:
            excess = nanoseconds % CLOCK[unit][0]
        else:
            _, date = _date(nanoseconds)
            excess = nanoseconds % DAY + (date - FIRST_DAY[unit](date)).days * DAY
        return fitted(stored - excess // tick(dtype), dtype)

    return each_valid(dtype, value, operand)


def binary(form: str, a: Tree, b: Tree) -> Tree:
    if (form, a.family) in (("add", "duration"), ("mul", "int")):
        a, b = b, a
    if form in ("mul", "div"):
        require((a.family, b.family) == ("duration", "int"))
        return arithmetic.apply(form, a, cast(b, pa.int64()))
    require(form in ("add", "sub"))
    if a.family in INSTANT and b.family == "duration":
        dtype = pa.timestamp(finer_unit(a.dtype, b.dtype), zone(a.dtype))
    else:
        meet(a.dtype, b.dtype)
        require(form == "sub" or a.family == "duration")
        dtype = pa.duration(finer_unit(a.dtype, b.dtype))

    def value(left: int, right: int) -> int | NoValue:
        ticks = [exact(left, a.dtype) // tick(dtype), exact(right, b.dtype) // tick(dtype)]
        if any(wrap(count, dtype) != count for count in ticks):
            return NoValue.FAILS
        return wrap(arithmetic.OF_INTEGERS[form](*ticks), dtype)

    return each_valid(dtype, value, a, b)
