"""pyarrow's types, as users name them and as columns have them."""

from __future__ import annotations

from contextlib import suppress

from arrowmetal._common.arguments import wrong
from arrowmetal._common.lazy import pa
from arrowmetal._native import Format, InvalidInputError


def named_type(name: str, target: object) -> pa.DataType:
    """The type that a pyarrow type, a pyarrow alias or a C format string names."""
    if isinstance(target, pa.DataType):
        return target
    if isinstance(target, str):
        if target in ("i8", "u8"):
            raise InvalidInputError(
                f"{target!r} is 8 bits in an expression's text and 64 in pyarrow: "
                "write a name such as 'int8' or 'uint64'"
            )
        with suppress(ValueError):
            return pa.type_for_alias(target)
        with suppress(ValueError, pa.ArrowException):
            return pa.field(Format(target)).type
    raise wrong(name, "a pyarrow type, an alias or a C format string", target)


def logical_type(dtype: object) -> object:
    """A pyarrow type if it says more than its storage type does, and otherwise None."""
    return dtype if getattr(dtype, "ordered", False) or hasattr(dtype, "storage_type") else None


def with_logical_type(storage: pa.Array, dtype: pa.DataType) -> pa.Array:
    """Older versions of pyarrow cannot view a nested array as an extension type."""
    if hasattr(dtype, "storage_type"):
        return pa.ExtensionArray.from_storage(dtype, storage.view(dtype.storage_type))
    return storage.view(dtype)


def value_type(dtype: pa.DataType) -> pa.DataType:
    """The type of a dictionary's values, or any other type as it is."""
    return dtype.value_type if pa.types.is_dictionary(dtype) else dtype
