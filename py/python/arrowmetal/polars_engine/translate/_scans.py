"""Scans of Parquet files, with their partitions, indices, slices and predicates."""

from __future__ import annotations

import polars as pl

from arrowmetal import _native
from arrowmetal._interop.read_options import Options
from arrowmetal._native import Expr
from arrowmetal.polars_engine._files import FileScan
from arrowmetal.polars_engine._ir import DeclinedError, Node
from arrowmetal.polars_engine._tables import FileTable
from arrowmetal.polars_engine._types import FORMATS, name_of, stored
from arrowmetal.polars_engine._versions import READS_TIME32
from arrowmetal.polars_engine.translate._literals import NANOSECONDS
from arrowmetal.polars_engine.translate._projections import filtered
from arrowmetal.polars_engine.translate._pruning import pruning_filters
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


@node_handler("PythonScan")
@node_handler("Scan")
def _scan(context: Context, node: Node) -> Relation:
    scan, schema = FileScan.of(context.plan, node), context.plan.schema(node)
    if not schema:
        raise DeclinedError("Polars counts a file's rows from its footer")
    opened, cut = scan.files.opened, scan.options.n_rows
    index, first_index = scan.options.row_index or (None, 0)
    by_file = _by_file(node, scan, schema)
    read = {name: dtype for name, dtype in schema.items() if name != index and name not in by_file}
    factors = _factors(opened.first, read)
    if first_index + opened.rows >= 2**32:
        raise DeclinedError("Its files have more rows than Polars can number")

    options, predicate = Options(list(read), storage_types=True), node.view.predicate
    if predicate:
        as_stored = {name: dtype for name, dtype in read.items() if factors[name] == 1}
        options.pruning_filters = pruning_filters(context.plan, predicate.node, as_stored)
    spare = "#" * (1 + max(map(len, schema)))
    options.row_index = spare if index in schema else None
    options.file_index = f"{spare}#" if by_file else None
    options.slice, options.use_statistics = cut and checked_slice(cut), scan.use_statistics
    names = [context.names.fresh() for _ in range(len(read) + (index in schema) + bool(by_file))]
    table_name = context.names.table_name()
    try:
        source = _native.Source.parquet(table_name, opened.dataset, options).renamed(names)
    except _native.ArrowMetalError as error:
        raise DeclinedError(f"The reader refuses it: {error}") from None
    node.file_rows = source.max_selected_rows() or 0
    context.names.files.append(FileTable(table_name, source, scan.files.paths, list(read.values())))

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
    step, columns = (
        rows.above(_native.Plan.scan(table_name)),
        {name: columns[name] for name in schema},
    )
    if predicate is None:
        return Relation(step, columns, height=node.file_rows)  # Nothing is skipped.
    return filtered(context, Relation(step, columns), node, predicate.node)


def _by_file(node: Node, scan: FileScan, schema: dict[str, pl.DataType]) -> dict[str, pl.Series]:
    """The columns that have one value for each file."""
    parts = node.view.hive_parts
    columns = {} if parts is None else pl.DataFrame._from_pydf(parts).to_dict()
    if (name := scan.options.include_file_paths) is not None:
        columns[name] = pl.Series(scan.files.paths)
    columns = {name: values for name, values in columns.items() if name in schema}
    for name, values in columns.items():
        if (len(values), values.dtype) != (len(scan.files.paths), schema[name]):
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
