"""Runs a query on the device, and shrinks it if the oracle disagrees."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

import arrowmetal as am

from .columns import Column, stored
from .queries import Output, Query
from .rounding import are_neighbours
from .tree import NoValue, Tree

Columns = dict[str, Column]


def check(query: Query, columns: Columns) -> None:
    if fault := _fault(query, columns):
        smaller = (_fault(part, columns) for part in _parts(query))
        raise AssertionError(next(filter(None, smaller), fault))


def inputs(text: str, columns: Columns, rows: Sequence[int]) -> dict[str, pa.Array]:
    """The columns that the text reads, or one that sets the number of rows."""
    read = {name: columns[name].to_arrow(rows) for name in _names(text)}
    return read or {"unread": pa.nulls(len(rows))}


def describe(text: str, columns: Columns) -> str:
    types = {name: str(array.type) for name, array in inputs(text, columns, []).items()}
    return f"{text:.2000} over {types}"


def _agree(actual: Any, expected: Any, tree: Tree | None) -> bool:
    """NaN matches NaN, and the two zeros differ."""
    if repr(actual) == repr(expected):
        return True
    if tree is None or not tree.within_an_ulp or None in (actual, expected):
        return False
    return are_neighbours(actual, expected, tree.dtype)


def _names(text: str) -> list[str]:
    return sorted(set(re.findall(r'\(col "(\w+)"\)', text)))


def _parts(query: Query) -> Iterator[Query]:
    """Each subtree alone, smallest first, and then each output."""
    subtrees = {part.text: part for tree in query.trees for part in tree.subtrees()}
    for text in sorted(subtrees, key=len):
        if subtrees[text].operands:
            yield Query([Output("as", subtrees[text])])
    for output in query.outputs:
        yield replace(query, outputs=[output], filter=None)
        yield replace(query, outputs=[output])


def _fault(query: Query, columns: Columns) -> str | None:
    outcomes = [query.outcome(row) for row in range(len(query.trees[0].values))]
    sound = [row for row, outcome in enumerate(outcomes) if outcome is None]
    failing = [row for row, outcome in enumerate(outcomes) if outcome is NoValue.FAILS]
    fault = _wrong_result(query, columns, sound) or _wrong_result(query, columns, [])
    for row in failing[:: len(failing) // 4 + 1]:
        fault = fault or _missed_error(query, columns, sorted([*sound, row]), row)
    return fault and f"{describe(query.text, columns)}\n{fault}"


def _wrong_result(query: Query, columns: Columns, rows: list[int]) -> str | None:
    expected = query.result(rows)
    overflows = any(NoValue.FAILS in values for _, values in expected.values())
    try:
        result = am.query(inputs(query.text, columns, rows), query.text)
    except am.ArrowMetalError as error:
        if overflows and "38 digits" in str(error):
            return None
        named = _named_row(error)
        return f"raised {error}" + ("" if named is None else _operands(query, rows[named]))
    if not isinstance(result, dict):
        result = {"o0": result}
    if list(result) != list(expected):
        return f"gave the outputs {list(result)}"
    trees = {f"o{index}": output.tree for index, output in enumerate(query.outputs)}
    for name, (dtype, values) in expected.items():
        array, tree = result[name], trees.get(name)
        if not query.projects and not query.key:
            array = pa.array([array], dtype)
        elif query.projects and tree and not tree.operands and not tree.is_literal:
            dtype = columns[_names(tree.text)[0]].to_arrow([]).type
        if (array.type, len(array)) != (dtype, len(values)):
            return f"{name} is {len(array)} of {array.type}, not {len(values)} of {dtype}"
        for index, (actual, value) in enumerate(zip(stored(array), values, strict=True)):
            if not _agree(actual, value, tree):
                source = (
                    _operands(query, rows[index]) if query.projects and not query.filter else ""
                )
                return f"{name}[{index}] is {actual!r:.200}, not {value!r:.200}{source}"
        array.validate(full=True)
    return None


def _missed_error(query: Query, columns: Columns, rows: list[int], failing: int) -> str | None:
    try:
        am.query(inputs(query.text, columns, rows), query.text)
    except am.ArrowMetalError as error:
        if _named_row(error) == rows.index(failing):
            return None
        return f"raised {error}, but row {rows.index(failing)} fails{_operands(query, failing)}"
    return f"raised no error{_operands(query, failing)}"


def _named_row(error: Exception) -> int | None:
    found = re.search(r"\brow (\d+)", str(error))
    return int(found[1]) if found else None


def _operands(query: Query, row: int) -> str:
    operands = [operand for tree in query.trees for operand in tree.operands]
    return "".join(
        f"\n  where {operand.text} is {operand.values[row]!r:.200} ({operand.dtype})"
        for operand in operands
        if not operand.is_literal
    )
