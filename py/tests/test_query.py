"""Queries: their text, their inputs and results, and their errors."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import arrowmetal as am
from support import DECIMAL, ROWS, assert_same, column, raises

TABLE = pa.table({"k": column(pa.int8(), 1), "v": column(pa.int32(), 2), "s": column(pa.string())})
k, v, s = map(am.col, TABLE.column_names)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        (v.sum(), '(aggregate (sum "v" (col "v")))'),
        ((-v).min(), '(aggregate (min "min" (negate (col "v"))))'),
        (v.alias("a").max().count(), '(aggregate (max "a" (col "v")) (count "count"))'),
        (v.mean("").count("k", "n"), '(aggregate (mean "" (col "v")) (count "n" (col "k")))'),
        (v.count(), '(aggregate (count "v" (col "v")))'),
        (am.project({'"': v}), r'(project (as "\"" (col "v")))'),
        (am.project(map(am.col, "kv")), '(project (as "k" (col "k")) (as "v" (col "v")))'),
        (
            am.project([k, am.lit(1), ("a", "v")]),
            '(project (as "k" (col "k")) (as "col1" (int 1)) (as "a" (col "v")))',
        ),
        (
            am.filter("p").filter("q").aggregate([("count", "n", None)]),
            '(filter (and (col "p") (col "q"))) (aggregate (count "n"))',
        ),
        (
            am.group_by(expr=k, key_count=3, name="g").count().filter("p"),
            '(filter (col "p")) (group_by 3 "g" (col "k")) (aggregate (count "count"))',
        ),
    ],
    ids=repr,
)
def test_text(query: am.Query, text: str) -> None:
    assert query.sexpr() == f"(query {text})"
    spaced = query.sexpr().replace(" (", "\n  (")
    assert am.query_canonical(query) == am.query_canonical(spaced) == query.sexpr()


def test_a_query_is_immutable() -> None:
    start = am.filter(k > 0)
    before = repr(start)
    start.filter(v > 0).group_by(k, 2).sum(v)
    assert repr(start) == before == '<Query (query (filter (gt (col "k") (int 0))))>'


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table,
        lambda table: table.to_batches()[0],
        lambda table: table.to_pydict(),
        lambda table: am.from_polars(pl.DataFrame(table)),
        pl.DataFrame,
    ],
    ids=["Table", "RecordBatch", "lists", "MetalArrays", "DataFrame"],
)
def test_each_kind_of_data_and_of_result(form: Callable[[pa.Table], object]) -> None:
    data, start = form(TABLE), am.filter(k > 1)
    kept = TABLE.filter(pc.field("k") > 1)
    total = pc.sum(kept["v"]).as_py()
    assert am.query(data, start.sum(v)) == total
    assert am.query(data, start.sum(v).count().sexpr()) == {"v": total, "count": len(kept)}
    assert am.query(data, am.Query().count()) == ROWS
    projected = am.query(data, start.project([s, v]))
    assert list(projected) == ["s", "v"]
    for name, result in projected.items():
        assert isinstance(result, pa.Array)
        assert_same(result, kept[name])


def test_group_by() -> None:
    result = am.query(TABLE, am.group_by(k, 4).mean(v).count())
    expected = TABLE.filter(pc.field("k").isin(range(4))).group_by("k")
    expected = expected.aggregate([("v", "mean"), ([], "count_all")]).sort_by("k")
    assert pa.table(result).equals(
        pa.table(
            {"key": expected["k"].cast("int32"), "v": expected["v_mean"], "count": expected[2]}
        )
    )


def test_no_rows() -> None:
    assert am.query(TABLE[:0], v.sum().count()) == {"v": None, "count": 0}
    assert am.query({}, am.Query().count()) == 0
    assert am.query(TABLE[:0], (v + 1).project()) == {"col0": pa.array([], pa.int32())}


def test_only_the_columns_mentioned_are_imported() -> None:
    unreadable = [object()] * ROWS
    for data in (
        {"o": unreadable, "v": TABLE["v"]},
        pl.DataFrame({"o": unreadable, "v": TABLE["v"]}),
    ):
        assert am.query(data, v.max()) == pc.max(TABLE["v"]).as_py()
        with raises("column 'o'"):
            am.query(data, am.project("o"))


def test_a_bare_column_keeps_its_logical_type() -> None:
    source, name = pa.array(["1", "{}"], pa.json_()), 'a "\\\n'
    decoy = am.lit('(as "n" (col "j"))')
    query = am.project({name: "j", "n": am.col("j").byte_length(), "text": decoy})
    result = am.query({"j": source}, query)
    assert (result[name], result["n"]) == (source, pa.array([1, 2], pa.int32()))


def test_other_literals_compile_nothing() -> None:
    table = TABLE.append_column("d", column(DECIMAL)).append_column("day", column(pa.date32()))
    d, day = am.col("d"), am.col("day")

    def check(word: str, year: int, rate: Decimal, keys: list[int], weight: float) -> None:
        keep = s.contains(word) & (day < dt.date(year, 1, 1)) & ~k.is_in(keys)
        result = am.query(table, am.filter(keep).sum(d * rate, "d").max(v * weight, "v"))
        kept = table.filter(
            pc.match_substring(pc.field("s"), word)
            & (pc.field("day") < dt.date(year, 1, 1))
            & ~pc.field("k").isin(keys)
        )
        expected = {"d": pc.sum(kept["d"]).as_py() * rate, "v": pc.max(kept["v"]).as_py() * weight}
        assert result == expected

    check("a", 2100, Decimal("1.05"), [1, 2], 0.5)
    compiled = am.stats()["kernels_compiled"]
    check("byte", 2050, Decimal("2.25"), [0, 3], 3.25)
    assert am.stats()["kernels_compiled"] == compiled


def chain(step: Callable[[am.Expr], am.Expr], length: int) -> am.Expr:
    return reduce(lambda e, _: step(e), range(length), v)


ERRORS: list[tuple[Callable[[], Any], str]] = [
    (lambda: am.query(TABLE, "(query (project (as 1)))"), "position 20"),
    (lambda: am.query(TABLE, (v + s).sum()), r'in \(add \(col "v"\) \(col "s"\)\)'),
    (lambda: am.query(TABLE, am.col("absent").sum()), "absent"),
    (lambda: am.query(TABLE, (v + am.col("")).sum()), "column"),
    (lambda: am.query(TABLE, v.cast("int8", safe=True).sum()), r"row \d+"),
    (lambda: am.query(TABLE, chain(lambda e: e + 1, 3_000).sum()), "256"),
    (lambda: am.query(TABLE, chain(lambda e: -e, 200_000).sum()), "256 deep"),
    (lambda: am.query(TABLE, chain(lambda e: e + e, 100).sum()), "10000 forms"),
    (lambda: am.query(TABLE, (v + 10**5000).sum()), "64-bit integer"),
    (lambda: am.query(TABLE, am.filter(v > 0)), "no terminal"),
    (lambda: am.query(TABLE, v), "q must be a Query"),  # type: ignore[arg-type]
    (lambda: am.query(TABLE, "\ud800"), "valid Unicode"),
    (lambda: am.query(pl.LazyFrame(), v.sum()), "data must be"),
    (lambda: am.query({"k": [1], "v": [1, 2]}, (k + v).sum()), r"\b2\b"),
    (lambda: am.query({"k": 1}, am.Query().count()), "cannot count the rows"),
    (lambda: am.query(pa.table([[1], [2]], ["v", "v"]), v.sum()), "column 'v'"),
    (lambda: am.query({"v": [[1]]}, (v + 1).sum()), "List"),
    (lambda: am.query(TABLE, v.sum().max(v)), '"v"'),
    (lambda: v.sum().project(v), "already ends in aggregate"),
    (lambda: v.project().sum(v), "already ends in project"),
    (lambda: am.group_by(k, 2).group_by(v, 2), "already has a group_by"),
    (lambda: am.group_by(k), "key_count must be an integer"),
    (lambda: am.filter(k > 0).aggregate([("mode", "m", v)]), "function must be one of"),
    (lambda: am.filter(k > 0).aggregate(["sum"]), r"\(function, name, expression\)"),  # type: ignore[list-item]
    (lambda: am.lit(None), "None has no type"),
    (lambda: v + None, r"arrowmetal\.null"),
    (lambda: v + TABLE["v"], "an expression or a scalar"),
    (lambda: v + object(), "cannot make a literal of the object"),
    (lambda: am.lit(Decimal("NaN")), "literal of the Decimal"),
    (lambda: am.lit(300, "int8"), "out of range"),
    (lambda: am.null(pa.list_(pa.int8())), "cannot have the type list"),
    (lambda: am.col(1), "column name must be a str"),  # type: ignore[arg-type]
    (lambda: v.cast("i8"), "8 bits"),
    (lambda: v.cast("integer"), "type must be"),
    (lambda: v.date_trunc("fortnight"), "unit must be one of"),  # type: ignore[arg-type]
    (lambda: s.substr(0.5), "start must be an integer"),  # type: ignore[arg-type]
    (lambda: s.is_in("abc"), "values must be a collection"),
    (lambda: 0 < v < 9, "truth value"),
]


@pytest.mark.parametrize(("call", "cause"), ERRORS, ids=[cause for _, cause in ERRORS])
def test_errors(call: Callable[[], Any], cause: str) -> None:
    with raises(cause):
        call()
    assert am.query({"v": [1, 2]}, v.sum()) == 3
