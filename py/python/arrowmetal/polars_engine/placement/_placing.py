"""Finds the largest subtrees of one plan that are to run on the GPU, and runs them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from arrowmetal import _native
from arrowmetal._native import ArrowMetalError, CorruptFileError
from arrowmetal.polars_engine._assumptions import RefutedError
from arrowmetal.polars_engine._faults import note_fault
from arrowmetal.polars_engine._ir import POLARS_FAILURES, DeclinedError, Node, Plan
from arrowmetal.polars_engine._job import Job
from arrowmetal.polars_engine._report import MetalPlanReport
from arrowmetal.polars_engine.placement._polars_cost import likely_rows
from arrowmetal.polars_engine.placement._policy import Choice, Policy
from arrowmetal.polars_engine.translate import Translation

# A node of neither list, such as a `Select`, may or may not need all its rows.
_BLOCKING = ("Sort", "GroupBy", "Distinct")
_STREAMING = ("Scan", "DataFrameScan", "Filter", "SimpleProjection", "Slice", "Union")


def _stopped_early(nodes: list[Node], passes: Callable[[str], bool]) -> set[Node]:
    """The nodes under a slice that Polars stops after their first rows.

    `nodes` are top down, and `passes` says which kinds give rows before they have read them all.
    """
    stopped = set[Node]()
    for node in nodes:
        is_first_distinct = node.kind == "Distinct" and all(node.view.options[2:4])
        if node.kind == "Slice" or is_first_distinct or node in stopped:
            stopped.update(child for child in node.inputs if passes(child.kind))
    return stopped


def _cache_ids(nodes: Iterable[Node]) -> set[object]:
    return {node.view.id_ for node in nodes if node.kind == "Cache"}


class Placing:
    def __init__(self, plan: Plan, policy: Policy, report: MetalPlanReport) -> None:
        self.plan, self.report, self._policy = plan, report, policy
        self.choices: list[Choice] = []
        self.obstacle: str | None = None
        """Why the adapter is of no use, if the plan is large enough for that to matter."""
        self._left_whole: Choice | None = None
        self._nodes = plan.root.walk()
        report.ir_version = plan.version
        report.walked = [(node.id, node.kind) for node in self._nodes]

    @property
    def is_whole(self) -> bool:
        return bool(self.choices) and self.choices[0].job.node is self.plan.root

    def decline(self, node: Node, reason: str) -> None:
        self.report.fallbacks.append(f"{node.label}: {reason}.")

    @contextmanager
    def _declining_on_fault(self, node: Node) -> Iterator[None]:
        try:
            yield
        except CorruptFileError:
            raise  # Polars trusts a footer and ignores checksums, so its own answer could be wrong.
        except POLARS_FAILURES as error:
            self.decline(node, note_fault(error))

    def choose(self, will_run: bool) -> None:
        with self._declining_on_fault(self.plan.root):
            for node, reason in self.plan.obstacles:
                self.decline(node, reason)
            if not self.plan.obstacles and self._is_worth_translating():
                try:
                    self._search(Translation(self.plan), will_run)
                except RefutedError:
                    self.report.groups, self.report.fallbacks = [], []
                    self._search(Translation(self.plan), will_run)

    def _is_worth_translating(self) -> bool:
        leaves, rows = [node for node in self._nodes if not node.inputs], 0
        has_files = any(leaf.kind != "DataFrameScan" for leaf in leaves)
        if has_files and not self._policy.is_measured:
            return True
        for leaf in leaves:
            try:
                rows += likely_rows(self.plan, leaf)
            except DeclinedError as reason:
                self.decline(leaf, str(reason))
                return False
        rule = self._policy.by_size(rows, is_exact=not has_files)
        if not rule and self._policy.is_measured:
            if _stopped_early(self._nodes, _STREAMING.__contains__).issuperset(leaves):
                rule = "Polars stops after the first rows, and the GPU would read them all"
            else:
                rule = self.obstacle = _native.placement_obstacle()
        if rule:
            self.decline(self.plan.root, f"rule: {rule}")
        return not rule

    def _search(self, translation: Translation, will_run: bool) -> None:
        seen, waiting, stopped = set(), [self.plan.root], set()
        if self._policy.is_measured and self.plan.root not in translation.relations:
            stopped = _stopped_early(self._nodes, lambda kind: kind not in _BLOCKING)
            # Taking another part would make Polars read such a source whole, whatever its size.
            waiting = [node for node in translation.reasons if node.kind == "Scan"][:1] or waiting
        while waiting:
            if (node := waiting.pop()) in seen:
                continue
            seen.add(node)
            if node in translation.reasons:
                self.decline(node, translation.reasons[node])
            elif (
                node in translation.relations
                and node.kind != "Cache"
                and node not in stopped
                and self._settles(node, translation, will_run)
            ):
                continue
            waiting += reversed(node.inputs)

    def _settles(self, node: Node, translation: Translation, will_run: bool) -> bool:
        """Decides where the subtree runs, and returns whether the search can skip its parts."""
        try:
            if not (job := Job(node, translation)).computes:
                return not job.classes
            self._check_caches(node)
            choice = self._policy.decide(job, translation, will_run)
        except (DeclinedError, ArrowMetalError) as reason:
            is_refusal = isinstance(reason, ArrowMetalError)
            self.decline(node, f"The GPU refuses it: {reason}" if is_refusal else str(reason))
            return False
        self.report.groups += choice.groups
        if choice.is_taken:
            self.choices.append(choice)
            return True
        self.decline(node, f"rule: {choice.rule}")
        if node is self.plan.root:
            self._left_whole = choice
        # A part would need the same uploads, and leave the rest to run in memory.
        return self._policy.is_measured

    def _check_caches(self, root: Node) -> None:
        """A shared part must run once, or its readers could get its rows in different orders."""
        if root is self.plan.root:
            return
        inside = set(root.walk())
        outside = (child for node in self._nodes if node not in inside for child in node.inputs)
        if (cached := _cache_ids(inside)) and cached & _cache_ids(outside):
            raise DeclinedError("It shares a cached part with work that is not taken with it")

    def leave(self, to_polars: Callable[[], pl.DataFrame | None]) -> pl.DataFrame | None:
        """Times the plan's run, if `to_polars` gives one."""
        start = time.perf_counter_ns()
        if (frame := to_polars()) is not None and self._left_whole:
            self._left_whole.note_polars_run(time.perf_counter_ns() - start)
        return frame

    def note(self, choice: Choice, seconds: float | None = None, rows: int | None = None) -> None:
        job = choice.job
        nodes = self._nodes if job.node is self.plan.root else job.node.walk()
        entry: dict[str, Any] = {"root": nodes[0].label, "kinds": [node.kind for node in nodes]}
        entry |= {"rows": job.rows, "plan": job.plan, "scans": job.scans()}
        self.report._taken.append(
            entry | {"seconds": seconds, "rows_out": rows, "rule": choice.rule}
        )
        self.report._on_metal.update(node.id for node in nodes)

    def run(self, choice: Choice) -> pl.DataFrame | None:
        """None if the GPU refuses or stops, or its result is of the wrong type."""
        with self._declining_on_fault(choice.job.node):
            return self._run(choice)
        return None

    def _run(self, choice: Choice) -> pl.DataFrame | None:
        job, start = choice.job, time.perf_counter()
        try:
            computed = choice.compute()
            self.plan.assumptions.confirm()
        except RefutedError as reason:
            self.decline(job.node, str(reason))
            return None
        except CorruptFileError:
            raise
        except ArrowMetalError as error:
            self.decline(job.node, f"The GPU stopped, so Polars answered: {error}")
            return None
        frame = job.frame(computed)
        self.note(choice, time.perf_counter() - start, frame.height)
        return frame
