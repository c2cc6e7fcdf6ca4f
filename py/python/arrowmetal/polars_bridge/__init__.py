"""Polars on the GPU. Importing this module adds `.arrowmetal` to Series and both frames.

>>> import polars as pl
>>> import arrowmetal.polars_bridge
>>> pl.Series([3, 1, 2]).arrowmetal.sort().to_list()
[1, 2, 3]
"""

import polars as pl

from arrowmetal.polars_bridge._convert import from_polars, to_polars
from arrowmetal.polars_bridge._frame import FrameMethods
from arrowmetal.polars_bridge._group import GpuGroupBy
from arrowmetal.polars_bridge._lazy import LazyMethods
from arrowmetal.polars_bridge._series import SeriesMethods
from arrowmetal.polars_bridge._zero_copy import ZeroCopyReport, zero_copy, zero_copy_report

__all__ = [
    "FrameMethods",
    "GpuGroupBy",
    "LazyMethods",
    "SeriesMethods",
    "ZeroCopyReport",
    "from_polars",
    "to_polars",
    "zero_copy",
    "zero_copy_report",
]

# Polars' own registration stores the namespace on the instance. That reference cycle keeps an
# intermediate result, and the GPU memory beneath it, until the garbage collector runs.
pl.Series.arrowmetal = property(SeriesMethods)  # type: ignore[attr-defined]
pl.DataFrame.arrowmetal = property(FrameMethods)  # type: ignore[attr-defined]
pl.LazyFrame.arrowmetal = property(LazyMethods)  # type: ignore[attr-defined]
