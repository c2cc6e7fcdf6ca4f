"""The host's columns and the files that a translated plan scans."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from arrowmetal._native import HostColumn, Source
from arrowmetal.polars_engine._types import is_category, to_stored


@dataclass(eq=False)
class Table:
    name: str
    frame: pl.DataFrame


@dataclass(eq=False)
class FileTable:
    name: str
    source: Source
    paths: list[Path]
    dtypes: list[pl.DataType]


@dataclass(eq=False)
class Input:
    table: Table
    name: str

    @cached_property
    def series(self) -> pl.Series:
        return self.table.frame.get_column(self.name)

    @cached_property
    def column(self) -> HostColumn:
        """It lasts for one query, so only a pinned column is ever found on the device."""
        series, dtype = self.series, self.series.dtype
        physical = series.to_physical() if dtype.is_temporal() or is_category(dtype) else series
        return HostColumn(to_stored(physical)).unscaled()
