"""How a column enters and leaves the device, and what type it has."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

from arrowmetal._common.arguments import failing_as
from arrowmetal._common.lazy import pa
from arrowmetal._interop.tables import arrow_column
from arrowmetal._interop.types import logical_type, value_type, with_logical_type
from arrowmetal._native import Column, InvalidInputError

if TYPE_CHECKING:
    from typing_extensions import Self

_STRING_LAYOUTS = dict.fromkeys(["vu", "vz"], "view") | dict.fromkeys("uUzZ", "offsets")


class ArrayBase:
    """MetalArray's state, and its import and export."""

    __slots__ = ("_column", "_logical_type")

    def __init__(self, column: Column, logical_type: object = None) -> None:
        if not isinstance(column, Column):
            raise InvalidInputError("make a MetalArray with arrowmetal.array(...)")
        self._column = column
        # The producer's type, where it says more than the storage type: a pyarrow ordered
        # dictionary or extension type, or a Polars Enum or Categorical. Export restores it.
        self._logical_type = logical_type

    def _rows(self, column: Column) -> Self:
        """Wraps a column whose rows come from this one."""
        return type(self)(column, self._logical_type)

    def _value_type(self) -> pa.DataType:
        """The storage type of the decoded values."""
        return value_type(pa.field(self._column).type)

    def _value_logical_type(self) -> object:
        """The logical type of the decoded values, which a dictionary's does not describe."""
        return None if self._column.is_dictionary() else self._logical_type

    @classmethod
    def from_arrow(cls, obj: object) -> Self:
        """Imports an Arrow array, the chunks of an Arrow stream, or what `pyarrow.array` takes."""
        if isinstance(obj, cls):
            return obj
        with failing_as(f"cannot import {type(obj).__name__}"):
            source = arrow_column(obj)
            return cls(Column(source), logical_type(getattr(source, "type", None)))

    def to_arrow(self) -> pa.Array:
        """The column as a pyarrow array. The column stays usable."""
        result = pa.array(self._column)
        if isinstance(self._logical_type, pa.DataType):
            return with_logical_type(result, self._logical_type)
        return result

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        capsules: tuple[object, object] = self.to_arrow().__arrow_c_array__(requested_schema)
        return capsules

    def __array__(self, dtype: object = None, copy: bool | None = None) -> object:
        """As NumPy makes it of the pyarrow array."""
        import numpy as np

        options = {} if copy is None else {"copy": copy}  # Which only NumPy 2 gives and takes.
        return np.asarray(self.to_arrow(), dtype, **options)  # type: ignore[call-overload]

    def __len__(self) -> int:
        return len(self._column)

    def __bool__(self) -> NoReturn:
        raise InvalidInputError("a column has no truth value: use & | ~, any(), all() or len()")

    def __repr__(self) -> str:
        return f"<MetalArray of {len(self):,} {self.type}>"

    @property
    def null_count(self) -> int:
        """The number of null rows."""
        return self._column.null_count()

    @property
    def type(self) -> pa.DataType:
        """The pyarrow type."""
        if isinstance(self._logical_type, pa.DataType):
            return self._logical_type
        return pa.field(self._column).type

    @property
    def format(self) -> str:
        """The type's format string in the Arrow C Data Interface."""
        return self._column.format()

    @property
    def string_layout(self) -> str | None:
        """How strings or bytes enter and leave: "view" or "offsets". None for other types."""
        return _STRING_LAYOUTS.get(self.format)

    def decode(self) -> Self:
        """A dictionary column's values, row by row. Any other column is returned as it is."""
        return type(self)(self._column.decode()) if self._column.is_dictionary() else self
