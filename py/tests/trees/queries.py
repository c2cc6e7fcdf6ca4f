"""A query over trees: its text, the rows on which it fails, and its result on the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from .aggregates import aggregate, result_type
from .tree import NoValue, Tree, no_value


@dataclass(frozen=True)
class Output:
    function: str
    """An aggregate, or `as` in a projection."""
    tree: Tree | None
    """None counts rows."""


@dataclass(frozen=True)
class Query:
    outputs: list[Output]
    filter: Tree | None = None
    key: Tree | None = None
    key_count: int = 0

    @property
    def projects(self) -> bool:
        return self.outputs[0].function == "as"

    @property
    def text(self) -> str:
        parts = [f"(filter {self.filter.text})"] if self.filter else []
        if self.key:
            parts.append(f'(group_by {self.key_count} "key" {self.key.text})')
        outputs = " ".join(
            f'({output.function} "o{index}"' + (f" {output.tree.text})" if output.tree else ")")
            for index, output in enumerate(self.outputs)
        )
        parts.append(f"({'project' if self.projects else 'aggregate'} {outputs})")
        return f"(query {' '.join(parts)})"

    @property
    def trees(self) -> list[Tree]:
        trees = [self.filter, self.key, *(output.tree for output in self.outputs)]
        return [tree for tree in trees if tree]

    def outcome(self, row: int) -> NoValue | None:
        """Why the row gives no result, if so. Rows that the filter drops fail nothing else."""
        reached = [self.filter] if self.filter and not self._keeps(row) else self.trees
        return no_value([tree.values[row] for tree in reached])

    def result(self, rows: Sequence[int]) -> dict[str, tuple[pa.DataType, list[Any]]]:
        kept = list(filter(self._keeps, rows))
        result = {}
        groups = [kept]
        if self.key:
            result["key"] = pa.int32(), list(range(self.key_count))
            groups = [[] for _ in range(self.key_count)]
            for row in kept:
                if (key := self.key.values[row]) is not None and 0 <= key < self.key_count:
                    groups[key].append(row)
        for index, output in enumerate(self.outputs):
            result[f"o{index}"] = _column(output, groups)
        return result

    def _keeps(self, row: int) -> bool:
        return self.filter is None or self.filter.values[row] is True


def _column(output: Output, groups: list[list[int]]) -> tuple[pa.DataType, list[Any]]:
    function, tree = output.function, output.tree
    if tree is None:
        return pa.int64(), list(map(len, groups))
    values = [[tree.values[row] for row in group] for group in groups]
    if function == "as":
        return tree.dtype, values[0]
    results = [aggregate(function, tree.dtype, group) for group in values]
    return result_type(function, tree.dtype), results
