"""MetalArray's arithmetic, its choices between values, and its casts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from arrowmetal import _native
from arrowmetal._arguments import choice, flag
from arrowmetal._base import ArrayBase, logical_type
from arrowmetal._device import batch
from arrowmetal._operands import cast_target, of_one_type, refuse_logical

if TYPE_CHECKING:
    from typing_extensions import Self

ArithOp: TypeAlias = Literal[
    "+", "-", "*", "/", "%", "**", "//",
    "add", "sub", "mul", "div", "rem", "pow", "floor_div", "floor_mod",
    "bit_and", "bit_or", "bit_xor", "shl", "shr",
]  # fmt: skip


class Elementwise(ArrayBase):
    """Methods whose result has a row for each row of the column."""

    __slots__ = ()

    # Two operands

    def _arith(self, left: object, op: str, right: object) -> Self:
        with batch():
            (first, second), logical = of_one_type([left, right])
            refuse_logical(op, logical)
            return type(self)(_native.arith(first, op, second))

    def arith(self, op: ArithOp, other: object) -> Self:
        """Computes with a column of the same type, or a scalar that fits it, and keeps the type.

        Integers wrap, `/` truncates them, `%` has the dividend's sign, and a zero divisor gives 0.
        """
        return self._arith(self, choice("op", op, get_args(ArithOp)), other)

    def __add__(self, other: object) -> Self:
        return self._arith(self, "+", other)

    def __radd__(self, other: object) -> Self:
        return self._arith(other, "+", self)

    def __sub__(self, other: object) -> Self:
        return self._arith(self, "-", other)

    def __rsub__(self, other: object) -> Self:
        return self._arith(other, "-", self)

    def __mul__(self, other: object) -> Self:
        return self._arith(self, "*", other)

    def __rmul__(self, other: object) -> Self:
        return self._arith(other, "*", self)

    def __truediv__(self, other: object) -> Self:
        return self._arith(self, "/", other)

    def __rtruediv__(self, other: object) -> Self:
        return self._arith(other, "/", self)

    def __mod__(self, other: object) -> Self:
        return self._arith(self, "%", other)

    def __rmod__(self, other: object) -> Self:
        return self._arith(other, "%", self)

    def __pow__(self, other: object) -> Self:
        return self._arith(self, "**", other)

    def __rpow__(self, other: object) -> Self:
        return self._arith(other, "**", self)

    def __floordiv__(self, other: object) -> Self:
        return self._arith(self, "//", other)

    def __rfloordiv__(self, other: object) -> Self:
        return self._arith(other, "//", self)

    def floor_mod(self, other: object) -> Self:
        """The remainder with the divisor's sign, as Python's `%` gives it."""
        return self.arith("floor_mod", other)

    def bitwise_and(self, other: object) -> Self:
        """The bits that are set in both integers."""
        return self.arith("bit_and", other)

    def bitwise_or(self, other: object) -> Self:
        """The bits that are set in either integer."""
        return self.arith("bit_or", other)

    def bitwise_xor(self, other: object) -> Self:
        """The bits in which the integers differ."""
        return self.arith("bit_xor", other)

    def shift_left(self, other: object) -> Self:
        """Shifts integers left. A count outside [0, width) gives 0."""
        return self.arith("shl", other)

    def shift_right(self, other: object) -> Self:
        """Shifts integers right, keeping the sign. A count outside [0, width) gives 0."""
        return self.arith("shr", other)

    # One operand

    def _unary(self, op: str) -> Self:
        refuse_logical(op, self._value_logical_type())
        return type(self)(self._column.unary(op))

    def negate(self) -> Self:
        """The negative. Integers wrap."""
        return self._unary("negate")

    def abs(self) -> Self:
        """The magnitude. The lowest signed integer stays as it is."""
        return self._unary("abs")

    __neg__ = negate
    __abs__ = abs

    def sign(self) -> Self:
        """-1, 0, 1 or NaN, in the column's type."""
        return self._unary("sign")

    def sqrt(self) -> Self:
        """The square root. Integers give float64."""
        return self._unary("sqrt")

    def exp(self) -> Self:
        """e to the power of each value. Integers give float64."""
        return self._unary("exp")

    def ln(self) -> Self:
        """The natural logarithm. Integers give float64."""
        return self._unary("ln")

    def log10(self) -> Self:
        """The logarithm to base 10. Integers give float64."""
        return self._unary("log10")

    def log2(self) -> Self:
        """The logarithm to base 2. Integers give float64."""
        return self._unary("log2")

    def floor(self) -> Self:
        """Rounds down to a whole number."""
        return self._unary("floor")

    def ceil(self) -> Self:
        """Rounds up to a whole number."""
        return self._unary("ceil")

    def round(self) -> Self:
        """Rounds to the nearest whole number, and halves away from zero."""
        return self._unary("round")

    def trunc(self) -> Self:
        """Rounds towards zero to a whole number."""
        return self._unary("trunc")

    def is_nan(self) -> Self:
        """Whether each value is NaN. Null gives null."""
        return self._unary("is_nan")

    def bitwise_not(self) -> Self:
        """Each integer with its bits inverted."""
        return self._unary("bit_not")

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
        dtype = cast_target(target)
        if dtype == self.type:
            return self
        return type(self)(self._column.cast(dtype, checked), logical_type(dtype))
