"""`Series.arrowmetal`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import polars as pl

from arrowmetal._array import MetalArray
from arrowmetal._device import batch
from arrowmetal._group import aggregated
from arrowmetal.polars_bridge._common import check_aggregate, describe_device, import_mask
from arrowmetal.polars_bridge._convert import from_polars, import_column, to_polars


class SeriesMethods:
    """Each method imports the Series, runs on the GPU, and exports the result under its name."""

    def __init__(self, series: pl.Series) -> None:
        self._series = series

    def _run(self, compute: Callable[[MetalArray], MetalArray]) -> pl.Series:
        with batch():
            return to_polars(compute(import_column(self._series)), self._series.name)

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

    def to_metal(self, *, rechunk: bool = True) -> MetalArray:
        """`from_polars` of this Series."""
        return from_polars(self._series, rechunk=rechunk)

    def device(self) -> str:
        """The library's version and the adapter's name."""
        return describe_device()
