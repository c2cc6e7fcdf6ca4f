"""Awkward columns, comparisons with an oracle, and child processes."""

import math
import os
import random
import subprocess
import sys
import textwrap
import time
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

import arrowmetal as am

# Several segments when ARROWMETAL_MAX_BINDING is 4096, and no multiple of a word or a workgroup.
ROWS = 1_201

INTEGERS = [pa.int8(), pa.uint16(), pa.int32(), pa.int64(), pa.uint64()]
FLOATS = [pa.float32(), pa.float64()]
DECIMAL = pa.decimal128(15, 2)
DICTIONARY = pa.dictionary(pa.int16(), pa.string())

# One type for each way that the device holds a column.
LAYOUTS = [
    pa.bool_(),
    pa.int8(),
    pa.int64(),
    pa.float64(),
    pa.date32(),
    DECIMAL,
    pa.string(),
    pa.string_view(),
    DICTIONARY,
]
ALL_TYPES = [
    *LAYOUTS,
    pa.null(),
    *(pa.type_for_alias(name) for name in ["i2", "i4", "u1", "u2", "u4", "u8", "f2", "f4"]),
    pa.date64(),
    pa.time32("s"),
    pa.time64("ns"),
    pa.timestamp("ns", "Europe/Paris"),
    pa.duration("ms"),
    pa.decimal32(7, 2),
    pa.decimal64(15, 2),
    pa.large_string(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
    pa.dictionary(pa.uint8(), pa.string(), ordered=True),
]

_WORDS = ["", "a", "a\0", "ab", "é", "twelve bytes", "thirteen byte", "a long shared prefix " * 4]


def over(types: list[pa.DataType]) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("dtype", types, ids=str)


def column(dtype: pa.DataType, seed: int = 0, rows: int = ROWS) -> pa.Array:
    """A slice with nulls, many ties, and the type's awkward values."""
    rng = random.Random(seed)
    if pa.types.is_dictionary(dtype):
        return column(dtype.value_type, seed, rows).dictionary_encode().cast(dtype)
    pool = _values(dtype, rng)
    values = [None if rng.random() < 0.1 else rng.choice(pool) for _ in range(rows + 3)]
    if pa.types.is_floating(dtype):
        return pa.array(values, pa.float64()).cast(dtype).slice(3)
    return pa.array(values, dtype).slice(3)


def nested(dtype: pa.DataType, seed: int = 0, rows: int = ROWS) -> pa.Array:
    """A slice of lists or structs, with nulls at every level."""
    rng = random.Random(seed)

    def value(dtype: pa.DataType) -> object:
        if rng.random() < 0.1:
            return None
        if pa.types.is_struct(dtype):
            return {field.name: value(field.type) for field in dtype}
        if pa.types.is_nested(dtype):
            length = getattr(dtype, "list_size", rng.randrange(4))
            return [value(dtype.value_type) for _ in range(length)]
        return rng.choice(_values(dtype, rng))

    return pa.array([value(dtype) for _ in range(rows + 3)], dtype).slice(3)


def _values(dtype: pa.DataType, rng: random.Random) -> list[Any]:
    if pa.types.is_null(dtype):
        return [None]
    if pa.types.is_boolean(dtype):
        return [False, True]
    if pa.types.is_integer(dtype):
        low = -(2 ** (dtype.bit_width - 1)) if pa.types.is_signed_integer(dtype) else 0
        high = low + 2**dtype.bit_width - 1
        return [low, high, 0, 1, 2, 3, *(rng.randint(low, high) for _ in range(30))]
    if pa.types.is_floating(dtype):
        special = [0.0, -0.0, 0.1, 2.5, 2.0**53, math.nan, math.inf, -math.inf]
        return [*special, *(rng.uniform(-1e3, 1e3) for _ in range(30))]
    if pa.types.is_decimal(dtype):
        units = [0, 250, 251, *(rng.randint(-(10**6), 10**6) for _ in range(30))]
        return [Decimal(unit).scaleb(-dtype.scale) for unit in units]
    if pa.types.is_temporal(dtype):
        step = 86_400_000 if pa.types.is_date64(dtype) else 1
        return [rng.randrange(80_000) * step for _ in range(30)]
    words = [word + suffix for word in _WORDS for suffix in ("", "x", "y")]
    return [word.encode() for word in words] if "binary" in str(dtype) else words


def plain(values: pa.Array) -> pa.Array:
    """The same values in a type for which pyarrow has every kernel."""
    if pa.types.is_dictionary(values.type):
        return values.dictionary_decode()
    if pa.types.is_string_view(values.type):
        return values.cast(pa.string())
    return values


def assert_same(actual: am.MetalArray | pa.Array, expected: pa.Array | list[Any]) -> None:
    """The same values and nulls. NaN matches NaN, and the two zeros differ."""
    exported = actual.to_arrow() if isinstance(actual, am.MetalArray) else actual
    exported.validate(full=True)
    expected = expected if isinstance(expected, list) else _python_values(expected)
    assert list(map(repr, _python_values(exported))) == list(map(repr, expected))


def check(actual: am.MetalArray, expected: pa.Array) -> None:
    """`assert_same`, and the same type."""
    assert actual.type == expected.type
    assert_same(actual, expected)


def _python_values(values: pa.Array) -> list[Any]:
    if pa.types.is_temporal(values.type):  # `datetime` has no nanoseconds.
        return [scalar.value for scalar in values]
    return list(values.to_pylist())


def raises(cause: str) -> Any:
    """Expects an ArrowMetalError that matches `cause` and is no panic."""
    return pytest.raises(am.ArrowMetalError, match=f"(?s)^(?!.*internal error).*(?:{cause})")


def python(*arguments: object, **environment: str) -> subprocess.CompletedProcess[str]:
    """Runs a new interpreter, for what a process can do only once."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )


def output_of(code: str, **environment: str) -> list[str]:
    """The lines that a program prints. It must succeed."""
    done = python("-c", textwrap.dedent(code), **environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def importing_tests() -> dict[str, str]:
    """The environment in which a new interpreter finds the tests' modules."""
    tests = str(Path(__file__).parent)
    return {"PYTHONPATH": os.pathsep.join([tests, os.environ.get("PYTHONPATH", "")])}


def settle(*paths: Path) -> None:
    """Waits until the files' timestamps can be relied on, so that their columns may be cached."""
    stats = [path.stat() for path in paths]
    tick = 3.1 if any(stat.st_ctime_ns % 10**9 == 0 for stat in stats) else 0.08
    time.sleep(tick + max(stat.st_size for stat in stats) / 500e6)
