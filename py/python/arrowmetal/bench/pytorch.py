"""PyTorch as the kernels' peer, where it is installed and has a GPU."""

import importlib.util
from functools import cache

from arrowmetal._commands.common import progress
from arrowmetal.bench.kernels import KernelCase, Values
from arrowmetal.bench.results import Timing
from arrowmetal.bench.timing import time_warmed


@cache
def _gpu() -> str | None:
    if importlib.util.find_spec("torch") is None:
        return None
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else None


def time_pytorch(case: KernelCase, columns: list[Values], runs: int) -> tuple[str, Timing] | None:
    """The peer's name and time, or None if it cannot run the case on a GPU."""
    gpu = _gpu()
    if gpu is None:
        return None
    import torch

    backend = getattr(torch, gpu)

    def work() -> object:
        result = case.torch(*tensors)
        backend.synchronize()
        return result

    try:
        tensors = [torch.tensor(column, device=gpu) for column in columns]
        if case.transfer:
            host = tensors[0].cpu()
            tensors.append(host.pin_memory() if gpu == "cuda" else host)
        return f"PyTorch {torch.__version__}, {gpu}", time_warmed(work, runs)[0]
    except (RuntimeError, TypeError) as error:  # Metal has no Float64, for one.
        progress(f"    PyTorch cannot run this: {error}")
        return None
    finally:
        backend.empty_cache()
