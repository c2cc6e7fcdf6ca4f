"""The Parquet files of a `Scan` node, if the GPU can read them as Polars would."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from arrowmetal import _native
from arrowmetal.polars_engine._ir import POLARS_FAILURES, DeclinedError, Node, check_fields

# Each is None for files that are read as they are.
_TABLE_FORMATS = ("column_mapping", "deletion_files", "default_values")
_SETTINGS = {"parallel", "low_memory", "use_statistics"}


@dataclass(eq=False)
class Files:
    """Nothing is opened until `open` is called."""

    paths: list[Path]
    use_statistics: bool

    @classmethod
    def of(cls, node: Node) -> Files:
        files: Files = node.files or cls._checked(node)
        node.files = files
        return files

    @classmethod
    def _checked(cls, node: Node) -> Files:
        if node.kind != "Scan":
            raise DeclinedError("A source in Python is not read on the GPU")
        try:
            check_fields(node.view.file_options)
            kind, options = node.view.scan_type[:2]
            paths, file_options = list(map(str, node.view.paths)), node.view.file_options
            formats = [
                name for name in _TABLE_FORMATS if getattr(file_options, name, None) is not None
            ]
        except DeclinedError:
            raise
        except POLARS_FAILURES:
            raise DeclinedError("Only Parquet files on a local disk are read on the GPU") from None
        if kind != "parquet":
            raise DeclinedError(f"Only Parquet files are read on the GPU, and this is {kind}")
        if not paths or any("://" in path or path.startswith("file:") for path in paths):
            raise DeclinedError("Only Parquet files on a local disk are read on the GPU")
        settings: dict[str, Any] = json.loads(options)
        if others := formats + [k for k, v in settings.items() if v and k not in _SETTINGS]:
            raise DeclinedError(f"A scan with `{others[0]}` stays with Polars")
        return cls(list(map(Path, paths)), settings["use_statistics"])

    @cached_property
    def likely_bytes(self) -> int:
        """The total size, estimated by assuming that every file is as large as the middle one."""
        try:
            return self.paths[len(self.paths) // 2].stat().st_size * len(self.paths)
        except OSError:
            return 0

    def open(self) -> list[_native.ParquetFile]:
        return self._opened

    @cached_property
    def _opened(self) -> list[_native.ParquetFile]:
        try:
            files = _native.ParquetFile.cached_all(self.paths)
        except _native.ArrowMetalError as error:
            raise DeclinedError(f"The reader refuses a file: {error}") from None
        if not all(map(files[0].has_columns_of, files)):
            raise DeclinedError("Its files do not all have the same columns")
        return files
