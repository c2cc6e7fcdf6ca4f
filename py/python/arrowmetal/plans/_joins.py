"""The join methods of LazyFrame."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, get_args

from arrowmetal._common.arguments import choice, flag, integer, text, wrong
from arrowmetal._native import Expr, InvalidInputError
from arrowmetal.expressions._expr import Input, Keys, keys
from arrowmetal.expressions._query import expression
from arrowmetal.plans._plan import Plan, other_plan

if TYPE_CHECKING:
    from typing_extensions import Self

JoinKind = Literal["inner", "left", "right", "full", "semi", "anti", "cross"]
AsOfStrategy = Literal["backward", "forward", "nearest"]


class Joins(Plan):
    """A result has the left columns, then the right ones but for keys named as their partners."""

    def join(
        self,
        other: Plan,
        on: Keys | None = None,
        left_on: Keys | None = None,
        right_on: Keys | None = None,
        how: JoinKind = "inner",
        suffix: str = "_right",
        *,
        nulls_equal: bool = False,
        predicate: Input | None = None,
    ) -> Self:
        """Pairs the rows whose keys are equal. A null key matches nothing unless `nulls_equal`.

        Two rows match only if `predicate` is true of them too, as in SQL's `ON`. It reads the
        columns of both sides by their names in an inner join's result. With it, keys are optional.
        """
        step = self._handle.join(
            other_plan(other)._handle,
            choice("how", how, get_args(JoinKind)),
            _pairs(("on", "left_on", "right_on"), on, left_on, right_on),
            nulls_equal=flag("nulls_equal", nulls_equal),
            predicate=None if predicate is None else expression(predicate)._handle,
            suffix=text("suffix", suffix),
        )
        return self._then(step, other)

    def join_asof(
        self,
        other: Plan,
        on: Input | None = None,
        left_on: Input | None = None,
        right_on: Input | None = None,
        by: Keys | None = None,
        by_left: Keys | None = None,
        by_right: Keys | None = None,
        strategy: AsOfStrategy = "backward",
        tolerance: int | None = None,
        suffix: str = "_right",
    ) -> Self:
        """Every row beside the nearest of `other` with equal `by`. Neither needs to be sorted."""
        times = _pairs(("on", "left_on", "right_on"), on, left_on, right_on)
        if len(times) != 1:
            raise InvalidInputError("join_asof needs one column as on, or as left_on and right_on")
        if tolerance is not None and not 0 <= integer("tolerance", tolerance) < 2**64:
            raise wrong("tolerance", "from 0 to 2^64 - 1", tolerance)
        step = self._handle.join_asof(
            other_plan(other)._handle,
            times[0],
            _pairs(("by", "by_left", "by_right"), by, by_left, by_right),
            choice("strategy", strategy, get_args(AsOfStrategy)),
            tolerance,
            text("suffix", suffix),
        )
        return self._then(step, other)


def _pairs(
    what: tuple[str, str, str], both: object, left: object, right: object
) -> list[tuple[Expr, Expr]]:
    if both is not None:
        if left is not None or right is not None:
            raise InvalidInputError("give {}, or else {} and {}".format(*what))
        return [(key, key) for key in keys(what[0], both)]
    lefts, rights = keys(what[1], left), keys(what[2], right)
    if len(lefts) != len(rights):
        raise InvalidInputError(
            f"{what[1]} has {len(lefts)} columns and {what[2]} has {len(rights)}"
        )
    return list(zip(lefts, rights, strict=True))
