"""Grouping by key columns, and aggregating over the groups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import overload

from arrowmetal import _native
from arrowmetal._common.arguments import aggregate, choice, wrong
from arrowmetal._common.lazy import pa
from arrowmetal._device import batch
from arrowmetal._interop.tables import is_column
from arrowmetal.columns._array import MetalArray, array
from arrowmetal.columns._functions import column_list
from arrowmetal.expressions import Expr, Query

# Aggregates whose result is one of the group's own values.
SELECTING = ("min", "max", "first", "last", "one")
# Those that do arithmetic on them.
NUMERIC = (
    *("sum", "product", "mean", "variance", "stddev", "skew", "kurtosis"),
    *("median", "quantile", "tdigest"),
)
# Those that give a struct or a list of them.
_NESTING = ("min_max", "first_last", "list", "distinct")
AGGREGATES = (
    *NUMERIC,
    *("count", "count_all", "count_distinct", "any", "all"),
    *SELECTING,
    *_NESTING,
)


class GroupByKeys:
    """The groups of some key columns. Every result has one row for each group, in one order.

    Groups ascend by key with null last, except that strings and bytes come in order of first
    appearance. Aggregates ignore nulls, and a group without values aggregates to null.
    """

    def __init__(self, keys: object) -> None:
        several = isinstance(keys, list | tuple) and all(map(is_column, keys))
        with batch():
            self._keys = column_list("keys", keys if several else [keys])
            self._groups = _native.Groups([key._column for key in self._keys])

    @property
    def group_count(self) -> int:
        """The number of groups."""
        return len(self._groups)

    def __len__(self) -> int:
        return self.group_count

    def __repr__(self) -> str:
        return f"<GroupByKeys of {len(self):,} groups>"

    def keys(self) -> list[pa.Array]:
        """Each key column's value for each group, as pyarrow arrays."""
        with batch():
            return [key.to_arrow() for key in self.device_keys()]

    def device_keys(self) -> list[MetalArray]:
        """`keys()`, left on the device."""
        pairs = zip(self._keys, self._groups.keys(), strict=True)
        return [key._rows(column) for key, column in pairs]

    def ids(self) -> MetalArray:
        """The int32 group number of each input row."""
        return MetalArray(self._groups.ids())

    def agg_many(self, requests: Sequence[tuple[object, ...]]) -> list[MetalArray]:
        """Several aggregates, which share their passes where they can.

        A request is `("sum", values)`, `("count_all", None)`, or with its `ddof` or `q`,
        `("quantile", values, 0.9)`.
        """
        if not isinstance(requests, list | tuple):
            raise wrong("requests", "a list of (aggregate, values) pairs", requests)
        with batch():
            checked = [_request(request) for request in requests]
            results = self._groups.agg_many(
                [(agg, None if values is None else values._column) for agg, values in checked]
            )
        pairs = zip(checked, results, strict=True)
        return [aggregated(how, values, column) for ((how, _), values), column in pairs]

    def _agg(self, how: str, values: object, parameter: object = None) -> MetalArray:
        return self.agg_many([(how, values, parameter)])[0]

    def count_all(self) -> MetalArray:
        """The number of rows, as int64."""
        return self._agg("count_all", None)

    def count(self, values: object) -> MetalArray:
        """The number of values that are not null, as int64."""
        return self._agg("count", values)

    def sum(self, values: object) -> MetalArray:
        """The sum: wrapping for integers, exact for decimals, and rounded once for floats."""
        return self._agg("sum", values)

    def mean(self, values: object) -> MetalArray:
        """The exact sum divided by the count, as float64."""
        return self._agg("mean", values)

    def min(self, values: object) -> MetalArray:
        """The smallest value, ignoring NaN."""
        return self._agg("min", values)

    def max(self, values: object) -> MetalArray:
        """The largest value, ignoring NaN."""
        return self._agg("max", values)

    def first(self, values: object) -> MetalArray:
        """The first value that is not null."""
        return self._agg("first", values)

    def last(self, values: object) -> MetalArray:
        """The last value that is not null."""
        return self._agg("last", values)

    def any(self, values: object) -> MetalArray:
        """Whether any Boolean value is true."""
        return self._agg("any", values)

    def all(self, values: object) -> MetalArray:
        """Whether every Boolean value is true."""
        return self._agg("all", values)

    def count_distinct(self, values: object) -> MetalArray:
        """The number of distinct values, as int64."""
        return self._agg("count_distinct", values)

    def variance(self, values: object, ddof: int = 0) -> MetalArray:
        """The variance; null for a group of `ddof` values or fewer."""
        return self._agg("variance", values, ddof)

    def stddev(self, values: object, ddof: int = 0) -> MetalArray:
        """The square root of `variance`."""
        return self._agg("stddev", values, ddof)

    def approximate_median(self, values: object) -> MetalArray:
        """The median, which despite pyarrow's name for it is exact."""
        return self._agg("median", values)

    def quantile(self, values: object, q: float) -> MetalArray:
        """The exact quantile, interpolated linearly and ignoring NaN. `q` is clamped to [0, 1]."""
        return self._agg("quantile", values, q)

    def tdigest(self, values: object, q: float = 0.5) -> MetalArray:
        """`quantile`, under pyarrow's name for an estimate of it."""
        return self._agg("tdigest", values, q)

    def product(self, values: object) -> MetalArray:
        """The product: wrapping at 64 bits for integers, and float64 for floats."""
        return self._agg("product", values)

    def skew(self, values: object) -> MetalArray:
        """The skewness of the population, as float64."""
        return self._agg("skew", values)

    def kurtosis(self, values: object) -> MetalArray:
        """The excess kurtosis of the population, as float64."""
        return self._agg("kurtosis", values)

    def one(self, values: object) -> MetalArray:
        """Any one value that is not null."""
        return self._agg("one", values)

    def min_max(self, values: object) -> MetalArray:
        """A struct of `min` and `max`."""
        return self._agg("min_max", values)

    def first_last(self, values: object) -> MetalArray:
        """A struct of `first` and `last`."""
        return self._agg("first_last", values)

    def distinct(self, values: object) -> MetalArray:
        """A list of the distinct values."""
        return self._agg("distinct", values)

    def list(self, values: object) -> MetalArray:
        """A list of the values, in row order."""
        return self._agg("list", values)


@overload
def group_by(keys: object) -> GroupByKeys: ...
@overload
def group_by(expr: Expr | str, key_count: int, name: str = ...) -> Query: ...
def group_by(  # type: ignore[misc]  # The two forms name their first argument differently.
    keys: object = None, key_count: int | None = None, name: str = "key", *, expr: object = None
) -> GroupByKeys | Query:
    """Groups rows by one key column, or by a list of them.

    With an expression and a `key_count`, starts a query instead: see `Query.group_by`.
    """
    if key_count is None and expr is None and not isinstance(keys, Expr):
        return GroupByKeys(keys)
    return Query().group_by(keys if expr is None else expr, key_count, name)  # type: ignore[arg-type]


def _request(request: object) -> tuple[tuple[str, float | None], MetalArray | None]:
    if not isinstance(request, tuple | list) or len(request) not in (2, 3):
        raise wrong("a request", "an (aggregate, values) pair", request)
    how = choice("the aggregate", request[0], AGGREGATES)
    if how != "count_all" and not is_column(request[1]):
        raise wrong(f"the values of {how}", "a column", request[1])
    return aggregate(how, *request[2:]), None if how == "count_all" else array(request[1])


def aggregated(how: str, values: MetalArray | None, column: _native.Column) -> MetalArray:
    """Wraps the result of an aggregate of `values`."""
    # Dictionaries aggregate as their decoded values, which their logical type does not describe.
    if values is not None and how in SELECTING and not values._column.is_dictionary():
        return values._rows(column)
    return MetalArray(column)
