"""A test of each family of kernels, against pyarrow or plain Python."""

import itertools
import math
import tempfile
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import arrowmetal as am
from arrowmetal.doctor.samples import ROWS, column, expect, floats, integers, strings


def transfers() -> None:
    for source in integers(), strings(), strings().cast(pa.string_view()):
        chunks = pa.chunked_array([source[:777], source[777:]])
        expect(f"a copy of {source.type} chunks", am.array(chunks), source)


def integer_arithmetic() -> None:
    left, right = integers(), integers(seed=4)
    expect("a product", am.array(left) * am.array(right), pc.multiply(left, right))
    expect("a quotient", am.array(left) / 1_000_003, pc.divide(left, 1_000_003))


def float_arithmetic() -> None:
    left, right = floats(), floats(seed=5)
    a, b = am.col("a"), am.col("b")
    result = am.scan({"a": left, "b": right}).select(x=(a * b + a / b).abs().sqrt()).collect()
    total = pc.add(pc.multiply(left, right), pc.divide(left, right))
    expect("a formula of floats", result["x"], pc.sqrt(pc.abs(total)))


def decimals_and_dates() -> None:
    prices = column(pa.decimal128(15, 2), lambda rng: Decimal(rng.randrange(10**14)) / 100, 6)
    squares = pc.multiply(prices, prices)
    expect("a product of decimals", am.array(prices) * am.array(prices), squares)
    days = column(pa.date32(), lambda rng: rng.randrange(-100_000, 100_000), 7)
    expect("a date's day of the year", am.array(days).day_of_year(), pc.day_of_year(days))


def string_functions() -> None:
    source, pattern = strings(), r"^(é|a p).*[17]$"
    expect("upper", am.array(source).upper(), pc.utf8_upper(source))
    matches = pc.match_substring_regex(source, pattern)
    expect("a regular expression", am.array(source).str_matches(pattern), matches)


def filter_and_take() -> None:
    source = integers()
    mask = pc.greater(integers(seed=8), 0)
    expect("a filter", am.array(source).filter(mask), source.filter(mask))
    rows = column(pa.int64(), lambda rng: rng.randrange(ROWS), 9)
    expect("a take", am.array(source).take(rows), source.take(rows))


def reductions() -> None:
    whole, real = integers(2**40), floats()
    expect("a sum of integers", am.array(whole).sum(), pc.sum(whole))
    expect("a sum of floats", am.array(real).sum(), math.fsum(real.drop_null().to_pylist()))
    expect("a minimum", am.array(real).min(), pc.min(real))


def scans() -> None:
    source = integers(2**40)
    sums = pc.cumulative_sum(source, skip_nulls=True)
    expect("a cumulative sum", am.array(source).cumulative_sum(), sums)


def sorts() -> None:
    # Few rows have a kernel of their own.
    for source in integers(), strings(), integers()[:4_000], strings()[:4_000]:
        expect(f"an argsort of {source.type}", am.array(source).argsort(), pc.sort_indices(source))
    source = integers(1000)
    order = pc.array_sort_indices(source, order="descending")
    expect("a top-k", am.array(source).top_k(100), order[:100])


def groups() -> None:
    values = integers(2**40).fill_null(0)
    sparse = pc.multiply(integers(3000, seed=10), 2**40 + 1)
    for name, keys in ("few", integers(5, seed=11)), ("sparse", sparse), ("string", strings()):
        sums: Counter[object] = Counter()
        for key, value in zip(keys.to_pylist(), values.to_pylist(), strict=True):
            sums[key] += value
        grouped = am.group_by(keys)
        found = grouped.keys()[0].to_pylist()
        expect(f"the set of {name} keys", sorted(found, key=repr), sorted(sums, key=repr))
        expect(f"a sum by {name} keys", grouped.sum(values), [sums[key] for key in found])


def joins() -> None:
    left, right = (pc.multiply(integers(9000, seed).drop_null(), 2**40 + 1) for seed in (12, 13))
    rows = defaultdict(list)
    for row, key in enumerate(right.to_pylist()):
        rows[key].append(row)
    probe, build = am.scan({"k": left}), am.scan({"k": right, "row": pa.array(range(len(right)))})
    matches = [row for key in left.to_pylist() for row in rows[key]]
    expect("a join", probe.join(build, "k").collect()["row"], matches)

    times = sorted(set(right.to_pylist()))
    earlier = [bisect_right(times, time) - 1 for time in left.to_pylist()]
    build = am.scan({"k": times, "row": pa.array(range(len(times)))})
    nearest = probe.join_asof(build, "k").collect()["row"]
    expect("an as-of join", nearest, [None if row < 0 else row for row in earlier])


def windows() -> None:
    keys = integers(5, seed=11)
    seen: Counter[object] = Counter()
    numbers = []
    for key in keys.to_pylist():
        seen[key] += 1
        numbers.append(seen[key])
    frame = am.scan({"k": keys}).with_row_number("n", partition_by="k")
    expect("a row number", frame.collect()["n"], numbers)


def parquet() -> None:
    columns = {
        "RLE_DICTIONARY": integers(50),
        "PLAIN": strings(),
        "DELTA_BINARY_PACKED": integers(2**30),
        "DELTA_BYTE_ARRAY": strings(),
        "BYTE_STREAM_SPLIT": floats(),
    }
    dictionary, *others = columns
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "doctor.parquet")
        pq.write_table(
            pa.table(columns),
            path,
            compression=dict(zip(columns, itertools.cycle(["lz4", "snappy", "zstd"]))),
            use_dictionary=[dictionary],
            column_encoding={name: name for name in others},
        )
        with am.ParquetFile(path) as file:
            file.decompression = "gpu"
            table = file.read_table()
    for name, source in columns.items():
        expect(f"a {name} column", table[name], source)


CHECKS: dict[str, Callable[[], str | None]] = {
    "transfers": transfers,
    "integer arithmetic": integer_arithmetic,
    "float arithmetic": float_arithmetic,
    "decimals and dates": decimals_and_dates,
    "string functions": string_functions,
    "filter and take": filter_and_take,
    "reductions": reductions,
    "scans": scans,
    "sorts": sorts,
    "groups": groups,
    "joins": joins,
    "windows": windows,
    "parquet": parquet,
}

# The families that have an MSL override.
OVERRIDDEN = ("sorts", "groups", "parquet")
