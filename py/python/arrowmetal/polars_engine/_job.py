"""A plan with its columns and files, ready to run, and the way from its result to Polars' frame."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from arrowmetal import _native
from arrowmetal._import_cache import import_cache_limit
from arrowmetal.polars_engine._ir import DeclinedError
from arrowmetal.polars_engine._tables import FileTable, Input, Table, distinct_bytes
from arrowmetal.polars_engine._types import from_stored, is_category

# Literals and counts are parameters of the kernels.
_PARAMETER = re.compile(r'(?:(?<=\w) |:)-?\d[\d.e+-]*|\\"(?<!col \\")(?!\)).*?\\"')
# A parsed plan keeps the automata of these, and one can take megabytes.
_SEARCH = re.compile(r"\((contains|matches) ")


class Output(NamedTuple):
    name: str
    dtype: pl.DataType
    source: int | Input
    """A place in the plan's result, or the user's column as it is."""
    descending: bool | None
    """None unless the rows are sorted by it."""


@dataclass(eq=False)
class Job:
    plan: _native.Plan
    tables: dict[str, dict[str, Input]]
    """The columns that it reads, by their tables' names and their own in the plan."""
    files: list[FileTable]
    outputs: list[Output]
    rows: int

    @cached_property
    def inputs(self) -> list[Input]:
        return [column for columns in self.tables.values() for column in columns.values()]

    @cached_property
    def json(self) -> str:
        return self.plan.to_json()

    @cached_property
    def shape(self) -> object:
        """Equal for plans that are likely to use the same kernels."""
        columns = (
            (str(column.series.dtype)[:40], column.series.has_nulls()) for column in self.inputs
        )
        files = (str(table.dtypes) for table in self.files)
        return _PARAMETER.sub("", self.json), *columns, *files, self.rows.bit_length() // 2

    def on(self, frames: Mapping[str, pl.DataFrame]) -> Job:
        """The same job over other frames of the user's, which are given by table name."""
        tables = {name: Table(name, frame, True) for name, frame in frames.items()}

        def moved(column: Input) -> Input:
            return Input(tables[column.table.name], column.name)

        read = {
            table: {name: moved(column) for name, column in columns.items()}
            for table, columns in self.tables.items()
        }
        outputs = [
            output
            if isinstance(output.source, int)
            else output._replace(source=moved(output.source))
            for output in self.outputs
        ]
        plan = _native.Plan.from_json(self.json) if _SEARCH.search(self.json) else self.plan
        job = Job(plan, read, self.files, outputs, self.rows)
        job.json = self.json
        return job

    def scans(self) -> list[dict[str, Any]]:
        """What was read of each scan's files."""
        return [
            {"paths": list(map(str, table.paths)), **(table.source.last_read_stats() or {})}
            for table in self.files
        ]

    def sources(self) -> list[_native.Source]:
        alike: dict[int, _native.HostColumn] = {}

        def column(source: Input) -> _native.HostColumn:
            """Columns that are the same memory share one upload."""
            first = alike.setdefault(source.fingerprint, source.column)
            return (
                first if first is source.column or first.is_same(source.column) else source.column
            )

        sources = [
            _native.Source(table, [(name, column(host_input)) for name, host_input in read.items()])
            for table, read in self.tables.items()
        ]
        return sources + [table.source for table in self.files]

    def check(self) -> None:
        """Validates the plan in the core, without opening a device."""
        try:
            self.plan.schema(self.sources())
        except _native.ArrowMetalError as error:
            raise DeclinedError(f"The GPU refuses it: {error}") from None

    def compute(self) -> list[list[_native.Chunk]]:
        return [chunks for _, chunks in self.plan.collect(self.sources(), True)]

    def make_resident(self) -> None:
        """A run leaves out the columns that it only passes on, which the model cannot foresee."""
        pinned = [column for column in self.inputs if column.is_pinned]
        if distinct_bytes(pinned) <= import_cache_limit():
            # The run has shown that the query does not need the memory that these columns take.
            with suppress(_native.ArrowMetalError):
                for column in pinned:
                    column.column.make_resident()

    def frame(self, computed: list[list[_native.Chunk]]) -> pl.DataFrame:
        columns = []
        for name, dtype, source, descending in self.outputs:
            series = (
                self._series(computed[source], dtype) if isinstance(source, int) else source.series
            )
            if series.dtype != dtype:
                raise _native.ArrowMetalError(
                    f"the GPU gave {series.dtype} for {name!r}, not {dtype}"
                )
            native = series._s.clone()
            native.rename(name)
            if descending is not None and not native.has_nulls():
                native = native.set_sorted_flag(descending)
            columns.append(native)
        return pl.DataFrame._from_pydf(pl._plr.PyDataFrame(columns))

    def _series(self, chunks: list[_native.Chunk], dtype: pl.DataType) -> pl.Series:
        """Polars need not check the codes of a column that comes back in the user's buffers."""
        if is_category(dtype) and len(chunks) == 1:
            result = _native.HostColumn(chunks[0])
            for source in self.inputs:
                if source.series.dtype == dtype and result.is_same(source.column):
                    return source.series
        return from_stored(chunks, dtype)

    def run(self) -> pl.DataFrame:
        return self.frame(self.compute())
