"""`Series.arrowmetal`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import polars as pl

from arrowmetal._device import batch
from arrowmetal.columns._array import MetalArray
from arrowmetal.columns._group import aggregated
from arrowmetal.polars_bridge._common import check_aggregate, describe_device, import_mask
from arrowmetal.polars_bridge._convert import from_polars, import_column, to_polars

# The dtypes that Polars widens before it takes a running sum.
_CUM_SUM_TYPES: dict[object, str] = {
    pl.Boolean: "uint32",
    **dict.fromkeys([pl.Int8, pl.Int16, pl.UInt8, pl.UInt16], "int64"),
}


class SeriesMethods:
    """Each method imports the Series, runs on the GPU, and exports the result under its name."""

    def __init__(self, series: pl.Series) -> None:
        self._series = series

    def _run(
        self,
        compute: Callable[[MetalArray], MetalArray],
        load: Callable[[pl.Series], MetalArray] = import_column,
    ) -> pl.Series:
        with batch():
            return to_polars(compute(load(self._series)), self._series.name)

    def _run_on_values(self, compute: Callable[[MetalArray], MetalArray]) -> pl.Series:
        """`_run`, but an Enum is its strings and not its codes."""
        return self._run(compute, from_polars)

    def _reduce(self, how: str) -> Any:
        check_aggregate(how, self._series)
        return self._run(
            lambda values: aggregated(how, values, values._column.reduce((how, None)))
        ).item()

    def sum(self) -> Any:
        """The sum, or None without values. Integers widen to 64 bits; floats round once."""
        return self._reduce("sum")

    def min(self) -> Any:
        """The smallest value, ignoring NaN, or None without one."""
        return self._reduce("min")

    def max(self) -> Any:
        """The largest value, ignoring NaN, or None without one."""
        return self._reduce("max")

    def mean(self) -> float | None:
        """The exact sum divided by the count, or None without values."""
        result: float | None = self._reduce("mean")
        return result

    def count(self) -> int:
        """The number of rows that are not null."""
        with batch():
            return import_column(self._series).count()

    def top_k(self, k: int, *, largest: bool = True) -> pl.Series:
        """The `k` largest values, largest first. NaNs and then nulls come after every number."""
        return self._run(lambda values: values.take(values.top_k(k, largest)))

    def bottom_k(self, k: int) -> pl.Series:
        """The `k` smallest values, smallest first."""
        return self.top_k(k, largest=False)

    def sort(self, *, descending: bool = False) -> pl.Series:
        """The values in order. NaNs and then nulls come last in either direction."""
        return self._run(lambda values: values.sort(descending))

    def arg_sort(self, *, descending: bool = False) -> pl.Series:
        """The UInt32 row numbers in the order of `sort`. Ties keep their order."""
        return self._run(lambda values: values.argsort(descending))

    def filter(self, mask: pl.Series | MetalArray) -> pl.Series:
        """The rows where `mask` is true."""
        return self._run(lambda values: values.filter(import_mask(mask)))

    def unique(self) -> pl.Series:
        """The distinct values, null included, in order of first appearance."""
        return self._run(MetalArray.unique)

    def cum_sum(self) -> pl.Series:
        """The running sum, in the dtype that Polars gives it. A null row stays null."""
        check_aggregate("cum_sum", self._series)
        wider = _CUM_SUM_TYPES.get(self._series.dtype.base_type())
        return self._run(lambda values: values.cast(wider or values.type).cumulative_sum())

    def hash64(self) -> pl.Series:
        """A UInt64 that is the same for equal values. It is not Polars' hash."""
        return self._run_on_values(MetalArray.hash64)

    def contains(self, p: str) -> pl.Series:
        """Whether each string holds this literal text."""
        return self._run_on_values(lambda values: values.str_contains(p))

    def starts_with(self, p: str) -> pl.Series:
        """Whether each string begins with this literal text."""
        return self._run_on_values(lambda values: values.starts_with(p))

    def ends_with(self, p: str) -> pl.Series:
        """Whether each string ends with this literal text."""
        return self._run_on_values(lambda values: values.ends_with(p))

    def upper(self) -> pl.Series:
        """Upper case, by Unicode's one-to-one mapping."""
        return self._run_on_values(MetalArray.upper)

    def lower(self) -> pl.Series:
        """Lower case, by Unicode's one-to-one mapping."""
        return self._run_on_values(MetalArray.lower)

    def to_metal(self, *, rechunk: bool = True) -> MetalArray:
        """`from_polars` of this Series."""
        return from_polars(self._series, rechunk=rechunk)

    def device(self) -> str:
        """The library's version and the adapter's name."""
        return describe_device()
