"""The `first` state: a case's first call in a new process, device start included."""

import dataclasses
import json
import subprocess
import sys

from arrowmetal import ArrowMetalError
from arrowmetal._command import exit_with
from arrowmetal.bench.queries import query_cases
from arrowmetal.bench.results import Settings, Timing
from arrowmetal.bench.timing import time_runs

# A new process costs seconds, so one group-by and one sort stand for the rest.
FIRST_CASES = ("sum by 1,000 keys", "sort f")


def time_first(name: str, settings: Settings) -> Timing:
    request = json.dumps([name, dataclasses.asdict(settings)])
    done = subprocess.run([sys.executable, "-m", __name__, request], capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise ArrowMetalError(f"in a new process: {cause}")
    return Timing(**json.loads(done.stdout))


def _child() -> int:
    name, fields = json.loads(sys.argv[1])
    settings = Settings(**fields)
    case = next(case for case in query_cases(settings.rows) if case.name == name)
    frame = case.frame()
    timing, answer = time_runs(lambda: case.cold(frame), 1)
    if settings.peers:
        case.check(answer, case.polars(frame).collect())
    print(json.dumps(dataclasses.asdict(timing)))
    return 0


if __name__ == "__main__":
    exit_with(_child)
