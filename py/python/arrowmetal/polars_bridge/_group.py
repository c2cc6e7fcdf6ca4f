"""`DataFrame.arrowmetal.group_by(...)`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

import polars as pl

from arrowmetal._common.arguments import choice, instance, wrong
from arrowmetal._device import batch
from arrowmetal._native import InvalidInputError
from arrowmetal.columns._group import SELECTING, GroupByKeys, group_by
from arrowmetal.polars_bridge._common import DeviceColumns, check_aggregate
from arrowmetal.polars_bridge._convert import to_polars

AggregateSpec: TypeAlias = str | tuple[str | None, str]

# Polars' name for each aggregate, with the core's name and parameter.
_HOWS: dict[str, tuple[str, int | None]] = {
    **{how: (how, None) for how in ("sum", "product", "mean", "median", "count", "any", "all")},
    **{how: (how, None) for how in ("min", "max", "first", "last")},
    "len": ("count_all", None),
    "n_unique": ("count_distinct", None),
    "std": ("stddev", 1),
    "var": ("variance", 1),
}


class _Output(NamedTuple):
    alias: str
    column: str | None
    how: str
    parameter: object = None


class GpuGroupBy:
    """A frame's groups, found once. Each result has the keys first, and a row for each group."""

    def __init__(self, columns: DeviceColumns, keys: object) -> None:
        self._columns = columns
        self._keys = columns.key_names(keys)
        _check_distinct(self._keys)
        with batch():
            self._key_columns = [columns[key] for key in self._keys]

    @cached_property
    def _groups(self) -> GroupByKeys:
        """Found on first use, which lets an aggregate's columns upload meanwhile."""
        return group_by(self._key_columns)

    @property
    def group_count(self) -> int:
        """The number of groups."""
        return self._groups.group_count

    def keys(self) -> pl.DataFrame:
        """The key columns, with a row for each group."""
        return self._aggregate([])

    def ids(self) -> pl.Series:
        """The group number of each row of the frame, named `group_id`."""
        with batch():
            return to_polars(self._groups.ids(), "group_id")

    def agg(
        self, /, *dicts: Mapping[str, AggregateSpec] | str, **named: AggregateSpec
    ) -> pl.DataFrame:
        """Aggregates in one pass: `agg(total=("v", "sum"), rows=(None, "len"))`.

        A bare column name means its sum.
        """
        entries = [entry for argument in (*dicts, named) for entry in _entries(argument)]
        if not entries:
            raise InvalidInputError("agg needs at least one aggregate")
        return self._aggregate([self._output(alias, spec) for alias, spec in entries])

    def sum(self, *columns: str) -> pl.DataFrame:
        """The sum of each named column, or of every column that is not a key."""
        return self._each("sum", columns)

    def mean(self, *columns: str) -> pl.DataFrame:
        """The mean of each named column, or of every column that is not a key."""
        return self._each("mean", columns)

    def min(self, *columns: str) -> pl.DataFrame:
        """The minimum of each named column, or of every column that is not a key."""
        return self._each("min", columns)

    def max(self, *columns: str) -> pl.DataFrame:
        """The maximum of each named column, or of every column that is not a key."""
        return self._each("max", columns)

    def first(self, *columns: str) -> pl.DataFrame:
        """The first non-null value of each named column, or of every column that is not a key."""
        return self._each("first", columns)

    def last(self, *columns: str) -> pl.DataFrame:
        """The last non-null value of each named column, or of every column that is not a key."""
        return self._each("last", columns)

    def median(self, *columns: str) -> pl.DataFrame:
        """The median of each named column, or of every column that is not a key."""
        return self._each("median", columns)

    def n_unique(self, *columns: str) -> pl.DataFrame:
        """The number of distinct non-null values of each named column, or of all but the keys."""
        return self._each("n_unique", columns)

    def quantile(self, column: str, q: float) -> pl.DataFrame:
        """The linearly interpolated quantile of one column."""
        return self._aggregate([_Output(column, self._columns.name(column), "quantile", q)])

    def len(self) -> pl.DataFrame:
        """The number of rows, in a column named `len`."""
        return self.agg(len=(None, "len"))

    count = len

    def _each(self, how: str, columns: Iterable[str]) -> pl.DataFrame:
        names = columns or [name for name in self._columns.series if name not in self._keys]
        return self._aggregate([self._output(name, (name, how)) for name in names])

    def _output(self, alias: object, spec: object) -> _Output:
        if isinstance(spec, str):
            spec = (spec, "sum")
        if not isinstance(spec, tuple | list) or len(spec) != 2:
            raise wrong(f"the aggregate {alias!r}", "a column name or (column, how)", spec)
        how = choice("how", spec[1], _HOWS)
        column = None if how == "len" and spec[0] is None else self._columns.name(spec[0])
        alias = instance("an alias", alias, str)
        if column is None or how == "len":
            return _Output(alias, None, "count_all")
        return _Output(alias, column, *_HOWS[how])

    def _aggregate(self, outputs: list[_Output]) -> pl.DataFrame:
        names = [*self._keys, *(output.alias for output in outputs)]
        _check_distinct(names)
        values = []
        for _, column, how, _ in outputs:
            if column is not None:
                check_aggregate(how, self._columns.series[column])
                values.append(column)
        with self._columns.importing(values), batch():
            groups = self._groups
            keys = [to_polars(key) for key in groups.device_keys()]
            requests = [
                (how, None if column is None else self._columns[column], parameter)
                for _, column, how, parameter in outputs
            ]
            results = groups.agg_many(requests) if requests else []
            series = dict(zip(names, [*keys, *to_polars(results)], strict=True))
        for alias, column, how, _ in outputs:
            if column is not None and how in SELECTING:
                # A Categorical aggregates as its strings. For other types the cast does nothing.
                series[alias] = series[alias].cast(self._columns.series[column].dtype)
        return pl.DataFrame(series)


def _entries(argument: object) -> Iterable[tuple[object, object]]:
    if isinstance(argument, str):
        return [(argument, argument)]
    if isinstance(argument, Mapping):
        return argument.items()
    raise wrong("an argument of agg", "a dict of alias: (column, how)", argument)


def _check_distinct(names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InvalidInputError(f"the result would have {count} columns named {name!r}")
