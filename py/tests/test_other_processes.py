"""Pickles, forked children, shared caches and a Dask cluster."""

import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

import arrowmetal as am
from plans.tables import scanned, table
from support import ALL_TYPES, assert_same, column, output_of, over, python

FRAME = table(300, 20, 0)


def copied(value):
    return pickle.loads(pickle.dumps(value))


@over([*ALL_TYPES, pa.dictionary(pa.int8(), pa.string(), ordered=True)])
def test_an_array_pickles(dtype):
    source = column(dtype)
    copy = copied(am.array(source).slice(3, 200))
    assert copy.type == dtype
    assert_same(copy, source[3:203])


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["b", "a"])])
def test_an_array_keeps_its_polars_type(dtype):
    series = pl.Series(["a", None, "b"], dtype=dtype)
    assert_series_equal(am.to_polars(copied(am.from_polars(series))), series, check_names=False)


def test_expressions_and_queries_pickle_and_can_be_built_on():
    deep = am.col("v")
    for _ in range(255):
        deep += 1
    assert copied(deep).sexpr() == deep.sexpr()
    twice = copied((am.col("v") * 2).alias("twice"))
    query = copied(am.filter(am.col("v") > 1).group_by("k", 2).sum(twice)).count()
    result = am.query({"v": [1, 2, 3], "k": [0, 1, 1]}, query)
    assert [result[name].to_pylist() for name in ("twice", "count")] == [[None, 10], [0, 2]]


@pytest.mark.parametrize("form", ["polars", "chunks", "device"])
def test_a_plan_pickles_with_its_tables(form):
    lf = scanned(FRAME, form)
    plan = lf.join(lf.group_by("id").agg(copied(am.agg.sum("v", "total"))), "id").sort("v")
    expected = plan.collect()
    assert copied(plan).collect().drop_columns("x").equals(expected.drop_columns("x"))


def test_a_plan_pickles_a_column_that_came_as_a_stream():
    reader = pa.table({"v": [1, 2, 3]}).to_reader(max_chunksize=2)
    rows = [{"s": {"v": value}} for value in (1, 2, 3)]
    assert copied(am.scan({"s": reader})).collect().to_pylist() == rows


def test_a_plan_runs_in_a_process_that_has_its_own_tables_and_folder(tmp_path):
    pl.DataFrame({"k": [1, 2, 3], "v": [5, 6, 7]}).write_parquet(tmp_path / "a.parquet")
    stored = tmp_path / "plan.pickle"
    output_of(
        f"""
        import os, pickle, arrowmetal as am
        os.chdir({str(tmp_path)!r})
        file = am.scan_parquet("a.parquet", filters=[("k", ">", 0)])
        plan = am.scan({{"k": [2, 3]}}).join(file, "k")
        open("plan.pickle", "wb").write(pickle.dumps(plan.join(am.scan({{"k": [3]}}, 'a"b'), "k")))
        """
    )
    lines = output_of(
        f"""
        import pickle, arrowmetal as am
        mine = am.scan({{"k": [3], "w": [9]}})
        print(pickle.load(open({str(stored)!r}, "rb")).join(mine, "k").collect().to_pylist())
        """
    )
    assert lines == ["[{'k': 3, 'v': 7, 'w': 9}]"]


def test_an_engine_pickles_its_settings_and_no_report():
    engine = am.MetalEngine(shapes={"sort"}, min_rows=2, raise_on_fail=True)
    FRAME.lazy().select("v").sort("v").collect(engine=engine)
    assert (repr(copied(engine)), copied(engine).last_report) == (repr(engine), None)


@pytest.mark.parametrize("settings", ["", "shapes='all', min_rows=0"])
def test_a_forked_childs_engine_leaves_its_plans_to_polars(settings):
    # Polars' own threads do not survive a fork either, so only the child starts them.
    lines = output_of(
        f"""
        import os, signal, arrowmetal as am
        am.array([1]).sum()
        if os.fork() == 0:
            signal.alarm(60)
            import polars as pl
            engine = am.MetalEngine({settings})
            lf = pl.select(v=pl.int_range(3_000_000) * 7919 % 1_000_003).lazy().sort("v")
            print(lf.collect(engine=engine)[-1, 0], engine.last_report.ran_on_metal)
            print(engine.last_report.fallbacks[0], flush=True)
            os._exit(0)
        print(os.wait()[1])
        """
    )
    assert (lines[0], lines[2]) == ("1000002 False", "0")
    assert not settings or "forked" in lines[1]


def test_processes_share_the_cache_folder(tmp_path):
    def run(rows):
        code = f"""
            import arrowmetal as am
            plan = am.scan({{"k": [3, 1] * {rows}}}).group_by("k").count()
            print(plan.collect().column("count").to_pylist())
            """
        return output_of(code, ARROWMETAL_CACHE_DIR=str(tmp_path))

    with ThreadPoolExecutor(3) as processes:
        assert list(processes.map(run, range(1, 7))) == [
            [str([number] * 2)] for number in range(1, 7)
        ]
    assert len(list(tmp_path.glob("kernels/*/set"))) == 1


def test_the_dask_example(tmp_path):
    for at, part in enumerate(FRAME.select("word", "v").iter_slices(30)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    example = Path(__file__).parents[2] / "examples/dask_parquet.py"
    done = python(example, tmp_path, "word", "v", "--force")
    assert done.returncode == 0, done.stderr
    expected = FRAME.group_by(key="word").agg(rows=pl.len().cast(int), mean=pl.mean("v"))
    assert_frame_equal(pl.read_csv(io.StringIO(done.stdout)), expected.sort("key"))


def test_a_report_pickles():
    engine = am.MetalEngine(shapes={"sort"})
    FRAME.lazy().sort("v").select(pl.col("v").sin()).collect(engine=engine)
    report, copy = engine.last_report, copied(engine.last_report)
    assert report.taken
    assert report.fallbacks
    assert (str(copy), copy.nodes) == (str(report), report.nodes)


@pytest.mark.parametrize(
    ("before", "outcomes"),
    [("", ["800", "20"]), ("total()", ["forked"] * 2), ("read('bad.parquet')", ["forked"] * 2)],
)
def test_a_child_that_is_forked_after_files_were_opened(tmp_path, before, outcomes):
    path = am.write_parquet({"v": [1] * 20}, tmp_path / "a.parquet", row_group_size=5)
    (tmp_path / "bad.parquet").write_bytes(b"PAR1" + bytes(9) + path.read_bytes()[13:])
    *lines, status = output_of(
        f"""
        import contextlib, os, signal, arrowmetal as am
        os.chdir({str(tmp_path)!r})
        plan = lambda: am.scan_parquet(["a.parquet"] * 40).agg(am.agg.sum("v"))
        total = lambda: plan().collect()[0][0]
        read = lambda path="a.parquet": am.read_parquet(path)["v"].sum()
        with contextlib.suppress(am.ArrowMetalError):
            plan().explain(), am.scan({{"s": ["a", "b"]}}).sort("s").explain()
            {before}
        if os.fork() == 0:
            signal.alarm(60)
            for call in (total, read):
                try:
                    print(call(), flush=True)
                except am.ArrowMetalError as error:
                    print("forked" if "forked" in str(error) else error, flush=True)
            os._exit(0)
        print(os.wait()[1])
        """
    )
    assert (lines, status) == (outcomes, "0")
