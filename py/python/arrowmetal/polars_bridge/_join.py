"""`DataFrame.arrowmetal.join`: the plan's join, with the columns of Polars' own."""

from __future__ import annotations

from typing import Any, get_args

import polars as pl

from arrowmetal import _native
from arrowmetal._common.arguments import choice, failing_as, flag, instance
from arrowmetal._interop.series import arrow_source, carried_source, from_carried, is_supported
from arrowmetal.plans import LazyFrame, scan
from arrowmetal.plans._joins import JoinKind

_SIDES = ("left_on", "right_on")
# The side whose keys Polars leaves out of the result.
_DROPS_KEYS = {"inner": 1, "left": 1, "right": 0}


def join(
    left: pl.DataFrame, right: pl.DataFrame, allow_cpu_fallback: bool, **options: Any
) -> pl.DataFrame:
    frames = [left, instance("other", right, pl.DataFrame)]
    how = choice("how", options["how"], get_args(JoinKind))
    flag("allow_cpu_fallback", allow_cpu_fallback)
    with failing_as("cannot join"):
        schema = left.clear().join(right.clear(), **options).schema
    given = [options["on"] if options["on"] is not None else options[side] for side in _SIDES]
    keys = [[] if on is None else on if isinstance(on, list | tuple) else [on] for on in given]
    if why := _declined(frames[0], keys[0]) or _declined(frames[1], keys[1]):
        if not allow_cpu_fallback:
            raise _native.UnsupportedError(f"no GPU join for this shape: {why}")
        _native.count_host_fallback()
        with failing_as("cannot join"):
            return left.join(right, **options)

    kept = [
        [name for name in frame.columns if _DROPS_KEYS.get(how) != side or name not in keys[side]]
        for side, frame in enumerate(frames)
    ]
    if how in ("semi", "anti"):
        kept[1] = []
    (probe, left_on), (build, right_on) = map(_scan, "lr", frames, keys)
    outputs = [side + name for side, names in zip("lr", kept, strict=True) for name in names]
    joined = probe.join(build, left_on=left_on, right_on=right_on, how=options["how"])
    columns = joined.select(outputs).collect().columns
    pairs = zip(schema.items(), columns, strict=True)
    return pl.DataFrame(
        {name: from_carried(column.chunks, dtype) for (name, dtype), column in pairs}
    )


def _declined(frame: pl.DataFrame, keys: Any) -> str | None:
    for key in keys:
        if not isinstance(key, str) or key not in frame.columns:
            return "a key is not a column's name"
        if frame.schema[key].is_nested():
            return f"the key {key!r} has the type {frame.schema[key]}"
    for name, dtype in frame.schema.items():
        if not is_supported(dtype):
            return f"column {name!r} has the type {dtype}"
    return None if frame.width else "a frame has no columns"


def _scan(side: str, frame: pl.DataFrame, keys: Any) -> tuple[LazyFrame, list[str]]:
    """The frame under names that the other side has not, and the names of its keys."""
    columns = {side + series.name: carried_source(series) for series in frame.get_columns()}
    names = []
    for key in keys:
        # Codes stand for other strings on the other side.
        has_codes = isinstance(frame.schema[key], pl.Categorical | pl.Enum)
        names.append((side.upper() if has_codes else side) + key)
        columns.setdefault(names[-1], arrow_source(frame.get_column(key)))
    return scan(columns), names
