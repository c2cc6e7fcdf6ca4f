"""`cast` and `cast_checked`."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import pyarrow as pa

from . import dtypes
from .dtypes import DAY, INSTANT, NUMBER, TEMPORAL, family, span, tick, wrap
from .rounding import halves_away, nearest
from .tree import IllTypedError, NoValue, Tree, each_valid, fitted, require

_PLAIN = {"bool", "int", "float"}


def cast(operand: Tree, target: pa.DataType, checked: bool = False) -> Tree:
    source, pair = operand.dtype, (operand.family, family(target))
    if pair in (("str", "str"), ("binary", "binary")):
        return each_valid(source, bytes, operand)
    if pair == ("str", "binary"):
        return each_valid(dtypes.BINARIES[dtypes.STRINGS.index(source)], bytes, operand)
    return each_valid(target, partial(_rule(source, target), source, target, checked), operand)


def exact(value: Any, dtype: pa.DataType) -> Any:
    """A decimal as a fraction and a temporal value in nanoseconds, whatever its scale or unit."""
    if family(dtype) == "decimal":
        return value / Fraction(10) ** dtype.scale
    return value * tick(dtype) if family(dtype) in TEMPORAL else value


def _rule(source: pa.DataType, target: pa.DataType) -> Callable[..., Any]:
    pair = {family(source), family(target)}
    if pair <= _PLAIN:
        return _plain
    if pair <= NUMBER:
        return _decimal
    if "int" in pair and pair & TEMPORAL:
        return _storage
    if pair <= INSTANT or pair in ({"time"}, {"duration"}):
        require(family(target) != "date" or dtypes.zone(source) in (None, "UTC"))
        return _change_unit
    if (family(source), family(target)) == ("timestamp", "time"):
        require(dtypes.zone(source) in (None, "UTC"))
        return _time_of_day
    raise IllTypedError


def _plain(source: pa.DataType, target: pa.DataType, checked: bool, value: Any) -> Any:
    result: float
    if family(target) == "bool":
        result = value != 0
    elif family(target) == "float":
        result = nearest(value, target)
    elif family(source) != "float":
        result = wrap(int(value), target)
    else:
        saturated = min(max(value, span(target)[0]), span(target)[-1])
        result = 0 if math.isnan(value) else int(saturated)
    changed = "int" in (family(source), family(target)) and result != value
    return NoValue.FAILS if checked and changed else result


def _decimal(source: pa.DataType, target: pa.DataType, checked: bool, value: Any) -> Any:
    if not math.isfinite(value):
        return NoValue.FAILS
    number = Fraction(exact(value, source))
    if family(target) == "float":
        return nearest(nearest(number, pa.float64()), target)
    result = int(number) if family(target) == "int" else halves_away(number / exact(1, target))
    lost = family(source) != "float" and exact(result, target) != number
    return NoValue.FAILS if checked and lost else fitted(result, target)


def _storage(source: pa.DataType, target: pa.DataType, checked: bool, value: int) -> Any:
    result = wrap(value, target)
    if checked and result != value:
        return NoValue.FAILS
    # Arrow gives no meaning to a time outside the day, or to a Date64 within one.
    if family(target) == "time" and not 0 <= exact(result, target) < DAY:
        return NoValue.OPEN
    return NoValue.OPEN if target == pa.date64() and exact(result, target) % DAY else result


def _change_unit(source: pa.DataType, target: pa.DataType, checked: bool, value: int) -> Any:
    nanoseconds = exact(value, source)
    if family(target) == "date":
        nanoseconds -= nanoseconds % DAY
    ticks = Fraction(nanoseconds, tick(target))
    result = math.trunc(ticks) if family(target) == "duration" else math.floor(ticks)
    return NoValue.FAILS if checked and result != ticks else fitted(result, target)


def _time_of_day(source: pa.DataType, target: pa.DataType, _checked: bool, value: int) -> Any:
    return exact(value, source) % DAY // tick(target)
