"""Runs a query over named columns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from arrowmetal import _native
from arrowmetal._common.arguments import failing_as, text, wrong
from arrowmetal._common.lazy import pa
from arrowmetal._device import batch
from arrowmetal._interop.tables import is_polars, open_table
from arrowmetal.columns._array import MetalArray, array, only_value
from arrowmetal.expressions import Query


def query(data: object, q: Query | str) -> Any:
    """Runs a query, or its text, importing only the columns that it mentions.

    `data` is a dict of columns, or any table that exports an Arrow stream. A projection
    or a group-by gives a dict of pyarrow arrays, one aggregate a scalar, and several a dict.
    """
    return run(data, parse(q), lambda columns: {k: v.to_arrow() for k, v in columns.items()})


def query_canonical(q: Query | str) -> str:
    """The text of a query as the core prints it, once it has parsed it."""
    return _native.Query(parse(q).canonical()).canonical()


def parse(q: object) -> _native.Query:
    if not isinstance(q, Query | str):
        raise wrong("q", "a Query that ends in project or an aggregate, or its text", q)
    return q._finished() if isinstance(q, Query) else _native.Query(text("q", q))


def run(
    data: object, parsed: _native.Query, export: Callable[[dict[str, MetalArray]], object]
) -> Any:
    """The scalar or dict of scalars of an aggregate, or else `export` of the result's columns."""
    with batch():
        inputs = _import(data, parsed.columns())
        outputs = parsed.run([(name, column._column) for name, column in inputs.items()])
        if parsed.returns_scalars():
            scalars = {name: only_value(column) for name, column in outputs}
            return scalars if len(scalars) > 1 else scalars.popitem()[1]
        wrap = dict.fromkeys((name for name, _ in outputs), MetalArray) | _carried(parsed, inputs)
        return export({name: wrap[name](column) for name, column in outputs})


def _carried(
    parsed: _native.Query, inputs: dict[str, MetalArray]
) -> dict[str, Callable[[_native.Column], MetalArray]]:
    """For each output that is a bare column, what restores that column's logical type."""
    sources = (
        (name, e.column_name) for function, name, e in parsed.outputs() if e and not function
    )
    return {name: inputs[source]._rows for name, source in sources if source is not None}


def _import(data: object, wanted: list[str]) -> dict[str, MetalArray]:
    """The columns of these names. The core reports a missing one, with its place in the query."""
    names, load, rows = open_table(data)
    if not wanted:  # The query still needs to know the number of rows.
        with failing_as("cannot count the rows of data"):
            return {"": array(pa.nulls(rows()))}
    columns = {}
    for name in filter(names.__contains__, wanted):
        with failing_as(f"column {name!r}"):
            columns[name] = _imported(data, load(name))
    return columns


def _imported(data: object, column: Any) -> MetalArray:
    if is_polars(data, "DataFrame"):
        from arrowmetal.columns._series import from_series

        return from_series(column)
    return array(column)
