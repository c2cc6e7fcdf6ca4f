"""Polars' optimized plan, as its traverser shows it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from arrowmetal.polars_engine import _versions
from arrowmetal.polars_engine._assumptions import Assumptions, Hidden

# Polars reports a panic with an exception that `except Exception` misses.
POLARS_FAILURES = (Exception, pl.exceptions.PanicException)


class DeclinedError(Exception):
    """Why something stays with Polars, as a sentence without its full stop."""


@dataclass(eq=False)
class Node:
    id: int
    kind: str
    view: Any
    inputs: list[Node]
    file_rows: int = 0
    """The rows of the row groups that a scan may read, once it has been translated."""
    scan: Any = None
    """What `FileScan.of` has made of it."""

    @property
    def label(self) -> str:
        return f"{self.kind}#{self.id}"

    def walk(self) -> list[Node]:
        """This node and those beneath it, each once, top down."""
        seen, waiting = dict[Node, None](), [self]
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen[node] = None
                waiting += node.inputs[::-1]
        return list(seen)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The frame that a `DataFrameScan` reads."""
        return pl.DataFrame._from_pydf(self.view.df)

    @property
    def input_rows(self) -> int:
        """The rows of the frames and files beneath it."""
        return sum(
            node.frame.height if node.kind == "DataFrameScan" else node.file_rows
            for node in self.walk()
            if not node.inputs
        )


class Plan:
    def __init__(self, traverser: Any, assumptions: Assumptions) -> None:
        self.traverser, self.assumptions = traverser, assumptions
        self.version: tuple[int, int] = traverser.version()
        self.obstacles: list[tuple[Node, str]] = []
        """The nodes that keep the whole plan on Polars, each with its reason."""
        self.nodes: dict[int, Node] = {}
        self.files: dict[tuple[str, ...], Any] = {}
        """The `Files` of its scans, by their paths."""
        self._schemas: dict[Node, dict[str, pl.DataType]] = {}
        self.root = self._read()

    @classmethod
    def of(cls, lf: pl.LazyFrame) -> Plan:
        return cls(lf._ldf.visit(), Assumptions(lf._ldf))

    def _read(self) -> Node:
        traverser, nodes = self.traverser, self.nodes
        root = traverser.get_node()
        inputs, waiting = {}, [root]
        while waiting:
            if (at := waiting.pop()) not in nodes:
                traverser.set_node(at)
                nodes[at], inputs[at] = self._describe(at), traverser.get_inputs()
                waiting += inputs[at]
        for at, node in nodes.items():
            node.inputs = [nodes[input_id] for input_id in inputs[at]]
        return nodes[root]

    def _describe(self, at: int) -> Node:
        try:
            view = self.traverser.view_current_node()
        except POLARS_FAILURES as error:
            node = Node(at, "Opaque", None, [])
            self.obstacles.append((node, f"Polars cannot describe it ({str(error)[:60]})"))
            return node
        node = Node(at, type(view).__name__, view, [])
        if node.kind not in _versions.KNOWN_NODE_KINDS:
            self.obstacles.append((node, "This kind of node is unknown"))
        return node

    def schema(self, node: Node) -> dict[str, pl.DataType]:
        if node not in self._schemas:
            self.traverser.set_node(node.id)
            self._schemas[node] = self.traverser.get_schema()
        return self._schemas[node]

    def expression(self, at: int) -> Any:
        try:
            return self.traverser.view_expression(at)
        except POLARS_FAILURES as error:
            raise DeclinedError(f"Polars cannot describe `{str(error)[:40]}`") from None

    def dtype(self, expression: int, over: Node) -> pl.DataType:
        """The type of an expression that reads the output of `over`."""
        self.traverser.set_node(over.id)
        try:
            dtype: pl.DataType = self.traverser.get_dtype(expression)
        except POLARS_FAILURES:
            raise DeclinedError("Polars cannot tell the type of an expression") from None
        return dtype

    def assume_no(self, hidden: Hidden) -> None:
        if not self.assumptions.rules_out(hidden):
            raise DeclinedError(hidden.reason)


def check_fields(view: object) -> None:
    kind: type = type(view)
    if unknown := _versions.unknown_fields(kind):
        raise DeclinedError(f"The field `{unknown[0]}` of {kind.__name__} is unknown")
