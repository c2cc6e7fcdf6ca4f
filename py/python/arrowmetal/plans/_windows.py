"""The window methods of LazyFrame."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from arrowmetal import _native
from arrowmetal._common.arguments import choice, failing_as, row_limit, text, wrong
from arrowmetal.expressions._expr import Expr, Input, Keys, keys, sort_keys
from arrowmetal.expressions._query import output_name
from arrowmetal.plans._plan import Plan

if TYPE_CHECKING:
    from typing_extensions import Self

Directions = bool | Sequence[bool]

_AGGREGATES = ("sum", "min", "max", "mean")


class Windows(Plan):
    """Each method adds or replaces a column, and keeps the rows in their order.

    Within a partition, rows are taken by `order_by` with nulls last, and then in their order.
    """

    def window(self, specs: Sequence[Mapping[str, object]]) -> Self:
        """Several windows, each a dict of `name fn column n partition_by order_by frame`.

        These are as in JSON, and an expression may stand for any column.
        """
        if not isinstance(specs, list | tuple):
            raise wrong("specs", "a list of dicts", specs)
        with failing_as("the arguments of window"):
            texts = [json.dumps(spec, default=_key_json) for spec in specs]
            return self._then(self._handle.window(texts))

    def with_row_number(
        self,
        name: str = "row_number",
        partition_by: Keys | None = None,
        order_by: Keys | None = None,
        descending: Directions = False,
    ) -> Self:
        """Each row's place in its partition, from 1."""
        return self._window("row_number", name, None, 1, partition_by, order_by, descending)

    def with_rank(
        self,
        name: str = "rank",
        dense: bool = False,
        partition_by: Keys | None = None,
        order_by: Keys | None = None,
        descending: Directions = False,
    ) -> Self:
        """The place of the first row that ties with it; if `dense`, with no gaps after ties."""
        function = "dense_rank" if dense else "rank"
        return self._window(function, name, None, 1, partition_by, order_by, descending)

    def with_lag(
        self,
        column: Input,
        n: int = 1,
        name: str | None = None,
        partition_by: Keys | None = None,
        order_by: Keys | None = None,
        descending: Directions = False,
    ) -> Self:
        """The value `n` rows before, or null."""
        return self._window("lag", name, column, n, partition_by, order_by, descending)

    def with_lead(
        self,
        column: Input,
        n: int = 1,
        name: str | None = None,
        partition_by: Keys | None = None,
        order_by: Keys | None = None,
        descending: Directions = False,
    ) -> Self:
        """The value `n` rows after, or null."""
        return self._window("lead", name, column, n, partition_by, order_by, descending)

    def with_cum_sum(
        self,
        column: Input,
        name: str | None = None,
        partition_by: Keys | None = None,
        order_by: Keys | None = None,
        descending: Directions = False,
    ) -> Self:
        """The sum up to each row; null where the value is."""
        return self._window("cum_sum", name, column, 1, partition_by, order_by, descending)

    def with_rolling(
        self,
        kind: Literal["sum", "min", "max", "mean"],
        column: Input,
        window: int,
        name: str | None = None,
        partition_by: Keys | None = None,
        order_by: Keys | None = None,
        descending: Directions = False,
    ) -> Self:
        """An aggregate of the `window` rows up to each; null unless all of them have values."""
        function = "rolling_" + choice("kind", kind, _AGGREGATES)
        return self._window(function, name, column, window, partition_by, order_by, descending)

    def with_partition_agg(
        self,
        op: Literal["sum", "min", "max", "mean", "count"],
        column: Input,
        name: str | None = None,
        partition_by: Keys | None = None,
    ) -> Self:
        """An aggregate of each row's whole partition."""
        function = choice("op", op, (*_AGGREGATES, "count"))
        return self._window(function, name, column, 1, partition_by, None, False)

    def _window(
        self,
        function: str,
        name: str | None,
        column: Input | None,
        n: int,
        partition_by: Keys | None,
        order_by: Keys | None,
        descending: Directions,
    ) -> Self:
        order = sort_keys("order_by", order_by, descending)
        operand = output_name(None, column, "")
        spec = {
            "name": text("name", name)
            if name is not None
            else f"{operand}_{function}"
            if operand
            else function,
            "fn": function,
            "column": column,
            "n": row_limit("the number of rows", n),
            "partition_by": keys("partition_by", partition_by),
            "order_by": [(key, descends) for key, (descends, *_) in order],
        }
        return self.window([spec])


def _key_json(key: object) -> dict[str, str]:
    if not isinstance(key, Expr | _native.Expr):
        raise TypeError(f"Object of type {type(key).__name__} is not JSON serializable")
    return {"expr": (key if isinstance(key, Expr) else Expr(key)).sexpr()}
