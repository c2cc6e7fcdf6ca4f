"""Apache Arrow compute on the GPU."""

import argparse
import sys
import time

from arrowmetal._commands.common import describe_adapter, exit_with, progress
from arrowmetal._device import device_info, precompile, settings


def _doctor() -> int:
    from arrowmetal.doctor.report import examine

    return examine()


def _show_progress(done: int, total: int) -> None:
    """Rewrites one line on a terminal, and elsewhere prints a line for each tenth."""
    line = f"{done} of {total} kernels"
    if sys.stderr.isatty():
        print("\r" + line, end="\n" if done == total else "", file=sys.stderr, flush=True)
    elif 10 * done // total > 10 * (done - 1) // total:
        progress(line)


def _precompile() -> int:
    start = time.perf_counter()
    progress(f"Compiling for {describe_adapter(device_info())}")
    kernels = precompile(_show_progress)
    seconds = time.perf_counter() - start
    print(f"{kernels} kernels are ready after {seconds:.1f} s, in {settings()['cache_dir']}")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m arrowmetal", description=__doc__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    doctor = "test this machine's GPU, and print a report for a bug; exits with 1 on a failure"
    compile_ahead = "compile every kernel now, so that no query waits for the compiler"
    for name, run, summary in [
        ("doctor", _doctor, doctor),
        ("precompile", _precompile, compile_ahead),
    ]:
        commands.add_parser(name, help=summary, description=summary).set_defaults(run=run)
    status: int = parser.parse_args().run()
    return status


if __name__ == "__main__":
    exit_with(main)
