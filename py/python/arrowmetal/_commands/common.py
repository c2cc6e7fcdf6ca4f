"""What the package's command-line programs share."""

import argparse
import importlib.util
import math
import sys
from collections.abc import Callable
from typing import NoReturn, TypeVar

from arrowmetal._device import DeviceInfo
from arrowmetal._native import ArrowMetalError

N = TypeVar("N", int, float)


def require(*modules: str) -> None:
    """Fails unless these modules of the `bench` extra are installed."""
    missing = [module for module in modules if importlib.util.find_spec(module) is None]
    if missing:
        raise ArrowMetalError(f"this needs {' and '.join(missing)}: pip install './py[bench]'")


def positive(kind: Callable[[str], N]) -> Callable[[str], N]:
    """An argparse type for finite numbers above zero."""

    def number(text: str) -> N:
        value = kind(text)
        if not 0 < value < math.inf:
            raise argparse.ArgumentTypeError(f"must be above zero, not {text}")
        return value

    return number


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def describe_adapter(info: DeviceInfo) -> str:
    software = ", software: its timings say nothing about a GPU" if info["software"] else ""
    return f"{info['name']} ({info['backend']}, {info['profile']} profile{software})"


def exit_with(main: Callable[[], int]) -> NoReturn:
    """Exits with the status of `main`, or with one line that names what went wrong."""
    try:
        sys.exit(main())
    except (ArrowMetalError, OSError) as error:
        sys.exit("error: " + " ".join(str(error).split()))
