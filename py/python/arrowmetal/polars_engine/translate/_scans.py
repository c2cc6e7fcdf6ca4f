"""Scans of Parquet files, with their partitions, indices, slices and predicates."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import polars as pl

from arrowmetal import _native
from arrowmetal._native import Expr
from arrowmetal.parquet._filters import Filter
from arrowmetal.parquet._options import Options
from arrowmetal.polars_engine._files import Files
from arrowmetal.polars_engine._ir import DeclinedError, Node, Plan
from arrowmetal.polars_engine._tables import FileTable
from arrowmetal.polars_engine._types import FORMATS, name_of, stored
from arrowmetal.polars_engine._versions import READS_TIME32
from arrowmetal.polars_engine.translate._literals import (
    NANOSECONDS,
    counts_nanoseconds,
    stored_value,
)
from arrowmetal.polars_engine.translate._projections import filtered
from arrowmetal.polars_engine.translate._relation import (
    Context,
    Relation,
    checked_slice,
    node_handler,
    stored_columns,
)
from arrowmetal.polars_engine.translate._rows import Rows
from arrowmetal.polars_engine.translate._term import Term, cast, col, form, literal

# By their letters in Arrow's C format strings.
_UNITS = {"s": 10**9, "m": 10**6, "u": 10**3, "n": 1}
_FORMATS = FORMATS | {pl.String: "u", pl.Binary: "z", pl.Date: "tdD"}
_COMPARISONS = {"Eq": "==", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_TURNED = str.maketrans("<>", "><")
_BETWEEN = {"both": (">=", "<="), "left": (">=", "<"), "right": (">", "<="), "none": (">", "<")}


@node_handler("PythonScan")
@node_handler("Scan")
def _scan(context: Context, node: Node) -> Relation:
    scan_files, schema, settings = Files.of(node), context.plan.schema(node), node.view.file_options
    if not schema:
        raise DeclinedError("Polars counts a file's rows from its footer")
    files, (index, first_index) = scan_files.open(), settings.row_index or (None, 0)
    by_file = _by_file(node, scan_files, schema)
    read = {name: dtype for name, dtype in schema.items() if name not in (*by_file, index)}
    factors = _factors(files[0], read)
    if first_index + sum(file.num_rows() for file in files) >= 2**32:
        raise DeclinedError("Its files have more rows than Polars can number")

    conditions = _conjuncts(context.plan, node.view.predicate.node) if node.view.predicate else []
    as_stored = {name: dtype for name, dtype in read.items() if factors[name] == 1}
    filters = [each for view in conditions for each in _filters(context.plan, view, as_stored)]
    spare = "#" * (1 + max(map(len, schema)))
    options = Options(list(read), pruning_filters=filters)
    options.slice, options.storage_types = settings.n_rows and checked_slice(settings.n_rows), True
    options.row_index = spare if index in schema else None
    options.file_index = f"{spare}#" if by_file else None
    options.use_statistics = scan_files.use_statistics
    names = [context.names.fresh() for _ in range(len(read) + (index in schema) + bool(by_file))]
    table_name = context.names.table_name()
    try:
        dataset = _native.ParquetDataset.of_files(files)
        source = _native.Source.parquet(table_name, dataset, options).renamed(names)
        node.file_rows = height = source.selected_rows()
    except _native.ArrowMetalError as error:
        raise DeclinedError(f"The reader refuses it: {error}") from None
    context.names.files.append(FileTable(table_name, source, scan_files.paths, list(read.values())))

    rows = Rows(context.names)
    columns = {
        name: Term(_scaled(col(plain), dtype, factors[name]), dtype)
        for (name, dtype), plain in zip(read.items(), names, strict=False)
    }
    if index in schema:
        number = form("add", col(names[len(read)]), literal(first_index, "u64"))
        columns[index] = Term(cast(number, stored(schema[index])), schema[index])
    for column, values in by_file.items():
        table = pl.DataFrame(
            {"": pl.int_range(len(values), dtype=pl.UInt32, eager=True), "v": values}
        )
        columns[column] = rows.look_up(Term(col(names[-1]), pl.UInt32()), table)
    columns = stored_columns(rows, columns)
    scan = rows.above(_native.Plan.scan(table_name))
    relation = Relation(scan, {name: columns[name] for name in schema})
    if node.view.predicate is None:
        return relation._replace(height=height)
    return filtered(context, relation, node, node.view.predicate.node)


def _by_file(node: Node, files: Files, schema: dict[str, pl.DataType]) -> dict[str, pl.Series]:
    """The columns that have one value for each file."""
    parts = node.view.hive_parts
    columns = {} if parts is None else pl.DataFrame._from_pydf(parts).to_dict()
    if (name := node.view.file_options.include_file_paths) is not None:
        columns[name] = pl.Series(list(map(str, node.view.paths)))
    columns = {name: values for name, values in columns.items() if name in schema}
    for name, values in columns.items():
        if (len(values), values.dtype) != (len(files.paths), schema[name]):
            raise DeclinedError(f"Polars does not show each file's value of {name!r}")
        stored(values.dtype)
    return columns


def _factors(file: _native.ParquetFile, read: dict[str, pl.DataType]) -> dict[str, int]:
    """What each column's stored values are multiplied by, for those of its Polars type."""
    factors = {}
    for (name, dtype), format in zip(read.items(), file.formats([*read]), strict=True):
        if format is None or not (factor := _factor(format, dtype)):
            raise DeclinedError(f"The {name_of(dtype)} column {name!r} is not decoded on the GPU")
        factors[name] = factor
    return factors


def _factor(format: str, dtype: pl.DataType) -> int:
    """0 if the type of this C format string does not hold the values of `dtype`."""
    if format == _FORMATS.get(type(dtype)):
        return 1
    kind, unit = format[:2], _UNITS.get(format[2:3], 0)
    match dtype:
        case pl.Decimal() if kind == "d:":
            _, scale, *bits = format[2:].split(",")
            return int(int(scale) == dtype.scale and bits != ["256"])
        case pl.Time() if kind == "tt" and (READS_TIME32 or unit < NANOSECONDS["ms"]):
            return unit
        case pl.Datetime() if kind == "ts":
            return int(unit == NANOSECONDS[dtype.time_unit])
        case pl.Duration() if kind == "tD":
            return unit // NANOSECONDS[dtype.time_unit]
        case pl.Binary():
            return int(kind == "w:")
    return 0


def _scaled(column: Expr, dtype: pl.DataType, factor: int) -> Expr:
    if factor == 1:
        return column
    return form("mul", cast(column, stored(dtype)), literal(factor, stored(dtype)))


def _conjuncts(plan: Plan, node: int) -> list[Any]:
    views, conditions = [plan.expression(node)], []
    for view in views:
        if str(getattr(view, "op", "")) in ("Operator.And", "Operator.LogicalAnd"):
            views += [plan.expression(view.left), plan.expression(view.right)]
        else:
            conditions.append(view)
    return conditions


def _filters(plan: Plan, view: Any, columns: dict[str, pl.DataType]) -> list[Filter]:
    """The filters that the reader can skip data by."""
    sides: list[tuple[int, str, int]] = []
    match type(view).__name__:
        case "BinaryExpr" if op := _COMPARISONS.get(str(view.op).removeprefix("Operator.")):
            sides = [(view.left, op, view.right), (view.right, op.translate(_TURNED), view.left)]
        case "Function" if str(view.function_data[0]) == "BooleanFunction.IsBetween":
            ops = _BETWEEN[view.function_data[1]]
            sides = [
                (view.input[0], op, bound) for op, bound in zip(ops, view.input[1:], strict=True)
            ]
    # In Polars NaN is above every number, and statistics leave it out.
    return [
        condition
        for condition in _compared(plan, sides, columns)
        if not (columns[condition[0]].is_float() and condition[1][0] in ">!")
    ]


def _compared(
    plan: Plan, sides: list[tuple[int, str, int]], columns: dict[str, pl.DataType]
) -> Iterator[Filter]:
    for left, op, right in sides:
        column, other = plan.expression(left), plan.expression(right)
        if (type(column).__name__, type(other).__name__) != ("Column", "Literal"):
            continue
        dtype = columns.get(column.name)
        if (
            dtype is None
            or other.dtype != dtype
            or dtype.is_decimal()
            or (counts_nanoseconds(dtype) and plan.has_nanoseconds)
        ):
            continue
        value = stored_value(other.value, dtype)
        if isinstance(value, str):
            yield column.name, op, value.encode()
        elif isinstance(value, int | bytes) or (isinstance(value, float) and not math.isnan(value)):
            yield column.name, op, value
