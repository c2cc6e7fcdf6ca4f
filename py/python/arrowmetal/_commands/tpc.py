"""Generates TPC-H and TPC-DS tables with tpcgen-cli."""

import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from arrowmetal._commands.common import progress
from arrowmetal._native import ArrowMetalError

_GENERATOR = "tpcgen-cli"
DATA_DIR = Path(tempfile.gettempdir(), "arrowmetal-tpch")


def table_file(
    name: str, scale_factor: float, data_dir: Path, suite: str = "tpch", zstd: bool = False
) -> Path:
    """The table's Parquet file in `data_dir`, generated if it is not there yet."""
    path = data_dir / f"{suite}-{name}-sf{scale_factor:g}{'-zstd' * zstd}.parquet"
    if path.exists():
        return path
    # An environment that is not activated has its scripts beside its interpreter, off the PATH.
    beside_python = shutil.which(_GENERATOR, path=sysconfig.get_path("scripts"))
    generator = beside_python or shutil.which(_GENERATOR)
    if generator is None:
        raise ArrowMetalError(f"generating {name} needs {_GENERATOR}: pip install {_GENERATOR}")

    progress(f"Generating {path} ...")
    data_dir.mkdir(parents=True, exist_ok=True)
    # The file gets its name only when it is whole, so an interrupted run leaves no damaged cache.
    with tempfile.TemporaryDirectory(dir=data_dir) as scratch:
        command = [generator, suite, "parquet", f"--scale-factor={scale_factor}"]
        command += [f"--tables={name}", f"--output-dir={scratch}"]
        command += ["--compression=" + ("ZSTD(1)" if zstd else "SNAPPY")]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise ArrowMetalError(f"{_GENERATOR} failed: {done.stderr or done.returncode}")
        Path(scratch, f"{name}.parquet").replace(path)
    return path
