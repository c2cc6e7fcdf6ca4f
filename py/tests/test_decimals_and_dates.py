"""MetalArray's element-wise methods on decimals and temporal types, against pyarrow."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import arrowmetal as am
from support import DECIMAL, assert_same, check, column, raises

RATE = pa.decimal128(9, 4)


def test_decimal_columns() -> None:
    left, right, whole = column(DECIMAL), column(RATE, 1), column(pa.int8(), 2)
    metal = am.array(left)
    check(metal + right, pc.add(left, right))
    check(metal * right, pc.multiply(left, right))
    check(metal - whole, pc.subtract(left, whole))
    check(metal < right, pc.less(left, right))
    check(-metal, pc.negate(left))
    check(metal.floor(), pc.floor(left))
    check(metal.round(), pc.round(left, round_mode="half_towards_infinity"))
    check(metal.round_to(1), pc.round(left, 1, round_mode="half_towards_infinity"))
    check(metal.cast(pa.decimal128(20, 5)), left.cast(pa.decimal128(20, 5)))
    check(metal.cast("int64"), left.cast("int64", safe=False))


@pytest.mark.parametrize("scalar", [Decimal("1.075"), 1.075, -7, pa.scalar(7)], ids=repr)
def test_a_scalar_beside_decimals_keeps_its_digits(scalar: object) -> None:
    source, exact = column(DECIMAL), pa.scalar(Decimal(str(scalar)))
    check(am.array(source) * scalar, pc.multiply(source, exact))
    check(am.array(source) / scalar, pc.divide(source, exact))
    check(am.array(source).__rsub__(scalar), pc.subtract(exact, source))


def test_a_float_beside_decimals_is_its_shortest_digits() -> None:
    rate = Decimal("0.05")  # The nearest float is a little more.
    source = pa.array([Decimal("0.04"), rate, None], DECIMAL)
    metal = am.array(source)
    check(metal >= 0.05, pc.greater_equal(source, rate))
    check(metal.is_in([0.05]), pc.is_in(source, source[1:2]))
    check(metal.fill_null(0.05), source.fill_null(rate))


def test_decimal_failures() -> None:
    metal = am.array([Decimal(1), Decimal(10**37)])
    with raises(r"row 1\b"):
        metal * 10
    with raises(r"row 0\b"):
        metal / 0
    with raises("does not fit"):
        metal + float("nan")


def test_temporal_columns() -> None:
    stamps, spans = column(pa.timestamp("s")), column(pa.duration("ms"), 1)
    dates = column(pa.date32(), 2)
    metal = am.array(stamps)
    check(metal + spans, pc.add(stamps, spans))
    check(metal - stamps[::-1], pc.subtract(stamps, stamps[::-1]))
    check(
        metal >= spans.view(pa.timestamp("ms")),
        pc.greater_equal(stamps, spans.view("timestamp[ms]")),
    )
    check(metal.cast(pa.timestamp("ns")), stamps.cast(pa.timestamp("ns")))
    check(am.array(dates).cast(stamps.type).cast(dates.type), dates)
    check(am.array(spans) * 3, pc.multiply(spans, 3))
    check(-am.array(spans), pc.negate(spans))


def test_calendar_fields() -> None:
    # Short of the ends of the range, where truncating overflows.
    source = pc.divide(column(pa.int64()), 2).cast(pa.timestamp("ns"))
    metal = am.array(source)
    fields = ["year", "quarter", "month", "day", "day_of_year", "hour", "minute", "second"]
    for name in [*fields, "millisecond", "microsecond", "nanosecond"]:
        check(getattr(metal, name)(), getattr(pc, name)(source))
    check(metal.weekday(), pc.day_of_week(source))
    check(metal.date_trunc("month"), pc.floor_temporal(source, unit="month"))


def test_a_temporal_scalar_takes_the_unit_of_the_column() -> None:
    stamps = column(pa.timestamp("ms", "Europe/Paris"))
    metal, day = am.array(stamps), dt.timedelta(days=1)
    moment = dt.datetime(1960, 1, 1, tzinfo=dt.timezone.utc)
    check(day + metal, pc.add(stamps, pa.scalar(day, pa.duration("ms"))))
    check(metal - moment, pc.subtract(stamps, pa.scalar(moment, stamps.type)))
    assert_same(am.array([dt.date(1970, 1, 3)]) - dt.date(1970, 1, 2), [86_400])
    check(am.array([2, None]) * day, pa.array([2 * day, None]))
    with raises("it would be rounded"):
        metal + dt.timedelta(microseconds=1)
    with raises("does not fit timestamp"):
        metal + 1
