"""The operators and element-wise functions that columns and expressions both have."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Literal, TypeAlias

from arrowmetal._common.arguments import choice, integer

if TYPE_CHECKING:
    from typing_extensions import Self

CompareOp: TypeAlias = Literal["==", "!=", "<", "<=", ">", ">=", "eq", "ne", "lt", "le", "gt", "ge"]

_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def comparison_name(op: object) -> str:
    """The name of a comparison that is given by symbol or by name."""
    chosen = choice("op", op, [*_COMPARISONS, *_COMPARISONS.values()])
    return _COMPARISONS.get(chosen, chosen)


class Operand(ABC):
    """What the core's functions apply to: an expression, or a column."""

    __slots__ = ()

    @abstractmethod
    def _call(self, function: str, *arguments: object) -> Self:
        """The function of `self` and then the arguments."""


class Operators(Operand):
    """Each method hands its function's name in the core to one that a subclass defines."""

    __slots__ = ()

    __array_ufunc__ = None  # NumPy leaves `numpy_scalar < column` to this class.
    __hash__ = None  # type: ignore[assignment]

    @abstractmethod
    def compare(self, op: CompareOp, other: object) -> Self: ...

    @abstractmethod
    def _arith(self, left: object, op: str, right: object) -> Self: ...

    @abstractmethod
    def _unary(self, op: str) -> Self: ...

    # Compare

    def __eq__(self, other: object) -> Self:  # type: ignore[override]
        return self.compare("eq", other)

    def __ne__(self, other: object) -> Self:  # type: ignore[override]
        return self.compare("ne", other)

    def __lt__(self, other: object) -> Self:
        return self.compare("lt", other)

    def __le__(self, other: object) -> Self:
        return self.compare("le", other)

    def __gt__(self, other: object) -> Self:
        return self.compare("gt", other)

    def __ge__(self, other: object) -> Self:
        return self.compare("ge", other)

    # Two operands

    def __add__(self, other: object) -> Self:
        return self._arith(self, "add", other)

    def __radd__(self, other: object) -> Self:
        return self._arith(other, "add", self)

    def __sub__(self, other: object) -> Self:
        return self._arith(self, "sub", other)

    def __rsub__(self, other: object) -> Self:
        return self._arith(other, "sub", self)

    def __mul__(self, other: object) -> Self:
        return self._arith(self, "mul", other)

    def __rmul__(self, other: object) -> Self:
        return self._arith(other, "mul", self)

    def __truediv__(self, other: object) -> Self:
        return self._arith(self, "div", other)

    def __rtruediv__(self, other: object) -> Self:
        return self._arith(other, "div", self)

    def __mod__(self, other: object) -> Self:
        return self._arith(self, "rem", other)

    def __rmod__(self, other: object) -> Self:
        return self._arith(other, "rem", self)

    def __pow__(self, other: object) -> Self:
        return self._arith(self, "pow", other)

    def __rpow__(self, other: object) -> Self:
        return self._arith(other, "pow", self)

    def __floordiv__(self, other: object) -> Self:
        return self._arith(self, "floor_div", other)

    def __rfloordiv__(self, other: object) -> Self:
        return self._arith(other, "floor_div", self)

    def __xor__(self, other: object) -> Self:
        return self._arith(self, "bit_xor", other)

    def __rxor__(self, other: object) -> Self:
        return self._arith(other, "bit_xor", self)

    def floor_mod(self, other: object) -> Self:
        """The remainder with the divisor's sign, as Python's `%` gives it."""
        return self._arith(self, "floor_mod", other)

    def bitwise_and(self, other: object) -> Self:
        """The bits that are set in both integers."""
        return self._arith(self, "bit_and", other)

    def bitwise_or(self, other: object) -> Self:
        """The bits that are set in either integer."""
        return self._arith(self, "bit_or", other)

    def bitwise_xor(self, other: object) -> Self:
        """The bits in which the integers differ."""
        return self._arith(self, "bit_xor", other)

    def shift_left(self, other: object) -> Self:
        """Shifts integers left. A count outside [0, width) gives 0."""
        return self._arith(self, "shl", other)

    def shift_right(self, other: object) -> Self:
        """Shifts integers right, keeping the sign. A count outside [0, width) gives 0."""
        return self._arith(self, "shr", other)

    # One operand

    def negate(self) -> Self:
        """The negative. Integers wrap."""
        return self._unary("negate")

    def abs(self) -> Self:
        """The magnitude. The lowest signed integer stays as it is."""
        return self._unary("abs")

    __neg__ = negate
    __abs__ = abs

    def sign(self) -> Self:
        """-1, 0, 1 or NaN, in the same type. Decimals give int64."""
        return self._unary("sign")

    def sqrt(self) -> Self:
        """The square root. Integers give float64."""
        return self._unary("sqrt")

    def cbrt(self) -> Self:
        """The cube root, which is negative for a negative value. Integers give float64."""
        return self._unary("cbrt")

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

    def round_to(self, places: int) -> Self:
        """Decimals rounded to so many places after the point, and halves away from zero."""
        return self._call("round_to", integer("places", places))

    # Strings and hashes

    def byte_length(self) -> Self:
        """The bytes in each string, as int32."""
        return self._unary("byte_length")

    def char_length(self) -> Self:
        """The code points in each string, as int32."""
        return self._unary("char_length")

    def upper(self) -> Self:
        """Upper case, by Unicode's one-to-one mapping: "ß" gives "ẞ"."""
        return self._unary("upper")

    def lower(self) -> Self:
        """Lower case, by Unicode's one-to-one mapping."""
        return self._unary("lower")

    def hash32(self) -> Self:
        """Each string's MurmurHash3 x86_32 with seed 0, as uint32."""
        return self._unary("hash32")

    def hash64(self) -> Self:
        """A uint64 that is the same for equal values. A string's is its `hash32`."""
        return self._unary("hash64")
