"""The values of `shapes`: each decides whether a translated subtree runs on the GPU."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from arrowmetal import _native
from arrowmetal.polars_engine._ir import Node
from arrowmetal.polars_engine._job import Computed, Job
from arrowmetal.polars_engine.placement import _polars_cost, _remainder
from arrowmetal.polars_engine.translate import CLASSES, Translation

_DEFAULT_MIN_ROWS = 1_000_000
_PIN = "it would win on a frame from `am.pin`, whose columns stay on the device"


@dataclass
class Choice:
    job: Job
    is_taken: bool
    rule: str
    placement: _native.Placement
    decision: _native.Decision | None = None
    """The cost model's, if it was asked. It then learns from the run."""
    groups: list[str] = field(default_factory=list)

    def compute(self) -> Computed:
        return self.placement.collect(self.decision)

    def note_polars_run(self, nanoseconds: int) -> None:
        if self.decision:
            self.placement.note_host_run(self.decision, nanoseconds)


class Policy:
    def __init__(self, shapes: object, min_rows: object) -> None:
        if min_rows is not None and (type(min_rows) is not int or min_rows < 0):
            raise ValueError(f"min_rows must be None or a whole number, 0 or more: {min_rows!r}")
        self.is_measured = isinstance(shapes, str) and shapes == "measured"
        is_all = isinstance(shapes, str) and shapes == "all"
        self._prefixes = None if self.is_measured or is_all else _prefixes(shapes)
        self._min_rows = (_DEFAULT_MIN_ROWS if is_all else 0) if min_rows is None else min_rows

    def by_size(self, rows: int, is_exact: bool = True) -> str | None:
        """The rule that leaves so few rows to Polars, whatever the plan. Opens no device."""
        if is_exact and rows < self._min_rows:
            return f"{rows:,} input rows is below min_rows, {self._min_rows:,}"
        if self.is_measured and rows < (fewest := _polars_cost.engine().min_rows()):
            size = f"{rows:,} input rows is" if is_exact else "its files are small enough to be"
            return f"{size} below the {fewest:,}-row crossover for any class"
        return None

    def decide(self, job: Job, translation: Translation, will_run: bool) -> Choice:
        """The core checks the plan first, and raises if it refuses it."""
        plan = translation.context.plan
        placement, nodes = _polars_cost.placement(job, translation)
        if rule := self.by_size(job.rows):
            return Choice(job, False, rule, placement)
        if not self.is_measured:
            is_taken, rule = self._by_class(job)
            if is_taken:
                plan.assumptions.confirm()
            return Choice(job, is_taken, rule, placement)
        rows = dict(zip(nodes, placement.host_step_rows(), strict=True))
        is_whole = job.node is plan.root
        penalty = 0.0
        if not is_whole:
            penalty = _remainder.penalty(plan, job.node, rows, placement.predict(0).seconds[1])
        decision = placement.predict(penalty)
        # Deciding for the GPU opens the device, which a refuted translation would waste.
        if decision.on_gpu and not (
            will_run and is_whole and plan.assumptions.can_overlap(decision.seconds[0])
        ):
            plan.assumptions.confirm()
        if will_run:
            decision = placement.decide(penalty)
        groups = [_groups(node, count) for node, count in rows.items() if node.kind == "GroupBy"]
        return Choice(job, decision.on_gpu, _rule(job, decision), placement, decision, groups)

    def _by_class(self, job: Job) -> tuple[bool, str]:
        if not self._prefixes:
            return True, f"{job.rows:,} input rows is at or above min_rows"
        others = {name for name in job.classes if not name.startswith(self._prefixes)}
        if others == job.classes or others - {"rowwise"}:
            return False, f"{', '.join(sorted(others))} is not among the shapes"
        return True, f"{job.label} is among the shapes"


def _groups(node: Node, count: float) -> str:
    keys = ", ".join(key.output_name for key in node.view.keys)
    return f"{node.label} over ({keys}): {count:,.0f} groups, estimated"


def _rule(job: Job, decision: _native.Decision) -> str:
    if decision.is_barred:
        return decision.remark
    (gpu, polars), scale = decision.seconds, decision.crossovers[0]
    place = "has no crossover"
    if scale is not None:
        side = "at or above" if scale <= 1 else "below"
        place = f"is {side} the {round(scale * job.rows):,}-row crossover"
    predicted = f"{gpu * 1e3:,.1f} ms against Polars' {polars * 1e3:,.1f} ms"
    details = "; ".join(
        filter(None, [predicted, _PIN if decision.needs_pinning else decision.remark])
    )
    return f"{job.rows:,} input rows {place} for {job.label} ({details})"


def _prefixes(shapes: object) -> tuple[str, ...]:
    if isinstance(shapes, Collection) and not isinstance(shapes, str | bytes) and shapes:
        known = [prefix for prefix in shapes if isinstance(prefix, str) and prefix]
        if len(known) == len(shapes) and all(
            any(c.startswith(prefix) for c in CLASSES) for prefix in known
        ):
            return tuple(known)
    raise ValueError(
        f'shapes must be "measured", "all", or a set of classes or their prefixes; it is '
        f"{shapes!r}. The classes are: {', '.join(CLASSES)}"
    )
