"""The functions of strings that columns and expressions both have."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

from arrowmetal._common.arguments import integer, text
from arrowmetal._interop.tables import is_column
from arrowmetal.expressions._operators import Operand

if TYPE_CHECKING:
    from abc import abstractmethod
from typing_extensions import Self


class StringFunctions(Operand):
    """They take every string layout, and dictionaries of strings."""

    __slots__ = ()

    @abstractmethod
    def _test(self, function: str, pattern: str) -> Self: ...

    def str_equals(self, pattern: str) -> Self:
        """Whether each string is this literal text."""
        return self._test("str_eq", pattern)

    def starts_with(self, pattern: str) -> Self:
        """Whether each string begins with this literal text."""
        return self._test("starts_with", pattern)

    def ends_with(self, pattern: str) -> Self:
        """Whether each string ends with this literal text."""
        return self._test("ends_with", pattern)

    def substr(self, start: int | Operand, length: int | Operand | None = None) -> Self:
        """The characters `[start:][:length]`. A negative `start` counts from the end.

        Each may also be integers that differ by row: an expression, or beside a column, a column.
        """
        rest = [] if length is None else [_count("length", length)]
        return self._call("substr", _count("start", start), *rest)

    def concat(self, *others: object) -> Self:
        """This string and then each of the others. Null if any is."""
        return self._call("concat", *others)

    def _strip(self, function: str, characters: str | None) -> Self:
        rest = [] if characters is None else [text("characters", characters)]
        return self._call(function, *rest)

    def strip(self, characters: str | None = None) -> Self:
        """Removes these characters, or white space, from both ends."""
        return self._strip("strip", characters)

    def lstrip(self, characters: str | None = None) -> Self:
        """Removes these characters, or white space, from the start."""
        return self._strip("lstrip", characters)

    def rstrip(self, characters: str | None = None) -> Self:
        """Removes these characters, or white space, from the end."""
        return self._strip("rstrip", characters)


def _count(name: str, value: object) -> object:
    return value if isinstance(value, Operand) or is_column(value) else integer(name, value)
