"""Readies the GPU on another thread, while Polars is answering."""

import os
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from arrowmetal import _import_cache
from arrowmetal._device import device_info
from arrowmetal._native import ArrowMetalError, DeviceError
from arrowmetal.polars_engine._faults import note_fault
from arrowmetal.polars_engine._ir import POLARS_FAILURES
from arrowmetal.polars_engine._job import Job

# Pinned columns are uploaded once they have been queried this often. Later attempts back off
# exponentially by this factor, so that one which does not help soon stops competing with Polars.
_PATIENCE = 3
_MAX_REMEMBERED = 4_096


class Warmup:
    def __init__(self) -> None:
        self.renew_thread()
        self._compiled: set[object] = set()
        self._failures: dict[object, str] = {}
        self._mishaps: set[object] = set()
        self._sightings: Counter[object] = Counter()
        self._tries: Counter[object] = Counter()
        self._known = (self._compiled, self._failures, self._mishaps, self._sightings, self._tries)

    def renew_thread(self) -> None:
        """The program's exit waits for it, since a driver may crash if it is cut off."""
        self._lock, self._thread = threading.Lock(), ThreadPoolExecutor(1, "arrowmetal-warmup")
        self._task: Future[None] | None = None

    def is_compiled(self, job: Job) -> bool:
        return job.shape in self._compiled

    def failure(self, job: Job) -> str | None:
        """Why the same plan stopped on the same columns."""
        return self._failures.get(_query(job)) if self._failures else None

    def note_run(self, job: Job, failure: ArrowMetalError | None = None) -> None:
        for known in self._known:
            if len(known) > _MAX_REMEMBERED:
                known.clear()
        if failure is None:
            self._compiled.add(job.shape)
        elif isinstance(failure, DeviceError) and _query(job) not in self._mishaps:
            # A device error may not be this query's fault, so it gets one more try.
            self._mishaps.add(_query(job))
        else:
            self._failures[_query(job)] = str(failure)

    def is_due(self, job: Job, needs_columns: bool) -> bool:
        """Counts a query that would win after a `run`, and says whether its turn has come."""
        columns = frozenset(column.fingerprint for column in job.inputs if column.is_pinned)
        key = (columns, _import_cache.clearings) if needs_columns else job.shape
        self._sightings[key] += 1
        is_due: bool = self._sightings[key] >= _PATIENCE ** (self._tries[key] + needs_columns)
        self._tries[key] += is_due
        return is_due

    def run(self, job: Job) -> None:
        try:
            if not device_info()["software"]:
                job.compute()
                job.make_resident()
                self.note_run(job)
        except ArrowMetalError as error:
            self.note_run(job, error)

    def begin(self, is_due: Callable[[], bool], task: Callable[[], None]) -> None:
        """Starts `task` on the other thread. `is_due` is only asked if that thread is free."""
        # A program that is exiting can start nothing.
        with self._lock, suppress(RuntimeError):
            if (self._task is None or self._task.done()) and is_due():
                self._task = self._thread.submit(_guarded, task)

    def wait(self) -> None:
        """Waits for the work that the engine has started in the background."""
        if task := self._task:
            task.result()

    def clear(self) -> None:
        self.wait()
        for known in self._known:
            known.clear()


def _guarded(task: Callable[[], None]) -> None:
    try:
        task()
    except POLARS_FAILURES as error:
        note_fault(error)


def _query(job: Job) -> object:
    columns = (column.fingerprint for column in job.inputs if column.table.is_users)
    return job.json, job.rows, *columns, *(tuple(table.paths) for table in job.files)


WARMUP = Warmup()
os.register_at_fork(after_in_child=WARMUP.renew_thread)
