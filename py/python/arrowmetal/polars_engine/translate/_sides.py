"""The inputs of a join."""

from dataclasses import dataclass
from typing import Any

from arrowmetal._native import Expr, Plan
from arrowmetal.polars_engine._ir import Node
from arrowmetal.polars_engine.translate._relation import Context, Relation, exportable, whole
from arrowmetal.polars_engine.translate._term import ROW_NUMBER, Term


@dataclass
class Side:
    """An input under names that the other input cannot have, even if it is the same frame."""

    step: Plan
    columns: dict[str, Term]
    keys: list[Term]
    key_names: list[str | None]
    """The frame's columns that are keys, as they stand or cast to their partners' types."""
    number: Expr | None
    """The column of its rows' numbers, if it is numbered."""


def side(
    context: Context, relation: Relation, source: Node, on: list[Any], is_numbered: bool
) -> Side:
    scope = context.scope(relation, source)
    keys = [whole(scope.term(expr.node), "A key") for expr in on]
    views = [context.plan.expression(expr.node) for expr in on]
    views = [context.plan.expression(v.expr) if type(v).__name__ == "Cast" else v for v in views]
    values = [*(term.expr for term in relation.columns.values()), *map(exportable, keys)]
    values += [ROW_NUMBER] if is_numbered or not values else []
    plan, new = context.names.renamed(scope.rows.above(relation.step), values)
    return Side(
        plan,
        {name: Term(new[term.expr], term.dtype) for name, term in relation.columns.items()},
        [Term(new[exportable(key)], key.dtype) for key in keys],
        [view.name if type(view).__name__ == "Column" else None for view in views],
        new.get(ROW_NUMBER),
    )
