"""What pickles call. Stored ones depend on these names and arguments, which never change."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arrowmetal import _native

if TYPE_CHECKING:
    from arrowmetal._array import MetalArray
    from arrowmetal.expressions import Expr, Query
    from arrowmetal.plans import LazyFrame
    from arrowmetal.plans._source import Source
    from arrowmetal.polars_engine import MetalEngine


def array(values: object, logical_type: object) -> MetalArray:
    from arrowmetal._array import MetalArray
    from arrowmetal._native import Column

    return MetalArray(Column(values), logical_type)


def expression(text: str, name: str | None) -> Expr:
    from arrowmetal.expressions import Expr

    return Expr(_native.Expr.parse(text), name)


def query(
    predicate: Expr | None, group: str | None, terminal: str | None, outputs: list[str]
) -> Query:
    from arrowmetal.expressions._query import unpickled

    return unpickled(predicate, group, terminal, outputs)


def table(name: str | None, columns: list[tuple[str, object]]) -> Source:
    from arrowmetal.plans._source import Source

    return Source.of_columns(name, columns)


def files(
    name: str | None, paths: list[str], columns: Any, filters: Any, int96_unit: str = "ns"
) -> Source:
    from arrowmetal.plans._source import Source

    return Source.of_files(name, list(map(Path, paths)), columns, filters, int96_unit)


def plan(text: str, sources: list[tuple[str, Source]]) -> LazyFrame:
    """A source that the user did not name has a new name, which none of this process's has."""
    from arrowmetal.plans import LazyFrame

    names = {name: source.name for name, source in sources}

    def renamed(step: dict[str, Any]) -> dict[str, Any]:
        return step | {"source": names[step["source"]]} if "source" in step else step

    handle = _native.Plan.from_json(json.dumps(json.loads(text, object_hook=renamed)))
    return LazyFrame(handle, [source for _, source in sources])


def engine(settings: dict[str, Any]) -> MetalEngine:
    from arrowmetal.polars_engine import MetalEngine

    return MetalEngine(**settings)
