"""Joins on inequalities sort and search, and give the rows that testing every pair would."""

import operator
import random
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import arrowmetal as am
from arrowmetal.testing import assert_runs_on_gpu
from plans.sql import assert_same_as_sql, integers, run_in_small_segments, run_streamed

KINDS = ["inner", "left", "right", "full", "semi", "anti"]
OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# Thirteen ascending values of each type, with its extremes.
VALUES = [
    pa.array([-(2**63), -(2**63) + 1, *range(-4, 5), 2**63 - 2, 2**63 - 1]),
    pa.array([*range(10), 2**63, 2**64 - 2, 2**64 - 1], pa.uint64()),
    pa.array([-128, *range(-5, 6), 127], pa.int8()),
    pa.array([-np.inf, -1e300, -2.5, -1, -5e-324, -0.0, 0.0, 5e-324, 1, 2, 3, 1e300, np.inf]),
    pa.array(range(-6, 7), pa.int32()).cast(pa.date32()),
    pa.array(
        map(Decimal, [-(10**30), -(2**64), -(2**63) - 1, -(2**63), -1, 0, 1, 2**63 - 1, 2**63])
    )
    .cast(pa.decimal128(38, 0))
    .take([0, 0, 1, 2, 3, 4, 5, 5, 6, 7, 7, 8, 8]),
]


def check_seed(seed, rows=(70, 50)):
    rng, choose = np.random.default_rng(seed), random.Random(seed)
    how, values = KINDS[seed % 6], VALUES[seed // 6 % len(VALUES)]
    a, b = (
        pa.table(
            {number: np.arange(count), key: integers(rng, 2, count)}
            | {name: values.take(integers(rng, len(values), count)) for name in names}
        )
        for (number, key, *names), count in zip(["ikpq", "jlxy"], rows, strict=True)
    )
    terms = [
        (choose.choice("pq"), choose.choice(list(OPERATORS)), choose.choice("xy"))
        for _ in range(choose.randint(1, 3))
    ]
    terms = [term[::-1] if choose.random() < 0.3 else term for term in terms]
    conditions = [OPERATORS[op](am.col(first), am.col(second)) for first, op, second in terms]
    texts = [" ".join(term) for term in terms]
    if choose.random() < 0.4:
        conditions.append((am.col("i") + am.col("j")) % 7 == 0)
        texts.append("(i + j) % 7 = 0")
    keys = {"left_on": "k", "right_on": "l"} if choose.random() < 0.4 else {}
    predicate = conditions[0]
    for condition in conditions[1:]:
        predicate = predicate.and_kleene(condition)
    left = am.scan(a).filter(am.col("i") != 3)
    joined = left.join(am.scan(b), how=how, predicate=predicate, **keys)
    columns = ["i"] if how in ("semi", "anti") else ["i", "j"]
    query = f"""select {", ".join(columns)} from (from a where i != 3) a {how} join b
        on {" and ".join(texts + ["k = l"] * bool(keys))}
        order by {"j, i" if how == "right" else " nulls last, ".join(columns)}"""
    assert_same_as_sql(joined.select(columns).collect(), query, a=a, b=b)
    if how == "inner":
        in_any_order = joined.any_order().select(columns).collect()
        assert_same_as_sql(
            in_any_order.sort_by([(n, "ascending") for n in columns]), query, a=a, b=b
        )


def check_seeds(seeds, **options):
    for seed in seeds:
        check_seed(seed, **options)


def test_random_inequalities_give_duckdbs_rows_in_order():
    run_in_small_segments(__name__, "check_seeds(range(72))")


def check_intervals(how, rows):
    """Each point is in two intervals or in none."""
    rng = np.random.default_rng(0)
    a = pa.table({"i": np.arange(rows), "t": rng.integers(0, 5 * rows, rows)})
    starts = 4 * rng.permutation(rows)
    b = pa.table({"j": np.arange(rows), "low": starts, "high": starts + 8})
    within = (am.col("t") >= am.col("low")) & (am.col("t") < am.col("high"))
    columns = ["i"] if how in ("semi", "anti") else ["i", "j"]
    pairs = """(select i, j from a join (select j, unnest(range(low, high)) t from b) using (t))"""
    query = {
        "semi": f"select i from a semi join {pairs} using (i) order by i",
        "anti": f"select i from a anti join {pairs} using (i) order by i",
        "left": f"select i, j from a left join {pairs} using (i) order by i, j",
        "right": f"select i, j from b left join {pairs} using (j) order by j, i",
        "inner": f"from {pairs} order by i, j",
    }[how]
    joined = am.scan(a).join(am.scan(b), how=how, predicate=within)
    assert_same_as_sql(joined.select(columns).collect(), query, a=a, b=b)


@pytest.mark.parametrize("how", ["inner", "left", "right", "semi", "anti"])
def test_more_pairs_than_a_join_may_have_are_never_made(how):
    check_intervals(how, 70_000)


def test_in_batches_under_a_memory_limit():
    run_streamed(__name__, "check_intervals('left', 4_000)")


@pytest.mark.parametrize("how", ["semi", "anti"])
def test_a_row_that_has_a_match_is_tested_no_further(how):
    rows = 70_000
    a, b = (am.scan({name: np.arange(rows) // step}) for name, step in [("x", 1), ("y", rows // 2)])
    either = (am.col("x") + am.col("y")) % rows != 7
    b = b.sort(am.col("y").hash64())
    kept = a.filter(am.col("x") != 7).filter(am.col("x") != 6).join(b, how=how, predicate=either)
    assert kept.collect().num_rows == (rows - 2 if how == "semi" else 0)


def test_a_filter_of_a_cross_join_is_its_predicate():
    a, b = am.scan({"x": np.arange(70_000)}), am.scan({"y": np.arange(70_000) - 69_998})
    assert a.join(b, how="cross").filter(am.col("x") <= am.col("y")).collect().to_pydict() == {
        "x": [0, 0, 1],
        "y": [0, 1, 1],
    }


@pytest.mark.parametrize("dtype", [pl.Int32, pl.Float32, pl.Decimal(20, 2), pl.Datetime("ms")])
def test_polars_join_where(dtype):
    rows = pl.int_range(70_000, eager=True).shuffle(0)
    points = pl.DataFrame({"t": rows}).cast(dtype)
    bounds = pl.DataFrame({"low": rows, "high": rows + 2}).cast(dtype)
    if dtype == pl.Float32:
        points = pl.concat([points, pl.DataFrame({"t": [np.nan, None, -0.0]}).cast(dtype)])
        odd = {"low": [np.nan, 69_990.0, None], "high": [np.nan, np.nan, 1.0]}
        bounds = pl.concat([bounds, pl.DataFrame(odd).cast(dtype)])
    t, low, high = pl.col("t"), pl.col("low"), pl.col("high")
    for conditions in [[t >= low, t < high], [t > low, t <= high], [t.is_between(low, high)]]:
        joined = points.lazy().join_where(bounds.lazy(), *conditions)
        assert_runs_on_gpu(joined, check_row_order=False)
