"""The query cases. Each is written three times: cold, resident, and in Polars."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import polars as pl

import arrowmetal as am
from arrowmetal.bench import data
from arrowmetal.bench.checks import check_equal, check_groups, check_sorted
from arrowmetal.bench.file_load import load
from arrowmetal.bench.results import Table
from arrowmetal.polars_bridge import FrameMethods

Columns: TypeAlias = dict[str, am.MetalArray]


@dataclass(frozen=True)
class QueryCase:
    name: str
    frame: Callable[[], pl.DataFrame]
    cold: Callable[[pl.DataFrame], pl.DataFrame]
    resident: Callable[[Columns], Mapping[str, object]]
    polars: Callable[[pl.DataFrame], pl.LazyFrame]
    check: Callable[[pl.DataFrame, pl.DataFrame], None]
    table: Table = "queries"
    plain: str | None = None
    """The case of which this one is a variant."""


# Name, keys, values and aggregate.
_GROUP_BYS = [
    ("sum by 200 keys", ["k200"], "v", "sum"),
    ("sum by 1,000 keys", ["k1000"], "v", "sum"),
    ("sum by 100,000 keys", ["k100000"], "v", "sum"),
    ("sum by 1M keys", ["k1000000"], "v", "sum"),
    ("mean by two keys", ["k200", "k1000"], "f", "mean"),
]
_WIDE_SUM_ROWS_PER_GROUP = 5
_TOP = 100


def query_cases(rows: int, parquet: Path | None = None) -> list[QueryCase]:
    wide_key = f"k{max(1, rows // _WIDE_SUM_ROWS_PER_GROUP)}"
    return [
        _sum(rows),
        _filtered_sum(rows),
        _top(rows),
        *(_group_by(rows, *spec) for spec in _GROUP_BYS),
        _sort(rows, "sort f", ["f"], ["f"]),
        _sort(rows, "sort three columns by v", ["k1000", "v", "f"], ["v"]),
        _sort(rows, "sort three columns by two keys", ["k200", "k1000", "v"], ["k200", "k1000"]),
        _unique(rows, ["k200", "k1000"]),
        _group_by(rows, "sum of 1e-300..1e300 in rows/5 groups", [wide_key], "wide", "sum"),
        *(_parquet(parquet) if parquet else []),
        *(
            _variant(_group_by(rows, *spec), spec[1], variant)
            for spec in _GROUP_BYS
            for variant in data.VARIANTS
        ),
    ]


def _gpu(frame: pl.DataFrame) -> FrameMethods:
    """`frame.arrowmetal`, which a type checker cannot see."""
    methods: FrameMethods = frame.arrowmetal  # type: ignore[attr-defined]
    return methods


def _sum(rows: int) -> QueryCase:
    return QueryCase(
        "sum of v",
        partial(data.frame, ["v"], rows),
        cold=lambda df: pl.DataFrame({"v": df["v"].arrowmetal.sum()}),  # type: ignore[attr-defined]
        resident=lambda columns: {"v": columns["v"].sum()},
        polars=lambda df: df.lazy().sum(),
        check=check_equal,
    )


def _filtered_sum(rows: int) -> QueryCase:
    def resident(columns: Columns) -> dict[str, int]:
        return {"v": columns["v"].filter(columns["k200"] < 100).sum() or 0}

    def cold(df: pl.DataFrame) -> pl.DataFrame:
        with am.batch():
            return pl.DataFrame(resident(_gpu(df).to_metal()))

    return QueryCase(
        "filter on a key, then sum",
        partial(data.frame, ["k200", "v"], rows),
        cold,
        resident,
        polars=lambda df: df.lazy().filter(pl.col("k200") < 100).select(pl.sum("v")),
        check=check_equal,
    )


def _top(rows: int) -> QueryCase:
    return QueryCase(
        f"top {_TOP} by f, two columns",
        partial(data.frame, ["f", "v"], rows),
        cold=lambda df: _gpu(df).top_k(_TOP, by="f"),
        resident=lambda columns: _take(columns, columns["f"].top_k(_TOP)),
        polars=lambda df: df.lazy().top_k(_TOP, by="f"),
        check=lambda ours, theirs: check_equal(ours, theirs.sort("f", descending=True)),
    )


def _group_by(rows: int, name: str, keys: list[str], value: str, how: str) -> QueryCase:
    def resident(columns: Columns) -> Columns:
        groups = am.group_by([columns[key] for key in keys])
        results = [*groups.device_keys(), *groups.agg_many([(how, columns[value])])]
        return dict(zip([*keys, value], results, strict=True))

    return QueryCase(
        name,
        partial(data.frame, [*keys, value], rows),
        cold=lambda df: _gpu(df).group_by(keys).agg({value: (value, how)}),
        resident=resident,
        polars=lambda df: df.lazy().group_by(keys).agg(getattr(pl.col(value), how)()),
        check=partial(check_groups, keys=len(keys)),
    )


def _variant(plain: QueryCase, keys: list[str], variant: str) -> QueryCase:
    return replace(
        plain,
        name=f"{plain.name}, {variant}",
        frame=lambda: data.VARIANTS[variant](plain.frame(), keys),
        table="variants",
        plain=plain.name,
    )


def _sort(rows: int, name: str, names: list[str], by: list[str]) -> QueryCase:
    def resident(columns: Columns) -> Columns:
        if len(names) == 1:
            return {name: column.sort() for name, column in columns.items()}
        return _take(columns, am.lexsort_indices([columns[key] for key in by]))

    return QueryCase(
        name,
        partial(data.frame, names, rows),
        cold=lambda df: _gpu(df).sort(by),
        resident=resident,
        polars=lambda df: df.lazy().sort(by),
        check=partial(check_sorted, by=by),
    )


def _unique(rows: int, keys: list[str]) -> QueryCase:
    def resident(columns: Columns) -> Columns:
        return dict(zip(keys, am.group_by(list(columns.values())).device_keys(), strict=True))

    return QueryCase(
        "unique over two keys",
        partial(data.frame, keys, rows),
        cold=lambda df: _gpu(df).group_by(keys).keys(),
        resident=resident,
        polars=lambda df: df.lazy().unique(),
        check=partial(check_groups, keys=len(keys)),
    )


def _parquet(path: Path) -> list[QueryCase]:
    frame, query = load(path)
    name = f"parquet: {path.name}, {frame.height:,} rows"
    in_memory = QueryCase(
        f"{name}, in memory",
        lambda: frame,
        query.cold,
        query.on_gpu,
        query.in_polars,
        partial(query.check, frame),
    )
    read = replace(
        in_memory,
        name=f"{name}, read",
        cold=lambda _: query.from_file(path),
        polars=lambda _: query.in_polars(query.scan(path)),
    )
    return [in_memory, read]


def _take(columns: Columns, indices: am.MetalArray) -> Columns:
    return {name: column.take(indices) for name, column in columns.items()}
