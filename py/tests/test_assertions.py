"""Nothing above a plan's `assert` step can hide a row from it."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowmetal as am
from plans.sql import run_streamed
from support import raises

v = am.col("v")


def asserted(frame, predicate):
    """Python has no method for the step."""
    return frame._then(frame._handle.assertion(predicate._handle))


def few():
    return am.scan({"v": [0, 1]})


ABOVE = {
    "a filter": lambda frame: frame.filter(v < 2),
    "a limit": lambda frame: frame.limit(2),
    "two limits": lambda frame: frame.limit(3).with_columns(v=v * 1).limit(2),
    "a limit of a later input": lambda frame: few().concat(frame).limit(2),
    "a limit of a shared input": lambda frame: few().concat([frame, frame]).limit(2),
    "a join": lambda frame: frame.join(few(), "v", how="semi"),
    "a join's predicate": lambda frame: frame.join(few(), "v", predicate=v < 2),
    "no reader of its column": lambda frame: frame.select(one=am.lit(1)).limit(2),
}


def check(rows):
    frame = am.scan({"v": np.arange(rows)})
    for above in ABOVE.values():
        assert above(asserted(frame, v < rows)).collect() == above(frame).collect()
        with raises("a required condition is false"):
            above(asserted(frame, v < rows - 1)).collect()


def test_whole():
    check(1_201)


def test_in_pieces():
    run_streamed(__name__, "check(150_000)")


@pytest.mark.parametrize("name", ["a filter", "a limit", "a join"])
def test_no_row_group_is_skipped(tmp_path, name):
    pq.write_table(pa.table({"v": np.arange(400)}), tmp_path / "t.parquet", row_group_size=100)
    with raises("a required condition is false"):
        ABOVE[name](asserted(am.scan_parquet(tmp_path / "t.parquet"), v < 399)).collect()


def test_nulls_and_rows_that_were_dropped_pass():
    frame = am.scan({"v": [1, None, -1], "w": [1, 1, 0]}).filter(am.col("w") > 0)
    assert asserted(frame, v > 0).collect()["v"].to_pylist() == [1, None]
    with raises("an assertion needs Booleans"):
        asserted(frame, v).collect()
