"""The steps that a node's expressions need beneath them, which leave its rows as they are."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import polars as pl

from arrowmetal._native import Expr, Plan
from arrowmetal.polars_engine._tables import FileTable, Input, Table
from arrowmetal.polars_engine.translate._term import COUNT, Term, col, form, over

# A translation may use an operand many times over, which multiplies the size at each level. This
# leaves room for one more level within the core's limits.
_MAX_SIZE = 200


class Items(NamedTuple):
    """The values of an expression in the rows of a plan."""

    plan: Plan
    values: Expr


class Names:
    """Generates the plan's column names, so that the user's names never clash."""

    def __init__(self) -> None:
        self.fresh: Callable[[], str] = map("c{}".format, itertools.count()).__next__
        self.tables: dict[Table, dict[str, Input]] = {}
        """Each table's columns, by their names in the plan."""
        self.files: list[FileTable] = []
        self.lists: dict[Expr, Items] = {}
        """The items of each column that has the same list in every row."""

    def table_name(self) -> str:
        return f"t{len(self.tables) + len(self.files)}"

    def scan(
        self, frame: pl.DataFrame, schema: dict[str, pl.DataType]
    ) -> tuple[Plan, dict[str, Term]]:
        table = Table(self.table_name(), frame)
        inputs = self.tables[table] = {}
        columns = {}
        for name, dtype in schema.items():
            column = self.fresh()
            inputs[column] = Input(table, name, dtype)
            columns[name] = Term(col(column), dtype)
        return Plan.scan(table.name), columns

    def renamed(self, base: Plan, values: Iterable[Expr]) -> tuple[Plan, dict[Expr, Expr]]:
        """A step that selects just these values under new names, and the column of each."""
        names = {value: self.fresh() for value in dict.fromkeys(values)}
        selected = base.select([(name, value) for value, name in names.items()])
        return selected, {value: col(name) for value, name in names.items()}


class Rows:
    """Collects assertions, look-ups and computed columns."""

    def __init__(self, names: Names, height: int | None = None) -> None:
        self.names = names
        self.height = height
        """The number of rows, if it is known before the plan runs."""
        self.max_size = _MAX_SIZE
        self.conditions: set[Expr] = set()
        """All that have been asserted."""
        self.branch_checks: list[Expr] | None = None
        """In a branch of `when`, the conditions that Polars checks only in its rows."""
        self._steps: list[Callable[[Plan], Plan]] = []
        self._postponed: list[Expr] = []
        """Conditions with windows. They are computed with the next columns, which share them."""

    def above(self, base: Plan) -> Plan:
        """`base` with the steps added."""
        if self._postponed:
            self.columns([])
        for step in self._steps:
            base = step(base)
        return base

    @property
    def adds_nothing(self) -> bool:
        return not (self._steps or self._postponed)

    def columns(self, values: Sequence[Expr]) -> list[Expr]:
        """A bare column for each value. One step computes all that are new."""
        conditions, self._postponed = self._postponed, []
        computed = dict.fromkeys(v for v in (*values, *conditions) if v.column_name is None)
        if not computed:
            return list(values)
        outputs = [(self.names.fresh(), value) for value in computed]
        self._steps.append(lambda base: base.with_columns(outputs))
        columns = {value: col(name) for name, value in outputs}
        for condition in conditions:
            self._assert(columns[condition])
        return [columns.get(value, value) for value in values]

    def row_wise(self, values: Sequence[Expr]) -> dict[Expr, Expr]:
        """A column for each value that has windows, for when several steps would compute them."""
        windowed = [value for value in values if not value.is_row_wise]
        return dict(zip(windowed, self.columns(windowed), strict=True))

    def bounded(self, value: Expr) -> Expr:
        """`value`, as a column if it is large."""
        return value if value.size <= self.max_size else self.columns([value])[0]

    def insist(self, condition: Expr) -> None:
        """Asserts `condition` in every row, even one that a later step drops.

        A failure stops the GPU.
        """
        if condition not in self.conditions:
            self.conditions.add(condition)
            (self._assert if condition.is_row_wise else self._postponed.append)(condition)

    def _assert(self, condition: Expr) -> None:
        self._steps.append(lambda base: base.assertion(condition))

    def look_up(self, key: Term, table: pl.DataFrame) -> Term:
        """The second column of `table` where its first, which is unique, equals `key`, or null."""
        source, columns = self.names.scan(table, dict(table.schema))
        found, value = columns.values()
        self._steps.append(lambda base: base.join(source, "left", [(key, found)]))
        return value

    def is_among(self, key: Expr, members: Items | pl.Series) -> Expr:
        """Whether `key` equals a member. A null equals none."""
        if isinstance(members, pl.Series):
            table = members.to_frame()
            source, columns = self.names.scan(table, dict(table.schema))
            members = Items(source, columns[members.name].expr)
        selected, new = self.names.renamed(members.plan, [members.values])
        distinct, found = selected.unique(None, "first"), new[members.values]
        self._steps.append(lambda base: base.join(distinct, "left", [(key, found)]))
        return form("is_valid", found)

    def repeated(self, plan: Plan, aggregate: Expr) -> Expr:
        """A column with an aggregate of another plan's rows."""
        name = self.names.fresh()
        self._steps.append(lambda base: base.join(plan.aggregate([(name, aggregate)]), "cross", []))
        return col(name)

    def moved(self, value: Expr, keys: Sequence[Expr], to: Expr, place: Expr) -> Expr:
        """Scatters each row's `value` to the row with equal `keys` whose `place` is its `to`."""
        value, to, place, *keys = self.columns([value, to, place, *keys])
        outputs = [(self.names.fresh(), column) for column in (*keys, to, value)]
        *right_keys, result = (col(name) for name, _ in outputs)
        on = list(zip([*keys, place], right_keys, strict=True))
        self._steps.append(
            lambda base: base.join(base.select(outputs), "left", on, nulls_equal=True)
        )
        return result

    def is_one_row(self, mask: Expr | None) -> bool | Expr:
        """Whether just one row passes `mask`: the answer, or an expression that computes it."""
        if self.height is not None and mask is None:
            return self.height == 1
        return form("eq", over(COUNT, [mask] if mask else []), 1)
