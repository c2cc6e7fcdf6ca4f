"""A read's arguments, as the native module takes them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import TypeAlias

from arrowmetal._arguments import failing_as, is_flag, row_count, text, wrong
from arrowmetal.plans._plan import names

PathLike: TypeAlias = str | os.PathLike[str]
Filter: TypeAlias = tuple[str, str, str | bytes | bool | int | float]
Filters: TypeAlias = Sequence[Filter] | None


@dataclass
class Options:
    """The core's `ReadOptions`."""

    columns: list[str] | None = None
    row_groups: list[int] | None = None
    filters: list[Filter] = field(default_factory=list)
    slice: tuple[int, int] | None = None
    dictionary: bool = False
    storage_types: bool = False
    row_index: str | None = None
    file_index: str | None = None
    use_statistics: bool = True
    use_page_index: bool = True
    use_bloom_filters: bool = True
    verify_checksums: bool = False
    decompression: str = "measured"


def checked(columns: object = None, row_groups: object = None, filters: object = None) -> Options:
    if not isinstance(row_groups, list | tuple | range | None):
        raise wrong("row_groups", "a list of integers", row_groups)
    if not isinstance(filters, list | tuple | None):
        raise wrong("filters", "a list of (column, op, value)", filters)
    return Options(
        None if columns is None else names("columns", columns),
        None if row_groups is None else [row_count("a row group", own) for own in row_groups],
        [_filter(own) for own in filters or ()],
    )


def _filter(own: object) -> Filter:
    if not isinstance(own, list | tuple) or len(own) != 3:
        raise wrong("a filter", "(column, op, value)", own)
    column, op, value = text("a filter's column", own[0]), text("a filter's op", own[1]), own[2]
    if isinstance(value, str):
        return column, op, text("a filter's value", value).encode()
    if isinstance(value, bytes):
        return column, op, value
    if is_flag(value):
        return column, op, bool(value)
    if isinstance(value, Integral):
        return column, op, max(-(2**126), min(int(value), 2**126))
    if isinstance(value, Real):
        return column, op, float(value)
    raise wrong(
        "a filter's value", "a str, bool, int or float (for a time, its stored integer)", value
    )


def path_of(path: PathLike) -> Path:
    with failing_as("path must be a str or os.PathLike"):
        # `Path.expanduser` raises for a name such as "~$sales.parquet".
        return Path(os.path.expanduser(path))  # noqa: PTH111
