"""The device: its settings and description, running totals, batches and profiles."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypedDict, cast

from arrowmetal import _native
from arrowmetal._common.arguments import flag, instance, integer, text, wrong


class OverrideStatus(TypedDict):
    """Whether a hand-written MSL kernel stands in for its WGSL twin, and why."""

    name: str
    in_use: bool
    reason: str


class DeviceInfo(TypedDict):
    """What `device_info` returns."""

    name: str
    backend: str
    software: bool
    unified_memory: bool
    native_f64: bool
    max_binding: int
    profile: str
    overrides: list[OverrideStatus]


class Settings(TypedDict):
    """What `settings` returns. None means that nothing narrows the choice or lowers the limit."""

    backend: str | None
    adapter_name: str | None
    memory_limit: int | None
    max_binding: int | None
    profile: str
    zero_copy: bool
    overrides: str
    jit: str
    cache_dir: Path | None


def configure(
    *,
    backend: str | None = None,
    adapter_name: str | None = None,
    memory_limit: int | None = None,
    max_binding: int | None = None,
    profile: str | None = None,
    zero_copy: bool | None = None,
    overrides: str | None = None,
    jit: str | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
) -> None:
    """Gives this process settings that win over its environment. None leaves a setting as it is.

    Call it before anything uses the GPU: once the device is open, a different value is an error.
    """
    arguments: list[tuple[str, object, Callable[[str, object], object]]] = [
        ("backend", backend, text),
        ("adapter_name", adapter_name, text),
        ("memory_limit", memory_limit, integer),
        ("max_binding", max_binding, integer),
        ("profile", profile, text),
        ("zero_copy", zero_copy, _on_or_off),
        ("overrides", overrides, text),
        ("jit", jit, text),
        ("cache_dir", cache_dir, _folder),
    ]
    _native.configure(
        {name: str(check(name, value)) for name, value, check in arguments if value is not None}
    )


def _on_or_off(name: str, value: object) -> str:
    return "on" if flag(name, value) else "off"


def _folder(name: str, value: object) -> str:
    return instance(name, os.fspath(value) if isinstance(value, os.PathLike) else value, str)


def settings() -> Settings:
    """The settings that the device was opened with, or else would be. Does not open the device."""
    return cast(Settings, _native.settings())


def version() -> str:
    """The library's version."""
    return _native.version()


def device_info() -> DeviceInfo:
    """The adapter in use and what it offers. Opens the device."""
    return cast(DeviceInfo, _native.device_info())


def device_name() -> str:
    """The name of the adapter in use. Opens the device."""
    return device_info()["name"]


def precompile(progress: Callable[[int, int], object] | None = None) -> int:
    """Compiles every kernel that a query can need, for this process and all later ones.

    Returns the number of kernels. `progress` is called with how many are done, and of how many.
    Without this call, the first processes that use the GPU compile them in the background.
    """
    if progress is not None and not callable(progress):
        raise wrong("progress", "a function or None", progress)
    return _native.precompile(progress or (lambda done, total: None))


def stats() -> dict[str, float]:
    """The process's running totals of work, transfers and memory. Does not open the device.

    All are integers but `compile_seconds`.
    """
    return _native.stats()


@contextmanager
def batch() -> Iterator[None]:
    """Queues this thread's kernels, and submits them on exit or when a result is read.

    Batches nest. An error that only the GPU can find, such as an index out of range, is raised by
    the next read or by the outermost exit.
    """
    guard = _native.Batch()
    try:
        yield
    except BaseException:
        with suppress(_native.ArrowMetalError):  # The block's own exception came first.
            guard.finish()
        raise
    guard.finish()


class KernelTiming(NamedTuple):
    """The GPU time of all dispatches of one kernel."""

    kernel: str
    dispatches: int
    seconds: float


@dataclass
class Profile:
    """The kernels that a `with profile()` block ran, slowest first. Filled when the block ends."""

    kernels: list[KernelTiming] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        """The GPU time of all kernels."""
        return sum(timing.seconds for timing in self.kernels)

    def __str__(self) -> str:
        total = KernelTiming("total", sum(t.dispatches for t in self.kernels), self.seconds)
        return "\n".join(
            f"{seconds * 1e3:10.3f} ms {dispatches:6} x  {kernel}"
            for kernel, dispatches, seconds in [*self.kernels, total]
        )


@contextmanager
def profile() -> Iterator[Profile]:
    """Times each kernel that any thread runs during the block. One profile runs at a time."""
    profiler = _native.Profiler()
    result = Profile()
    try:
        yield result
    finally:
        timings = map(KernelTiming._make, profiler.finish())
        result.kernels = sorted(timings, key=lambda timing: -timing.seconds)
