"""Times each of the model's cases in Polars and on the GPU."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from arrowmetal import _native
from arrowmetal._device import device_info
from arrowmetal._native import ArrowMetalError
from arrowmetal.polars_engine._ir import Plan
from arrowmetal.polars_engine._subtree import Subtree
from arrowmetal.polars_engine._versions import plain_engine
from arrowmetal.polars_engine.placement._calibration import GROUPS, LONG_SCAN, Calibration
from arrowmetal.polars_engine.translate import Translation

ROWS = 16_000_000
_STEP = 8
# A case runs until it has taken this long, and at least twice. The GPU raises its clocks meanwhile.
_SECONDS = 0.05
_SCANS: dict[str, Any] = {"scan": "uncompressed", "scan:snappy": "snappy", "scan:zstd": "zstd"}


def _random(rows: int, seed: int, below: int, dtype: type[pl.DataType] = pl.Int32) -> pl.Series:
    return (pl.int_range(rows, eager=True).hash(seed) % below).cast(dtype)


def _labels(count: int) -> pl.Series:
    return "id" + pl.int_range(count, eager=True).cast(pl.String).str.zfill(10)


def _values(rows: int, seed: int = 1) -> pl.Series:
    return _random(rows, seed, 2 * 10**9, pl.Int64) - 10**9


def _scans(rows: int) -> Iterator[tuple[str, pl.LazyFrame]]:
    """Two columns of half the rows. Numbers of 30 bits give a compressor many short matches."""
    halves = pl.DataFrame({"v": _values(rows // 2), "w": _values(rows // 2, 7)})
    for name, codec in _SCANS.items():
        with TemporaryDirectory() as folder:
            halves.write_parquet(path := Path(folder, "scan.parquet"), compression=codec)
            yield name, pl.scan_parquet(path).select(pl.all().sum())
            _native.clear_parquet_cache()


def _cases(rows: int) -> Iterator[tuple[str, pl.LazyFrame]]:
    v, f, values = pl.col("v"), pl.col("f"), _values(rows)
    frame = pl.DataFrame({"v": values, "f": _random(rows, 2, 2**53, pl.Float64) / 2**53})
    labels, plain = _labels(min(rows, GROUPS[-1])), frame.lazy()
    yield "rowwise", plain.select(((v + 1) * 3 - (v ^ 5)).sum())
    yield "aggregate", plain.select(v.sum())
    yield "filter", plain.filter(v > 0)
    yield "top_k", plain.top_k(100, by=f)
    yield "sort", plain.select(f).sort(f)
    yield "sort:rows", frame.with_columns(k=_random(rows, 3, 1_000)).lazy().sort(v)
    yield from _scans(rows)
    for groups in GROUPS:
        count = min(groups, rows)
        numbers, unique = _random(rows, 4, count), pl.int_range(count, dtype=pl.Int32, eager=True)
        unique = unique.shuffle(5)
        texts = labels.gather(numbers), labels.gather(unique)
        for suffix, (keys, others) in [("", (numbers, unique)), (":string", texts)]:
            facts = pl.LazyFrame({"k": keys, "v": values})
            yield f"group_by{suffix}", facts.group_by("k").agg(v.sum())
            yield f"join{suffix}", facts.join(pl.LazyFrame({"k": others, "w": values[:count]}), "k")
        if groups == GROUPS[-2]:
            yield "sort:string", facts.sort("k")
            yield "rowwise:string", facts.select(pl.col("k").str.starts_with("id00000001").sum())


def _once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _timed(work: Callable[[], object]) -> list[float]:
    times = [_once(work), _once(work)]
    while sum(times[1:]) < _SECONDS and len(times) < 25:
        times.append(_once(work))
    return times


def _subtree(query: pl.LazyFrame) -> Subtree:
    plan = Plan(query._ldf, query._ldf.visit())
    translation = Translation(plan)
    if plan.root not in translation.relations:
        raise ArrowMetalError(f"this Polars cannot be calibrated: {translation.reasons}")
    return Subtree(plan.root, translation)


def _transfers(rows: int) -> tuple[float, float, float]:
    """Seconds a byte up, down, and to allocate, for values that do not pack."""
    column = pl.int_range(rows, eager=True).hash(6)
    upload = median(_timed(lambda: _native.Column(column))[1:])
    resident, held = _native.Column(column), []
    download = median(_timed(resident.__arrow_c_array__)[1:])
    # Keeping the results uses up the free buffers, so the slowest run is one that had to allocate.
    fresh = max(_once(lambda: held.append(resident.__arrow_c_array__())) for _ in range(3))
    return upload / (8 * rows), download / (8 * rows), max(fresh - download, 0) / (8 * rows)


def calibrate(rows: int = ROWS, progress: Callable[[str], None] = lambda _: None) -> Calibration:
    """With `rows` rows at most, but for scans. The device's start is only seen if this opens it."""
    start = _once(device_info)
    upload, download, allocation = _transfers(rows)
    sizes = [rows // _STEP**2, rows // _STEP, rows]
    polars: dict[str, list[list[float]]] = {}
    gpu: dict[str, list[list[float]]] = {}
    compilations = []
    for at, size in enumerate([*sizes, LONG_SCAN * rows]):
        progress(f"Timing {size:,} rows")
        seen = dict[str, int]()
        for name, query in _cases(size) if size in sizes else _scans(size):
            subtree = _subtree(query)
            plan, sources = subtree.job.plan, subtree.job.sources()
            first, *later = _timed(lambda: plan.run(sources, True))  # noqa: B023
            in_polars = min(_timed(lambda: query.collect(engine=plain_engine())))  # noqa: B023
            seen[name] = place = seen.get(name, -1) + 1
            for table, seconds in [(polars, in_polars), (gpu, median(later))]:
                if at == 0:
                    table.setdefault(name, []).append([])
                table[name][place].append(float(f"{seconds:.3g}"))
            if at == place == 0:
                compilations.append(max(first - min(later), 0) / subtree.pieces)
    tiny = pl.LazyFrame({"v": [1, 2]}).select(pl.col("v").sum())
    query_seconds = median(_timed(lambda: _subtree(tiny).job.run())[1:])
    costs = upload, download, allocation, query_seconds, start, mean(compilations)
    name, threads = device_info()["name"], pl.thread_pool_size()
    return Calibration(
        "calibrated", name, threads, sizes, polars, gpu, *(float(f"{x:.3g}") for x in costs)
    )
