"""Pins a Series."""

import polars as pl

from arrowmetal import _native
from arrowmetal.polars_bridge._convert import carried_source, from_carried, is_supported


def pin_series(series: pl.Series) -> pl.Series:
    """One that no kernel can read, or that has no memory, stays as it is."""
    if not is_supported(series.dtype) or series.dtype == pl.Null:
        return series
    pinned = from_carried(_native.pin(carried_source(series)), series.dtype).alias(series.name)
    for flag, descending in [("SORTED_ASC", False), ("SORTED_DESC", True)]:
        if series.flags[flag]:
            return pinned.set_sorted(descending=descending)
    return pinned
