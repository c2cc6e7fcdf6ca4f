"""The host's columns and the files that a translated plan scans."""

from __future__ import annotations

import marshal
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from weakref import WeakValueDictionary

import polars as pl

from arrowmetal._native import HostColumn, Source
from arrowmetal.polars_engine._types import is_category, to_stored
from arrowmetal.polars_engine._versions import series_handle

# Polars copies these from NumPy, whose arrays are the only ones that may be edited in place.
_NEVER_NUMPY = (pl.String, pl.Binary, pl.Decimal, pl.Boolean)
# From so many chunks on, Polars gathers a fingerprint's values sooner than `HostColumn` reads them.
_MANY_CHUNKS, _PROBES = 64, 256
# However well values pack, the cores must read them: 50 GB/s beside an H100, to the bus's 30.
_LEAST_PACKED_TIME = 0.6


@dataclass(eq=False)
class Table:
    name: str
    frame: pl.DataFrame
    is_users: bool
    """Otherwise translation made it, and no later query will have it."""


@dataclass(eq=False)
class FileTable:
    name: str
    source: Source
    paths: list[Path]
    dtypes: list[pl.DataType]


class Buffers:
    """Describes a Series, and keeps it alive so that no other can have its handle or addresses."""

    def __init__(self, series: pl.Series) -> None:
        self._series, self._physical, dtype = series, _physical(series), series.dtype
        # No plan reads this one, so it is never on the device.
        self._column = HostColumn(to_stored(self._physical))
        self.identity, self.bytes = self._column.identity(), self._column.nbytes()
        self._can_change, self._probes = not isinstance(dtype, _NEVER_NUMPY), None
        if self._can_change and series.n_chunks() >= _MANY_CHUNKS and not dtype.is_nested():
            self._probes = _probes(series.chunk_lengths())
        self.first_fingerprint = self._sample()

    def new_column(self) -> HostColumn:
        """An export may be a copy, so memory that can change is exported again."""
        if self._can_change:
            return HostColumn(to_stored(self._physical))
        return self._column.unscaled()

    @cached_property
    def packed_bytes(self) -> float:
        """As many bytes that do not pack would take as long to go up a card's bus."""
        values, share = self._column.packing()
        return self.bytes - values * (1 - max(share, _LEAST_PACKED_TIME))

    def fingerprint(self) -> int:
        return self._sample() if self._can_change else self.first_fingerprint

    def _sample(self) -> int:
        if self._probes is None:
            return self._column.fingerprint()
        return hash(marshal.dumps(self._physical._s.gather_with_series(self._probes._s).to_list()))


def _probes(lengths: list[int]) -> pl.Series:
    """Some rows of each chunk."""
    count = max(2, _PROBES // len(lengths))
    rows = [
        end - length + length * (2 * at + 1) // (2 * count)
        for end, length in zip(accumulate(lengths), lengths, strict=True)
        for at in range(min(count, length))
    ]
    return pl.Series(rows, dtype=pl.get_index_type())


# By `series_handle`, while the import cache or a query holds them. Describing a column afresh
# takes microseconds for each chunk, and a large file is read into hundreds.
_DESCRIBED: WeakValueDictionary[bytes, Buffers] = WeakValueDictionary()


def _physical(series: pl.Series) -> pl.Series:
    dtype = series.dtype
    return series.to_physical() if dtype.is_temporal() or is_category(dtype) else series


@dataclass(eq=False)
class Input:
    table: Table
    name: str
    is_said_sorted: bool = False
    """The plan may tell Polars so."""

    @cached_property
    def series(self) -> pl.Series:
        return self.table.frame.get_column(self.name)

    @property
    def rows(self) -> int:
        return self.table.frame.height

    @property
    def seconds_to_read(self) -> float:
        """Before `series` can be sampled."""
        return 0

    @cached_property
    def physical(self) -> pl.Series:
        return _physical(self.series)

    @cached_property
    def column(self) -> HostColumn:
        return self.buffers.new_column()

    @cached_property
    def _description(self) -> tuple[Buffers, int]:
        handle = series_handle(self.series)
        if known := _DESCRIBED.get(handle):
            return known, known.fingerprint()
        own = _DESCRIBED[handle] = Buffers(self.series)
        return own, own.first_fingerprint

    @property
    def buffers(self) -> Buffers:
        return self._description[0]

    @property
    def identity(self) -> bytes:
        """Its type, lengths, offsets, and the addresses and sizes of its buffers."""
        return self._description[0].identity

    @property
    def fingerprint(self) -> int:
        return self._description[1]

    @property
    def bytes(self) -> int:
        return self._description[0].bytes


def distinct_bytes(columns: Iterable[Input]) -> int:
    """Columns that are the same memory count once."""
    return sum({own.identity: own.bytes for own in columns}.values())
