"""Polars expressions that run on the GPU. Importing this module adds `.arrowmetal` to `pl.Expr`.

>>> import polars as pl
>>> import arrowmetal.polars_plugin
>>> pl.DataFrame({"v": [3, 1, 2]}).select(pl.col("v").arrowmetal.sum()).item()
6
"""

import ctypes
import functools
import os
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Literal, TypeAlias

import polars as pl
from polars.plugins import register_plugin_function

from arrowmetal import _native
from arrowmetal._common.arguments import failing_as, flag, row_limit, text, wrong
from arrowmetal._interop.scalars import exact_digits, unwrap
from arrowmetal._native import ArrowMetalError

__all__ = ["ExprMethods", "available", "plugin_path"]

_Number: TypeAlias = int | float | Decimal | Fraction
_Column: TypeAlias = pl.Expr | pl.Series | str
# The flag that tells Polars how many rows a function returns.
_Shape: TypeAlias = Literal["returns_scalar", "changes_length", "is_elementwise"]

_LOCATION = "ARROWMETAL_POLARS_PLUGIN"


def plugin_path() -> Path | None:
    """The library that Polars loads, or None if there is none that holds the plugin.

    It is the package's extension module, unless ARROWMETAL_POLARS_PLUGIN names another library
    or its folder.
    """
    location = Path(os.environ.get(_LOCATION) or _native.__file__)
    candidates = sorted(location.iterdir()) if location.is_dir() else [location]
    libraries = (p.resolve() for p in candidates if p.suffix in (".so", ".dylib") and p.is_file())
    return next(filter(_holds_plugin, libraries), None)


def available() -> bool:
    """Whether the expressions can be used. This does not open the device."""
    return plugin_path() is not None


@functools.cache
def _holds_plugin(library: Path) -> bool:
    """Polars panics on a library that lacks a symbol it looks for."""
    try:
        return hasattr(ctypes.CDLL(str(library)), "_polars_plugin_group_by_sum")
    except OSError:
        return False


def _unavailable() -> ArrowMetalError:
    reason = "this build leaves out the cargo feature polars-plugin"
    if location := os.environ.get(_LOCATION):
        reason = f"{_LOCATION} is {location!r}, where no library holds it"
    return ArrowMetalError(f"the Polars expression plugin is not available: {reason}")


def _call(name: str, shape: _Shape, *columns: pl.Expr, **arguments: object) -> pl.Expr:
    path = plugin_path()
    if path is None:
        raise _unavailable()
    return register_plugin_function(
        plugin_path=path,
        function_name=name,
        args=columns,
        kwargs={"name": name, **arguments},
        returns_scalar=shape == "returns_scalar",
        changes_length=shape == "changes_length",
        is_elementwise=shape == "is_elementwise",
    )


def _column(name: str, value: object) -> pl.Expr:
    if isinstance(value, str):
        return pl.col(value)
    if isinstance(value, pl.Series):
        return pl.lit(value)
    if not isinstance(value, pl.Expr):
        raise wrong(name, "a Polars expression, a Series or a column's name", value)
    return value


def _scalar(value: object) -> dict[str, object]:
    """A number as the plugin takes it."""
    with failing_as(f"value cannot be a {type(value).__name__}"):
        value = unwrap(value)
        # The shortest digits of a float with a fraction fit each type as the float does.
        if isinstance(value, float) and not value.is_integer():
            return {"text": repr(float(value))}
        return {"text": exact_digits(value)}


class ExprMethods:
    """Each expression uploads its input, runs on the GPU, and keeps the input's name.

    "Numeric" means the integers of up to 64 bits, Float32 and Float64. A dtype that an expression
    does not take raises Polars' ComputeError when the query is planned.
    """

    def __init__(self, expr: pl.Expr) -> None:
        self._expr = expr

    def sum(self) -> pl.Expr:
        """The sum, or null without values. Integers widen to 64 bits; floats round once."""
        return _call("sum", "returns_scalar", self._expr)

    def filter_sum(self, predicate: _Column) -> pl.Expr:
        """The `sum` of the rows where `predicate` is true."""
        return _call("filter_sum", "returns_scalar", self._expr, _column("predicate", predicate))

    def min(self) -> pl.Expr:
        """The smallest value, ignoring NaN, or null without one."""
        return _call("min", "returns_scalar", self._expr)

    def max(self) -> pl.Expr:
        """The largest value, ignoring NaN, or null without one."""
        return _call("max", "returns_scalar", self._expr)

    def mean(self) -> pl.Expr:
        """The exact sum divided by the count, as Float64, or null without values."""
        return _call("mean", "returns_scalar", self._expr)

    def top_k(self, k: int, *, largest: bool = True) -> pl.Expr:
        """The `k` largest values, largest first. NaNs and then nulls come after every number."""
        k, largest = row_limit("k", k), flag("largest", largest)
        return _call("top_k", "changes_length", self._expr, k=k, largest=largest)

    def bottom_k(self, k: int) -> pl.Expr:
        """The `k` smallest values, smallest first."""
        return self.top_k(k, largest=False)

    def hash64(self) -> pl.Expr:
        """A UInt64 that is the same for equal values. It is not Polars' hash."""
        return _call("hash64", "is_elementwise", self._expr)

    def contains(self, pattern: str) -> pl.Expr:
        """Whether each string holds this literal text."""
        return _call("contains", "is_elementwise", self._expr, pattern=text("pattern", pattern))

    def starts_with(self, pattern: str) -> pl.Expr:
        """Whether each string begins with this literal text."""
        return _call("starts_with", "is_elementwise", self._expr, pattern=text("pattern", pattern))

    def ends_with(self, pattern: str) -> pl.Expr:
        """Whether each string ends with this literal text."""
        return _call("ends_with", "is_elementwise", self._expr, pattern=text("pattern", pattern))

    def upper(self) -> pl.Expr:
        """Upper case, by Unicode's one-to-one mapping."""
        return _call("upper", "is_elementwise", self._expr)

    def lower(self) -> pl.Expr:
        """Lower case, by Unicode's one-to-one mapping."""
        return _call("lower", "is_elementwise", self._expr)

    def add(self, value: _Number) -> pl.Expr:
        """Each row plus `value`, which must fit the dtype. Integers wrap."""
        return _call("add", "is_elementwise", self._expr, **_scalar(value))

    def sub(self, value: _Number) -> pl.Expr:
        """Each row minus `value`, which must fit the dtype. Integers wrap."""
        return _call("sub", "is_elementwise", self._expr, **_scalar(value))

    def mul(self, value: _Number) -> pl.Expr:
        """Each row times `value`, which must fit the dtype. Integers wrap."""
        return _call("mul", "is_elementwise", self._expr, **_scalar(value))

    def truediv(self, value: _Number) -> pl.Expr:
        """Each row over `value`, in the same dtype: integers truncate, and over 0 give 0."""
        return _call("truediv", "is_elementwise", self._expr, **_scalar(value))

    div = truediv

    def group_by_sum(self, values: _Column) -> pl.Expr:
        """A Struct of `key` and `sum` for each distinct value of this expression, null included."""
        return _call("group_by_sum", "changes_length", self._expr, _column("values", values))

    def device(self) -> pl.Expr:
        """The library's version and the adapter's name, as one String."""
        # Only the name matters, and a Boolean crosses to the plugin whatever the input's dtype.
        return _call("device", "returns_scalar", self._expr.is_null())


# A property, as in the bridge: Polars' own registration leaves a reference cycle on the instance.
pl.Expr.arrowmetal = property(ExprMethods)  # type: ignore[attr-defined]
