"""Variances, quantiles and distinct values."""

import math
import random
import statistics
from fractions import Fraction

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from polars.testing import assert_frame_equal

import arrowmetal as am
import arrowmetal.polars_bridge
from support import DICTIONARY, ROWS, assert_same, column, over, plain


def numbers(dtype):
    values = column(dtype)
    return values.filter(pc.fill_null(pc.is_finite(values), True))


@over([pa.int8(), pa.int64(), pa.uint64(), pa.float32(), pa.float64()])
def test_statistics_of_a_column_match_pyarrow(dtype):
    values = numbers(dtype)
    ours = am.array(values)
    for ddof in (0, 1):
        assert ours.variance(ddof) == pytest.approx(pc.variance(values, ddof=ddof).as_py(), 1e-12)
        assert ours.stddev(ddof) == pytest.approx(pc.stddev(values, ddof=ddof).as_py(), 1e-12)
    for q in (0, 0.001, 0.25, 0.7321, 1):
        assert ours.quantile(q) == pytest.approx(pc.quantile(values, q)[0].as_py(), 1e-15)
    assert ours.median() == pytest.approx(pc.quantile(values)[0].as_py(), 1e-15)
    assert (ours.quantile(-3), ours.quantile(7)) == (ours.quantile(0), ours.quantile(1))


@pytest.mark.parametrize("centre", [3e9, 1e15, 0.1, 2**62 + 1, -(2**63)])
def test_variance_keeps_its_digits_far_from_zero(centre):
    rng = random.Random(1)
    values = [centre + rng.randrange(7) for _ in range(ROWS)]
    exact = statistics.variance(map(Fraction, values))
    assert am.array(values).variance(1) == pytest.approx(float(exact), 1e-14)
    assert am.array([centre] * 3).variance() == 0


def test_too_few_values_give_none_and_nan_is_skipped_only_by_quantiles():
    for values in (pa.array([], pa.float64()), pa.nulls(3, pa.float64()), pa.nulls(3)):
        ours = am.array(values)
        assert [ours.variance(), ours.stddev(), ours.median()] == [None] * 3
        assert ours.count_distinct() == 0
    assert (am.array([5.0]).variance(), am.array([5.0]).variance(1)) == (0, None)
    assert am.array([math.nan]).median() is None
    assert am.array([1.0, math.nan, 2.0]).median() == 1.5
    assert am.array([1.0, math.inf, math.inf]).quantile(0.75) == math.inf
    assert math.isnan(am.array([1.0, math.nan]).variance())


def test_grouped_statistics_match_polars():
    rng = random.Random(2)
    frame = pl.DataFrame(
        {
            "k": [rng.choice([None, int(rng.expovariate(0.02))]) for _ in range(ROWS)],
            "v": [rng.choice([None, 2.5, rng.uniform(-9, 9)]) for _ in range(ROWS)],
            "s": [rng.choice([None, "a", "a long string, and", "b"]) for _ in range(ROWS)],
        }
    )
    ours, v = frame.arrowmetal.group_by("k"), pl.col("v")
    distinct = pl.col("v", "s").drop_nulls().n_unique().cast(pl.Int64)
    mixed = ours.agg(a=("v", "var"), b=("v", "max"), c=("v", "std"), d=("v", "median"))
    for result, aggregates in [
        (
            mixed,
            [v.var().alias("a"), v.max().alias("b"), v.std().alias("c"), v.median().alias("d")],
        ),
        (ours.quantile("v", 0.3), v.quantile(0.3, "linear")),
        (ours.median("v"), v.median()),
        (ours.n_unique(), distinct),
    ]:
        expected = frame.group_by("k").agg(aggregates).sort("k", nulls_last=True)
        assert_frame_equal(result, expected, rel_tol=1e-12, abs_tol=1e-14)

    groups = am.group_by(frame["k"])
    assert_same(groups.variance(frame["v"], 1), mixed["a"].to_arrow())
    assert_same(groups.stddev(frame["v"], 1), mixed["c"].to_arrow())
    assert_same(groups.approximate_median(frame["v"]), mixed["d"].to_arrow())
    assert_same(groups.quantile(frame["v"], 0.5), mixed["d"].to_arrow())
    assert_same(groups.count_distinct(frame["s"]), ours.n_unique("s")["s"].to_arrow())


@over([pa.bool_(), pa.int64(), pa.decimal128(15, 2), pa.string_view(), DICTIONARY])
def test_distinct_values_match_pyarrow(dtype):
    ours, values = am.array(column(dtype)), plain(column(dtype))
    ascending = pc.unique(values).drop_null().sort()
    assert ours.count_distinct() == pc.count_distinct(values).as_py()
    assert_same(ours.unique(), pc.unique(values))
    assert_same(ours.unique("sorted"), ascending)

    distinct, counts = ours.value_counts()
    assert_same(distinct, pc.value_counts(values).field("values"))
    assert_same(counts, pc.value_counts(values).field("counts"))
    distinct, counts = ours.value_counts("sorted")
    assert_same(distinct, ascending)
    assert_same(counts, pc.value_counts(values.drop_null().sort()).field("counts"))

    encoded = values.dictionary_encode()
    for order, codes, dictionary in [
        ("first_appearance", encoded.indices, encoded.dictionary),
        ("sorted", pc.index_in(values, ascending), ascending),
    ]:
        our_codes, our_dictionary = ours.dictionary_encode(order)
        assert_same(our_codes, codes)
        assert_same(our_dictionary, dictionary)


def test_the_zeros_are_one_value_and_so_are_nans():
    values = am.array([math.nan, -0.0, None, 0.0, -math.nan, -1.0])
    assert values.count_distinct() == 3
    assert_same(values.unique(), [math.nan, -0.0, None, -1.0])
    assert_same(values.unique("sorted"), [-1.0, -0.0, math.nan])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: am.array(["a"]).variance(), "variance needs numbers"),
        (lambda: am.array([1]).variance(-1), "ddof"),
        (lambda: am.array([1]).quantile("half"), "q must be"),
        (lambda: am.array([1]).quantile(math.nan), "NaN"),
        (lambda: am.array([1]).unique("backwards"), "sorted"),
        (lambda: am.group_by([1]).agg_many([("sum", [1], 2)]), "no parameter"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(am.ArrowMetalError, match=cause):
        call()
