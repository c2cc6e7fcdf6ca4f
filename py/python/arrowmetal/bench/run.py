"""Measures the cases one by one. A case that fails is recorded, and the run goes on."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import arrowmetal as am
from arrowmetal._commands.common import progress
from arrowmetal.bench import data
from arrowmetal.bench.checks import expect
from arrowmetal.bench.expressions import expression_cases
from arrowmetal.bench.kernels import KernelCase, kernel_cases
from arrowmetal.bench.plans import plan_cases
from arrowmetal.bench.pytorch import time_pytorch
from arrowmetal.bench.queries import QueryCase, query_cases
from arrowmetal.bench.report import summary
from arrowmetal.bench.results import Metric, Result, Settings, matching
from arrowmetal.bench.timing import profiled, time_polars, time_warmed


def run(settings: Settings, only: str, parquet: Path | None) -> list[Result]:
    am.device_info()  # Without an adapter the run fails once, and not case by case.
    everything: list[QueryCase | KernelCase] = [
        *query_cases(settings.rows, parquet),
        *expression_cases(settings.rows),
        *plan_cases(settings.rows),
        *kernel_cases(settings.rows),
    ]
    cases = matching(everything, only)
    results: dict[str, Result] = {}
    for number, case in enumerate(cases, 1):
        progress(f"[{number}/{len(cases)}] {case.name}")
        try:
            if isinstance(case, KernelCase):
                result = results[case.name] = Result(case.name, "kernels")
                _measure_kernel(case, settings, result)
            else:
                result = Result(case.name, case.table)
                results[case.name] = result
                _measure_query(case, settings, result)
                result.metric = _over_plain(result, results.get(case.plain or ""))
        except am.ArrowMetalError as error:
            result.error = str(error)
        progress(summary(result))
    return list(results.values())


def _measure_query(case: QueryCase, settings: Settings, result: Result) -> None:
    frame = case.frame()
    result.ours["cold"], cold = time_warmed(partial(case.cold, frame), settings.runs)
    columns = am.from_polars(frame)

    def run_resident() -> object:
        with am.batch():
            return case.resident(columns)

    result.ours["resident"], resident = time_warmed(run_resident, settings.runs)
    result.profile = profiled(run_resident) if settings.profile else None
    if settings.peers:
        # A variant is compared with its plain case, so Polars gets one try of each engine.
        runs = 1 if case.plain else settings.runs
        engine, result.peer, expected = time_polars(case.polars(frame), runs)
        result.peer_name = f"Polars {pl.__version__}, {engine}"
        case.check(cold, expected)
        expect(am.to_polars(resident).equals(cold), "the resident answer is the cold one")
        result.checked = True


def _over_plain(variant: Result, plain: Result | None) -> Metric | None:
    """The resident time of a variant, as a multiple of its plain case's."""
    if plain is None or "resident" not in plain.ours:
        return None
    return Metric(variant.ours["resident"].seconds / plain.ours["resident"].seconds, "x plain")


def _measure_kernel(case: KernelCase, settings: Settings, result: Result) -> None:
    series = [data.column(name, settings.rows) for name in case.columns]
    inputs = series if case.transfer == "upload" else [am.from_polars(s) for s in series]
    work = partial(case.ours, *inputs)
    result.ours["resident"], answer = time_warmed(work, settings.runs)
    result.profile = profiled(work) if settings.profile else None
    columns = [s.to_numpy() for s in series]
    if settings.peers:
        exported = answer.to_arrow() if isinstance(answer, am.MetalArray) else answer
        expect(case.is_right(np.asarray(exported), *columns), "NumPy confirms it")
        result.checked = True
        result.peer_name, result.peer = time_pytorch(case, columns, settings.runs) or (None, None)
    result.metric = case.metric(result, sum(column.nbytes for column in columns))
