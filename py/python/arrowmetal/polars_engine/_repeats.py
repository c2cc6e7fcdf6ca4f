"""A cache of plans that ran wholly on the GPU, kept without their frames for a repeated query.

Translation sees a plan only through calls of `Plan`'s methods, which are recorded as questions and
answers. Another plan that gives the same answers has the same translation, and in the same state
it gets the same decision.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl

from arrowmetal import _native
from arrowmetal.polars_engine._answers import UnrepeatableError, plain
from arrowmetal.polars_engine._ir import POLARS_FAILURES, Plan, Question
from arrowmetal.polars_engine._job import Job
from arrowmetal.polars_engine.placement import _rules, _samples
from arrowmetal.polars_engine.placement._cost_comparison import Decision
from arrowmetal.polars_engine.placement._policy import Policy
from arrowmetal.polars_engine.placement._timings import TIMINGS

_MAX_REMEMBERED, _MAX_TEXT = 256, 100_000
_NO_FRAME = pl.DataFrame()


class Repeat(NamedTuple):
    answers: list[tuple[Question, object]]
    scans: dict[str, int]
    """The node of each table."""
    job: Job
    """Over empty frames."""
    state: object
    decision: Decision


REPEATS: dict[object, Repeat] = {}


def clear_group_estimates() -> None:
    """Forgets what samples have shown of the columns, and how long Polars took over each query."""
    _samples.forget()
    TIMINGS.clear()
    REPEATS.clear()


def _key(plan: Plan, policy: Policy) -> object:
    """Only finds a candidate, since the plan's text leaves out much that matters."""
    return hash(plan.text), plan.root.input_rows, policy.settings


def _comparable(answer: Any) -> object:
    """A type that is no part of an expression compares as it is, and a schema in its order."""
    if isinstance(answer, dict):
        return [*answer.items()]
    return answer if isinstance(answer, pl.DataType) else plain(answer)


def _state(job: Job, policy: Policy) -> object:
    columns = [(column.fingerprint, column.is_resident) for column in job.inputs]
    return columns, _rules.in_force() if policy.is_measured else None


def remember(plan: Plan, policy: Policy, job: Job, decision: Decision) -> None:
    """Called before the job runs, in the state in which its placement was decided."""
    if (
        job.files
        or len(job.json) > _MAX_TEXT
        or not all(column.table.is_users for column in job.inputs)
    ):
        return
    if len(REPEATS) >= _MAX_REMEMBERED:
        REPEATS.clear()
    nodes = {id(node.frame): at for at, node in plan.nodes.items() if node.kind == "DataFrameScan"}
    scans = {column.table.name: nodes[id(column.table.frame)] for column in job.inputs}
    with suppress(UnrepeatableError, *POLARS_FAILURES):
        answers = [(question, _comparable(answer)) for question, answer in plan.asked.items()]
        empty = job.on(dict.fromkeys(scans, _NO_FRAME))
        REPEATS[_key(plan, policy)] = Repeat(answers, scans, empty, _state(job, policy), decision)


def recall(plan: Plan, policy: Policy) -> tuple[Job, Decision] | None:
    known = REPEATS.get(_key(plan, policy)) if REPEATS else None
    if known is None or known.decision.free > (_native.memory() or (0, 0))[1]:
        return None
    with suppress(UnrepeatableError, *POLARS_FAILURES):
        # A question only makes sense if all the answers before it are the same.
        if all(_comparable(plan.ask(*question)) == answer for question, answer in known.answers):
            job = known.job.on({name: plan.nodes[at].frame for name, at in known.scans.items()})
            if _state(job, policy) == known.state:
                return job, known.decision
    return None


def forget(plan: Plan, policy: Policy) -> None:
    REPEATS.pop(_key(plan, policy), None)
