"""Whole-column aggregates."""

import datetime
import math
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import arrowmetal as am
from support import DECIMAL, INTEGERS, LAYOUTS, ROWS, check, column, over, plain


@over([*INTEGERS, DECIMAL, pa.bool_()])
def test_sum_and_mean(dtype: pa.DataType) -> None:
    source = column(dtype)
    values = source.drop_null().to_pylist()
    metal = am.array(source)
    assert metal.sum() == pc.sum(source).as_py()
    assert metal.mean() == pytest.approx(float(sum(values)) / len(values), rel=1e-15)


@over([pa.int8(), pa.uint64(), pa.float32()])
def test_product(dtype: pa.DataType) -> None:
    source = pa.array([3, None, 127, *[5, 7] * 4, *[1] * ROWS], dtype)
    assert am.array(source).product() == pc.product(source).as_py()
    assert am.array(source[1:2]).product() is None


@over([pa.int8(), pa.uint64(), pa.float64()])
@pytest.mark.parametrize("how", ["cumulative_sum", "cumulative_min", "cumulative_max"])
def test_scans(dtype: pa.DataType, how: str) -> None:
    # Whole floats add exactly, in whatever order.
    source = column(dtype if pa.types.is_integer(dtype) else pa.int32()).cast(dtype)
    start = {"start": source.drop_null()[0]} if how != "cumulative_sum" else {}
    check(getattr(am.array(source), how)(), getattr(pc, how)(source, skip_nulls=True, **start))


def test_float_sum_is_exact() -> None:
    rng = random.Random(1)
    values = [math.ldexp(rng.uniform(-1, 1), rng.randint(-900, 900)) for _ in range(ROWS // 2)]
    values = [*values, 0.1, 1e-30, *(-value for value in values)]
    assert am.array(values).sum() == math.fsum(values)
    assert am.array(values).mean() == math.fsum(values) / len(values)


def test_nan_propagates_through_sum_but_not_min_or_max() -> None:
    metal = am.array([1.0, math.nan, -2.0])
    assert math.isnan(metal.sum())
    assert metal.min_max() == (-2.0, 1.0)
    assert am.array([math.nan]).min() is None


@over(LAYOUTS)
def test_selecting_aggregates(dtype: pa.DataType) -> None:
    source = column(dtype)
    metal, valid = am.array(source), plain(source).drop_null()
    extremes = (pc.min(valid).as_py(), pc.max(valid).as_py())
    assert (metal.min(), metal.max()) == metal.min_max() == extremes
    assert repr((metal.first(), metal.last())) == repr((valid[0].as_py(), valid[-1].as_py()))
    assert metal.count() == len(valid)


@pytest.mark.parametrize("values", [[], [None], [True, None], [False], [None, False, True]])
def test_any_and_all(values: list[bool | None]) -> None:
    source = pa.array(values, pa.bool_())
    metal = am.array(source)
    assert (metal.any(), metal.all()) == (pc.any(source).as_py(), pc.all(source).as_py())


@pytest.mark.parametrize("rows", [0, 5])
@pytest.mark.parametrize("how", ["sum", "mean", "min", "max", "first", "last"])
def test_no_values_give_none(rows: int, how: str) -> None:
    assert getattr(am.array(pa.nulls(rows, pa.int64())), how)() is None


def test_results_are_python_scalars() -> None:
    assert repr(am.array([Decimal("1.10"), Decimal("2.20")]).sum()) == "Decimal('3.30')"
    assert am.array([datetime.timedelta(1)] * 2).sum() == datetime.timedelta(2)


def test_a_value_beyond_datetime_stays_a_pyarrow_scalar() -> None:
    source = pa.array([2**60], pa.timestamp("s"))
    assert am.array(source).max() == source[0]
    least = pa.array([-(2**63)], pa.timestamp("ns"))  # NaT to pandas.
    assert am.array(least).min() == least[0]
