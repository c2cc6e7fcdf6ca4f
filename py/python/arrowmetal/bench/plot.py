"""The results as a chart: a group of bars for each case, on a logarithmic time axis."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from arrowmetal.bench.report import TABLES, headline
from arrowmetal.bench.results import Result, Settings, Timing

_COLOURS = {
    "Polars": "#9aa0a6",
    "PyTorch": "#5f6368",
    "arrowmetal, cold": "#1a73e8",
    "arrowmetal, script": "#a142f4",
    "arrowmetal, collect": "#d93025",
    "arrowmetal, first": "#188038",
    "arrowmetal, resident": "#f29900",
}
_BAR_HEIGHT = 0.27
_INCHES_PER_CASE = 0.48


def plot(settings: Settings, results: list[Result], path: Path, by_table: bool) -> None:
    """With `by_table`, each table has a panel, side by side."""
    results = [result for result in results if result.ours and not result.error]
    panels: dict[str, list[Result]] = {} if by_table and results else {"": []}
    for result in results:
        panels.setdefault(TABLES[result.table][0] if by_table else "", []).append(result)
    height = 1.8 + _INCHES_PER_CASE * max(map(len, panels.values()))
    figure = Figure(figsize=(max(11, 5 * len(panels)), height), layout="constrained")
    for at, (title, panel) in enumerate(panels.items(), 1):
        _draw(figure.add_subplot(1, len(panels), at, title=title), panel)
    labels = {label for result in results for label, *_ in _bars(result)}
    legend = [
        Patch(color=colour, label=label) for label, colour in _COLOURS.items() if label in labels
    ]
    figure.legend(handles=legend, loc="outside lower center", ncols=len(_COLOURS))
    unchecked = "" if settings.peers else "; answers unchecked"
    figure.suptitle(headline(settings) + unchecked, fontsize=10)
    figure.savefig(path, dpi=130)


def _draw(axes: Axes, results: list[Result]) -> None:
    for row, result in enumerate(results):
        bars = _bars(result)
        for slot, (label, timing, speedup) in enumerate(bars):
            position = row + (slot - (len(bars) - 1) / 2) * _BAR_HEIGHT
            milliseconds = timing.seconds * 1e3
            bar = axes.barh(position, milliseconds, _BAR_HEIGHT, color=_COLOURS[label])
            note = f"{milliseconds:,.2f} ms" + (f"  ({speedup:.2f}x)" if speedup else "")
            axes.bar_label(bar, [note], padding=3, fontsize=7)
    axes.set_yticks(range(len(results)), [result.case for result in results], fontsize=9)
    axes.set(xscale="log", xmargin=0.25, ylim=(len(results) - 0.4, -0.6))
    axes.set_xlabel("ms, shorter is better (in brackets: the peer's time over ours)")
    axes.spines[["top", "right"]].set_visible(False)


def _bars(result: Result) -> list[tuple[str, Timing, float | None]]:
    peer = "PyTorch" if result.table == "kernels" else "Polars"
    bars: list[tuple[str, Timing, float | None]] = (
        [(peer, result.peer, None)] if result.peer else []
    )
    return bars + [
        (f"arrowmetal, {state}", timing, result.speedup(state))
        for state, timing in result.ours.items()
    ]
