"""TPC-H, TPC-DS and H2O run wholly on the GPU and equal Polars, in the benchmark's states."""

import json
import os
import random
import re
import sys

import polars as pl
import pytest

from arrowmetal.bench.checks import WrongAnswer, check_rows
from arrowmetal.bench.suites import tpc
from support import python


def bench(tmp_path, *arguments, **settings):
    """The results, which must be right, and the printed text."""
    report = tmp_path / "report.json"
    options = ["--force", "--runs=1", "--json", report, "--data-dir", tmp_path]
    done = python("-m", "arrowmetal.bench", *options, *arguments, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    whole = json.loads(report.read_text())
    assert whole["stats"]["host_fallbacks"] == 0
    assert all(result["checked"] for result in whole["results"])
    return whole["results"], done.stdout


def on_gpu(results):
    return [result["case"] for result in results if result["place"] == "GPU"]


# The smaller binding cuts lineitem into four segments.
@pytest.mark.parametrize(
    ("profile", "binding", "option"),
    [("", "", "--frames"), ("apple", "131072", "--money=decimal"), ("", "", "--money=float")],
)
def test_tpch(tmp_path, profile, binding, option):
    settings = {"ARROWMETAL_PROFILE": profile, "ARROWMETAL_MAX_BINDING": binding}
    options = ["--suite=tpch", "--scale-factor=0.01", option, "--states", "cold", "resident"]
    results, text = bench(tmp_path, *options, **settings)
    assert on_gpu(results) == [f"Q{number}" for number in range(1, 23)] * 2
    theirs = sum(result["peer"]["seconds"] for result in results[22:])
    ours = sum(result["ours"]["resident"]["seconds"] for result in results[22:])
    assert re.search(f"Resident, total of 22: .* {theirs / ours:.2f}x; 22 wholly", text)


def test_a_share_of_tpcds(tmp_path):
    # At this scale Q12 divides by zero, in Polars too.
    numbers = random.Random(0).sample([number for number in range(1, 100) if number != 12], 8)
    names = [f"Q{number}" for number in sorted(numbers)]
    options = ["--suite=tpcds", "--scale-factor=0.01", "--states=first"]
    results, _ = bench(tmp_path, *options, f"--only=^({'|'.join(names)})$")
    assert [result["case"] for result in results] == names
    assert on_gpu(results) == names


def test_h2o(tmp_path):
    results, _ = bench(tmp_path, "--suite=h2o", "--rows=30000", "--plot", tmp_path / "a.png")
    assert len(on_gpu(results)) == 2 * 15
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_script_of_sql_imports_arrowmetal_on_one_side_and_gives_its_reason(tmp_path):
    (tmp_path / "names.sql").write_text("select normalize(n_name, NFC) from nation")
    (tmp_path / "sitecustomize.py").write_text(
        "import atexit, sys\n"
        "@atexit.register\n"
        "def note():\n"
        "    if sys.argv[0].endswith('script.py'):\n"
        "        names = {'arrowmetal', 'arrowmetal.bench', 'duckdb'} & set(sys.modules)\n"
        "        print(sorted(names), file=open(__file__ + '.txt', 'a'), flush=True)\n"
    )
    path = os.pathsep.join([str(tmp_path), *sys.path])
    options = ["--suite=tpch", "--scale-factor=0.001", "--states=script", "--queries", tmp_path]
    (whole, inside), text = bench(tmp_path, *options, PYTHONPATH=path)
    assert (tmp_path / "sitecustomize.py.txt").read_text().splitlines() == ["[]", "['arrowmetal']"]
    assert 0 < inside["ours"]["collect"]["seconds"] < whole["ours"]["script"]["seconds"]
    assert whole["place"] != "GPU"
    assert whole["reason"] in text


def test_rows_that_tie_may_differ_and_no_others(tmp_path):
    paths = {"t": tmp_path / "t.parquet"}
    table = pl.DataFrame({"k": [1, 1, 2, 2, 2, 3], "v": [1.0, 2, 3, 4, 5, 6]})
    table.write_parquet(paths["t"])
    (tmp_path / "a.sql").write_text("select k, v from t order by k limit 3;\n")
    [case] = tpc.suite("tpch", 1, paths, tmp_path, in_memory=False).cases
    case.check(table[[1, 0, 4]], table[:3])
    wrong = [table[rows] for rows in ([0, 2, 1], [0, 0, 2], [0, 1, 5], [0, 1])]
    for ours in [*wrong, table[:3].with_columns(pl.col("v").reverse())]:
        with pytest.raises(WrongAnswer):
            case.check(ours, table[:3])


def test_an_option_of_another_suite_is_refused():
    done = python("-m", "arrowmetal.bench", "--suite=h2o", "--money=float")
    assert (done.returncode, "--suite h2o takes no --money" in done.stderr) == (2, True)


def test_the_check_notices_order_values_and_types():
    theirs = pl.DataFrame({"k": [1, 2], "v": [1.0, 2.0]})
    check_rows(theirs.reverse().with_columns(pl.col("v") + 1e-12), theirs, in_order=False)
    for ours, in_order in [
        (theirs.reverse(), True),
        (theirs.with_columns(pl.col("v").reverse()), False),
        (theirs.with_columns(pl.col("v") + 1e-7), False),
        (theirs.cast({"k": pl.Int32}), False),
    ]:
        with pytest.raises(WrongAnswer):
            check_rows(ours, theirs, in_order)
