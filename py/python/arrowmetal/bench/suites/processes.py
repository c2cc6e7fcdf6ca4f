"""New processes, each of which finds the precompiled kernels on disk and nothing else."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from arrowmetal import ArrowMetalError
from arrowmetal.bench.results import Timing
from arrowmetal.bench.suites import script

# Where arrowmetal, NVIDIA's driver and Mesa keep what they have compiled or learned.
_CACHES = ("ARROWMETAL_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR")
_PREPARE = """import arrowmetal as am
if not am.device_info()["software"]: am.precompile()"""


def _python(*arguments: str | Path, caches: Path | None = None) -> str:
    settings = os.environ | dict.fromkeys(_CACHES if caches else (), str(caches))
    done = subprocess.run([sys.executable, *arguments], env=settings, stdout=subprocess.PIPE)
    if done.returncode:
        raise ArrowMetalError(f"a new process ended with status {done.returncode}")
    return done.stdout.decode()


def is_software() -> bool:
    """Another process asks, since a device opens sooner while this one holds it open."""
    return "True" in _python("-c", "import arrowmetal as am; print(am.device_info()['software'])")


def precompile(kernels: Path) -> None:
    kernels.mkdir(parents=True, exist_ok=True)
    _python("-c", _PREPARE, caches=kernels)


def run(job: object, kernels: Path) -> tuple[Timing, list[dict[str, Any]]]:
    """The time of the whole process, less that of handing its runs over, and those runs."""
    with tempfile.TemporaryDirectory() as scratch:
        exchange, caches = Path(scratch, "job"), shutil.copytree(kernels, Path(scratch, "caches"))
        exchange.write_bytes(pickle.dumps(job))
        wall, cpu = time.perf_counter(), sum(os.times()[2:4])
        _python(script.__file__, exchange, caches=caches)
        wall, cpu = time.perf_counter() - wall, sum(os.times()[2:4]) - cpu
        with exchange.open("rb") as file:
            runs, handing_over = pickle.load(file), pickle.load(file)
    return Timing(wall - handing_over, cpu, 1), runs
