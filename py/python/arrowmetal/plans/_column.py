"""A column of a table that a plan reads. Its owner may edit it between runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from arrowmetal import _native
from arrowmetal._common.lazy import pa
from arrowmetal._interop.tables import arrow_column, is_numpy, is_pandas, is_polars
from arrowmetal.columns._array import MetalArray

_TEXT = ("string", "large_string")


class SourceColumn:
    def __init__(self, values: object, look_up: Callable[[], object] | None = None) -> None:
        """`look_up` finds the column in its pandas frame, where an edit may have replaced it."""
        self._exporter = _exporter(values)
        self.native = _native_column(self._exporter)
        self.convert = (lambda: _exporter(look_up())) if look_up else _converter(values)
        """Makes Arrow data of the owner's memory again, unless that data simply shares it."""
        self._is_editable = is_pandas(values, "Series") or is_numpy(values, "ndarray")

    def current(self, is_scanned: bool) -> _native.Column | _native.HostColumn:
        """No run finds an earlier run's import, unless the column is pinned or on the device."""
        if self.convert and is_scanned:
            self._exporter = _of_same_type(self.convert(), self._exporter)
            self.native = _native_column(self._exporter)
        return self.native.renewed() if isinstance(self.native, _native.HostColumn) else self.native

    def editable_addresses(self) -> list[range]:
        """Where the last run may have read the owner's own memory. Text never is that."""
        array = self._exporter
        if not (self._is_editable and isinstance(array, pa.Array)) or str(array.type) in _TEXT:
            return []
        return [range(it.address, it.address + it.size) for it in array.buffers() if it]

    def to_pyarrow(self) -> pa.ChunkedArray:
        exporter = self.convert() if self.convert else self._exporter
        is_whole = hasattr(exporter, "__arrow_c_array__")
        return pa.chunked_array([pa.array(exporter)] if is_whole else exporter)


def _exporter(column: object) -> object:
    """A column on the device, or what exports its Arrow data without a copy."""
    if isinstance(column, MetalArray):
        return column._column
    if is_polars(column, "Series"):
        from arrowmetal._interop.series import arrow_source

        return arrow_source(cast(Any, column))
    source = arrow_column(column)
    # A stream may give its chunks only once, and a pickle needs them again.
    return source if hasattr(source, "__arrow_c_array__") else pa.chunked_array(source)


def _of_same_type(values: Any, before: Any) -> object:
    """A plan's schema is settled when its tables are scanned."""
    if values.type == before.type:
        return values
    if pa.types.is_null(values.type):
        return pa.nulls(len(values), before.type)
    raise _native.InvalidInputError(
        f"its type has changed from {before.type} to {values.type}: scan its table again"
    )


def _native_column(exporter: object) -> _native.Column | _native.HostColumn:
    return exporter if isinstance(exporter, _native.Column) else _native.HostColumn(exporter)


def _converter(column: Any) -> Callable[[], object] | None:
    """pyarrow copies Booleans, strings and strided arrays, and derives nulls from NaN and masks."""
    if is_pandas(column, "Series"):
        return lambda: _exporter(column)
    if is_numpy(column, "ndarray"):
        is_plain = (
            column.dtype.kind in "iuf" and column.flags.carray and not hasattr(column, "mask")
        )
        return None if is_plain else lambda: _exporter(column)
    return None
