"""The expression cases, whose targets are for resident columns."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import polars as pl

import arrowmetal as am
from arrowmetal.bench import data
from arrowmetal.bench.checks import check_close, check_equal
from arrowmetal.bench.queries import Columns, QueryCase

_LITERAL = "special requests"
_REGEX = r"^(bold|final) [a-z]+ly .*(accounts|deposits)"


def expression_cases(rows: int) -> list[QueryCase]:
    def case(
        name: str,
        columns: list[str],
        resident: Callable[[Columns], Mapping[str, object]],
        polars: Callable[[pl.LazyFrame], pl.LazyFrame],
        target: float,
        check: Callable[[pl.DataFrame, pl.DataFrame], None] = check_equal,
    ) -> QueryCase:
        def cold(frame: pl.DataFrame) -> pl.DataFrame:
            with am.batch():
                return am.to_polars(resident(am.from_polars(frame)))

        frame = partial(data.frame, columns, rows)
        return QueryCase(
            name, frame, cold, resident, lambda df: polars(df.lazy()), check, target, "resident"
        )

    charge = am.filter(am.col("h") < 0.5).sum(_charge(am.col))
    revenue = (am.col("price") * am.col("quantity")).sum()
    return [
        case(
            "six Float64 operators, filter and sum",
            ["f", "g", "h"],
            lambda columns: {"sum": am.query(columns, charge)},
            lambda lf: lf.filter(pl.col("h") < 0.5).select(sum=_charge(pl.col).sum()),
            12 if am.device_info()["profile"] == "apple" else 25,
            check_close,
        ),
        case(
            "literal contains",
            ["text"],
            lambda columns: {"text": columns["text"].str_contains(_LITERAL)},
            lambda lf: lf.select(pl.col("text").str.contains(_LITERAL, literal=True)),
            30,
        ),
        case(
            "regular expression",
            ["text"],
            lambda columns: {"text": columns["text"].str_matches(_REGEX)},
            lambda lf: lf.select(pl.col("text").str.contains(_REGEX)),
            15,
        ),
        # Polars rounds a product to the larger scale, so only a whole factor gives the same answer.
        case(
            "decimal product and sum",
            ["price", "quantity"],
            lambda columns: {"sum": am.query(columns, revenue)},
            lambda lf: lf.select(sum=(pl.col("price") * pl.col("quantity")).sum()),
            25,
        ),
    ]


def _charge(col: Callable[[str], Any]) -> Any:
    """Six operators, written once for both libraries."""
    f, g, h = col("f"), col("g"), col("h")
    return f * (1 - g) * (1 + h) + g * h
