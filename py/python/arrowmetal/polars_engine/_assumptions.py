"""What Polars' traverser does not show, and the translation takes to be absent.

A test for it runs Polars' optimizer again. So it runs on another thread, and is waited for only
when an answer depends on it.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from threading import Event
from typing import Any, NamedTuple

from arrowmetal import _native
from arrowmetal.polars_engine import _versions

# A run may begin before the tests have ended if it takes at most this multiple of the optimizer's
# time. Waiting adds little to a longer one, and wasting it would cost more.
_MAX_SPECULATION = 10
_MAX_HANDOVER_SECONDS = 0.5e-3


class Hidden(NamedTuple):
    is_in: Callable[[Any], bool]
    reason: str


VALIDATION = Hidden(_versions.validates_a_join, "Polars may have to validate the keys of a join")
NANOSECONDS = Hidden(_versions.has_nanoseconds, "Polars does not show the nanoseconds of a literal")


class RefutedError(Exception):
    """The plan has something that its translation took to be absent. The message is the reason."""


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """A forked child needs new ones."""
    return ThreadPoolExecutor(thread_name_prefix="arrowmetal-assumptions")


class Assumptions:
    """Those about one native LazyFrame, whose optimizer took `optimizer_seconds`."""

    def __init__(self, lazy: Any, optimizer_seconds: float = 0) -> None:
        self._lazy, self._optimizer_seconds = lazy, optimizer_seconds
        self._found: dict[Hidden, bool] = {}
        self._pending: dict[Hidden, Future[bool] | None] = {}

    def rules_out(self, hidden: Hidden) -> bool:
        """False only once `confirm` has found it."""
        if hidden not in self._found and hidden not in self._pending:
            self._pending[hidden] = self._begin(hidden)
        return not self._found.get(hidden)

    def _begin(self, hidden: Hidden) -> Future[bool] | None:
        """While the device is closed, few plans are taken, and those have time to test."""
        if not _native.memory():
            return None
        has_begun = Event()

        def test(lazy: Any) -> bool:
            has_begun.set()
            return hidden.is_in(lazy)

        try:
            future = _workers(os.getpid()).submit(test, self._lazy)
        except RuntimeError:  # The interpreter is exiting, or can start no thread.
            return None
        # The worker needs the GIL until it has called Polars, and translation would keep it.
        has_begun.wait(_MAX_HANDOVER_SECONDS)
        return future

    def can_overlap(self, seconds: float) -> bool:
        """Whether to begin a run of this length, and confirm after it."""
        is_testing = any(test and test.running() for test in self._pending.values())
        return is_testing and seconds <= _MAX_SPECULATION * self._optimizer_seconds

    def confirm(self) -> None:
        """Waits for the tests, and raises `RefutedError` if one finds what it looks for."""
        pending, self._pending = self._pending, {}
        self._found |= dict.fromkeys(pending, True)  # In case a test fails.
        for hidden, test in pending.items():
            if test is None or test.cancel():
                self._found[hidden] = hidden.is_in(self._lazy)
            else:
                self._found[hidden] = test.result()
        for hidden in pending:
            if self._found[hidden]:
                raise RefutedError(hidden.reason)
