"""MetalArray's arithmetic, functions of strings and dates, choices between values, and casts."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from arrowmetal import _native
from arrowmetal._arguments import choice, flag, text
from arrowmetal._base import ArrayBase, is_column, logical_type
from arrowmetal._device import batch
from arrowmetal._operands import fit_for_arithmetic, named_type, of_one_type, refuse_logical
from arrowmetal._operators import Operators
from arrowmetal.expressions import Expr, col
from arrowmetal.expressions._dates import DateFunctions
from arrowmetal.expressions._strings import StringFunctions
from arrowmetal.expressions._text import digits

if TYPE_CHECKING:
    from typing_extensions import Self

ArithOp: TypeAlias = Literal[
    "+", "-", "*", "/", "%", "**", "//",
    "add", "sub", "mul", "div", "rem", "pow", "floor_div", "floor_mod",
    "bit_and", "bit_or", "bit_xor", "shl", "shr",
]  # fmt: skip

# The string operations that read views in place, and those that convert them first.
STRING_VIEW_KERNELS = (
    "byte_length", "char_length", "upper", "lower", "hash32", "hash64",
    "str_equals", "starts_with", "ends_with", "str_contains", "str_matches",
    "substr", "concat", "strip", "lstrip", "rstrip",
    "compare", "is_in", "index_in", "fill_null", "if_else", "coalesce",
    "filter", "take", "slice", "sort", "argsort", "top_k",
    "unique", "value_counts", "dictionary_encode", "group_by", "query",
)  # fmt: skip
STRING_VIEW_CONVERTS: tuple[str, ...] = ()


class Elementwise(ArrayBase, StringFunctions, DateFunctions, Operators):
    """Methods whose result has a row for each row of the column."""

    __slots__ = ()

    # Arithmetic

    def _arith(self, left: object, op: str, right: object) -> Self:
        with batch():
            (first, second), logical = of_one_type([left, right], fit_for_arithmetic)
            refuse_logical(op, logical)
            return type(self)(_native.arith(first, op, second))

    def arith(self, op: ArithOp, other: object) -> Self:
        """Computes with a column of the same type, or a scalar that fits it, and keeps the type.

        Integers wrap, `/` truncates them, `%` has the dividend's sign, and a zero divisor gives 0.
        Decimals and temporal types mix, and give types, as they do in an expression.
        """
        return self._arith(self, choice("op", op, get_args(ArithOp)), other)

    def _unary(self, op: str) -> Self:
        if op not in ("hash32", "hash64"):
            refuse_logical(op, self._value_logical_type())
        return type(self)(self._column.unary(op))

    def round_to(self, places: int) -> Self:
        """Decimals rounded to so many places after the point, and halves away from zero."""
        return self._call("round_to", digits("places", places))

    def _call(self, function: str, *words: str, others: tuple[object, ...] = ()) -> Self:
        """Runs one function of the grammar as a query of its own."""
        with batch():
            operands = {str(place): operand for place, operand in enumerate([self, *others])}
            columns = {k: self.from_arrow(v) for k, v in operands.items() if is_column(v)}
            for column in columns.values():
                refuse_logical(function, column._value_logical_type())
            forms = [col(name) if name in columns else value for name, value in operands.items()]
            query = Expr._of(function, *forms, words=words).project().sexpr()
            try:
                [(_, result)] = _native.Query(query).run(
                    [(name, column._column) for name, column in columns.items()]
                )
            except _native.ArrowMetalError as error:
                # The position is in a text that the caller never wrote.
                raise _native.ArrowMetalError(re.sub(r" at position \d+", "", str(error))) from None
            return type(self)(result)

    # Strings

    def _test(self, op: str, pattern: str) -> Self:
        return type(self)(self._column.test_strings(op, text("pattern", pattern)))

    def str_equals(self, pattern: str) -> Self:
        """Whether each string is this literal text."""
        return self._test("str_equals", pattern)

    def starts_with(self, pattern: str) -> Self:
        """Whether each string begins with this literal text."""
        return self._test("starts_with", pattern)

    def ends_with(self, pattern: str) -> Self:
        """Whether each string ends with this literal text."""
        return self._test("ends_with", pattern)

    def str_contains(self, pattern: str) -> Self:
        """Whether each string holds this literal text."""
        return self._test("str_contains", pattern)

    def str_matches(self, pattern: str) -> Self:
        """Whether a regular expression, in Rust's syntax, matches anywhere in each string."""
        return self._test("str_matches", pattern)

    # Choose and cast

    def fill_null(self, v: object) -> Self:
        """Replaces nulls with a scalar, or with the same rows of another column."""
        with batch():
            (column, fill), logical = of_one_type([self, v])
            return type(self)(column.fill_null(fill), logical)

    def if_else(self, left: object, right: object) -> Self:
        """`left` where this Boolean column is true, `right` where it is false, and null elsewhere.

        Each is a column or a scalar.
        """
        with batch():
            (first, second), logical = of_one_type([left, right])
            return type(self)(self._column.if_else(first, second), logical)

    def cast(self, target: object, safe: bool | None = None) -> Self:
        """Converts to a pyarrow type, an alias such as "int32", or a C format string such as "g".

        Unchecked, integers wrap and floats saturate. With `safe=True` it is an error if a
        conversion to or from an integer type would change a value.
        """
        checked = safe is not None and flag("safe", safe)
        dtype = named_type("target", target)
        if dtype == self.type:
            return self
        return type(self)(self._column.cast(dtype, checked), logical_type(dtype))
