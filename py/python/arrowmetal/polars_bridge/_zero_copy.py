"""Whether the GPU reads a Series in place."""

from typing import NamedTuple

import polars as pl

from arrowmetal._common.arguments import instance
from arrowmetal._common.lazy import pa
from arrowmetal._interop.series import arrow_source
from arrowmetal.polars_bridge._convert import from_polars

_VIEW_BITS = 128


class ZeroCopyReport(NamedTuple):
    """The address of a column's first value as Polars holds it, and as the GPU reads it."""

    source_address: int | None
    """None for a column without values of its own, such as a List or a Struct."""
    device_address: int | None
    """None where the GPU has memory of its own."""
    same: bool


def zero_copy_report(s: pl.Series) -> ZeroCopyReport:
    """Imports `s`, and compares the two addresses of its first value."""
    device = from_polars(instance("s", s, pl.Series))._column.device_address()
    source = _first_value_address(s)
    return ZeroCopyReport(source, device, source is not None and source == device)


def zero_copy(s: pl.Series) -> bool:
    """Whether importing `s` copies nothing."""
    return zero_copy_report(s).same


def _first_value_address(series: pl.Series) -> int | None:
    if series.is_empty() or series.dtype == pl.Null or series.dtype.is_nested():
        return None
    chunk = next(chunk for chunk in pa.chunked_array(arrow_source(series)).chunks if len(chunk))
    bits = _VIEW_BITS if series.dtype in (pl.String, pl.Binary) else chunk.type.bit_width
    return int(chunk.buffers()[1].address + chunk.offset * bits // 8)
