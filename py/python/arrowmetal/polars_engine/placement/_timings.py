"""How long Polars has taken over the very same query, which the model can underrate severalfold."""

import math
from collections import defaultdict
from dataclasses import dataclass

from arrowmetal.polars_engine._files import Files
from arrowmetal.polars_engine._ir import Plan
from arrowmetal.polars_engine._versions import series_handle

# One run may be slow for a passing reason, such as files that are not yet in the page cache.
_FEWEST_RUNS = 2
_MOST_REMEMBERED = 4_096


@dataclass
class Timing:
    _runs: int = 0
    _least: float = math.inf

    def note(self, seconds: float) -> None:
        self._runs, self._least = self._runs + 1, min(self._least, seconds)

    @property
    def seconds(self) -> float:
        """Of its quickest run, or 0 if there have been too few."""
        return self._least if self._runs >= _FEWEST_RUNS else 0


TIMINGS: defaultdict[object, Timing] = defaultdict(Timing)


def timing_of(plan: Plan, files: list[Files]) -> Timing:
    """Other literals or other data could take Polars far less time, so they count apart."""
    if len(TIMINGS) > _MOST_REMEMBERED:
        TIMINGS.clear()
    frames = (own.frame for own in plan.nodes.values() if own.kind == "DataFrameScan")
    held = ((own.height, series_handle(own.to_series())) for own in frames if own.width)
    return TIMINGS[hash((plan.text, *held, *(own.likely_bytes for own in files)))]
