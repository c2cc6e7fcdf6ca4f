"""A translated expression, and the text of the expression language."""

from __future__ import annotations

from typing import Any, NamedTuple

import polars as pl

from arrowmetal.polars_engine._tables import Input
from arrowmetal.polars_engine._types import WHOLE, stored

VARIES: Any = object()
TRUE, FALSE = "(bool true)", "(bool false)"
BOOLEAN, INT64, FLOAT64, STRING = pl.Boolean(), pl.Int64(), pl.Float64(), pl.String()

_ESCAPES = str.maketrans({'"': '\\"', "\\": "\\\\"})


class Key(NamedTuple):
    """One key of an order, by its column in the plan."""

    column: str
    descending: bool = False
    nulls_last: bool = False

    def json(self) -> list[object]:
        nulls = "last" if self.nulls_last else "first"
        return [self.column, self.descending, {"nulls": nulls, "float_order": "nan_largest"}]


class Selection(NamedTuple):
    """The rows that an expression's own `filter` or `slice` keeps, and its own order."""

    mask: str | None = None
    """A Boolean column without nulls."""
    order: tuple[Key, ...] = ()
    may_empty: bool = False
    """Whether it may keep no row of a group."""


ALL_ROWS = Selection()


class Term(NamedTuple):
    """A translated expression.

    It has a value in every row of the plan, whatever its length in Polars.
    """

    text: str
    dtype: pl.DataType
    is_scalar: bool = False
    """Polars has one value for the frame or the group."""
    is_uniform: bool = False
    """Polars computes with it by its scalar kernels, whose floats round differently."""
    value: Any = VARIES
    """What a literal stores."""
    selection: Selection = ALL_ROWS
    origin: Input | None = None
    """The column that its values are drawn from."""
    follows: Input | None = None
    """The one column from which it is computed, whose order it may have."""

    def __str__(self) -> str:
        return self.text

    @property
    def column(self) -> str:
        """Its name in the plan, if it is a bare column, as every column of a `Relation` is."""
        return self.text[6:-2] if self.text.startswith("(col ") else ""

    @property
    def is_literal(self) -> bool:
        return self.value is not VARIES

    @property
    def stored(self) -> str:
        return stored(self.dtype)

    def becomes(self, text: str, dtype: pl.DataType | None = None) -> Term:
        """A term with the same shape and other values."""
        dtype = self.dtype if dtype is None else dtype
        return Term(
            text,
            dtype,
            self.is_scalar,
            self.is_uniform,
            VARIES,
            self.selection,
            None,
            self.origin or self.follows,
        )


def form(name: str, *parts: object) -> str:
    return f"({name} {' '.join(map(str, parts))})"


def col(name: str) -> str:
    return f'(col "{name}")'


def quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'


def literal(value: Any, type_name: str) -> str:
    if value is None:
        return f"(null {type_name})"
    match type_name:
        case "str":
            return f"(str {quoted(value)})"
        case "binary":
            return f'(binary "{value.hex()}")'
        case "bool":
            return TRUE if value else FALSE
    return f"({type_name[1:-1] if type_name == WHOLE else type_name} {value!r})"


def constant(value: Any, dtype: pl.DataType) -> Term:
    return Term(literal(value, stored(dtype)), dtype, True, True, value)


def only_if(condition: object, value: object, type_name: str) -> str:
    return form("if_else", condition, value, literal(None, type_name))


def required(condition: object, value: object, type_name: str) -> str:
    """`value`. Where `condition` is false the GPU stops, and Polars gives its answer or error."""
    return only_if(form("require", condition), value, type_name)


def between(value: object, low: object, high: object) -> str:
    return form("and", form("ge", value, low), form("le", value, high))
