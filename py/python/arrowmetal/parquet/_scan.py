"""Files as the source of a plan."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from arrowmetal import _native
from arrowmetal._common.arguments import Names
from arrowmetal._common.pickling import pickled_as
from arrowmetal.parquet._filters import Filters, alternatives
from arrowmetal.parquet._options import PathLike, Paths, TimeUnit, checked, paths_of
from arrowmetal.plans import LazyFrame
from arrowmetal.plans._source import Source, source_name


def scan_parquet(
    paths: Paths,
    name: str | None = None,
    columns: Names | None = None,
    filters: Filters = None,
    int96_unit: TimeUnit = "ns",
) -> LazyFrame:
    """Starts a query on a file, a folder, a glob pattern or a list of those.

    It reads only the columns that it needs, skips what its first filter rules out, and streams if
    the rest does not fit the device. The other arguments are those of `read_parquet`.
    """
    source = files_source(name, paths_of(paths), columns, filters, int96_unit)
    return LazyFrame(_native.Plan.scan(source.name), [source])


@pickled_as("files")
def files_source(
    name: str | None, paths: Sequence[PathLike], columns: Any, filters: Any, int96_unit: str = "ns"
) -> Source:
    table, filters, files = source_name(name, "parquet"), alternatives(filters), [*map(Path, paths)]
    options = checked(columns, None, filters, int96_unit)
    native = _native.Source.parquet(table, _native.ParquetDataset(files, True), options)
    arguments = name, [str(file.absolute()) for file in files], options.columns, filters, int96_unit
    return Source(table, native, lambda: (files_source, arguments))
