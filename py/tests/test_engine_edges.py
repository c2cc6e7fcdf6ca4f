"""Corners of Polars' behaviour that the grid does not reach, and what the engine declines."""

import datetime as dt
import math

import polars as pl
import pytest

import arrowmetal as am
from arrowmetal.testing import assert_declined, assert_runs_on_gpu
from engine.frames import beside

v, w = pl.col("v"), pl.col("w")


def of(*values, dtype=None):
    return pl.LazyFrame({"v": pl.Series(values, dtype=dtype)})


def case(name, lf, *rest):
    return pytest.param(lf, *rest, id=name)


ODD_NAMES = ["", "^a.*$", "*", 'a "b" \\', "c0", "a\0b", "é"]

RUNS = [
    case("odd names", pl.LazyFrame({name: [2, 1] for name in ODD_NAMES}).filter(pl.nth(4) > 1)),
    case("odd text", of('") (col "c0', "\\", "\n").select(v.is_in(["\\"]), w=v == '") (col "c0')),
    case("a mean whose sum overflows", of(1e308, 1e308).select(v.mean())),
    case("a count cast beside no rows", of(1).filter(v > 1).with_columns(pl.len().cast(pl.Int8))),
    case("one row after a filter", of(5.0, 7.0).filter(v < 6).select(v / 3, w=v % 0.1)),
    case("two rows after a filter", of(5.0, 5.0, 7.0).filter(v < 6).select(v / 3, w=v % 0.1)),
    case("only NaN", of(math.nan, None).select(v.min(), w=v.max())),
    case("variance far from zero", of(4e9, 4e9 + 2, 4e9 + 4).select(v.var(), w=v.std())),
    case("literals beside columns", of(1, 2).with_columns(a=pl.lit("x"), b=None, c=1.5, d=v + 1)),
    case("a self join", (lambda lf: lf.join(lf, "v").sort("v"))(of(1, 2, 2).with_columns(w=v * 2))),
    case("slice past the end", of(3, 1, 2).sort(v).slice(7)),
    case("slice from before the start", of(3, 1, 2).sort(v).slice(-5, 3)),
    case("a tail longer than the rows", of(3, None, 2).sort(v).slice(-5, 9)),
    *(
        case(
            f"a tail of {rows}, descending={descending}, nulls_last={nulls_last}",
            of(1.0, None, math.nan, -2.0, math.inf)
            .sort(v, descending=descending, nulls_last=nulls_last)
            .tail(rows),
        )
        for rows in (1, 3)
        for descending in (False, True)
        for nulls_last in (False, True)
    ),
    case("a tail by a window", of(5, 1, 9, 4, 2).sort((v - v.mean()).abs()).tail(3)),
    case("a stable tail", of(1, 1, 1).with_row_index().sort(v, maintain_order=True).tail(2)),
    case("256 categories", of("255", "0", dtype=pl.Enum(map(str, range(256)))).sort(v)),
    case("255 categories", of("254", "0", dtype=pl.Enum(map(str, range(255)))).sort(v)),
    case("get", of(5, 9, 7).select(v.get(1), a=v.get(-1), b=v.get(v.arg_min()))),
    case("reinterpret", of(-1, 2).select(v.reinterpret(signed=False))),
    case("sql", of(1, 2, 2).sql("select v, count(*) n from self group by v having n > 1")),
    case("tied strings", of("b", "b", "a").with_row_index("w").select(v.arg_max(), w.max_by(v))),
    case("a Float32 median", of(-1000.1, 1000.3, dtype=pl.Float32).select(v.median())),
    case(
        "a Float32 midpoint", of(2e38, 3e38, dtype=pl.Float32).select(v.quantile(0.5, "midpoint"))
    ),
    case("// of a repeated value", of(49.0, 98.0).with_columns(w=49.0).select(v // w, w // 49)),
    case("one row after its own filter", of(49.0, 98.0).select(v.filter(v < 50) // 49)),
    case("a wrapping cast to Date", of(2**40 + 3).select(v.cast(pl.Date, wrap_numerical=True))),
    case("merge_sorted", of(None, 1, 3).merge_sorted(of(None, 2), "v")),
]

DECLINED = [
    case("Int128", of(1, dtype=pl.Int128).sort(v), "Int128 cannot go to the GPU"),
    case("a list as a key", of([2], [1]).sort(v), "List are not computed on"),
    case(
        "a time zone",
        of(dt.datetime(2020, 1, 1), dtype=pl.Datetime("us", "Asia/Tokyo")).select(v.dt.day()),
        "UTC",
    ),
    case("special casing", of("Straße").select(v.str.to_uppercase()), "so Polars answered"),
    case("a word boundary", of("é b").select(v.str.contains(r"\bb")), "word boundary"),
    case("far dates", of(2**31 - 1).cast(pl.Date).select(v.dt.year()), "so Polars answered"),
    case(
        "a merge with nulls last",
        of(1, None).merge_sorted(of(0), "v"),
        "Polars answered",
    ),
    case(
        "an unchecked as-of join",
        of(1, 2).join_asof(of(2, 0).with_columns(w=v), on="v", check_sortedness=False),
        "so Polars answered",
    ),
    case("a huge variance", of(1e308, 1e308).group_by(w=v > 0).agg(v.var()), "Polars answered"),
    case(
        "a key that is coalesced twice",
        of(1).join(
            of(1).with_columns(w=v),
            left_on=["v", "v"],
            right_on=["v", "w"],
            how="full",
            coalesce=True,
        ),
        "uses twice",
    ),
    case("a far slice", of("abc").select(v.str.slice(-(2**31), 2**31 - 1)), "far before"),
]

RAISES = [
    case("a strict cast", of(1, 300).select(v.cast(pl.Int8))),
    case("a strict cast of NaN", of(1.0, math.nan).select(v.cast(pl.Int64))),
    case("a cast beneath a filter", of(1, 300).with_columns(w=v.cast(pl.Int8)).filter(w < 5)),
    case("a cast in a dropped row", of(1, 300).with_columns(w=v.cast(pl.Int8)).join(of(1), "v")),
    case("an index past the end", of(1, 2).select(v.get(2))),
    case("an index in dropped rows", of(1, 2).with_columns(w=v.get(5)).filter(v > 5)),
    case("an item beside no rows", of(dtype=pl.Int64).with_columns(w=v.item())),
    case("a guarded division", of(1, 0, dtype=pl.Decimal(9, 2)).filter((v != 0) & (v / v > 0))),
    case(
        "two heights beneath a filter",
        beside(of(1, 2).sort(v), of(1, 2, 3).select(w=v)).filter(w < 2),
    ),
    case("the last row index", of(1, 2, 3).filter(v > 1).with_row_index(offset=2**32 - 2)),
    case("two items", of(1, 2).select(v.item())),
    case("an incomplete mapping", of(1, 2).select(v.replace_strict({1: 5}))),
    case("an unknown category", of("a", "z").select(v.cast(pl.Enum(["a"])))),
    case("a decimal overflow", of(10**37, dtype=pl.Decimal(38, 0)).select(v * v)),
    case("a decimal divided by zero", of(1, 0, dtype=pl.Decimal(9, 2)).select(v / v)),
    case("a bad pattern", of("a").select(v.str.contains("("))),
    case("an unsorted as-of join", of(2, 1).join_asof(of(1, 2), on="v")),
    case("a validated join", of(1, 1).join(of(1, 1), "v", validate="m:1")),
    case(
        "frames of two heights",
        beside(of(1).sort(v), of(1, 2).select(w=v)),
    ),
]


@pytest.mark.parametrize("lf", RUNS)
def test_runs(lf):
    assert_runs_on_gpu(lf)


x, y = pl.col("x"), pl.col("y")
CONDITIONS = {
    "an inequality": [x < y],
    "two inequalities": [x <= y, v > w],
    "a key and an inequality": [v == w, x >= y],
    "a sum of both sides": [x + y > 6],
    "a shared part": [((x * 3 + y * 5 - v * 7 + w) // 2) % 3 == 1],
}


LEFT = pl.LazyFrame({"v": [1, 2, None, 2, 5], "x": [4, None, 1, 3, 9]})
RIGHT = pl.LazyFrame({"w": [2, 2, 1, None, 7, 0], "y": [3, 0, None, 2, 1, 4]})
SHOWS_CONDITIONS = tuple(map(int, pl.__version__.split(".")[:2])) >= (2, 2)


@pytest.mark.skipif(not SHOWS_CONDITIONS, reason="this Polars hides a join's conditions")
@pytest.mark.parametrize("how", ["inner", "left", "right", "full"])
@pytest.mark.parametrize("name", CONDITIONS)
def test_a_join_on_conditions(name, how):
    assert_runs_on_gpu(LEFT.join_where(RIGHT, *CONDITIONS[name], how=how), check_row_order=False)


@pytest.mark.skipif(SHOWS_CONDITIONS, reason="this Polars shows a join's conditions")
@pytest.mark.parametrize("name", ["an inequality", "two inequalities", "a key and an inequality"])
def test_a_join_on_hidden_conditions_is_declined(name):
    joined = LEFT.join_where(RIGHT, *CONDITIONS[name], how="left")
    assert_declined(joined, "Polars", check_row_order=False)


@pytest.mark.parametrize(("lf", "reason"), DECLINED)
def test_is_declined(lf, reason):
    assert_declined(lf, reason)


@pytest.mark.parametrize("lf", RAISES)
def test_raises_what_polars_raises(lf):
    with pytest.raises((pl.exceptions.PolarsError, pl.exceptions.PanicException)) as theirs:
        lf.collect()
    with pytest.raises(theirs.type) as ours:
        lf.collect(engine=am.MetalEngine(shapes="all", min_rows=0))
    assert str(ours.value) == str(theirs.value)


@pytest.mark.parametrize(
    "value",
    [
        (v.sum() + 300).cast(pl.Int8),
        pl.lit(-300, pl.Int64).abs().cast(pl.Int8),
        pl.lit(5).replace_strict({1: 2}),
    ],
    ids=str,
)
def test_a_single_value_that_fails_beside_no_rows(value):
    lf = of(1).filter(v > 1).with_columns(w=value)
    with pytest.raises(pl.exceptions.InvalidOperationError) as theirs:
        lf.collect(engine="in-memory")
    with pytest.raises(theirs.type) as ours:
        lf.collect(engine=am.MetalEngine(shapes="all", min_rows=0))
    assert str(ours.value) == str(theirs.value)


def test_a_very_long_plan_and_a_very_deep_expression_are_declined_or_right():
    long, deep = of(1, 2), v
    for _ in range(400):
        long, deep = long.with_columns(v.cum_sum() % 7), (deep * 3) % 7
    engine = am.MetalEngine(shapes={"sort"})
    for lf in (long, of(1, 2).select(deep)):
        assert lf.sort(v).collect(engine=engine).equals(lf.sort(v).collect())


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["b", "c", "a"])], ids=["cat", "enum"])
def test_a_long_result_of_categories_keeps_its_order(dtype):
    rows = pl.int_range(250_000, eager=True)
    frame = pl.DataFrame({"v": pl.Series(["a", None, "b", "c"], dtype=dtype)[rows.hash() % 4]})
    assert_runs_on_gpu(frame.with_columns(w=rows).lazy().filter(w % 11 > 0))


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Oslo"])
def test_the_nanoseconds_of_a_literal_count(zone):
    dtype, first = pl.Datetime("ns", zone), 1_700_000_000 * 10**9
    lf = of(*range(first, first + 10)).cast(dtype).collect().lazy()
    assert_declined(lf.filter(v > pl.lit(first + 5).cast(dtype)), "nanoseconds of a literal")
    assert_runs_on_gpu(lf.filter(v > pl.lit(first).cast(dtype)))


@pytest.mark.parametrize("how", ["inner", "left", "right", "semi"])
@pytest.mark.parametrize(
    "dtypes", [(pl.Int32, pl.Int64), (pl.Int64, pl.UInt32), (pl.UInt8, pl.Int8)], ids=str
)
def test_keys_of_two_widths_are_joined(how, dtypes):
    left = of(1, 2, 2, 100, None, dtype=dtypes[0]).with_row_index("n")
    right = of(0, 2, 7, 100, None, dtype=dtypes[1]).with_row_index("w")
    assert_runs_on_gpu(left.join(right, "v", how), check_row_order=False)


def test_a_key_that_the_user_casts_is_not_coalesced():
    left, right = of(1.5, 2.5), of(2, 3).with_columns(w=v * 2)
    assert_runs_on_gpu(left.join(right, left_on=v.cast(pl.Int64), right_on=v))


def test_a_cached_part_runs_once_for_readers_on_both_sides():
    keys = pl.int_range(3_000, eager=True) * 1_000_003
    numbered = of(*keys).group_by(v).len().with_row_index("id").cache()
    taken = numbered.join(of(*keys, *keys), "v", "semi")
    lf = taken.join(numbered.select("id", w=v, left=v.sin()), "id")
    for min_rows in (0, 5_000):
        engine = am.MetalEngine(shapes="all", min_rows=min_rows)
        assert lf.collect(engine=engine).select((v == w).sum()).item() == len(keys)
        assert engine.last_report.kinds_taken().count("GroupBy") == (min_rows == 0)


@pytest.mark.parametrize("dtype", [pl.Int32, pl.Int64])
def test_an_as_of_join_keeps_a_right_key_of_another_name(dtype):
    left, right = of(1, 5), of(0, 4, dtype=dtype).rename({"v": "w"})
    assert_runs_on_gpu(left.join_asof(right, left_on="v", right_on="w"))
    assert_runs_on_gpu(left.with_columns(w=9).join_asof(right, left_on="v", right_on="w"))


@pytest.mark.parametrize("values", [(), (4,), (9, 1, None, 8, 7)], ids=len)
@pytest.mark.parametrize(
    "query",
    [
        "select v from self where v >= (select avg(v) from self)",
        "select v - (select min(v) from self) a, (select count(v) from self) b from self",
    ],
    ids=["where", "select"],
)
def test_a_scalar_subquery(query, values):
    assert_runs_on_gpu(of(*values, dtype=pl.Int64).sql(query))


@pytest.mark.parametrize(
    "expr",
    [
        pl.lit(-1).cast(pl.Duration("ns")) * v + w,
        w.dt.offset_by("200000d"),
        pl.lit(2).clip(None, v),
        v.cast(pl.Decimal(9, 1)) // 2,
    ],
    ids=["nanoseconds and a date", "a long offset", "a clipped scalar", "decimal //"],
)
def test_what_polars_does_in_its_own_way(expr):
    def outcome(engine):
        try:
            return (
                of(0, 1, 5)
                .with_columns(w=dt.date(2020, 1, 2))
                .select(expr)
                .collect(engine=engine)
                .rows()
            )
        except pl.exceptions.PolarsError as error:
            return type(error)

    # Its own engines need not agree.
    assert outcome(am.MetalEngine(shapes="all", min_rows=0)) in map(outcome, ["in-memory", "auto"])


@pytest.mark.parametrize("is_enum", [False, True])
def test_many_rows_of_many_categories_come_back(is_enum):
    labels = pl.select(pl.format("label {}", pl.int_range(60_000))).to_series()
    dtype = pl.Enum(labels) if is_enum else pl.Categorical(pl.Categories.random())
    rows = pl.int_range(450_000)
    picks = pl.select(pl.when(rows % 11 > 0).then(rows * 7 % 60_000)).to_series()
    lf = pl.LazyFrame({"v": labels.cast(dtype).gather(picks), "w": range(450_000)})
    assert_runs_on_gpu(lf.filter(w % 50 > 0))


@pytest.mark.parametrize(
    "level",
    [
        lambda e: (e + 1).round(1),
        lambda e: (e + 1).cast(pl.Int8).cast(pl.Float64),
        lambda e: pl.max_horizontal(e.cast(pl.Int64), v, v + 1, v * 2).cast(pl.Float64),
    ],
)
def test_a_translation_that_repeats_its_operand_grows_with_the_expression(level):
    def size(levels):
        deep = v.cast(pl.Float64)
        for _ in range(levels):
            deep = level(deep)
        engine = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
        engine.explain(of(1, 2).select(deep))
        return len(engine.last_report.taken[0]["plan"])

    assert size(24) < 3 * size(12)


def test_a_window_that_is_checked_is_computed_once():
    checked = v.cum_sum().over(v % 2).cast(pl.Int8)
    for lf in (of(1, 2, 3).select(checked), of(1, 2, 3).filter(checked > 1)):
        engine = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
        assert lf.collect(engine=engine).equals(lf.collect())
        steps = engine.last_report.taken[0]["plan"].split('"input"')
        assert sum("cum_sum" in step for step in steps) == 1


def test_a_window_within_another_keeps_its_partitions():
    assert_runs_on_gpu(of(5, 1, 4, 1, 3, 9).select(v.filter(v > 1).cum_sum().sort().shift()))
    assert_runs_on_gpu(of(5, 1, 4, 1, 3, 9).select(v.cum_sum().filter(v > 1).cum_sum()))


def test_a_struct_whose_field_has_a_nul_in_its_name_stays_with_polars():
    frame = pl.DataFrame({"v": [1, 2], "w": [[{"a\0b": 1}], None]})
    assert_declined(frame.lazy().filter(v > 1), "cannot go to the GPU")
    assert am.pin(frame).equals(frame)
    with pytest.raises(am.UnsupportedError, match="unsupported type"):
        am.from_polars(frame)


@pytest.mark.skipif(not pl.__version__.startswith("2.2."), reason="SQL divides decimals otherwise")
@pytest.mark.parametrize(
    ("value", "raises"),
    [
        ("case when w > 0 then (v * 1.000) / w end", False),
        ("case when w = 0 then -1.0 else (v * 1.000) / w end", False),
        ("case when v > 0 then case when w <> 0 then 1.0 / w else 2.0 end end", False),
        ("case when w <> 0 then case when v > 0 then 1.0 / w end end", False),
        ("case when v > 0 then (v * 1.000) / w end", True),
        ("case when 1.0 / w > 0 then 1 end", True),
    ],
)
def test_sql_divides_only_the_rows_of_a_branch(value, raises):
    query = pl.LazyFrame({"v": [1, 2, 3, 4], "w": [0, 2, None, 4]}).sql(f"select {value} from self")
    if not raises:
        assert_runs_on_gpu(query)
        return
    for engine in ("auto", am.MetalEngine(shapes="all", min_rows=0)):
        with pytest.raises(pl.exceptions.ComputeError, match="division by zero"):
            query.collect(engine=engine)
