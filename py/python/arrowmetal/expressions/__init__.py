"""Builders of expressions and queries. They hold the core's, which checks and runs them.

>>> import arrowmetal as am
>>> (am.col("price") * (1 - am.col("discount"))).sexpr()
'(mul (col "price") (sub (int 1) (col "discount")))'
"""

from arrowmetal.expressions._expr import Expr, coalesce_expr, col, if_else, lit, null
from arrowmetal.expressions._query import Query, filter, project

__all__ = ["Expr", "Query", "coalesce_expr", "col", "filter", "if_else", "lit", "null", "project"]
