"""Arrow streams as sources, and results as streams."""

import itertools
import pickle
import re
import sqlite3
import textwrap
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest

import arrowmetal as am
from plans import tables
from plans.check import assert_same_rows, random_query
from support import output_of, raises

# More batches than `scan` reads ahead.
TABLE = pa.table({"n": range(2_000), "s": [f"word {n % 7}" for n in range(2_000)]})
BATCHES = TABLE.to_batches(10)

LIMITED = {"ARROWMETAL_MEMORY_LIMIT": str(1 << 20), "ARROWMETAL_MAX_BINDING": ""}
PRELUDE = """
import itertools, os, signal, sys, threading, pyarrow as pa, arrowmetal as am
def numbers(count=None):
    starts = itertools.islice(itertools.count(0, 2_000), count)
    batches = (pa.record_batch({"n": pa.arange(start, start + 2_000)}) for start in starts)
    return pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches)
"""


def limited(code, **environment):
    tests = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})"
    return output_of(tests + PRELUDE + textwrap.dedent(code), **LIMITED, **environment)


def reader_of(batches):
    return pa.RecordBatchReader.from_batches(TABLE.schema, batches)


class OnlyStream:
    def __init__(self, reader):
        self.__arrow_c_stream__ = reader.__arrow_c_stream__


STREAMS = {
    "a generator": lambda: reader_of(batch for batch in BATCHES),
    "a scanner": lambda: ds.dataset(TABLE).scanner(batch_size=10),
    "any stream": lambda: OnlyStream(reader_of(BATCHES)),
    "a plan": lambda: am.scan(reader_of(BATCHES)),
}


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("kind", STREAMS)
def test_a_stream_can_be_run_again_joined_to_itself_and_pickled(kind, lazy):
    lf = am.scan(STREAMS[kind](), lazy=lazy)
    assert lf.schema == TABLE.schema
    assert lf.head(15).collect() == TABLE[:15]
    stored = pickle.dumps(lf)
    joined = TABLE.append_column("s_right", TABLE["s"])
    assert lf.join(lf, "n").collect() == joined
    assert lf.collect() == lf.collect() == pickle.loads(stored).collect() == TABLE


def test_only_the_wanted_columns_are_kept():
    lf = am.scan(reader_of(BATCHES), columns="s")
    assert lf.collect() == pickle.loads(pickle.dumps(lf)).collect() == TABLE.select(["s"])
    with raises("no column 'x'"):
        am.scan(reader_of(BATCHES), columns="x")


def test_a_limit_stops_reading_an_endless_stream():
    reads = itertools.count()
    lf = am.scan(reader_of(BATCHES[next(reads) % 200] for _ in itertools.repeat(None)), lazy=True)
    assert "unknown rows" in lf.explain()
    assert lf.filter(am.col("n") >= 900).head(3).collect() == TABLE[900:903]
    assert next(reads) <= 2 * 91


@pytest.mark.parametrize("rows", [10, 100])
def test_a_stream_can_be_closed_before_the_run(rows, tmp_path):
    with pa.ipc.new_stream(tmp_path / "t", TABLE.schema) as writer:
        writer.write_table(TABLE, rows)
    with pa.OSFile(str(tmp_path / "t")) as file:
        from_file = am.scan(pa.ipc.open_stream(file))
    with ds.dataset(TABLE).scanner(batch_size=rows).to_reader() as reader:
        from_scanner = am.scan(reader)
    assert from_file.collect() == from_scanner.collect() == TABLE


def test_long_relations_leave_their_connection_free():
    with duckdb.connect() as connection:
        query = "select range as n from range(9_000_000)"
        frames = [am.scan(connection.sql(query)) for _ in range(2)]
    assert all("9000000 rows" in lf.explain() for lf in frames)
    assert frames[0].head(2).collect().to_pydict() == {"n": [0, 1]}


def test_a_reader_runs_on_the_calling_thread():
    """SQLite refuses any other."""
    connection = sqlite3.connect(":memory:")
    batches = (BATCHES[connection.execute("select ?", [at]).fetchone()[0]] for at in range(200))
    assert am.scan(reader_of(batches), lazy=True).collect_batches().read_all() == TABLE
    connection.close()


def failing(error):
    yield from BATCHES[:150]
    raise error


def test_the_error_of_a_stream_is_the_cause_and_is_final():
    cause = ConnectionError("the cable is cut")
    lf = am.scan(reader_of(failing(cause)), name="remote", lazy=True)
    batches = lf.collect_batches()
    with raises('source "remote".*the cable is cut') as caught:
        batches.read_all()
    assert caught.value.__cause__ is cause
    with raises("have failed"):
        batches.read_all()
    for again in (lf.collect, lambda: pickle.dumps(lf)):
        with raises("the cable is cut"):
            again()


def test_ctrl_c_within_a_reader_is_raised_and_no_later_run_is_cut_short():
    lf = am.scan(reader_of(failing(KeyboardInterrupt())), lazy=True)
    with pytest.raises(KeyboardInterrupt):
        lf.collect()
    with raises("KeyboardInterrupt"):
        lf.collect()


def test_a_reader_that_runs_its_own_plan_is_an_error():
    def batches():
        yield from BATCHES
        lf.collect()

    lf = am.scan(reader_of(batches()), lazy=True)
    with raises("over itself"):
        lf.collect()


def test_other_libraries_read_a_result_as_it_is_made():
    def plan():
        return am.scan(reader_of(BATCHES), lazy=True).filter(am.col("n") > 4)

    expected = TABLE.filter(pc.field("n") > 4)
    assert len(list(plan().collect_batches())) > 1
    assert pa.table(plan()) == expected
    assert pl.DataFrame(plan()).equals(pl.DataFrame(expected))
    assert duckdb.from_arrow(plan()).sum("n").fetchall() == [(sum(range(5, 2_000)),)]


def test_a_result_without_rows_has_its_schema():
    reader = am.scan(TABLE).filter(am.col("n") < 0).collect_batches()
    assert reader.read_all() == TABLE.schema.empty_table()


def test_a_plan_that_fails_at_once_raises_our_error_through_the_protocol():
    with raises("the cast would change"):
        pa.table(am.scan({"n": [2**31]}).select(am.col("n").cast(pa.int32(), safe=True)))


def test_every_type_comes_back_from_the_spill_file():
    lines = limited(
        """
        from support import ALL_TYPES, column, nested
        columns = {str(dtype): column(dtype, rows=7_000) for dtype in ALL_TYPES}
        columns["list"] = nested(pa.list_(pa.struct({"s": pa.string_view()})), rows=7_000)
        table = pa.table(columns)
        lf = am.scan(table.to_reader(100))
        for names in (["list", "string_view"], [table.column_names[-2], "bool", "int64"]):
            print(lf.select(names).collect().to_pylist() == table.select(names).to_pylist())
        again = dict(lf._sources[0].__reduce__()[1][1])
        print(repr(pa.table(again).to_pylist()) == repr(table.to_pylist()))
        """
    )
    assert lines == ["True"] * 3


def test_input_and_output_pass_in_bounded_memory():
    lines = limited(
        """
        import resource, pyarrow.compute as pc
        def total(count):
            batches = am.scan(numbers(count), lazy=True).select(m=am.col("n") * 2).collect_batches()
            return sum(pc.sum(batch["m"]).as_py() for batch in batches)
        def peak():
            kilobytes = sys.platform != "darwin"
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10 * kilobytes
        total(300)
        before = peak()
        print(total(4_000), peak() - before < 32 << 20, am.stats()["peak_device_bytes"] <= 1 << 20)
        """
    )
    assert lines == [f"{8_000_000 * 7_999_999} True True"]


def test_without_a_temporary_folder_only_a_second_run_fails(tmp_path):
    lines = limited(
        """
        lf = am.scan(numbers(200), lazy=True).agg(am.agg.max("n"))
        print(lf.collect()[0][0])
        try:
            lf.collect()
        except am.ArrowMetalError as error:
            print("TMPDIR" in str(error))
        """,
        TMPDIR=str(tmp_path / "missing"),
    )
    assert lines == ["399999", "True"]


def test_dropping_a_reader_frees_the_device_and_exit_and_fork_are_clean():
    lines = limited(
        """
        from arrowmetal import _native
        small = am.scan({"n": range(0, 1_000, 2)})
        batches = am.scan(numbers(), lazy=True).join(small, "n", how="left").collect_batches()
        held = _native.bytes_in_use()
        del batches
        print(_native.bytes_in_use() < held)

        batches = am.scan(numbers(), lazy=True).collect_batches()
        first = batches.read_next_batch()
        sys.stdout.flush()
        if not os.fork():
            try:
                batches.read_next_batch()
            except am.ArrowMetalError as error:
                print("forked" in str(error))
            del batches
            sys.exit()
        print(os.wait()[1], batches.read_next_batch()["n"][0].as_py() == len(first))
        """
    )
    assert lines == ["True", "True", "0 True"]


def test_ctrl_c_ends_a_run_over_an_endless_stream():
    lines = limited(
        """
        empty = pa.record_batch({"n": pa.array([], pa.int64())})
        endless = pa.RecordBatchReader.from_batches(empty.schema, itertools.repeat(empty))
        lf = am.scan(endless, lazy=True)
        am.device_name()
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            lf.collect()
        except KeyboardInterrupt:
            print("interrupted")
        """
    )
    assert lines == ["interrupted"]


def streamed(frame, form):
    return am.scan(frame.to_arrow().to_reader(len(frame) // 100 + 1), lazy=True)


@pytest.mark.parametrize("seed", range(4))
def test_random_plans_from_stream_to_stream_equal_polars(seed, monkeypatch):
    monkeypatch.setattr(tables, "scanned", streamed)
    query = random_query(seed, 700)
    ordered = not re.search("join_reorder|ANY_ORDER", query.ours.explain())
    for _ in range(2):
        assert_same_rows(query.ours.collect_batches().read_all(), query.expected, ordered)
