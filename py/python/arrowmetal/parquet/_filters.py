"""`filters=` as pyarrow spells it: a list of conditions, or a list of such lists."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

from arrowmetal._common.arguments import choice, failing_as, is_flag, text, wrong
from arrowmetal._common.lazy import pa
from arrowmetal._interop.read_options import Filter

Filters: TypeAlias = Sequence[Filter] | Sequence[Sequence[Filter]] | None

_COMPARISONS = {op: op for op in ("==", "!=", "<", "<=", ">", ">=")} | {"=": "=="}
# The core takes these as comparisons with a set.
_SET_TESTS = {"in": "==", "not in": "!="}
_OPS = _COMPARISONS | _SET_TESTS


def alternatives(filters: object) -> list[list[Filter]]:
    """Lists of filters, of which a row must meet all in one. The result can be passed in again."""
    if not isinstance(filters, list | tuple | None):
        raise wrong("filters", "a list of (column, op, value), or a list of such lists", filters)
    if not filters:
        return []
    lists = filters if all(map(_is_list_of_filters, filters)) else [filters]
    return [[_filter(item) for item in conjunction] for conjunction in lists]


def for_native(filters: object) -> list[list[Filter]]:
    def converted(column: str, op: str, value: Any) -> Filter:
        return column, _OPS[op], list(map(_value, value)) if op in _SET_TESTS else _value(value)

    return [[converted(*item) for item in conjunction] for conjunction in alternatives(filters)]


def _is_list_of_filters(item: object) -> bool:
    return isinstance(item, list | tuple) and len(item) > 0 and isinstance(item[0], list | tuple)


def _filter(item: object) -> Filter:
    if not isinstance(item, list | tuple) or len(item) != 3:
        raise wrong("a filter", "(column, op, value)", item)
    column, op, value = (
        text("a filter's column", item[0]),
        choice("a filter's op", item[1], _OPS),
        item[2],
    )
    if op not in _SET_TESTS:
        return column, op, value
    if not isinstance(value, Iterable):
        raise wrong(f"the value of {op!r}", "a list, set or other collection", value)
    return column, op, list(value)


def _value(value: Any) -> object:
    """A Python value for numbers and bytes, and an Arrow array of length 1 for the rest."""
    if isinstance(value, str):
        return text("a filter's value", value).encode()
    if isinstance(value, bytes):
        return value
    if is_flag(value):
        return bool(value)
    # NumPy counts its durations among the integers.
    if isinstance(value, Integral) and type(value).__name__ != "timedelta64":
        return max(-(2**127), min(int(value), 2**127 - 1))
    if isinstance(value, Real) and not isinstance(value, Integral):
        return float(value)
    with failing_as("a filter's value must be one that Arrow has a type for"):
        # pyarrow would cut the times of pandas to microseconds, and refuse NumPy's days.
        if getattr(value, "nanosecond", 0):
            return pa.array([value], pa.timestamp("ns", value.tzinfo and "UTC"))
        if getattr(value, "nanoseconds", 0):
            return pa.array([value], pa.duration("ns"))
        return (
            pa.array(value.reshape(1))
            if type(value).__name__ == "datetime64"
            else pa.repeat(value, 1)
        )
