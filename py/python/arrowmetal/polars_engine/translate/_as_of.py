"""As-of joins."""

from typing import Any

from arrowmetal._native import Expr, Plan
from arrowmetal.polars_engine._ir import DeclinedError
from arrowmetal.polars_engine.translate._relation import Context, unpack
from arrowmetal.polars_engine.translate._scope import refuse
from arrowmetal.polars_engine.translate._sides import Side
from arrowmetal.polars_engine.translate._term import Term, cast, form, over


def as_of(context: Context, left: Side, right: Side, settings: list[Any]) -> Plan:
    strategy, tolerance, spelled, *by, allows_equal, _ = unpack(settings, 7, "join_asof")
    left_time, other = left.keys[0], right.keys[0]
    if left_time.stored[0] not in "iu" or not (
        left_time.dtype.is_integer() or left_time.dtype.is_temporal()
    ):
        raise refuse("join_asof", left_time)
    is_whole = isinstance(tolerance, int) and tolerance >= 0
    if not allows_equal or not (is_whole or (tolerance is None and spelled is None)):
        raise DeclinedError("An as-of join is strict, or its tolerance is not a whole number")
    groups = [
        [side.columns[name] for name in names or []]
        for side, names in zip((left, right), by, strict=True)
    ]
    if [term.dtype for term in groups[0]] != [term.dtype for term in groups[1]]:
        raise refuse("join_asof", *groups[0], *groups[1])

    base = _ascending(left.step, left_time, groups[0])
    lookup = _ascending(right.step, other, groups[1])
    keys = [term.expr for term in (other, *groups[1])]

    def joined(base: Plan, time: Expr, lookup: Plan, keys: list[Expr], *options: Any) -> Plan:
        return base.join_asof(
            lookup, (time, keys[0]), [*zip(groups[0], keys[1:], strict=True)], *options
        )

    if strategy != "nearest":
        return joined(base, left_time.expr, lookup, keys, strategy, tolerance)
    # Polars takes the last row of the nearest time, and the later of two that are equally near.
    found = []
    for direction in ("backward", "forward"):
        times, new = context.names.renamed(lookup, keys)
        base = joined(base, left_time.expr, times, [new[key] for key in keys], direction, tolerance)
        found.append(new[other.expr])
    before, after = found
    time = left_time.expr
    gaps = [form("sub", cast(a, "u64"), cast(b, "u64")) for a, b in [(after, time), (time, before)]]
    nearest = form("coalesce", form("if_else", form("le", *gaps), after, before), after, before)
    return joined(base, nearest, lookup, keys)


def _ascending(base: Plan, time: Term, by: list[Term]) -> Plan:
    """The GPU needs no order, but without it Polars raises or gives other rows."""
    earlier = over(Expr.window("lag", time, 1), [term.expr for term in by])
    return base.assertion(form("coalesce", form("le", earlier, time), form("is_null", earlier)))
