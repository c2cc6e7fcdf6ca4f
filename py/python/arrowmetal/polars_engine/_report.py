"""What the engine did with a plan, and why."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polars as pl


@dataclass(repr=False)
class MetalPlanReport:
    """`str` gives it for reading."""

    path: str
    ir_version: tuple[int, int] | None = None
    polars_version: str = pl.__version__
    walked: list[tuple[int, str]] = field(default_factory=list)
    """The id and kind of every node, top down."""
    groups: list[str] = field(default_factory=list)
    """The estimates that a decision needed."""
    _taken: list[tuple[dict[str, Any], Callable[[], str]]] = field(default_factory=list)
    _fallbacks: list[Callable[[], str]] = field(default_factory=list)
    _on_metal: set[int] = field(default_factory=set)

    @property
    def taken(self) -> list[dict[str, Any]]:
        """For each subtree on the GPU: `root kinds rows plan seconds rows_out rule scans`."""
        return [{**own, "rule": rule()} for own, rule in self._taken]

    @property
    def fallbacks(self) -> list[str]:
        """Each is `Kind#id: reason`."""
        return [reason() for reason in self._fallbacks]

    @property
    def nodes(self) -> list[tuple[int, str, str]]:
        """`walked`, with "metal" or "polars"."""
        return [(*own, "metal" if own[0] in self._on_metal else "polars") for own in self.walked]

    @property
    def ran_on_metal(self) -> bool:
        return any(own["seconds"] is not None for own, _ in self._taken)

    def kinds_taken(self) -> list[str]:
        return [kind for own, _ in self._taken for kind in own["kinds"]]

    def __getstate__(self) -> dict[str, Any]:
        """The texts that wait for a reader are written now."""
        taken = [(own, partial(str, rule())) for own, rule in self._taken]
        fallbacks = [partial(str, own) for own in self.fallbacks]
        return vars(self) | {"_taken": taken, "_fallbacks": fallbacks}

    def __str__(self) -> str:
        versions = f"polars {self.polars_version}, IR {self.ir_version}"
        lines = [f"MetalEngine report for {self.path} ({versions})"]
        for own in self.taken:
            line = f"  metal:  {own['root']} [{' > '.join(own['kinds'])}] over {own['rows']:,} rows"
            if own["seconds"] is not None:
                line += f", ran in {own['seconds'] * 1e3:,.1f} ms -> {own['rows_out']:,} rows"
            lines += [line, f"          rule: {own['rule']}"]
            lines += [f"          {_scan(scan)}" for scan in own["scans"]]
        lines += [f"  groups: {own}" for own in self.groups]
        lines += [f"  polars: {own}" for own in self.fallbacks]
        return "\n".join(lines if self._taken else [*lines, "  nothing ran on Metal"])

    __repr__ = __str__


def _scan(scan: dict[str, Any]) -> str:
    first, *others = scan["paths"]
    files = f"{first} and {len(others):,} more" if others else first
    skipped = sum(count for name, count in scan.items() if name.startswith("row_groups_skipped"))
    groups = f"{scan['row_groups_read']:,} row groups read, {skipped:,} skipped"
    filters = f"filters [{', '.join(scan['filters'])}]"
    return f"parquet {files}: {filters}, {groups}, {scan['pages_skipped']:,} pages skipped"
