"""Functions of strings and bytes."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .hashes import murmur3
from .tree import Tree, each_valid, require

WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)

# Where Python spells a part of a regular expression differently from Rust.
_RESPELLED = {"$": r"\Z", r"(?-u:\b)": r"(?a:\b)", r"\s": f"[{WHITE_SPACE}]"}


def _matches(text: str, pattern: str) -> bool:
    for rust, python in _RESPELLED.items():
        pattern = pattern.replace(rust, python)
    return re.search(pattern, text) is not None


@cache
def _recased(kernel: str, text: str) -> str:
    """Python's own mappings are not one-to-one, and pyarrow's are."""
    return str(pc.call_function(kernel, [pa.scalar(text)]).as_py())


# Each function, and its type. None stands for the operand's.
Functions = dict[str, tuple[Callable[..., Any], pa.DataType | None]]
_OF_BYTES: Functions = {
    "str_eq": (lambda data, text: data == text.encode(), pa.bool_()),
    "starts_with": (lambda data, text: data.startswith(text.encode()), pa.bool_()),
    "ends_with": (lambda data, text: data.endswith(text.encode()), pa.bool_()),
    "contains": (lambda data, text: text.encode() in data, pa.bool_()),
    "byte_length": (len, pa.int32()),
    "hash32": (murmur3, pa.uint32()),
}
_OF_TEXT: Functions = {
    "matches": (_matches, pa.bool_()),
    "char_length": (len, pa.int32()),
    "substr": (lambda text, start, length=None: text[start:][:length], None),
    "strip": (lambda text, characters=WHITE_SPACE: text.strip(characters), None),
    "lstrip": (lambda text, characters=WHITE_SPACE: text.lstrip(characters), None),
    "rstrip": (lambda text, characters=WHITE_SPACE: text.rstrip(characters), None),
    "upper": (lambda text: _recased("utf8_upper", text), None),
    "lower": (lambda text: _recased("utf8_lower", text), None),
}
FORMS = {*_OF_BYTES, *_OF_TEXT}


def apply(form: str, operand: Tree, *parameters: Any) -> Tree:
    require(operand.family == "str" or (operand.family == "binary" and form in _OF_BYTES))
    function, dtype = (_OF_BYTES | _OF_TEXT)[form]

    def value(data: bytes) -> Any:
        result = function(data if form in _OF_BYTES else data.decode(), *parameters)
        return result.encode() if isinstance(result, str) else result

    return each_valid(dtype or operand.dtype, value, operand)
