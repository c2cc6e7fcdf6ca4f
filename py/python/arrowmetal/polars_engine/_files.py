"""The Parquet files of a `Scan` node, if the GPU can read them as Polars would."""

from __future__ import annotations

import json
import os
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from arrowmetal import _native
from arrowmetal.polars_engine._ir import POLARS_FAILURES, DeclinedError, Node, Plan, check_fields

# Each is None for files that are read as they are.
_TABLE_FORMATS = ("column_mapping", "deletion_files", "default_values")
_SETTINGS = {"parallel", "low_memory", "use_statistics"}


class Opened(NamedTuple):
    first: _native.ParquetFile
    dataset: _native.ParquetDataset
    rows: int


class Files:
    """What the scans of the same paths in one plan share. Nothing is opened until it is needed."""

    def __init__(self, paths: tuple[str, ...]) -> None:
        self.paths = paths

    @cached_property
    def likely_bytes(self) -> int:
        """The total size, estimated by assuming that every file is as large as the middle one."""
        try:
            return os.path.getsize(self.paths[len(self.paths) // 2]) * len(self.paths)  # noqa: PTH202
        except OSError:
            return 0

    @cached_property
    def opened(self) -> Opened:
        try:
            first, *others = files = _native.ParquetFile.cached_all(self.paths)
        except _native.ArrowMetalError as error:
            raise DeclinedError(f"The reader refuses a file: {error}") from None
        if not all(map(first.has_columns_of, others)):
            raise DeclinedError("Its files do not all have the same columns")
        rows = sum(file.num_rows() for file in files)
        return Opened(first, _native.ParquetDataset.of_files(files), rows)


class FileScan(NamedTuple):
    files: Files
    options: Any
    """Polars' `file_options`."""
    use_statistics: bool

    @classmethod
    def of(cls, plan: Plan, node: Node) -> FileScan:
        scan: FileScan = node.scan or _checked(plan, node)
        node.scan = scan
        return scan


def _checked(plan: Plan, node: Node) -> FileScan:
    if node.kind != "Scan":
        raise DeclinedError("A source in Python is not read on the GPU")
    try:
        options, (kind, settings) = node.view.file_options, node.view.scan_type[:2]
        check_fields(options)
        paths = tuple(map(str, node.view.paths))
        formats = [name for name in _TABLE_FORMATS if getattr(options, name, None) is not None]
    except DeclinedError:
        raise
    except POLARS_FAILURES:
        raise DeclinedError("Only Parquet files on a local disk are read on the GPU") from None
    if kind != "parquet":
        raise DeclinedError(f"Only Parquet files are read on the GPU, and this is {kind}")
    if paths not in plan.files:
        if not paths or any("://" in path or path.startswith("file:") for path in paths):
            raise DeclinedError("Only Parquet files on a local disk are read on the GPU")
        plan.files[paths] = Files(paths)
    if formats:
        raise DeclinedError(f"A scan with `{formats[0]}` stays with Polars")
    return FileScan(plan.files[paths], options, _uses_statistics(settings))


@lru_cache(16)
def _uses_statistics(settings_json: str) -> bool:
    """Declines the settings that change what is read."""
    settings = json.loads(settings_json)
    if others := [name for name, value in settings.items() if value and name not in _SETTINGS]:
        raise DeclinedError(f"A scan with `{others[0]}` stays with Polars")
    return bool(settings["use_statistics"])
