"""MetalArray's arithmetic, functions of strings and dates, choices between values, and casts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from arrowmetal import _native
from arrowmetal._common.arguments import choice, flag, text
from arrowmetal._device import batch
from arrowmetal._interop import scalars
from arrowmetal._interop.tables import is_column
from arrowmetal._interop.types import logical_type, named_type
from arrowmetal.columns._base import ArrayBase
from arrowmetal.columns._operands import of_one_type, refuse_logical
from arrowmetal.expressions._dates import DateFunctions
from arrowmetal.expressions._operators import Operators
from arrowmetal.expressions._strings import StringFunctions

if TYPE_CHECKING:
    from typing_extensions import Self

ArithOp: TypeAlias = Literal[
    "+", "-", "*", "/", "%", "**", "//",
    "add", "sub", "mul", "div", "rem", "pow", "floor_div", "floor_mod",
    "bit_and", "bit_or", "bit_xor", "shl", "shr",
]  # fmt: skip

_FUNCTIONS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "%": "rem",
    "**": "pow",
    "//": "floor_div",
}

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
            operands, logical = of_one_type([left, right], scalars.fit_for_arithmetic)
            refuse_logical(op, logical)
            return type(self)(_native.call_function(_FUNCTIONS.get(op, op), operands))

    def arith(self, op: ArithOp, other: object) -> Self:
        """Computes with a column of the same type, or a scalar that fits it, and keeps the type.

        Integers wrap, `/` truncates them, `%` has the dividend's sign, and a zero divisor gives 0.
        Decimals and temporal types mix, and give types, as they do in an expression.
        """
        return self._arith(self, choice("op", op, get_args(ArithOp)), other)

    def _unary(self, op: str) -> Self:
        if op not in ("hash32", "hash64"):
            refuse_logical(op, self._value_logical_type())
        return self._apply(op)

    def _call(self, function: str, *arguments: object) -> Self:
        with batch():
            refuse_logical(function, self._value_logical_type())
            return self._apply(function, *(self._argument(function, item) for item in arguments))

    def _argument(self, function: str, item: object) -> object:
        if not is_column(item):
            return scalars.alone(item)
        column = self.from_arrow(item)
        refuse_logical(function, column._value_logical_type())
        return column._column

    def _apply(self, function: str, *operands: object) -> Self:
        """A function of the core, on this column and on native columns and one-row arrays."""
        return type(self)(_native.call_function(function, [self._column, *operands]))

    # Strings

    def _test(self, function: str, pattern: str) -> Self:
        return self._apply(function, scalars.alone(text("pattern", pattern)))

    def str_contains(self, pattern: str) -> Self:
        """Whether each string holds this literal text."""
        return self._test("contains", pattern)

    def str_matches(self, pattern: str) -> Self:
        """Whether a regular expression, in Rust's syntax, matches anywhere in each string."""
        return self._test("matches", pattern)

    # Choose and cast

    def fill_null(self, v: object) -> Self:
        """Replaces nulls with a scalar, or with the same rows of another column."""
        with batch():
            operands, logical = of_one_type([self, v])
            return type(self)(_native.call_function("fill_null", operands), logical)

    def if_else(self, left: object, right: object) -> Self:
        """`left` where this Boolean column is true, `right` where it is false, and null elsewhere.

        Each is a column or a scalar.
        """
        with batch():
            branches, logical = of_one_type([left, right])
            return type(self)(_native.call_function("if_else", [self._column, *branches]), logical)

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
