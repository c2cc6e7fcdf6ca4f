"""`python fuzz_seeds.py FOLDER` starts the fuzzers' corpora from the tests' own generators."""

import itertools
import re
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from parquet import files
from plans.check import random_query
from plans.tables import table
from support import nested
from trees.generate import SIGNATURES, Generator


def expressions(columns):
    """Each column is named for its type, and added to `columns`."""
    for at, signature in enumerate(SIGNATURES):
        generator = Generator(("fuzz", at), 2)
        text = generator.root(signature, 2).text
        for name, column in generator.columns.items():
            columns[str(column.dtype)] = pa.nulls(9, column.dtype)
            text = text.replace(f'(col "{name}")', f'(col "{column.dtype}")')
        yield text
    yield f'(query (filter (col "flag")) (project (as "out" {text})))'
    yield '(query (group_by 9 "key" (col "id")) (aggregate (sum "total" (col "v")) (count "n")))'


def plans():
    for seed in range(150):
        yield re.sub(r'"source": "\w+"', '"source": "t"', random_query(seed, 9).ours.plan_json())


def parquet_files():
    ways = itertools.cycle(itertools.product(["none", "snappy", "lz4", "zstd"], ["1.0", "2.0"]))
    for encoding, types in files.ENCODINGS.items():
        for dtype, way in zip(types, ways, strict=False):
            yield files.table([dtype], "some", 60), encoding, *way
    for dtype in (pa.list_(pa.string()), pa.struct({"a": pa.int32()})):
        yield pa.table({"n": nested(dtype, rows=20)}), "dictionary", "none", "1.0"


def zstd_files():
    """Each has one page of plain integers, so that any bytes are valid contents."""
    sizes = itertools.product(files.compressible(20_000).values(), [40, 500, 20_000], [1, 5, 19])
    for values, rows, level in sizes:
        schema = pa.schema([pa.field("v", values.type, nullable=False)])
        if pa.types.is_integer(values.type):
            yield pa.table([values[:rows]], schema), level


if __name__ == "__main__":
    corpus, rows = Path(sys.argv[1]), table(9, 5, 0).to_arrow()
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    for target in ("expression", "plan", "pages", "zstd"):
        (corpus / target).mkdir(parents=True, exist_ok=True)
    for target, texts in (("expression", expressions(columns)), ("plan", plans())):
        for at, text in enumerate(texts):
            (corpus / target / str(at)).write_text(text)
    for at, (data, *way) in enumerate(parquet_files()):
        files.write(data, corpus / "pages" / str(at), *way, store_schema=at % 5 == 0)
    for at, (data, level) in enumerate(zstd_files()):
        options = {"use_dictionary": False, "store_schema": False, "write_statistics": False}
        path = corpus / "zstd" / str(at)
        pq.write_table(data, path, compression="zstd", compression_level=level, **options)
    whole = pa.table(columns)
    with pa.ipc.new_file(corpus / "table.arrow", whole.schema) as writer:
        writer.write_table(whole)
