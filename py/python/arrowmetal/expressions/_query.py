"""Query: a filter, a grouping and the outputs, which run fused."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from arrowmetal import _native
from arrowmetal._common.arguments import choice, integer, row_count, text, wrong
from arrowmetal._common.pickling import pickled_as
from arrowmetal._native import InvalidInputError
from arrowmetal.expressions._expr import Expr, Input, col, lit

Outputs: TypeAlias = Input | Iterable[Input | tuple[str, Input]] | Mapping[str, Input]
# The aggregate or None, the name, and the expression or None to count rows.
_Output: TypeAlias = tuple[str | None, str, _native.Expr | None]

_AGGREGATES = ("sum", "min", "max", "mean", "count")


@dataclass(frozen=True, eq=False, repr=False)
class Query:
    """An immutable query. Start one with `filter`, `project` or `group_by`; run it with `query`.

    Every part reads the input's columns, in whichever order the methods are called. It ends in one
    `project`, or in any number of aggregates.
    """

    _predicate: Expr | None = None
    _group: tuple[int, str, _native.Expr] | None = None
    _terminal: str | None = None
    _outputs: tuple[_Output, ...] = ()

    def filter(self, pred: Input) -> Query:
        """Keeps the rows where `pred`, and any earlier filter, is true."""
        added = expression(pred)
        return replace(
            self, _predicate=added if self._predicate is None else self._predicate & added
        )

    def group_by(self, expr: Input, key_count: int, name: str = "key") -> Query:
        """One output row for each integer in `range(key_count)`. Other keys' rows are skipped."""
        if self._group is not None:
            raise InvalidInputError("the query already has a group_by")
        count = row_count("key_count", integer("key_count", key_count))
        return replace(self, _group=(count, text("name", name), expression(expr)._handle))

    def project(self, exprs: Outputs) -> Query:
        """Outputs expressions, `(name, expression)` pairs, or a dict of them.

        One with neither an alias nor a column's name is named for its place: `col0`, `col1`, ...
        """
        items = exprs.items() if isinstance(exprs, Mapping) else exprs
        if isinstance(items, str | bytes) or not isinstance(items, Iterable):
            items = [items]
        outputs: list[_Output] = []
        for place, item in enumerate(items):
            name, e = item if isinstance(item, tuple | list) and len(item) == 2 else (None, item)
            outputs.append((None, output_name(name, e, f"col{place}"), expression(e)._handle))
        return self._ending("project", outputs)

    def aggregate(self, aggs: Sequence[tuple[str, str | None, Input | None]]) -> Query:
        """Adds `(function, name, expression)` aggregates. A `count` of None counts rows."""
        if not isinstance(aggs, list | tuple):
            raise wrong("aggs", "a list of (function, name, expression)", aggs)
        return self._ending("aggregate", [_aggregate(agg) for agg in aggs])

    def sum(self, e: Input, name: str | None = None) -> Query:
        """Adds a sum: wrapping for integers, exact for decimals, and rounded once for floats."""
        return self.aggregate([("sum", name, e)])

    def min(self, e: Input, name: str | None = None) -> Query:
        """Adds the smallest value, ignoring NaN."""
        return self.aggregate([("min", name, e)])

    def max(self, e: Input, name: str | None = None) -> Query:
        """Adds the largest value, ignoring NaN."""
        return self.aggregate([("max", name, e)])

    def mean(self, e: Input, name: str | None = None) -> Query:
        """Adds the exact sum divided by the count."""
        return self.aggregate([("mean", name, e)])

    def count(self, e: Input | None = None, name: str | None = None) -> Query:
        """Adds the number of rows, or of those where `e` is not null."""
        return self.aggregate([("count", name, e)])

    def _ending(self, terminal: str, outputs: list[_Output]) -> Query:
        if self._terminal is not None and "project" in (self._terminal, terminal):
            raise InvalidInputError(
                f"cannot {terminal}: the query already ends in {self._terminal}"
            )
        return replace(self, _terminal=terminal, _outputs=(*self._outputs, *outputs))

    @cached_property
    def _handle(self) -> _native.Query:
        predicate = None if self._predicate is None else self._predicate._handle
        return _native.Query.of(predicate, self._group, self._outputs)

    def _finished(self) -> _native.Query:
        """Raises the mistakes that have been made in building it."""
        if self._terminal is None:
            raise InvalidInputError("the query has no terminal: end it in project or an aggregate")
        if self._predicate is not None:
            self._predicate._handle.check()
        for *_, expr in [*([self._group] if self._group else []), *self._outputs]:
            if expr:
                expr.check()
        return self._handle

    def sexpr(self) -> str:
        """The query's text."""
        return self._finished().canonical()

    def __reduce__(self) -> tuple[object, ...]:
        group = self._group and _text(f"group_by {self._group[0]}", *self._group[1:])
        outputs = [_text(function or "as", name, expr) for function, name, expr in self._outputs]
        return unpickle_query, (self._predicate, group, self._terminal, outputs)

    def __repr__(self) -> str:
        return f"<Query {self._handle.canonical()}>"


def _text(head: str, name: str, expr: _native.Expr | None) -> str:
    """A part of a query's text, as a pickle has it."""
    quoted = name.replace("\\", "\\\\").replace('"', '\\"')
    return f'({head} "{quoted}"{f" {Expr(expr).sexpr()}" if expr else ""})'


@pickled_as("query")
def unpickle_query(
    predicate: Expr | None, group: str | None, terminal: str | None, outputs: list[str]
) -> Query:
    """The core parses only whole queries, so each part is given the rest of one."""
    # No name is as long as the text that holds it.
    ending = f'(aggregate (count "{"_" * len(group or "")}"))'
    grouping = _native.Query(f"(query {group} {ending})").grouping() if group else None
    parsed = (_native.Query(f"(query ({terminal} {output}))").outputs()[0] for output in outputs)
    return Query(predicate, grouping, terminal, tuple(parsed))


def expression(value: object) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, Query):
        raise InvalidInputError(
            "a Query is no expression: aggregate a LazyFrame with agg(am.agg...)"
        )
    return col(value) if isinstance(value, str) else lit(value)


def output_name(name: object, e: object, default: str) -> str:
    inherited = None if e is None else expression(e)._name
    return text("name", next(each for each in (name, inherited, default) if each is not None))


def _aggregate(agg: object) -> _Output:
    if not isinstance(agg, tuple | list) or len(agg) != 3:
        raise wrong("an aggregate", "(function, name, expression)", agg)
    function, e = choice("the function", agg[0], _AGGREGATES), agg[2]
    counts_rows = function == "count" and e is None
    return (
        function,
        output_name(agg[1], e, function),
        None if counts_rows else expression(e)._handle,
    )


def filter(pred: Input) -> Query:
    """Starts a query with `Query.filter`."""
    return Query().filter(pred)


def project(exprs: Outputs) -> Query:
    """Starts a query with `Query.project`."""
    return Query().project(exprs)
