"""Assertions about where a Polars query runs. `plugin` sends a whole suite through the engine."""

import polars as pl
from polars.testing import assert_frame_equal

from arrowmetal.polars_engine import MetalEngine, MetalPlanReport

__all__ = ["assert_declined", "assert_runs_on_gpu"]


def assert_runs_on_gpu(
    lf: pl.LazyFrame, *, check_row_order: bool = True, rel_tol: float = 0, abs_tol: float = 0
) -> MetalPlanReport:
    """All of `lf` runs on the GPU and gives Polars' frame: bit for bit, but for the tolerances."""
    report = _compared(lf, check_row_order, rel_tol, abs_tol, raise_on_fail=True)
    if not report.ran_on_metal:
        raise AssertionError(f"the plan has nothing to compute:\n{report}")
    return report


def assert_declined(
    lf: pl.LazyFrame, reason: str, *, check_row_order: bool = True
) -> MetalPlanReport:
    """Some of `lf` stays with Polars for a reason that contains `reason`. The frame is right."""
    report = _compared(lf, check_row_order, 0, 0, raise_on_fail=False)
    if not any(reason in fallback for fallback in report.fallbacks):
        raise AssertionError(f"nothing was declined for {reason!r}:\n{report}")
    return report


def _compared(
    lf: pl.LazyFrame, is_ordered: bool, rel_tol: float, abs_tol: float, raise_on_fail: bool
) -> MetalPlanReport:
    engine = MetalEngine(shapes="all", min_rows=0, raise_on_fail=raise_on_fail)
    # The streaming engine rounds some floats by where its pieces happen to end.
    theirs = lf.collect(engine="in-memory")
    try:
        ours = lf.collect(engine=engine)
    except pl.exceptions.ComputeError as error:
        raise AssertionError(str(error)) from error
    if not is_ordered and ours.schema == theirs.schema:
        ours, theirs = _sorted(ours), _sorted(theirs)
    is_exact = not rel_tol and not abs_tol
    assert_frame_equal(ours, theirs, check_exact=is_exact, rel_tol=rel_tol, abs_tol=abs_tol)
    for mine, other in zip(ours, theirs, strict=True):
        if is_exact and mine.dtype.is_float() and not _signs(mine).equals(_signs(other)):
            raise AssertionError(f"a zero in column {mine.name!r} has the other sign")
    assert engine.last_report is not None
    return engine.last_report


def _signs(floats: pl.Series) -> pl.Series:
    """Whether each is -0.0, which equals 0.0."""
    return (floats == 0) & (1 / floats < 0)


def _sorted(frame: pl.DataFrame) -> pl.DataFrame:
    keys = [column for column in frame if column.dtype != pl.Null]
    keys += [_signs(column) for column in frame if column.dtype.is_float()]
    if not keys or frame.height <= 1:
        return frame
    # Not as literals, which Polars may format, and then panics at a time that it cannot print.
    named = pl.DataFrame({str(at): key for at, key in enumerate(keys)})
    return frame[named.with_row_index().sort(named.columns)["index"]]
