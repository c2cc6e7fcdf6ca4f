"""Reads a Parquet file, and fits the demo's query to its columns."""

import datetime
from pathlib import Path

import polars as pl

from arrowmetal import ArrowMetalError, ParquetFile
from arrowmetal._commands.common import progress
from arrowmetal.bench.file_query import Query

_LINEITEM = Query("l_shipdate", datetime.date(1998, 9, 2), "l_partkey", "l_extendedprice")
_SAMPLE_ROWS = 100_000
_KEPT_FRACTION = 0.9

_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)
_FRACTIONS = (pl.Decimal, pl.Float32, pl.Float64)
_TEMPORAL = (pl.Date, pl.Datetime, pl.Time, pl.Duration)
_LABELS = (pl.String, pl.Categorical)

# The types that can fill each role, best first.
_VALUE_TYPES = (_FRACTIONS, _INTEGERS)
_KEY_TYPES = (_LABELS, _INTEGERS, (pl.Boolean, pl.Binary, *_TEMPORAL), _FRACTIONS)
_FILTER_TYPES = (_TEMPORAL, _FRACTIONS, _INTEGERS)


def load(path: Path) -> tuple[pl.DataFrame, Query]:
    """The columns that the query needs, in memory, and the query."""
    if (file := ParquetFile(path)).num_rows == 0:
        raise ArrowMetalError(f"{path} has no rows")
    try:
        return _load(file)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise ArrowMetalError(f"{path} is damaged, or Polars cannot read it: {cause}") from error


def _load(file: ParquetFile) -> tuple[pl.DataFrame, Query]:
    scan = Query.scan(path := file.path)
    schema = scan.collect_schema()

    def read(names: list[str], rows: int | None = None) -> pl.DataFrame:
        positions = sorted({schema.names().index(name) for name in names})
        return scan.select(pl.nth(positions)).slice(0, rows).collect()

    if _is_lineitem(schema):
        return read([_LINEITEM.filtered, _LINEITEM.key, _LINEITEM.value]), _LINEITEM

    usable = [name for name, dtype in schema.items() if any(dtype in t for t in _KEY_TYPES)]
    # Of the two readers, only Polars gives an INT96 time the zone of a stored Arrow schema.
    naive = {field.name for field in file.schema if not getattr(field.type, "tz", None)}
    zoned = {name for name, dtype in schema.items() if getattr(dtype, "time_zone", None)}
    sample = read([name for name in usable if name not in naive & zoned], _SAMPLE_ROWS)
    values = _candidates(sample, _VALUE_TYPES, taken=[])
    if not values:
        raise ArrowMetalError(f"{path} has no integer, float or decimal column with values to sum")
    value = values[0]
    keys = _candidates(sample, _KEY_TYPES, taken=[value])
    key = max(keys, key=lambda name: _repeats(sample.get_column(name)), default=value)
    filtered = next(iter(_candidates(sample, _FILTER_TYPES, taken=[value, key])), value)
    progress(f"Chose by type: {filtered!r} to filter on, {key!r} as the key, {value!r} to sum.")

    frame = read([filtered, key, value])
    return frame, Query(filtered, _limit(frame.get_column(filtered)), key, value)


def _is_lineitem(schema: pl.Schema) -> bool:
    return (
        schema.get(_LINEITEM.filtered) == pl.Date
        and schema.get(_LINEITEM.key) in _INTEGERS
        and schema.get(_LINEITEM.value) in _FRACTIONS
    )


def _candidates(
    sample: pl.DataFrame, types: tuple[tuple[type[pl.DataType], ...], ...], taken: list[str]
) -> list[str]:
    """The columns of these types that have values and no role yet, best type first."""
    return [
        series.name
        for group in types
        for series in sample.get_columns()
        if series.dtype in group and series.name not in taken and len(_comparable(series))
    ]


def _repeats(series: pl.Series) -> bool:
    """Whether a column makes groups: it is neither constant nor nearly unique."""
    return 1 < series.n_unique() <= len(series) // 2


def _comparable(series: pl.Series) -> pl.Series:
    values = series.alias("").drop_nulls()
    return values.drop_nans() if series.dtype.is_float() else values


def _limit(series: pl.Series) -> object:
    """A value of the column that most of its rows do not exceed."""
    values = _comparable(series)
    sample = values.gather_every(max(1, len(values) // _SAMPLE_ROWS)).sort()
    return sample[int(len(sample) * _KEPT_FRACTION)]
