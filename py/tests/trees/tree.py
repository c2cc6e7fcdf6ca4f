"""An expression, with the type and the values that it should have.

A value is as Arrow stores it: an int (also for decimals and temporal types), a float, a bool,
bytes (also for strings), or None.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import pyarrow as pa

from . import dtypes


class NoValue(Enum):
    """Stands for the value of a row that has none."""

    FAILS = "an error"
    OPEN = "the documentation allows several outcomes"


class IllTypedError(Exception):
    """The expression must be refused before it runs."""


@dataclass(frozen=True, eq=False)
class Tree:
    text: str
    dtype: pa.DataType
    values: list[Any]
    operands: tuple["Tree", ...] = ()
    is_literal: bool = False
    is_adaptive: bool = False
    within_an_ulp: bool = False

    @property
    def family(self) -> str:
        return dtypes.family(self.dtype)

    def subtrees(self) -> Iterator["Tree"]:
        yield self
        for operand in self.operands:
            yield from operand.subtrees()


def require(condition: object) -> None:
    if not condition:
        raise IllTypedError


def fitted(value: int, dtype: pa.DataType) -> int | NoValue:
    return value if value in dtypes.span(dtype) else NoValue.FAILS


def no_value(values: Sequence[Any]) -> NoValue | None:
    """A certain failure outweighs an open outcome."""
    if NoValue.FAILS in values:
        return NoValue.FAILS
    return NoValue.OPEN if NoValue.OPEN in values else None


def each_row(dtype: pa.DataType, function: Callable[..., Any], *operands: Tree) -> Tree:
    """Calls `function` on nulls too. Nothing shields a row from an operand's failure."""

    # Rows repeat. They are known by identity, as 0.0 == -0.0.
    known: dict[tuple[int, ...], Any] = {}

    def value(row: Sequence[Any]) -> Any:
        if (key := tuple(map(id, row))) not in known:
            known[key] = no_value(row) or function(*row)
        return known[key]

    rows = zip(*(operand.values for operand in operands), strict=True)
    return Tree("", dtype, [value(row) for row in rows])


def each_valid(dtype: pa.DataType, function: Callable[..., Any], *operands: Tree) -> Tree:
    """A null operand gives null."""
    return each_row(dtype, lambda *row: None if None in row else function(*row), *operands)


def quote(text: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}
    return '"' + "".join(escapes.get(character, character) for character in text) + '"'


def literal(dtype: pa.DataType, value: Any, rows: int) -> Tree:
    if value is None:
        return Tree(f"(null {dtypes.name(dtype)})", dtype, [None] * rows, is_literal=True)
    if isinstance(value, bytes):
        spelled = quote(value.decode() if dtype in dtypes.STRINGS else value.hex())
    else:
        spelled = repr(value).lower()
    return Tree(f"({dtypes.words(dtype)} {spelled})", dtype, [value] * rows, is_literal=True)


def adaptive(value: int | float, rows: int) -> Tree:
    """It has the type that it would have alone."""
    dtype = pa.float64() if isinstance(value, float) else dtypes.integer(64, value < 2**63)
    text = f"({type(value).__name__} {value!r})"
    return Tree(text, dtype, [value] * rows, is_literal=True, is_adaptive=True)
