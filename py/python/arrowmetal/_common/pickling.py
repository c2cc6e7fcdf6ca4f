"""Pickles name their functions in `arrowmetal._pickles`, wherever those are defined."""

from collections.abc import Callable
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., object])


def pickled_as(name: str) -> Callable[[F], F]:
    """Stored pickles depend on the name and on the function's arguments, which never change."""

    def rename(function: F) -> F:
        function.__module__, function.__qualname__ = "arrowmetal._pickles", name
        return function

    return rename
