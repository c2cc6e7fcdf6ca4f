"""`am.group_by`."""

import math
import random
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import arrowmetal as am
from support import DECIMAL, DICTIONARY, ROWS, assert_same, column, over


@over([pa.bool_(), pa.int8(), pa.int64(), DECIMAL, DICTIONARY, pa.string()])
def test_keys_and_ids(dtype: pa.DataType) -> None:
    source = column(dtype)
    rows = source.to_pylist()
    keys = list(dict.fromkeys(rows))
    if dtype != pa.string():
        keys.sort(key=lambda key: (key is None, key))
    groups = am.group_by(source)
    assert groups.group_count == len(groups) == len(keys)
    assert groups.keys()[0].type == dtype
    assert_same(groups.keys()[0], keys)
    assert groups.ids().type == pa.int32()
    assert_same(groups.ids(), [keys.index(row) for row in rows])


@pytest.mark.parametrize(
    ("dtype", "hows"),
    [
        (pa.int32(), ["sum", "mean", "count", "min", "max", "first", "last", "product"]),
        (pa.int8(), ["min_max", "first_last"]),
        (DECIMAL, ["sum", "min", "max"]),
        (pa.string(), ["count", "min", "max", "first", "last"]),
        (pa.bool_(), ["any", "all", "sum"]),
    ],
    ids=str,
)
def test_aggregates_by_two_keys(dtype: pa.DataType, hows: list[str]) -> None:
    table = pa.table({"a": column(pa.int8(), 1), "b": column(pa.bool_(), 2), "v": column(dtype, 3)})
    requests: list[tuple[Any, str]] = [([], "count_all"), *(("v", how) for how in hows)]
    expected = table.group_by(["a", "b"], use_threads=False).aggregate(requests)
    expected = expected.sort_by([("a", "ascending"), ("b", "ascending")])
    groups = am.group_by([table["a"], table["b"]])
    for key, name in zip(groups.keys(), "ab", strict=True):
        assert_same(key, expected[name])
    assert_same(groups.count_all(), expected["count_all"])
    together = groups.agg_many([(how, table["v"]) for how in hows])
    for how, result in zip(hows, together, strict=True):
        assert_same(result, expected[f"v_{how}"])
        assert_same(getattr(groups, how)(table["v"]), expected[f"v_{how}"])


def test_lists_moments_and_quantiles() -> None:
    table = pa.table({"k": [row % 7 for row in range(ROWS)], "v": column(pa.int8())})
    groups, values = am.group_by(table["k"]), table["v"]
    moments = ["variance", "stddev", "skew", "kurtosis"]
    requests = [("v", how) for how in ["list", "distinct", "count_distinct", *moments]]
    expected = table.group_by("k", use_threads=False).aggregate(requests).sort_by("k").to_pydict()
    lists = expected["v_list"]
    assert_same(groups.list(values), lists)
    distinct = groups.distinct(values).to_arrow().to_pylist()
    assert list(map(sorted, distinct)) == list(map(sorted, expected["v_distinct"]))
    assert all(map(list.__contains__, lists, groups.one(values).to_arrow().to_pylist()))
    assert_same(groups.count_distinct(values), expected["v_count_distinct"])
    for how in moments:
        ours = getattr(groups, how)(values).to_arrow().to_pylist()
        assert ours == pytest.approx(expected[f"v_{how}"], rel=1e-11)
    for quantile in (groups.quantile, groups.tdigest):
        assert_same(quantile(values, 0.25), [pc.quantile(v, 0.25)[0].as_py() for v in lists])
    assert_same(groups.approximate_median(values), [pc.quantile(v)[0].as_py() for v in lists])


def test_float_sums_are_exact() -> None:
    rng = random.Random(2)
    values = [math.ldexp(rng.uniform(-1, 1), rng.randint(-60, 60)) for _ in range(ROWS)]
    groups = am.group_by([row % 7 for row in range(ROWS)])
    assert_same(groups.sum(values), [math.fsum(values[key::7]) for key in range(7)])


def test_zeros_share_a_group_and_so_do_nans() -> None:
    groups = am.group_by([0.0, math.nan, -0.0, None, -math.nan])
    assert_same(groups.ids(), [0, 1, 0, 2, 1])


def test_a_group_without_values_is_null() -> None:
    groups = am.group_by(["x", "y"])
    assert_same(groups.sum([None, 1]), [None, 1])
    assert_same(groups.count([None, 1]), [0, 1])


def test_no_rows() -> None:
    empty = pa.array([], pa.int64())
    groups = am.group_by(empty)
    assert (len(groups), len(groups.keys()[0]), len(groups.sum(empty))) == (0, 0, 0)
