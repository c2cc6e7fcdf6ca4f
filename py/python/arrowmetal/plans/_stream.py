"""Arrow streams, into a plan and out of it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

from arrowmetal import _native
from arrowmetal._common.lazy import pa

# A stream that ends within these becomes a table, whose rows the optimizer knows.
_MAX_READ_AHEAD_BATCHES = 64
_MAX_READ_AHEAD_BYTES = 64 << 20


def read_ahead(
    reader: pa.RecordBatchReader, wanted: list[str] | None
) -> pa.Table | Iterator[pa.RecordBatch]:
    """A short stream as a table, or else all its batches, of which there is at least one."""
    batches, head, size = map(partial(_copied, wanted), reader), [], 0
    for batch in batches:
        head.append(batch)
        size += batch.get_total_buffer_size()
        if len(head) > _MAX_READ_AHEAD_BATCHES or size > _MAX_READ_AHEAD_BYTES:
            # `chain` keeps its arguments, but a list's iterator lets go of the list at its end.
            return chain(iter(head), batches)
    return pa.Table.from_batches(head, reader.schema)


def _copied(wanted: list[str] | None, batch: pa.RecordBatch) -> pa.RecordBatch:
    """Batches are kept, and a producer may fill the same NumPy array for each of them."""
    columns = [
        pa.concat_arrays([column]) if wanted is None or name in wanted else column
        for name, column in zip(batch.schema.names, batch.columns, strict=True)
    ]
    return pa.RecordBatch.from_arrays(columns, schema=batch.schema) if columns else batch


def result_reader(schema: pa.Schema, native: _native.Batches) -> pa.RecordBatchReader:
    """Runs the plan up to its first batch, so that most errors are raised here with their class."""
    # With no Python code between the plan and the reader, Ctrl-C cannot drop a batch on its way.
    batches = map(pa.record_batch, native)
    first = list(islice(batches, 1))
    if native.has_ended():
        # This reader never needs the GIL.
        return pa.Table.from_batches([*first, *batches], schema).to_reader()
    return pa.RecordBatchReader.from_batches(schema, chain(iter(first), batches))
