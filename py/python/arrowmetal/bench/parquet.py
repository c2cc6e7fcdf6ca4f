"""Time the Parquet reader beside Polars' scan, on generated files in the page cache."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import arrowmetal as am
from arrowmetal._commands.common import describe_adapter, exit_with, positive
from arrowmetal.bench import data
from arrowmetal.bench.checks import check_equal, check_groups, check_sorted, expect
from arrowmetal.bench.timing import time_polars, time_warmed

_PAGES, _PAGE_ROWS = 2_000, 12_800
_VALUE_BITS = {"literal-heavy": 63, "token-dense": 20}
"""The random bits of each 64-bit value, by the kind of page that they compress to."""


def _mixed(rows: int) -> pl.DataFrame:
    frame = data.frame(["v", "f", "k1000", "k100000"], rows)
    v, few = pl.col("v"), pl.col("k1000")
    labels = pl.Series("label", [f"the label of row {row}" for row in range(1_000)])
    return frame.with_columns(
        labels.gather(frame["k100000"] % len(labels)),
        price=(v.abs() % 10**7).cast(pl.Decimal(15, 2)),
        day=(few * 3).cast(pl.Date),
        flag=pl.when(v % 10 > 0).then(v > 0),
    )


def _line(name: str, theirs: float, ours: float) -> None:
    times = f"Polars {theirs * 1e3:8,.1f} | ours {ours * 1e3:7,.1f}"
    print(f"{name:34} {times} {theirs / ours:5.1f}x faster", flush=True)


def _read(path: Path, codec: str, runs: int) -> None:
    _, peer, expected = time_polars(pl.scan_parquet(path), runs)
    timing, columns = time_warmed(partial(am.read_parquet, path, dictionary=False), runs)
    _line(f"read to the device, {codec}", peer.seconds, timing.seconds)
    check_equal(am.to_polars(dict(columns)), expected)


def _queries(path: Path, runs: int) -> None:
    scan = pl.scan_parquet(path)
    engine = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
    totals = scan.filter(pl.col("f") < 0.5).group_by("k100000").agg(pl.col("v", "price").sum())
    cases: list[tuple[str, pl.LazyFrame, Callable[..., None]]] = [
        ("scan, filter, group-by", totals, partial(check_groups, keys=1)),
        ("scan, sort", scan.sort("f"), partial(check_sorted, by=["f"])),
    ]
    for name, query, check in cases:
        _, peer, expected = time_polars(query, runs)
        timing, answer = time_warmed(partial(query.collect, engine=engine), runs)
        _line(f"{name}, snappy", peer.seconds, timing.seconds)
        check(answer, expected)


def _snappy_kernel(path: Path, pages: int, runs: int) -> None:
    for kind, bits in _VALUE_BITS.items():
        values = np.random.default_rng(0).integers(2**bits, size=pages * _PAGE_ROWS)
        table = pa.table([values], pa.schema([pa.field("v", pa.int64(), nullable=False)]))
        sizes = dict.fromkeys(["max_rows_per_page", "write_batch_size"], _PAGE_ROWS)
        pq.write_table(
            table, path, len(values), use_dictionary=False, data_page_version="1.0", **sizes
        )
        file, seconds = am.ParquetFile(path), []
        file.decompression = "gpu"
        for _ in range(runs + 2):
            with am.profile() as profile:
                column = file.read()["v"]
            seconds += [
                entry.seconds for entry in profile.kernels if entry.kernel == "parquet/decompress"
            ]
        expect(column.to_arrow().equals(pa.array(values)), "the values are those written")
        speed = values.nbytes / float(np.median(seconds[2:])) / 1e9
        print(f"Snappy kernel, {pages:,} {kind} pages: {speed:,.1f} GB/s", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m arrowmetal.bench.parquet", description=__doc__)
    add = parser.add_argument
    add("--rows", type=positive(int), default=50_000_000, metavar="N", help="default: 50,000,000")
    add("--runs", type=positive(int), default=5, metavar="N", help="timed runs (default: 5)")
    args = parser.parse_args()
    am.import_cache_limit(0)  # Each run decodes its file.
    print(f"{describe_adapter(am.device_info())}; times are in ms, the median of {args.runs}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "bench.parquet")
        _snappy_kernel(path, min(_PAGES, -(-args.rows // _PAGE_ROWS)), args.runs)
        frame, codecs = _mixed(args.rows), list[Any](["uncompressed", "zstd", "snappy"])
        for codec in codecs:
            frame.write_parquet(path, compression=codec)
            _read(path, codec, args.runs)
        del frame
        _queries(path, args.runs)
    return 0


if __name__ == "__main__":
    exit_with(main)
