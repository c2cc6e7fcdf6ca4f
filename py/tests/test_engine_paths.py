"""`MetalEngine`: the ways to collect, partial plans, the report, the switches and the commands."""

import asyncio
import json
import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import arrowmetal as am
from arrowmetal import polars_engine
from arrowmetal.polars_engine import MetalEngineFallbackWarning, _engine, _versions
from arrowmetal.testing import assert_declined, assert_runs_on_gpu
from support import output_of, python

FRAME = pl.DataFrame({"k": [n % 7 for n in range(2_000)], "v": range(2_000)})
QUERY = FRAME.lazy().filter(pl.col("v") > 5).group_by("k").agg(pl.col("v").sum()).sort("k")
PARTLY = QUERY.with_columns(pl.col("v").sin())
IS_POLARS_1 = pl.__version__.startswith("1.")


def forced(**options):
    return am.MetalEngine(shapes="all", min_rows=0, **options)


@pytest.fixture(autouse=True)
def _nothing_warned_yet(monkeypatch):
    monkeypatch.setattr(_engine, "_WARNED", set())


def test_the_report_of_a_whole_plan():
    engine, before = forced(), am.stats()["dispatches"]
    assert (engine.name, engine.plan_engine) == ("in-memory", "metal")
    assert_frame_equal(QUERY.collect(engine=engine), QUERY.collect())
    assert am.stats()["dispatches"] > before
    report = engine.last_report
    assert (report.path, report.polars_version) == ("collect", pl.__version__)
    assert report.ir_version in polars_engine.TESTED_IR_VERSION
    assert report.ran_on_metal
    assert report.fallbacks == []
    assert report.kinds_taken() == ["Sort", "GroupBy", "Filter", "DataFrameScan"]
    assert report.nodes == [(*node, "metal") for node in report.walked]
    [taken] = report.taken
    assert (taken["rows"], taken["rows_out"], taken["scans"]) == (2_000, 7, [])
    assert "group_by" in json.dumps(json.loads(taken["plan"]))
    line = r"  metal:  Sort#\d+ \[Sort > .*\] over 2,000 rows, ran in [\d,.]+ ms -> 7 rows"
    assert re.fullmatch(line, str(report).splitlines()[1])


def test_a_repeated_plan_sees_a_new_category():
    dtype = pl.Categorical(pl.Categories.random())
    before = pl.DataFrame({"c": ["a", "a"]}, {"c": dtype})
    is_b = pl.col("c") == "b"
    assert_runs_on_gpu(before.lazy().select(is_b))
    after = pl.DataFrame({"c": ["a", "b"]}, {"c": dtype})
    assert_runs_on_gpu(after.lazy().select(is_b))


def test_a_join_is_validated():
    few = FRAME.head(14)
    with pytest.raises(pl.exceptions.ComputeError, match="validation"):
        few.lazy().join(few.lazy(), "k", validate="1:1").collect(engine=forced())


def test_polars_runs_what_lies_above_the_largest_subtree():
    report = assert_declined(PARTLY, "is not translated")
    assert [place for *_, place in report.nodes] == ["polars", *["metal"] * 4]
    assert re.fullmatch(r"HStack#\d+: .+\.", report.fallbacks[0])


def test_the_length_of_a_frame_is_left_to_polars_for_that_reason():
    assert_declined(FRAME.lazy().select(pl.len()), "number of the frame's rows")


def test_both_inputs_of_a_declined_join_are_taken():
    other = FRAME.lazy().group_by("k").agg(n=pl.len())
    report = assert_declined(QUERY.join(other, "k", validate="1:1").sort("k"), "validate")
    assert len(report.taken) == 2


def test_a_shared_subplan_beneath_polars_nodes_is_right():
    shared = QUERY.cache()
    both = pl.concat([shared.select(pl.col("v").sin()), shared.select(pl.col("v").cos())])
    assert assert_declined(both, "is not translated").ran_on_metal


def test_raise_on_fail_names_the_node_the_reason_and_the_way_out():
    message = r"^ArrowMetal MetalEngine: HStack#\d+: .*not translated\. To run it on Polars"
    with pytest.raises(pl.exceptions.ComputeError, match=message) as caught:
        PARTLY.collect(engine=forced(raise_on_fail=True))
    assert isinstance(caught.value.__cause__, NotImplementedError)


def test_affinity_makes_it_the_default():
    engine = forced()
    with pl.Config(engine_affinity=engine):
        frames = QUERY.collect(), PARTLY.collect()
        assert engine.last_report.ran_on_metal
        unsupported = FRAME.lazy().select(pl.col("v").sin()).collect()
    assert_frame_equal(frames[1], PARTLY.collect())
    assert_frame_equal(unsupported, FRAME.select(pl.col("v").sin()))


def test_collect_all_reports_each_frame():
    engine, lfs = forced(), [QUERY, FRAME.lazy().select(pl.col("v").sin()), PARTLY]
    for ours, lf in zip(pl.collect_all(lfs, engine=engine), lfs, strict=True):
        assert_frame_equal(ours, lf.collect())
    assert [report.ran_on_metal for report in engine.last_reports] == [True, False, True]
    assert {report.path for report in engine.last_reports} == {"collect_all"}


def test_explain_runs_nothing():
    engine, before = forced(), am.stats()["dispatches"]
    text = engine.explain(PARTLY)
    assert text.startswith(PARTLY.explain())
    assert "metal:  Sort#" in text
    assert "polars: HStack#" in text
    assert (engine.last_report.path, engine.last_report.ran_on_metal) == ("explain", False)
    assert am.stats()["dispatches"] == before


def test_profile():
    if IS_POLARS_1:
        frame, timings = forced().profile(PARTLY)
        assert_frame_equal(frame, PARTLY.collect())
        assert timings["node"].str.contains(r"^metal:Sort#\d+$").sum() == 1
    else:
        with pytest.raises(NotImplementedError, match="no profile"):
            forced().profile(PARTLY)


def _awaited(start):
    async def wait():
        return await start()

    return asyncio.run(wait())


def _sunk(engine, path):
    QUERY.sink_ipc(path, engine=engine)
    return pl.read_ipc(path.read_bytes())


BYPASSES = {
    "collect_async": lambda e, _: _awaited(lambda: QUERY.collect_async(engine=e)),
    "collect_all_async": lambda e, _: _awaited(lambda: pl.collect_all_async([QUERY], engine=e))[0],
    "collect_batches": lambda e, _: pl.concat(QUERY.collect_batches(engine=e)),
    "background": lambda e, _: QUERY.collect(engine=e, background=True).fetch_blocking(),
    "sink": _sunk,
}


@pytest.mark.parametrize("path", BYPASSES)
def test_other_paths_run_on_polars_and_warn_once(path, tmp_path):
    engine = forced()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            assert_frame_equal(BYPASSES[path](engine, tmp_path / "out"), QUERY.collect())
    assert [warning.category for warning in caught].count(MetalEngineFallbackWarning) == 1
    assert (engine.last_report.path, engine.last_report.ran_on_metal) == (path, False)


@pytest.mark.filterwarnings("error")
def test_the_eager_flag_is_silent():
    engine = forced(raise_on_fail=True)
    assert QUERY.collect(engine=engine, optimizations=pl.QueryOptFlags._eager()).height == 7
    assert (engine.last_report.path, engine.last_report.ran_on_metal) == ("eager", False)


def test_optimizations_can_be_off():
    frame = QUERY.collect(engine=forced(raise_on_fail=True), optimizations=pl.QueryOptFlags.none())
    assert_frame_equal(frame, QUERY.collect())


@pytest.mark.parametrize("value", ["off", "0", "false", "no", "Polars"])
def test_the_switch_overrides_raise_on_fail(value, monkeypatch):
    monkeypatch.setenv("ARROWMETAL_METAL_ENGINE", value)
    engine = forced(raise_on_fail=True)
    assert_frame_equal(QUERY.collect(engine=engine), QUERY.collect())
    assert "nothing ran on Metal" in str(engine.last_report)


def test_verbose_repeats_the_fallbacks(monkeypatch):
    monkeypatch.setenv("POLARS_VERBOSE", "1")
    with pytest.warns(pl.exceptions.PerformanceWarning, match="not translated"):
        PARTLY.collect(engine=forced())


def test_an_untested_ir_major_stays_with_polars(monkeypatch):
    monkeypatch.setattr(_versions, "TESTED_IR_VERSION", ((3, 0),))
    assert not assert_declined(QUERY, "not one of those tested").ran_on_metal
    assert not polars_engine.compatibility()["supported"]


def test_a_newer_ir_minor_warns_once(monkeypatch):
    major, minor = polars_engine.compatibility()["ir_version"]
    monkeypatch.setattr(_versions, "TESTED_IR_VERSION", ((major, minor - 1),))
    with pytest.warns(UserWarning, match="newer") as caught:
        assert all(assert_runs_on_gpu(QUERY).ran_on_metal for _ in range(2))
    assert len(caught) == 1


def test_an_unknown_node_leaves_the_whole_plan(monkeypatch):
    monkeypatch.setattr(_versions, "KNOWN_NODE_KINDS", _versions.KNOWN_NODE_KINDS - {"Sort"})
    assert not assert_declined(QUERY, "unknown").ran_on_metal


def test_a_python_function_runs_once():
    calls = []
    lf = QUERY.map_batches(lambda frame: calls.append(frame.height) or frame)
    assert lf.collect(engine=forced()).height == 7
    assert calls == [7]


def test_polars_own_errors_come_through():
    with pytest.raises(pl.exceptions.ColumnNotFoundError):
        QUERY.select("absent").collect(engine=forced(raise_on_fail=True))


def test_threads_share_an_engine():
    engine = forced(raise_on_fail=True)
    lfs = [FRAME.lazy().select((pl.col("v") + n).sum()) for n in range(12)]
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda lf: lf.collect(engine=engine).item(), lfs))
    assert sums == [FRAME["v"].sum() + 2_000 * n for n in range(12)]


@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [("ARROWMETAL_MEMORY_LIMIT", "300", "memory"), ("ARROWMETAL_PROFILE", "other", "PROFILE")],
)
def test_polars_answers_when_the_gpu_fails(variable, value, reason):
    code = """
        import polars as pl, arrowmetal as am
        engine = am.MetalEngine(shapes="all", min_rows=0)
        lf = pl.LazyFrame({"v": range(300)}).sort("v", descending=True)
        for plan in [lf, lf.select(pl.col("v").sin())]:
            print(plan.collect(engine=engine).equals(plan.collect()), engine.last_report.fallbacks)
        """
    for line in output_of(code, **{variable: value}):
        assert re.match(f"True .*The GPU stopped, so Polars answered: .*{reason}", line)


def test_check():
    done = python("-m", "arrowmetal.polars_engine", "check")
    assert done.returncode == 0, done.stderr
    for part in [f"Polars: {pl.__version__}", "Callback: available", "kinds: none", "Calibration"]:
        assert part in done.stdout


def test_the_assertions_fail_when_they_should():
    with pytest.raises(AssertionError, match="not translated"):
        assert_runs_on_gpu(PARTLY)
    with pytest.raises(AssertionError, match="nothing to compute"):
        assert_runs_on_gpu(FRAME.lazy().select("k"))
    with pytest.raises(AssertionError, match="nothing was declined"):
        assert_declined(QUERY, "any reason")


def test_the_assertions_notice_the_sign_of_a_zero(monkeypatch):
    monkeypatch.setattr(polars_engine._job, "from_stored", lambda *_: pl.Series([0.0]))
    with pytest.raises(AssertionError, match="other sign"):
        assert_runs_on_gpu(pl.LazyFrame({"f": [0.0]}).select(-pl.col("f")))


def test_the_pytest_plugin_counts_plans(tmp_path):
    (tmp_path / "test_theirs.py").write_text(
        "import polars as pl\n"
        "def test_plans():\n"
        "    lf, v = pl.LazyFrame({'v': [2, 1]}), pl.col('v')\n"
        "    assert lf.select(v.sum()).collect().item() == 3\n"
        "    lf.sort(v).select(v.sin()).collect(), lf.select(v.sin()).collect(), lf.collect()\n"
        "    pl.LazyFrame({'v': [[1]]}).select(v.list.len()).collect()\n"
    )
    done = python("-m", "pytest", "-p", "arrowmetal.testing.plugin", "-n1", tmp_path)
    assert done.returncode == 0, done.stdout
    assert "5 plans, of which 3 computed over supported types" in done.stdout
    for part in ["1 ran wholly on the GPU (33.3%)", "1 ran partly", "1 read other", "2 Select: "]:
        assert part in done.stdout


@pytest.mark.skipif(pl.__version__ < "2", reason="Polars 1 does not stream by default")
def test_a_row_wise_step_in_polars_gets_a_chunk_for_each_core():
    lf = pl.LazyFrame({"v": range(4_096 * pl.thread_pool_size())}).sort("v", descending=True)
    engine, query = forced(), lf.with_columns(sine=pl.col("v").sin())
    result = query.collect(engine=engine)
    assert engine.last_report.ran_on_metal
    assert result["sine"].n_chunks() == pl.thread_pool_size()
    assert_frame_equal(result, query.collect())
