"""Seeded random queries over a generated star schema, in memory and in Parquet files."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import arrowmetal as am
import polars as pl

c = pl.col
KEYS = {"k1": 12, "k2": 2_000, "k3": 100_000, "k4": 3_000_000}
NUMBERS = ("qty", "big", "price", "ratio", "money", "tax")
_WORDS = "quick final bold even silent regular special careful idle ironic express pending".split()  # noqa: SIM905
Tables = dict[str, pl.LazyFrame]


def _drawn(seed: int, below: int) -> pl.Expr:
    return (c("row").hash(seed) % below).cast(pl.Int64)


def _label(number: pl.Expr) -> pl.Expr:
    return "id" + number.cast(pl.String).str.zfill(9)


def _word(seed: int) -> pl.Expr:
    return pl.lit(pl.Series(_WORDS)).gather(_drawn(seed, len(_WORDS)))


def frames(rows: int) -> dict[str, pl.DataFrame]:
    """The facts, and a dimension for each of `KEYS`."""
    sizes = {key: min(size, rows // 4) for key, size in KEYS.items()}
    cents = pl.Decimal(12, 2)
    facts = pl.LazyFrame({"row": pl.int_range(rows, eager=True)}).with_columns(
        *(_drawn(at, size).alias(key) for at, (key, size) in enumerate(sizes.items())),
        order=c("row") // 4,
        day=(19_000 + _drawn(10, 1_800)).cast(pl.Date),
        time=(c("row") * 1_000_000 + _drawn(11, 999_999)).cast(pl.Datetime("us")),
        qty=_drawn(12, 100).cast(pl.Int32),
        big=_drawn(13, 2**40),
        price=_drawn(14, 100_000) / 100,
        ratio=pl.when(_drawn(15, 20) > 0).then(_drawn(16, 2**50) / 2**50),
        money=(_drawn(17, 2_000_000) / 100).cast(cents),
        tax=(_drawn(18, 9) / 100).cast(cents),
        status=_word(19),
        label=_label(_drawn(20, sizes["k3"])),
        text=pl.concat_str(*map(_word, range(21, 26)), _label(c("row")), separator=" "),
    )
    tables = {"facts": facts.collect()}
    for key, size in sizes.items():
        numbered = pl.DataFrame({"row": pl.int_range(size, eager=True)})
        tables[key] = numbered.select(
            c("row").alias(key),
            _label(c("row")).alias(f"{key}_label"),
            _drawn(30, 100).alias(f"{key}_level"),
            _word(31).alias(f"{key}_kind"),
        )
    return tables


def sources(rows: int, folder: Path) -> Iterator[tuple[str, Tables]]:
    tables = frames(rows)
    yield "memory", {name: frame.lazy() for name, frame in tables.items()}
    yield "pinned", {name: am.pin(frame).lazy() for name, frame in tables.items()}
    codec: Literal["snappy", "zstd"]
    for codec, group_rows in (
        ("snappy", 122_880),
        ("zstd", 262_144),
        ("snappy", 1 << 20),
    ):
        paths = {
            name: folder / f"{name}-{rows}-{codec}-{group_rows}.parquet"
            for name in tables
        }
        for name, frame in tables.items():
            frame.write_parquet(
                paths[name], compression=codec, row_group_size=group_rows
            )
        yield codec, {name: pl.scan_parquet(path) for name, path in paths.items()}


def query(tables: Tables, draw: random.Random) -> pl.LazyFrame:
    rows, keys = tables["facts"], [*KEYS, "order", "day", "status", "label"]
    for _ in range(draw.choice((0, 0, 1, 1, 2, 3))):
        rows = rows.filter(_condition(draw))
    for key in draw.sample(list(KEYS), draw.choice((0, 0, 0, 1, 1, 2, 3, 4))):
        dimension = tables[key]
        if draw.random() < 0.6:
            dimension = dimension.filter(
                c(f"{key}_level") < draw.choice((2, 10, 30, 80))
            )
        if draw.random() < 0.15:
            rows = rows.join(dimension, key, how="semi")
        elif key == "k3" and draw.random() < 0.3:
            rows = rows.join(dimension.drop(key), left_on="label", right_on="k3_label")
        else:
            rows = rows.join(
                dimension, key, how=draw.choice(("inner", "inner", "left"))
            )
            keys += [f"{key}_kind", f"{key}_level", f"{key}_label"]
    values = [_value(draw) for _ in range(draw.choice((1, 1, 2, 3, 6)))]
    return _ending(
        rows, draw.sample(keys, draw.choice((1, 1, 1, 2, 3))), values, tables, draw
    )


def _condition(draw: random.Random) -> pl.Expr:
    share = draw.choice((0.01, 0.1, 0.3, 0.6, 0.95))
    return draw.choice(
        [
            c("qty") < int(100 * share),
            c("price").is_between(0, 1_000 * share),
            c("day") < pl.lit(19_000 + int(1_800 * share)).cast(pl.Date),
            c("status").is_in(_WORDS[: 1 + int(11 * share)]),
            c("status") != "idle",
            c("text").str.contains("bold", literal=True),
            c("text").str.contains("idle.*even"),
            c("ratio").is_not_null(),
        ]
    )


def _value(draw: random.Random) -> pl.Expr:
    computed = [
        c("price") * (1 - c("ratio")),
        c("money") * (1 + c("tax")),
        c("big") // 7 + c("qty") % 3,
        pl.when(c("qty") > 50).then(c("price")).otherwise(0),
        (c("price") + 1).log(),
        c("time").dt.month(),
        c("text").str.len_chars(),
    ]
    return draw.choice([*map(c, NUMBERS), *map(c, NUMBERS), *computed])


def _ending(
    rows: pl.LazyFrame,
    keys: list[str],
    values: list[pl.Expr],
    tables: Tables,
    draw: random.Random,
) -> pl.LazyFrame:
    def named(function: Callable[[pl.Expr], pl.Expr]) -> list[pl.Expr]:
        return [function(value).alias(f"v{at}") for at, value in enumerate(values)]

    sums = named(
        lambda value: draw.choice((value.sum(), value.sum(), value.mean(), value.max()))
    )
    columns, price = rows.select(*keys, *named(lambda value: value)), c("price")
    windows = [
        price.sum(),
        price.cum_sum(),
        price.shift(),
        price.rank("min"),
        price.mean(),
    ]
    statistics = [price.std(), price.first(), price.median(), c("k2").n_unique()]
    later = tables["facts"].select("time", quote=price)
    endings: list[Callable[[], pl.LazyFrame]] = [
        *[lambda: rows.group_by(keys).agg(sums).sort("v0", descending=True).head(100)]
        * 4,
        *[lambda: rows.group_by(keys).agg(sums)] * 3,
        *[lambda: rows.select(sums)] * 3,
        lambda: rows.group_by(keys).agg(draw.choice(statistics)),
        lambda: rows.group_by(keys).agg(*sums, extra=draw.choice(statistics)),
        lambda: columns,
        lambda: columns.sort("v0"),
        lambda: columns.sort(keys),
        lambda: columns.top_k(100, by="v0"),
        lambda: columns.unique(keys),
        lambda: rows.select(draw.choice(windows).over(keys)),
        lambda: rows.select(*keys, draw.choice(windows).over(keys)),
        lambda: rows.select(
            draw.choice((price.cum_sum(), price.rolling_mean(20), price.diff()))
        ),
        lambda: rows.select(c("text").str.to_uppercase().str.len_bytes().sum()),
        lambda: tables["facts"].join_asof(later, on="time").select(c("quote").sum()),
    ]
    return draw.choice(endings)()
