"""Writes a file, on the host."""

from collections.abc import Mapping
from typing import TypeVar

from arrowmetal import _native
from arrowmetal._arguments import failing_as, flag, row_count, text
from arrowmetal._array import MetalArray
from arrowmetal._pyarrow import pa
from arrowmetal._tables import arrow_column, is_polars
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
    """Writes a dict of columns, or a table that pyarrow can import. Returns `path`."""
    with failing_as(f"cannot write {type(data).__name__}"):
        if isinstance(data, Mapping):
            pairs = data.pairs if isinstance(data, ColumnSet) else list(data.items())
            table = pa.Table.from_arrays(
                [_exported(own) for _, own in pairs], [n for n, _ in pairs]
            )
        else:
            # Polars would export the addresses of Python objects, which this refuses.
            for series in data if is_polars(data, "DataFrame") else ():  # type: ignore[attr-defined]
                arrow_column(series)
            table = pa.table(data)
    _native.write_parquet(
        table,
        path_of(path),
        "none" if compression is None else text("compression", compression),
        flag("use_dictionary", use_dictionary),
        row_count("row_group_size", row_group_size),
    )
    return path


def _exported(column: object) -> object:
    return column.to_arrow() if isinstance(column, MetalArray) else arrow_column(column)
