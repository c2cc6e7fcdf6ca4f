"""The rest of a partly taken plan, which Polars runs in memory even if it would have streamed it.

There a step whose expressions are all element-wise has a core for each chunk of its input. Any
other may have only one core.
"""

import math
from collections.abc import Iterator
from typing import Any

import polars as pl

from arrowmetal.polars_engine._ir import DeclinedError, Node, Plan
from arrowmetal.polars_engine._versions import POLARS_MAJOR, function_data
from arrowmetal.polars_engine.translate import ELEMENTWISE

# What a plan with a replaced node costs beyond its parts: once, for each of its nodes, and for each
# value that one of the remaining nodes reads.
_CALLBACK_SECONDS, _NODE_SECONDS = 4.5e-3, 0.1e-3
_NUMBER_SECONDS, _STRING_SECONDS = 5e-9, 400e-9
_MIN_CHUNK_ROWS = 4_096

_ROW_WISE = ("Filter", "Select", "HStack")
_OPERANDS = {
    "Column": (),
    "Cast": ("expr",),
    "BinaryExpr": ("left", "right"),
    "Ternary": ("predicate", "truthy", "falsy"),
}
# The element-wise functions that may have no translation.
_FAMILIES = ("StringFunction.", "TemporalFunction.", "ListFunction.", "StructFunction.Field")
_OTHERS = frozenset([
    *("sin", "cos", "tan", "cot", "arcsin", "arccos", "arctan", "atan2", "degrees", "radians"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh", "log1p", "round_sig_figs"),
    *("hash", "as_struct", "BooleanFunction.IsIn"),
])  # fmt: skip


def penalty(plan: Plan, taken: Node, rows: dict[Node, float], gain: float) -> float:
    """The most that Polars may lose on the rest, if `taken` and the other nodes of `rows` are.

    Every other node is taken to give as many rows as it reads. None is looked at if the loss is
    sure to exceed `gain`.
    """
    fixed = _CALLBACK_SECONDS + _NODE_SECONDS * len(plan.nodes)
    if fixed > gain or POLARS_MAJOR < 2:  # Polars 1 runs every plan in memory.
        return fixed
    rows, seconds, parallel = dict(rows), 0.0, set(_parallel_readers(plan, taken))

    def size(node: Node) -> float:
        nonlocal seconds
        if node not in rows:
            rows[node] = sum(map(size, node.inputs)) if node.inputs else node.input_rows
            for child in node.inputs if node.kind not in ("SimpleProjection", "Cache") else []:
                seconds += rows[child] * _row_seconds(plan.schema(child), node in parallel)
        return rows[node]

    size(plan.root)
    return fixed + seconds


def _row_seconds(schema: dict[str, pl.DataType], is_parallel: bool) -> float:
    """A step on all cores loses only the cache, since each of its results is made whole."""
    if is_parallel:
        return _NUMBER_SECONDS * len(schema) / pl.thread_pool_size()
    dtypes = schema.values()
    return sum(_STRING_SECONDS if dtype == pl.String else _NUMBER_SECONDS for dtype in dtypes)


def chunked(plan: Plan, taken: Node, frame: pl.DataFrame) -> pl.DataFrame:
    """The result of `taken`, with a chunk for each core if its reader can use them."""
    rows = max(_MIN_CHUNK_ROWS, math.ceil(frame.height / pl.thread_pool_size()))
    if POLARS_MAJOR < 2 or frame.height <= rows:
        return frame
    reader = next(_readers(plan, taken), None)
    is_row_wise = reader and reader.kind in _ROW_WISE
    return pl.concat(frame.iter_slices(rows), rechunk=False) if is_row_wise else frame


def _readers(plan: Plan, node: Node) -> Iterator[Node]:
    """The nodes that its rows pass through, other than projections, up to one that has several."""
    while len(readers := [other for other in plan.nodes.values() if node in other.inputs]) == 1:
        [node] = readers
        if node.kind != "SimpleProjection":
            yield node


def _parallel_readers(plan: Plan, taken: Node) -> Iterator[Node]:
    for node in _readers(plan, taken):
        if not is_parallel(plan, node):
            break
        yield node


def is_parallel(plan: Plan, node: Node) -> bool:
    """Whether Polars is known to run it on each chunk by itself, and to keep the chunks."""
    if node.kind not in _ROW_WISE or not getattr(node.view, "should_broadcast", True):
        return False
    plan.traverser.set_node(node.id)
    waiting = [expr.node for expr in plan.traverser.get_exprs()]
    while waiting:
        try:
            operands = _elementwise_operands(plan.expression(waiting.pop()))
        except DeclinedError:
            return False
        if operands is None:
            return False
        waiting += operands
    return True


def _elementwise_operands(view: Any) -> list[int] | None:
    """None unless the expression is known to compute each row from that row of its operands."""
    kind = type(view).__name__
    if kind == "Literal":
        return None if isinstance(view.value, tuple | pl._plr.PySeries) else []
    if kind != "Function":
        return [getattr(view, name) for name in _OPERANDS[kind]] if kind in _OPERANDS else None
    identifier, *options = function_data(view)
    name = str(identifier)
    infers_format = name == "StringFunction.Strptime" and options[0] is None
    if infers_format or name == "StringFunction.ConcatVertical":
        return None
    is_known = name in ELEMENTWISE or name in _OTHERS or name.startswith(_FAMILIES)
    return view.input if is_known else None
