"""Python's, NumPy's and pyarrow's scalars as the core's literals."""

from __future__ import annotations

from arrowmetal._common.arguments import failing_as, text, wrong
from arrowmetal._common.lazy import pa
from arrowmetal._interop import scalars
from arrowmetal._interop.tables import is_column
from arrowmetal._interop.types import named_type, value_type
from arrowmetal._native import Expr, InvalidInputError, UnsupportedError


def literal(value: object) -> Expr:
    """Integers and floats adapt to the other operand. Any other scalar brings its type."""
    if isinstance(value, int | float):
        return Expr.literal(value)
    if isinstance(value, str):
        return Expr.literal(text("a string", value))
    if value is None:
        raise InvalidInputError("None has no type: write arrowmetal.null(type)")
    if isinstance(value, pa.Scalar):
        return typed_literal(value, value.type)
    if is_column(value):
        raise wrong("an operand", "an expression or a scalar", value)
    with failing_as(f"cannot make a literal of the {type(value).__name__}"):
        value = scalars.unwrap(value)
        is_plain = value is None or isinstance(value, int | float | str | pa.Scalar)
        return literal(value if is_plain else pa.scalar(value))


def typed_literal(value: object, target: object) -> Expr:
    """A float type rounds `value`; any other must hold it exactly."""
    return Expr.value(scalars.fit(value, _expression_type(target)))


def _expression_type(target: object) -> pa.DataType:
    """An expression has one type for all layouts of strings, of bytes and of decimals."""
    dtype = value_type(named_type("type", target))
    if pa.types.is_decimal(dtype) and dtype.precision <= 38:
        return pa.decimal128(dtype.precision, dtype.scale)
    if str(dtype) in scalars.STRING_TYPES:
        return pa.string()
    if str(dtype) in scalars.BINARY_TYPES:
        return pa.binary()
    if not pa.types.is_primitive(dtype) or pa.types.is_interval(dtype) or pa.types.is_null(dtype):
        raise UnsupportedError(f"an expression cannot have the type {dtype}")
    return dtype
