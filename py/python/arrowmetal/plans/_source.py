"""The tables that a plan reads."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from operator import methodcaller
from typing import Any, cast

from arrowmetal import _native
from arrowmetal._common.arguments import failing_as, text
from arrowmetal._common.lazy import pa
from arrowmetal._common.pickling import pickled_as
from arrowmetal._interop.tables import is_pandas, open_stream, open_table, reading
from arrowmetal.plans._column import SourceColumn
from arrowmetal.plans._stream import read_ahead

_NUMBERS = itertools.count()


class Source:
    """A native source, and the arguments from which another process can make it again."""

    def __init__(
        self,
        name: str,
        native: _native.Source,
        pickled: Callable[[], Any],
        columns: Mapping[str, SourceColumn] | None = None,
        frame: Any = None,
    ) -> None:
        self.name, self.native, self._pickled, self._columns = name, native, pickled, columns or {}
        self._frame, self._rows = frame, 0 if frame is None else len(frame)
        self.has_conversions = any(column.convert for column in self._columns.values())

    @classmethod
    def of_table(
        cls, name: str | None, data: object, wanted: list[str] | None, is_lazy: bool
    ) -> Source:
        """The `wanted` columns of anything that `scan` takes, or else all."""
        with reading(data):
            reader = open_stream(data)
            table = data if reader is None else read_ahead(reader, wanted)
        if reader is not None and not isinstance(table, pa.Table):
            source = cls._of_stream(name, reader.schema, cast(Iterator[Any], table), wanted)
            if not is_lazy:
                # Its owner may close it next, and some readers then look as if they had ended.
                source.native.selected_rows()
            return source
        names, load, _ = open_table(table)
        columns = []
        for column in _kept(names, wanted):
            with failing_as(f"column {column!r}"):
                columns.append((text("a column's name", column), load(column)))
        return columns_source(name, columns, table if is_pandas(table, "DataFrame") else None)

    @classmethod
    def _of_stream(
        cls,
        name: str | None,
        schema: pa.Schema,
        batches: Iterator[pa.RecordBatch],
        wanted: list[str] | None,
    ) -> Source:
        table, kept = source_name(name, "stream"), _kept(schema.names, wanted)
        with failing_as("cannot scan"):
            if wanted is not None:
                batches = map(methodcaller("select", kept), batches)
            first = next(batches)
            stream = _native.ArrowStream(table, first, itertools.chain(iter([first]), batches))
            native = _native.Source.stream(table, stream)

        def pickled() -> Any:
            read = [pa.record_batch(batch) for batch in stream.batches()]
            whole = pa.Table.from_batches(read) if read else schema.empty_table().select(kept)
            return columns_source, (name, list(zip(kept, whole.columns, strict=True)))

        return cls(table, native, pickled)

    def current(self, scanned: Collection[tuple[str, str]]) -> _native.Source:
        """For one run, which reads the `scanned` columns of sources as their memory is now."""
        if not self._columns:
            return self.native
        columns, rows = [], 0 if self._frame is None else len(self._frame)
        for name, column in self._columns.items():
            with failing_as(f"column {name!r}"):
                is_read = (self.name, name) in scanned or rows != self._rows
                columns.append((name, column.current(is_read)))
        self._rows = rows
        return _native.Source(self.name, columns)

    def editable_addresses(self) -> list[range]:
        return [span for column in self._columns.values() for span in column.editable_addresses()]

    def __reduce__(self) -> Any:
        return self._pickled()


@pickled_as("table")
def columns_source(
    name: str | None, columns: list[tuple[str, object]], frame: Any = None
) -> Source:
    """`frame` is the pandas frame that the columns are from."""
    table, held = source_name(name, "table"), []
    for column, values in columns:
        with failing_as(f"column {column!r}"):
            look_up = None if frame is None else partial(_column_of, frame, column)
            held.append((column, SourceColumn(values, look_up)))
    with failing_as("cannot scan"):
        native = _native.Source(table, [(key, column.native) for key, column in held])

    def pickled() -> Any:
        return columns_source, (name, [(key, column.to_pyarrow()) for key, column in held])

    return Source(table, native, pickled, dict(held), frame)


def _column_of(frame: Any, name: str) -> object:
    names, load, _ = open_table(frame)
    if name not in names:
        raise _native.InvalidInputError("it has been dropped from the frame that was scanned")
    return load(name)


def _kept(names: Collection[str], wanted: list[str] | None) -> list[str]:
    """The `wanted` names, in the table's order."""
    for column in wanted or ():
        if column not in names:
            raise _native.InvalidInputError(f"there is no column {column!r} among {list(names)}")
    return [column for column in names if wanted is None or column in wanted]


def source_name(name: str | None, stem: str) -> str:
    return f"{stem}{next(_NUMBERS)}" if name is None else text("name", name)
