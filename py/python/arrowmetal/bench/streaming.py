"""A sort and group-bys of a table that is four times the memory limit.

The limit is read when the device opens, so they run in a process of their own:
`python -m arrowmetal.bench.streaming`.
"""

import argparse
import os
from collections.abc import Callable
from functools import partial

import polars as pl

import arrowmetal as am
from arrowmetal._commands.common import describe_adapter, exit_with, positive
from arrowmetal.bench import data
from arrowmetal.bench.checks import check_groups, check_sorted, expect
from arrowmetal.bench.timing import time_polars, time_runs

_SMALLEST_LIMIT = 1 << 20
_KEYS = ["k100000", "k1000000"]


def _report(
    name: str,
    ours: am.LazyFrame,
    theirs: pl.LazyFrame,
    check: Callable[[pl.DataFrame, pl.DataFrame], None],
    runs: int,
) -> None:
    ours.warmup()
    timing, table = time_runs(ours.collect, runs)
    engine, peer, expected = time_polars(theirs, runs)
    check(pl.DataFrame(table), expected)
    print(
        f"{name}: {timing.seconds * 1e3:,.0f} ms (cpu {timing.cpu_seconds * 1e3:,.0f}); "
        f"Polars, {engine}: {peer.seconds * 1e3:,.0f} ms (cpu {peer.cpu_seconds * 1e3:,.0f}); "
        f"{peer.seconds / timing.seconds:.2f}x faster",
        flush=True,
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog=f"python -m {__spec__.name}", description=__doc__)
    parser.add_argument("--rows", type=positive(int), default=200_000_000, metavar="N")
    parser.add_argument("--runs", type=positive(int), default=5, metavar="N")
    args = parser.parse_args()
    # Each query reads an Int32 key and an Int64 value.
    limit = max(_SMALLEST_LIMIT, 12 * args.rows // 4)
    os.environ["ARROWMETAL_MEMORY_LIMIT"] = str(limit)
    print(describe_adapter(am.device_info()))
    print(f"{args.rows:,} rows within {limit:,} bytes, median of {args.runs}")

    frame = data.frame([_KEYS[0], "v"], args.rows)
    check = partial(check_sorted, by=["v"])
    _report(
        "sort two columns by v", am.scan(frame).sort("v"), frame.lazy().sort("v"), check, args.runs
    )
    for key in _KEYS:
        frame = data.frame([key, "v"], args.rows)
        ours, theirs = am.scan(frame).group_by(key).sum(), frame.lazy().group_by(key).sum()
        _report(
            f"sum by {int(key[1:]):,} keys", ours, theirs, partial(check_groups, keys=1), args.runs
        )
    expect(am.stats()["peak_device_bytes"] <= limit, "the limit holds")
    return 0


if __name__ == "__main__":
    exit_with(main)
