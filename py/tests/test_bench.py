"""`python -m arrowmetal.bench`."""

import json
import sys
from pathlib import Path

import polars as pl
import pytest

import arrowmetal as am
from arrowmetal.bench.__main__ import main
from arrowmetal.bench.checks import WrongAnswer, check_close, check_groups, check_sorted
from support import python


def bench(monkeypatch: pytest.MonkeyPatch, *arguments: object) -> int:
    monkeypatch.setattr(sys, "argv", ["bench", "--rows=700", "--runs=1", *map(str, arguments)])
    return main()


def test_every_case_is_right(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    parquet, report, plot = (tmp_path / name for name in ("a.parquet", "a.json", "a.png"))
    pl.DataFrame({"k": [1, 1, 2], "x": [0.5, 1.5, 2.5]}).write_parquet(parquet)
    assert bench(monkeypatch, "--parquet", parquet, "--json", report, "--plot", plot) == 0
    results = {result["case"]: result for result in json.loads(report.read_text())["results"]}
    assert all(result["checked"] for result in results.values())
    assert set(results["sort f"]["ours"]) == {"cold", "resident"}
    plain, variant = (results[f"sum by 1M keys{suffix}"] for suffix in ("", ", hot key"))
    ratio = variant["ours"]["resident"]["seconds"] / plain["ours"]["resident"]["seconds"]
    assert variant["metric"] == {"value": pytest.approx(ratio), "unit": "x plain"}
    assert results["kernel: upload"]["metric"]["unit"] == "GB/s"
    tables = [result["table"] for result in (plain, variant, results["regular expression"])]
    assert tables == ["queries", "variants", "expressions"]
    assert {f"parquet: a.parquet, 3 rows, {source}" for source in ("in memory", "read")} <= set(
        results
    )
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_tuning_run_profiles_and_says_that_it_is_unchecked() -> None:
    options = ["--rows=500", "--runs=1", "--only=kernel: sum", "--no-peers", "--profile"]
    done = python("-m", "arrowmetal.bench", *options)
    assert done.returncode == 0, done.stderr
    assert "[1/1] kernel: sum of Int64" in done.stderr
    assert "UNCHECKED" in done.stdout
    assert "GPU time by kernel" in done.stdout


def test_a_wrong_answer_fails_the_run(
    monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setattr(am.MetalArray, "sum", lambda self: 1)
    assert bench(monkeypatch, "--only=then sum|kernel: sum") == 1
    assert capsys.readouterr().out.count("wrong answer") == 2


def test_a_pattern_that_matches_nothing_lists_the_cases(monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(am.ArrowMetalError, match="sort f"):
        bench(monkeypatch, "--only=nothing")


@pytest.mark.parametrize("values", [[2.0, 1.0], [1.0, 2.000001], [1.0, None]])
def test_checks_notice_values_that_differ_or_change_rows(values: list[float | None]) -> None:
    theirs = pl.DataFrame({"k": [1, 2], "v": [1.0, 2.0]})
    ours = pl.DataFrame({"k": [1, 2], "v": values})
    with pytest.raises(WrongAnswer):
        check_groups(ours, theirs, keys=1)
    with pytest.raises(WrongAnswer):
        check_sorted(ours, theirs, by=["k"])
    with pytest.raises(WrongAnswer):
        check_close(ours[1:, "v":], theirs[1:, "v":])


def test_the_streaming_cases_are_right() -> None:
    options = ["--rows=50000", "--runs=1"]
    done = python("-m", "arrowmetal.bench.streaming", *options, ARROWMETAL_MAX_BINDING="")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("x faster") == 3


@pytest.mark.parametrize(("part", "cases"), [("gains", 14), ("losses", 19)])
def test_the_engine_cases_run(part, cases):
    done = python("-m", "arrowmetal.bench.engine", part, "--rows=500", "--runs=1")
    assert done.returncode == 0, done.stderr
    assert f"{2 * cases} of {2 * cases} answers checked and right" in done.stdout


def test_the_parquet_cases_are_right():
    done = python("-m", "arrowmetal.bench.parquet", "--rows=2000", "--runs=1")
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count("x faster"), done.stdout.count("GB/s")) == (5, 2)
