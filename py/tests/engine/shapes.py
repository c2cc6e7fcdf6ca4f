"""The grid's plans, each with the dtypes on which it must run wholly on the GPU."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import polars as pl

from engine.frames import (
    CATEGORIES,
    DATETIMES,
    DECIMALS,
    DURATIONS,
    ENUM,
    FLOATS,
    INTEGERS,
    NESTED,
    SIGNED,
    WORDS,
    ZONED,
    beside,
)

PLAIN = [*INTEGERS, *FLOATS]
NUMBERS = [*PLAIN, *DECIMALS]
CALENDAR = [pl.Date, *DATETIMES]
TIMES = [*CALENDAR, ZONED, *DURATIONS, pl.Time]
TEXT, BOOLEAN = [pl.String], [pl.Boolean]
# Where values are only moved or compared, one dtype stands for those that are stored alike.
EXTREMES = [pl.Int8, pl.UInt32, pl.Int64, *FLOATS, DECIMALS[0], pl.Date, ZONED, pl.Time]
EXTREMES += [pl.Boolean, pl.String, pl.Binary, ENUM]
FLAT = [*EXTREMES, pl.Categorical()]
CARRIED = [*FLAT, DURATIONS[0], pl.UInt16, pl.Null, pl.Float16, *NESTED]
EXACT = [dtype for dtype in FLAT if dtype not in FLOATS]

a, b, x, y, k, p, row = map(pl.col, ["a", "b", "x", "y", "k", "p", "id"])
# Polars leaves open which of two equal zeros stands for both, so such keys have only one.
key = pl.when(a == 0).then(a.abs()).otherwise(a)


class Shape(NamedTuple):
    family: str
    name: str
    dtypes: list
    plan: Callable
    """Of the frame and a second, small one."""
    is_ordered: bool = True
    bound: str | None = None
    """How far floats may differ: as a `sum`, `mean`, `statistic`, `correlation` or `function`."""


SHAPES: list[Shape] = []


def plan(family, name, dtypes, build, **options):
    SHAPES.append(Shape(family, name, dtypes, build, **options))


def _named(exprs):
    return [expr.alias(f"e{at}") for at, expr in enumerate(exprs)]


def select(family, name, dtypes, *exprs, **options):
    plan(family, name, dtypes, lambda lf, _: lf.select(_named(exprs)), **options)


def aggregate(name, dtypes, *exprs, **options):
    select("Aggregates", name, dtypes, *exprs, **options)
    grouped = lambda lf, _: lf.group_by("k").agg(_named(exprs))  # noqa: E731
    plan("Aggregates", f"{name} by groups", dtypes, grouped, is_ordered=False, **options)


def window(name, dtypes, *exprs, **options):
    select("Windows", name, dtypes, *exprs, **options)
    select("Windows", f"{name} over", dtypes, *(expr.over("k") for expr in exprs), **options)


def _one_zero(lf):
    return lf.with_columns(key) if lf.collect_schema()["a"].is_float() else lf


def _nodes():
    def node(name, dtypes, build, **options):
        plan("Nodes", name, dtypes, lambda lf, _: build(lf), **options)

    node("filter", CARRIED, lambda lf: lf.filter(p | (k > 3)).select("a", "id"))
    node("with_columns", FLAT, lambda lf: lf.with_columns(k + 1, c=a.is_null()))
    node("slice", CARRIED, lambda lf: lf.filter(p).select("a").slice(2, 500))
    node("tail", FLAT, lambda lf: lf.filter(p).select("a").tail(5))
    node("with_row_index", CARRIED, lambda lf: lf.select("a", "p").filter(p).with_row_index())
    node("sort, carried", CARRIED, lambda lf: lf.select(a, row * 2).sort("id"))
    node("sort", FLAT, lambda lf: lf.select(a, row * 2).sort("a", maintain_order=True))
    mixed = {"descending": [True, False, True], "nulls_last": [True, False, False]}
    node("sort by three keys", FLAT, lambda lf: lf.sort("a", "k", "id", **mixed).select("a", "b"))
    node("sort by an expression", NUMBERS, lambda lf: lf.sort(x * 2, "id").select("x"))
    node(
        "sort and head",
        FLAT,
        lambda lf: lf.select(a, row * 2).sort("a", maintain_order=True).head(5),
    )
    node("top_k", FLAT, lambda lf: lf.select("a", "id").top_k(9, by=["a", "id"]), is_ordered=False)
    node("unique", FLAT, lambda lf: _one_zero(lf).select("a", "k").unique(), is_ordered=False)
    for keep in ["first", "last", "none"]:
        options = {"subset": ["a", "k"], "keep": keep, "maintain_order": True}
        node(
            f"unique, {keep}",
            FLAT,
            lambda lf, options=options: lf.unique(**options).select("a", "id"),
        )
    node("group_by", FLAT, lambda lf: _one_zero(lf).group_by("a").agg(row.sum()), is_ordered=False)
    in_order = lambda lf: _one_zero(lf).group_by("a", "p", maintain_order=True).len()  # noqa: E731
    node("group_by two keys, in order", FLAT, in_order)
    by_rest = lambda lf: lf.group_by(x % 5).agg(pl.len(), row.max())  # noqa: E731
    node("group_by an expression", INTEGERS, by_rest, is_ordered=False)
    node("concat", CARRIED, lambda lf: pl.concat([lf.filter(p), lf.filter(k > 2)]).select("a"))

    def shared(lf):
        cached = lf.filter(p).select("a", "id").cache()
        return cached.join(cached.filter(row % 2 == 0), on="id")

    node(
        "horizontal concat",
        FLAT,
        lambda lf: beside(lf.select(a, row).sort(row), lf.select(z=k + 1)),
    )
    node("cache", FLAT, shared, is_ordered=False)
    node("unpivot", FLAT, lambda lf: lf.filter(p).unpivot(["a", "b"], index="id"), is_ordered=False)
    ways = [
        {"empty_as_null": empty_as_null, "keep_nulls": other}
        for empty_as_null in (True, False)
        for other in (True, False)
    ]
    node(
        "explode",
        NESTED[:2],
        lambda lf: pl.concat(lf.select("a", "id").explode("a", **way) for way in ways),
    )


def _joins():
    def join(name, dtypes, is_ordered=False, **options):
        def build(lf, other):
            return (
                _one_zero(lf)
                .select("a", "k", "id")
                .join(_one_zero(other).select("a", "k", "b"), **options)
            )

        plan("Joins", name, dtypes, build, is_ordered=is_ordered)

    for how in ["inner", "left", "right", "full", "semi", "anti"]:
        join(how, FLAT, on="a", how=how)
    join("two keys, nulls_equal", FLAT, on=["a", "k"], nulls_equal=True)
    join("full, coalesced", FLAT, on=["a", "k"], how="full", coalesce=True)
    join("left, not coalesced", FLAT, on="a", how="left", coalesce=False, suffix="2")
    join("maintain_order", FLAT, True, on="a", how="left", maintain_order="left_right")
    join("maintain_order of the right", FLAT, True, on="a", maintain_order="right_left")
    join("on an expression", INTEGERS, left_on=a // 2, right_on=a // 3)

    def carried(lf, other):
        return lf.select("k", "a").join(
            other.select("k", "b"), on="k", how="left", maintain_order="left_right"
        )

    def cross(lf, other):
        return lf.select("a").join(other.select("b").head(3), how="cross")

    def where(lf, other):
        return lf.select("x", "id").join_where(other.select("y").head(3), x < y)

    plan("Joins", "carried", CARRIED, carried)
    plan("Joins", "cross", FLAT, cross, is_ordered=False)
    plan("Joins", "join_where", [*NUMBERS, *TIMES], where, is_ordered=False)

    def sql(text):
        return lambda lf, other: pl.SQLContext({"self": lf, "other": other}).execute(text)

    listed = [pl.Int8, pl.Int64, *FLOATS, pl.Date, ZONED, pl.Boolean, pl.String]
    in_condition = """select id from self where (k > 3 or x in (select y from other))
        and (p or a not in (select a from other where k > 1))"""
    plan("Joins", "IN (SELECT ...) within a condition", listed, sql(in_condition))
    # Before, Polars keeps the list as one row beside the others, and can fail on it.
    if not pl.__version__.startswith(("1.", "2.0.", "2.1.")):
        in_columns = """select a not in (select a from other where k > 1) as absent,
            b in (select b from other where b is not null) as present,
            a in (select a from other where id < 0) as never from self"""
        plan("Joins", "IN (SELECT ...) as a column", listed, sql(in_columns))

    def as_of(**options):
        def build(lf, other):
            left, right = (
                side.select("x", "p", "id").drop_nulls("x").sort("x", "id") for side in (lf, other)
            )
            return left.join_asof(right, on="x", **options)

        return build

    for strategy in ["backward", "forward", "nearest"]:
        plan("Joins", f"as-of, {strategy}", [*INTEGERS, *TIMES], as_of(strategy=strategy))
    by = as_of(by="p", tolerance=3, check_sortedness=False)
    plan("Joins", "as-of by a key, with a tolerance", INTEGERS, by)


def _operators():
    def of(name, dtypes, *exprs, **options):
        select("Operators", name, dtypes, *exprs, **options)

    of("+ - *", PLAIN, a + b, a - b, a * b, a * b + a)
    of("+ - * with a scalar", PLAIN, a + 1, 3 - a, a * 7, a + 0, 0 - a, a * 0.1)
    of("/", PLAIN, a / b, a / 3, 3 / a, a / 4, a / 0)
    of("// %", PLAIN, a // b, a % b, a // 7, a % 7, 100 // a, 100 % a)
    of("negative scalars", [*SIGNED, *FLOATS], a * -1, a / -1, a // -3, a % -3, -a, a.abs())
    # Beside a signed integer, Polars makes an Int128 of UInt64.
    of(
        "mixed types",
        [dtype for dtype in PLAIN if dtype != pl.UInt64],
        x + k,
        x * row,
        x / k,
        x < k,
    )
    of("decimal + - *", DECIMALS, x + y, x - y, x * y, x + 1, x * Decimal("1.05"), -x, x.abs())
    of("decimal /", DECIMALS, x / (y.abs() + 1), x / 7)
    for name, dtypes, outputs in [
        ("decimal * / an integer in SQL", DECIMALS, "x * k, k * x, x / (id + 1), x * 100, x / 3"),
        ("* / a decimal in SQL", INTEGERS, "a * 1.5, 0.25 * a, a / 8.0, 7.0 / (abs(x) + 1)"),
    ]:
        select("Operators", name, dtypes, *pl.sql_expr(outputs.split(", ")))
    of("comparisons", FLAT, a == b, a != b, a < b, a <= b, a > b, a >= b)
    of("comparisons with a number", NUMBERS, a == 0, a != 2, a < 3, a >= 7, a > 2.5)
    of(
        "comparisons with NaN",
        FLOATS,
        *(compare(float("nan")) for compare in (a.eq, a.lt, a.ge, a.gt)),
    )
    of("comparisons with a string", [*TEXT, *CATEGORIES], a == "ab", a != "é", a < "ab", a >= "é")
    of("eq_missing", FLAT, a.eq_missing(b), a.ne_missing(b), a.eq_missing(None))
    of("is_between", [*NUMBERS, *TIMES], a.is_between(x, y), a.is_between(x, y, "none"))
    of("& | ^ ~", [*INTEGERS, *BOOLEAN], a & b, a | b, a ^ b, ~a)
    of(
        "is_null, fill_null",
        FLAT,
        a.is_null(),
        a.is_not_null(),
        a.fill_null(b),
        pl.coalesce(a, x, b),
    )
    of("when", FLAT, pl.when(p).then(a).otherwise(b), pl.when(k > 2).then(a).when(p).then(b))
    of(
        "is_in",
        INTEGERS,
        a.is_in([0, 2, 7]),
        a.is_in(range(0, 120)),
        a.is_in([1, None], nulls_equal=True),
    )
    of("is_in floats", [pl.Float64], a.is_in([0.0, float("nan"), 1.5]))
    of("is_in strings", [*TEXT, *CATEGORIES], a.is_in(WORDS[2:9]))
    of(
        "replace",
        INTEGERS,
        a.replace({1: 2, 7: 0}),
        a.replace_strict({1: "a", 7: None}, default="z"),
    )
    of(
        "horizontal",
        INTEGERS,
        pl.sum_horizontal(a, b),
        pl.min_horizontal(a, b),
        pl.max_horizontal(a, b, x),
    )
    of("any, all horizontal", BOOLEAN, pl.any_horizontal(a, b, p), pl.all_horizontal(a, b, p))


def _numbers():
    def of(name, dtypes, *exprs, **options):
        select("Numbers", name, dtypes, *exprs, **options)

    of(
        "round",
        FLOATS,
        a.round(),
        a.round(2),
        a.round(0, "half_away_from_zero"),
        a.floor(),
        a.ceil(),
    )
    of(
        "round decimals",
        DECIMALS,
        x.round(),
        x.round(1, "half_away_from_zero"),
        x.floor(),
        x.ceil(),
    )
    of("sign, sqrt", PLAIN, a.sign(), a.sqrt())
    of("exp, log", PLAIN, a.exp(), a.log(), bound="function")
    of("cbrt", PLAIN, a.cbrt(), bound="function")
    of("pow", PLAIN, a**2, a**3)
    of("clip", NUMBERS, a.clip(2, 50), a.clip(lower_bound=b))
    of("is_nan, is_finite", FLOATS, a.is_nan(), a.is_finite(), a.is_infinite(), a.fill_nan(1))
    targets = [pl.Int8, pl.UInt16, pl.Int32, pl.Int64, pl.UInt64, *FLOATS]
    of("cast", [*NUMBERS, *BOOLEAN], *(a.cast(target, strict=False) for target in targets))
    of("strict cast", NUMBERS, x.cast(pl.Int16), x.cast(pl.Float32))
    of("strict cast that may fail", NUMBERS[1:], a.cast(pl.Int8))
    of("wrapping cast", INTEGERS, *(a.cast(target, wrap_numerical=True) for target in targets[:5]))
    of("cast to Boolean", PLAIN, a.cast(pl.Boolean))
    of("cast to Decimal", NUMBERS, x.cast(pl.Decimal(12, 1)), x.cast(pl.Decimal(30, 12)))
    of("cast to String, to_physical", CATEGORIES, a.cast(pl.String), a.to_physical())
    of("cast to Enum", TEXT, a.cast(ENUM), a.cast(pl.Enum(WORDS[:3]), strict=False))


def _strings():
    def of(name, *exprs):
        select("Strings", name, TEXT, *exprs)

    s = a.str
    of("contains", s.contains("b", literal=True), s.contains(r"^a.*b$|\d"), s.contains(""))
    of("starts_with, ends_with", s.starts_with("a long"), s.ends_with("ab"), s.starts_with(""))
    of("len_bytes, len_chars", s.len_bytes(), s.len_chars())
    of("to_uppercase, to_lowercase", s.to_uppercase(), s.to_lowercase())
    of("slice", s.slice(1, 2), s.slice(-3), s.slice(-3, 2), s.slice(40), s.head(2), s.tail(2))
    of(
        "strip",
        s.strip_chars(),
        s.strip_chars_start("a "),
        s.strip_chars_end(),
        s.strip_prefix("a"),
    )
    of(
        "concat_str",
        a + b,
        pl.concat_str(a, b, separator="-"),
        pl.concat_str(a, b, ignore_nulls=True),
    )


def _temporal():
    def of(name, dtypes, *exprs):
        select("Dates and times", name, dtypes, *exprs)

    t, day = x.dt, dt.timedelta(days=1, hours=5)
    of("year to day", CALENDAR, t.year(), t.quarter(), t.month(), t.day(), t.ordinal_day())
    of("week, iso_year", CALENDAR, t.weekday(), t.week(), t.iso_year(), t.is_leap_year())
    clock = [t.hour(), t.minute(), t.second(), t.millisecond(), t.microsecond(), t.nanosecond()]
    of("hour to nanosecond", [*DATETIMES, pl.Time], *clock)
    of("truncate", CALENDAR, *(t.truncate(every) for every in ["1d", "1w", "1mo", "1q", "1y"]))
    of("truncate to hours, date, time", DATETIMES, t.truncate("6h"), t.date(), t.time())
    of("offset_by", CALENDAR, t.offset_by("3d"), t.offset_by("-1w"))
    of("differences", TIMES, x - y)
    of("plus a duration", [*CALENDAR, ZONED, *DURATIONS], x + day, x - day)
    of("durations", DURATIONS, x + y, x * 2, -x, x.abs(), t.total_days(), t.total_milliseconds())
    units = [pl.Date, pl.Datetime("ms"), pl.Datetime("ns"), pl.Int64]
    of("cast, timestamp", CALENDAR, *(x.cast(unit) for unit in units), t.timestamp("ms"))
    of(
        "comparisons with a date",
        [pl.Date, *DATETIMES[::2]],
        x < dt.date(2000, 2, 29),
        x >= dt.datetime(1970, 1, 1, 1),
    )


def _aggregates():
    summed = [*INTEGERS, *DURATIONS, *BOOLEAN]
    aggregate("count, len", FLAT, a.count(), a.len(), a.null_count(), pl.len())
    aggregate("sum", summed, a.sum())
    aggregate("sum of decimals", DECIMALS, x.sum())
    # Without the huge values, whose sum overflows in some orders and not in others.
    unsafe = pl.when(a.abs().is_between(1e3, float("inf"), "left")).then(x).otherwise(a)
    aggregate("sum of floats", FLOATS, x.sum(), unsafe.sum(), bound="sum")
    aggregate("mean", [*NUMBERS, *BOOLEAN], x.mean(), bound="mean")
    aggregate("min, max", [dtype for dtype in EXTREMES if dtype not in FLOATS], a.min(), a.max())
    aggregate("min, max of floats", FLOATS, key.min(), key.max(), key.nan_min(), key.nan_max())
    aggregate("first, last", FLAT, a.first(), a.last(), a.drop_nulls().first())
    aggregate("n_unique", FLAT, a.n_unique())
    aggregate("median", PLAIN, x.median(), bound="statistic")
    methods = ["nearest", "lower", "higher", "midpoint", "linear"]
    aggregate(
        "quantile", PLAIN, *(x.quantile(0.3, method) for method in methods), bound="statistic"
    )
    aggregate("std, var", PLAIN, x.std(), x.var(), x.var(0), bound="statistic")
    aggregate(
        "corr, cov", PLAIN, pl.corr(x, y), pl.cov(x, y), pl.cov(x, x, ddof=0), bound="correlation"
    )
    aggregate(
        "any, all", BOOLEAN, a.any(), a.all(), a.any(ignore_nulls=False), a.all(ignore_nulls=False)
    )
    aggregate("arg_min, arg_max", [*INTEGERS, *TIMES, pl.String], a.arg_min(), a.arg_max())
    aggregate("expressions of aggregates", INTEGERS, (x * 2).sum() / pl.len(), a.max() - a.min())
    aggregate("aggregates in aggregates", INTEGERS, (x - x.min()).sum(), (a == a.max()).sum())
    aggregate("of filtered rows", EXACT, a.filter(p).count(), a.filter(k > 1).first())
    aggregate(
        "index_of, item",
        INTEGERS,
        a.index_of(7),
        a.index_of(None),
        a.head(1).item(allow_empty=True),
    )
    aggregate("min_by, max_by", EXACT, a.min_by("id"), a.max_by("id"))
    by_id = a.sort_by("id")
    aggregate("of sorted rows", FLAT, by_id.drop_nulls().last(), by_id.head(3).null_count())
    lists = lambda lf, _: lf.group_by("k").agg(a)  # noqa: E731
    plan(
        "Aggregates", "lists by groups", [*PLAIN, *TIMES, *TEXT, *BOOLEAN], lists, is_ordered=False
    )
    for name, dtypes, some in [
        ("top_k", INTEGERS, a.top_k(2).sort()),
        ("head", [*PLAIN, *TEXT], a.sort_by("id").head(3)),
        ("tail", [*PLAIN, *TEXT], a.tail(2)),
    ]:
        grouped = lambda lf, _, aggs=some: lf.group_by("k", maintain_order=True).agg(aggs)  # noqa: E731
        plan("Aggregates", f"lists of {name}", dtypes, grouped)


def _windows():
    window("beside an aggregate", INTEGERS, a - a.min(), a == a.max())
    select("Windows", "share of a sum", INTEGERS, x / x.sum())
    # Whether Polars multiplies by a reciprocal depends on its version and the groups' sizes.
    select("Windows", "share of a sum over", INTEGERS, (x / x.sum()).over("k"), bound="function")
    window("shift", FLAT, a.shift(), a.shift(-2))
    window("shift with a fill, diff", NUMBERS, x.shift(2, fill_value=1), x.diff())
    window("sort_by, reverse", FLAT, a.sort_by("id"), b.reverse())
    window("cum_sum", [*INTEGERS, *BOOLEAN], a.cum_sum(), a.cum_sum(reverse=True), a.cum_count())
    window("cum_sum of decimals", DECIMALS, x.cum_sum())
    window("cum_sum of floats", FLOATS, x.cum_sum(), bound="sum")
    window("cum_min, cum_max", [*INTEGERS, *TIMES], a.cum_min(), a.cum_max(reverse=True))
    window(
        "rank", FLAT, *(a.rank(method) for method in ["average", "min", "max", "dense", "ordinal"])
    )
    window("rolling_min, rolling_max", INTEGERS, a.rolling_min(3), a.rolling_max(2))
    window("rolling_sum, rolling_mean", PLAIN, x.rolling_sum(3), x.rolling_mean(3), bound="sum")
    window("forward_fill", FLAT, a.forward_fill(), a.backward_fill(limit=1))
    window(
        "is_unique, is_first_distinct",
        FLAT,
        a.is_unique(),
        a.is_first_distinct(),
        a.is_last_distinct(),
    )
    select(
        "Windows", "over any key", FLAT, pl.len().over("a"), pl.int_range(pl.len()).over("a", "p")
    )
    ordered = [expr.over("k", order_by="id") for expr in (a.first(), a.shift())]
    select("Windows", "over with order_by", FLAT, *ordered)


for _family in (_nodes, _joins, _operators, _numbers, _strings, _temporal, _aggregates, _windows):
    _family()
