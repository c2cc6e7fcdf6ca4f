"""Every shape on each of its dtypes, with each null pattern and size."""

import random
import tempfile
from functools import cache

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from arrowmetal import MetalEngine
from arrowmetal.testing import assert_declined, assert_runs_on_gpu
from engine.frames import LAYOUTS, NULLS, SIZES, Variant, frame
from engine.shapes import SHAPES

_MAX_OTHER_ROWS = 50
_FOLDER = tempfile.TemporaryDirectory()


def _from_parquet(dtype):
    """The columns of these types have bounds, and may be narrow, when they are read from a file."""
    has_bounds = dtype in (pl.Int32, pl.Int64, pl.Date, pl.Datetime, pl.Duration, pl.Decimal)
    return [Variant(1_000, "some", "parquet")] * has_bounds


@cache
def _table(dtype, variant, seed=0):
    path = f"{_FOLDER.name}/{abs(hash((str(dtype), variant, seed)))}.parquet"
    frame(dtype, variant, seed).write_parquet(path, row_group_size=400)
    return pl.scan_parquet(path)


def cases(shape, dtype):
    """The layouts take turns, from a start that differs between shapes and dtypes."""
    start = random.Random(f"{shape.name} {dtype}").randrange(len(LAYOUTS))
    return [
        Variant(rows, nulls, LAYOUTS[(start + i + j) % len(LAYOUTS)])
        for i, rows in enumerate(SIZES)
        for j, nulls in enumerate(NULLS)
    ] + _from_parquet(dtype)


def whole():
    return [(shape, dtype, cases(shape, dtype)) for shape in SHAPES for dtype in shape.dtypes]


def share(seed, count):
    """So many shapes, each on one dtype: at 1,000 rows with some nulls, and in one other case."""
    rng, chosen = random.Random(seed), []
    for shape in rng.sample(SHAPES, min(count, len(SHAPES))):
        dtype = rng.choice(shape.dtypes)
        variants = cases(shape, dtype)
        usual = next(each for each in variants if each[:2] == (1_000, "some"))
        chosen.append((shape, dtype, [usual, rng.choice(variants), *_from_parquet(dtype)]))
    return chosen


def query(shape, dtype, variant):
    other = variant._replace(rows=min(variant.rows, _MAX_OTHER_ROWS))
    if variant.layout == "parquet":
        return shape.plan(_table(dtype, variant), _table(dtype, other, seed=1))
    return shape.plan(frame(dtype, variant).lazy(), frame(dtype, other, seed=1).lazy())


def _tolerances(shape, dtype, variant):
    unit = 2.0**-24 if dtype == pl.Float32 else 2.0**-53
    if shape.name == "/" and variant.rows > 1 and 1 in frame(dtype, variant)["a"].chunk_lengths():
        # Polars divides a chunk of one row by a scalar, and multiplies others by the reciprocal.
        return {"rel_tol": 2 * unit}
    if shape.bound in ("sum", "mean"):
        size = frame(dtype, variant)["x"].cast(pl.Float64).abs().sum()
        factor = max(variant.rows - 1, 0) if shape.bound == "sum" else 1
        return {"abs_tol": 2 * factor * unit * size}
    if shape.bound == "correlation":
        # Products of either sign cancel, so the error follows the sizes of the values.
        size = frame(dtype, variant).unpivot(["x", "y"])["value"].cast(pl.Float64).abs().max()
        return {"rel_tol": 4 * unit, "abs_tol": 1e-12 * max(1, size or 0) ** 2}
    return {
        "rel_tol": {"statistic": max(1e-12, 4 * unit), "function": 4 * unit, None: 0}[shape.bound]
    }


def _stays_with_this_polars(shape, dtype):
    name = shape.name
    if name.startswith("corr") or (name.startswith("shift with a fill") and dtype.is_decimal()):
        return pl.__version__.startswith(("1.", "2.0.", "2.1."))
    return pl.__version__.startswith("1.") and (
        name == "std, var by groups"
        or (name.startswith("cum_sum of decimals") and dtype.precision != 38)
        or (name == "is_in" and dtype == pl.UInt64)
    )


def check(shape, dtype, variant):
    lf = query(shape, dtype, variant)
    try:
        schema = lf.collect(engine="in-memory").schema
    except pl.exceptions.InvalidOperationError:
        if "may fail" not in shape.name:
            raise
        with pytest.raises(pl.exceptions.InvalidOperationError):
            lf.collect(engine=MetalEngine(shapes="all", min_rows=0, raise_on_fail=True))
        return
    if _stays_with_this_polars(shape, dtype):
        # Its own two engines may disagree here.
        engine = MetalEngine(shapes="all", min_rows=0)
        assert_frame_equal(lf.collect(engine=engine), lf.collect(), check_row_order=False)
        assert "is not translated" in engine.last_report.fallbacks[0]
    elif schema != lf.collect_schema() and not pl.__version__.startswith("2.2"):
        # Polars promised other types than it gave, so the plan cannot be trusted.
        assert_declined(lf, "Polars' names and types")
    else:
        tolerances = _tolerances(shape, dtype, variant)
        assert_runs_on_gpu(lf, check_row_order=shape.is_ordered, **tolerances)
