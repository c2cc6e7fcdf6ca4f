"""Work on strings follows the bytes that their views refer to, not the buffers that they list."""

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import arrowmetal as am
import arrowmetal.polars_bridge
import arrowmetal.polars_plugin
from support import output_of

ENGINE = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
ROWS = 60_000
s, row = pl.col("s"), pl.int_range(ROWS)
TEXT = pl.select(s=pl.when(row % 7 > 0).then("a string that is not inline " + row.cast(pl.String)))
HEAP_BYTES = TEXT["s"].str.len_bytes().sum()


@pytest.mark.parametrize(
    "part",
    [TEXT[30_001:30_500], TEXT.gather_every(120), TEXT.sample(500, seed=1, shuffle=True)],
    ids=["slice", "filter", "gather"],
)
def test_a_few_rows_of_a_large_column_upload_only_their_own_strings(part):
    part = part.rechunk()
    expected = part.select(s.str.to_uppercase())
    for upper in [
        lambda: part.lazy().select(s.str.to_uppercase()).collect(engine=ENGINE),
        lambda: part.select(s.arrowmetal.upper()),
        lambda: part["s"].arrowmetal.upper().to_frame(),
    ]:
        before = am.stats()["bytes_uploaded"]
        assert_frame_equal(upper(), expected)
        assert am.stats()["bytes_uploaded"] - before < HEAP_BYTES / 10


def test_the_morsels_of_a_streaming_query_do_not_each_upload_the_heap():
    before = am.stats()["bytes_uploaded"]
    with pl.Config(streaming_chunk_size=1_000):
        upper = TEXT.lazy().select(s.arrowmetal.upper()).collect(engine="streaming")
    assert_frame_equal(upper, TEXT.select(s.str.to_uppercase()))
    assert am.stats()["bytes_uploaded"] - before < 6 * HEAP_BYTES


@pytest.mark.parametrize(
    "dtype",
    [pl.Categorical(pl.Categories("many")), pl.Enum(TEXT["s"].drop_nulls())],
    ids=["categorical", "enum"],
)
def test_a_few_rows_of_a_categorical_do_not_upload_every_category(dtype):
    few = TEXT.cast(dtype)[100:200]
    before = am.stats()["bytes_uploaded"]
    hashes = few.select(s.arrowmetal.hash64())
    assert am.stats()["bytes_uploaded"] - before < 200 * few.height
    assert_frame_equal(hashes, few.cast(pl.String).select(s.arrowmetal.hash64()))


@pytest.mark.parametrize("dtype", [pa.string_view(), pa.binary_view()], ids=str)
def test_interleaved_chunks_that_share_lists_of_buffers(dtype):
    first = pa.array(TEXT["s"][:2_000].to_list(), pa.string()).cast(dtype)
    second = pa.array(TEXT["s"][2_000:4_000].to_list(), dtype)
    parts = [whole[at : at + 97] for at in range(3, 1_900, 97) for whole in (first, second)]
    chunks = pa.chunked_array(parts)
    column = am.array(chunks)
    assert column.to_arrow().to_pylist() == chunks.to_pylist()
    ends = [text and text[-1:] in ("1", b"1") for text in chunks.to_pylist()]
    assert column.ends_with("1").to_arrow().to_pylist() == ends


@pytest.mark.parametrize(
    ("column", "rows"), [("s", 100), ("s", 4_200), ("pl.struct(s).alias('s')", 100)]
)
def test_memory_does_not_grow_with_chunks_times_buffers(column, rows):
    code = f"""
        import resource, polars as pl, arrowmetal as am
        s, buffers = pl.col("s"), 6_000
        parts = [pl.DataFrame({{"s": [f"a string of buffer {{at}}"]}}) for at in range(buffers)]
        whole = pl.concat(parts * (600 * {rows} // buffers)).rechunk().select({column})
        frame = pl.concat(whole.with_row_index().iter_slices({rows}), rechunk=False)
        query = frame.lazy().filter(pl.col("index") % 1_000 == 0)
        forced = am.MetalEngine(shapes="all", min_rows=0, raise_on_fail=True)
        frame.head(1).lazy().filter(pl.col("index") % 1_000 == 0).collect(engine=forced)
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        expected, before = query.collect(), peak()
        for engine in (am.MetalEngine(), forced):
            assert query.collect(engine=engine).equals(expected)
        print(peak() / before)
        """
    assert float(output_of(code, ARROWMETAL_MAX_BINDING="")[0]) < 1.6
