"""Columns from and to Polars' Series. Importing this module imports Polars."""

import polars as pl

from arrowmetal._common.arguments import failing_as
from arrowmetal._interop import polars_versions as versions
from arrowmetal._interop.series import arrow_source
from arrowmetal._native import Column
from arrowmetal.columns._array import MetalArray


def from_series(series: pl.Series, source: object = None) -> MetalArray:
    """`source` exports its data, if that is not to be its `arrow_source`."""
    source = arrow_source(series) if source is None else source
    has_codes = any(
        isinstance(leaf, pl.Categorical | pl.Enum) for leaf in versions.leaves(series.dtype)
    )
    with failing_as(f"cannot import column {series.name!r}"):
        return MetalArray(Column(source), series.dtype if has_codes else None)


def to_series(column: MetalArray) -> pl.Series:
    dtype = column._logical_type
    with failing_as("cannot export to Polars"):
        if isinstance(dtype, pl.Categorical | pl.Enum) and versions.HAS_CODES:
            codes = column.to_arrow().indices if column._column.is_dictionary() else column._column
            return pl.Series(codes).cat.to(dtype)
        series = versions.from_column(column._column)
        return series.cast(dtype) if isinstance(dtype, pl.DataType) else series
