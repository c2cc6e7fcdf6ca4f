"""A translated node with all beneath it."""

from __future__ import annotations

import re
from functools import cached_property

import polars as pl

from arrowmetal._native import ArrowMetalError, Expr
from arrowmetal.polars_engine._ir import DeclinedError, Node
from arrowmetal.polars_engine._job import Job, Output
from arrowmetal.polars_engine._tables import Input, distinct_bytes
from arrowmetal.polars_engine._types import check_carried, width
from arrowmetal.polars_engine.placement._work import Scenario
from arrowmetal.polars_engine.translate import Translation
from arrowmetal.polars_engine.translate._term import Term

_NAME = re.compile(r'"([ct]\d+)\\?"')


class Subtree:
    def __init__(self, node: Node, translation: Translation) -> None:
        self.node, self._relation = node, translation.relations[node]
        self._names = translation.context.names
        self.rows = node.input_rows
        self.stage, self.classes = self._relation.stage, self._relation.classes
        self._computed = {
            term.column: term
            for term in self._relation.columns.values()
            if not self._as_it_is(term)
        }
        self.width = sum(width(term.dtype) for term in self._computed.values())
        """The bytes that come down for each row."""

    def _as_it_is(self, term: Term) -> Input | None:
        """The user's column that this output passes through unchanged, if there is one."""
        table = self._relation.table
        column = self._names.tables[table].get(term.column) if table else None
        return column if column and column.series.dtype == term.dtype else None

    @property
    def computes(self) -> bool:
        return bool(self.classes and self._computed)

    @cached_property
    def job(self) -> Job:
        try:
            plan = self._relation.step.select(
                [(name, Expr.column(name)) for name in self._computed]
            )
        except ArrowMetalError as error:
            raise DeclinedError(f"The GPU refuses it: {error}") from None
        named = set(_NAME.findall(plan.to_json()))
        # A table of which the plan names no column still needs one for its rows.
        tables = {
            table.name: {name: column for name, column in inputs.items() if name in named}
            or dict([next(iter(inputs.items()))])
            for table, inputs in self._names.tables.items()
            if table.name in named
        }
        files = [table for table in self._names.files if table.name in named]
        places = {name: at for at, name in enumerate(self._computed)}
        outputs = [
            Output(
                name,
                term.dtype,
                self._as_it_is(term) or places[term.column],
                self._relation.descends_by(term),
            )
            for name, term in self._relation.columns.items()
        ]
        return Job(plan, tables, files, outputs, self.rows)

    @cached_property
    def bytes(self) -> int:
        return distinct_bytes(self.job.inputs)

    @cached_property
    def pieces(self) -> int:
        """The number of operators on the GPU, each of which has kernels to compile."""
        return sum(load.gpu > 0 for load in Scenario("likely").loads(self.stage)) or 1

    @property
    def label(self) -> str:
        classes = sorted(self.classes - {"rowwise"} or self.classes)
        dtypes = [column.series.dtype for column in self.job.inputs]
        dtypes += [dtype for table in self.job.files for dtype in table.dtypes]
        kind = "string" if any(isinstance(dtype, pl.String) for dtype in dtypes) else "numeric"
        return f"{' + '.join(classes)}, {kind}, {'Parquet' if self.job.files else 'memory'}"

    def check_outputs(self) -> None:
        """Declines outputs whose type can pass between the plan's nodes but cannot be returned."""
        for term in self._computed.values():
            check_carried(term.dtype)
