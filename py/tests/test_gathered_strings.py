"""Strings that a join gathers from a dimension, as keys and in unions. The oracle is Polars."""

import mmap
import random

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import arrowmetal as am
from plans.sql import run_in_small_segments
from support import settle

ENGINE = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
name, note, v = pl.col("name"), pl.col("note"), pl.col("v")

pytestmark = pytest.mark.usefixtures("empty_import_cache")


def strings(rng, rows, lengths):
    pool = [None, *("".join(rng.choices("abé", k=rng.choice(lengths))) for _ in range(rows // 2))]
    return pl.Series(rng.choices(pool, k=rows), dtype=pl.String)


def resident(frame, path):
    """A scan of a file that is old enough for its columns to stay on the device."""
    frame.write_parquet(path)
    settle(path)
    return pl.scan_parquet(path)


def joined(rng, folder, entries, rows):
    dimension = {"k": range(entries), "name": strings(rng, entries, [0, 3, 7, 8, 13, 40])}
    dimension["note"] = strings(rng, entries, [12, 129, 200])
    facts = {"k": [rng.randrange(-1, entries) for _ in range(rows)], "v": range(rows)}
    facts = resident(pl.DataFrame(facts), folder / "facts.parquet")
    return facts.join(resident(pl.DataFrame(dimension), folder / "names.parquet"), "k", how="left")


def submissions(lf):
    before = am.stats()["submissions"]
    assert_frame_equal(lf.collect(engine=ENGINE), lf.collect())
    return am.stats()["submissions"] - before


@pytest.mark.parametrize(("entries", "rows"), [(20, 300), (300, 40)])
def test_keys_are_right_before_and_after_their_numbers_are_kept(tmp_path, entries, rows):
    lf, nothing = joined(random.Random(rows), tmp_path, entries, rows), pl.lit(None, pl.String)
    levels = [lf.group_by(*keys).agg(v.sum()) for keys in [(name, note), (name,)]]
    levels[1] = levels[1].select(name, nothing.alias("note"), v)
    for query in [
        lf.sort(name, note, v, descending=[True, False, False], nulls_last=[True, False, False]),
        lf.group_by(note).agg(v.sum()).sort(note),
        lf.select(v, pl.int_range(pl.len()).over(name, order_by=[note, v]).alias("n")).sort(v),
        lf.select(name, note).unique().sort(name, note).head(7),
        pl.concat(levels).sort(name, note, v),
    ]:
        for _ in range(3):
            submissions(query)


def test_a_column_that_is_sorted_by_again_is_ranked_once(tmp_path):
    lf = joined(random.Random(0), tmp_path, 300, 40)
    submissions(lf.sort(v))
    first, _, third = (submissions(lf.sort(note, v)) for _ in range(3))
    assert third <= submissions(lf.sort(v)) + 1 < first


def check_unions(seed):
    rng = random.Random(seed)

    def part():
        lengths = rng.choice([[0, 12], [5, 13, 300], [20], [30_000]])
        chunks = [strings(rng, rng.choice([2, 9, 80]), lengths) for _ in range(rng.choice([1, 3]))]
        lf = pl.concat(chunks, rechunk=False).to_frame("name").lazy()
        changes = [name, name, name + "!", name.str.slice(1), pl.lit("a literal that is long")]
        return lf.with_columns(name=rng.choice(changes)).slice(rng.choice([0, 1]))

    union = pl.concat([part() for _ in range(rng.choice([2, 4]))])
    submissions(union.with_columns(upper=name.str.to_uppercase()).sort(name))


@pytest.mark.parametrize("seed", range(12))
def test_a_union_of_strings_from_any_heaps(seed):
    check_unions(seed)


def test_a_union_of_heaps_that_have_several_pages():
    run_in_small_segments(__name__, "check_unions(3); test_gathered_strings.check_unions(5)")


def test_a_union_holds_none_of_the_memory_around_its_sources():
    def amid_other_bytes(words, offset):
        strings = pa.array(words, pa.string_view())
        _, views, data = strings.buffers()
        memory = mmap.mmap(-1, 1 << 16)
        memory[:] = b"#" * len(memory)
        memory[offset : offset + data.size] = data.to_pybytes()
        buffers = [None, views, pa.py_buffer(memory).slice(offset, data.size)]
        return pl.from_arrow(pa.table({"name": pa.Array.from_buffers(strings.type, 50, buffers)}))

    words = [f"a string that is too long for its view, {n:03}" for n in range(100)]
    parts = [amid_other_bytes(words[50:], 4000).lazy(), amid_other_bytes(words[:50], 3001).lazy()]
    result = pl.concat(parts).sort(name).collect(engine=ENGINE)["name"]
    assert result.to_list() == words
    buffers = result.to_arrow(compat_level=pl.CompatLevel.newest()).buffers()[2:]
    assert not any(b"#" in buffer.to_pybytes() for buffer in buffers)
