"""`pytest -p arrowmetal.testing.plugin`: every `collect` that names no engine uses the GPU."""

import re
from collections import Counter
from functools import wraps
from typing import Any

import polars as pl
import pytest

from arrowmetal.polars_engine import MetalEngine, MetalPlanReport
from arrowmetal.polars_engine._ir import POLARS_FAILURES, DeclinedError, Plan
from arrowmetal.polars_engine._types import check_carried

_WHOLE, _PART, _NONE = "ran wholly on the GPU", "ran partly on the GPU", "ran on Polars"
_RAISED, _IDLE, _OTHER_TYPES = "raised", "computed nothing", "read other types"
_IDLE_KINDS = {"Scan", "PythonScan", "DataFrameScan", "SimpleProjection", "Slice", "Union", "Cache"}

_PLANS: Counter[str] = Counter()
_REASONS: Counter[str] = Counter()


def pytest_addoption(parser: pytest.Parser) -> None:
    what = "how many of the commonest reasons for declining to print (default: 10)"
    parser.addoption("--arrowmetal-reasons", type=int, default=10, metavar="N", help=what)


def pytest_configure(config: pytest.Config) -> None:
    plain: Any = pl.LazyFrame.collect

    @wraps(plain)
    def collect(lf: pl.LazyFrame, **options: Any) -> Any:
        # Polars implements its eager methods with `collect`.
        is_eager = "optimizations" in options and options["optimizations"]._pyoptflags.eager
        if is_eager or options.get("engine", "auto") != "auto" or options.get("background"):
            return plain(lf, **options)
        engine = MetalEngine(shapes="all", min_rows=0)
        try:
            frame = plain(lf, **options | {"engine": engine})
        except POLARS_FAILURES:
            _PLANS[_RAISED] += 1
            raise
        if engine.last_report:
            _count(lf, engine.last_report)
        return frame

    patch = pytest.MonkeyPatch()
    patch.setattr(pl.LazyFrame, "collect", collect)
    config.add_cleanup(patch.undo)


def _count(lf: pl.LazyFrame, report: MetalPlanReport) -> None:
    reasons = report.fallbacks
    is_idle = {kind for _, kind in report.walked} <= _IDLE_KINDS
    if is_idle or not (reasons or report.ran_on_metal):
        _PLANS[_IDLE] += 1
    elif not _reads_flat_types(lf):
        _PLANS[_OTHER_TYPES] += 1
    else:
        _PLANS[_WHOLE if not reasons else _PART if report.ran_on_metal else _NONE] += 1
        _REASONS.update({re.sub(r"#\d+", "", reason, count=1) for reason in reasons})


def _reads_flat_types(lf: pl.LazyFrame) -> bool:
    """Lists and structs can be carried, but not computed on."""
    plan = Plan.of(lf)
    leaves = (node for node in plan.root.walk() if not node.inputs)
    types = [dtype for node in leaves for dtype in plan.schema(node).values()]
    try:
        for dtype in types:
            check_carried(dtype)
    except DeclinedError:
        return False
    return not any(dtype.is_nested() for dtype in types)


def pytest_sessionfinish(session: pytest.Session) -> None:
    if (output := getattr(session.config, "workeroutput", None)) is not None:
        output["arrowmetal"] = dict(_PLANS), dict(_REASONS)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """Adds up the workers of pytest-xdist."""
    plans, reasons = getattr(node, "workeroutput", {}).get("arrowmetal", ({}, {}))
    _PLANS.update(plans)
    _REASONS.update(reasons)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    write, config = terminalreporter.write_line, terminalreporter.config
    terminalreporter.section("arrowmetal")
    computing = sum(_PLANS[outcome] for outcome in (_WHOLE, _PART, _NONE))
    write(f"{_PLANS.total():,} plans, of which {computing:,} computed over supported types:")
    for outcome in (_WHOLE, _PART, _NONE):
        write(f"{_PLANS[outcome]:>8,} {outcome} ({_PLANS[outcome] / max(computing, 1):.1%})")
    write("The others:")
    for outcome in (_IDLE, _OTHER_TYPES, _RAISED):
        write(f"{_PLANS[outcome]:>8,} {outcome}")
    if reasons := _REASONS.most_common(config.getoption("arrowmetal_reasons")):
        write("The commonest reasons:")
        for reason, count in reasons:
            write(f"{count:>8,} {reason}")
