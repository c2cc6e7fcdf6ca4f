"""The methods of `am.LazyFrame`. What the operators compute is tested in test_plans.py."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import arrowmetal as am
from support import ALL_TYPES, assert_same, column, raises

DATA = {"k": ["a", "b", "a", "a"], "t": [3, 1, 2, 2], "v": [10, 20, None, 40]}
SALES = am.scan(DATA, name="sales")


def rows(frame):
    return frame.collect().to_pydict()


@pytest.mark.parametrize(
    "data",
    [
        pa.table(DATA),
        pa.record_batch(DATA),
        pl.DataFrame(DATA),
        {"k": pl.Series(DATA["k"]), "t": np.array(DATA["t"]), "v": am.array(DATA["v"])},
    ],
    ids=lambda data: type(data).__name__,
)
def test_scan_takes_each_kind_of_table(data):
    assert rows(am.scan(data)) == DATA
    assert am.scan(data, columns=["v", "k"]).columns == ["v", "k"]


def test_every_type_is_carried():
    columns = {str(dtype): column(dtype, rows=40) for dtype in ALL_TYPES}
    result = am.scan(columns).slice(5, 30).collect()
    for name, source in columns.items():
        assert_same(result[name].chunk(0), source[5:35])


def test_a_column_is_imported_only_if_it_is_needed():
    table = pa.table({"v": [1, 2], "wide": pa.array([1, 2], pa.decimal256(50))})
    assert rows(am.scan(table).agg(am.agg.sum("v"))) == {"v": [3]}
    with raises('Decimal256.*column "wide"'):
        am.scan(table).collect()


def test_names():
    v = am.col("v")
    assert SALES.select("k", v + 1, v.alias("w"), z=v).columns == ["k", "col1", "w", "z"]
    assert SALES.with_columns([v.alias("w")], t=v).columns == ["k", "t", "v", "w"]
    assert SALES.drop("t").rename({"k": "v", "v": "k"}).columns == ["v", "k"]
    named = SALES.agg(am.agg.min(v + 1), am.agg.max("t").alias("last"), am.agg.count())
    assert rows(named) == {"min": [11], "last": [3], "count": [4]}


def test_group_by_shortcuts():
    groups = SALES.group_by("k")
    assert rows(groups.count()) == {"k": ["a", "b"], "count": [3, 1]}
    assert rows(groups.sum()) == {"k": ["a", "b"], "t": [7, 1], "v": [50, 20]}
    assert rows(groups.mean("v")) == {"k": ["a", "b"], "v": [25.0, 20.0]}


def test_window_shortcuts():
    over = {"partition_by": "k", "order_by": "t"}
    frame = (
        SALES.with_row_number(**over, descending=True)
        .with_rank(**over)
        .with_rank("dense", dense=True, **over)
        .with_lag("v", **over)
        .with_lead("v", 2)
        .with_cum_sum("v", **over)
        .with_rolling("mean", "v", 2, **over)
        .with_partition_agg("count", "v", partition_by=["k"])
    )
    assert rows(frame.drop(*DATA)) == {
        "row_number": [1, 1, 2, 3],
        "rank": [3, 1, 1, 1],
        "dense": [2, 1, 1, 1],
        "v_lag": [40, None, None, None],
        "v_lead": [None, 40, None, None],
        "v_cum_sum": [50, 20, None, 40],
        "v_rolling_mean": [25.0, None, None, None],
        "v_count": [2, 1, 2, 2],
    }


def test_keys_with_two_names():
    other = am.scan({"j": ["a"], "u": [3], "v": [5]})
    joined = SALES.join(other, left_on=["k", "t"], right_on=["j", "u"])
    assert rows(joined) == {"k": ["a"], "t": [3], "v": [10], "j": ["a"], "u": [3], "v_right": [5]}
    near = SALES.join_asof(other, None, "t", "u", by_left="k", by_right="j", strategy="forward")
    assert rows(near)["v_right"] == [5, None, 5, 5]


def test_ways_to_run():
    frame = am.concat([SALES, SALES.head(1)]).unique().filter(am.col("t") > 2).warmup()
    compiled = am.stats()["kernels_compiled"]
    assert rows(frame) == {"k": ["a"], "t": [3], "v": [10]}
    assert am.stats()["kernels_compiled"] == compiled
    assert frame.to_metal()["v"].sum() == 10
    assert json.loads(SALES.head().plan_json()) == {
        "op": "limit",
        "count": 5,
        "input": {"op": "scan", "source": "sales"},
    }
    assert frame.explain(optimized=False).endswith("RULES APPLIED: none")
    assert "UNIQUE" in frame.explain()
    assert "[4 rows" in frame.explain(analyze=True)


def test_an_error_in_a_row_leaves_the_imports_usable():
    frame = am.scan({"v": [1, 300]})
    later = am.scan({"v": [5]})
    narrowed = [source.select(am.col("v").cast("int8", safe=True)) for source in (frame, later)]
    with raises("row 1"):
        narrowed[0].join(narrowed[1], how="cross").collect()
    assert rows(later) == {"v": [5]}
    assert rows(frame) == {"v": [1, 300]}


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: am.scan([1]), "data must be"),
        (lambda: am.scan({}), "no column"),
        (lambda: am.scan({"a": [1], "b": [1, 2]}), 'unequal lengths: column "b"'),
        (lambda: am.scan(DATA, columns="z"), "no column 'z'"),
        (lambda: SALES.drop("z"), "no column 'z'"),
        (lambda: SALES.agg(am.col("v").sum()), "am.agg.sum"),
        (lambda: SALES.join(pl.DataFrame(DATA), "k"), "other must be a LazyFrame"),
        (lambda: SALES.join(SALES, "k", left_on="k"), "give on, or else"),
        (lambda: SALES.join(SALES).collect(), "at least one key"),
        (lambda: SALES.join(am.scan(DATA, "sales"), "k").collect(), "two sources"),
        (lambda: SALES.unique(keep="any").collect(), "any"),
        (lambda: SALES.with_rolling("sum", "v", 0).collect(), "at least 1"),
        (lambda: SALES.window([{"name": object()}]), "arguments of window"),
        (lambda: SALES.limit(-1), "non-negative"),
        (lambda: am.concat([]), "a frame must be"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with raises(cause):
        mistake()


@pytest.mark.parametrize(("grow", "cause"), [("head", "256 deep"), ("concat", "10000 steps")])
def test_a_plan_past_the_limits_is_refused(grow, cause):
    frame = SALES
    for _ in range(2_000):
        frame = frame.head() if grow == "head" else frame.concat(frame)
    with raises(cause):
        frame.collect()


def test_expressions_may_come_in_a_dict_or_an_array():
    frame = am.scan({"a": [1], "b": [2], "ab": [3]})
    changed = frame.with_columns({"a": am.col("a") * 100, "c": "b"})
    assert changed.collect().to_pylist() == [{"a": 100, "b": 2, "ab": 3, "c": 2}]
    assert frame.select("a", np.array(["b"])).columns == ["a", "b"]
    with raises("a Query is no expression"):
        frame.select(am.col("a").sum())
    with raises("keep must be one of"):
        frame.unique(keep=False)
