"""The cache of footers."""

import sys
from typing import Any

from arrowmetal import _native
from arrowmetal._common.arguments import integer, wrong


def parquet_cache_info() -> dict[str, Any]:
    """`entries bytes max_entries max_bytes hits misses invalidations files`."""
    info = _native.parquet_cache_info()
    return {**info, "entries": len(info["files"]), "files": list(map(str, info["files"]))}


def parquet_cache_limit(
    max_entries: int | None = None, max_bytes: int | None = None
) -> tuple[int, int]:
    """Sets the limits that are given, and returns both. No entries turns the cache off."""
    return _native.parquet_cache_limit(
        _limit("max_entries", max_entries), _limit("max_bytes", max_bytes)
    )


def _limit(name: str, value: int | None) -> int | None:
    if value is not None and integer(name, value) < 0:
        raise wrong(name, "0 or more", value)
    return value and min(value, sys.maxsize)


def clear_parquet_cache() -> None:
    """Forgets the cached footers and resets the counts."""
    _native.clear_parquet_cache()
