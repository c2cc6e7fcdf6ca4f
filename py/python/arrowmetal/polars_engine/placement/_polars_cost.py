"""What a plan would cost on Polars. The core counts its operations, and this gives their times."""

from __future__ import annotations

from functools import cache

import polars as pl

from arrowmetal import _native
from arrowmetal.polars_engine._files import FileScan
from arrowmetal.polars_engine._ir import Node, Plan
from arrowmetal.polars_engine._job import Job
from arrowmetal.polars_engine._versions import POLARS_MAJOR
from arrowmetal.polars_engine.translate import Translation

NAME = f"polars {POLARS_MAJOR}"
# The seconds of each operation on the reference machine, as benches/cost_model/fit.py gives them.
RATES = {
    "query": 3.0e-4,
    "step": 1.8e-3,
    "column": 1.2e-5,
    "chunk": 3.1e-6,
    "file_byte": 2.1e-11,
    "snappy_byte": 6.8e-11,
    "zstd_byte": 8.9e-11,
    "decoded_byte": 1.5e-11,
    "light": 3.2e-11,
    "decimal": 5.9e-10,
    "moderate": 2.8e-10,
    "heavy": 6.3e-10,
    "string_scan": 3.2e-9,
    "string_rewrite": 3.3e-9,
    "copy": 1.2e-10,
    "permute": 2.6e-9,
    "reduce": 9.4e-11,
    "accumulate": 3.0e-10,
    "statistic": 4.8e-10,
    "quantile": 4.7e-9,
    "group_key": 5.3e-10,
    "string_key": 9.9e-10,
    "group_miss": 6.7e-9,
    "group": 1.4e-8,
    "build": 1.8e-8,
    "probe": 1.7e-10,
    "probe_miss": 1.2e-9,
    "sort_key": 3.0e-9,
    "sort_string": 9.0e-9,
    "top_k": 5.0e-10,
    "running": 8.8e-10,
    "partitioned": 1.3e-8,
    "as_of": 1.4e-10,
}
# The operators with which a node's translation restores an order, or looks up a value.
_STACKING = ["join", "sort", "window", "concat"]
_EMULATED = {"Join": ["sort", "window"]}
_EMULATED |= {kind: ["join"] for kind in ("Scan", "Select", "HStack", "Filter")}
_EMULATED |= dict.fromkeys(("Union", "HConcat", "MapFunction"), _STACKING)

# The bytes of a file that are taken for one row, until its footer is read.
_FILE_ROW_BYTES = 8


@cache
def engine() -> _native.HostEngine:
    return _native.HostEngine(NAME, pl.thread_pool_size(), RATES)


def likely_rows(plan: Plan, leaf: Node) -> int:
    """The rows of a frame or a scan, without opening a file."""
    if leaf.kind == "DataFrameScan":
        return leaf.frame.height
    scan = FileScan.of(plan, leaf)
    rows, cut = scan.files.likely_bytes // _FILE_ROW_BYTES, scan.options.n_rows
    return min(rows, cut[1]) if cut else rows


def _emulated(node: Node, is_top_k: bool) -> list[str]:
    """Polars finds a sort's last rows as it does its first, without sorting the others."""
    is_tail = node.kind == "Sort" and node.view.slice is not None and node.view.slice[0] < 0
    return ["sort", "window"] if is_tail and not is_top_k else _EMULATED.get(node.kind, [])


def placement(job: Job, translation: Translation) -> tuple[_native.Placement, list[Node]]:
    """The job ready to be decided or run, and its nodes in the order of `host_step_rows`."""
    inside = set(job.node.walk())
    relations = {node: done for node, done in translation.relations.items() if node in inside}
    steps = [
        (relation.step, len(relation.columns), _emulated(node, "top_k" in relation.classes))
        for node, relation in relations.items()
    ]
    return _native.Placement(engine(), job.plan, job.sources, steps), list(relations)
