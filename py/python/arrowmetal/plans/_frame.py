"""LazyFrame: a query that runs when it is collected."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from arrowmetal import _native
from arrowmetal._common.arguments import (
    FloatOrder,
    Names,
    NullPlacement,
    choice,
    flag,
    instance,
    names,
    row_limit,
    sort_order,
    text,
    wrong,
)
from arrowmetal._common.pickling import pickled_as
from arrowmetal.expressions._expr import Expr, Input, Keys, keys, sort_keys
from arrowmetal.expressions._query import expression, output_name
from arrowmetal.plans import agg
from arrowmetal.plans._joins import Joins
from arrowmetal.plans._plan import other_plan
from arrowmetal.plans._source import Source
from arrowmetal.plans._windows import Directions, Windows

_KEEPS = ("first", "last", "none")
_Outputs = Input | Iterable[Input] | Mapping[str, Input]
_Named = list[tuple[str, _native.Expr]]


class LazyFrame(Joins, Windows):
    """An immutable query. Start one with `scan`. Where an expression goes, a string is a column."""

    def __reduce__(self) -> tuple[object, ...]:
        return unpickle_plan, (self.plan_json(), [(s.name, s) for s in self._sources])

    def filter(self, predicate: Input) -> LazyFrame:
        """The rows where `predicate` is true."""
        return self._then(self._handle.filter(expression(predicate)._handle))

    def select(self, *exprs: _Outputs, **named: Input) -> LazyFrame:
        """Just these columns. One with neither an alias nor a column's name is `col<place>`."""
        return self._then(self._handle.select(_outputs(exprs, named)))

    def with_columns(self, *exprs: _Outputs, **named: Input) -> LazyFrame:
        """Replaces the columns of these names, and appends the others."""
        return self._then(self._handle.with_columns(_outputs(exprs, named)))

    def drop(self, *columns: Names) -> LazyFrame:
        """All columns but these."""
        dropped = names("a column", _flat(columns))
        return self.select([name for name in self._columns_with(dropped) if name not in dropped])

    def rename(self, mapping: Mapping[str, str]) -> LazyFrame:
        """The same columns, with these under their new names."""
        if not isinstance(mapping, Mapping):
            raise wrong("mapping", "a dict of old and new names", mapping)
        columns = self._columns_with(mapping)
        return self.select([expression(name).alias(mapping.get(name, name)) for name in columns])

    def _columns_with(self, wanted: Iterable[str]) -> list[str]:
        columns = self.columns
        for name in wanted:
            if name not in columns:
                raise _native.InvalidInputError(f"there is no column {name!r} among {columns}")
        return columns

    def agg(self, *aggs: Expr | Iterable[Expr]) -> LazyFrame:
        """One row of aggregates, such as `am.agg.sum("price")`, or expressions of them."""
        return self._then(self._handle.aggregate(_aggregates(aggs)))

    def group_by(self, *keys: _Outputs) -> LazyGroupBy:
        """Groups ascend by key with null last, but strings are in order of first appearance."""
        return LazyGroupBy(self, _outputs(keys, {}))

    def sort(
        self,
        by: Keys,
        descending: Directions = False,
        null_placement: NullPlacement = "at_end",
        float_order: FloatOrder = "ieee",
    ) -> LazyFrame:
        """A stable sort by columns or expressions. `descending` is one flag, or one for each."""
        _, nulls_first, floats = sort_order(False, null_placement, float_order)
        return self._then(self._handle.sort(sort_keys("by", by, descending, nulls_first, floats)))

    def slice(self, offset: int, length: int) -> LazyFrame:
        """At most `length` rows from `offset` on."""
        offset, length = row_limit("offset", offset), row_limit("length", length)
        return self._then(self._handle.slice(offset, length))

    def limit(self, n: int) -> LazyFrame:
        """The first `n` rows. After a sort, the other rows are never sorted."""
        return self.slice(0, row_limit("n", n))

    def head(self, n: int = 5) -> LazyFrame:
        """`limit`, of five rows by default."""
        return self.limit(n)

    def unique(
        self, subset: Keys | None = None, keep: Literal["first", "last", "none"] = "first"
    ) -> LazyFrame:
        """One row for each distinct `subset`, or only the rows that have no equal; in order."""
        columns = None if subset is None else keys("subset", subset)
        return self._then(self._handle.unique(columns, choice("keep", keep, _KEEPS)))

    def concat(self, others: LazyFrame | Iterable[LazyFrame]) -> LazyFrame:
        """These rows, and then those of frames with the same names and types."""
        plans = [*map(other_plan, _flat([others]))]
        return self._then(_native.Plan.concat([plan._handle for plan in (self, *plans)]), *plans)

    def explode(
        self, columns: Names, *, keep_empty: bool = True, keep_null: bool = True
    ) -> LazyFrame:
        """A row for each item of one list column. A list without items, if kept, gives a null."""
        if len(listed := names("columns", columns)) != 1:
            raise _native.InvalidInputError(f"one column is needed, not {len(listed)} (in explode)")
        kept = flag("keep_empty", keep_empty), flag("keep_null", keep_null)
        return self._then(self._handle.explode(listed[0], *kept))

    def any_order(self) -> LazyFrame:
        """The same rows in whichever order is quickest, which may differ from run to run."""
        return self._then(self._handle.any_order())


class LazyGroupBy:
    """A frame and its keys, which come first in every result."""

    def __init__(self, frame: LazyFrame, keys: _Named) -> None:
        self._frame = frame
        self._keys = keys

    def agg(self, *aggs: Expr | Iterable[Expr]) -> LazyFrame:
        """A row for each group, with expressions of aggregates such as `am.agg.sum("price")`."""
        return self._frame._then(self._frame._handle.group_by(self._keys, _aggregates(aggs)))

    def count(self, name: str = "count") -> LazyFrame:
        """The rows of each group."""
        return self.agg(agg.count(name))

    def sum(self, *exprs: Input) -> LazyFrame:
        """The sum of each expression, or else of every other column."""
        return self.agg(map(agg.sum, exprs or self._others()))

    def mean(self, *exprs: Input) -> LazyFrame:
        """The mean of each expression, or else of every other column."""
        return self.agg(map(agg.mean, exprs or self._others()))

    def _others(self) -> list[str]:
        return [name for name in self._frame.columns if name not in dict(self._keys)]


def scan(
    data: object, name: str | None = None, columns: Names | None = None, *, lazy: bool = False
) -> LazyFrame:
    """Starts a query on a dict of columns, or any table that exports an Arrow stream.

    Each run reads the columns that it needs as they are then. Pinned ones stay on the GPU.
    A stream is read now, in bounded memory. With `lazy` it is read only as far as a run needs it,
    and must stay open until then.
    """
    wanted = None if columns is None else names("columns", columns)
    source = Source.of_table(name, data, wanted, flag("lazy", lazy))
    return LazyFrame(_native.Plan.scan(source.name, wanted), [source])


def concat(frames: Iterable[LazyFrame]) -> LazyFrame:
    """The rows of one or more frames with the same names and types."""
    first, *rest = _flat([frames]) or [None]
    return instance("a frame", first, LazyFrame).concat(rest)


@pickled_as("plan")
def unpickle_plan(plan_json: str, sources: list[tuple[str, Source]]) -> LazyFrame:
    """A source that the user did not name has a new name, which none of this process's has."""
    new = {name: source.name for name, source in sources}

    def renamed(step: dict[str, Any]) -> dict[str, Any]:
        return step | {"source": new[step["source"]]} if "source" in step else step

    handle = _native.Plan.from_json(json.dumps(json.loads(plan_json, object_hook=renamed)))
    return LazyFrame(handle, [source for _, source in sources])


def _flat(arguments: Sequence[object]) -> list[Any]:
    """Arguments that are given one by one, or in lists."""
    items: list[object] = []
    for argument in arguments:
        items.extend(
            argument
            if isinstance(argument, Iterable) and not isinstance(argument, str | bytes)
            else [argument]
        )
    return items


def _outputs(exprs: Sequence[object], named: Mapping[str, Input]) -> _Named:
    items = _flat([_aliased(item) if isinstance(item, Mapping) else item for item in exprs])
    unnamed = [(output_name(None, e, f"col{place}"), e) for place, e in enumerate(items)]
    return [(text("name", name), expression(e)._handle) for name, e in [*unnamed, *named.items()]]


def _aliased(named: Mapping[str, Input]) -> list[Input]:
    return [expression(e).alias(name) for name, e in named.items()]


def _aggregates(aggs: Sequence[object]) -> _Named:
    for item in (items := _flat(aggs)):
        if not isinstance(item, Expr):
            raise wrong("an aggregate", "made by arrowmetal.agg, as am.agg.sum('price') is", item)
    return _outputs(items, {})
