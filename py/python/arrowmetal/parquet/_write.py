"""Writes a file, on the host."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from arrowmetal import _native
from arrowmetal._common.arguments import failing_as, flag, row_count, text
from arrowmetal._common.lazy import pa
from arrowmetal._interop.tables import arrow_column, is_polars
from arrowmetal.columns._array import MetalArray
from arrowmetal.parquet._columns import ColumnSet
from arrowmetal.parquet._options import PathLike, path_of

P = TypeVar("P", bound=PathLike)


def write_parquet(
    data: object,
    path: P,
    compression: str | None = "snappy",
    use_dictionary: bool = True,
    row_group_size: int = 1 << 20,
) -> P:
    """Writes a dict of columns, or a table that pyarrow can import. Returns `path`.

    A failure or Ctrl-C leaves the file that was at `path` as it was.
    """
    if isinstance(path, str) and path.endswith("/"):
        raise _native.InvalidInputError(f"cannot write {path}: that is the name of a folder")
    with failing_as(f"cannot write {type(data).__name__}"):
        table = _table(data)
        schema = table.schema.serialize().to_pybytes()
    _native.write_parquet(
        table,
        schema,
        path_of(path),
        "none" if compression is None else text("compression", compression),
        flag("use_dictionary", use_dictionary),
        row_count("row_group_size", row_group_size),
    )
    return path


def _table(data: Any) -> pa.Table:
    """pyarrow's own tables bypass `pa.table`, which would end their names at a NUL."""
    if isinstance(data, pa.Table):
        return data
    if isinstance(data, pa.RecordBatch):
        return pa.Table.from_batches([data])
    if isinstance(data, pa.RecordBatchReader):
        return data.read_all()
    if is_polars(data, "DataFrame"):
        data = data.to_dict()
    if not isinstance(data, Mapping):
        return pa.table(data)
    pairs = data.pairs if isinstance(data, ColumnSet) else data.items()
    columns = [_column(name, values) for name, values in pairs]
    schema = pa.schema([field for field, _ in columns])
    return pa.Table.from_arrays([values for _, values in columns], schema=schema)


def _column(name: str, values: Any) -> tuple[pa.Field, pa.Array | pa.ChunkedArray]:
    """Its field and its Arrow data, with the type that it has in its own library."""
    if isinstance(values, MetalArray):
        if is_polars(values._logical_type, "DataType"):
            from arrowmetal.columns._series import to_series

            values = to_series(values)
        else:
            values = values.to_arrow()
    # This also refuses Polars' Python objects, of which it would export the addresses.
    source = arrow_column(values)
    if is_polars(values, "Series"):
        # Only a frame exports the field's metadata, by which Polars knows an Enum.
        frame = values.alias("values").to_frame()
        table = pa.table(frame) if hasattr(frame, "__arrow_c_stream__") else frame.to_arrow()
        return table.field(0).with_name(name), table.column(0)
    if not isinstance(source, pa.Array | pa.ChunkedArray):
        is_array = hasattr(source, "__arrow_c_array__")
        source = pa.array(source) if is_array else pa.chunked_array(source)
    return pa.field(name, source.type), source
