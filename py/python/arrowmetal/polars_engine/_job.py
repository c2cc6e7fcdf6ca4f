"""A translated node with all beneath it: its plan, its sources, and the way to Polars' frame."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import polars as pl

from arrowmetal import _native
from arrowmetal.polars_engine._ir import Node
from arrowmetal.polars_engine._tables import Input
from arrowmetal.polars_engine._types import check_carried, from_stored, is_category
from arrowmetal.polars_engine.translate import Translation
from arrowmetal.polars_engine.translate._term import Term

Computed = list[tuple[str, list[_native.Chunk]]]


class Job:
    def __init__(self, node: Node, translation: Translation) -> None:
        """Declines outputs whose type can pass between the plan's nodes but cannot be returned."""
        self.node, self._relation = node, translation.relations[node]
        self._names = translation.context.names
        self.rows, self.classes = node.input_rows, self._relation.classes
        terms = [term for term in self._relation.columns.values() if not self._unchanged(term)]
        self.computes = bool(self.classes and terms)
        if self.computes:
            for term in terms:
                check_carried(term.dtype)
            outputs = {term.column: term.expr for term in terms}
            self.plan = self._relation.step.select(list(outputs.items()))
            self._tables_read, self._columns_read = self.plan.references()
            self.files = [table for table in self._names.files if table.name in self._tables_read]

    def _unchanged(self, term: Term) -> Input | None:
        """The user's column that this output passes through as it is, if there is one."""
        table = self._relation.table
        column = self._names.tables[table].get(term.column) if table else None
        return column if column and column.dtype == term.dtype else None

    @cached_property
    def _tables(self) -> dict[str, dict[str, Input]]:
        """A table of which the plan names no column still needs one for its rows."""
        return {
            table.name: {name: read for name, read in inputs.items() if name in self._columns_read}
            or dict([next(iter(inputs.items()))])
            for table, inputs in self._names.tables.items()
            if table.name in self._tables_read
        }

    @cached_property
    def inputs(self) -> list[Input]:
        return [column for columns in self._tables.values() for column in columns.values()]

    @property
    def label(self) -> str:
        classes = sorted(self.classes - {"rowwise"} or self.classes)
        dtypes = [column.dtype for column in self.inputs]
        dtypes += [dtype for table in self.files for dtype in table.dtypes]
        kind = "string" if any(isinstance(dtype, pl.String) for dtype in dtypes) else "numeric"
        return f"{' + '.join(classes)}, {kind}, {'Parquet' if self.files else 'memory'}"

    @cached_property
    def sources(self) -> list[_native.Source]:
        alike: dict[int, _native.HostColumn] = {}

        def shared(column: _native.HostColumn) -> _native.HostColumn:
            """Columns that are the same memory share one upload."""
            first = alike.setdefault(column.fingerprint(), column)
            return first if first is column or first.is_same(column) else column

        sources = [
            _native.Source(table, [(name, shared(read.column)) for name, read in inputs.items()])
            for table, inputs in self._tables.items()
        ]
        return sources + [table.source for table in self.files]

    def scans(self) -> list[dict[str, Any]]:
        """What was read of each scan's files."""
        return [
            {"paths": list(table.paths), **(table.source.last_read_stats() or {})}
            for table in self.files
        ]

    def frame(self, computed: Computed) -> pl.DataFrame:
        columns, chunks = [], dict(computed)
        for name, term in self._relation.columns.items():
            source, dtype = self._unchanged(term), term.dtype
            series = source.series if source else self._series(chunks[term.column], dtype)
            if series.dtype != dtype:
                message = f"the GPU gave {series.dtype} for {name!r}, not {dtype}"
                raise _native.ArrowMetalError(message)
            native, descending = series._s.clone(), self._relation.descends_by(term)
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
                if source.dtype == dtype and result.is_same(source.column):
                    return source.series
        return from_stored(chunks, dtype)
