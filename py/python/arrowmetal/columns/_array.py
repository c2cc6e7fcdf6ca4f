"""MetalArray: an immutable Arrow column on the GPU."""

from __future__ import annotations

from typing import Any, get_args

from arrowmetal._common.arguments import (
    DistinctOrder,
    FloatOrder,
    NullMatching,
    NullPlacement,
    aggregate,
    choice,
    flag,
    row_count,
    row_limit,
    sort_order,
    wrong,
)
from arrowmetal._common.lazy import pa
from arrowmetal._common.pickling import pickled_as
from arrowmetal._device import batch
from arrowmetal._interop import scalars
from arrowmetal._interop.tables import is_column
from arrowmetal._native import Column
from arrowmetal.columns import _value_set
from arrowmetal.columns._elementwise import Elementwise
from arrowmetal.columns._operands import refuse_logical
from arrowmetal.expressions._operators import CompareOp, comparison_name


class MetalArray(Elementwise):
    """An immutable Arrow column on the GPU. Make one with `arrowmetal.array`.

    Wherever a method takes another column, anything that `from_arrow` accepts will do.
    """

    __slots__ = ()

    def __reduce__(self) -> tuple[object, ...]:
        return unpickle_array, (pa.array(self._column), self._logical_type)

    # Reduce: nulls are ignored, and the result is None when no value remains.

    def _reduce(self, how: str, parameter: object = None) -> Any:
        with batch():
            return only_value(self._column.reduce(aggregate(how, parameter)))

    def sum(self) -> Any:
        """The sum: wrapping for integers, exact for decimals, and rounded once for floats."""
        return self._reduce("sum")

    def product(self) -> Any:
        """The product: wrapping at 64 bits for integers, and a float for floats."""
        return self._reduce("product")

    def mean(self) -> float | None:
        """The exact sum divided by the count."""
        result: float | None = self._reduce("mean")
        return result

    def count(self) -> int:
        """The number of rows that are not null."""
        return self._column.count()

    def min(self) -> Any:
        """The smallest value, ignoring NaN."""
        return self._reduce("min")

    def max(self) -> Any:
        """The largest value, ignoring NaN."""
        return self._reduce("max")

    def min_max(self) -> tuple[Any, Any]:
        """`(min(), max())`, in one pass."""
        with batch():
            smallest, largest = map(only_value, self._column.min_max())
        return smallest, largest

    def first(self) -> Any:
        """The first value that is not null."""
        return self._reduce("first")

    def last(self) -> Any:
        """The last value that is not null."""
        return self._reduce("last")

    def any(self) -> bool | None:
        """Whether any value of a Boolean column is true."""
        result: bool | None = self._reduce("any")
        return result

    def all(self) -> bool | None:
        """Whether every value of a Boolean column is true."""
        result: bool | None = self._reduce("all")
        return result

    def count_distinct(self) -> int:
        """The number of distinct values. Both zeros are one value, as are all NaNs."""
        result: int = self._reduce("count_distinct")
        return result

    def _statistic(self, how: str, parameter: object = None) -> float | None:
        result: float | None = self._reduce(how, parameter)
        return result

    def variance(self, ddof: int = 0) -> float | None:
        """The variance, or None with `ddof` values or fewer. It stays accurate far from zero."""
        return self._statistic("variance", ddof)

    def stddev(self, ddof: int = 0) -> float | None:
        """The square root of `variance`."""
        return self._statistic("stddev", ddof)

    def median(self) -> float | None:
        """`quantile(0.5)`."""
        return self._statistic("median")

    def quantile(self, q: float) -> float | None:
        """The exact quantile, interpolated linearly and ignoring NaN. `q` is clamped to [0, 1]."""
        return self._statistic("quantile", q)

    # Sets

    def unique(self, order: DistinctOrder = "first_appearance") -> MetalArray:
        """The distinct values. Null is one of them, unless they are `"sorted"`."""
        return self._rows(self._column.unique(choice("order", order, get_args(DistinctOrder))))

    def value_counts(
        self, order: DistinctOrder = "first_appearance"
    ) -> tuple[MetalArray, MetalArray]:
        """`(values, counts)`: `unique(order)`, and the int64 number of rows that hold each."""
        values, counts = self._column.value_counts(choice("order", order, get_args(DistinctOrder)))
        return self._rows(values), MetalArray(counts)

    def dictionary_encode(
        self, order: DistinctOrder = "first_appearance"
    ) -> tuple[MetalArray, MetalArray]:
        """`(codes, values)`: int32 codes, null where this column is, into the distinct values."""
        name = choice("order", order, get_args(DistinctOrder))
        codes, values = self._column.dictionary_encode(name)
        is_decoded = self._column.is_dictionary()
        return MetalArray(codes), MetalArray(values) if is_decoded else self._rows(values)

    def is_in(self, values: object, null_matching_behavior: NullMatching = "skip") -> MetalArray:
        """Whether each row is among `values`, which may be of any size. Nulls are as in pyarrow."""
        with batch():
            members, _ = _value_set.of_type(values, self._value_type())
            return MetalArray(self._column.is_in(members, _nulls(null_matching_behavior)))

    def index_in(self, values: object, null_matching_behavior: NullMatching = "skip") -> MetalArray:
        """The int32 position of each row's first match in `values`, or null."""
        with batch():
            members, positions = _value_set.of_type(values, self._value_type())
            found = MetalArray(self._column.index_in(members, _nulls(null_matching_behavior)))
            return found if positions is None else array(pa.array(positions, "int32")).take(found)

    # Scan: a null row stays null, and the running value continues past it.

    def cumulative_sum(self) -> MetalArray:
        """The running sum, in the column's type. Integers wrap."""
        refuse_logical("cumulative_sum", self._value_logical_type())
        return MetalArray(self._column.cumulative_sum())

    def cumulative_min(self) -> MetalArray:
        """The smallest value so far."""
        return MetalArray(self._column.cumulative_min(), self._value_logical_type())

    def cumulative_max(self) -> MetalArray:
        """The largest value so far."""
        return MetalArray(self._column.cumulative_max(), self._value_logical_type())

    # Compare

    def compare(self, op: CompareOp, other: object) -> MetalArray:
        """Compares with a column, or exactly with a scalar. Null gives null."""
        name = comparison_name(op)
        if is_column(other):
            return self._apply(name, array(other)._column)
        return self._apply(*scalars.restate(name, other, self._value_type()))

    # Logic and nulls

    def __and__(self, other: object) -> MetalArray:
        return self._apply("and", operand("the operand of &", other, "bool"))

    def __or__(self, other: object) -> MetalArray:
        return self._apply("or", operand("the operand of |", other, "bool"))

    __rand__ = __and__
    __ror__ = __or__

    def __invert__(self) -> MetalArray:
        return self._apply("not")

    def and_kleene(self, other: object) -> MetalArray:
        """Three-valued and: false and null is false."""
        return self._apply("and_kleene", operand("other", other, "bool"))

    def or_kleene(self, other: object) -> MetalArray:
        """Three-valued or: true or null is true."""
        return self._apply("or_kleene", operand("other", other, "bool"))

    def is_null(self) -> MetalArray:
        """Whether each row is null."""
        return MetalArray(self._column.is_null())

    def is_valid(self) -> MetalArray:
        """Whether each row has a value."""
        return MetalArray(self._column.is_valid())

    def drop_null(self) -> MetalArray:
        """The rows that have a value."""
        return self._rows(self._column.drop_null())

    # Select

    def filter(self, mask: object) -> MetalArray:
        """The rows where `mask` is true. A null in the mask drops its row."""
        return self._rows(self._column.filter(operand("mask", mask, "bool")))

    def filter_where(self, op: CompareOp, scalar: object) -> MetalArray:
        """`filter(compare(op, scalar))`, in one batch."""
        with batch():
            return self.filter(self.compare(op, scalar))

    def take(self, indices: object) -> MetalArray:
        """The rows at `indices`. A null index gives null; one out of range is an error."""
        return self._rows(self._column.take(operand("indices", indices, "int64")))

    def slice(self, offset: int, length: int) -> MetalArray:
        """`length` rows from `offset` on, without copying. A range past the end is an error."""
        return self._rows(
            self._column.slice(row_count("offset", offset), row_count("length", length))
        )

    # Sort: stable in both directions.

    def argsort(
        self,
        descending: bool = False,
        null_placement: NullPlacement = "at_end",
        float_order: FloatOrder = "ieee",
    ) -> MetalArray:
        """The uint32 row numbers in sorted order."""
        return MetalArray(self._column.argsort(sort_order(descending, null_placement, float_order)))

    def sort(
        self,
        descending: bool = False,
        null_placement: NullPlacement = "at_end",
        float_order: FloatOrder = "ieee",
    ) -> MetalArray:
        """The values in sorted order."""
        return self._rows(self._column.sort(sort_order(descending, null_placement, float_order)))

    def top_k(
        self,
        k: int,
        largest: bool = True,
        null_placement: NullPlacement = "at_end",
        float_order: FloatOrder = "ieee",
    ) -> MetalArray:
        """The first `k` entries of `argsort(descending=largest, ...)`."""
        order = sort_order(flag("largest", largest), null_placement, float_order)
        return MetalArray(self._column.top_k(row_limit("k", k), order))


def array(obj: object) -> MetalArray:
    """Puts a column on the GPU: `MetalArray.from_arrow(obj)`."""
    return MetalArray.from_arrow(obj)


@pickled_as("array")
def unpickle_array(values: object, logical_type: object) -> MetalArray:
    return MetalArray(Column(values), logical_type)


def operand(name: str, obj: object, default_type: str) -> Column:
    """A column argument. A list that is empty or all None is taken to be of `default_type`."""
    if not is_column(obj):
        raise wrong(name, "a column", obj)
    if isinstance(obj, list | tuple) and all(item is None for item in obj):
        obj = pa.nulls(len(obj), pa.type_for_alias(default_type))
    return array(obj)._column


def _nulls(behavior: object) -> str:
    return choice("null_matching_behavior", behavior, get_args(NullMatching))


def only_value(column: Column) -> Any:
    """The one row as a Python value, or as a pyarrow scalar if `datetime` cannot hold it."""
    scalar = pa.array(column)[0]
    try:
        value = scalar.as_py()
    except (OverflowError, ValueError):
        return scalar
    # pandas takes the least count of nanoseconds for its NaT, which is unequal to itself.
    return scalar if pa.types.is_temporal(scalar.type) and value != value else value
