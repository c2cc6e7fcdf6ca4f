"""Queries of frames: the benchmark's own, and others at each size, on which the GPU can lose."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import polars as pl

from arrowmetal.bench import data
from arrowmetal.bench.checks import check_rows, check_sorted
from arrowmetal.bench.plans import join_sides
from arrowmetal.bench.queries import query_cases
from arrowmetal.bench.suites.run import Case, Hold, Suite

_SIZES = [1_000, 10_000, 100_000, 300_000, 1_000_000, 3_000_000, 10_000_000]


def gains(rows: int) -> Suite:
    def query(
        make: Callable[..., pl.LazyFrame], frame: Callable[[], pl.DataFrame], hold: Hold
    ) -> pl.LazyFrame:
        return make(hold(frame()))

    def join(hold: Hold) -> pl.LazyFrame:
        return hold(facts()).join(hold(lookup()), "k")

    facts, lookup = map(cache, join_sides(rows))
    plain = [case for case in query_cases(rows) if case.plain is None]
    cases = [Case(c.name, partial(query, c.polars, cache(c.frame)), c.check) for c in plain]
    cases.append(Case("inner join to rows/50 keys", join, partial(check_sorted, by=[])))
    return Suite(rows, cases)


def losses(max_rows: int) -> Suite:
    def query(name: str, rows: int, hold: Hold) -> pl.LazyFrame:
        return dict(_queries(hold(_frame(rows))))[name]

    check = partial(check_rows, in_order=False)
    cases = [
        Case(f"{name}, {rows:,} rows", partial(query, name, rows), check)
        for rows in [*(size for size in _SIZES if size < max_rows), max_rows]
        for name, _ in _queries(pl.LazyFrame())
    ]
    return Suite(max_rows, cases)


@cache
def _frame(rows: int) -> pl.DataFrame:
    frame = data.frame(["v", "f", "k5", "k1000", "k100000"], rows)
    frame = frame.with_columns(t=pl.int_range(rows), day=pl.col("k100000").cast(pl.Date))
    labels = pl.Series("s", [f"the label of row {row}" for row in range(1_000)])
    return frame.with_columns(labels.gather(frame["k1000"]))


def _queries(lf: pl.LazyFrame) -> Iterator[tuple[str, pl.LazyFrame]]:
    v, f, few, many = map(pl.col, ["v", "f", "k5", "k100000"])
    small = pl.LazyFrame({"k1000": pl.int_range(0, 1_000, 10, dtype=pl.Int32, eager=True), "w": 1})
    yield "sum", lf.select(v.sum())
    yield "arithmetic", lf.select(v * 2 + 1)
    yield "filter, few kept", lf.filter(f < 0.001).select(v, f)
    yield "filter, then head", lf.filter(few == 1).select(v).head(10)
    yield "year, then count", lf.select((pl.col("day").dt.year() == 2000).sum())
    yield "contains", lf.select(pl.col("s").str.contains("row 99", literal=True).sum())
    yield "median", lf.select(f.median())
    yield "n_unique", lf.select(many.n_unique())
    yield "three aggregates by 5 keys", lf.group_by(few).agg(v.max(), f.mean(), pl.len())
    yield "std by 100,000 keys", lf.group_by(many).agg(f.std())
    yield "count by long strings", lf.group_by("s").len()
    yield "sum by a key in order", lf.group_by(pl.col("t") // 100).agg(v.sum())
    yield "filter, group, top 10", lf.filter(f < 0.1).group_by(many).agg(v.sum()).top_k(10, by=v)
    yield "sort of a column in order", lf.select("t", v).sort("t")
    yield "sort by 5 keys", lf.select(few, v).sort(few, maintain_order=True)
    yield "join to 100 rows", lf.select("k1000", v).join(small, "k1000")
    yield "cum_sum", lf.select(v.cum_sum())
    yield "max over 1,000 keys", lf.select(v - v.max().over("k1000"))
    yield "group, then a function in Polars", lf.group_by(many).agg(v.sum()).select(v.sin())
