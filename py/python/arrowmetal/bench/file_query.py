"""The demo's query, on the GPU and in Polars."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

import arrowmetal as am
from arrowmetal.bench.checks import check_equal, check_groups


@dataclass(frozen=True)
class Query:
    """Keeps rows with `filtered <= limit`, groups by `key`, and ranks by the sum of `value`."""

    filtered: str
    limit: object
    key: str
    value: str

    def __str__(self) -> str:
        return (
            f"filter {self.filtered} <= {self.limit}; group by {self.key}; "
            f"sum and mean of {self.value}, and rows; sort by the sum descending, then the key"
        )

    @property
    def _outputs(self) -> list[str]:
        return [self.key, f"sum({self.value})", f"mean({self.value})", "count(*)"]

    def on_gpu(self, columns: dict[str, am.MetalArray]) -> dict[str, am.MetalArray]:
        """Device columns in and out. Nothing leaves the device between the steps."""
        with am.batch():
            keep = columns[self.filtered] <= self.limit
            key, value = am.filter_columns([columns[self.key], columns[self.value]], keep)
            groups = am.group_by(key)
            total, mean, rows = groups.agg_many(
                [("sum", value), ("mean", value), ("count_all", None)]
            )
            (key,) = groups.device_keys()
            order = am.lexsort_indices([total, key], [True, False], float_order="nan_largest")
            result = [column.take(order) for column in (key, total, mean, rows)]
        return dict(zip(self._outputs, result, strict=True))

    def cold(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Polars frame in and out."""
        with am.batch():
            return am.to_polars(self.on_gpu(am.from_polars(frame)))

    def from_file(self, path: Path) -> pl.DataFrame:
        """The GPU decodes the columns."""
        names = list(dict.fromkeys([self.filtered, self.key, self.value]))
        with am.batch():
            return am.to_polars(self.on_gpu(am.read_parquet(path, names, dictionary=False)))

    @staticmethod
    def scan(path: Path) -> pl.LazyFrame:
        """As a Categorical, an Enum orders by its strings in Polars, as it does on the GPU."""
        return pl.scan_parquet(path, glob=False).cast({pl.selectors.enum(): pl.Categorical})

    def in_polars(self, frame: pl.DataFrame | pl.LazyFrame) -> pl.LazyFrame:
        # Columns go by position, because Polars reads some names as patterns.
        schema = frame.collect_schema()
        filtered, key, value = (
            pl.nth(schema.names().index(name)) for name in (self.filtered, self.key, self.value)
        )
        # Polars sums 32-bit values in 32 bits, and arrowmetal in 64.
        dtype = schema[self.value]
        if dtype.is_float():
            value = value.cast(pl.Float64)
        elif dtype.is_integer():
            value = value.cast(pl.Int64 if dtype.is_signed_integer() else pl.UInt64)
        # Polars would compare a column of nanoseconds with a Python value in microseconds.
        kind = schema[self.filtered]
        limit = pl.lit(self.limit).cast(kind) if kind.is_temporal() else self.limit
        projected = frame.lazy().filter(filtered.le(limit)).select(key=key, value=value)
        grouped = projected.group_by("key").agg(
            sum=pl.sum("value"), mean=pl.mean("value"), rows=pl.len()
        )
        return grouped.sort("sum", "key", descending=[True, False], nulls_last=True).select(
            pl.nth(position).alias(name) for position, name in enumerate(self._outputs)
        )

    def check(self, frame: pl.DataFrame, ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
        """Raises WrongAnswer unless the groups match Polars' and are in order."""
        values = frame.get_column(self.value).alias("").cast(pl.Float64)
        largest = values.filter(values.is_finite()).abs().max()
        check_groups(ours, theirs, keys=1, scale=largest if isinstance(largest, float) else 0.0)
        # Polars' float sums differ in their last bits, so each side is in the order of its own.
        ranks = ours.select(total=pl.nth(1), key=pl.nth(0))
        check_equal(ranks, ranks.sort("total", "key", descending=[True, False], nulls_last=True))
