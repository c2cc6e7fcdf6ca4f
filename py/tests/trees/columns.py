"""Stored values to Arrow arrays, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from .dtypes import BYTES, family, is_signed
from .rounding import numpy_float


@dataclass(frozen=True)
class Column:
    """Values, and how Arrow holds them."""

    dtype: pa.DataType
    values: list[Any]
    beneath_nulls: Any
    offset: int = 0
    codes: pa.DataType | None = None

    def to_arrow(self, rows: Sequence[int]) -> pa.Array:
        values = [self.beneath_nulls] * self.offset + [self.values[row] for row in rows]
        if self.codes is None:
            return to_arrow(self.dtype, values, self.beneath_nulls).slice(self.offset)
        # No row uses the first entry. Nulls are in the dictionary, or among the codes, or both.
        entries = {repr(value): value for value in self.values if value is not None or self.offset}
        code = {entry: index + 1 for index, entry in enumerate(entries)}
        codes = [
            None if value is None and row % 2 else code.get(repr(value))
            for row, value in enumerate(values)
        ]
        dictionary = to_arrow(
            self.dtype, [self.beneath_nulls, *entries.values()], self.beneath_nulls
        )
        encoded = pa.DictionaryArray.from_arrays(pa.array(codes, self.codes), dictionary)
        return encoded.slice(self.offset)


def to_arrow(dtype: pa.DataType, values: list[Any], beneath_nulls: Any) -> pa.Array:
    if family(dtype) == "null":
        return pa.nulls(len(values))
    filled = [beneath_nulls if value is None else value for value in values]
    if family(dtype) in ("bool", *BYTES):
        buffers = pa.array(filled, dtype).buffers()[1:]
    elif family(dtype) == "float":
        buffers = [pa.py_buffer(np.array(filled, numpy_float(dtype)))]
    else:
        width, signed = dtype.byte_width, is_signed(dtype)
        data = b"".join(value.to_bytes(width, "little", signed=signed) for value in filled)
        buffers = [pa.array([data]).buffers()[2]]
    valid = pa.array([value is not None for value in values], pa.bool_()).buffers()[1]
    return pa.Array.from_buffers(dtype, len(values), [valid, *buffers])


def stored(array: pa.Array) -> list[Any]:
    dtype = array.type
    if pa.types.is_dictionary(dtype):
        entries = stored(array.dictionary)
        return [None if code is None else entries[code] for code in array.indices.to_pylist()]
    if family(dtype) == "float":
        return list(array.cast(pa.float64()).to_pylist())
    if family(dtype) in ("null", "bool", "int", *BYTES):
        return [item.encode() if isinstance(item, str) else item for item in array.to_pylist()]
    return [
        None if data is None else int.from_bytes(data, "little", signed=True)
        for data in array.view(pa.binary(dtype.byte_width)).to_pylist()
    ]
