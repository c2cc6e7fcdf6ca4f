"""Wall-clock and CPU time, until the result is usable."""

import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Literal, TypeVar

import polars as pl

from arrowmetal import Profile, device_info, profile
from arrowmetal.bench.results import Timing

T = TypeVar("T")

_Engine = Literal["in-memory", "streaming"]
_ENGINES: tuple[_Engine, ...] = ("in-memory", "streaming")

# A GPU lowers its clocks while a CPU peer runs, and takes some tenths of a second to raise them.
_WAKE_SECONDS = 0.5

# After one try of each engine, the slower keeps running if it is cheap, or close and affordable.
_CHEAP_SECONDS = 0.2
_CLOSE_RATIO = 1.3
_AFFORDABLE_SECONDS = 1.5


def time_runs(work: Callable[[], T], runs: int) -> tuple[Timing, T]:
    """The median of `runs` calls, and the last call's result."""
    # Each result is freed before the next call and off the clock, so that pools can reuse it.
    earlier = [_time_once(work)[0] for _ in range(runs - 1)]
    last, result = _time_once(work)
    return median_of([*earlier, last]), result


def time_warmed(work: Callable[[], T], runs: int) -> tuple[Timing, T]:
    """`time_runs`, after calls that compile kernels, fill pools and bring the GPU out of idle."""
    work()
    until = time.perf_counter() + (0 if device_info()["software"] else _WAKE_SECONDS)
    while time.perf_counter() < until:
        work()
    return time_runs(work, runs)


def profiled(work: Callable[[], object]) -> Profile:
    """One further run, because taking timestamps slows the kernels down."""
    with profile() as kernels:
        work()
    return kernels


def time_polars(query: pl.LazyFrame, runs: int) -> tuple[str, Timing, pl.DataFrame]:
    """The faster of Polars' engines, its median of `runs` calls, and Polars' answer."""

    def collect(engine: _Engine) -> pl.DataFrame:
        return query.collect(engine=engine)

    samples = {}
    for engine in _ENGINES:
        timing, answer = _time_once(partial(collect, engine))
        samples[engine] = [timing]
    best = min(tries[0].seconds for tries in samples.values())
    cutoff = max(best, _CHEAP_SECONDS, min(best * _CLOSE_RATIO, _AFFORDABLE_SECONDS))
    medians = {}
    for engine, tries in samples.items():
        if tries[0].seconds <= cutoff:
            tries += [_time_once(partial(collect, engine))[0] for _ in range(runs - 1)]
            medians[engine] = median_of(tries)
    faster = min(medians, key=lambda engine: medians[engine].seconds)
    return faster, medians[faster], answer


def _time_once(work: Callable[[], T]) -> tuple[Timing, T]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return Timing(time.perf_counter() - wall, time.process_time() - cpu, 1), result


def median_of(samples: list[Timing]) -> Timing:
    return Timing(
        median(sample.seconds for sample in samples),
        median(sample.cpu_seconds for sample in samples),
        len(samples),
    )
