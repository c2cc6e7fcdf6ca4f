"""Fits the cost model's time for each operation, on the GPU and in Polars.

    python benches/cost_model/fit.py runs.json --measure   # on the reference machine
    python benches/cost_model/fit.py runs.json

It prints the rates for src/placement/model.rs and for the engine's `_polars_cost.py`, and the
probe's results for `REFERENCE` in src/placement/calibration.rs.
"""

from __future__ import annotations

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import arrowmetal as am
import numpy as np
import polars as pl
import workload
from arrowmetal import _native
from arrowmetal.polars_engine.placement import _polars_cost
from arrowmetal.polars_engine.placement._cases import counted

# The facts' rows, and the queries on each kind of source of that size.
SIZES = ((500_000, 20), (4_000_000, 20), (20_000_000, 40))
# How strongly a rate is held to its present value, against one run's error.
PRIOR_WEIGHT = 0.3


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(query: pl.LazyFrame) -> list[dict[str, Any]]:
    """The operations and the seconds of a run in Polars, and of a cold and a repeated GPU run."""

    def on_gpu() -> dict[str, Any]:
        job, placement = counted(query)
        operations = dict(placement.operations()[1])
        seconds = _timed(lambda: job.frame(placement.collect(None)))
        return {"side": "gpu", "operations": operations, "seconds": seconds}

    on_gpu()
    operations = dict(counted(query)[1].operations()[0])
    in_polars = {
        "side": "polars",
        "operations": operations,
        "seconds": _timed(query.collect),
    }
    am.clear_import_cache()
    am.clear_parquet_cache()
    return [in_polars, on_gpu(), on_gpu()]


def measure_workload() -> list[dict[str, Any]]:
    runs, draw = [], random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        for rows, count in SIZES:
            for kind, tables in workload.sources(rows, Path(folder)):
                print(f"{rows:,} rows, {kind}", flush=True)
                for _ in range(count):
                    try:
                        runs += measure(workload.query(tables, draw))
                    except (am.UnsupportedError, pl.exceptions.PolarsError) as error:
                        print(f"  A query is left out: {error}".splitlines()[0])
    return runs


def fit(runs: list[dict[str, Any]], prior: dict[str, float]) -> dict[str, float]:
    """Least squares of the logarithm of each run's ratio to its prediction, by Gauss-Newton steps.

    A run that is far off counts less, since its rows may have been misjudged.
    """
    amounts = np.array([[run["operations"][name] for name in prior] for run in runs])
    measured, start = (
        np.log([run["seconds"] for run in runs]),
        np.log(list(prior.values())),
    )
    # Left free, the time of a query that does nothing would take up the errors of all the others.
    rates, hold = (
        start.copy(),
        np.diag([1e6 if name == "query" else PRIOR_WEIGHT for name in prior]),
    )
    for _ in range(200):
        parts = amounts * np.exp(rates)
        errors = measured - np.log(parts.sum(1))
        slopes = parts / parts.sum(1, keepdims=True)
        weighted = slopes.T / np.maximum(1, 3 * np.abs(errors))
        rates += (
            np.linalg.solve(
                weighted @ slopes + hold, weighted @ errors - hold @ (rates - start)
            )
            / 2
        )
    print("Measured over predicted, at 5, 25, 50, 75 and 95%:", end=" ")
    print(np.exp(np.percentile(errors, [5, 25, 50, 75, 95])).round(2))
    return dict(zip(prior, np.exp(rates), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the cost model's rates.")
    parser.add_argument("file", type=Path, help="the measured runs, as JSON")
    parser.add_argument(
        "--measure", action="store_true", help="measure them and write the file"
    )
    args = parser.parse_args()
    if args.measure:
        am.configure(jit="off")  # As a query runs the first time.
        probe = json.loads(_native.Calibration.of_device())
        args.file.write_text(json.dumps({"probe": probe, "runs": measure_workload()}))
    measured = json.loads(args.file.read_text())
    print(measured["probe"])
    for side, prior in (
        ("gpu", dict(_native.gpu_rates())),
        ("polars", _polars_cost.RATES),
    ):
        rates = fit([run for run in measured["runs"] if run["side"] == side], prior)
        print(
            side, *(f"    {name}: {rate:.1e}" for name, rate in rates.items()), sep="\n"
        )


if __name__ == "__main__":
    main()
