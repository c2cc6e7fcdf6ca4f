"""Generated files read as pyarrow reads them: a seeded share, or all with ARROWMETAL_GRID=all."""

import itertools
import os
import random

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowmetal as am
from parquet import files
from parquet.check import assert_reads_as_pyarrow

_IS_WHOLE = os.environ.get("ARROWMETAL_GRID") == "all"
_RANDOM = random.Random(os.environ.get("ARROWMETAL_PROFILE", ""))
_ROWS = 2_003


def _variants(count, *axes):
    every = list(itertools.product(*axes))
    return every if _IS_WHOLE else _RANDOM.sample(every, count)


@pytest.mark.parametrize(
    ("encoding", "codec", "version", "nulls"),
    [
        (encoding, *variant)
        for encoding in files.ENCODINGS
        for variant in _variants(3, files.CODECS, ["1.0", "2.0"], files.NULLS)
    ],
)
def test_pyarrow(tmp_path, encoding, codec, version, nulls):
    data = files.table(files.ENCODINGS[encoding], nulls, _ROWS)
    path = files.write(data, tmp_path / "a.parquet", encoding, codec, version)
    stats = assert_reads_as_pyarrow(path)
    assert stats["pages_decompressed_on_host"] == 0 or codec in ("gzip", "brotli")


_COMMON = [pa.bool_(), *files.INTEGERS[:-1], *files.FLOATS, *files.VARYING, *files.FIXED[-2:]]
_CODECS = ["uncompressed", *files.CODECS[1:]]


@pytest.mark.parametrize(("codec", "nulls"), _variants(3, _CODECS, files.NULLS[:-1]))
def test_polars(tmp_path, codec, nulls):
    frame, path = pl.DataFrame(files.table(_COMMON, nulls, 5 * _ROWS)), tmp_path / "a.parquet"
    frame = frame.with_columns(n=pl.int_range(pl.len()), s=pl.int_range(pl.len()).cast(pl.String))
    frame.write_parquet(path, compression=codec, data_page_size=3_000, row_group_size=4_000)
    assert_reads_as_pyarrow(path)


@pytest.mark.parametrize(
    ("codec", "nulls", "version", "dictionary"),
    _variants(4, _CODECS, files.NULLS[:-1], ["V1", "V2"], [0, 10_000]),
)
def test_duckdb(tmp_path, codec, nulls, version, dictionary):
    import duckdb

    path, options = tmp_path / "a.parquet", f"COMPRESSION {codec}, PARQUET_VERSION {version}"
    data = files.table(_COMMON, nulls, 5 * _ROWS)
    copy = f"COPY t TO '{path}' ({options}, DICTIONARY_SIZE_LIMIT {dictionary})"
    duckdb.from_arrow(data).query("t", copy)
    # DuckDB's deltas of these can have 33 bits, which pyarrow refuses.
    narrow = ["int32", "uint32"]
    assert_reads_as_pyarrow(path, columns=data.drop(narrow).column_names)
    assert am.read_parquet_table(path, narrow).equals(data.select(narrow))


@pytest.mark.parametrize("encoding", ["PLAIN", "dictionary"])
def test_int96_and_decimals_as_integers(tmp_path, encoding):
    types = [pa.timestamp("ns"), pa.decimal128(7, 2), pa.decimal128(18, 0), pa.decimal32(9, 3)]
    data = files.table(types, "some", _ROWS)
    data = data.append_column("far", pa.array(np.linspace(-9e18, 9e18, _ROWS).astype("M8[ns]")))
    options = {"use_deprecated_int96_timestamps": True, "store_decimal_as_integer": True}
    assert_reads_as_pyarrow(files.write(data, tmp_path / "a.parquet", encoding, **options))


def _one_page(path, values, encoding="PLAIN", codec="none"):
    sizes = {"data_page_size": 1 << 30, "row_group_size": 1 << 30, "max_rows_per_page": 1 << 30}
    return files.write(
        pa.table({"v": values}), path, encoding, codec, write_batch_size=1 << 30, **sizes
    )


def _page_of(kind, size):
    rng, count = np.random.default_rng(size), size // 8
    if kind == "mixed":
        lengths = rng.choice([1, 3, 9, 40, 70, 300, 700], count // 100)
        stretches = [rng.integers(2 ** rng.integers(1, 63), size=length) for length in lengths]
        return np.concatenate(
            [np.resize(stretch[: rng.integers(1, 800)], len(stretch)) for stretch in stretches]
        )
    return rng.integers(2 ** {"dense": 20, "literal": 63, "constant": 0}[kind], size=count)


@pytest.mark.parametrize("codec", ["snappy", "lz4"])
@pytest.mark.parametrize(
    ("kind", "size"),
    [
        ("dense", 1 << 20),
        ("dense", 8 << 20),
        *((kind, 1 << 20) for kind in ["literal", "constant", "mixed"]),
    ],
)
def test_the_gpu_decompresses_a_large_page(tmp_path, codec, kind, size):
    if size > 1 << 20 and os.environ.get("ARROWMETAL_MAX_BINDING"):
        pytest.skip("too many segments")
    stats = assert_reads_as_pyarrow(
        _one_page(tmp_path / "a.parquet", _page_of(kind, size), codec=codec)
    )
    assert (stats["pages_decompressed_on_gpu"], stats["pages_decoded"]) == (1, 1)


def test_an_lz4_block_that_ends_in_an_empty_literal(tmp_path):
    """liblz4 would end the page with five literals. Here they come first, in the same room."""
    data = pa.table([np.full(5_000, -1)], pa.schema([pa.field("v", pa.int64(), nullable=False)]))
    layout = {"data_page_size": 1 << 20, "row_group_size": len(data)}
    path = files.write(data, tmp_path / "a.parquet", "PLAIN", "lz4", **layout)
    usual = pa.compress(b"\xff" * data.nbytes, "lz4_raw", asbytes=True)
    assert (usual[:2], usual[-6:]) == (b"\x1f\xff", b"\x50" + b"\xff" * 5)
    before, after = path.read_bytes().split(usual)
    path.write_bytes(before + b"\x6f" + b"\xff" * 6 + usual[2:-6] + b"\0" + after)
    file = am.ParquetFile(path)
    file.decompression = "gpu"
    assert file.read_table().equals(data)
    assert file.last_read_stats["pages_decompressed_on_gpu"] == 1


@pytest.mark.parametrize(
    "encoding", ["PLAIN", "dictionary", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"]
)
def test_a_page_that_takes_many_launches(tmp_path, encoding):
    rng, rows = np.random.default_rng(0), 150_000
    words = pa.array(sorted(f"könig/{number % 50}/{number}" for number in range(3_000)))
    picks = np.sort(rng.integers(len(words), size=rows)) ^ (rng.random(rows) < 0.1)
    values = words.take(pa.array(picks, mask=rng.random(rows) < 0.1))
    assert (
        assert_reads_as_pyarrow(_one_page(tmp_path / "a.parquet", values, encoding))[
            "pages_decoded"
        ]
        == 1
    )


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
def test_long_strings(tmp_path, encoding):
    values = ["€" * 100_000 + end for end in ("", "a", "b𝄞")] + ["", None, "€" * 7]
    path = _one_page(tmp_path / "a.parquet", values, encoding, "snappy")
    assert pq.ParquetFile(path).metadata.num_rows == assert_reads_as_pyarrow(path)["rows"]
