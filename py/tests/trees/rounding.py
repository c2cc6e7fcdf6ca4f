"""Exact numbers, rounded once."""

import math
from fractions import Fraction

import numpy as np
import pyarrow as pa


def halves_away(value: Fraction) -> int:
    size = math.floor(abs(value) + Fraction(1, 2))
    return -size if value < 0 else size


TO_INTEGER = {"floor": math.floor, "ceil": math.ceil, "trunc": math.trunc, "round": halves_away}


def numpy_float(dtype: pa.DataType) -> type[np.float64]:
    return np.dtype(f"float{dtype.bit_width}").type


def nearest(value: int | float | Fraction, dtype: pa.DataType) -> float:
    """The nearest float of that type, with ties to even."""
    if value == 0 or (isinstance(value, float) and not math.isfinite(value)):
        return float(value)
    limits = np.finfo(numpy_float(dtype))
    size = abs(Fraction(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, limits.minexp) - limits.nmant)
    size = round(size / step) * step
    result = math.inf if size > float(limits.max) else float(size)
    return -result if value < 0 else result


def are_neighbours(a: float, b: float, dtype: pa.DataType) -> bool:
    narrow = numpy_float(dtype)
    with np.errstate(all="ignore"):
        return a != b and float(np.nextafter(narrow(a), narrow(b))) == b
