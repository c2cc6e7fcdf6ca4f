"""The one type in which operands meet."""

import math
from collections.abc import Sequence
from decimal import Decimal
from functools import reduce

import pyarrow as pa

from . import dtypes
from .casts import cast
from .dtypes import INSTANT, MAX_DIGITS, NUMBER, family, integer, is_signed, span, zone
from .rounding import nearest
from .tree import Tree, literal, require


def common_type(operands: Sequence[Tree]) -> pa.DataType:
    known = [operand for operand in operands if operand.family != "null"]
    if not known:
        return pa.bool_()
    typed = [operand for operand in known if not operand.is_adaptive] or known
    dtype = reduce(meet, (operand.dtype for operand in typed))
    if family(dtype) in dtypes.BYTES:
        require(not any(operand.is_adaptive for operand in known))
        return next((operand.dtype for operand in typed if not operand.is_literal), dtype)
    for operand in known:
        if operand.is_adaptive:
            dtype = _meet_literal(dtype, operand)
    return pa.decimal128(dtype.precision, dtype.scale) if family(dtype) == "decimal" else dtype


def converted(operand: Tree, dtype: pa.DataType) -> Tree:
    if operand.family == "null":
        return Tree("", dtype, operand.values)
    return cast(as_decimal(operand) if family(dtype) == "decimal" else operand, dtype)


def as_decimal(operand: Tree) -> Tree:
    """An operand as it stands beside a decimal. A literal that spells none is left as it is."""
    if not operand.is_adaptive:
        return cast(operand, _decimal_type(operand.dtype))
    if not math.isfinite(operand.values[0]):
        return operand
    whole, _, fraction = format(Decimal(repr(operand.values[0])), "f").partition(".")
    fraction = fraction.rstrip("0")
    precision = max(1, len(whole.lstrip("-0") + fraction))
    if precision > MAX_DIGITS:
        return operand
    dtype = pa.decimal128(precision, len(fraction))
    return literal(dtype, int(whole + fraction), len(operand.values))


def meet(a: pa.DataType, b: pa.DataType) -> pa.DataType:
    pair = {family(a), family(b)}
    if pair <= NUMBER:
        return _meet_numbers(a, b)
    require(len(pair) == 1 or pair == INSTANT)
    if pair == INSTANT or pair == {"timestamp"}:
        require((zone(a) is None) == (zone(b) is None))
        return pa.timestamp(finer_unit(a, b), zone(a))
    return min(a, b, key=dtypes.tick) if pair <= dtypes.TEMPORAL else a


def finer_unit(*types: pa.DataType) -> str:
    return min(map(dtypes.unit, types), key=dtypes.NANOSECONDS.__getitem__)


def _meet_numbers(a: pa.DataType, b: pa.DataType) -> pa.DataType:
    pair = {family(a), family(b)}
    if pair == {"float", "decimal"}:
        return pa.float64()
    if pair == {"float", "int"}:
        return pa.float64() if pa.float64() in (a, b) else pa.float32()
    if "decimal" in pair:
        a, b = _decimal_type(a), _decimal_type(b)
        scale = max(a.scale, b.scale)
        whole = max(a.precision - a.scale, b.precision - b.scale)
        return pa.decimal128(min(MAX_DIGITS, whole + scale), scale)
    if is_signed(a) == is_signed(b):
        return max(a, b, key=lambda dtype: dtype.bit_width)
    unsigned, signed = sorted((a, b), key=is_signed)
    return integer(min(64, max(signed.bit_width, 2 * unsigned.bit_width)))


def _decimal_type(dtype: pa.DataType) -> pa.DataType:
    if family(dtype) == "decimal":
        return pa.decimal128(dtype.precision, dtype.scale)
    return pa.decimal128(len(str(span(dtype)[-1])), 0)


def _meet_literal(dtype: pa.DataType, operand: Tree) -> pa.DataType:
    require(family(dtype) in NUMBER)
    value = operand.values[0]
    if family(dtype) == "decimal":
        return meet(dtype, as_decimal(operand).dtype)
    if family(dtype) == "float":
        overflows = math.isfinite(value) and math.isinf(nearest(value, pa.float32()))
        return meet(dtype, pa.float64() if overflows else pa.float32())
    if isinstance(value, float):
        return pa.float64()
    if value in span(dtype):
        return dtype
    signed = (is_signed(dtype) or value < 0) and value < 2**63
    widths = (integer(bits, signed) for bits in (8, 16, 32, 64))
    return meet(dtype, next(narrow for narrow in widths if value in span(narrow)))
