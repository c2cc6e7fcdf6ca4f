"""What holds for every test."""

from collections.abc import Iterator

import pytest

import arrowmetal as am

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def no_host_fallbacks() -> Iterator[None]:
    yield
    assert am.stats()["host_fallbacks"] == 0
