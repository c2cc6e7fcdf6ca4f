"""A translated node."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from arrowmetal._native import Expr, Plan
from arrowmetal.polars_engine import _ir
from arrowmetal.polars_engine._ir import DeclinedError, Node
from arrowmetal.polars_engine._tables import Table
from arrowmetal.polars_engine.translate._rows import Names, Rows
from arrowmetal.polars_engine.translate._scope import Scope
from arrowmetal.polars_engine.translate._selections import in_slice
from arrowmetal.polars_engine.translate._term import ALL_ROWS, Key, Term, form

_MAX_SHOWN_LENGTH = 2**32 - 1


class Relation(NamedTuple):
    step: Plan
    columns: dict[str, Term]
    """Polars' columns. The step may have others, which the plan's optimizer prunes."""
    classes: frozenset[str] = frozenset()
    height: int | None = None
    table: Table | None = None
    """The source table with these same rows in order.

    Its columns can pass through untransferred.
    """
    sorted_by: Key | None = None

    def descends_by(self, term: Term) -> bool | None:
        """None unless the rows are sorted by this column."""
        key = self.sorted_by
        return key.descending if key and key.expr == term.expr else None

    def sliced(self, context: Context, cut: tuple[int, int] | None) -> Relation:
        if cut is None:
            return self
        offset, length = checked_slice(cut)
        if offset >= 0:
            sliced = self.step.slice(offset, min(length, 2**32))
        else:
            scope = context.scope(self, context.plan.root)
            sliced = self.step.filter(in_slice(scope, ALL_ROWS, offset, length))
        height = self.height
        if height is not None:
            start = offset if offset >= 0 else height + offset
            height = max(0, min(start + length, height) - max(start, 0))
        return self._replace(step=sliced, height=height, table=None)


def checked_slice(cut: tuple[int, ...]) -> tuple[int, int]:
    """A node's offset and length. Polars shows any longer length as 2^32 - 1, which is as good as
    the real one unless the slice begins even further before the end."""
    offset, length = cut[:2]
    if length == _MAX_SHOWN_LENGTH < -offset:
        raise DeclinedError("Polars does not show the length of a slice from so far before the end")
    return offset, length


class Context:
    def __init__(self, plan: _ir.Plan) -> None:
        self.plan, self.names = plan, Names()

    def scope(self, relation: Relation, source: Node) -> Scope:
        """To evaluate expressions on the rows of `relation`, which translates `source`."""
        rows = Rows(self.names, relation.height)
        return Scope(self.plan, source, relation.columns, rows, set(relation.classes))


# By the node's kind: `handler(context, node, *inputs)`.
NODES: dict[str, Callable[..., Relation]] = {}


def node_handler(kind: str) -> Callable[[Callable[..., Relation]], Callable[..., Relation]]:
    return lambda handler: NODES.setdefault(kind, handler)


def stored_columns(rows: Rows, terms: dict[str, Term]) -> dict[str, Term]:
    """The terms as columns of the frame."""
    columns = rows.columns([*map(exportable, terms.values())])
    return {
        name: Term(column, term.dtype, False, term.is_uniform)
        for (name, term), column in zip(terms.items(), columns, strict=True)
    }


def exportable(term: Term) -> Expr:
    """Polars takes strings as views."""
    is_new_text = term.expr.column_name is None and type(term.dtype) in (pl.String, pl.Binary)
    return form("as_views", term) if is_new_text else term.expr


def whole(term: Term, what: str) -> Term:
    if term.selection != ALL_ROWS:
        raise DeclinedError(f"{what} is filtered or sorted on its own")
    return term


def unpack(options: Any, count: int, what: str) -> Any:
    if len(options) != count:
        raise DeclinedError(f"The options of {what} are unknown")
    return options
