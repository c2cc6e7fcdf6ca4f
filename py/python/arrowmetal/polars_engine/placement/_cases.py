"""The simplest query of each class: the crossovers that they imply, and the calibration by them."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from arrowmetal import _native
from arrowmetal.polars_engine._ir import Plan
from arrowmetal.polars_engine._job import Job
from arrowmetal.polars_engine._versions import plain_engine
from arrowmetal.polars_engine.placement import _polars_cost
from arrowmetal.polars_engine.translate import Translation

CALIBRATION_ROWS = 16_000_000
_RULE_ROWS = 1_000_000
_GROUPS = (200, 2_000, 20_000, 200_000, 4_000_000)


def _random(rows: int, seed: int, below: int) -> pl.Series:
    return (pl.int_range(rows, eager=True).hash(seed) % below).cast(pl.Int64)


def _cases(rows: int) -> Iterator[tuple[dict[str, Any], pl.LazyFrame]]:
    def case(shape: str, dtypes: str, **more: int) -> dict[str, Any]:
        return {"shape": shape, "dtypes": dtypes, "input": "memory", **more}

    def keyed(numbers: pl.Series, dtypes: str) -> pl.LazyFrame:
        keys = "id" + numbers.cast(pl.String).str.zfill(10) if dtypes == "string" else numbers
        return pl.LazyFrame({"k": keys, "v": _random(len(keys), 1, 2**62)})

    k, v, keys = pl.col("k"), pl.col("v"), min(rows, _GROUPS[-2])
    for dtypes in ("numeric", "string"):
        facts, is_text = keyed(_random(rows, 2, keys), dtypes), dtypes == "string"
        lookup = keyed(pl.int_range(keys, eager=True).shuffle(3), dtypes)
        rowwise = facts.select(k.str.contains("0123").sum()) if is_text else facts.filter(v < 2**61)
        yield case("rowwise", dtypes), rowwise
        yield case("sort", dtypes), facts.sort(k)
        yield case("join", dtypes), facts.join(lookup, "k")
        if not is_text:
            yield case("aggregate", dtypes), facts.select(v.sum())
            yield case("top_k", dtypes), facts.top_k(100, by=v)
        for groups in _GROUPS:
            grouped = keyed(_random(rows, 4, groups), dtypes).group_by(k).agg(v.sum())
            yield case("group_by", dtypes, groups=groups), grouped


def counted(query: pl.LazyFrame) -> tuple[Job, _native.Placement]:
    plan = Plan.of(query)
    translation = Translation(plan)
    if plan.root not in translation.relations:
        raise _native.UnsupportedError(f"the plan is not translated: {translation.reasons}")
    if not (job := Job(plan.root, translation)).computes:
        raise _native.UnsupportedError("the plan computes nothing")
    return job, _polars_cost.placement(job, translation)[0]


def router_table() -> dict[str, Any]:
    """The adapter's calibration, and each side's time for each operation. Opens the device."""
    rates = {"gpu": dict(_native.gpu_rates()), "polars": dict(_polars_cost.RATES)}
    return {**json.loads(_native.Calibration.of_device()), **rates}


def rules() -> Iterator[dict[str, Any]]:
    _native.Calibration.of_device()
    for case, query in _cases(_RULE_ROWS):
        _, *scales = counted(query)[1].predict(0).crossovers
        cold, warm = (
            None if scale is None else max(1, round(scale * _RULE_ROWS)) for scale in scales
        )
        yield case | {"cold": cold, "warm": warm}


def placement_rules() -> list[dict[str, Any]]:
    """By `shape` and `dtypes`, the rows from which the GPU wins `cold` and `warm`, or None."""
    return [rule for rule in rules() if "groups" not in rule]


def group_placement_rules() -> list[dict[str, Any]]:
    """As `placement_rules`, for a sum by one key with so many `groups`."""
    return [rule for rule in rules() if "groups" in rule]


def calibrate(rows: int, path: Path, progress: Callable[[str], None]) -> None:
    """Probes the adapter at length, and compares Polars' times with the model's."""
    progress(f"Timing the GPU on {rows:,} rows")
    calibration = json.loads(_native.Calibration.measure(rows)) | {"source": "calibrated"}
    _native.Calibration.install(json.dumps(calibration))
    _native.clear_placement_history()
    progress(f"Timing Polars on {rows:,} rows")
    ratios = [
        min(_seconds(query), _seconds(query)) / counted(query)[1].predict(0).seconds[1]
        for _, query in _cases(rows)
    ]
    calibration["hosts"] = {_polars_cost.NAME: pl.Series(ratios).median()}
    _native.Calibration.install(json.dumps(calibration), path)


def _seconds(query: pl.LazyFrame) -> float:
    start = time.perf_counter()
    query.collect(engine=plain_engine())
    return time.perf_counter() - start
