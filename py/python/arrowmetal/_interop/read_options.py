"""The options of a Parquet read, as the native module takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

Filter: TypeAlias = tuple[str, str, Any]


@dataclass
class Options:
    """The core's `ReadOptions`."""

    columns: list[str] | None = None
    row_groups: list[int] | None = None
    any_of: Sequence[Sequence[Filter]] = ()
    pruning_filters: Sequence[Filter] = ()
    int96_unit: str = "ns"
    slice: tuple[int, int] | None = None
    dictionary: bool = False
    storage_types: bool = False
    row_index: str | None = None
    file_index: str | None = None
    use_statistics: bool = True
    use_page_index: bool = True
    use_bloom_filters: bool = True
    verify_checksums: bool = True
    decompression: str = "measured"
