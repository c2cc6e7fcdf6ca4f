"""Computed keys, and aggregates and windows in expressions, agree with DuckDB."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

import arrowmetal as am
from plans.sql import assert_same_as_sql, integers, run_streamed
from support import raises

i, k, v = map(am.col, "ikv")
total, mean, count = am.agg.sum, am.agg.mean, am.agg.count

QUERIES = {
    "sort": (
        lambda t: t.sort([k * v, "v"], [True, False]),
        "from t order by k * v desc nulls last, v nulls last, i",
    ),
    "top k": (lambda t: t.sort(k - v).slice(2, 9), "from t order by k - v, i limit 9 offset 2"),
    "unique": (
        lambda t: t.unique(k + v),
        "from t qualify row_number() over (partition by k + v order by i) = 1 order by i",
    ),
    "join": (
        lambda t: t.join(t.select(j=i), left_on=k + v, right_on=am.col("j") * 2, how="left"),
        "select t.*, u.i j from t left join t u on t.k + t.v = u.i * 2 order by t.i",
    ),
    "a join on one expression": (
        lambda t: t.select("i").join(t.select("i").limit(5), i * 2, how="full"),
        "select i, case when i < 5 then i end i_right from t order by i",
    ),
    "as-of join": (
        lambda t: t.join_asof(t.select(j=i), left_on=i + 1, right_on=am.col("j") * 3),
        "select *, (i + 1) // 3 j from t order by i",
    ),
    "window": (
        lambda t: t.with_lag(v * 2, name="#1", partition_by=k > 3, order_by=v * -1),
        'select *, lag(v * 2) over (partition by k > 3 order by -v, i) "#1" from t order by i',
    ),
    "a select of aggregates": (
        lambda t: t.select(a=total(v * 2) - count(), b=am.agg.max(v), c=am.lit(7)),
        "select sum(v * 2) - count(*) a, max(v) b, 7 c from t",
    ),
    "no aggregate among a group's entries": (
        lambda t: t.group_by("k").agg((k * 2).alias("a")).agg(am.lit(3).alias("b")),
        "select 3 b",
    ),
    "an aggregate beside rows": (
        lambda t: t.select("i", a=v - am.agg.max(v)),
        "select i, v - max(v) over () a from t order by i",
    ),
    "a filter by a window": (
        lambda t: t.filter(v > mean(v).over(k > 3)).filter(k < 6),
        "from t qualify v > mean(v) over (partition by k > 3) and k < 6 order by i",
    ),
    "nested aggregates in a partition": (
        lambda t: t.with_columns(v=total(v - am.agg.min(v)).over("k")),
        """select i, k, sum(d) over (partition by k) v, "#0"
        from (select *, v - min(v) over (partition by k) d from t) order by i""",
    ),
    "a frame": (
        lambda t: t.select(a=(total(v) + count()).over("k", v * 2, True, rows=(-2, None))),
        """select sum(v) over w + count(*) over w a from t window w as (partition by k
        order by v desc nulls last, i rows between 2 preceding and unbounded following)
        order by i""",
    ),
    "expressions of a group's aggregates": (
        lambda t: t.group_by("k").agg(total(v), (total(v) * k - count()).alias("a")),
        "select k, sum(v) v, sum(v) * k - count(*) a from t group by k order by k",
    ),
    "an aggregate within a group's": (
        lambda t: t.group_by({"g": k > 3}).agg(total(v - am.agg.max(v), "a")),
        """select g, sum(d) a from (select k > 3 g, v - max(v) over (partition by k > 3) d from t)
        group by g order by g""",
    ),
    "a window along the groups": (
        lambda t: t.group_by("k").agg(total(total(v)).over(None, "k", rows=(None, 0)).alias("a")),
        "select k, sum(sum(v)) over (order by k) a from t group by k order by k",
    ),
    "a window as a group's key": (
        lambda t: t.group_by({"n": count().over("v")}).count("a"),
        """select n, count(*) a from (select count(*) over (partition by v) n from t)
        group by n order by n""",
    ),
    "a window as a sort's key": (
        lambda t: t.sort(total(v).over("k")).limit(300),
        "from t order by sum(v) over (partition by k), i limit 300",
    ),
}


def check(name, rows, optimize=True):
    rng = np.random.default_rng(rows)
    columns = {"i": np.arange(rows), "k": integers(rng, 9, rows), "v": integers(rng, 50, rows)}
    # The first hidden column would have this name.
    t = pa.table(columns | {"#0": np.arange(rows)})
    build, query = QUERIES[name]
    plan = pickle.loads(pickle.dumps(build(am.scan(t))))
    assert_same_as_sql(plan.collect(optimize), query, t=t)


@pytest.mark.parametrize("name", QUERIES)
@pytest.mark.parametrize("optimize", [False, True])
def test_whole(name, optimize):
    check(name, 1_201, optimize)


@pytest.mark.parametrize("name", ["window", "an aggregate within a group's"])
def test_in_pieces(name):
    run_streamed(__name__, f"check({name!r}, 30_000)")


def test_an_independent_window_takes_no_partitions_from_around_it():
    text = '(over (agg sum (col "v")) (independent))'
    everything = am.Expr(am._native.Expr.parse(text))
    assert everything.sexpr() == text
    frame = am.scan({"k": [1, 1, 2], "v": [1, 2, 4]})
    assert frame.select(n=total(everything).over("k")).collect()["n"].to_pylist() == [14, 14, 7]
    assert frame.group_by("k").agg(total(everything, "n")).collect()["n"].to_pylist() == [14, 7]


def test_a_limit_over_computed_keys_is_a_top_k():
    assert "TOP-K" in am.scan({"v": [1]}).sort(v * v).limit(1).explain(optimized=False)


def test_a_mistake_names_the_step_that_was_written():
    with raises(r'no column "k".*\(in sort\)'):
        am.scan({"v": [1]}).sort(k + 1).collect()


def test_hidden_steps_count_towards_the_depth():
    frame = am.scan({"v": [1]})
    for _ in range(200):
        frame = frame.sort(v + 1)
    with raises("nested more than 256 deep"):
        frame.collect()


def test_equal_aggregates_and_windows_are_computed_once():
    frame = am.scan({"k": [1], "v": [1]})
    of_rows = frame.select(a=total(v).over("k") + 1, b=total(v).over("k"), c=mean(v + 1).over("k"))
    of_groups = frame.group_by("k").agg(total(v), (total(v) + 1).alias("a"))
    for plan, windows in [(of_rows, 1), (of_groups, 0)]:
        logical = plan.explain(optimized=False).partition("PHYSICAL")[0]
        assert (logical.count("(sum "), logical.count("WINDOW")) == (1, windows)


def test_misplaced_aggregates_are_refused():
    frame = am.scan({"k": [1], "v": [1]})
    with raises('"v" is neither a key nor within an aggregate'):
        frame.group_by("k").agg(v + total(v)).collect()
    with raises("no join's predicate"):
        frame.join(frame, "k", predicate=v > total(v)).collect()
    with raises("only a plan's steps"):
        am.query({"v": [1]}, total(v).project())
