"""ZSTD pages of several blocks, as their usual writers make them, decompressed on the GPU."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowmetal as am
from arrowmetal._commands.tpc import table_file
from parquet import files, thrift
from parquet.check import assert_reads_as_pyarrow
from support import raises

_SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18\0\0\0\0"


def _assert_read_on_gpu(path):
    stats = assert_reads_as_pyarrow(path)
    assert stats["pages_decompressed_on_gpu"] > 0 == stats["pages_decompressed_on_host"]


@pytest.mark.parametrize("level", [None, 9, 22])
def test_polars(tmp_path, level):
    path = tmp_path / "a.parquet"
    pl.DataFrame(files.compressible(40_000)).write_parquet(path, compression_level=level)
    _assert_read_on_gpu(path)


@pytest.mark.parametrize(("level", "version"), [(-3, "1.0"), (1, "2.0"), (13, "1.0"), (19, "2.0")])
def test_pyarrow(tmp_path, level, version):
    data, path = pa.table(files.compressible(40_000)), tmp_path / "a.parquet"
    sizes = {"data_page_size": 1 << 20, "row_group_size": 40_000, "max_rows_per_page": 30_000}
    files.write(data, path, "PLAIN", "zstd", version, compression_level=level, **sizes)
    _assert_read_on_gpu(path)


def test_tpcgen(tmp_path):
    _assert_read_on_gpu(table_file("lineitem", 0.005, tmp_path, zstd=True))


def _with_last_page(path, change):
    data = pa.table(files.compressible(2_000)).select(["text", "scattered"])
    files.write(data, path, "PLAIN", "zstd", row_group_size=2_000, data_page_size=4_000)
    with thrift.edited(path) as file:
        header, body = file.pages[-1]
        file.pages[-1] = header | {3: (thrift.I32, len(change(body)))}, change(body)
    return path


def test_an_unusual_frame_sends_its_column_to_the_host(tmp_path):
    path = _with_last_page(tmp_path / "a.parquet", lambda body: _SKIPPABLE_FRAME + body)
    stats = assert_reads_as_pyarrow(path)
    assert stats["pages_decompressed_on_gpu"] > 1 < stats["pages_decompressed_on_host"]


@pytest.mark.parametrize("place", ["gpu", "host"])
@pytest.mark.parametrize(
    "change", [lambda body: body[:-1], lambda body: body[:-9] + bytes(8) + b"\1"]
)
def test_damage_to_a_header_or_to_a_stream_is_reported(tmp_path, change, place):
    path = _with_last_page(tmp_path / "a.parquet", change)
    with pytest.raises(OSError, match="ZSTD"):
        pq.read_table(path)
    file = am.ParquetFile(path)
    file.decompression = place
    with raises('a.parquet.*in column "scattered", a page does not decompress'):
        file.read()
