"""Builders of query plans. They hold the core's, which checks, optimizes and runs them.

>>> import arrowmetal as am
>>> sales = am.scan({"shop": [7, 3, 7], "units": [1, 2, 3]})
>>> sales.group_by("shop").agg(am.agg.sum("units")).collect().to_pydict()
{'shop': [3, 7], 'units': [2, 4]}
"""

from arrowmetal.plans import agg
from arrowmetal.plans._frame import LazyFrame, LazyGroupBy, concat, scan

__all__ = ["LazyFrame", "LazyGroupBy", "agg", "concat", "scan"]
