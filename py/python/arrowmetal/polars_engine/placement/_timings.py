"""Polars' measured time for the very same query, which the model can underestimate severalfold.

Most runs are recorded only under a cheap key, which different queries can share. So the fastest of
those runs counts for a query only if translation has shown that one of them was that query.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, field

from arrowmetal.polars_engine._files import Files
from arrowmetal.polars_engine._ir import Plan
from arrowmetal.polars_engine._job import Job

# One run may be slow for a passing reason, such as files that are not yet in the page cache.
_MIN_RUNS = 2
_MAX_REMEMBERED = 4_096


@dataclass
class _Runs:
    count: int = 0
    least: float = math.inf
    translated: tuple[int, Timing] | None = None
    """One query with their key, and its hash after translation."""


@dataclass(eq=False)
class Timing:
    """The timing record of one query."""

    _runs: _Runs = field(default_factory=_Runs)
    _has_run: bool = False

    def note(self, seconds: float) -> None:
        runs, self._has_run = self._runs, True
        runs.count, runs.least = runs.count + 1, min(runs.least, seconds)

    def seconds(self, job: Job) -> float:
        """A lower bound on Polars' measured time for `job`, which is the whole query.

        0 if unknown.
        """
        columns = (
            column.fingerprint if column.table.is_users else column.rows for column in job.inputs
        )
        runs, query_hash = self._runs, hash((job.json, *columns))
        if runs.translated and runs.translated[0] == query_hash and runs.translated[1]._has_run:
            return runs.least if runs.count >= _MIN_RUNS else 0
        runs.translated = query_hash, self
        return 0


TIMINGS: defaultdict[int, _Runs] = defaultdict(_Runs)


def timing_of(plan: Plan, files: list[Files]) -> Timing:
    if len(TIMINGS) > _MAX_REMEMBERED:
        TIMINGS.clear()
    rows = (node.frame.height for node in plan.nodes.values() if node.kind == "DataFrameScan")
    return Timing(
        TIMINGS[hash((plan.text, *rows, *(scan_files.likely_bytes for scan_files in files)))]
    )
