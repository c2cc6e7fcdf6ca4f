"""Compares our answers with Polars'. Each check is a few vectorised passes."""

import math

import polars as pl
from polars.testing import assert_frame_equal

from arrowmetal import ArrowMetalError

# Polars adds floats in an order of its own, which moves a sum by far less than this.
_TOLERANCE = 1e-9


class WrongAnswer(ArrowMetalError):
    """arrowmetal and its peer disagree."""


def expect(holds: object, claim: str) -> None:
    if not holds:
        raise WrongAnswer(f"wrong answer: expected that {claim}")


def check_equal(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    _check_shape(ours, theirs)
    for mine, other in zip(ours.get_columns(), theirs.get_columns(), strict=True):
        expect(mine.equals(other, check_dtypes=True), f"column {mine.name!r} equals Polars'")


def check_close(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    """Two frames that each hold one float sum."""
    _check_shape(ours, theirs)
    agree = math.isclose(ours.item() or 0, theirs.item(), rel_tol=_TOLERANCE)
    expect(agree, f"the sum is Polars' {theirs.item()}, not {ours.item()}")


def check_rows(ours: pl.DataFrame, theirs: pl.DataFrame, in_order: bool = True) -> None:
    """The same types and rows, whose floats may be rounded in another way."""
    if not in_order and ours.schema == theirs.schema:
        # One narrow key sorts far sooner than many.
        floats = pl.selectors.float()
        others = [pl.struct(~floats).hash()] if ours.select(~floats).width else []
        ours, theirs = (frame.sort(*others, floats) for frame in (ours, theirs))
    try:
        assert_frame_equal(ours, theirs, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE**2)
    except AssertionError as error:
        raise WrongAnswer(f"wrong answer: {error}") from None


def check_sorted(ours: pl.DataFrame, theirs: pl.DataFrame, by: list[str]) -> None:
    """The keys match row for row, and the frames hold the same rows. Polars leaves ties open."""
    _check_shape(ours, theirs)
    check_equal(ours.select(by), theirs.select(by))
    if ours.width > len(by):
        expect(ours.hash_rows().sum() == theirs.hash_rows().sum(), "the rows are Polars' rows")


def check_groups(ours: pl.DataFrame, theirs: pl.DataFrame, keys: int, scale: float = 0.0) -> None:
    """The same groups in any order. The first `keys` columns identify a group.

    `scale` is the size of the values summed, for sums that can cancel to much less than that.
    """
    _check_shape(ours, theirs)
    names = ours.columns
    ours, theirs = (_by_key(frame, keys) for frame in (ours, theirs))
    check_equal(ours[:, :keys], theirs[:, :keys])
    for index in range(keys, ours.width):
        mine, other = ours.to_series(index), theirs.to_series(index)
        agree = mine.eq_missing(other)
        if mine.dtype.is_float():
            agree |= mine.is_close(other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE * scale)
        if mine.has_nulls():  # The sum of a group without values is null here, and 0 in Polars.
            agree |= mine.is_null() & (other == 0)
        expect(agree.fill_null(False).all(), f"column {names[index]!r} equals Polars'")


def _check_shape(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    expect(ours.shape == theirs.shape, f"the shape is {theirs.shape}, not {ours.shape}")
    expect(ours.columns == theirs.columns, f"the columns are {theirs.columns}, not {ours.columns}")


def _by_key(frame: pl.DataFrame, keys: int) -> pl.DataFrame:
    # Polars reads some names as patterns, so the columns get plain ones.
    plain = pl.DataFrame({f"#{i}": series for i, series in enumerate(frame.get_columns())})
    return plain.sort(plain.columns[:keys])
