"""`from_polars` and `to_polars`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, overload

import polars as pl

from arrowmetal._common.arguments import choice, failing_as, flag, instance, wrong
from arrowmetal._common.lazy import pa
from arrowmetal._device import batch
from arrowmetal._interop import polars_versions as versions
from arrowmetal._interop.series import codes, unnamed
from arrowmetal._native import InvalidInputError
from arrowmetal.columns._array import MetalArray, array
from arrowmetal.columns._series import from_series, to_series

StringLayout = Literal["view", "offsets"]


@overload
def from_polars(
    obj: pl.Series, *, rechunk: bool = ..., string_layout: StringLayout = ...
) -> MetalArray: ...
@overload
def from_polars(
    obj: pl.DataFrame, *, rechunk: bool = ..., string_layout: StringLayout = ...
) -> dict[str, MetalArray]: ...
def from_polars(
    obj: pl.Series | pl.DataFrame, *, rechunk: bool = True, string_layout: StringLayout = "view"
) -> MetalArray | dict[str, MetalArray]:
    """Puts a Series on the GPU, or each column of a DataFrame.

    Chunks are joined during the upload; `rechunk=False` refuses a column that has several.
    """
    flag("rechunk", rechunk)
    choice("string_layout", string_layout, ("view", "offsets"))
    if isinstance(obj, pl.DataFrame):
        with batch():
            return {
                series.name: from_polars(series, rechunk=rechunk, string_layout=string_layout)
                for series in obj.get_columns()
            }
    if isinstance(obj, pl.LazyFrame):
        raise InvalidInputError("from_polars takes no LazyFrame: collect() it first")
    if not isinstance(obj, pl.Series):
        raise wrong("obj", "a Polars Series or DataFrame", obj)
    if not rechunk and obj.n_chunks() > 1:
        raise InvalidInputError(
            f"column {obj.name!r} has {obj.n_chunks()} chunks, and rechunk=False"
        )
    if string_layout == "offsets" and obj.dtype in (pl.String, pl.Binary):
        return array(versions.with_offsets(unnamed(obj)))
    return from_series(obj)


def import_column(series: pl.Series) -> MetalArray:
    """`from_polars`, but an Enum becomes its bare codes, which order as Polars orders it."""
    is_enum = isinstance(series.dtype, pl.Enum)
    return from_series(series, codes(series) if is_enum else None)


@overload
def to_polars(obj: MetalArray, name: str | None = None) -> pl.Series: ...
@overload
def to_polars(obj: Mapping[str, object], name: str | None = None) -> pl.DataFrame: ...
@overload
def to_polars(obj: object, name: str | None = None) -> Any: ...
def to_polars(obj: object, name: str | None = None) -> Any:
    """An array as a Series, a dict as a DataFrame, a list item by item, and a scalar as it is."""
    if isinstance(obj, Mapping):
        with batch():
            columns = {instance("a column name", k, str): to_polars(v) for k, v in obj.items()}
        with failing_as("cannot build a DataFrame"):
            return pl.DataFrame(columns)
    if isinstance(obj, list | tuple):
        items = [to_polars(item, name) for item in obj]
        return items if isinstance(obj, list) else tuple(items)
    name = "" if name is None else instance("name", name, str)
    if isinstance(obj, MetalArray):
        return to_series(obj).alias(name)
    if isinstance(obj, pa.Array | pa.ChunkedArray):
        return pl.Series(name, obj)
    return obj
