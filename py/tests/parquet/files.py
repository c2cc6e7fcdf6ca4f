"""Tables of every flat type, and the ways to write them."""

import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from support import column

NULLS = ["none", "some", "runs", "all", "required"]
CODECS = ["none", "snappy", "lz4", "zstd", "gzip", "brotli"]

INTEGERS = [pa.int8(), pa.uint16(), pa.int32(), pa.uint32(), pa.int64(), pa.uint64()]
INTEGERS += [pa.date32(), pa.time32("ms"), pa.timestamp("ns", "Europe/Paris"), pa.duration("s")]
FLOATS = [pa.float32(), pa.float64()]
VARYING = [pa.string(), pa.binary()]
FIXED = [pa.float16(), pa.binary(3), pa.binary(17), pa.decimal128(7, 2), pa.decimal128(38, 5)]
FLAT = [pa.bool_(), pa.null(), *INTEGERS, *FLOATS, *VARYING, *FIXED]
FLAT += [pa.int16(), pa.uint8(), pa.time64("us"), pa.timestamp("s"), pa.decimal32(5, 1)]
FLAT += [pa.decimal64(15, 2), pa.large_string(), pa.dictionary(pa.int8(), pa.string())]

# The types for which pyarrow writes each encoding. With a small dictionary, it falls back to plain.
ENCODINGS = {
    "PLAIN": FLAT,
    "dictionary": FLAT,
    "fallback": FLAT,
    "RLE": [pa.bool_()],
    "DELTA_BINARY_PACKED": INTEGERS,
    "DELTA_LENGTH_BYTE_ARRAY": VARYING,
    "DELTA_BYTE_ARRAY": VARYING + FIXED,
    "BYTE_STREAM_SPLIT": INTEGERS + FLOATS + FIXED,
}


def values(dtype, nulls, rows, seed=0):
    """Awkward values, which repeat in stretches."""
    rng = random.Random(seed)
    if pa.types.is_null(dtype):
        return pa.nulls(rows)
    if pa.types.is_fixed_size_binary(dtype):
        half = dtype.byte_width // 2
        pool = [bytes([at % 3]) * half + rng.randbytes(dtype.byte_width - half) for at in range(99)]
        pool = pa.array(pool, dtype)
    elif pa.types.is_decimal(dtype):
        digits = (rng.randint(1, dtype.precision) for _ in range(99))
        units = [rng.choice([-1, 1]) * rng.randrange(10**length) for length in digits]
        pool = pa.array([Decimal(f"{unscaled}e-{dtype.scale}") for unscaled in units], dtype)
    else:
        pool = column(dtype, seed, 200).drop_null()
    numbers = np.random.default_rng(seed)
    picks = np.repeat(numbers.integers(len(pool), size=rows), numbers.choice([1] * 15 + [40], rows))
    is_null = {
        "some": numbers.random(rows) < 0.2,
        "runs": np.arange(rows) // 300 % 2 == 0,
        "all": np.ones(rows, bool),
    }
    return pool.take(pa.array(picks[:rows], mask=is_null.get(nulls)))


def table(types, nulls, rows, seed=0):
    is_nullable = nulls != "required"
    fields = [
        pa.field(str(dtype), dtype, is_nullable or pa.types.is_null(dtype)) for dtype in types
    ]
    return pa.table([values(dtype, nulls, rows, seed) for dtype in types], pa.schema(fields))


def compressible(rows):
    """Columns that a compressor turns into short matches, long ones, coded literals or none."""
    rng = np.random.default_rng(0)
    words = rng.integers(500, size=(rows, 2))
    columns = {
        "scattered": rng.integers(2**20, size=rows),
        "ascending": np.arange(rows),
        "few": rng.integers(11, size=rows, dtype=np.int32),
        "skewed": rng.geometric(0.2, size=4 * rows).astype(np.uint8).view(np.int32),
        "runs": np.arange(rows) // 3_000,
        "floats": rng.random(rows),
        "text": [f"the {first:x} of {second**3}" for first, second in words],
    }
    return {name: pa.array(values) for name, values in columns.items()}


def write(data, path, encoding="dictionary", codec="snappy", version="1.0", **options):
    """In many small pages."""
    defaults = {"data_page_size": 700, "write_batch_size": 97, "row_group_size": 900}
    if encoding == "fallback":
        defaults |= {"dictionary_pagesize_limit": 40, "write_batch_size": 13}
    elif encoding != "dictionary":
        defaults |= {"use_dictionary": False, "column_encoding": encoding}
    pq.write_table(data, path, compression=codec, data_page_version=version, **defaults | options)
    return path
