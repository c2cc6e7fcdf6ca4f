"""`DataFrame.arrowmetal`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import polars as pl

from arrowmetal._common.arguments import flag, flags, row_limit
from arrowmetal._device import batch
from arrowmetal.columns._array import MetalArray
from arrowmetal.columns._functions import filter_columns, lexsort_indices
from arrowmetal.columns._query import parse, run
from arrowmetal.expressions import Query
from arrowmetal.plans._joins import JoinKind
from arrowmetal.polars_bridge._common import DeviceColumns, describe_device, import_mask
from arrowmetal.polars_bridge._convert import from_polars, to_polars
from arrowmetal.polars_bridge._group import GpuGroupBy
from arrowmetal.polars_bridge._join import join


class FrameMethods:
    """Each method imports the columns that it needs, runs on the GPU, and exports the result."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def sort(
        self, by: str | Sequence[str], *, descending: bool | Sequence[bool] = False
    ) -> pl.DataFrame:
        """The rows in order. Ties keep their order; NaNs and then nulls come last."""
        return self._ordered(by, descending, limit=None)

    def top_k(self, k: int, *, by: str | Sequence[str], largest: bool = True) -> pl.DataFrame:
        """The first `k` rows of `sort(by, descending=largest)`."""
        return self._ordered(by, flag("largest", largest), row_limit("k", k))

    def _ordered(self, by: object, descending: object, limit: int | None) -> pl.DataFrame:
        columns = DeviceColumns(self._frame)
        keys = columns.key_names(by)
        directions = flags("descending", descending, len(keys))
        with batch():
            if limit is None and self._frame.width == 1:
                return to_polars({keys[0]: columns[keys[0]].sort(directions[0])})
            key_columns = [columns[key] for key in keys]
            with columns.importing(columns.series):
                order = lexsort_indices(key_columns, directions, limit=limit)
                # The keys come back while the other columns are still on their way up.
                names = dict.fromkeys([*keys, *columns.series])
                result = {name: to_polars(columns[name].take(order)) for name in names}
        return pl.DataFrame({name: result[name] for name in columns.series})

    def filter(self, mask: pl.Series | str | MetalArray) -> pl.DataFrame:
        """The rows where `mask`, or the column of that name, is true."""
        columns = DeviceColumns(self._frame)
        with batch():
            keep = columns[mask] if isinstance(mask, str) else import_mask(mask)
            kept = filter_columns([columns[name] for name in columns.series], keep)
            return to_polars(dict(zip(columns.series, kept, strict=True)))

    def group_by(self, *keys: str | Sequence[str]) -> GpuGroupBy:
        """Groups the rows by the named columns, given one by one or as a list."""
        return GpuGroupBy(DeviceColumns(self._frame), keys[0] if len(keys) == 1 else keys)

    def join(
        self,
        other: pl.DataFrame,
        *,
        on: str | Sequence[str] | None = None,
        left_on: str | Sequence[str] | None = None,
        right_on: str | Sequence[str] | None = None,
        how: JoinKind = "inner",
        suffix: str = "_right",
        allow_cpu_fallback: bool = True,
    ) -> pl.DataFrame:
        """The columns of Polars' join, in left order; a right join is in right order.

        Polars itself joins on expressions and nested keys, or a type that the GPU cannot hold.
        """
        keys = {"on": on, "left_on": left_on, "right_on": right_on}
        return join(self._frame, other, allow_cpu_fallback, how=how, suffix=suffix, **keys)

    def query(self, q: Query | str) -> Any:
        """`arrowmetal.query` of this frame, but a projection or a group-by gives a DataFrame."""
        return run(self._frame, parse(q), to_polars)

    def to_metal(self, *, rechunk: bool = True) -> dict[str, MetalArray]:
        """`from_polars` of this frame."""
        return from_polars(self._frame, rechunk=rechunk)

    def device(self) -> str:
        """The library's version and the adapter's name."""
        return describe_device()
