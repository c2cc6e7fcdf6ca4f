"""The group-by and join questions of H2O.ai's db-benchmark, on random tables without nulls."""

from collections.abc import Callable
from functools import cache, partial
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars import col

from arrowmetal.bench.checks import check_rows, check_sorted
from arrowmetal.bench.suites.run import Case, Hold, Suite

# The values of a key with large groups, and the rows of a small group.
_K = 100
_IDS = [f"id{number}" for number in range(1, 7)]

_GROUP_BYS: dict[str, Callable[[pl.LazyFrame], pl.LazyFrame]] = {
    "sum v1 by id1": lambda x: x.group_by("id1").agg(col("v1").sum()),
    "sum v1 by id1:id2": lambda x: x.group_by("id1", "id2").agg(col("v1").sum()),
    "sum v1 mean v3 by id3": lambda x: x.group_by("id3").agg(col("v1").sum(), col("v3").mean()),
    "mean v1:v3 by id4": lambda x: x.group_by("id4").agg(col("v1", "v2", "v3").mean()),
    "sum v1:v3 by id6": lambda x: x.group_by("id6").agg(col("v1", "v2", "v3").sum()),
    "median v3 sd v3 by id4 id5": lambda x: x.group_by("id4", "id5").agg(
        median=col("v3").median(), sd=col("v3").std()
    ),
    "max v1 - min v2 by id3": lambda x: x.group_by("id3").agg(col("v1").max() - col("v2").min()),
    "largest two v3 by id6": lambda x: (
        x.drop_nulls("v3").group_by("id6").agg(col("v3").top_k(2)).explode("v3")
    ),
    "regression v1 v2 by id2 id4": lambda x: x.group_by("id2", "id4").agg(pl.corr("v1", "v2") ** 2),
    "sum v3 count by id1:id6": lambda x: x.group_by(_IDS).agg(col("v3").sum(), pl.len()),
}
# The right table, the key and the kind.
_JOINS: dict[str, tuple[str, str, Literal["inner", "left"]]] = {
    "small inner on int": ("small", "id1", "inner"),
    "medium inner on int": ("medium", "id2", "inner"),
    "medium outer on int": ("medium", "id2", "left"),
    "medium inner on factor": ("medium", "id5", "inner"),
    "big inner on int": ("big", "id3", "inner"),
}


def suite(rows: int) -> Suite:
    grouped, joined = cache(partial(_group_table, rows)), cache(partial(_join_tables, rows))

    def group(name: str, hold: Hold) -> pl.LazyFrame:
        return _GROUP_BYS[name](hold(grouped()))

    def join(name: str, hold: Hold) -> pl.LazyFrame:
        right, key, how = _JOINS[name]
        return hold(joined()["x"]).join(hold(joined()[right]), key, how)

    in_any_order = partial(check_rows, in_order=False)
    cases = [Case(name, partial(group, name), in_any_order) for name in _GROUP_BYS]
    cases += [Case(name, partial(join, name), partial(check_sorted, by=[])) for name in _JOINS]
    return Suite(rows, cases)


def _labels(numbers: pl.Series, digits: int = 0) -> pl.Series:
    labels = numbers.to_frame().lazy().select("id" + pl.first().cast(pl.String).str.zfill(digits))
    # Only the streaming engine shares one column among the cores.
    return labels.collect(engine="streaming").to_series().rechunk()


def _factor(numbers: NDArray[np.int32], digits: int = 0) -> pl.Series:
    levels = _labels(pl.int_range(numbers.max() + 1, eager=True), digits)
    return levels.cast(pl.Categorical).gather(numbers)


def _values(rng: np.random.Generator, rows: int) -> NDArray[np.float64]:
    return rng.uniform(0, 100, rows).round(6)


def _group_table(rows: int) -> pl.DataFrame:
    rng, many = np.random.default_rng(0), max(1, rows // _K)

    def up_to(maximum: int) -> NDArray[np.int32]:
        return rng.integers(1, maximum, rows, dtype=np.int32, endpoint=True)

    factors = [
        _factor(up_to(maximum), digits) for maximum, digits in [(_K, 3), (_K, 3), (many, 10)]
    ]
    keys = dict(zip(_IDS, [*factors, up_to(_K), up_to(_K), up_to(many)], strict=True))
    return pl.DataFrame({**keys, "v1": up_to(5), "v2": up_to(15), "v3": _values(rng, rows)})


def _join_tables(rows: int) -> dict[str, pl.DataFrame]:
    """Each key has a value for each row of one right table, and nine in ten are on both sides."""
    rng, sizes = (
        np.random.default_rng(0),
        [max(10, rows // divisor) for divisor in (10**6, 10**3, 1)],
    )
    pools = [rng.permutation(np.arange(1, 1 + size * 11 // 10, dtype=np.int32)) for size in sizes]
    left = [pool[:size] for pool, size in zip(pools, sizes, strict=True)]
    right = [pool[-size:] for pool, size in zip(pools, sizes, strict=True)]

    def table(keys: list[NDArray[np.int32]], height: int, value: str) -> pl.DataFrame:
        numbers = [
            rng.permutation(key) if len(key) == height else rng.choice(key, height) for key in keys
        ]
        # The last key is unique, so its labels gain nothing from being a factor.
        labels = [*map(_factor, numbers[:2]), *(_labels(pl.Series(key)) for key in numbers[2:])]
        columns = dict(zip(_IDS, numbers, strict=False)) | dict(zip(_IDS[3:], labels, strict=False))
        return pl.DataFrame(columns | {value: _values(rng, height)})

    names = enumerate(("small", "medium", "big"))
    tables = {name: table(right[: at + 1], sizes[at], "v2") for at, name in names}
    return tables | {"x": table(left, sizes[2], "v1")}
