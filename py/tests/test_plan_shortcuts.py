"""What a plan leaves undone when its joins, filters and order allow it."""

import os
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest

import arrowmetal as am
from arrowmetal.testing import assert_runs_on_gpu
from parquet import files
from plans.check import assert_same_rows
from plans.tables import table
from support import raises

FACTS, OTHERS = table(1_601, 40, 0), table(150, 40, 1).cast({"id": pl.Int64})
SIDES_THAT_SHRINK = {"inner": (0, 1), "semi": (0, 1), "left": (1,), "anti": (1,), "right": (0,)}
# Fewer rows are grouped sooner than they are reduced.
MANY_FACTS = pl.concat([FACTS.select("id", "name", "small", "v", "f")] * 270)
with_many_facts = pytest.mark.skipif(
    bool(os.environ.get("ARROWMETAL_MAX_BINDING")),
    reason="so many rows take minutes in tiny segments",
)


def cost(name, work):
    work()
    before = am.stats()[name]
    work()
    return am.stats()[name] - before


@with_many_facts
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("how", [*SIDES_THAT_SHRINK, "full"])
@pytest.mark.parametrize(("keys", "nulls_equal"), [(["id"], False), (["name", "small"], True)])
def test_a_join_drops_the_rows_of_groups_that_it_cannot_match(keys, nulls_equal, how, side):
    ours = [
        am.scan(OTHERS).filter(am.col("word") == "a").select(*keys, "v"),
        am.scan(MANY_FACTS)
        .group_by(keys)
        .agg(am.agg.count("n"), am.agg.max("f", "most"))
        .any_order(),
    ]
    theirs = [
        OTHERS.filter(word="a").select(*keys, "v"),
        MANY_FACTS.group_by(keys).agg(n=pl.len(), most=pl.max("f")),
    ]
    options = {"on": keys, "how": how, "nulls_equal": nulls_equal}
    plan = ours[1 - side].join(ours[side], **options).any_order()
    expected = theirs[1 - side].join(theirs[side], coalesce=True, **options).select(plan.columns)
    assert_same_rows(plan.collect(), expected, ordered=False)
    assert ("semi_join_reduction" in plan.explain()) == (side in SIDES_THAT_SHRINK.get(how, ()))


@with_many_facts
def test_reductions_nest_among_shared_subplans():
    def query(facts, others, col, total):
        some = facts.filter(col("v") > -500).select("id", "f")
        first, second = (side.group_by("id").agg(total("f")) for side in (some, facts))
        joined = others.filter(col("word") == "a").select("id").join(first, "id")
        joined = joined.join(second, "id", suffix="2")
        return joined.join(some.filter(col("f") > 480), "id", how="anti")

    plan = query(am.scan(MANY_FACTS), am.scan(OTHERS), am.col, lambda name: am.agg.sum(name, name))
    expected = query(MANY_FACTS, OTHERS, pl.col, pl.sum)
    assert_same_rows(plan.collect(), expected, ordered=False)
    assert (expected.height > 0, plan.explain().count("HASH-JOIN semi")) == (True, 2)


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("keys", [[1, 3], [1, 3, 4, 5, 6, 7, 8, 9]])
def test_a_row_that_a_join_drops_fails_before_it_and_not_after(keys, optimize):
    huge = pa.array([Decimal(1), Decimal(10**37), Decimal(2)], pa.decimal128(38, 0))
    facts, others = am.scan({"k": [1, 2, 3], "d": huge}), am.scan({"k": keys})
    square = am.col("d") * am.col("d")
    with raises("overflows"):
        facts.with_columns(d=square).join(others, "k").sort("k").collect(optimize)
    after = facts.join(others, "k").with_columns(d=square).sort("k")
    assert after.collect(optimize)["d"].to_pylist() == [1, 4]


@pytest.fixture(scope="module")
def clustered(tmp_path_factory):
    """Ten row groups of keys in order, with strings that are stored as codes."""
    frame = FACTS.head(1_000).select("word", "name", "v", k=pl.int_range(1_000) // 2)
    frame = frame.with_columns(pl.when(pl.col("k") != 499).then("k"))
    path = tmp_path_factory.mktemp("clustered") / "a.parquet"
    return files.write(frame.to_arrow(), path, row_group_size=100)


@pytest.mark.parametrize(
    ("wanted", "how", "nulls_equal", "skipped"),
    [
        ([149, 100, None], "inner", False, 9),
        ([99, 150], "semi", False, 7),
        ([], "inner", False, 10),
        ([120, None], "inner", True, 0),
        ([120], "left", False, 0),
        ([120], "anti", False, 0),
        ([120], "full", False, 0),
    ],
)
def test_a_scan_skips_the_row_groups_outside_a_joins_keys(
    clustered, wanted, how, nulls_equal, skipped
):
    facts = pl.scan_parquet(clustered).with_row_index().filter(pl.col("v") % 2 == 0)
    facts = facts.join(OTHERS.lazy().select("word").unique(), "word", "left")
    keys = pl.LazyFrame({"id": pl.Series([*wanted, -1], dtype=pl.Int64)}).filter(
        pl.col("id").ne_missing(-1)
    )
    lf = facts.join(keys, left_on="k", right_on="id", how=how, nulls_equal=nulls_equal)
    [scan] = assert_runs_on_gpu(lf, check_row_order=False).taken[0]["scans"]
    assert scan["row_groups_skipped_by_statistics"] == skipped


@pytest.mark.parametrize("source", ["file", "join"])
def test_strings_that_few_rows_hold_are_computed_on_and_grouped_there(clustered, source):
    lf, word = pl.scan_parquet(clustered), pl.col("word")
    if source == "join":
        names = OTHERS.lazy().unique("id", keep="first").select("id", "word", "name")
        lf = FACTS.lazy().select("id", "v").join(names, "id", "left")
    for query in [
        lf.filter(word.is_in(["a", "é"]) | pl.col("name").str.ends_with("7") | word.is_null()),
        lf.select(word.str.slice(1), pl.col("name").str.to_uppercase(), same=word < pl.col("name")),
        lf.group_by(word).agg(pl.sum("v"), pl.min("name"), n=pl.n_unique("name")),
        lf.filter(pl.col("v") > -900).group_by(word, "name").agg(pl.sum("v")),
        lf.filter(pl.col("v") > 900).group_by(word, "name").len(),
        lf.select(word, "name").unique(),
        lf.select(word, pl.sum("v").over(word)),
        lf.join(OTHERS.lazy().select(word, "f"), word, "semi"),
    ]:
        assert_runs_on_gpu(query, check_row_order=False)


def test_groups_of_short_strings_that_a_filter_empties_are_left_out():
    rows = pl.int_range(300)
    lf = pl.select(a=(rows % 7).cast(pl.String), b=pl.when(rows % 3 > 0).then(pl.lit("x")), v=rows)
    query = lf.lazy().filter(pl.col("v") % 7 != 2).group_by("a", "b").agg(pl.sum("v"))
    assert assert_runs_on_gpu(query, check_row_order=False).taken[0]["rows_out"] == 12


def test_groups_in_any_order_are_not_sorted():
    groups = am.scan(FACTS).group_by("sparse", "name").agg(am.agg.count("n"))

    def sorts(plan):
        with am.profile() as kernels:
            plan.collect()
        return "ops/sort/" in str(kernels)

    # Keys that are hashed in several spans are sorted to join those.
    is_cut = am.device_info()["max_binding"] < 8 * FACTS.height
    assert (sorts(groups), sorts(groups.any_order())) == (True, is_cut)


@pytest.mark.parametrize("longest", [128, 129])
def test_few_rows_sort_by_strings_that_differ_at_their_ends_and_by_many_keys(longest):
    ends = ["", "\0", "\0\0", "a", "a\0", "é", None]
    rows = pl.int_range(8, eager=True) * 5 % 7
    texts = pl.Series("s", [end and "x" * (longest - 2) + end for end in ends]).gather(rows)
    wide = (pl.Series(f"w{at}", rows % (2 + at)).hash(at) for at in range(9))
    lf = pl.LazyFrame([texts, *wide]).with_row_index()
    assert_runs_on_gpu(lf.sort("s", maintain_order=True))
    assert_runs_on_gpu(lf.sort(pl.exclude("index"), descending=True, maintain_order=True))
    assert_runs_on_gpu(lf.sort(pl.exclude("index", "s"), maintain_order=True))


def test_the_columns_of_a_small_result_share_a_wait():
    columns = {f"c{at}": pa.array([at, None, 1], pa.int8()) for at in range(9)}
    columns |= {"wide": pa.array([1.5, 2.5, None]), "flag": pa.array([True, None, False])}
    frame = am.scan(am.scan(columns).to_metal())
    assert frame.collect() == pa.table(columns)
    assert cost("submissions", frame.collect) == 1


@pytest.mark.parametrize("how", ["inner", "left"])
def test_a_column_that_no_step_changes_is_the_sources_own(how):
    facts = FACTS.select("v", "name", id=pl.int_range(pl.len()) % 7).to_arrow().combine_chunks()
    lookup = pa.table({"id": range(7), "w": range(7, 14)})
    result = am.scan(facts).join(am.scan(lookup), "id", how=how).collect()
    assert result["w"].to_pylist() == [7 + row % 7 for row in range(len(facts))]
    for name in ("v", "name"):
        assert result[name].equals(facts[name])
        assert (
            result[name].chunk(0).buffers()[1].address == facts[name].chunk(0).buffers()[1].address
        )


def test_columns_come_back_in_their_order_whichever_is_imported_first():
    rows = FACTS.select("name", "f", "v", n=pl.int_range(pl.len()).shuffle(0), again=pl.col("f"))
    chunked = pl.concat([rows[:900], rows[900:]], rechunk=False)
    assert_same_rows(am.scan(chunked).sort("n").collect(), rows.sort("n"))


@pytest.mark.parametrize("kept", [0, 50, 1_500])
def test_costly_operands_are_summed_over_few_or_most_rows(kept):
    n, price = pl.col("n"), pl.col("price")
    rows = pl.select(n=pl.int_range(1_601)).with_columns(price=n.cast(pl.Decimal(15, 2)), k=n % 3)
    some = rows.lazy().filter(n < kept)
    assert_runs_on_gpu(some.select((price * price).sum()))
    assert_runs_on_gpu(some.group_by("k").agg((price * price).sum()), check_row_order=False)


@pytest.mark.parametrize("kept", [0, 50, 1_500])
def test_a_long_predicate_follows_a_join_that_keeps_few_or_most_rows(kept):
    n, w = pl.col("n"), pl.col("w")
    rows, lookup = (pl.LazyFrame({"n": range(height)}, {"n": pl.Int64}) for height in (1_601, kept))
    any_of = pl.any_horizontal((n + w) % divisor == 0 for divisor in (5, 7, 11, 13, 17, 19))
    joined = rows.join(lookup.with_columns(w=n * n), "n")
    assert_runs_on_gpu(joined.filter(any_of), check_row_order=False)
    # Rows without a match would fail the cast.
    parts = [
        ((n + w) % divisor == n.cast(pl.Int8 if kept < 128 else pl.Int16))
        for divisor in range(5, 13)
    ]
    assert_runs_on_gpu(joined.select(part.sum().alias(str(at)) for at, part in enumerate(parts)))


@pytest.mark.parametrize("repeats", [0, 1])
def test_keys_that_are_all_distinct_come_back_in_their_own_buffers(repeats):
    rows = pl.int_range(3_000).clip(repeats)
    labels = pl.format("label {}", rows % 50)
    frame = pl.select(
        a=labels.cast(pl.Categorical),
        b=pl.when(rows % 7 > 0).then(labels).cast(pl.Categorical),
        k=(rows // 50).hash(),
        v=rows,
    ).rechunk()
    query = frame.lazy().group_by("a", "b", "k").agg(pl.col("v").sum(), pl.len())
    assert_runs_on_gpu(query, check_row_order=False)
    result = query.collect(engine=am.MetalEngine(shapes="all", min_rows=0))
    for name in "abk":
        ours, given = (
            table[name].to_physical().to_arrow().buffers()[1] for table in (result, frame)
        )
        assert (ours.address == given.address) == (not repeats)
