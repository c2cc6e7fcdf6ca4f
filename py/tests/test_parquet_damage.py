"""A file that is not what it claims gives an error that names it, or a valid table."""

import gzip
import os
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import arrowmetal as am
from parquet import files
from support import nested, raises

_COUNT = 5_000 if os.environ.get("ARROWMETAL_GRID") == "all" else 250
_TYPES = [pa.bool_(), pa.int64(), pa.string(), pa.decimal128(38, 5)]
_KINDS = [
    ("PLAIN", "none", "1.0"),
    ("PLAIN", "snappy", "2.0"),
    ("fallback", "lz4", "1.0"),
    ("dictionary", "none", "2.0"),
    ("dictionary", "zstd", "1.0"),
    ("PLAIN", "zstd", "2.0"),
    ("RLE", "none", "2.0"),
    ("DELTA_BINARY_PACKED", "none", "1.0"),
    ("DELTA_LENGTH_BYTE_ARRAY", "none", "2.0"),
    ("DELTA_BYTE_ARRAY", "none", "1.0"),
    ("BYTE_STREAM_SPLIT", "snappy", "1.0"),
]


def _damaged(good, rng):
    data = bytearray(good)
    for _ in range(rng.choice([1, 1, 1, 2, 8])):
        at, length = rng.randrange(4, len(data) - 4), rng.choice([1, 1, 2, 5, 30])
        data[at : at + length] = rng.choice(
            [
                bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 : at + length],
                rng.randbytes(length),
                b"\xff" * length,
                bytes(length),
                rng.choice([b"", b"\xfe\xff\xff\xff\x0f"]),
            ]
        )
    return data


def _outcomes(path, count):
    good, rng, causes = path.read_bytes(), random.Random(path.name), set()
    for number in range(count):
        path.write_bytes(_damaged(good, rng))
        try:
            file = am.ParquetFile(path)
            file.decompression = "gpu" if number % 4 else "host"
            is_filtered = number % 3 == 0 and pa.int64() in file.column_types
            name = file.column_names[file.column_types.index(pa.int64())] if is_filtered else ""
            filters = [(name, "==", 1)] if is_filtered else None
            table = file.read_table(filters=filters, dictionary=number % 2 == 0)
        except am.ArrowMetalError as error:
            message = str(error)
        else:
            # Digits past a decimal's precision are data, which pyarrow does not check either.
            plain = [column for column in table.columns if not pa.types.is_decimal(column.type)]
            message = (
                f"{path.name} gave {[column.validate(full=True) for column in plain] and 'a table'}"
            )
        assert path.name in message
        assert "internal error" not in message
        causes.add(re.sub(r"\d+", "", message))
    return causes


@pytest.mark.parametrize(("encoding", "codec", "version"), _KINDS)
def test_random_damage(tmp_path, encoding, codec, version):
    data = files.table(
        [dtype for dtype in _TYPES if dtype in files.ENCODINGS[encoding]], "some", 500
    )
    path = tmp_path / f"{encoding}-{codec}.parquet"
    options = {"store_schema": codec == "zstd", "write_page_index": True, "row_group_size": 300}
    files.write(data, path, encoding, codec, version, **options)
    assert len(_outcomes(path, _COUNT // len(_KINDS))) > 1


@pytest.mark.host_columns
def test_random_damage_to_nested_columns(tmp_path):
    dtype = pa.struct({"a": pa.list_(pa.string()), "b": pa.int32()})
    path = files.write(
        pa.table({"n": nested(dtype, rows=300)}), tmp_path / "n.parquet", codec="none"
    )
    assert len(_outcomes(path, _COUNT // 10)) > 2


@pytest.mark.host_columns
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    ("encoding", "stream"),
    [("DELTA_LENGTH_BYTE_ARRAY", 0), ("DELTA_BYTE_ARRAY", 0), ("DELTA_BYTE_ARRAY", 1)],
)
def test_a_nested_column_that_claims_too_many_lengths(tmp_path, encoding, stream, version):
    rng = random.Random(0)
    rows = [["a" * rng.randrange(20) + "b" * rng.randrange(20), None] for _ in range(200)]
    path = tmp_path / "a.parquet"
    files.write(pa.table({"v": rows}), path, encoding, "none", version, data_page_size=1 << 20)
    assert am.read_parquet_table(path)["v"].to_pylist() == rows
    # Blocks of 128 values in 4 parts, and then the count, which becomes 2^49.
    data = bytearray(path.read_bytes())
    at = list(re.finditer(b"\x80\x01\x04\xc8\x01", data))[stream].start() + 3
    data[at : at + 9] = b"\x80" * 7 + b"\x01\x00"
    path.write_bytes(data)
    with raises("a.parquet.*more lengths than values"):
        am.read_parquet(path)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("encoding", ["PLAIN", "dictionary"])
@pytest.mark.parametrize(
    "values", [["first", None], pytest.param([["first", None]], marks=pytest.mark.host_columns)]
)
def test_checksums_are_verified(tmp_path, values, encoding, version):
    data, path = pa.table({"v": values}), tmp_path / "a.parquet"
    on_gpu = [(codec, "gpu") for codec in ("snappy", "lz4", "zstd")]
    for codec, place in [*on_gpu, ("snappy", "host"), ("none", "host")]:
        options = {"write_page_checksum": True, "write_statistics": False}
        files.write(data, path, encoding, codec, version, **options)
        file = am.ParquetFile(path)
        file.decompression = place
        assert file.read_table().to_pydict() == data.to_pydict()
        path.write_bytes(path.read_bytes().replace(b"first", b"firsu"))
        with pytest.raises(OSError, match="checksum"):
            pq.read_table(path, page_checksum_verification=True)
        file = am.ParquetFile(path)
        file.decompression = place
        for read in (file.read, am.scan_parquet(path).collect):
            with raises("a.parquet.*does not match its checksum"):
                read()
        file.verify_checksums = False
        assert "firsu" in str(file.read_table().to_pydict())


def test_gzip_s_own_checksum_is_always_verified(tmp_path):
    value, path = random.Random(0).randbytes(500), tmp_path / "a.parquet"
    files.write(pa.table({"v": [value]}), path, "PLAIN", "gzip", write_statistics=False)
    path.write_bytes(path.read_bytes().replace(value[:9], bytes(9)))
    with pytest.raises(OSError, match="incorrect data check"):
        pq.read_table(path)
    with raises("a.parquet.*does not decompress"):
        am.read_parquet(path)


@pytest.mark.parametrize("is_nested", [False, True])
def test_nulls_of_an_impossible_width(tmp_path, is_nested):
    values, path = pa.nulls(10, pa.binary(2**20 + 1)), tmp_path / "a.parquet"
    values = pa.StructArray.from_arrays([values], ["in"]) if is_nested else values
    good = _good(path, values, store_schema=False)
    # The width in Thrift, which becomes 2^27 - 1.
    path.write_bytes(good.replace(b"\x15\x82\x80\x80\x01", b"\x15\xfe\xff\xff\x7f"))
    with raises("a.parquet.*the limit is 1073741824"):
        am.read_parquet_table(path)


def _good(path, values=("one", None, "the third value"), **options):
    return files.write(pa.table({"v": values}), path, "PLAIN", "none", **options).read_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda good: b"", "is empty"),
        (lambda good: b"a,b\n1,2\n" * 9, "not a Parquet file"),
        (gzip.compress, "gzip archive"),
        (lambda good: good[:-1], "truncated"),
        (lambda good: good[:4], "truncated"),
        (lambda good: b"PARE" + good[4:-4] + b"PARE", "encrypted"),
        (lambda good: good[:-8] + b"\xff\xff\xff\x7fPAR1", "footer claims 2147483647"),
        (lambda good: good.replace(b"third", b"th\xc3rd"), "not valid UTF-8"),
        (lambda good: good.replace(b"\x0f\0\0\0the", b"\x7f\0\0\0the"), "do not match"),
    ],
)
def test_the_error_names_the_file_and_the_cause(tmp_path, change, cause):
    path = tmp_path / "bad.parquet"
    path.write_bytes(change(_good(path, write_statistics=False)))
    with raises(f"bad.parquet.*{cause}"):
        am.read_parquet(path)


@pytest.mark.host_columns
def test_the_limit_on_a_schema_s_levels(tmp_path):
    path, values = tmp_path / "deep.parquet", pa.array([1, None])
    for _ in range(59):
        values = pa.StructArray.from_arrays([values], ["in"])
    pq.write_table(pa.table({"v": values}), path, store_schema=False)
    assert len(am.read_parquet(path)["v"]) == 2

    deeper = pa.StructArray.from_arrays([values], ["in"])
    pq.write_table(pa.table({"v": deeper}), path, store_schema=False)
    with raises("deep.parquet.*over 60 levels"):
        am.ParquetFile(path)


def test_what_is_not_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [("none", "No such file"), ("pipe", "regular file"), ("", "directory")]:
        with raises(cause):
            am.read_parquet(tmp_path / name)


def test_utf8_is_judged_as_python_judges_it(tmp_path):
    edges = [0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0]
    leads = [0x80, 0xC1, 0xC2, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xF5]
    rng, verdicts = random.Random(0), set()
    for _ in range(120):
        text = bytes([rng.choice(leads), rng.choice(edges), *[0x80] * rng.randrange(4)])
        values = (
            [b"x" * rng.randrange(50, 64) + text[:-1], text[-1:]] if rng.random() < 0.2 else [text]
        )
        _good(path := tmp_path / "a.parquet", pa.array(values).view(pa.string()))
        is_valid = all(value.decode(errors="ignore").encode() == value for value in values)
        verdicts.add(is_valid)
        if is_valid:
            assert am.read_parquet_table(path)["v"].cast(pa.binary()).to_pylist() == values
        else:
            with raises("not valid UTF-8"):
                am.read_parquet(path)
    assert verdicts == {True, False}


def test_columns_that_are_encrypted_beneath_a_plain_footer(tmp_path):
    encryption = pytest.importorskip("pyarrow.parquet.encryption")
    properties = encryption.create_encryption_properties(b"k" * 16, plaintext_footer=True)
    pq.write_table(pa.table({"v": [1]}), tmp_path / "a.parquet", encryption_properties=properties)
    with raises("a.parquet.*encrypted"):
        am.read_parquet(tmp_path / "a.parquet")


def test_a_file_that_changes_while_it_is_open(tmp_path):
    good = _good(path := tmp_path / "a.parquet")
    file = am.ParquetFile(path)
    path.write_bytes(good[:20])
    with raises("written to since it was opened"):
        file.read()
