"""What a run is asked for, and what it finds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias, TypeVar

from arrowmetal import ArrowMetalError, Profile

State: TypeAlias = Literal["script", "collect", "first", "cold", "resident"]
"""`collect` is the part of a script's time that is spent in that call."""
Table: TypeAlias = Literal["queries", "variants", "expressions", "kernels"] | State


class _Named(Protocol):
    @property
    def name(self) -> str: ...


_Case = TypeVar("_Case", bound=_Named)


def matching(cases: Sequence[_Case], pattern: str) -> list[_Case]:
    if found := [case for case in cases if re.search(pattern, case.name)]:
        return found
    names = "; ".join(dict.fromkeys(case.name for case in cases))
    raise ArrowMetalError(f"no case matches {pattern!r}. The cases are: {names}")


@dataclass(frozen=True)
class Settings:
    rows: int
    """Of the largest table."""
    runs: int
    peers: bool
    """Whether to time the peers and check the answers."""
    profile: bool


@dataclass(frozen=True)
class Timing:
    """Medians over `runs`. CPU time counts every thread of the process."""

    seconds: float
    cpu_seconds: float
    runs: int


@dataclass(frozen=True)
class Metric:
    """A figure that is derived from timings, such as a ratio or a rate."""

    value: float
    unit: str


@dataclass
class Result:
    """One case. A failed one has its `error`, and whatever was measured before it."""

    case: str
    table: Table
    ours: dict[State, Timing] = field(default_factory=dict)
    place: str | None = None
    """Where the engine ran it."""
    reason: str | None = None
    """The first for leaving any of it to Polars."""
    peer_name: str | None = None
    peer: Timing | None = None
    metric: Metric | None = None
    checked: bool = False
    error: str | None = None
    profile: Profile | None = None

    def speedup(self, state: State) -> float | None:
        """The peer's time over ours."""
        if self.peer is None or state not in self.ours:
            return None
        return self.peer.seconds / self.ours[state].seconds
