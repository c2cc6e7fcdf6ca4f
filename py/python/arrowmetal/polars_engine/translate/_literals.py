"""Columns and literals."""

import datetime as dt
from decimal import Decimal
from typing import Any

import polars as pl

from arrowmetal.polars_engine import _assumptions
from arrowmetal.polars_engine._ir import DeclinedError, Plan
from arrowmetal.polars_engine._types import is_category, name_of
from arrowmetal.polars_engine.translate._scope import Scope, expression
from arrowmetal.polars_engine.translate._term import Term, constant

NANOSECONDS = {"ns": 1, "us": 1_000, "ms": 1_000_000}
DAY = 86_400 * 10**9

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


@expression("Column")
def _column(scope: Scope, node: int, view: Any) -> Term:
    scope.need_rows()
    return scope.column(view.name)


@expression("Literal")
def _literal(scope: Scope, node: int, view: Any) -> Term:
    value, dtype = view.value, view.dtype
    if isinstance(value, tuple | pl._plr.PySeries):
        raise DeclinedError("A Series in an expression is not translated")
    if isinstance(dtype, pl.Unknown):
        dtype = pl.select(pl.lit(value)).dtypes[0]
    if dtype.is_nested() or isinstance(dtype, pl.Int128):
        raise DeclinedError(f"A literal of type {name_of(dtype)} is not translated")
    if counts_nanoseconds(dtype) and value is not None:
        scope.plan.assume_no(_assumptions.NANOSECONDS)
    return constant(stored_value(value, dtype), dtype)


def counts_nanoseconds(dtype: object) -> bool:
    """Polars shows such a literal as a Python object, which has only microseconds."""
    return isinstance(dtype, pl.Time) or getattr(dtype, "time_unit", None) == "ns"


def stored_value(value: Any, dtype: pl.DataType) -> Any:
    if value is None:
        return None
    if is_category(dtype):
        return pl.Series([value], dtype=dtype).to_physical().item()
    if isinstance(value, Decimal) and isinstance(dtype, pl.Decimal):
        top, bottom = value.as_integer_ratio()
        return top * 10**dtype.scale // bottom
    if isinstance(value, dt.datetime) and isinstance(dtype, pl.Datetime):
        if dtype.time_zone not in (None, "UTC"):
            return _zoned(value, dtype)
        since = value.replace(tzinfo=None) - _EPOCH
        return since // _MICROSECOND * 1000 // NANOSECONDS[dtype.time_unit]
    if isinstance(value, dt.date):
        return value.toordinal() - _EPOCH.toordinal()
    if isinstance(value, dt.time):
        return (dt.datetime.combine(_EPOCH, value) - _EPOCH) // _MICROSECOND * 1000
    return value


def _zoned(value: dt.datetime, dtype: pl.Datetime) -> int:
    """The instant that Polars shows as `value`.

    Its clock time follows Polars' rules for the zone, and its `tzinfo` Python's, which may be
    newer or older. So the offset that `value` states can be wrong, and only Polars can undo it.
    """

    def clock(time: dt.datetime) -> tuple[dt.datetime, int]:
        return time.replace(tzinfo=None), time.fold

    naive = pl.Series([clock(value)[0]] * 2, dtype=pl.Datetime(dtype.time_unit))
    either = pl.Series(["earliest", "latest"])
    instants = naive.dt.replace_time_zone(dtype.time_zone, ambiguous=either, non_existent="null")
    pairs = zip(instants.to_physical(), instants, strict=True)
    matches = {stored for stored, shown in pairs if shown and clock(shown) == clock(value)}
    if len(matches) != 1:
        raise DeclinedError("Polars does not show which instant a literal in a time zone is")
    return int(matches.pop())


def members(plan: Plan, node: int) -> pl.Series:
    """The items of a literal list."""
    view = plan.expression(node)
    if type(view).__name__ == "Agg" and view.name == "implode":
        inner = plan.expression(view.arguments[0])
        if isinstance(getattr(inner, "value", None), pl._plr.PySeries):
            return pl.Series._from_pyseries(inner.value)
    if type(view).__name__ == "Literal" and isinstance(view.dtype, pl.List):
        value, dtype = view.value, view.dtype.inner
        if isinstance(value, pl._plr.PySeries):
            lists = pl.Series._from_pyseries(value)
            value = lists[0] if len(lists) == 1 else None
            if value is not None:
                return pl.Series(value)
        is_lossy = counts_nanoseconds(dtype) or getattr(dtype, "time_zone", None)
        if isinstance(value, list) and not is_lossy:
            return pl.Series(value, dtype=dtype)
    raise DeclinedError("A set that is not a plain literal list is not translated")


def setting(term: Term, kind: type) -> Any:
    """The value of an operand that must be a literal."""
    if type(term.value) is not kind:
        raise DeclinedError("A function's setting is computed or null, and must be a literal")
    return term.value
