"""Times a suite in each state, with Polars and the engine in turn, and checks every answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import arrowmetal as am
from arrowmetal._commands.common import progress
from arrowmetal.bench.report import summary
from arrowmetal.bench.results import Result, Settings, State, Timing, matching
from arrowmetal.bench.suites import processes, script
from arrowmetal.bench.timing import median_of, profiled

Hold = Callable[[pl.DataFrame], pl.LazyFrame]
"""How a query gets each of its frames: as it is, or pinned for the resident state."""

_Options = dict[str, Any] | None
"""Those of `MetalEngine`, or None for a plain `collect()`."""


@dataclass(frozen=True)
class Case:
    name: str
    query: Callable[[Hold], pl.LazyFrame]
    check: Callable[[pl.DataFrame, pl.DataFrame], None]
    recipe: str | tuple[str, float] | None = None
    """What a new process builds it from."""


@dataclass(frozen=True)
class Suite:
    rows: int
    cases: list[Case]
    paths: dict[str, Path] | None = None
    """Its tables' files, unless they are in memory."""


def _place(report: Any) -> str:
    if not report.ran_on_metal:
        return "Polars"
    return "both" if report.fallbacks else "GPU"


@dataclass
class _Trial:
    """The runs of one query in one state."""

    case: Case
    state: State
    expected: pl.DataFrame | None
    ours: list[Timing] = field(default_factory=list)
    theirs: list[Timing] = field(default_factory=list)
    reports: list[Any] = field(default_factory=list)
    error: str | None = None

    def add(self, options: _Options, run: dict[str, Any], timing: Timing | None = None) -> None:
        wall, cpu = run["times"]
        (self.theirs if options is None else self.ours).append(timing or Timing(wall, cpu, 1))
        if options is not None:
            self.reports.append(run["report"])
            try:
                if isinstance(run["answer"], str):
                    raise am.ArrowMetalError(run["answer"])
                if self.expected is not None:
                    self.case.check(run["answer"], self.expected)
            except am.ArrowMetalError as error:
                self.error = str(error)

    def result(self) -> Result:
        result = Result(self.case.name, self.state, {self.state: median_of(self.ours)})
        result.place = "/".join(dict.fromkeys(map(_place, self.reports)))
        result.reason = next((why for report in self.reports for why in report.fallbacks), None)
        if self.theirs:
            result.peer_name, result.peer = "Polars", median_of(self.theirs)
        result.error, result.checked = self.error, self.expected is not None and not self.error
        progress(f"{self.state} {self.case.name}{summary(result)}")
        return result


@dataclass
class Runner:
    suite: Suite
    settings: Settings
    forced: bool
    kernels: Path
    """A folder for the precompiled kernels."""
    _pinned: dict[int, tuple[pl.DataFrame, pl.DataFrame]] = field(default_factory=dict)

    def run(self, states: list[State], only: str) -> list[Result]:
        """New processes come first, before this one opens the device."""
        answers = list(self._answers(matching(self.suite.cases, only)))
        results = []
        if {"script", "first"} & set(states):
            processes.precompile(self.kernels)
        for case, expected in answers if "script" in states else []:
            whole, inside = _Trial(case, "script", expected), _Trial(case, "collect", expected)
            for options, timing, [run] in self._in_processes([case]):
                whole.add(options, run, timing)
                inside.add(options, run)
            results += [whole.result(), inside.result()]
        if "first" in states:
            trials = [_Trial(case, "first", expected) for case, expected in answers]
            for options, _, runs in self._in_processes([trial.case for trial in trials]):
                for trial, run in zip(trials, runs, strict=True):
                    trial.add(options, run)
            results += [trial.result() for trial in trials]
        for state in ("cold", "resident"):
            if state in states:
                results += [self._again(_Trial(case, state, answer)) for case, answer in answers]
        return results

    def _answers(self, cases: list[Case]) -> Iterator[tuple[Case, pl.DataFrame | None]]:
        """Polars' answers. This also brings the files into the page cache."""
        for case in cases:
            try:
                query = case.query(pl.DataFrame.lazy)
                yield case, query.collect() if self.settings.peers else None
            except pl.exceptions.PolarsError as error:
                progress(f"{case.name} is left out, since Polars fails: {error}".splitlines()[0])

    def _sides(self) -> list[_Options]:
        ours = {"shapes": "all", "min_rows": 0} if self.forced else {}
        return [None, ours] if self.settings.peers else [ours]

    def _in_processes(self, cases: list[Case]) -> Iterator[tuple[_Options, Timing, list[Any]]]:
        for options in self._sides() * self.settings.runs:
            job = self.suite.paths, [case.recipe for case in cases], options
            yield options, *processes.run(job, self.kernels)

    def _again(self, trial: _Trial) -> Result:
        def once(options: _Options) -> dict[str, Any]:
            is_resident = trial.state == "resident" and options is not None
            if trial.state == "cold":
                am.clear_import_cache()
                am.clear_parquet_cache()
            query = trial.case.query(self._pin if is_resident else pl.DataFrame.lazy)
            return script.collect(query, script.make_engine(options))

        ours = partial(once, self._sides()[-1])
        ours()
        for options in self._sides() * self.settings.runs:
            trial.add(options, once(options))
        result = trial.result()
        result.profile = profiled(ours) if self.settings.profile else None
        return result

    def _pin(self, frame: pl.DataFrame) -> pl.LazyFrame:
        if id(frame) not in self._pinned:
            self._pinned[id(frame)] = frame, am.pin(frame)
        return self._pinned[id(frame)][1].lazy()
