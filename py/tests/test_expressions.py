"""Each builder of expressions, run on the device and compared with pyarrow."""

import datetime as dt
import math
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import arrowmetal as am
from support import DECIMAL, assert_same, column

TABLE = pa.table(
    {
        "i": column(pa.int8(), 1).cast("int64"),
        "x": column(pa.float64(), 2),
        "p": column(pa.bool_(), 3),
        "q": column(pa.bool_(), 4),
        "s": column(pa.string(), 5),
        "d": column(DECIMAL, 6),
        "t": column(pa.int64(), 7).view(pa.timestamp("ns")),
    }
).combine_chunks()
i, x, p, q, s, d, t = map(am.col, TABLE.column_names)


def assert_outputs(cases: list[tuple[am.Expr, Any]], table: pa.Table = TABLE) -> None:
    """One projection gives each expression its expected values, and their type if they have one."""
    results = am.query(table, am.project({str(n): e for n, (e, _) in enumerate(cases)}))
    for (e, expected), result in zip(cases, results.values(), strict=True):
        assert result.type == getattr(expected, "type", result.type), e
        assert_same(result, expected)


def each(name: str, rule: Any) -> list[Any]:
    return [None if value is None else rule(value) for value in TABLE[name].to_pylist()]


def test_integers() -> None:
    values = TABLE["i"]
    assert_outputs(
        [
            (3 - i * 2 + 1, pc.add(pc.subtract(3, pc.multiply(values, 2)), 1)),
            (i / 7, pc.divide(values, 7)),
            (i % 7, each("i", lambda v: int(math.fmod(v, 7)))),
            (i // 7, each("i", lambda v: v // 7)),
            (i.floor_mod(7), each("i", lambda v: v % 7)),
            (-(abs(i) ** 2), each("i", lambda v: -(v**2))),
            (5 ^ i ^ 9, each("i", lambda v: v ^ 12)),
            (i.bitwise_not().bitwise_and(60).bitwise_or(1), each("i", lambda v: ~v & 60 | 1)),
            (i.shift_left(3).shift_right(5), each("i", lambda v: v >> 2)),
            (i.cast("uint8"), values.cast("uint8", safe=False)),
            (i.hash64(), am.array(values).hash64().to_arrow()),
        ]
    )


def test_floats() -> None:
    values = TABLE["x"]
    names = ["abs", "sqrt", "sign", "floor", "ceil", "trunc", "is_nan"]
    assert_outputs(
        [
            *((getattr(x, name)(), getattr(pc, name)(values)) for name in names),
            (x.round(), pc.round(values, round_mode="half_towards_infinity")),
            (x * (1 - x / 2.5), pc.multiply(values, pc.subtract(1, pc.divide(values, 2.5)))),
        ]
    )
    names = ["exp", "ln", "log10", "log2"]
    results = am.query({"x": [0.3, 70.0]}, am.project({n: getattr(x, n)() for n in names}))
    for name, result in results.items():
        assert result.to_pylist() == pytest.approx(getattr(pc, name)([0.3, 70]).to_pylist(), 1e-15)


def test_logic_and_choices() -> None:
    values, left, right = TABLE["i"], TABLE["p"], TABLE["q"]
    oracles = [pc.equal, pc.not_equal, pc.less, pc.less_equal, pc.greater, pc.greater_equal]
    comparisons = [i == 2, i != 2, i < 2, i <= 2, np.int64(2) < i, i.compare(">=", 2)]
    assert_outputs(
        [
            *((e, oracle(values, 2)) for e, oracle in zip(comparisons, oracles, strict=True)),
            (True & p & ~q, pc.and_(left, pc.invert(right))),
            (False | p | q, pc.or_(left, right)),
            (p ^ q, pc.xor(left, right)),
            (p.and_kleene(q), pc.and_kleene(left, right)),
            (p.or_kleene(q), pc.or_kleene(left, right)),
            (p.is_null(), left.is_null()),
            (p.is_valid(), left.is_valid()),
            (i.fill_null(9), values.fill_null(9)),
            (i.is_in([1, None, am.lit(3)]), pc.is_in(values, pa.array([1, 3]))),
            (am.if_else(p, i, am.null("int8")), pc.if_else(left, values, None)),
            (am.coalesce_expr(p, q, False), pc.coalesce(left, right, False)),
        ]
    )


def test_strings() -> None:
    values = TABLE["s"]
    padded = am.lit(" ").concat(s, "\t")
    assert_outputs(
        [
            (s.str_equals("ab"), pc.equal(values, "ab")),
            (s.starts_with("t"), pc.starts_with(values, "t")),
            (s.ends_with("y"), pc.ends_with(values, "y")),
            (s.contains("e b"), pc.match_substring(values, "e b")),
            (s.matches(r"^\w+\s"), pc.match_substring_regex(values, r"^\pL+\s")),
            (s.is_in(["a", "é"]), pc.is_in(values, pa.array(["a", "é"]))),
            (s.byte_length(), pc.binary_length(values)),
            (s.char_length(), pc.utf8_length(values)),
            (s.hash32(), am.array(values).hash32().to_arrow()),
            (s.upper(), pc.utf8_upper(values)),
            (s.upper().lower(), values),
            (s.substr(-3), each("s", lambda v: v[-3:])),
            (s.substr(1, 13), each("s", lambda v: v[1:14])),
            (padded.strip(), each("s", str.strip)),
            (padded.lstrip(" a"), each("s", lambda v: f"{v}\t".lstrip(" a"))),
            (padded.rstrip(), each("s", lambda v: f" {v}".rstrip())),
        ]
    )


def test_decimals() -> None:
    values, rate = TABLE["d"], Decimal("0.05")
    assert_outputs(
        [
            (d * rate, pc.multiply(values, rate)),
            (d * 0.05, pc.multiply(values, rate)),
            (d > Decimal("2.505"), pc.greater(values, Decimal("2.505"))),
            (d.round_to(1), pc.round(values, 1, round_mode="half_towards_infinity")),
            (d.cast(pa.decimal128(20, 4), safe=True), values.cast(pa.decimal128(20, 4))),
        ]
    )


def test_dates() -> None:
    # Short of the ends of the range, where truncating overflows.
    values = pc.divide(TABLE["t"].cast("int64"), 2).cast(pa.timestamp("ns"))
    fields = ["year", "quarter", "month", "day", "day_of_year", "hour", "minute", "second"]
    fields += ["millisecond", "microsecond", "nanosecond"]
    assert_outputs(
        [
            *((getattr(t, name)(), getattr(pc, name)(values)) for name in fields),
            (t.weekday(), pc.day_of_week(values)),
            (t.date_trunc("week"), pc.floor_temporal(values, unit="week")),
            (t - dt.timedelta(hours=1), pc.subtract(values, dt.timedelta(hours=1))),
            (t < dt.date(1960, 2, 29), pc.less(values, dt.datetime(1960, 2, 29))),
        ],
        pa.table({"t": values}),
    )


def test_a_literal_has_the_type_that_pyarrow_infers() -> None:
    values = [
        *(True, -(2**63), 1e-320, -0.0, -math.inf, math.nan, np.float64(0.1), np.int64(3)),
        *('a "b" \\n \n\t\r\0 é', b"\0\xff", Decimal("-0.050"), Decimal("1E+3")),
        *(dt.date(1960, 2, 29), dt.time(1, 2, 3, 4), dt.timedelta(-1, 2, 3), dt.datetime.min),
        dt.datetime(2020, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=1))),
    ]
    assert_outputs([(am.lit(value), pa.array([value])) for value in values], TABLE[:1])


def test_typed_literals_and_nulls() -> None:
    names = ["i1", "u8", "f2", "date64", "time32[s]", "timestamp[ns]", "duration[ms]"]
    rows = [column(pa.type_for_alias(name)).drop_null()[:1] for name in names]
    cases = [
        *((am.lit(row[0]), row) for row in rows),
        (am.lit(2**64 - 1), pa.array([2**64 - 1], pa.uint64())),
        (am.lit(0.1, "float32"), pa.array([0.1], pa.float32())),
        (am.lit(2, DECIMAL), pa.array([2], DECIMAL)),
        (am.lit(None, "str"), pa.nulls(1, pa.string())),
        (am.null(pa.timestamp("ms", "UTC")), pa.nulls(1, pa.timestamp("ms", "UTC"))),
    ]
    assert_outputs(cases, TABLE[:1])
