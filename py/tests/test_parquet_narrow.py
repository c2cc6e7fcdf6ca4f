"""Columns that a scan stores in fewer bits than their type has. The oracle is Polars."""

import random
from decimal import Decimal
from itertools import permutations

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import arrowmetal as am
from parquet import thrift
from support import settle

ENGINE = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
# Each side of each width, and of the products that fit 64 bits.
ENDS = [0, 1, 99, 2**31 - 1, 2**31, 3_037_000_499, 2**32 - 1, 2**32, 2**53 + 1, 10**18 - 1]
a, b = pl.col("a"), pl.col("b")

pytestmark = pytest.mark.usefixtures("empty_import_cache")


def drawn(rng, rows=300):
    low, high = sorted(rng.choice(ENDS) * rng.choice([1, 1, -1]) for _ in range(2))
    small = [value for value in (-150, -50, 0, 50, 150, 250) if low <= value <= high]
    pool = [low, high, None, *small, *(rng.randint(low, high) for _ in range(9))]
    return pool + rng.choices(pool, k=rows - len(pool))


def decimals(values, scale):
    scaled = [None if value is None else Decimal(value).scaleb(-scale) for value in values]
    return pa.array(scaled, pa.decimal128(18, scale))


def assert_equals_polars(lf):
    assert_frame_equal(lf.collect(engine=ENGINE), lf.collect(), check_exact=True)


@pytest.mark.parametrize("seed", range(24))
def test_arithmetic_on_either_side_of_every_width(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "t.parquet"
    table = {"a": decimals(drawn(rng), 2), "b": decimals(drawn(rng), rng.choice([0, 2]))}
    table |= {
        "n": pa.array(drawn(rng), pa.int64()),
        "k": pa.array(rng.choices(range(-(seed % 2), 5), k=300), pa.int32()),
    }
    options = {"store_decimal_as_integer": seed % 2 == 0, "write_statistics": seed % 8 != 7}
    pq.write_table(pa.table(table), path, row_group_size=130, **options)
    lf, n = pl.scan_parquet(path), pl.col("n")
    outputs = [a + b, a - b, a * b, -a, a.abs(), a < b, a == b, a.round(1), a.cast(pl.Float64)]
    outputs += [a.fill_null(1), pl.when(n > 0).then(a).otherwise(a * 2), n * n, n - 2**31, n]
    outputs += [a * pl.col("k").cast(pl.Decimal(9, 0)), n * pl.col("k"), pl.col("k") * 2**30]
    named = [output.alias(str(at)) for at, output in enumerate(outputs)]
    assert_equals_polars(lf.select(named))
    assert_equals_polars(lf.filter(b != 0).select(a / b))
    measures = [a.sum(), (a - b).min().alias("least"), b.max(), n.sum(), a.count().alias("rows")]
    assert_equals_polars(lf.group_by("k").agg(measures).sort("a", "k"))
    assert_equals_polars(
        pl.concat([lf.select(v=n), lf.select(v=pl.col("k").cast(pl.Int64))]).sort("v")
    )
    assert_equals_polars(lf.join(lf, on="a", how="semi").select(pl.len()))


def test_a_column_takes_only_the_bytes_that_its_range_needs(tmp_path):
    rows, path = 10_000, tmp_path / "t.parquet"
    table = pa.table({"a": decimals(range(-5, rows - 5), 2), "b": range(rows)})
    pq.write_table(table, path)
    settle(path)
    result = am.scan_parquet(path).filter(am.col("b") >= 0).collect()
    assert result.equals(table)
    assert am.import_cache_info()["bytes"] == 2 * 4 * rows


@pytest.mark.parametrize("beyond", [101, -1, 2**32 + 5, -(2**63)])
def test_values_that_pass_the_footers_bounds_are_read_whole(tmp_path, beyond):
    path, values = tmp_path / "t.parquet", [0, 100, beyond, 7]
    pq.write_table(pa.table({"a": values}), path)
    with thrift.edited(path) as file:
        statistics = file.chunk[12][1]
        for field, claimed in [(1, 100), (2, 0), (5, 100), (6, 0)]:
            statistics[field] = statistics[field][0], claimed.to_bytes(8, "little")
    assert pq.read_metadata(path).row_group(0).column(0).statistics.max == 100
    for _ in range(2):
        result = am.scan_parquet(path).select((am.col("a") // 2).alias("a")).collect()
        assert result["a"].to_pylist() == [value // 2 for value in values]


@pytest.mark.parametrize(("how", "rows"), [("inner", 3), ("semi", 3), ("anti", 0), ("full", 3)])
def test_a_narrow_null_key_matches_a_wide_one(tmp_path, how, rows):
    path, table = tmp_path / "t.parquet", pa.table({"a": decimals([125, None, -750], 2)})
    pq.write_table(table, path)
    for left, right in permutations([am.scan_parquet(path), am.scan(table)]):
        assert left.join(right, "a", how=how, nulls_equal=True).collect().num_rows == rows


def test_a_power_of_ten_past_128_bits_is_not_small(tmp_path):
    path, table = tmp_path / "t.parquet", pa.table({"a": decimals([125, None, -750], 2)})
    pq.write_table(table, path)
    rounded = am.scan_parquet(path).select(am.col("a").round_to(-40).alias("a")).collect()
    assert rounded["a"].to_pylist() == [0, None, 0]


def test_int96_times_whose_footer_counts_only_nulls(tmp_path):
    path, table = tmp_path / "t.parquet", pa.table({"a": pa.nulls(3, pa.timestamp("ns"))})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True)
    with thrift.edited(path) as file:
        file.chunk[12] = thrift.STRUCT, {3: (thrift.I64, 3)}
    assert am.scan_parquet(path).collect().equals(table)
    assert_equals_polars(pl.scan_parquet(path).sort("a"))
