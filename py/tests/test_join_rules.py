"""The optimizer's rules for joins and aggregates change a plan's steps, and none of its rows."""

import random
from collections import Counter

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import arrowmetal as am
from arrowmetal.testing import assert_runs_on_gpu
from plans.check import assert_same_rows
from plans.sql import integers, run_in_small_segments, run_streamed


def rules(plan):
    return plan.explain().rsplit("RULES APPLIED: ")[-1].split(", ")


def snowflake(rng, rows):
    """Facts with the keys `a`, `b` and `c`. The table of `a` has the key `d`, and `c` repeats."""

    def table(name, keys, **more):
        columns = {name: keys, f"{name}_value": integers(rng, 20, len(keys))}
        return pl.from_arrow(pa.table(columns | more))

    facts = {name: integers(rng, 40, rows) for name in "abc"} | {"v": integers(rng, 9, rows)}
    return pl.from_arrow(pa.table(facts)), {
        "a": table("a", rng.permutation(40), d=integers(rng, 10, 40)),
        "b": table("b", np.arange(2, 37)),
        "c": table("c", integers(rng, 40, rng.choice([60, 4 * rows]))),
        "d": table("d", rng.permutation(10)),
    }


def random_joins(seed, rows):
    """A plan, the frame that Polars gives, and whether the plan's order is defined."""
    choose = random.Random(seed)
    theirs, dimensions = snowflake(np.random.default_rng(seed), rows)
    ours = am.scan(theirs)
    for key in [*choose.sample("abc", 3), "d"]:
        other, value = dimensions[key], f"{key}_value"
        how = choose.choice(["inner", "inner", "inner", "semi", "left", "anti"])
        if key not in theirs.columns:
            continue
        if other.height > 100 and how in ("inner", "left"):
            ours, theirs = ours.limit(9), theirs.head(9)
        limit, name = choose.choice([2, 5, 20, 20]), choose.choice([key, f"{key}_id", f"#{key}"])
        options = {"left_on": key, "right_on": name, "how": how, "nulls_equal": seed % 5 == 0}
        ours = ours.join(
            am.scan(other).filter(am.col(value) < limit).rename({key: name}), **options
        )
        other = other.filter(pl.col(value) < limit).rename({key: name})
        theirs = theirs.join(other, coalesce=name == key, maintain_order="left_right", **options)
        if choose.random() < 0.3:
            ours, theirs = (
                ours.with_columns(v=am.col("v") + 1),
                theirs.with_columns(pl.col("v") + 1),
            )
        if choose.random() < 0.3:
            names = choose.sample(theirs.columns, theirs.width)
            ours, theirs = ours.select(names), theirs.select(names)
    keys = choose.sample(theirs.columns, 2)
    match seed % 4:
        case 0:
            return ours, theirs, True
        case 1:
            return ours.any_order(), theirs, False
        case 2:
            return ours.select(keys).unique(), theirs[keys].unique(maintain_order=True), True
    greatest = ours.group_by(keys[0]).agg(am.agg.max(keys[1], "most")).any_order()
    return greatest, theirs.group_by(keys[0]).agg(most=pl.max(keys[1])), False


def check_seeds(seeds, rows):
    applied = Counter()
    for seed in seeds:
        plan, expected, is_ordered = random_joins(seed, rows)
        try:
            assert_same_rows(plan.collect(), expected, is_ordered)
        except AssertionError as error:
            raise AssertionError(f"seed {seed}:\n{plan.explain()}") from error
        applied.update(rules(plan))
    return applied


def test_random_joins_give_polars_rows():
    applied = check_seeds(range(100), 300)
    assert min(applied["join_reorder"], applied["redundancy_elimination"]) >= 10


def test_random_joins_whose_sides_count_as_large():
    run_in_small_segments(__name__, "check_seeds(range(100, 140), 3_000)")


def test_random_joins_under_a_memory_limit():
    run_streamed(__name__, "check_seeds(range(200, 206), 12_000)")


def scans_in_order(plan):
    """The rows of each scan, from the first that is probed."""
    lines = plan.explain().split("PHYSICAL PLAN")[0].splitlines()
    return [int(line.split()[-2]) for line in lines if "SCAN" in line]


def test_a_selective_join_goes_first_and_into_the_build_that_has_its_key():
    facts, dimensions = snowflake(np.random.default_rng(0), 1_000)
    a, b, d = (am.scan(dimensions[name]) for name in "abd")
    few = d.filter(am.col("d") == 3)
    joined = am.scan(facts).join(b, "b").join(a, "a").join(few, "d")
    assert scans_in_order(joined) == [1_000, 35, 40, 10]
    assert scans_in_order(joined.any_order()) == [1_000, 40, 10, 35]


def test_a_filtered_table_that_is_joined_twice_gives_the_same_rows_each_time():
    facts, dimensions = snowflake(np.random.default_rng(0), 500)

    def query(facts, table, col):
        some = table.filter(col("b_value") < 9)
        joined = facts.join(some, "b").join(some, left_on="a", right_on="b", how="anti")
        return joined.join(some.rename({"b": "c"}), "c", how="left")

    plan = query(am.scan(facts), am.scan(dimensions["b"]), am.col)
    assert plan.explain().count("ONCE") == 2
    assert_same_rows(plan.collect(), query(facts, dimensions["b"], pl.col), ordered=False)


def test_a_join_does_not_move_beneath_an_assertion():
    facts = pl.LazyFrame({"k": [1, 2] * 50, "v": [1, 300] * 50})
    checked = facts.join(pl.LazyFrame({"k": [1, 2]}), "k").with_columns(pl.col("v").cast(pl.Int8))
    query = checked.cache().join(pl.LazyFrame({"k": [1]}), "k", "semi")
    with pytest.raises(pl.exceptions.InvalidOperationError):
        query.collect(engine=am.MetalEngine(shapes="all", min_rows=0))


@pytest.mark.parametrize("how", ["inner", "left", "semi", "anti"])
def test_a_large_build_is_not_indexed_for_a_few_probes(how):
    rng = np.random.default_rng(1)
    many = pl.from_arrow(pa.table({"k": integers(rng, 50_000, 300_000), "j": np.arange(300_000)}))
    few = pl.DataFrame({"k": [7, None, 7, -1, 49_000]})
    with am.profile() as kernels:
        result = am.scan(few).join(am.scan(many), "k", how=how).collect()
    assert_same_rows(result, few.join(many, "k", how, maintain_order="left_right"))
    if am.device_info()["max_binding"] == 2**27:
        assert "ops/sort/scatter" not in str(kernels)


def test_steps_that_cannot_change_the_rows_are_dropped():
    frame = pl.DataFrame({"k": [2, 1, 2, None], "v": [1, 2, 1, 3]})
    rows, count = am.scan(frame), am.agg.count("n")
    groups, distinct = rows.group_by("k").agg(count), rows.unique()
    for plan, step, left in [
        (groups.unique(["k", "n"]), "UNIQUE", 0),
        (groups.unique("n"), "UNIQUE", 1),
        (distinct.concat(rows).unique("k"), "UNIQUE", 1),
        (distinct.concat(rows).unique("k", "last"), "UNIQUE", 2),
        (rows.unique("v").concat(rows).unique("k"), "UNIQUE", 2),
        (rows.agg(count).sort("n"), "SORT", 0),
        (rows.join(groups, "k", how="left").select("v"), "JOIN", 0),
        (rows.join(distinct, "k", how="left").select("v"), "JOIN", 1),
        (rows.join(rows, "k").select("v").unique(), "JOIN semi", 1),
        (rows.join(rows, "k").agg(am.agg.max("v_right", "m")), "JOIN inner", 1),
        (
            rows.join(rows.select(j=am.col("k")), left_on="k", right_on="j").agg(
                am.agg.max("j", "m")
            ),
            "JOIN semi",
            1,
        ),
        (rows.join(rows, "k").agg(am.agg.sum("v", "m")), "JOIN inner", 1),
    ]:
        assert plan.explain().split("PHYSICAL PLAN")[0].count(step) == left, plan.explain()
        assert plan.collect() == plan.collect(False)


def test_a_subquery_of_one_row_is_neither_counted_nor_indexed():
    tables = pl.SQLContext(t=pl.LazyFrame({"v": [1, None, 5, 9]}))
    for subquery in ["select max(v) from t where v < 6", "select max(v) from t where v < 0"]:
        query = tables.execute(f"select v, v - ({subquery}) excess from t")
        with am.profile() as kernels:
            report = assert_runs_on_gpu(query)
        assert "ops/join/insert" not in str(kernels)
        assert "assert" not in str(report.taken[0]["plan"])


@pytest.mark.parametrize("rows", [0, 500])
@pytest.mark.parametrize(
    ("aggregates", "rolls_up"),
    [
        ("sum(v) s, count(*) n, count(v) m, avg(v) mean, min(w) least, sum(price) total", True),
        ("avg(huge) mean, sum(huge) wrapped", True),
        ("sum(f) s", False),
        ("count(distinct v) n", False),
    ],
)
def test_a_rollup_aggregates_the_groups_of_the_level_below(aggregates, rolls_up, rows):
    rng = np.random.default_rng(2)
    columns = {name: integers(rng, 4, 500) for name in "abcv"}
    frame = pl.from_arrow(pa.table(columns)).with_columns(
        pl.col("v").cast(pl.Int32),
        b=pl.format("b{}", "b"),
        w=pl.format("w{}", "v"),
        f=pl.col("v") / 4,
        huge=pl.col("v") * 2**61,
        price=pl.col("v").cast(pl.Decimal(7, 2)),
    )
    frame = frame.with_row_index().lazy().filter(pl.col("index") < rows)
    query = pl.SQLContext(t=frame).execute(
        f"select a, b, c, {aggregates} from t group by rollup(a, b, c)"
    )
    assert_runs_on_gpu(query, check_row_order=False, rel_tol=1e-15)

    shared = am.scan(frame.collect()).filter(am.col("index") >= 0)
    total = am.agg.sum("v" if rolls_up else "f", "s")
    fine, coarse = (
        shared.group_by(keys).agg(total).any_order().select("s") for keys in (["a", "b"], "b")
    )
    plan = am.concat([fine, coarse, shared.agg(total)]).sort("s")
    assert ("rollup" in rules(plan), plan.collect()) == (rolls_up, plan.collect(False))


@pytest.fixture(scope="module")
def orders():
    rng, rows = np.random.default_rng(3), 2_100_000
    columns = {"k": integers(rng, 20_000, rows), "v": integers(rng, 1_000, rows)}
    return pl.from_arrow(pa.table(columns | {"year": rng.integers(0, 2, rows)}))


@pytest.mark.parametrize("how", ["inner", "left"])
def test_aggregates_of_one_side_are_taken_before_the_join(orders, how):
    numbers = pl.int_range(100, 22_000, eager=True)
    customers = pl.DataFrame({"k": numbers, "x": numbers % 9_000, "y": numbers % 2})
    ours = [
        am.agg.count("n"),
        am.agg.count("m", "v"),
        am.agg.sum("v", "s"),
        am.agg.mean("v", "mean"),
    ]
    v = pl.col("v")
    theirs = {
        "n": pl.len(),
        "m": v.count(),
        "s": pl.when(v.count() > 0).then(v.sum()),
        "mean": v.mean(),
    }
    joined = am.scan(customers).join(am.scan(orders), "k", how=how)
    plan = joined.group_by("x", "y", "year").agg(ours).any_order()
    expected = customers.join(orders, "k", how).group_by("x", "y", "year").agg(**theirs)
    assert "aggregate_pushdown" in rules(plan)
    assert_same_rows(plan.collect(), expected, ordered=False)
    for operand in [
        am.col("v").cast("int8", safe=True),
        am.col("v") / 3.0,
        am.col("v") + am.col("x"),
    ]:
        other = joined.group_by("x", "y").agg(am.agg.sum(operand, "s")).any_order()
        assert "aggregate_pushdown" not in rules(other)
