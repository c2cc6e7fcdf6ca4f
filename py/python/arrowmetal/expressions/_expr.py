"""Expr: a computation over named columns, with one value for each row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn, TypeAlias

from arrowmetal import _native
from arrowmetal._common.arguments import failing_as, flag, flags, integer, text, wrong
from arrowmetal._common.pickling import pickled_as
from arrowmetal._interop.scalars import members
from arrowmetal.expressions._dates import DateFunctions
from arrowmetal.expressions._literals import literal, typed_literal
from arrowmetal.expressions._operators import CompareOp, Operators, comparison_name
from arrowmetal.expressions._strings import StringFunctions

if TYPE_CHECKING:
    from typing_extensions import Self

    from arrowmetal.expressions._query import Query


class Expr(StringFunctions, DateFunctions, Operators):
    """An immutable expression. Start one with `col` or `lit`, and run it in a `Query`.

    An operand that is not an expression is a literal, as `lit` makes it.
    """

    __slots__ = ("_handle", "_name")

    def __init__(self, handle: _native.Expr, name: str | None = None) -> None:
        if not isinstance(handle, _native.Expr):
            raise _native.InvalidInputError("make an Expr with arrowmetal.col or arrowmetal.lit")
        self._handle, self._name = handle, name

    def sexpr(self) -> str:
        """The expression's text."""
        self._handle.check()
        return repr(self._handle)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._handle!r}>"

    def __reduce__(self) -> tuple[object, ...]:
        return unpickle_expression, (self.sexpr(), self._name)

    def __bool__(self) -> NoReturn:
        raise _native.InvalidInputError(
            "an expression has no truth value: combine conditions with & | ~"
        )

    def alias(self, name: str) -> Self:
        """The same expression, which as an output has this name."""
        return type(self)(self._handle, text("name", name))

    def _call(self, function: str, *arguments: object) -> Expr:
        return _call(function, self, *arguments)

    def compare(self, op: CompareOp, other: object) -> Expr:
        """Compares by `== != < <= > >=` or `eq ne lt le gt ge`. Null gives null."""
        return _call(comparison_name(op), self, other)

    def _arith(self, left: object, op: str, right: object) -> Expr:
        return _call(op, left, right)

    def _unary(self, op: str) -> Expr:
        return self._call(op)

    def cast(self, target: object, safe: bool | None = None) -> Expr:
        """Converts to a pyarrow type or its name. With `safe=True` a changed value is an error."""
        checked = safe is not None and flag("safe", safe)
        return self._call("cast_checked" if checked else "cast", null(target))

    # Strings

    def _test(self, function: str, pattern: str) -> Expr:
        return self._call(function, text("pattern", pattern))

    def contains(self, pattern: str) -> Expr:
        """Whether the string holds this literal text."""
        return self._test("contains", pattern)

    def matches(self, pattern: str) -> Expr:
        """Whether a regular expression, in Rust's syntax, matches anywhere in the string."""
        return self._test("matches", pattern)

    # Logic and nulls

    def __and__(self, other: object) -> Expr:
        return _call("and", self, other)

    def __rand__(self, other: object) -> Expr:
        return _call("and", other, self)

    def __or__(self, other: object) -> Expr:
        return _call("or", self, other)

    def __ror__(self, other: object) -> Expr:
        return _call("or", other, self)

    def __invert__(self) -> Expr:
        return self._call("not")

    def and_kleene(self, other: object) -> Expr:
        """Three-valued and: false and null is false."""
        return _call("and_kleene", self, other)

    def or_kleene(self, other: object) -> Expr:
        """Three-valued or: true or null is true."""
        return _call("or_kleene", self, other)

    def is_null(self) -> Expr:
        """Whether the value is null."""
        return self._call("is_null")

    def is_valid(self) -> Expr:
        """Whether there is a value."""
        return self._call("is_valid")

    def fill_null(self, v: object) -> Expr:
        """`v` in place of a null."""
        return _call("fill_null", self, v)

    def is_in(self, values: object) -> Expr:
        """Whether the value is among any number of scalars. Null is in no set."""
        return self._call("is_in", *(value for value in members(values) if value is not None))

    def over(
        self,
        partition_by: Keys | None = None,
        order_by: Keys | None = None,
        descending: bool | Sequence[bool] = False,
        *,
        rows: tuple[int | None, int | None] | None = None,
    ) -> Expr:
        """The same expression, with each aggregate of `arrowmetal.agg` taken within a partition.

        `rows` is a frame: its first and last row in the order of `order_by`, as offsets from the
        current row, or None for the partition's edge.
        """
        if rows is not None:
            if not isinstance(rows, tuple | list) or len(rows) != 2:
                raise wrong("rows", "a start and an end", rows)
            start, end = (None if bound is None else integer("rows", bound) for bound in rows)
            rows = start, end
        spec = keys("partition_by", partition_by), sort_keys("order_by", order_by, descending)
        with failing_as("rows"):
            return Expr(self._handle.over(*spec, rows=rows))

    # Terminals: each makes a query with this one output.

    def sum(self, name: str | None = None) -> Query:
        """The query for this expression's sum."""
        return _new_query().sum(self, name)

    def min(self, name: str | None = None) -> Query:
        """The query for its smallest value."""
        return _new_query().min(self, name)

    def max(self, name: str | None = None) -> Query:
        """The query for its largest value."""
        return _new_query().max(self, name)

    def mean(self, name: str | None = None) -> Query:
        """The query for its mean."""
        return _new_query().mean(self, name)

    def count(self, name: str | None = None) -> Query:
        """The query for the number of rows where it is not null."""
        return _new_query().count(self, name)

    def project(self) -> Query:
        """The query for its value in every row."""
        return _new_query().project([self])


def _new_query() -> Query:
    from arrowmetal.expressions._query import Query  # That module imports this one.

    return Query()


Input: TypeAlias = Expr | str
"""Where this goes, a string is a column's name."""
Keys: TypeAlias = Input | Sequence[Input]


@pickled_as("expression")
def unpickle_expression(text: str, name: str | None) -> Expr:
    return Expr(_native.Expr.parse(text), name)


def _call(function: str, *operands: object) -> Expr:
    """An operand that is no expression is a literal."""
    handles = (each._handle if isinstance(each, Expr) else literal(each) for each in operands)
    return Expr(_native.Expr.call(function, *handles))


def keys(what: str, value: object) -> list[_native.Expr]:
    """A column's name, an expression, or a list of those; None is no keys."""
    items = [] if value is None else value if isinstance(value, list | tuple) else [value]
    return [(item if isinstance(item, Expr) else col(text(what, item)))._handle for item in items]


def sort_keys(
    what: str, value: object, descending: object, nulls_first: bool = False, floats: str = "ieee"
) -> list[tuple[_native.Expr, tuple[bool, bool, str]]]:
    columns = keys(what, value)
    orders = ((each, nulls_first, floats) for each in flags("descending", descending, len(columns)))
    return list(zip(columns, orders, strict=True))


def col(name: str) -> Expr:
    """The column of this name."""
    return Expr(_native.Expr.column(text("a column name", name)), name)


def lit(v: object, type: object = None) -> Expr:
    """A literal. Without a `type`, an int or a float adapts to the other operand."""
    return Expr(literal(v) if type is None else typed_literal(v, type))


def null(type: object) -> Expr:
    """A null of a pyarrow type, or of its name."""
    return Expr(typed_literal(None, type))


def if_else(c: object, a: object, b: object) -> Expr:
    """`a` where `c` is true, `b` where it is false, and null where it is null."""
    return _call("if_else", c, a, b)


def coalesce_expr(*e: object) -> Expr:
    """The first operand that is not null."""
    return _call("coalesce", *e)
