"""The Polars expression plugin, tier 2. Polars or plain Python is the oracle."""

import math
import operator
import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

import arrowmetal as am
import arrowmetal.polars_bridge
from arrowmetal import _native, polars_plugin
from support import DECIMAL, ROWS, column, output_of, raises
from trees.hashes import fmix64, murmur3

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
NUMERIC = [*INTEGERS, "f4", "f8"]
TEMPORAL = ["date", "time", "naive", "zoned", "duration"]
CODED = ["categorical", "named", "enum"]


def make_frame() -> pl.DataFrame:
    """Three chunks, each a slice with nulls, of every dtype that an expression takes."""
    types = {
        **{name: pa.type_for_alias(name) for name in NUMERIC},
        "bool": pa.bool_(),
        "decimal": DECIMAL,
        "date": pa.date32(),
        "time": pa.time64("us"),
        "naive": pa.timestamp("ns"),
        "zoned": pa.timestamp("us", "Europe/Paris"),
        "duration": pa.duration("ms"),
        "string": pa.string(),
    }
    frame = pl.DataFrame({n: column(dtype, seed) for seed, (n, dtype) in enumerate(types.items())})
    words = frame["string"]
    categories = sorted(words.drop_nulls().unique(), reverse=True)
    frame = frame.with_columns(
        group=pl.int_range(ROWS) % 5,
        categorical=words.shuffle(1).cast(pl.Categorical),
        named=words.shuffle(2).cast(pl.Categorical(pl.Categories("plugin", "", pl.UInt8))),
        enum=words.shuffle(3).cast(pl.Enum([*categories, "unused"])),
    ).rechunk()
    return pl.concat([frame[:7], frame[7:600], frame[600:]], rechunk=False)


FRAME = make_frame()
SHAPES = {"chunked": FRAME, "sliced": FRAME[13:500], "empty": FRAME[:0], "nulls": FRAME.clear(9)}


def gpu(source: str | pl.Expr) -> polars_plugin.ExprMethods:
    """A type checker cannot see `.arrowmetal`."""
    expr: Any = pl.col(source) if isinstance(source, str) else source
    methods: polars_plugin.ExprMethods = expr.arrowmetal
    return methods


def check(frame: pl.DataFrame, ours: pl.Expr, name: str, values: list[Any], dtype: Any) -> None:
    """The planned and the actual name and dtype, and the values. The two zeros differ."""
    result = frame.select(ours)
    assert frame.lazy().select(ours).collect_schema() == result.schema == {name: dtype}
    assert list(map(repr, result[name])) == list(map(repr, values))


def refused(cause: str) -> Any:
    pattern = f"message: arrowmetal: (?!.*internal error).*{cause}"
    return pytest.raises(pl.exceptions.ComputeError, match=pattern)


def wrapped(value: int, dtype: Any) -> int:
    low, high = pl.select(low=dtype.min(), high=dtype.max()).row(0)
    return int((value - low) % (high - low + 1) + low)


def sum_type(dtype: pl.DataType) -> Any:
    if isinstance(dtype, pl.Decimal):
        return pl.Decimal(38, dtype.scale)
    return pl.Float64 if dtype.is_float() else pl.Int64 if dtype.is_signed_integer() else pl.UInt64


def total(series: pl.Series) -> Any:
    values = series.drop_nulls().to_list()
    if not values:
        return None
    if series.dtype.is_float():
        return math.fsum(values) if all(map(math.isfinite, values)) else sum(values)
    return (
        sum(values) if series.dtype.is_decimal() else wrapped(sum(values), sum_type(series.dtype))
    )


def with_finite(name: str) -> list[pl.DataFrame]:
    """Every shape, and for floats one more where no NaN or infinity hides the other values."""
    finite = [FRAME.filter(pl.col(name).is_finite())] if FRAME[name].dtype.is_float() else []
    return [*SHAPES.values(), *finite]


def test_the_shapes_reach_the_plugin_as_they_are_named() -> None:
    assert set(FRAME.n_chunks("all")) == {3}
    assert all(0 < FRAME[name].null_count() < ROWS for name in FRAME.columns if name != "group")


@pytest.mark.parametrize("name", [*NUMERIC, "decimal"])
def test_sum_min_and_max(name: str) -> None:
    for frame in with_finite(name):
        series = frame[name]
        check(frame, gpu(name).sum(), name, [total(series)], sum_type(series.dtype))
        values = [value for value in series if value is not None and value == value]
        check(frame, gpu(name).min(), name, [min(values, default=None)], series.dtype)
        check(frame, gpu(name).max(), name, [max(values, default=None)], series.dtype)


@pytest.mark.parametrize("name", NUMERIC)
def test_mean(name: str) -> None:
    for frame in with_finite(name):
        values = frame[name].drop_nulls()
        exact = total(values) if values.dtype.is_float() else float(sum(values.to_list()))
        mean = exact / len(values) if len(values) else None
        check(frame, gpu(name).mean(), name, [mean], pl.Float64)


@pytest.mark.parametrize("name", NUMERIC)
def test_filter_sum(name: str) -> None:
    for frame in with_finite(name):
        kept = frame.filter("bool")[name]
        check(frame, gpu(name).filter_sum("bool"), name, [total(kept)], sum_type(kept.dtype))


@pytest.mark.parametrize(
    "predicate", [pl.col("i4") > 0, FRAME["bool"], pl.lit(True), pl.lit(False)]
)
def test_a_predicate_is_an_expression_a_series_or_one_value(predicate: Any) -> None:
    expected = total(FRAME.filter(predicate)["i8"])
    check(FRAME, gpu("i8").filter_sum(predicate), "i8", [expected], pl.Int64)


def test_inputs_of_other_lengths() -> None:
    ones = gpu(pl.lit(1, pl.Int64)).filter_sum("bool")
    check(FRAME, ones, "literal", [FRAME["bool"].sum()], pl.Int64)
    with refused(f"{ROWS} and 2 rows"):
        FRAME.select(gpu("i8").filter_sum(pl.col("bool").head(2)))


@pytest.mark.parametrize("name", NUMERIC)
def test_top_k_and_bottom_k(name: str) -> None:
    for frame in SHAPES.values():
        series = frame[name]
        numbers = [value for value in series if value is not None and value == value]
        rest = [math.nan] * (series.count() - len(numbers)) + [None] * series.null_count()
        largest, smallest = sorted(numbers, reverse=True) + rest, sorted(numbers) + rest
        check(frame, gpu(name).top_k(40), name, largest[:40], series.dtype)
        check(frame, gpu(name).bottom_k(40), name, smallest[:40], series.dtype)
        if name == "f8":
            check(frame, gpu(name).top_k(0), name, [], series.dtype)
            check(frame, gpu(name).top_k(2**70, largest=False), name, smallest, series.dtype)


def hash_of(value: Any) -> int | None:
    if isinstance(value, str):
        return murmur3(value.encode())
    if isinstance(value, float):
        (value,) = struct.unpack("Q", struct.pack("d", math.nan if value != value else value + 0.0))
    return None if value is None else fmix64(value)


@pytest.mark.parametrize("name", [*NUMERIC, "bool", *TEMPORAL, "string", *CODED])
def test_hash64(name: str) -> None:
    for frame in SHAPES.values():
        stored = frame[name].to_physical() if name in TEMPORAL else frame[name]
        check(frame, gpu(name).hash64(), name, [*map(hash_of, stored)], pl.UInt64)


@pytest.mark.parametrize("pattern", ["", "a", "é", "x", "a\0", ".", "a long shared prefix a"])
def test_literal_patterns(pattern: str) -> None:
    text = pl.col("string").str
    pairs = [
        (gpu("string").contains(pattern), text.contains(pattern, literal=True)),
        (gpu("string").starts_with(pattern), text.starts_with(pattern)),
        (gpu("string").ends_with(pattern), text.ends_with(pattern)),
    ]
    for frame in SHAPES.values():
        for ours, theirs in pairs:
            check(frame, ours, "string", frame.select(theirs)["string"].to_list(), pl.Boolean)


def test_upper_and_lower() -> None:
    for frame in SHAPES.values():
        upper = frame.select(pl.col("string").str.to_uppercase())
        check(frame, gpu("string").upper(), "string", upper["string"].to_list(), pl.String)
        check(upper, gpu("string").lower(), "string", frame["string"].to_list(), pl.String)
    check(pl.DataFrame({"s": ["straße"]}), gpu("s").upper(), "s", ["STRAẞE"], pl.String)


@pytest.mark.parametrize("name", NUMERIC)
@pytest.mark.parametrize("method", ["add", "sub", "mul", "truediv"])
def test_arithmetic(method: str, name: str) -> None:
    dtype = FRAME[name].dtype
    for frame in SHAPES.values():
        if method != "truediv":
            expected = frame.select(getattr(operator, method)(pl.col(name), pl.lit(7, dtype)))[name]
        elif dtype.is_float():
            # Polars multiplies by a scalar's reciprocal, which rounds twice.
            expected = pl.Series([None if x is None else x / 7 for x in frame[name]], dtype=dtype)
        else:
            quotients = [None if x is None else int(Fraction(x, 7)) for x in frame[name]]
            expected = pl.Series(quotients, dtype=dtype)
        check(frame, getattr(gpu(name), method)(7), name, expected.to_list(), dtype)


def test_div_and_division_by_zero() -> None:
    frame = pl.DataFrame({"i": [-7, None, -(2**63)], "f": [-7.0, None, 0.0]})
    check(frame, gpu("i").div(-1), "i", [7, None, -(2**63)], pl.Int64)
    check(frame, gpu("i").div(0), "i", [0, None, 0], pl.Int64)
    check(frame, gpu("f").div(-0.0), "f", [math.inf, None, math.nan], pl.Float64)


@pytest.mark.parametrize(
    ("dtype", "value", "result"),
    [
        (pl.Int8, -128, -127),
        (pl.Int8, 2.0, 3),
        (pl.Int8, np.int64(126), 127),
        (pl.Int8, Decimal("5.00"), 6),
        (pl.UInt8, -0.0, 1),
        (pl.Int64, 2**53 + 1, 2**53 + 2),
        (pl.Int64, -(2**63), 1 - 2**63),
        (pl.UInt64, 2**64 - 2, 2**64 - 1),
        (pl.Float32, 1e300, math.inf),
        (pl.Float32, -(10**40), -math.inf),
        (pl.Float32, np.float32(0.5), 1.5),
        (pl.Float64, -(10**400), -math.inf),
        (pl.Float64, Fraction(1, 4), 1.25),
        (pl.Float64, math.nan, math.nan),
    ],
    ids=lambda value: str(value)[:24],
)
def test_scalars_that_fit(dtype: Any, value: Any, result: float) -> None:
    check(
        pl.DataFrame({"v": pl.Series([1], dtype=dtype)}), gpu("v").add(value), "v", [result], dtype
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("i1", 1000),
        ("i1", 128),
        ("u1", -1),
        ("i8", 2**63),
        ("u8", 2**64),
        ("u8", 10**40),
        ("i8", 2**60 + Fraction(1, 2)),
        ("i4", math.nan),
        ("i4", math.inf),
        *((name, 1.5) for name in INTEGERS),
    ],
    ids=str,
)
def test_scalars_that_do_not_fit(name: str, value: Any) -> None:
    for method in ["add", "sub", "mul", "truediv"]:
        with refused(f"does not fit {FRAME[name].dtype}"):
            FRAME.select(getattr(gpu(name), method)(value))


def check_group_by_sum(frame: pl.DataFrame, key: str, values: str) -> None:
    ours = gpu(key).group_by_sum(values)
    groups = frame.select(key=key, sum=values).group_by("key", maintain_order=True).agg("sum")
    groups = groups.sort("key", nulls_last=True)
    sums = pl.Series([total(group) for group in groups["sum"]], dtype=sum_type(frame[values].dtype))
    result = frame.select(ours)
    assert result.schema == frame.lazy().select(ours).collect_schema()
    assert_frame_equal(result.unnest(key), groups.with_columns(sum=sums), check_exact=True)


@pytest.mark.parametrize("key", [*NUMERIC, *CODED])
def test_group_by_sum_keys(key: str) -> None:
    for frame in SHAPES.values():
        check_group_by_sum(frame, key, "i8")


@pytest.mark.parametrize("values", NUMERIC)
def test_group_by_sum_values(values: str) -> None:
    check_group_by_sum(FRAME, "i1", values)


@pytest.mark.parametrize("key", CODED)
def test_one_category_stands_for_every_row(key: str) -> None:
    ours = gpu(pl.col(key).drop_nulls().tail(1)).group_by_sum("i8")
    expected = FRAME.select(key=pl.col(key).drop_nulls().tail(1), sum=total(FRAME["i8"]))
    assert_frame_equal(FRAME.select(ours).unnest(key), expected)


def test_chunks_of_a_categorical_may_use_every_code_between_them() -> None:
    dtype = pl.Categorical(pl.Categories("every code", "plugin", pl.UInt8))
    words = pl.Series([f"category number {code % 255}" for code in range(900)], dtype=dtype)
    frame = pl.DataFrame({"k": words, "v": range(900)})
    frame = pl.concat([frame[500:], frame[:0], frame[:200], frame[200:500]], rechunk=False)
    check_group_by_sum(frame, "k", "v")
    check(frame, gpu("k").hash64(), "k", [*map(hash_of, frame["k"])], pl.UInt64)


def test_an_enum_without_categories() -> None:
    frame = pl.DataFrame({"k": pl.Series([None, None], dtype=pl.Enum([])), "v": [1, 2]})
    for rows in (frame, frame[:0]):
        check_group_by_sum(rows, "k", "v")
        check(rows, gpu("k").hash64(), "k", [None] * rows.height, pl.UInt64)


def test_inputs_are_released_after_a_result_and_after_a_failure() -> None:
    before = pa.total_allocated_bytes()
    frame = pl.DataFrame({"v": pa.array(range(10_000))})
    assert pa.total_allocated_bytes() > before
    assert frame.select(gpu("v").sum()).item() == sum(range(10_000))
    with refused("10000 and 2 rows"):
        frame.select(gpu("v").group_by_sum(pl.col("v").head(2)))
    del frame
    assert pa.total_allocated_bytes() <= before


def test_group_by_sum_of_one_value_counts_rows() -> None:
    counts = FRAME.select(gpu("i1").group_by_sum(pl.lit(1))).unnest("i1")
    assert dict(counts.rows()) == dict(FRAME["i1"].value_counts().rows())


OTHER_DTYPES = {
    "binary": pl.Series([b"a"]),
    "null": pl.Series([None]),
    "i16": pl.Series([1], dtype=pl.Int128),
    "u16": pl.Series([1], dtype=pl.UInt128),
    "f2": pl.Series([1.0], dtype=pl.Float16),
    "list": pl.Series([[1]]),
    "array": pl.Series([[1]], dtype=pl.Array(pl.Int64, 1)),
    "struct": pl.Series([{"a": 1}]),
    "object": pl.Series([object()], dtype=pl.Object),
    "extension": pl.Series([1]).ext.to(pl.Extension("test.unit", pl.Int64)),
}
EVERY_DTYPE = FRAME[:1].drop("group").with_columns(**OTHER_DTYPES)

# Each input of each expression, and the columns that it takes.
INPUTS: dict[str, tuple[Callable[[str], pl.Expr], list[str]]] = {
    "sum": (lambda name: gpu(name).sum(), [*NUMERIC, "decimal"]),
    "min": (lambda name: gpu(name).min(), [*NUMERIC, "decimal"]),
    "max": (lambda name: gpu(name).max(), [*NUMERIC, "decimal"]),
    "mean": (lambda name: gpu(name).mean(), NUMERIC),
    "filter_sum": (lambda name: gpu(name).filter_sum("bool"), NUMERIC),
    "predicate": (lambda name: gpu("i8").filter_sum(name), ["bool"]),
    "top_k": (lambda name: gpu(name).top_k(1), NUMERIC),
    "hash64": (lambda name: gpu(name).hash64(), [*NUMERIC, "bool", *TEMPORAL, "string", *CODED]),
    "contains": (lambda name: gpu(name).contains("a"), ["string"]),
    "starts_with": (lambda name: gpu(name).starts_with("a"), ["string"]),
    "ends_with": (lambda name: gpu(name).ends_with("a"), ["string"]),
    "upper": (lambda name: gpu(name).upper(), ["string"]),
    "lower": (lambda name: gpu(name).lower(), ["string"]),
    "add": (lambda name: gpu(name).add(1), NUMERIC),
    "sub": (lambda name: gpu(name).sub(1), NUMERIC),
    "mul": (lambda name: gpu(name).mul(1), NUMERIC),
    "truediv": (lambda name: gpu(name).truediv(1), NUMERIC),
    "key": (lambda name: gpu(name).group_by_sum("i8"), [*NUMERIC, *CODED]),
    "values": (lambda name: gpu("i8").group_by_sum(name), NUMERIC),
}


@pytest.mark.parametrize("case", INPUTS)
def test_other_dtypes_are_refused(case: str) -> None:
    build, taken = INPUTS[case]
    for name in EVERY_DTYPE.drop(taken).columns:
        with refused("(needs|cannot take) "):
            EVERY_DTYPE.select(build(name))


def test_a_refusal_names_the_expression_and_the_dtype_while_planning() -> None:
    with refused("mean: needs numeric values, not String"):
        FRAME.lazy().select(gpu("string").mean()).collect_schema()
    with refused("sum: cannot take an extension type"):
        EVERY_DTYPE.select(gpu("extension").sum())


def test_a_failure_of_the_core_is_a_compute_error() -> None:
    frame = pl.DataFrame({"v": pl.Series([Decimal(10**38 - 1)] * 2, dtype=pl.Decimal(38, 0))})
    with refused("sum: .*overflow"):
        frame.select(gpu("v").sum())
    check(frame[:1], gpu("v").sum(), "v", [Decimal(10**38 - 1)], pl.Decimal(38, 0))


@pytest.mark.parametrize(
    ("method", "argument", "cause"),
    [
        ("top_k", -1, "k must be"),
        ("bottom_k", 1.0, "k must be"),
        ("contains", 1, "pattern must be"),
        ("ends_with", "\ud800", "pattern must be"),
        ("add", "1", "expected a number"),
        ("add", None, "expected a number"),
        ("mul", True, "expected a number"),
        ("sub", pl.col("i8"), "value cannot be"),
        ("filter_sum", 1, "predicate must be"),
        ("group_by_sum", None, "values must be"),
    ],
)
def test_bad_arguments(method: str, argument: object, cause: str) -> None:
    with raises(cause):
        getattr(gpu("i8"), method)(argument)


def test_device_takes_any_dtype() -> None:
    description = f"ArrowMetal {am.version()} on {am.device_name()}"
    for name in EVERY_DTYPE.columns:
        check(EVERY_DTYPE, gpu(name).device(), name, [description], pl.String)
    for frame in SHAPES.values():
        check(frame, gpu("i8").device(), "i8", [description], pl.String)


def pairs() -> dict[str, tuple[pl.Expr, pl.Expr]]:
    """Our expressions that give one row or every row, beside the same in Polars."""
    value, wide, text = pl.col("i4"), pl.col("i4").cast(pl.Int64), pl.col("string").str
    return {
        "sum": (gpu("i4").sum(), wide.sum()),
        "filter_sum": (gpu("i4").filter_sum("bool"), wide.filter("bool").sum()),
        "min": (gpu("i4").min(), value.min()),
        "max": (gpu("i4").max(), value.max()),
        "mean": (gpu("i4").mean(), value.mean()),
        "add": (gpu("i4").add(1), value + 1),
        "other_add": (gpu("i4").add(2), value + 2),
        "chained": (gpu(gpu("i4").mul(3)).max(), (value * 3).max()),
        "centred": (wide - gpu("i4").min(), wide - value.min()),
        "upper": (gpu("string").upper(), text.to_uppercase()),
        "contains": (gpu("string").contains("x"), text.contains("x")),
    }


CONTEXTS: dict[str, Callable[[pl.LazyFrame, list[pl.Expr]], pl.LazyFrame]] = {
    "select": lambda frame, exprs: frame.select(exprs),
    "with_columns": lambda frame, exprs: frame.with_columns(exprs).drop(CODED),
    "agg": lambda frame, exprs: frame.group_by("group").agg(exprs).sort("group"),
    "over": lambda frame, exprs: frame.select(expr.over("group") for expr in exprs),
}


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("context", CONTEXTS)
def test_contexts(context: str, engine: Any) -> None:
    for frame in (FRAME, FRAME[:0]) if context != "select" else (FRAME,):
        ours, theirs = (
            CONTEXTS[context](frame.lazy(), [pair[side].alias(n) for n, pair in pairs().items()])
            for side in (0, 1)
        )
        assert_frame_equal(ours.collect(engine=engine), theirs.collect())


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_filter(engine: Any) -> None:
    ours = gpu("string").ends_with("x") & (pl.col("i4") > gpu("i4").mean())
    theirs = pl.col("string").str.ends_with("x") & (pl.col("i4") > pl.col("i4").mean())
    assert 0 < len(FRAME.filter(theirs)) < ROWS
    assert_frame_equal(FRAME.lazy().filter(ours).collect(engine=engine), FRAME.filter(theirs))


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_expressions_that_change_the_length(engine: Any) -> None:
    def same(query: Callable[[pl.Expr], pl.LazyFrame], ours: pl.Expr, theirs: pl.Expr) -> None:
        assert_frame_equal(query(ours).collect(engine=engine), query(theirs).collect())

    frame = FRAME.lazy()
    top = gpu("i4").top_k(3), pl.col("i4").sort(descending=True, nulls_last=True).head(3)
    same(frame.select, *top)
    same(lambda expr: frame.select(expr).head(1), *top)
    same(lambda expr: frame.group_by("group").agg(expr).sort("group"), *top)
    same(lambda expr: frame.select(expr.over("group", mapping_strategy="join")), *top)

    sums = frame.group_by("group").agg(gpu("i1").group_by_sum("i8")).collect(engine=engine)
    ours = {(group, row["key"]): row["sum"] for group, rows in sums.rows() for row in rows}
    theirs = FRAME.group_by("group", "i1")
    assert ours == {key: total(rows["i8"]) for key, rows in theirs}


def test_several_columns_at_once_keep_their_names() -> None:
    assert_frame_equal(FRAME.select(gpu(pl.col(INTEGERS)).max()), FRAME.select(INTEGERS).max())


def test_several_threads_get_their_own_results_and_errors() -> None:
    def work(step: int) -> None:
        frame = FRAME[step:]
        assert_series_equal(frame.select(gpu("i8").add(step))["i8"], frame["i8"] + step)
        assert frame.select(gpu("i8").sum()).item() == total(frame["i8"])
        with refused(f"{1000 + step} does not fit"):
            frame.select(gpu("i1").add(1000 + step))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(48)))


def test_the_plugin_uses_the_device_of_the_module() -> None:
    assert polars_plugin.available()
    assert polars_plugin.plugin_path() == Path(_native.__file__).resolve()
    before = am.stats()["dispatches"]
    with am.batch():
        result = FRAME.select(gpu("i8").add(1))
    assert am.stats()["dispatches"] > before
    assert_series_equal(result["i8"], FRAME["i8"] + 1)


def test_a_large_result_outlives_its_input_and_frees_its_memory() -> None:
    rows = 20_000
    held = [pl.select(gpu(pl.int_range(rows)).add(step)).to_series() for step in range(3)]
    for step, series in enumerate(held):
        assert series.to_list() == list(range(step, rows + step))
    before = am.stats()["device_bytes"]
    for step in range(50):
        pl.select(gpu(pl.int_range(rows)).add(step))
    assert am.stats()["device_bytes"] - before < 25 * rows * 8


def test_the_location_can_be_overridden(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    module = Path(_native.__file__).resolve()
    (tmp_path / "broken.so").write_text("no library")
    without_plugin = pa.lib.__file__
    for location in (tmp_path, tmp_path / "missing.so", tmp_path / "broken.so", without_plugin):
        monkeypatch.setenv("ARROWMETAL_POLARS_PLUGIN", str(location))
        assert polars_plugin.plugin_path() is None
        assert not polars_plugin.available()
        with raises("not available: ARROWMETAL_POLARS_PLUGIN"):
            gpu("i8").sum()

    link = tmp_path / "plugin.so"
    link.symlink_to(module)
    for location in (link, tmp_path):
        monkeypatch.setenv("ARROWMETAL_POLARS_PLUGIN", str(location))
        assert polars_plugin.plugin_path() == module
        check(FRAME, gpu("i8").sum(), "i8", [total(FRAME["i8"])], pl.Int64)


def test_without_an_adapter_only_running_fails() -> None:
    program = """
        import polars as pl
        import arrowmetal.polars_plugin

        query = pl.LazyFrame({"v": [1]}).select(pl.col("v").arrowmetal.mean())
        print(arrowmetal.polars_plugin.available(), query.collect_schema()["v"])
        try:
            query.collect()
        except pl.exceptions.ComputeError as error:
            print(error)
    """
    planned, failure, *_ = output_of(program, WGPU_ADAPTER_NAME="no such adapter")
    assert planned == "True Float64"
    assert "arrowmetal: mean: device failure" in failure
