"""`MetalEngine`, and each way in which Polars can call it."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NoReturn

import polars as pl

from arrowmetal import _native
from arrowmetal._common.pickling import pickled_as
from arrowmetal._native import ArrowMetalError
from arrowmetal.polars_engine import _versions
from arrowmetal.polars_engine._assumptions import Assumptions
from arrowmetal.polars_engine._faults import note_fault
from arrowmetal.polars_engine._ir import POLARS_FAILURES, Plan
from arrowmetal.polars_engine._report import MetalPlanReport
from arrowmetal.polars_engine.placement._placing import Placing
from arrowmetal.polars_engine.placement._policy import Policy
from arrowmetal.polars_engine.placement._remainder import chunked

SWITCH = "ARROWMETAL_METAL_ENGINE"
_PREFIX = "ArrowMetal MetalEngine:"
_WARNED: set[str] = set()


class MetalEngineFallbackWarning(UserWarning):
    """A `MetalEngine` was given a way of collecting that it cannot run, or has no GPU."""


def is_switched_off() -> bool:
    return os.environ.get(SWITCH, "").strip().lower() in ("off", "0", "false", "no", "polars")


def _warn_once(message: str, category: type[Warning], key: str) -> None:
    if key not in _WARNED:
        _WARNED.add(key)
        warnings.warn(f"{_PREFIX} {message}", category, stacklevel=5)


def _leave(report: MetalPlanReport, reason: str) -> None:
    report.fallbacks.append(f"Plan#0: {reason}.")


class MetalEngine(_versions.LocalEngine):
    """Runs the parts of a Polars plan that gain from it on the GPU, and gives Polars' answer.

    >>> lf.collect(engine=am.MetalEngine())  # doctest: +SKIP

    `shapes` is "measured" (where a cost model predicts a gain), "all", or a set of classes.
    `min_rows` is a floor on a subtree's input rows. `raise_on_fail` makes any fallback an error.
    """

    _name = "in-memory"

    def __init__(
        self,
        *,
        raise_on_fail: bool = False,
        min_rows: int | None = None,
        shapes: str | Iterable[str] = "measured",
    ) -> None:
        super().__init__()
        if not isinstance(raise_on_fail, bool):
            raise ValueError(f"raise_on_fail must be True or False; it is {raise_on_fail!r}")
        self._policy = Policy(shapes, min_rows)
        self.raise_on_fail, self.min_rows, self.shapes = raise_on_fail, min_rows, shapes
        self._has_met_obstacle = False
        self.last_report: MetalPlanReport | None = None
        self.last_reports: list[MetalPlanReport] = []

    @property
    def plan_engine(self) -> str:
        return "metal"

    def __reduce__(self) -> tuple[object, ...]:
        names = ("raise_on_fail", "min_rows", "shapes")
        return unpickle_engine, ({name: getattr(self, name) for name in names},)

    def __repr__(self) -> str:
        settings = f"min_rows={self.min_rows}, shapes={self.shapes!r}"
        return f"MetalEngine(raise_on_fail={self.raise_on_fail}, {settings})"

    def collect(
        self,
        lf: pl.LazyFrame,
        *,
        optimizations: Any,
        background: bool = False,
        post_opt_callback: Any = None,
    ) -> Any:
        def plainly() -> Any:
            options = {"background": background, "post_opt_callback": post_opt_callback}
            return _versions.plain_engine().collect(lf, optimizations=optimizations, **options)

        if background:
            self._bypass("background")
        elif optimizations._pyoptflags.eager or post_opt_callback is not None:
            self.last_report = MetalPlanReport("collect" if post_opt_callback else "eager")
        else:
            return self._collect(lf, optimizations, MetalPlanReport("collect"), plainly)
        return plainly()

    def collect_all(self, lfs: Iterable[pl.LazyFrame], *, optimizations: Any) -> list[pl.DataFrame]:
        """The frames of which nothing is taken go to Polars together, to share their subplans."""
        lfs, plain = list(lfs), _versions.plain_engine()
        self.last_reports = reports = [MetalPlanReport("collect_all") for _ in lfs]
        frames = [
            self._collect(lf, optimizations, report, lambda: None)
            for lf, report in zip(lfs, reports, strict=True)
        ]
        left = [lf for lf, frame in zip(lfs, frames, strict=True) if frame is None]
        rest = iter(plain.collect_all(left, optimizations=optimizations) if left else [])
        return [next(rest) if frame is None else frame for frame in frames]

    def collect_async(self, *args: Any, **options: Any) -> Any:
        return self._bypass("collect_async").collect_async(*args, **options)

    def collect_all_async(self, *args: Any, **options: Any) -> Any:
        return self._bypass("collect_all_async").collect_all_async(*args, **options)

    def collect_batches(self, *args: Any, **options: Any) -> Any:
        return self._bypass("collect_batches").collect_batches(*args, **options)

    def explain(self, lf: pl.LazyFrame) -> str:
        """Polars' plan, and then the report of what `collect` would take. Nothing runs."""
        text, report = lf.explain(), MetalPlanReport("explain")
        self.last_report = report
        if placing := self._place(lf._ldf, report, will_run=False):
            for choice in placing.choices:
                placing.note(choice)
        return f"{text}\n{report}"

    def profile(self, lf: pl.LazyFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """As `LazyFrame.profile`, with a row `metal:<Node>#<id>` for each subtree on the GPU."""
        if not _versions.HAS_PROFILE:
            raise NotImplementedError(f"{_PREFIX} Polars 2 has no profile; see `last_report`.")
        self.last_report = report = MetalPlanReport("profile")
        native: Any = lf._ldf
        frames = self._with_callback(native, report, native.profile)
        self._close(report)
        return pl.DataFrame._from_pydf(frames[0]), pl.DataFrame._from_pydf(frames[1])

    def _bypass(self, path: str) -> Any:
        self.last_report = report = MetalPlanReport(path)
        reason = f"`{path}` always runs on Polars"
        _leave(report, reason)
        if not is_switched_off():
            self._check(report)
            _warn_once(
                f"{reason}; only `collect` uses the GPU.", MetalEngineFallbackWarning, "path"
            )
        return _versions.plain_engine()

    def _collect(
        self,
        lf: pl.LazyFrame,
        optimizations: Any,
        report: MetalPlanReport,
        plainly: Callable[[], Any],
    ) -> Any:
        self.last_report = report
        lazy = lf._ldf.with_optimizations(optimizations._pyoptflags)
        placing = self._place(lazy, report, will_run=True)
        if placing and placing.plan.root.kind == "Sink":
            self._bypass("sink")
            return plainly()
        if placing:
            self._check(report)
            if placing.obstacle:
                self._has_met_obstacle = True
                message = f"Polars runs every query, because {placing.obstacle}."
                _warn_once(message, MetalEngineFallbackWarning, "adapter")
        if not placing or not placing.choices:
            frame = placing.leave(plainly) if placing else plainly()
        elif placing.is_whole:
            frame = placing.run(placing.choices[0])
            frame = plainly() if frame is None else frame
        else:
            # Polars optimizes the plan again for its callback, with other ids.
            report.groups, report.fallbacks = [], []
            native = self._with_callback(
                lazy, report, partial(lazy.collect, self.name), placing.plan.assumptions
            )
            frame = pl.DataFrame._from_pydf(native)
        # Only now, so that a value on which the GPU stopped raises Polars' own error.
        self._close(report)
        return frame

    def _place(
        self,
        lazy: Any,
        report: MetalPlanReport,
        will_run: bool,
        traverser: Any = None,
        assumptions: Assumptions | None = None,
    ) -> Placing | None:
        if is_switched_off():
            _leave(report, f"{SWITCH} turns the engine off")
            return None
        if self._has_met_obstacle and (obstacle := _native.placement_obstacle()):
            # Even a look at the plan would run Polars' optimizer a second time.
            _leave(report, f"rule: {obstacle}")
            return None
        start = time.perf_counter()
        try:
            traverser = traverser or lazy.visit()
        except POLARS_FAILURES:
            _leave(report, "Polars cannot show the plan")
            return None
        assumptions = assumptions or Assumptions(lazy, time.perf_counter() - start)
        report.ir_version = major, minor = traverser.version()
        tested = dict(_versions.TESTED_IR_VERSION)
        if major not in tested:
            _leave(report, f"IR version {major} is not one of those tested, {list(tested)}")
            return None
        if minor > tested[major]:
            _warn_once(f"IR version {major}.{minor} is newer than those tested.", UserWarning, "IR")
        try:
            placing = Placing(Plan(traverser, assumptions), self._policy, report)
        except POLARS_FAILURES as error:
            _leave(report, note_fault(error))
            return None
        if placing.plan.root.kind != "Sink":
            placing.choose(will_run)
        return placing

    def _with_callback(
        self,
        lazy: Any,
        report: MetalPlanReport,
        run: Callable[[Any], Any],
        assumptions: Assumptions | None = None,
    ) -> Any:
        """Each subtree runs before its node is replaced, so one that stops is still Polars'."""
        faults: list[BaseException] = []

        def callback(traverser: Any, elapsed: int | None = None, *_: object) -> None:
            start, root = time.perf_counter_ns() - (elapsed or 0), traverser.get_node()
            placing = self._place(lazy, report, True, traverser, assumptions)
            for choice in placing.choices if placing else []:
                began, node = time.perf_counter_ns() - start, choice.job.node
                try:
                    frame = placing.run(choice) if placing else None
                except (ArrowMetalError, KeyboardInterrupt) as fault:
                    faults.append(fault)
                    raise
                if placing and frame is not None:
                    frame = chunked(placing.plan, node, frame)
                    timings = [(began, time.perf_counter_ns() - start, f"metal:{node.label}")]
                    result = frame if elapsed is None else (frame, timings)
                    traverser.set_node(node.id)
                    traverser.set_udf(lambda *_, result=result: result)
            traverser.set_node(root)

        try:
            return run(callback)
        except pl.exceptions.ComputeError:
            if faults:
                raise faults.pop() from None
            raise

    def _check(self, report: MetalPlanReport) -> None:
        if self.raise_on_fail and report.fallbacks:
            _refuse(report)

    def _close(self, report: MetalPlanReport) -> None:
        if is_switched_off():
            return
        self._check(report)
        if report.fallbacks and os.environ.get("POLARS_VERBOSE") == "1":
            message = f"{_PREFIX} Polars ran this. {' '.join(report.fallbacks)}"
            warnings.warn(message, pl.exceptions.PerformanceWarning, stacklevel=5)


def _refuse(report: MetalPlanReport) -> NoReturn:
    advice = "To run it on Polars, leave out raise_on_fail=True."
    message = f"{_PREFIX} {' '.join(report.fallbacks)} {advice}"
    raise pl.exceptions.ComputeError(message) from NotImplementedError(message)


@pickled_as("engine")
def unpickle_engine(settings: dict[str, Any]) -> MetalEngine:
    return MetalEngine(**settings)
