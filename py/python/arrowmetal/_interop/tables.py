"""The kinds of table and column that the library reads."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping, Sized
from functools import partial
from typing import Any

from arrowmetal._common.arguments import failing_as, wrong
from arrowmetal._common.lazy import pa


def _is_of(library: str, obj: object, kind: str) -> bool:
    """Whether `obj` is of the library's class of that name. It imports nothing."""
    return isinstance(obj, getattr(sys.modules.get(library), kind, ()))


is_polars, is_pandas, is_numpy = (partial(_is_of, name) for name in ("polars", "pandas", "numpy"))


def exports_arrow(obj: object) -> bool:
    return hasattr(obj, "__arrow_c_array__") or hasattr(obj, "__arrow_c_stream__")


def arrow_column(obj: Any) -> Any:
    """What exports a column's Arrow data, without a copy if it has any."""
    # Polars' own export of categories has only those of this column.
    if is_polars(obj, "Series") and type(obj.dtype).__name__ not in ("Categorical", "Enum"):
        from arrowmetal._interop.series import arrow_source

        return arrow_source(obj)
    if isinstance(obj, str | bytes | Mapping):
        raise wrong("a column", "an array or a list", obj)
    # A pandas Series does not show the type that it exports.
    return obj if exports_arrow(obj) and not is_pandas(obj, "Series") else pa.array(obj)


def open_table(data: Any) -> tuple[Collection[str], Callable[[str], Any], Callable[[], int]]:
    """The names of the columns of `data`, what gives one, and what counts the rows."""
    if is_polars(data, "DataFrame"):
        return data.columns, data.get_column, data.__len__
    if isinstance(data, pa.Table | pa.RecordBatch):
        return data.schema.names, data.column, data.__len__
    if is_pandas(data, "DataFrame"):
        # Its stream would convert every column, and make one of the index.
        names = [str(name) for name in data.columns]
        if len(set(names)) < len(names):
            raise wrong("the names of columns", "distinct", names)
        return names, lambda name: data.iloc[:, names.index(name)], data.__len__
    if isinstance(data, Mapping):
        return data, data.__getitem__, lambda: len(next(iter(data.values()), ()))
    with reading(data):
        table = None if (reader := open_stream(data)) is None else reader.read_all()
    if table is None:
        raise wrong("data", "a dict of columns, or a table that exports an Arrow stream", data)
    return open_table(table)


def open_stream(data: Any) -> pa.RecordBatchReader | None:
    """The batches of `data`, if that is the only way to read it."""
    is_frame = is_polars(data, "DataFrame") or is_pandas(data, "DataFrame")
    if is_frame or isinstance(data, Mapping | pa.Table | pa.RecordBatch):
        return None
    if isinstance(data, pa.RecordBatchReader):
        return data
    if _is_of("pyarrow.dataset", data, "Scanner"):
        return data.to_reader()
    return pa.RecordBatchReader.from_stream(data) if hasattr(data, "__arrow_c_stream__") else None


def reading(data: object) -> failing_as:
    return failing_as(f"cannot read {type(data).__name__} as a table")


def is_column(obj: object) -> bool:
    is_text = isinstance(obj, str | bytes | bytearray | memoryview)
    return exports_arrow(obj) or (isinstance(obj, Sized) and not is_text)
