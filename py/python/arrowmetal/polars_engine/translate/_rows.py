"""A plan under construction, to which columns are added while its rows stay the same."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from arrowmetal._native import ArrowMetalError, Expr, Plan
from arrowmetal.polars_engine._ir import DeclinedError
from arrowmetal.polars_engine._tables import FileTable, Input, Table
from arrowmetal.polars_engine.placement._work import Work
from arrowmetal.polars_engine.translate._term import TRUE, Key, Term, col, form

_COLUMN = re.compile(r'\(col "(\w+)"\)')
# A text up to this long is written again wherever it is used.
_SHORT = 48
# Writing every shared part out can double a text at each level.
_MAX_INLINED = 100_000
# How many operations a kernel evaluates in the time that it takes to read and write a row.
_FORMS_PER_PASS = 40
_WHOLE_PARTITION = (
    "sum mean min max count first last any all count_distinct variance stddev product".split()  # noqa: SIM905
)


Step = Plan


def step(op: str, *inputs: Step, **fields: Any) -> Step:
    try:
        return _step(op, inputs, fields)
    except ArrowMetalError as error:
        raise DeclinedError(f"The GPU refuses it: {error}") from None


def _step(op: str, inputs: tuple[Step, ...], fields: dict[str, Any]) -> Step:
    def parsed(name: str) -> list[tuple[str, Expr]]:
        return [(column, Expr.parse(text)) for column, text in fields[name]]

    def paired(left: Any, right: Any) -> list[tuple[Expr, Expr]]:
        return [(Expr.column(a), Expr.column(b)) for a, b in zip(left, right, strict=True)]

    base = inputs[0]
    predicate: Any = Expr.parse(fields["predicate"]) if "predicate" in fields else None
    aggregates = []
    for function, name, operand, parameter in fields.get("aggs", ()):
        operand = operand and Expr.parse(operand)
        aggregates.append((name, Expr.aggregate((function, parameter), operand)))
    match op:
        case "filter":
            return base.filter(predicate)
        case "assert":
            return base.assertion(predicate)
        case "select":
            return base.select(parsed("exprs"))
        case "with_columns":
            return base.with_columns(parsed("exprs"))
        case "aggregate":
            return base.aggregate(aggregates)
        case "group_by":
            return base.group_by(parsed("keys"), aggregates)
        case "sort":
            return base.sort(
                [
                    (Expr.column(name), (descending, how["nulls"] == "first", how["float_order"]))
                    for name, descending, how in fields["by"]
                ]
            )
        case "limit":
            return base.slice(fields["offset"], fields["count"])
        case "unique":
            subset = fields.get("subset")
            return base.unique(subset and [*map(Expr.column, subset)], fields.get("keep", "first"))
        case "join":
            on = paired(fields.get("left_on", ()), fields.get("right_on", ()))
            equal = fields.get("nulls_equal", False)
            return base.join(inputs[1], fields["how"], on, nulls_equal=equal, predicate=predicate)
        case "join_asof":
            [time] = paired([fields["left_on"]], [fields["right_on"]])
            by, strategy = paired(fields["by"], fields["by_right"]), fields.get("strategy")
            tolerance = fields.get("tolerance")
            return base.join_asof(inputs[1], time, by, strategy or "backward", tolerance)
        case "concat":
            return Plan.concat(inputs)
        case "window":
            return base.window([json.dumps(spec) for spec in fields["specs"]])
        case "explode":
            return base.explode(fields["columns"][0], fields["keep_empty"], fields["keep_null"])
    return base.any_order()


def checked(base: Step, condition: str) -> Step:
    """Adds an assertion step, which stops the GPU if `condition` is false in any row."""
    return step("assert", base, predicate=condition)


class Names:
    """Generates the plan's column names, so that the user's names never clash or need escaping."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self.tables: dict[Table, dict[str, Input]] = {}
        """Each table's columns, by their names in the plan."""
        self.files: list[FileTable] = []

    def fresh(self) -> str:
        return f"c{next(self._numbers)}"

    def table_name(self) -> str:
        return f"t{len(self.tables) + len(self.files)}"

    def scan(
        self, frame: pl.DataFrame, schema: dict[str, pl.DataType], is_users: bool
    ) -> tuple[Step, dict[str, Term]]:
        table = Table(self.table_name(), frame, is_users)
        inputs = self.tables[table] = {}
        columns = {}
        for name, dtype in schema.items():
            column = self.fresh()
            inputs[column] = Input(table, name)
            columns[name] = Term(col(column), dtype, origin=inputs[column])
        return Plan.scan(table.name), columns


def name_of_column(text: str) -> str | None:
    return text[6:-2] if text.startswith("(col ") else None


class Rows:
    """Each new column joins the earliest step that comes after all the columns that it reads."""

    def __init__(self, names: Names, work: list[Work], height: int | None = None) -> None:
        self.names, self.work = names, work
        self.height = height
        """The number of rows, if it is known before the plan runs."""
        self._steps: list[tuple[str, Any]] = []
        self._made_in: dict[str, int] = {}
        self._known: dict[object, str] = {}

    def above(self, base: Step) -> Step:
        """`base` with the columns added."""
        for op, items in self._steps:
            if op == "join":
                base = step(op, base, items[0], how="left", left_on=[items[1]], right_on=[items[2]])
            elif op == "check":
                base = checked(base, items)
            elif op == "move":
                exprs, on = items
                moved = step("select", base, exprs=exprs)
                base = step("join", base, moved, how="left", nulls_equal=True, **on)
            else:
                base = step(op, base, **{"specs" if op == "window" else "exprs": items})
        return base

    @property
    def adds_nothing(self) -> bool:
        return not self._steps

    def inlined(self, text: str) -> str | None:
        """`text` without the added columns, if they are all computed row by row."""
        if any(op != "with_columns" for op, _ in self._steps):
            return None
        for _, outputs in reversed(self._steps):
            for name, definition in outputs:
                if len(text) + text.count(col(name)) * len(definition) > _MAX_INLINED:
                    return None
                text = text.replace(col(name), definition)
        return text

    def _add(self, op: str, reads: Iterable[str], name: str, item: object) -> str:
        first = 1 + max((self._made_in.get(column, -1) for column in reads), default=-1)
        places = (at for at in range(first, len(self._steps)) if self._steps[at][0] == op)
        at = self._made_in[name] = next(places, len(self._steps))
        if at == len(self._steps):
            self._steps.append((op, []))
        self._steps[at][1].append(item)
        return name

    def column(self, value: object) -> str:
        """The name of a column with this value."""
        text = str(value)
        name = name_of_column(text) or self._known.get(text)
        if name is None:
            name = self._known[text] = self.names.fresh()
            self._add("with_columns", _COLUMN.findall(text), name, [name, text])
            self.charge(text)
        return name

    def charge(self, text: str) -> None:
        self.work.append(Work("rowwise", polars=0, gpu=0.5 + text.count("(") / _FORMS_PER_PASS))

    def short(self, value: object) -> str:
        """A text for `value` that can be repeated without the plan doubling at each level."""
        text = str(value)
        return text if len(text) <= _SHORT else col(self.column(text))

    def share(self, term: Term) -> Term:
        return term if term.is_literal else term._replace(text=self.short(term))

    def window(
        self,
        function: str,
        value: object = None,
        keys: Sequence[str] = (),
        order: Sequence[Key] = (),
        **options: object,
    ) -> str:
        operand = None if value is None else self.column(value)
        identity = (function, operand, tuple(keys), tuple(order), *options.items())
        if identity not in self._known:
            name = self._known[identity] = self.names.fresh()
            spec = {"name": name, "fn": function, "column": operand, **options}
            spec |= {"partition_by": list(keys), "order_by": [key.json() for key in order]}
            reads = [*keys, *(key.column for key in order), *([operand] if operand else [])]
            self._add("window", reads, name, spec)
            is_whole = function in _WHOLE_PARTITION
            cost_key = "filter" if not (keys or order) else "group_by" if is_whole else "sort"
            self.work.append(Work(cost_key, polars=0, gpu=2))
        return col(self._known[identity])

    def numbers(self) -> str:
        """The name of a column of row numbers, from 1."""
        return self.column(self.window("row_number"))

    def look_up(self, key: object, table: pl.DataFrame) -> Term:
        """The last column of `table` where its first equals `key`, and otherwise null."""
        source, columns = self.names.scan(table, dict(table.schema), is_users=False)
        terms = list(columns.values())
        found, value = (self.column(term) for term in (terms[0], terms[-1]))
        outputs = [[found, col(found)]]
        if found == value:
            source, value = step("unique", source), self.names.fresh()
            source = step("select", source, exprs=[*outputs, [value, TRUE]])
        self._steps.append(("join", (source, self.column(key), found)))
        self._made_in[value] = len(self._steps) - 1
        self.work.append(Work("join", polars=0, gpu=1))
        return Term(col(value), terms[-1].dtype)

    def insist(self, condition: object) -> None:
        """Asserts `condition` in every row, even one that a later step drops.

        A failure stops the GPU.
        """
        check = ("check", str(condition))
        if check not in self._steps:
            self._steps.append(check)
            self.work.append(Work("filter", polars=0, gpu=1))

    @property
    def checks(self) -> int:
        return sum(op == "check" for op, _ in self._steps)

    def moved(self, value: object, keys: Sequence[str], to: object, place: object) -> str:
        """Scatters each row's `value` to the row with equal `keys` whose `place` is its `to`."""
        columns = [*keys, self.column(to), self.column(value)]
        exprs = [[self.names.fresh(), col(column)] for column in columns]
        *right_on, name = (column for column, _ in exprs)
        on = {"left_on": [*keys, self.column(place)], "right_on": right_on}
        self._steps.append(("move", (exprs, on)))
        self._made_in[name] = len(self._steps) - 1
        self.work.append(Work("join", polars=0, gpu=3))
        return col(name)

    def is_one_row(self, mask: str | None) -> bool | str:
        """Whether just one row passes `mask`: the answer, or an expression that computes it."""
        if self.height is not None and mask is None:
            return self.height == 1
        return form("eq", self.window("count", keys=[mask] if mask else []), "(int 1)")
