"""The checks' seeded columns, and how their answers are compared."""

import random
from collections.abc import Callable, Sequence

import pyarrow as pa

from arrowmetal.columns._array import MetalArray
from arrowmetal.doctor.worker import CheckFailed

# Several workgroups of every kernel, and a last one that is partly filled.
ROWS = 20_011


def column(dtype: pa.DataType, draw: Callable[[random.Random], object], seed: int) -> pa.Array:
    """`ROWS` values, a tenth of them null, that begin within a byte of their validity bitmap."""
    source = random.Random(seed)
    values = [None if source.random() < 0.1 else draw(source) for _ in range(ROWS + 3)]
    return pa.array(values, dtype).slice(3)


def integers(bound: int = 2**63, seed: int = 1) -> pa.Array:
    return column(pa.int64(), lambda source: source.randrange(-bound, bound), seed)


def floats(seed: int = 2) -> pa.Array:
    def draw(source: random.Random) -> float:
        return source.uniform(-1, 1) * 2.0 ** source.randrange(-60, 60)

    return column(pa.float64(), draw, seed)


def strings(seed: int = 3) -> pa.Array:
    """Some repeat, some fit a view, and others share a long prefix."""

    def draw(source: random.Random) -> str:
        return source.choice(["", "é", "a prefix that many share "]) + str(source.randrange(2000))

    return column(pa.string(), draw, seed)


def expect(what: str, actual: object, expected: object) -> None:
    """Fails unless two scalars are equal, or two columns are row for row."""
    actual, expected = _plain(actual), _plain(expected)
    if actual == expected:
        return
    if isinstance(actual, Sequence) and isinstance(expected, Sequence):
        if len(actual) != len(expected):
            raise CheckFailed(f"{what} has {len(actual)} rows, not {len(expected)}")
        wrong = [row for row in range(len(actual)) if actual[row] != expected[row]]
        what = f"{what} is wrong in {len(wrong)} of {len(actual)} rows; row {wrong[0]}"
        actual, expected = actual[wrong[0]], expected[wrong[0]]
    raise CheckFailed(f"{what} is {actual!r}, not {expected!r}")


def _plain(value: object) -> object:
    if isinstance(value, MetalArray):
        return value.to_arrow().to_pylist()
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return value.to_pylist()
    return value.as_py() if isinstance(value, pa.Scalar) else value
