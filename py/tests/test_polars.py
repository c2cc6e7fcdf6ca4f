"""The Polars bridge, tiers 1 and 3. Polars is the oracle. This file also runs on Polars 1.0."""

import gc
import os
import weakref
from typing import Any

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

import arrowmetal as am
import arrowmetal.polars_bridge
from support import DECIMAL, ROWS, column, nested, output_of, over, raises

CATEGORICAL = (
    pl.Categorical(pl.Categories("t", "", pl.UInt16))
    if hasattr(pl, "Categories")
    else pl.Categorical("lexical")
)


def series(dtype: pa.DataType, seed: int) -> pl.Series:
    return pl.Series(column(dtype, seed))


def make_frame() -> Any:
    """Three chunks of every kind of column. A type checker cannot see `.arrowmetal`."""
    words = series(pa.string(), 1)
    categories = sorted(words.drop_nulls().unique(), reverse=True)
    frame = pl.DataFrame(
        {
            "bool": series(pa.bool_(), 2),
            "int8": series(pa.int8(), 3),
            "int32": series(pa.int32(), 4),
            "float": series(pa.float64(), 5).fill_nan(None),
            "decimal": series(DECIMAL, 6),
            "date": series(pa.date32(), 7),
            "time": series(pa.time64("us"), 8),
            "zoned": series(pa.timestamp("us", "Europe/Paris"), 9),
            "duration": series(pa.duration("ms"), 10),
            "string": words,
            "binary": series(pa.binary(), 11),
            "categorical": words.shuffle(1).cast(CATEGORICAL),
            "enum": words.shuffle(2).cast(pl.Enum([*categories, "unused"])),
            "null": pl.Series([None] * ROWS),
            "list": pl.Series(nested(pa.list_(pa.string()))),
            "struct": pl.Series(nested(pa.struct({"a": pa.int64(), "b": pa.list_(pa.bool_())}))),
        }
    )
    return pl.concat([frame[:7], frame[7:600], frame[600:]], rechunk=False)


FRAME = make_frame()
KEYS = ["int8", "float", "decimal", "zoned", "string", "categorical", "enum"]


def same_frames(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    # Polars 1.0 cannot compare Categoricals from two sources.
    assert ours.schema == theirs.schema
    assert_frame_equal(ours, theirs, check_exact=True, categorical_as_str=True)


@pytest.mark.parametrize("rows", [slice(None), slice(3, 700), slice(0, 0)], ids=str)
def test_dtypes_round_trip(rows: slice) -> None:
    same_frames(am.to_polars(FRAME[rows].arrowmetal.to_metal()), FRAME[rows])


@over([*map(pa.type_for_alias, ["i2", "i8", "u1", "u2", "u4", "u8", "f4", "timestamp[ns]"])])
def test_other_widths_round_trip(dtype: pa.DataType) -> None:
    source = series(dtype, 0).alias("x")
    assert_series_equal(am.to_polars(am.from_polars(source), "x"), source, check_exact=True)


def test_rechunk_false_takes_only_one_chunk() -> None:
    frame = FRAME.select("int8")
    same_frames(am.to_polars(frame.rechunk().arrowmetal.to_metal(rechunk=False)), frame)
    for chunked in (FRAME, FRAME["int8"]):
        with raises("3 chunks"):
            chunked.arrowmetal.to_metal(rechunk=False)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([[1, 2], None, [3, None]], pl.Array(pl.Int16, 2)),
        ([{"a": [1]}, {"a": None}, {"a": [3]}], pl.Struct({"a": pl.Array(pl.Int64, 1)})),
        ([[[1], None], [], None], pl.List(pl.List(pl.Int8))),
        ([[None], [], None], pl.List(pl.Null)),
        ([["b", "a"], None, ["a"]], pl.List(pl.Categorical)),
        ([["b", "a"], None, ["a"]], pl.List(pl.Enum(["b", "unused", "a"]))),
        ([{"e": "a"}, {"e": None}, {"e": "b"}], pl.Struct({"e": pl.Enum(["b", "a"])})),
    ],
    ids=str,
)
def test_nested_dtypes_come_back(values: list[Any], dtype: pl.DataType) -> None:
    source = pl.Series("x", values, dtype)
    taken = am.to_polars(am.from_polars(source).take([2, 0, 1]))
    assert (taken.dtype, taken.to_list()) == (source.dtype, [values[2], values[0], values[1]])
    assert am.to_polars(am.from_polars(source[1:])).to_list() == values[1:]
    assert not am.zero_copy(source)


@pytest.mark.parametrize("name", ["categorical", "enum"])
def test_categories_are_dictionaries_on_the_device(name: str) -> None:
    source = FRAME[name]
    metal = source.arrowmetal.to_metal()
    assert metal.to_arrow().to_pylist() == source.to_list()
    kept = am.to_polars(metal.filter_where("==", "ab"), name)
    assert_series_equal(kept, source.filter(source.cast(pl.String) == "ab"))


def test_string_layouts() -> None:
    source = FRAME["string"]
    assert am.from_polars(source).string_layout == "view"
    offsets = am.from_polars(source, string_layout="offsets")
    assert offsets.string_layout == "offsets"
    assert_series_equal(am.to_polars(offsets, "string"), source)


def test_to_polars_of_lists_and_scalars() -> None:
    ours, theirs, scalar = am.to_polars([am.array([1]), pa.array([2]), 3], "x")
    assert (ours.name, ours.to_list(), theirs.to_list(), scalar) == ("x", [1], [2], 3)
    values, counts = am.to_polars(am.array([7, 7]).value_counts())
    assert (values.to_list(), counts.to_list()) == ([7], [2])


def test_zero_copy() -> None:
    source = pl.int_range(300, eager=True)[5:]
    report = am.zero_copy_report(source)
    assert report.source_address == source.to_numpy(allow_copy=False).ctypes.data
    assert am.zero_copy(source) is report.same is (report.source_address == report.device_address)
    assert report.same is shares_memory()
    assert not am.zero_copy(FRAME["int32"])


def shares_memory() -> bool:
    info = am.device_info()
    allowed = os.environ.get("ARROWMETAL_ZERO_COPY") != "off"
    return allowed and (info["unified_memory"] or info["software"])


def test_device() -> None:
    expected = f"ArrowMetal {am.version()} on {am.device_name()}"
    for owner in (FRAME, FRAME["int8"], FRAME.lazy()):
        assert owner.arrowmetal.device() == expected


@pytest.mark.parametrize("name", KEYS)
def test_series_methods(name: str) -> None:
    source = FRAME[name]
    gpu = source.arrowmetal
    assert (gpu.min(), gpu.max(), gpu.count()) == (source.min(), source.max(), source.count())
    # Polars 1.0 has no `unique` of decimals.
    comparable = source.cast(pl.String) if name == "decimal" else source
    assert_series_equal(gpu.unique(), source.gather(comparable.arg_unique()))
    assert_series_equal(gpu.filter(FRAME["bool"]), source.filter(FRAME["bool"]))
    for descending in (False, True):
        options = {"descending": descending, "nulls_last": True, "maintain_order": True}
        expected = FRAME.select(name).with_row_index().sort(name, **options)
        assert_series_equal(gpu.sort(descending=descending), expected[name])
        assert_series_equal(gpu.arg_sort(descending=descending), expected["index"].alias(name))
        assert_series_equal((gpu.top_k if descending else gpu.bottom_k)(90), expected[name][:90])


@pytest.mark.parametrize("name", ["int8", "decimal", "bool"])
def test_series_sum_and_mean(name: str) -> None:
    source = FRAME[name]
    assert source.arrowmetal.sum() == source.sum()
    assert source.arrowmetal.mean() == pytest.approx(source.cast(pl.Float64).mean())
    assert source.clear(3).arrowmetal.sum() is source.clear().arrowmetal.sum() is None


@pytest.mark.parametrize("name", ["bool", "int8", "int32", "duration"])
def test_cum_sum(name: str) -> None:
    assert_series_equal(FRAME[name].arrowmetal.cum_sum(), FRAME[name].cum_sum())


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64], ids=str)
def test_float_sums(dtype: pl.DataType) -> None:
    source = FRAME["int8"].cast(dtype) / 4  # Quarters add exactly, in whatever order.
    assert source.arrowmetal.sum() == source.sum()
    assert source.arrowmetal.mean() == source.cast(pl.Float64).mean()
    assert_series_equal(source.arrowmetal.cum_sum(), source.cum_sum(), check_exact=True)


@pytest.mark.parametrize("name", ["string", "categorical", "enum"])
def test_string_methods(name: str) -> None:
    gpu, text = FRAME[name].arrowmetal, FRAME[name].cast(pl.String)
    assert_series_equal(gpu.contains("e b"), text.str.contains("e b", literal=True))
    assert not gpu.contains(".").any()
    assert_series_equal(gpu.starts_with("t"), text.str.starts_with("t"))
    assert_series_equal(gpu.ends_with("x"), text.str.ends_with("x"))
    assert_series_equal(gpu.upper(), text.str.to_uppercase())
    assert_series_equal(gpu.upper().arrowmetal.lower(), text.str.to_lowercase())
    assert_series_equal(gpu.hash64(), text.arrowmetal.hash64())


@pytest.mark.parametrize("name", ["int32", "string", "date"])
def test_hashes_group_rows_as_their_values_do(name: str) -> None:
    source, hashes = FRAME[name], FRAME[name].arrowmetal.hash64()
    assert (hashes.name, hashes.dtype) == (name, pl.UInt64)
    assert_series_equal(hashes.is_null(), source.is_null())
    assert_series_equal(hashes.is_first_distinct(), source.is_first_distinct())


@pytest.mark.parametrize(
    ("by", "descending"), [("enum", False), (["bool", "categorical", "float"], [True, False, True])]
)
def test_frame_sort(by: Any, descending: Any) -> None:
    expected = FRAME.sort(by, descending=descending, nulls_last=True, maintain_order=True)
    same_frames(FRAME.arrowmetal.sort(by, descending=descending), expected)


def test_frame_sort_of_one_column() -> None:
    frame = FRAME.select("int32")
    expected = frame.sort("int32", descending=True, nulls_last=True)
    same_frames(frame.arrowmetal.sort("int32", descending=True), expected)


@pytest.mark.parametrize("largest", [True, False])
def test_frame_top_k(largest: bool) -> None:
    by = ["int8", "date"]
    expected = FRAME.sort(by, descending=largest, nulls_last=True, maintain_order=True).head(20)
    same_frames(FRAME.arrowmetal.top_k(20, by=by, largest=largest), expected)


def test_frame_filter() -> None:
    for mask in ("bool", FRAME["bool"], am.from_polars(FRAME["bool"])):
        same_frames(FRAME.arrowmetal.filter(mask), FRAME.filter("bool"))


@pytest.mark.parametrize("keys", [["enum"], ["categorical", "bool"], ["null", "zoned"]], ids=str)
def test_group_by(keys: list[str]) -> None:
    value = pl.col("int32").cast(pl.Int64)
    expected = FRAME.group_by(keys).agg(
        total=pl.when(value.count() > 0).then(value.sum()),
        mean=value.mean(),
        values=value.count().cast(pl.Int64),
        rows=pl.len().cast(pl.Int64),
        # Polars 1.0 gives null for a group's `min` or `max` of these types.
        low=pl.col("enum").drop_nulls().sort().first(),
        high=pl.col("categorical").cast(pl.String).max().cast(CATEGORICAL),
        first=pl.col("string").drop_nulls().first(),
        last=pl.col("decimal").drop_nulls().last(),
        distinct=pl.col("date").drop_nulls().n_unique().cast(pl.Int64),
        any=pl.when(pl.count("bool") > 0).then(pl.any("bool")),
        all=pl.when(pl.count("bool") > 0).then(pl.all("bool")),
    )
    groups = FRAME.arrowmetal.group_by(*keys)
    ours = groups.agg(
        {"total": "int32", "mean": ("int32", "mean")},
        values=("int32", "count"),
        rows=(None, "len"),
        low=("enum", "min"),
        high=("categorical", "max"),
        first=("string", "first"),
        last=("decimal", "last"),
        distinct=("date", "n_unique"),
        any=("bool", "any"),
        all=("bool", "all"),
    )
    expected = expected.sort([key for key in keys if key != "null"], nulls_last=True)
    same_frames(ours.drop("mean"), expected.drop("mean"))
    assert ours["mean"].to_list() == pytest.approx(expected["mean"].to_list(), rel=1e-14)
    assert groups.group_count == expected.height
    assert groups.ids().name == "group_id"
    same_frames(groups.keys()[groups.ids()], FRAME.select(keys))


@pytest.mark.parametrize("how", ["sum", "mean", "min", "max", "first", "last", "median"])
def test_group_by_shortcuts(how: str) -> None:
    frame: Any = pl.DataFrame({"a": [5, 1, 2], "k": [2, 1, 2], "b": [0.5, 1.5, 2.5]})
    expected = getattr(frame.group_by("k"), how)().sort("k")
    shortcut = getattr(frame.arrowmetal.group_by(["k"]), how)
    same_frames(shortcut(), expected)
    same_frames(shortcut("b"), expected.drop("a"))


def test_group_by_statistics() -> None:
    frame: Any = pl.DataFrame({"k": [2, 1, 2, 1, 2], "v": [3, -4, 5, 6, 3]})
    groups, v = frame.arrowmetal.group_by("k"), pl.col("v")
    hows = ["product", "std", "var"]
    for ours, theirs in [
        (groups.agg({how: ("v", how) for how in hows}), [getattr(v, h)().alias(h) for h in hows]),
        (groups.quantile("v", 0.75), v.quantile(0.75, "linear")),
        (groups.n_unique(), v.n_unique().cast(pl.Int64)),
    ]:
        assert_frame_equal(ours, frame.group_by("k").agg(theirs).sort("k"))


def test_group_by_len() -> None:
    groups = FRAME.arrowmetal.group_by("bool")
    expected = FRAME.group_by("bool").len().sort("bool", nulls_last=True).cast({"len": pl.Int64})
    same_frames(groups.len(), expected)
    same_frames(groups.count(), expected)


def test_group_by_imports_each_needed_column_once(monkeypatch: pytest.MonkeyPatch) -> None:
    imported: list[str] = []

    def record(source: pl.Series) -> am.MetalArray:
        imported.append(source.name)
        return am.from_polars(source)

    monkeypatch.setattr("arrowmetal.polars_bridge._common.import_column", record)
    groups = FRAME.with_columns(nested=[1]).arrowmetal.group_by("int8")
    groups.agg(a="int32", b=("int32", "max"), c=("int8", "min"))
    groups.mean("int32")
    assert imported == ["int8", "int32"]


@pytest.mark.parametrize("name", ["", "*", "^v$", "self", "a\0b", "naïve name"], ids=repr)
def test_any_column_name(name: str) -> None:
    frame: Any = pl.DataFrame({name: pl.Series(["b", "a"], dtype=pl.Categorical), "v": [1, 2]})
    gpu, expected = frame.arrowmetal, [{name: "a", "v": 2}, {name: "b", "v": 1}]
    assert gpu.sort(name).to_dicts() == gpu.group_by(name).sum().to_dicts() == expected
    assert gpu.group_by("v").agg(**{name: (name, "max")}).to_dicts() == expected[::-1]
    assert frame.get_column(name).arrowmetal.unique().name == name
    assert gpu.query(am.project([name, "v"])).to_dicts() == expected[::-1]


def test_query_projects_every_dtype() -> None:
    doubled = am.col("int32").cast("int64") * 2
    ours = FRAME.arrowmetal.query(am.filter("bool").project([*FRAME.columns, doubled.alias("x")]))
    same_frames(ours, FRAME.filter("bool").with_columns(x=pl.col("int32").cast(pl.Int64) * 2))


def test_query_aggregates() -> None:
    query = am.filter(am.col("enum").starts_with("t")).sum("int8")
    kept = FRAME.filter(pl.col("enum").cast(pl.String).str.starts_with("t"))
    assert FRAME.arrowmetal.query(query) == kept["int8"].sum()
    expected = {"int8": kept["int8"].sum(), "zoned": kept["zoned"].max(), "count": kept.height}
    assert FRAME.arrowmetal.query(query.max("zoned").count().sexpr()) == expected

    grouped = FRAME.arrowmetal.query(am.group_by("int8", 4).min("date"))
    theirs = FRAME.group_by(key=pl.col("int8").cast(pl.Int32)).agg(pl.min("date")).sort("key")
    same_frames(grouped, theirs.filter(pl.col("key").is_between(0, 3)))


def test_collect_gpu() -> None:
    plan = FRAME.lazy().filter("bool").select("int8", "string")
    gpu, frame = plan.arrowmetal, plan.collect()
    same_frames(gpu.collect_gpu(), frame)
    same_frames(gpu.collect_gpu(am.project("string")), frame.select("string"))
    assert gpu.collect_gpu(am.col("int8").sum(), engine="in-memory") == frame["int8"].sum()
    assert gpu.collect_gpu(lambda df: df["int8"].arrowmetal.max()) == frame["int8"].max()
    same_frames(gpu.collect_gpu(background=True).fetch_blocking(), frame)


def test_collect_gpu_parses_before_it_collects() -> None:
    failing: Any = FRAME.lazy().select("absent")
    with pytest.raises(am.ArrowMetalError, match="position"):
        failing.arrowmetal.collect_gpu("(query")
    with pytest.raises(pl.exceptions.ColumnNotFoundError):
        failing.arrowmetal.collect_gpu(am.project("absent"))


def test_an_intermediate_frame_is_freed_at_once() -> None:
    gc.disable()
    try:
        frame = FRAME.select("int32").arrowmetal.sort("int32")
        frame.arrowmetal.top_k(1, by="int32")
        reference = weakref.ref(frame)
        del frame
        assert reference() is None
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("how", "keys"),
    [
        ("inner", {"on": ["int8", "string"]}),
        ("left", {"left_on": "int32", "right_on": "other"}),
        ("right", {"left_on": ["int32", "enum"], "right_on": ["other", "enum"]}),
        ("full", {"on": ["float", "zoned"]}),
        ("semi", {"on": ["enum", "decimal"]}),
        ("anti", {"on": ["string", "date"]}),
        ("cross", {}),
    ],
)
def test_join(how: str, keys: dict[str, Any]) -> None:
    if how == "right" and pl.__version__.startswith("1.0."):
        with raises("cannot join"):
            FRAME.arrowmetal.join(FRAME, on="int8", how=how)
        return
    left = FRAME[:200].with_row_index("#left")
    right = FRAME[170:230].rename({"int32": "other"}).with_row_index("#right")
    ours = left.arrowmetal.join(right, how=how, suffix="_b", allow_cpu_fallback=False, **keys)
    theirs = left.join(right, how=how, suffix="_b", **keys)
    order = [n for n in ["#left", "#right"][:: -1 if how == "right" else 1] if n in theirs.columns]
    assert theirs.height > 0
    same_frames(ours, theirs.sort(order, nulls_last=True))


def test_a_join_that_polars_does_is_counted() -> None:
    with raises("no GPU join for this shape: a key is not a column's name"):
        FRAME.arrowmetal.join(FRAME, on=pl.col("int8") + 1, allow_cpu_fallback=False)
    with raises("cannot join.*missing"):
        FRAME.arrowmetal.join(FRAME, on="missing")
    code = """
        import polars as pl, arrowmetal as am
        frame = pl.DataFrame({"k": [1, 2]})
        print(frame.arrowmetal.join(frame, on=pl.col("k") % 2, how="semi").height)
        print(am.stats()["host_fallbacks"])
    """
    assert output_of(code) == ["2", "1"]


def test_a_query_needs_its_frame_at_once() -> None:
    with pytest.raises(am.ArrowMetalError, match="background"):
        pl.LazyFrame({"v": [1]}).arrowmetal.collect_gpu(am.col("v").sum(), background=True)
