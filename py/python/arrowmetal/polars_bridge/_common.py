"""What the Series, DataFrame and group-by methods share."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import polars as pl

from arrowmetal._common.arguments import instance
from arrowmetal._device import device_name, version
from arrowmetal._native import InvalidInputError, UnsupportedError
from arrowmetal.columns._array import MetalArray
from arrowmetal.columns._group import NUMERIC
from arrowmetal.polars_bridge._convert import import_column


class DeviceColumns:
    """A frame's columns on the device. Each is imported when first needed, and only once."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.series = {series.name: series for series in frame.get_columns()}
        self._imported: dict[str, MetalArray] = {}
        self._arriving: dict[str, Future[MetalArray]] = {}

    def __getitem__(self, name: str) -> MetalArray:
        if self.name(name) in self._arriving:
            # A future that stayed in reach of its own error's traceback would keep every column.
            self._imported[name] = self._arriving.pop(name).result()
        elif name not in self._imported:
            self._imported[name] = import_column(self.series[name])
        return self._imported[name]

    @contextmanager
    def importing(self, names: Iterable[str]) -> Iterator[None]:
        """Imports columns on another thread, so that the block's GPU work overlaps their upload."""
        missing = [name for name in dict.fromkeys(names) if name not in self._imported]
        with ThreadPoolExecutor(1) as uploader:
            self._arriving = {n: uploader.submit(import_column, self.series[n]) for n in missing}
            try:
                yield
            finally:
                self._arriving = {}
                uploader.shutdown(cancel_futures=True)

    def name(self, name: object) -> str:
        """Checks that the frame has a column of this name."""
        name = instance("a column name", name, str)
        if name not in self.series:
            raise InvalidInputError(f"no column {name!r}; the frame has {list(self.series)}")
        return name

    def key_names(self, keys: object) -> list[str]:
        """Checks a name, or a list of one or more names."""
        names = list(keys) if isinstance(keys, list | tuple) else [keys]
        if not names:
            raise InvalidInputError("at least one key column is needed")
        return [self.name(name) for name in names]


def check_aggregate(how: str, series: pl.Series) -> None:
    """Refuses arithmetic on an Enum, which the device knows only as integer codes."""
    if how in (*NUMERIC, "cum_sum") and isinstance(series.dtype, pl.Enum):
        raise UnsupportedError(f"cannot take the {how} of the Enum column {series.name!r}")


def import_mask(mask: object) -> object:
    """A Series on the device. Any other mask is left for the filter to import or refuse."""
    return import_column(mask) if isinstance(mask, pl.Series) else mask


def describe_device() -> str:
    return f"ArrowMetal {version()} on {device_name()}"
