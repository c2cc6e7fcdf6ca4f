"""Seeded random columns. Each is generated once, when a case first needs it."""

import zlib
from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

_NULL_FRACTION = 0.1
_HOT_FRACTION = 0.5

_WORDS = """
    about accounts after along blithely bold carefully deposits even express final furiously ideas
    instructions ironic packages pending platelets quickly regular requests slyly special unusual
"""
_WORDS_IN_TEXT = 4


def _generator(name: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(name.encode()))


@cache
def column(name: str, rows: int) -> pl.Series:
    """The column of this name.

    `k<n>`: Int32 keys in [0, n). `v`: Int64 in ±1e9. `f`: Float64 in [0, 1). `wide`: Float64 of
    either sign from 1e-300 to 1e300. `int32`, `int64`: the type's full range. `g`, `h`: as
    `f`. `text`: four random words. `price`: Decimal(15, 2) below 100,000. `quantity`:
    Decimal(15, 0) from 1 to 50.
    """
    rng = _generator(name)
    if name == "text":
        words = pl.Series(_WORDS.split())
        picks = (
            rng.integers(len(words), size=rows, dtype=np.uint32) for _ in range(_WORDS_IN_TEXT)
        )
        parts = [pl.lit(words.gather(pick)) for pick in picks]
        return pl.select(pl.concat_str(parts, separator=" ").alias(name)).to_series()
    if name == "price":
        cents = pl.Series(name, rng.integers(10**7, size=rows)).cast(pl.Decimal(15, 2))
        return (cents / 100).cast(pl.Decimal(15, 2))
    if name == "quantity":
        return pl.Series(name, rng.integers(1, 50, rows, endpoint=True)).cast(pl.Decimal(15, 0))
    if name == "v":
        return pl.Series(name, rng.integers(-(10**9), 10**9, rows, endpoint=True))
    if name in ("f", "g", "h"):
        return pl.Series(name, rng.random(rows))
    if name == "wide":
        exponents = rng.integers(-996, 996, rows, dtype=np.int32, endpoint=True)
        unit = rng.uniform(-0.5, 0.5, rows)
        return pl.Series(name, np.ldexp(unit + np.copysign(0.75, unit), exponents))
    if name in ("int32", "int64"):
        limits = np.iinfo(name)
        values = rng.integers(limits.min, limits.max, rows, dtype=limits.dtype, endpoint=True)
        return pl.Series(name, values)
    return pl.Series(name, rng.integers(int(name.removeprefix("k")), size=rows, dtype=np.int32))


def frame(names: list[str], rows: int) -> pl.DataFrame:
    return pl.DataFrame([column(name, rows) for name in names])


@cache
def _random_mask(name: str, fraction: float, rows: int) -> pl.Series:
    return pl.Series(_generator(name).random(rows, dtype=np.float32) < fraction)


def _sparse(plain: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    return plain.with_columns(pl.col(keys).hash().reinterpret(signed=True))


def _strings(plain: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Twelve-byte keys, such as "id0000000042"."""

    def labels(key: str) -> pl.Series:
        numbers = pl.int_range(int(key.removeprefix("k")), eager=True)
        return ("id" + numbers.cast(pl.String).str.zfill(10)).gather(plain[key]).alias(key)

    return plain.with_columns(labels(key) for key in keys)


def _nulls(plain: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Nulls in the keys and in the values, each column at its own rows."""
    return plain.with_columns(
        pl.when(~_random_mask(f"null{position}", _NULL_FRACTION, plain.height))
        .then(pl.col(name))
        .alias(name)
        for position, name in enumerate(plain.columns)
    )


def _hot(plain: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    hot = _random_mask("hot", _HOT_FRACTION, plain.height)
    return plain.with_columns(
        pl.when(hot).then(0).otherwise(pl.col(key)).alias(key) for key in keys
    )


# Each rewrites a plain group-by's frame, given the names of its keys.
VARIANTS: dict[str, Callable[[pl.DataFrame, list[str]], pl.DataFrame]] = {
    "sparse keys": _sparse,
    "string keys": _strings,
    "10% nulls": _nulls,
    "hot key": _hot,
}
