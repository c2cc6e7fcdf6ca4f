"""The import cache: columns that stay on the device between queries."""

import os
import threading
from collections import OrderedDict
from typing import NamedTuple

from arrowmetal import _native
from arrowmetal.polars_engine._tables import Buffers, Input

# An entry takes a kilobyte or two beside its column, which matters if the columns are tiny.
_MOST_ENTRIES = 16_384


class _Entry(NamedTuple):
    column: _native.HostColumn
    buffers: Buffers
    fingerprint: int


class ImportCache:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._entries: OrderedDict[bytes, _Entry] = OrderedDict()
        self._limit: int | None = None
        self._bytes = self._hits = self._misses = 0
        self._ram = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

    @property
    def limit(self) -> int:
        if self._limit is not None:
            return self._limit
        memory = _native.memory()
        return min(self._ram // 4, memory[0] // 2) if memory else self._ram // 4

    def is_resident(self, source: Input) -> bool:
        entry = self._current(source)
        return entry is not None and entry.column.is_resident()

    def column(self, source: Input) -> _native.HostColumn:
        """The cached column that `source` equals, or else its own, which is then kept."""
        with self._lock:
            if entry := self._current(source):
                if entry.buffers is not source.buffers:
                    self._entries[source.identity] = entry._replace(buffers=source.buffers)
                self._entries.move_to_end(source.identity)
                self._hits += 1
                return entry.column
            self._misses += 1
            self._drop(source.identity)
            if 0 < source.bytes <= self.limit:
                entry = _Entry(source.column, source.buffers, source.fingerprint)
                self._entries[source.identity] = entry
                self._bytes += entry.buffers.bytes
                self._shrink(self.limit)
            return source.column

    def _current(self, source: Input) -> _Entry | None:
        entry = self._entries.get(source.identity)
        return entry if entry and entry.fingerprint == source.fingerprint else None

    def _drop(self, identity: bytes) -> None:
        if entry := self._entries.pop(identity, None):
            self._bytes -= entry.buffers.bytes

    def _shrink(self, limit: int) -> None:
        while self._bytes > limit or len(self._entries) > _MOST_ENTRIES:
            self._drop(next(iter(self._entries)))

    def info(self) -> dict[str, int]:
        """The import cache's `entries`, `bytes`, `limit`, `hits` and `misses`."""
        with self._lock:
            sizes = {"entries": len(self._entries), "bytes": self._bytes, "limit": self.limit}
            return {**sizes, "hits": self._hits, "misses": self._misses}

    def set_limit(self, nbytes: int | None = None) -> int:
        """Sets the import cache's budget, if one is given, and returns it. 0 turns it off."""
        if nbytes is not None:
            if type(nbytes) is not int or nbytes < 0:
                raise ValueError(f"nbytes must be a whole number, 0 or more; it is {nbytes!r}")
            with self._lock:
                self._limit = nbytes
                self._shrink(nbytes)
        return self.limit

    def clear(self) -> None:
        with self._lock:
            self._shrink(0)
            self._hits = self._misses = 0


IMPORTS = ImportCache()
