"""What pickles call."""

from arrowmetal.columns._array import unpickle_array as array
from arrowmetal.expressions._expr import unpickle_expression as expression
from arrowmetal.expressions._query import unpickle_query as query
from arrowmetal.parquet._scan import files_source as files
from arrowmetal.plans._frame import unpickle_plan as plan
from arrowmetal.plans._source import columns_source as table

__all__ = ["array", "expression", "files", "plan", "query", "table"]


def __getattr__(name: str) -> object:
    """The engine needs Polars, which other pickles do not."""
    if name != "engine":
        raise AttributeError(name)
    from arrowmetal.polars_engine._engine import unpickle_engine

    return unpickle_engine
