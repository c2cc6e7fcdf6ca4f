"""The Polars engine: `lf.collect(engine=am.MetalEngine())`. See docs/polars.md."""

import time

from arrowmetal import _native
from arrowmetal._interop.import_cache import (
    clear_import_cache,
    import_cache_info,
    import_cache_limit,
)
from arrowmetal.polars_engine._compatibility import compatibility
from arrowmetal.polars_engine._engine import MetalEngine, MetalEngineFallbackWarning
from arrowmetal.polars_engine._report import MetalPlanReport
from arrowmetal.polars_engine._versions import KNOWN_NODE_KINDS, TESTED_IR_VERSION, TESTED_POLARS
from arrowmetal.polars_engine.placement._cases import (
    group_placement_rules,
    placement_rules,
    router_table,
)


def clear_group_estimates() -> None:
    """Forgets how long earlier queries took on either side, and on which the GPU stopped."""
    _native.clear_placement_history()


def wait_for_warmup() -> None:
    """Waits until the engine has finished readying the device and its columns in the background."""
    while _native.is_warming_up():
        time.sleep(0.005)


__all__ = [
    "KNOWN_NODE_KINDS",
    "TESTED_IR_VERSION",
    "TESTED_POLARS",
    "MetalEngine",
    "MetalEngineFallbackWarning",
    "MetalPlanReport",
    "clear_group_estimates",
    "clear_import_cache",
    "compatibility",
    "group_placement_rules",
    "import_cache_info",
    "import_cache_limit",
    "placement_rules",
    "router_table",
    "wait_for_warmup",
]
