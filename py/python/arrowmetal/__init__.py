"""Apache Arrow compute on the GPU you already own: Metal and Vulkan through wgpu.

>>> import arrowmetal as am
>>> am.array([3, None, 1, 2]).filter_where(">", 1).sum()
5
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from arrowmetal import _native
from arrowmetal._interop.import_cache import (
    clear_import_cache,
    import_cache_info,
    import_cache_limit,
    pin,
)
from arrowmetal._native import (
    ArrowMetalError,
    CorruptFileError,
    DeviceError,
    InvalidInputError,
    OutOfMemoryError,
    UnsupportedError,
)

__version__ = _native.version()

# The names that need Polars are left out, so that `from arrowmetal import *` works without Polars.
__all__ = [
    "STRING_VIEW_CONVERTS",
    "STRING_VIEW_KERNELS",
    "ArrowMetalError",
    "ColumnSet",
    "CorruptFileError",
    "DeviceError",
    "DeviceInfo",
    "Expr",
    "GroupByKeys",
    "InvalidInputError",
    "KernelTiming",
    "LazyFrame",
    "LazyGroupBy",
    "MetalArray",
    "OutOfMemoryError",
    "ParquetFile",
    "Profile",
    "Query",
    "Settings",
    "UnsupportedError",
    "agg",
    "array",
    "batch",
    "clear_import_cache",
    "clear_parquet_cache",
    "coalesce",
    "coalesce_expr",
    "col",
    "concat",
    "configure",
    "device_info",
    "device_name",
    "filter",
    "filter_columns",
    "group_by",
    "if_else",
    "import_cache_info",
    "import_cache_limit",
    "lexsort_indices",
    "lit",
    "null",
    "parquet_cache_info",
    "parquet_cache_limit",
    "pin",
    "precompile",
    "profile",
    "project",
    "query",
    "query_canonical",
    "read_parquet",
    "read_parquet_table",
    "scan",
    "scan_parquet",
    "settings",
    "stats",
    "version",
    "write_parquet",
]

if TYPE_CHECKING:
    from arrowmetal._device import (
        DeviceInfo,
        KernelTiming,
        Profile,
        Settings,
        batch,
        configure,
        device_info,
        device_name,
        precompile,
        profile,
        settings,
        stats,
        version,
    )
    from arrowmetal.columns import (
        STRING_VIEW_CONVERTS,
        STRING_VIEW_KERNELS,
        GroupByKeys,
        MetalArray,
        array,
        coalesce,
        filter_columns,
        group_by,
        lexsort_indices,
        query,
        query_canonical,
    )
    from arrowmetal.expressions import (
        Expr,
        Query,
        coalesce_expr,
        col,
        filter,
        if_else,
        lit,
        null,
        project,
    )
    from arrowmetal.parquet import (
        ColumnSet,
        ParquetFile,
        clear_parquet_cache,
        parquet_cache_info,
        parquet_cache_limit,
        read_parquet,
        read_parquet_table,
        scan_parquet,
        write_parquet,
    )
    from arrowmetal.plans import LazyFrame, LazyGroupBy, agg, concat, scan
    from arrowmetal.polars_bridge import from_polars as from_polars
    from arrowmetal.polars_bridge import to_polars as to_polars
    from arrowmetal.polars_bridge import zero_copy as zero_copy
    from arrowmetal.polars_bridge import zero_copy_report as zero_copy_report
    from arrowmetal.polars_engine import MetalEngine as MetalEngine
    from arrowmetal.polars_engine import router_table as router_table
else:
    # Each part is imported when one of its names is first used, since a script pays for every file.
    _PARTS = ("_device", "expressions", "columns", "plans", "parquet")
    _NEED_POLARS = {
        **dict.fromkeys(
            ["from_polars", "to_polars", "zero_copy", "zero_copy_report"], "polars_bridge"
        ),
        **dict.fromkeys(["MetalEngine", "router_table"], "polars_engine"),
    }

    def __getattr__(name: str) -> object:
        if name in _NEED_POLARS:
            try:
                part = importlib.import_module(f"arrowmetal.{_NEED_POLARS[name]}")
            except ModuleNotFoundError as error:
                message = f"{name} needs Polars: pip install 'polars>=1.44'"
                raise ArrowMetalError(message) from error
            _add_namespaces()
        elif name in __all__:
            parts = (importlib.import_module(f"arrowmetal.{part}") for part in _PARTS)
            part = next(part for part in parts if hasattr(part, name))
        else:
            raise AttributeError(f"module 'arrowmetal' has no attribute {name!r}")
        return globals().setdefault(name, getattr(part, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


def _add_namespaces() -> None:
    """Gives Polars' classes a stand-in for `.arrowmetal`, which importing the bridge replaces."""

    def namespace(frame: Any) -> object:
        importlib.import_module("arrowmetal.polars_bridge")
        return frame.arrowmetal

    polars = sys.modules["polars"]
    for kind in (polars.Series, polars.DataFrame, polars.LazyFrame):
        if "arrowmetal" not in vars(kind):
            kind.arrowmetal = property(namespace)


if sys.modules.get("polars"):
    _add_namespaces()
