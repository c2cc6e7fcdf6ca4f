"""What the engine did with a plan, and why."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import polars as pl


@dataclass(repr=False)
class MetalPlanReport:
    """Which parts of a plan ran on the GPU, and why the rest did not. `str` formats it."""

    path: str
    ir_version: tuple[int, int] | None = None
    polars_version: str = pl.__version__
    walked: list[tuple[int, str]] = field(default_factory=list)
    """The id and kind of every node, top down."""
    groups: list[str] = field(default_factory=list)
    """The estimated number of groups of each group-by."""
    fallbacks: list[str] = field(default_factory=list)
    """Each is `Kind#id: reason`."""
    _taken: list[dict[str, Any]] = field(default_factory=list)
    _on_metal: set[int] = field(default_factory=set)

    @property
    def taken(self) -> list[dict[str, Any]]:
        """For each subtree on the GPU: `root kinds rows plan seconds rows_out rule scans`."""
        return list(map(_printed, self._taken))

    @property
    def nodes(self) -> list[tuple[int, str, str]]:
        """`walked`, with "metal" or "polars"."""
        return [(*node, "metal" if node[0] in self._on_metal else "polars") for node in self.walked]

    @property
    def ran_on_metal(self) -> bool:
        return any(entry["seconds"] is not None for entry in self._taken)

    def kinds_taken(self) -> list[str]:
        return [kind for entry in self._taken for kind in entry["kinds"]]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_taken": self.taken}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_fallbacks" in state:  # In version 1 each text was a function that gave it.
            state["fallbacks"] = [reason() for reason in state.pop("_fallbacks")]
            state["_taken"] = [entry | {"rule": rule()} for entry, rule in state["_taken"]]
        vars(self).update(state)

    def __str__(self) -> str:
        versions = f"polars {self.polars_version}, IR {self.ir_version}"
        lines = [f"MetalEngine report for {self.path} ({versions})"]
        for entry in self._taken:
            kinds = " > ".join(entry["kinds"])
            line = f"  metal:  {entry['root']} [{kinds}] over {entry['rows']:,} rows"
            if entry["seconds"] is not None:
                line += f", ran in {entry['seconds'] * 1e3:,.1f} ms -> {entry['rows_out']:,} rows"
            lines += [line, f"          rule: {entry['rule']}"]
            lines += [f"          {_scan(scan)}" for scan in entry["scans"]]
        lines += [f"  groups: {estimate}" for estimate in self.groups]
        lines += [f"  polars: {reason}" for reason in self.fallbacks]
        return "\n".join(lines if self._taken else [*lines, "  nothing ran on Metal"])

    __repr__ = __str__


def _printed(entry: dict[str, Any]) -> dict[str, Any]:
    """With JSON in the place of the plan's handle."""
    plan = entry["plan"]
    return entry | {"plan": plan if isinstance(plan, str) else plan.to_json()}


def _scan(scan: dict[str, Any]) -> str:
    first, *others = scan["paths"]
    files = f"{first} and {len(others):,} more" if others else first
    skipped = sum(count for name, count in scan.items() if name.startswith("row_groups_skipped"))
    groups = f"{scan['row_groups_read']:,} row groups read, {skipped:,} skipped"
    # The translation and the executor may both have given the reader a condition.
    filters = f"filters [{', '.join(dict.fromkeys(scan['filters']))}]"
    return f"parquet {files}: {filters}, {groups}, {scan['pages_skipped']:,} pages skipped"
