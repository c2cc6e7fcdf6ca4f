"""Random types, and the values of each that are most likely to go wrong."""

import datetime as dt
import math
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa

from . import dtypes
from .dtypes import DAY, NANOSECONDS, family, span, tick
from .rounding import nearest, numpy_float

_TYPES = {
    "null": [pa.null()],
    "bool": [pa.bool_()],
    "int": [dtypes.integer(bits, signed) for bits in (8, 16, 32, 64) for signed in (True, False)],
    "float": [pa.float16(), *[pa.float32(), pa.float64()] * 2],
    "date": [pa.date32(), pa.date64()],
    "timestamp": [
        pa.timestamp(unit, zone)
        for unit in NANOSECONDS
        for zone in (None, None, None, "UTC", "UTC", "Asia/Tokyo")
    ],
    "time": list(map(dtypes.time, NANOSECONDS)),
    "duration": list(map(pa.duration, NANOSECONDS)),
    "str": dtypes.STRINGS,
    "binary": dtypes.BINARIES,
}

# Among them are letters whose other case has another length, or is several letters in Python.
_CHARACTERS = (
    'abkAB019 .(%"\\\0\t\n\x1c\x7f\x85\xa0\u2003\u200b\u3000\u0301\U0010ffff'
    "éÉßẞ\u0130\u0131\u017fǅᾳΣςɐ\u212aȺŉﬁ𐐀𐐨日本٣😀"
)
_WORDS = ["", "a", "ab", "aB", "abab", "a\0", " a ", "é", "twelve bytes", "twelve bytes!"]
_DATES = [(1, 1, 1), (1600, 2, 29), (1900, 3, 1), (1969, 12, 29), (2000, 2, 29), (2024, 12, 31)]


def dtype(rng: Random, kind: str) -> pa.DataType:
    if kind != "decimal":
        return rng.choice(_TYPES[kind])
    precision = rng.choice([rng.randint(1, 9), rng.randint(1, 38), 9, 15, 18, 19, 38])
    scale = min(precision, rng.choice([0, 2, rng.randint(0, 6), rng.randint(0, precision)]))
    widths = {pa.decimal32: 9, pa.decimal64: 18, pa.decimal128: 38}
    return rng.choice([make for make in widths if precision <= widths[make]])(precision, scale)


def value(rng: Random, dtype: pa.DataType, wildness: float) -> Any:
    """An extreme with probability `wildness`; otherwise a value that other types often share."""
    wild = rng.random() < wildness
    match family(dtype):
        case "null":
            return None
        case "bool":
            return rng.random() < 0.6
        case "float":
            return nearest(_wild_float(rng, dtype) if wild else _tame_float(rng), dtype)
        case "str":
            return text(rng, wild).encode()
        case "binary":
            noise = rng.randbytes(rng.randrange(5) * wild)
            return text(rng, wild).encode() + noise
    stored = _wild_integer(rng, span(dtype)) if wild else _tame_integer(rng, dtype)
    if family(dtype) == "time":
        return stored % (DAY // tick(dtype))
    if dtype == pa.date64():
        return stored // 86_400_000 * 86_400_000 + (86_400_000 if stored < -(2**62) else 0)
    return dtypes.wrap(stored, dtype)


def text(rng: Random, wild: bool) -> str:
    if not wild:
        return rng.choice(_WORDS)
    noise = "".join(rng.choices(_CHARACTERS, k=rng.choice([1, 2, 3, 5, 8, 13])))
    if rng.random() < 0.1:
        return rng.choice(["ab", " ", "é日"]) * rng.randint(250, 600) + noise
    return rng.choice(_WORDS) * rng.randrange(2) + noise + rng.choice(_WORDS) * rng.randrange(2)


def pattern(rng: Random) -> str:
    """A regular expression that takes Python little backtracking."""
    atoms = [*"ab .é日😀", "[a-k]", "[^a]", "[à-ÿ]", r"\d", r"\s", r"\.", "(?i:b|k|é)", "(ab|e)"]

    def branch() -> str:
        first = rng.choice(atoms) + rng.choice(["", "", "*", "+", "?", "{2}", "{1,3}", "+?"])
        rest = [rng.choice(atoms) + rng.choice(["", "", "?"]) for _ in range(rng.randrange(3))]
        start, end = (rng.choice(["", "", "", anchor, r"(?-u:\b)"]) for anchor in "^$")
        return "".join([start, first, *rest, end])

    return rng.choice(["", "", "(?s)"]) + "|".join(branch() for _ in range(rng.randint(1, 2)))


def _tame_float(rng: Random) -> float:
    small = rng.randint(-4, 9)
    return rng.choice([small, small / 2, small / 10, small / 100, rng.uniform(-100, 100)]) + 0.0


def _wild_float(rng: Random, dtype: pa.DataType) -> float:
    limits = np.finfo(numpy_float(dtype))
    edges = [0.0, math.inf, math.nan, limits.max, limits.tiny, limits.smallest_subnormal]
    edges += [1 + limits.eps, 0.5 - limits.eps / 4, 2.0**limits.nmant - 0.5]
    exponent = rng.randint(limits.minexp - limits.nmant, limits.maxexp - 1)
    sizes = [
        rng.choice(edges),
        rng.choice(edges),
        rng.random() * float(limits.tiny),
        math.ldexp(rng.random(), exponent),
        math.ldexp(rng.random(), rng.randrange(130)),
        2.0 ** rng.choice([7, 8, 15, 16, 31, 32, 63, 64]) - rng.choice([0, 0.5, 1]),
    ]
    return rng.choice([1, -1]) * float(rng.choice(sizes))


def _wild_integer(rng: Random, stored: range) -> int:
    bits, digits = stored[-1].bit_length(), len(str(stored[-1]))
    sizes = [
        stored[-1],
        rng.getrandbits(bits),
        rng.getrandbits(rng.randint(1, bits)),
        2 ** rng.randint(0, bits),
        rng.choice([1, 5]) * 10 ** rng.randrange(digits),
        stored[-1] // 1000 ** rng.randint(1, 3),
    ]
    near = rng.choice([1, -1]) * rng.choice(sizes) + rng.randint(-1, 1)
    return min(max(near, stored[0]), stored[-1])


def _tame_integer(rng: Random, dtype: pa.DataType) -> int:
    small = rng.randint(-4 * dtypes.is_signed(dtype), 9)
    if family(dtype) == "int":
        return rng.choice([small, small, rng.randrange(70)])
    nudge = rng.choice([0, 0, 0, 1, -1])
    if family(dtype) == "decimal":
        return int(small * 10**dtype.scale // rng.choice([1, 1, 2, 10, 100, 7])) + nudge
    moments = [small * DAY, small * 10**9, rng.randint(-90_000 * DAY, 90_000 * DAY)]
    if family(dtype) in dtypes.INSTANT:
        moments.append((dt.date(*rng.choice(_DATES)) - dt.date(1970, 1, 1)).days * DAY)
    return rng.choice(moments) // tick(dtype) + nudge
