"""The results as a chart: a group of bars for each case, on a logarithmic time axis."""

from pathlib import Path

from matplotlib.figure import Figure

from arrowmetal.bench.report import headline
from arrowmetal.bench.results import Result, Settings, Timing

_COLOURS = {
    "Polars": "#9aa0a6",
    "PyTorch": "#5f6368",
    "arrowmetal, cold": "#1a73e8",
    "arrowmetal, resident": "#f29900",
}
_BAR_HEIGHT = 0.27
_INCHES_PER_CASE = 0.48


def plot(settings: Settings, results: list[Result], path: Path) -> None:
    results = [result for result in results if not result.error]
    figure = Figure(figsize=(11, 1.8 + _INCHES_PER_CASE * len(results)), layout="constrained")
    axes = figure.subplots()
    legend = {}
    for row, result in enumerate(results):
        bars = _bars(result)
        for slot, (label, timing, speedup) in enumerate(bars):
            position = row + (slot - (len(bars) - 1) / 2) * _BAR_HEIGHT
            milliseconds = timing.seconds * 1e3
            bar = axes.barh(position, milliseconds, _BAR_HEIGHT, color=_COLOURS[label])
            note = f"{milliseconds:,.2f} ms" + (f"  ({speedup:.2f}x)" if speedup else "")
            axes.bar_label(bar, [note], padding=3, fontsize=7)
            legend[label] = bar.patches[0]
    axes.set_yticks(range(len(results)), [result.case for result in results], fontsize=9)
    axes.set(xscale="log", xmargin=0.15, ylim=(len(results) - 0.4, -0.6))
    axes.set_xlabel("milliseconds, shorter is better (in brackets: the peer's time over ours)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=len(_COLOURS))
    unchecked = "" if settings.peers else "; answers unchecked"
    figure.suptitle(headline(settings) + unchecked, fontsize=10)
    figure.savefig(path, dpi=130)


def _bars(result: Result) -> list[tuple[str, Timing, float | None]]:
    peer = "PyTorch" if result.table == "kernels" else "Polars"
    bars: list[tuple[str, Timing, float | None]] = (
        [(peer, result.peer, None)] if result.peer else []
    )
    return bars + [
        (f"arrowmetal, {state}", timing, result.speedup(state))
        for state, timing in result.ours.items()
        if state != "first"
    ]
