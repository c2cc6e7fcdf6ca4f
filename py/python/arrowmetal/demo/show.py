"""Runs the demo's query on both sides, and prints what happened."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

import arrowmetal as am
from arrowmetal._commands.common import describe_adapter
from arrowmetal._commands.tpc import table_file
from arrowmetal.bench.file_load import load
from arrowmetal.bench.results import Timing
from arrowmetal.bench.timing import time_polars, time_runs


def show(file: Path | None, scale_factor: float | None, data_dir: Path, runs: int) -> None:
    loaded = load(file) if file else None  # A bad file is reported before the device opens.
    opening, info = time_runs(am.device_info, 1)
    file = file or table_file(
        "lineitem", scale_factor or (0.1 if info["software"] else 1.0), data_dir
    )
    frame, query = loaded or load(file)
    print(f"Adapter  {describe_adapter(info)}")
    print(f"Data     {file}: {frame.height:,} rows, {frame.estimated_size('mb'):,.0f} MiB read")
    print(f"Query    {query}", flush=True)

    first, result = time_runs(lambda: query.from_file(file), 1)
    print(f"\n{result}")
    sources: list[tuple[str, Callable[[], pl.DataFrame], pl.DataFrame | pl.LazyFrame]] = [
        ("From the file", lambda: query.from_file(file), query.scan(file)),
        ("From a frame in memory", lambda: query.cold(frame), frame),
    ]
    for title, work, source in sources:
        ours, result = time_runs(work, runs)
        engine, theirs, expected = time_polars(query.in_polars(source), runs)
        query.check(frame, result, expected)
        ratio = theirs.seconds / ours.seconds
        verdict = f"{ratio:.1f}x faster" if ratio >= 1 else f"{1 / ratio:.1f}x slower"
        print(f"\n{title}, arrowmetal is {verdict} than Polars here (median of {runs}):")
        _print_time("arrowmetal", ours, "transfers counted")
        _print_time(f"Polars {pl.__version__}", theirs, f"{engine} engine, the faster of its two")
    print("\nThe answers agree.")
    print(
        f"The first call took {first.seconds * 1e3:,.0f} ms, compiling kernels and allocating, "
        f"after {opening.seconds * 1e3:,.0f} ms to open the device."
    )


def _print_time(who: str, timing: Timing, note: str) -> None:
    print(
        f"{who:<14}{timing.seconds * 1e3:9,.1f} ms{timing.cpu_seconds * 1e3:9,.0f} ms CPU  {note}"
    )
