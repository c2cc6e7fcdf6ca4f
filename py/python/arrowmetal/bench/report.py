"""The results as text tables, and as JSON."""

import dataclasses
import json
from collections.abc import Callable

import polars as pl

import arrowmetal as am
from arrowmetal._commands.common import describe_adapter
from arrowmetal.bench.results import Result, Settings, State, Table, Timing

_MISSING = "-"

_Cell = Callable[[Result], str]


def _ms(timing: Timing | None, cpu: bool = False) -> str:
    if timing is None:
        return _MISSING
    return f"{timing.cpu_seconds * 1e3:,.0f}" if cpu else f"{timing.seconds * 1e3:,.2f}"


def _ours(state: State, cpu: bool = False) -> _Cell:
    return lambda result: _ms(result.ours.get(state), cpu)


def _speedup(state: State) -> _Cell:
    return lambda result: f"{ratio:.2f}x" if (ratio := result.speedup(state)) else _MISSING


def _metric(result: Result) -> str:
    metric = result.metric
    return f"{metric.value:,.2f} {metric.unit}".replace(" x", "x") if metric else _MISSING


_POLARS: list[tuple[str, _Cell]] = [
    ("Polars", lambda result: _ms(result.peer)),
    ("cpu", lambda result: _ms(result.peer, cpu=True)),
    ("engine", lambda result: (result.peer_name or _MISSING).rpartition(" ")[2]),
]
_STATES: dict[State, str] = {
    "script": "Script",
    "collect": "Script, in collect",
    "first": "First sight",
    "cold": "Cold",
    "resident": "Resident",
}
_WORST = 5


def _timed(state: State, title: str = "") -> list[tuple[str, _Cell]]:
    times = [(title or state, _ours(state)), ("cpu", _ours(state, cpu=True))]
    return [*times, ("faster", _speedup(state))]


_COLD, _RESIDENT, _MEASURED = _timed("cold"), _timed("resident"), ("measured", _metric)
_PLACE: tuple[str, _Cell] = ("on", lambda result: result.place or _MISSING)

TABLES: dict[Table, tuple[str, list[tuple[str, _Cell]]]] = {
    "queries": ("Queries", [*_POLARS, *_RESIDENT, *_COLD]),
    "variants": ("Variants (Polars: one run)", [*_POLARS, *_COLD, *_RESIDENT[:2], _MEASURED]),
    "expressions": ("Expressions and plans", [*_POLARS, *_COLD, *_RESIDENT]),
    "kernels": ("Kernels", [("PyTorch", _POLARS[0][1]), *_RESIDENT[:2], _MEASURED]),
    **{s: (title, [*_POLARS[:2], *_timed(s, "engine"), _PLACE]) for s, title in _STATES.items()},
}

_LEGEND = """\
Times are in ms; cpu is the CPU time of the figure to its left, over all threads.
cold: Polars frame or file in, frame out, with nothing kept from before.
resident: the input's columns are on the device; without --suite, so is the result."""


def headline(settings: Settings) -> str:
    return (
        f"arrowmetal {am.version()} on {describe_adapter(am.device_info())}\n"
        f"{settings.rows:,} rows, median of {settings.runs}; "
        f"Polars {pl.__version__} on {pl.thread_pool_size()} threads"
    )


def summary(result: Result) -> str:
    """A line for a run in progress."""
    timings = [*result.ours.items(), *([(result.peer_name, result.peer)] if result.peer else [])]
    parts = [f"{name} {_ms(timing)} ms" for name, timing in timings]
    return "    " + "; ".join([*parts, *([f"FAILED: {result.error}"] if result.error else [])])


def text(settings: Settings, results: list[Result]) -> str:
    sections = [f"{r.case}: GPU time by kernel\n{r.profile}" for r in results if r.profile]
    sections.append(headline(settings))
    for table, (title, columns) in TABLES.items():
        if rows := [result for result in results if result.table == table]:
            sections.append(_table([(title, lambda result: result.case), *columns], rows))
        if table in _STATES and (totals := _totals(table, rows)):
            sections[-1] += "\n" + totals
    failures = [f"FAILED {result.case}: {result.error}" for result in results if result.error]
    if not settings.peers:
        outcome = "The answers are UNCHECKED (--no-peers)."
    else:
        checked = [result.checked for result in results]
        outcome = f"{sum(checked)} of {len(checked)} answers checked and right."
    return "\n\n".join([*sections, _LEGEND, "\n".join([*failures, outcome])])


def _totals(state: State, results: list[Result]) -> str:
    """The ratio of the totals, and the worst losses, of the right answers."""
    right = [result for result in results if result.checked]
    times = [(r.ours[state].seconds, r.peer.seconds, r.case) for r in right if r.peer]
    if not times:
        return ""
    ours, theirs = sum(time[0] for time in times), sum(time[1] for time in times)
    losses = sorted((time for time in times if time[0] > time[1]), key=lambda t: t[1] / t[0])
    worst = [f"{q} {a / b - 1:+.0%} ({(a - b) * 1e3:+,.1f} ms)" for a, b, q in losses[:_WORST]]
    return (
        f"{_STATES[state]}, total of {len(times)}: Polars {theirs * 1e3:,.0f} ms, "
        f"engine {ours * 1e3:,.0f} ms, {theirs / ours:.2f}x; "
        f"{sum(result.place == 'GPU' for result in results)} wholly on the GPU\n"
        f"{len(losses)} slower than Polars{': ' * bool(worst)}{', '.join(worst)}"
    )


def _table(columns: list[tuple[str, _Cell]], results: list[Result]) -> str:
    rows = [[title for title, _ in columns], *([cell(r) for _, cell in columns] for r in results)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:]), reason or ""]
        ).rstrip()
        for row, reason in zip(rows, [None, *(result.reason for result in results)], strict=True)
    )


def as_json(settings: Settings, results: list[Result]) -> str:
    document = {
        "version": am.version(),
        "device": am.device_info(),
        "polars": {"version": pl.__version__, "threads": pl.thread_pool_size()},
        "settings": dataclasses.asdict(settings),
        "stats": am.stats(),
        "results": [dataclasses.asdict(result) for result in results],
    }
    return json.dumps(document, indent=2) + "\n"
