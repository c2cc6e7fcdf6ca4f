"""Checks a read's arguments."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from arrowmetal._common.arguments import choice, failing_as, names, row_count, wrong
from arrowmetal._interop.read_options import Options
from arrowmetal.parquet._filters import for_native

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]
TimeUnit: TypeAlias = Literal["s", "ms", "us", "ns"]


def checked(
    columns: object = None,
    row_groups: object = None,
    filters: object = None,
    int96_unit: object = "ns",
) -> Options:
    if not isinstance(row_groups, list | tuple | range | None):
        raise wrong("row_groups", "a list of integers", row_groups)
    return Options(
        None if columns is None else names("columns", columns),
        None if row_groups is None else [row_count("a row group", group) for group in row_groups],
        for_native(filters),
        int96_unit=choice("int96_unit", int96_unit, get_args(TimeUnit)),
    )


def paths_of(paths: Paths) -> list[Path]:
    if isinstance(paths, Iterable) and not isinstance(paths, str | bytes | os.PathLike):
        return list(map(path_of, paths))
    return [path_of(paths)]


def path_of(path: PathLike) -> Path:
    with failing_as("path must be a str or os.PathLike"):
        # `Path.expanduser` raises for a name such as "~$sales.parquet".
        return Path(os.path.expanduser(path))  # noqa: PTH111
