"""The host's columns and the files that a translated plan scans."""

from __future__ import annotations

from typing import NamedTuple

import polars as pl

from arrowmetal._native import HostColumn, Source
from arrowmetal.polars_engine._types import to_stored


class Table:
    def __init__(self, name: str, frame: pl.DataFrame) -> None:
        self.name, self.frame = name, frame


class FileTable(NamedTuple):
    name: str
    source: Source
    paths: tuple[str, ...]
    dtypes: list[pl.DataType]


class Input:
    def __init__(self, table: Table, name: str, dtype: pl.DataType) -> None:
        self.table, self.name, self.dtype = table, name, dtype
        self._column: HostColumn | None = None

    @property
    def series(self) -> pl.Series:
        return self.table.frame.get_column(self.name)

    @property
    def column(self) -> HostColumn:
        """It lasts for one query, so only a pinned column is ever found on the device."""
        self._column = self._column or to_stored(self.series, self.dtype)
        return self._column
