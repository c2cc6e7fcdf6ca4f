"""From Polars' nodes to the plans of docs/plans.md, with one handler for each node and function."""

from arrowmetal._native import ArrowMetalError
from arrowmetal.polars_engine._faults import note_fault
from arrowmetal.polars_engine._ir import POLARS_FAILURES, DeclinedError, Node, Plan, check_fields
from arrowmetal.polars_engine.translate import (  # noqa: F401
    _functions,
    _grouping,
    _joins,
    _projections,
    _scans,
    _stacking,
)
from arrowmetal.polars_engine.translate._aggregates import FAMILIES
from arrowmetal.polars_engine.translate._relation import NODES, Context, Relation
from arrowmetal.polars_engine.translate._scope import ELEMENTWISE

__all__ = ["CLASSES", "ELEMENTWISE", "Relation", "Translation"]

CLASSES = (
    "rowwise",
    *(
        f"{how}:{family}"
        for how in ("aggregate", "group_by", "group_by_multi")
        for family in FAMILIES
    ),
    *(f"join:{kind}" for kind in _joins.KINDS),
    *("sort", "top_k", "distinct", "window"),
)
# The nodes whose columns are their input's, which have been checked.
_KEEPING_TYPES = ("SimpleProjection", "Filter", "Sort", "Slice", "Cache", "Distinct")


class Translation:
    """Every node that translates together with all those beneath it, and why the others do not."""

    def __init__(self, plan: Plan) -> None:
        self.context = Context(plan)
        self.relations: dict[Node, Relation] = {}
        self.reasons: dict[Node, str] = {}
        seen, waiting = set(), [plan.root]
        while waiting:
            node = waiting[-1]
            if unseen := [child for child in node.inputs if child not in seen]:
                waiting += unseen
            elif waiting.pop() not in seen:
                seen.add(node)
                self._translate(node)

    def _translate(self, node: Node) -> None:
        try:
            if node.kind not in NODES:
                raise DeclinedError("This node is not translated")
            if node.kind != "PythonScan":
                check_fields(node.view)
            inputs = [self.relations[child] for child in node.inputs if child in self.relations]
            if len(inputs) == len(node.inputs):
                relation = NODES[node.kind](self.context, node, *inputs)
                relation.step.check()
                self.relations[node] = self._checked(node, relation)
        except DeclinedError as reason:
            self.reasons[node] = str(reason)
        except ArrowMetalError as error:
            self.reasons[node] = f"The GPU refuses it: {error}"
        except RecursionError:
            self.reasons[node] = "An expression is nested too deeply"
        except POLARS_FAILURES as error:
            self.reasons[node] = note_fault(error)

    def _checked(self, node: Node, relation: Relation) -> Relation:
        """Polars does not check the frame that replaces a node."""
        if not node.inputs or node.kind in _KEEPING_TYPES:
            return relation
        schema, columns = self.context.plan.schema(node), relation.columns
        if schema != {name: term.dtype for name, term in columns.items()}:
            raise DeclinedError("Its translation does not have Polars' names and types")
        return relation._replace(columns={name: columns[name] for name in schema})
