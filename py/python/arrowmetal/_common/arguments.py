"""Argument checks. Each failure is an InvalidInputError that names the argument."""

import operator
import reprlib
from collections.abc import Collection, Sequence
from numbers import Real
from typing import Literal, SupportsIndex, TypeAlias, TypeVar, get_args

from arrowmetal._native import ArrowMetalError, InvalidInputError

NullPlacement: TypeAlias = Literal["at_end", "at_start"]
FloatOrder: TypeAlias = Literal["ieee", "total", "nan_largest"]
NullMatching: TypeAlias = Literal["skip", "match", "emit_null", "inconclusive"]
Names: TypeAlias = str | Sequence[str]

MAX_LENGTH = 2**32 - 1

DistinctOrder = Literal["first_appearance", "sorted"]

T = TypeVar("T")


def wrong(name: str, expected: str, value: object) -> InvalidInputError:
    """The error for an argument that is not what it must be."""
    plain = value is None or isinstance(value, str | bytes | int | float | list | tuple)
    found = reprlib.repr(value) if plain else f"a {type(value).__name__}"
    return InvalidInputError(f"{name} must be {expected}, not {found}")


class failing_as:
    """Reports any error in the block as an ArrowMetalError that begins with `context`.

    From Python 3.12 a generator would tie that into a cycle, which keeps the callers' columns.
    """

    def __init__(self, context: str) -> None:
        self._context = context

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            ours = type(error) if isinstance(error, ArrowMetalError) else InvalidInputError
            raise ours(f"{self._context}: {error}") from error


def instance(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise wrong(name, f"a {kind.__name__}", value)
    return value


def text(name: str, value: object) -> str:
    """A string that has a UTF-8 form, which one with a lone surrogate has not."""
    string = instance(name, value, str)
    if not string.isascii():
        with failing_as(f"{name} must be valid Unicode"):
            string.encode()
    return string


def choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise wrong(name, "one of " + ", ".join(map(repr, choices)), value)
    return value


def is_flag(value: object) -> bool:
    """Python's or NumPy's."""
    return type(value).__name__ in ("bool", "bool_")


def flag(name: str, value: object) -> bool:
    if not is_flag(value):
        raise wrong(name, "True or False", value)
    return bool(value)


def flags(name: str, value: object, keys: int) -> list[bool]:
    """One flag for each key, from a single flag or a sequence of them."""
    if isinstance(value, str) or not isinstance(value, Sequence):
        return [flag(name, value)] * keys
    if len(value) != keys:
        raise InvalidInputError(f"{name} has {len(value)} flags for {keys} keys")
    return [flag(name, item) for item in value]


def row_count(name: str, value: object) -> int:
    number = _natural(name, value)
    if number > MAX_LENGTH:
        raise wrong(name, f"at most {MAX_LENGTH}", number)
    return number


def row_limit(name: str, value: object) -> int:
    """A count for which anything beyond the last row means all rows."""
    return min(_natural(name, value), MAX_LENGTH)


def integer(name: str, value: object, expected: str = "an integer") -> int:
    if not isinstance(value, SupportsIndex) or isinstance(value, bool):
        raise wrong(name, expected, value)
    with failing_as(f"{name} must be an integer"):
        return operator.index(value)


def _natural(name: str, value: object) -> int:
    expected = "a non-negative integer"
    number = integer(name, value, expected)
    if number < 0:
        raise wrong(name, expected, value)
    return number


def sort_order(
    descending: object, null_placement: object, float_order: object
) -> tuple[bool, bool, str]:
    """The native module's `(descending, nulls_first, float_order)`."""
    return (
        flag("descending", descending),
        choice("null_placement", null_placement, get_args(NullPlacement)) == "at_start",
        choice("float_order", float_order, get_args(FloatOrder)),
    )


def aggregate(how: str, parameter: object = None) -> tuple[str, float | None]:
    """The native module's `(name, ddof or q)`."""
    if how in ("variance", "stddev"):
        return how, row_limit("ddof", 0 if parameter is None else parameter)
    if how in ("quantile", "tdigest"):
        if isinstance(parameter, bool) or not isinstance(parameter, Real):
            raise wrong("q", "a number", parameter)
        with failing_as("q must be a float"):
            return how, float(parameter)
    if parameter is not None:
        raise InvalidInputError(f"{how} takes no parameter")
    return how, None


def names(what: str, value: object) -> list[str]:
    """A column's name or a list of them; None is no names."""
    items = [] if value is None else value if isinstance(value, list | tuple) else [value]
    return [text(what, item) for item in items]
