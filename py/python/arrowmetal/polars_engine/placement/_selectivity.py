"""Estimates a filter's selectivity by having Polars evaluate its predicate on a sample."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from arrowmetal.polars_engine._ir import DeclinedError, Plan
from arrowmetal.polars_engine._tables import Input
from arrowmetal.polars_engine._versions import function_data
from arrowmetal.polars_engine.placement._file_samples import PLACES
from arrowmetal.polars_engine.placement._planning_budget import PlanningBudget
from arrowmetal.polars_engine.placement._samples import Range, Unknown, found, sample, share_of

if TYPE_CHECKING:
    from arrowmetal.polars_engine.translate._term import Term

_FIRST_ROWS, _MAX_ROWS, _ROUGH = 1_024, 16_384, 2
_SECONDS, _ROW_SECONDS = 0.45e-3, 0.25e-6
_MAX_NODES = 200
_ANY_SELECTIVITY = Range(0, 0.5, 1)
_OPERATORS = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtEq": operator.le,
    "Gt": operator.gt,
    "GtEq": operator.ge,
    "And": operator.and_,
    "LogicalAnd": operator.and_,
    "Or": operator.or_,
    "LogicalOr": operator.or_,
    "Plus": operator.add,
    "Minus": operator.sub,
    "Multiply": operator.mul,
    "TrueDivide": operator.truediv,
    "Modulus": operator.mod,
}
_FUNCTIONS: dict[str, Any] = {
    "BooleanFunction.Not": pl.Expr.not_,
    "BooleanFunction.IsNull": pl.Expr.is_null,
    "BooleanFunction.IsNotNull": pl.Expr.is_not_null,
    "BooleanFunction.IsBetween": pl.Expr.is_between,
    "BooleanFunction.IsIn": lambda x, items, _: x.is_in(items),
    "StringFunction.StartsWith": lambda x, text: x.str.starts_with(text),
    "StringFunction.EndsWith": lambda x, text: x.str.ends_with(text),
    "StringFunction.Contains": lambda x, text, plain, _: x.str.contains(text, literal=plain),
    "StringFunction.Slice": lambda x, offset, length: x.str.slice(offset, length),
    "TemporalFunction.Year": lambda x: x.dt.year(),
}


class Formula(NamedTuple):
    """One of Polars' expressions, the columns that it can read, and its translation."""

    node: int
    columns: dict[str, Term]
    text: object


class Predicate:
    """A filter's predicate, rebuilt as a Polars expression over its source columns."""

    def __init__(self, plan: Plan, formula: Formula, computed: dict[object, Formula]) -> None:
        """`computed` has the formula of each computed column, by that column's text."""
        self._plan, self._formula, self._computed = plan, formula, computed
        self._read: dict[Input, str] = {}
        self._texts = [formula.text]
        self._nodes = 0

    def found(
        self, what: str, size: int, budget: PlanningBudget, find: Callable[[pl.Series], Range]
    ) -> Range | None:
        """`find` is given the predicate's value in each row of a sample."""

        def sampled() -> Range:
            drawn = [sample(column.series, size).alias(name) for column, name in self._read.items()]
            try:
                return find(pl.DataFrame(drawn).select(self._expression).to_series())
            except pl.exceptions.PolarsError:
                return _ANY_SELECTIVITY

        if self._expression is None:
            return None
        seconds = _SECONDS + _ROW_SECONDS * size
        return found((what, size, *self._texts), list(self._read), budget, seconds, sampled)

    @property
    def rows(self) -> int:
        return next(iter(self._read)).rows

    @cached_property
    def _expression(self) -> pl.Expr | None:
        try:
            expr: pl.Expr = self._rebuilt(self._formula.node, self._formula.columns)
        except (DeclinedError, pl.exceptions.PolarsError):
            return None
        return expr if len({column.table for column in self._read}) == 1 else None

    def _rebuilt(self, node: int, columns: dict[str, Term]) -> Any:
        view, rebuilt = self._plan.expression(node), partial(self._rebuilt, columns=columns)
        self._nodes += 1
        match type(view).__name__ if self._nodes <= _MAX_NODES else None:
            case "Column" if origin := columns[view.name].origin:
                return pl.col(self._read.setdefault(origin, str(len(self._read))))
            case "Column" if formula := self._computed.get(columns[view.name].expr):
                self._texts.append(formula.text)
                return self._rebuilt(formula.node, formula.columns)
            case "Literal" if not isinstance(view.value, pl._plr.PySeries):
                return pl.lit(view.value, None if view.dtype == pl.Unknown else view.dtype)
            case "Cast":
                return rebuilt(view.expr).cast(view.dtype, strict=False)
            case "BinaryExpr" if apply := _OPERATORS.get(str(view.op).removeprefix("Operator.")):
                return apply(rebuilt(view.left), rebuilt(view.right))
            case "Function" if apply := _FUNCTIONS.get(str(function_data(view)[0])):
                return apply(*map(rebuilt, view.input), *function_data(view)[1:])
        raise DeclinedError("The predicate is not rebuilt")


class Selectivity(Unknown):
    """It stays anywhere from 0 to 1 for a predicate that cannot be rebuilt."""

    def __init__(self, predicate: Predicate) -> None:
        super().__init__(*_ANY_SELECTIVITY)
        self._predicate = predicate
        self._size: int | None = _FIRST_ROWS

    def narrow(self, budget: PlanningBudget) -> bool:
        size, self._size = self._size, None
        bounds = size and self._predicate.found("selectivity", size, budget, self._of_sample)
        if size and bounds:
            self.low, self.likely, self.high = bounds
            # A sample that keeps few rows tells little of how many there are.
            is_rough = _ROUGH * self.low < self.high < 1
            self._size = 4 * size if is_rough and size < _MAX_ROWS else None
        return bool(bounds)

    def _of_sample(self, kept: pl.Series) -> Range:
        if len(kept) == self._predicate.rows:
            return Range(*[int(kept.sum()) / max(1, len(kept))] * 3)
        return share_of(int(kept.sum()), len(kept))


class Scattered(Unknown):
    """1 if a scan's predicate keeps rows all over its files, so that Polars can skip little."""

    def __init__(self, predicate: Predicate) -> None:
        super().__init__(0, 1, 1)
        self._predicate: Predicate | None = predicate

    def narrow(self, budget: PlanningBudget) -> bool:
        def find(kept: pl.Series) -> Range:
            length = max(1, len(kept) // PLACES)
            return Range(all(kept.slice(at * length, length).any() for at in range(PLACES)), 1, 1)

        predicate, self._predicate = self._predicate, None
        bounds = predicate and predicate.found("scattered", _FIRST_ROWS, budget, find)
        self.low = bounds.low if bounds else self.low
        return bool(bounds)
