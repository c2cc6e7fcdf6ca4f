"""An open file, and the functions that open and read one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from arrowmetal import _native
from arrowmetal._common.arguments import Names, failing_as, flag, row_count, text
from arrowmetal._common.lazy import pa
from arrowmetal._interop.read_options import Options
from arrowmetal._interop.types import logical_type
from arrowmetal.columns._array import MetalArray
from arrowmetal.parquet._columns import ColumnSet
from arrowmetal.parquet._filters import Filters
from arrowmetal.parquet._options import (
    PathLike,
    Paths,
    TimeUnit,
    checked,
    path_of,
    paths_of,
)


class ParquetFile:
    """A file whose footer has been read. Only a read opens the device.

    `use_page_index` and `use_bloom_filters` say what filters consult beside statistics.
    Unless `verify_checksums` is off, a page that does not match its checksum is an error.
    `decompression` is "measured", "gpu" or "host": where Snappy, LZ4 and ZSTD are decompressed.
    """

    def __init__(self, path: PathLike, cache: bool = False) -> None:
        self.path = path_of(path)
        self._open: _native.ParquetFile | None = _native.ParquetFile(
            self.path, flag("cache", cache)
        )
        self.use_page_index = self.use_bloom_filters = self.verify_checksums = True
        self.decompression = "measured"
        self.last_read_stats: dict[str, Any] | None = None

    @property
    def _file(self) -> _native.ParquetFile:
        if self._open is None:
            raise _native.InvalidInputError(f"{self.path} has been closed")
        return self._open

    def close(self) -> None:
        """Columns that have been read stay usable."""
        self._open = None

    def __enter__(self) -> ParquetFile:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"ParquetFile({str(self.path)!r})"

    @cached_property
    def schema(self) -> pa.Schema:
        with failing_as(f"cannot read the schema of {self.path}"):
            return self._file.schema()

    @property
    def num_rows(self) -> int:
        return self._file.num_rows()

    @property
    def num_row_groups(self) -> int:
        return self._file.num_row_groups()

    def row_group_rows(self, row_group: int) -> int:
        return self._file.row_group_rows(row_count("row_group", row_group))

    @property
    def column_names(self) -> list[str]:
        return list(self.schema.names)

    @property
    def column_types(self) -> list[pa.DataType]:
        return list(self.schema.types)

    @property
    def schema_metadata(self) -> dict[bytes, bytes]:
        return self.schema.metadata or {}

    def field_metadata(self, column: str | int) -> dict[bytes, bytes]:
        with failing_as(f"{self.path} has no one column {column!r}"):
            return self.schema.field(column).metadata or {}

    def codec(self, row_group: int = 0, column: int = 0) -> str:
        """Such as "SNAPPY". `column` counts leaves, of which a nested column has several."""
        return self._file.codec(row_count("row_group", row_group), row_count("column", column))

    def encodings(self, row_group: int = 0, column: int = 0) -> list[str]:
        return self._file.encodings(row_count("row_group", row_group), row_count("column", column))

    def column_null_count(self, column: str) -> int | None:
        """By the footer; None if a row group does not record it."""
        return self._file.column_null_count(text("column", column))

    def _with_settings(self, options: Options) -> Options:
        return replace(
            options,
            use_page_index=flag("use_page_index", self.use_page_index),
            use_bloom_filters=flag("use_bloom_filters", self.use_bloom_filters),
            verify_checksums=flag("verify_checksums", self.verify_checksums),
            decompression=text("decompression", self.decompression),
        )

    def selected_row_groups(self, filters: Filters = None) -> list[int]:
        """Those that a read with these filters decodes."""
        return self._file.selected_row_groups(self._with_settings(checked(filters=filters)))

    def _read(self, options: Options, dictionary: bool) -> _Read:
        dataset = _native.ParquetDataset.of_files([self._file])
        read = _Read.of(dataset, self._with_settings(options), dictionary)
        self.last_read_stats = read.stats
        return read

    def read(
        self,
        columns: Names | None = None,
        row_groups: Sequence[int] | None = None,
        filters: Filters = None,
        dictionary: bool = True,
        int96_unit: TimeUnit = "ns",
    ) -> ColumnSet:
        """As `read_parquet`."""
        return self._read(checked(columns, row_groups, filters, int96_unit), dictionary).columns()

    def read_table(
        self,
        columns: Names | None = None,
        row_groups: Sequence[int] | None = None,
        filters: Filters = None,
        dictionary: bool = False,
        int96_unit: TimeUnit = "ns",
    ) -> pa.Table:
        """As `read_parquet_table`."""
        options = checked(columns, row_groups, filters, int96_unit)
        return self._read(options, dictionary).table(self.path)


@dataclass
class _Read:
    """The outcome of a read, on the GPU."""

    schema: pa.Schema
    arrays: list[MetalArray]
    stats: dict[str, Any]

    @classmethod
    def of(cls, dataset: _native.ParquetDataset, options: Options, dictionary: bool) -> _Read:
        options.dictionary = flag("dictionary", dictionary)
        schema, columns, stats = dataset.read(options)
        pairs = zip(columns, map(logical_type, schema.types), strict=True)
        return cls(schema, [MetalArray(column, dtype) for column, dtype in pairs], stats)

    def columns(self) -> ColumnSet:
        return ColumnSet(zip(self.schema.names, self.arrays, strict=True))

    def table(self, path: Paths) -> pa.Table:
        if not self.arrays:
            rows = pa.nulls(self.stats["rows"])
            return pa.table({"": rows}, metadata=self.schema.metadata).select([])
        with failing_as(f"cannot read {path}"):
            arrays = [array.to_arrow() for array in self.arrays]
            return pa.Table.from_arrays(arrays, schema=self.schema)


def _dataset(path: Paths, cache: bool) -> _native.ParquetDataset:
    return _native.ParquetDataset(paths_of(path), flag("cache", cache))


def read_parquet(
    path: Paths,
    columns: Names | None = None,
    row_groups: Sequence[int] | None = None,
    filters: Filters = None,
    dictionary: bool = True,
    cache: bool = False,
    int96_unit: TimeUnit = "ns",
) -> ColumnSet:
    """Decodes a file, a folder, a glob pattern or a list of those on the GPU, and leaves it there.

    `filters` are pyarrow's, and the result has exactly the rows that match. With `dictionary`,
    strings that the files have as a dictionary stay one. `cache` keeps the parsed footers.
    `int96_unit` is the unit of INT96 times; nanoseconds reach only from 1677 to 2262.
    """
    options = checked(columns, row_groups, filters, int96_unit)
    return _Read.of(_dataset(path, cache), options, dictionary).columns()


def read_parquet_table(
    path: Paths,
    columns: Names | None = None,
    row_groups: Sequence[int] | None = None,
    filters: Filters = None,
    dictionary: bool = False,
    cache: bool = False,
    int96_unit: TimeUnit = "ns",
) -> pa.Table:
    """As `read_parquet`, into a pyarrow Table with the first file's metadata."""
    options = checked(columns, row_groups, filters, int96_unit)
    return _Read.of(_dataset(path, cache), options, dictionary).table(path)
