"""A plan with its sources, and the ways to run it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from arrowmetal import _native
from arrowmetal._common.arguments import flag, wrong
from arrowmetal._common.lazy import pa
from arrowmetal.columns._array import MetalArray
from arrowmetal.plans._source import Source
from arrowmetal.plans._stream import result_reader

if TYPE_CHECKING:
    from typing_extensions import Self


class Plan:
    """LazyFrame's state."""

    def __init__(self, handle: _native.Plan, sources: Sequence[Source]) -> None:
        if not isinstance(handle, _native.Plan):
            raise _native.InvalidInputError("make a LazyFrame with arrowmetal.scan(...)")
        self._handle = handle
        self._sources = list(dict.fromkeys(sources))

    def _then(self, step: _native.Plan, *others: Plan) -> Self:
        """The frame of a step over this plan and `others`."""
        added = [source for plan in others for source in plan._sources]
        return type(self)(step, self._sources + added)

    @property
    def _natives(self) -> list[_native.Source]:
        return [source.native for source in self._sources]

    def _current(self, optimize: bool) -> list[_native.Source]:
        """The sources for one run, with their tables' memory as it is now."""
        flag("optimize", optimize)
        has_conversions = any(source.has_conversions for source in self._sources)
        scanned = set(
            self._handle.scanned_columns(self._natives, optimize) if has_conversions else ()
        )
        return [source.current(scanned) for source in self._sources]

    def plan_json(self) -> str:
        """The plan as JSON, with its tables by name."""
        return self._handle.to_json()

    @property
    def columns(self) -> list[str]:
        """The names of the result. This checks the whole plan."""
        return [name for name, _ in self._handle.schema(self._natives)]

    @property
    def schema(self) -> pa.Schema:
        """The names and types of the result."""
        return pa.schema(
            [(name, pa.array(empty).type) for name, empty in self._handle.schema(self._natives)]
        )

    def collect(self, optimize: bool = True) -> pa.Table:
        """Runs the plan. Its tables and its result may be larger than the device's memory."""
        columns = self._handle.collect(self._current(optimize), optimize)
        editable = [span for source in self._sources for span in source.editable_addresses()]
        arrays = [
            pa.chunked_array([_outside(editable, pa.array(part)) for part in chunks])
            for _, chunks in columns
        ]
        return pa.Table.from_arrays(arrays, [name for name, _ in columns])

    def collect_batches(self, optimize: bool = True) -> pa.RecordBatchReader:
        """Runs the plan as its batches are read, so its result may be larger than any memory.

        It returns once the first batch is ready. Dropping the reader stops the plan.
        """
        batches = self._handle.collect_batches(self._current(optimize), optimize)
        return result_reader(self.schema, batches)

    def to_metal(self, optimize: bool = True) -> dict[str, MetalArray]:
        """Runs the plan, and leaves the result on the GPU."""
        columns = self._handle.run(self._current(optimize), optimize)
        return {name: MetalArray(column) for name, column in columns}

    def warmup(self) -> Self:
        """Runs once, which loads its kernels and brings its pinned or Parquet columns."""
        self._handle.collect(self._current(True), True)
        return self

    def explain(self, optimized: bool = True, *, analyze: bool = False) -> str:
        """The logical and physical plans. `analyze` runs it, and adds what each operator used."""
        flag("optimized", optimized)
        sources = self._current(optimized) if flag("analyze", analyze) else self._natives
        return self._handle.explain(sources, optimized, analyze)

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.collect_batches().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        try:
            return f"<{type(self).__name__} {self.plan_json()}>"
        except _native.ArrowMetalError as error:
            return f"<{type(self).__name__}: {error}>"


def _outside(addresses: list[range], chunk: pa.Array) -> pa.Array:
    """A column that passes through a plan is copied if an edit of its source would change it."""
    starts = [buffer.address for buffer in chunk.buffers() if buffer] if addresses else []
    is_shared = any(start in span for start in starts for span in addresses)
    return pa.concat_arrays([chunk]) if is_shared else chunk


def other_plan(value: object) -> Plan:
    if not isinstance(value, Plan):
        raise wrong("other", "a LazyFrame from arrowmetal.scan", value)
    return value
