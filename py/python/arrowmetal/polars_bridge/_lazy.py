"""`LazyFrame.arrowmetal`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import polars as pl

from arrowmetal._native import InvalidInputError
from arrowmetal.columns._query import parse, run
from arrowmetal.expressions import Query
from arrowmetal.polars_bridge._common import describe_device
from arrowmetal.polars_bridge._convert import to_polars


class LazyMethods:
    """Polars runs the plan, and hands its result to the GPU."""

    def __init__(self, plan: pl.LazyFrame) -> None:
        self._plan = plan

    def collect_gpu(
        self,
        q: Query | str | Callable[[pl.DataFrame], object] | None = None,
        *,
        engine: object = "auto",
        **collect_kwargs: Any,
    ) -> Any:
        """Collects, and returns the frame, `q(frame)` for a callable, or a query's result."""
        if engine != "auto":  # The default, which older Polars does not know by this name.
            collect_kwargs["engine"] = engine
        if q is None:
            return self._plan.collect(**collect_kwargs)
        if collect_kwargs.get("background"):
            raise InvalidInputError(
                "collect_gpu needs the frame for q, so it takes no background=True"
            )
        if callable(q):
            return q(self._plan.collect(**collect_kwargs))
        parsed = parse(q)  # Before the plan runs, which may take long.
        return run(self._plan.collect(**collect_kwargs), parsed, to_polars)

    def device(self) -> str:
        """The library's version and the adapter's name."""
        return describe_device()
