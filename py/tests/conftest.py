"""What holds for every test."""

import signal
import sys
from collections.abc import Iterator

import pytest

import arrowmetal as am

pytest.register_assert_rewrite("support", "parquet.check")

# A shell's background job ignores Ctrl-C, as its children would, so tests of it would never end.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_host_fallbacks(request: pytest.FixtureRequest) -> Iterator[None]:
    before = am.stats()["host_fallbacks"]
    yield
    is_expected = request.node.get_closest_marker("host_columns") is not None
    assert (am.stats()["host_fallbacks"] > before) == is_expected


@pytest.fixture(autouse=True)
def no_engine_faults() -> Iterator[None]:
    """The engine hides an exception of its own from users, by letting Polars answer."""
    yield
    faults = getattr(sys.modules.get("arrowmetal.polars_engine._faults"), "FAULTS", [])
    tracebacks = "".join(faults)
    faults.clear()
    assert not tracebacks, tracebacks


@pytest.fixture
def empty_import_cache() -> Iterator[None]:
    """A test starts with nothing cached, and may change the limit."""
    limit = am.import_cache_limit()
    am.clear_import_cache()
    yield
    am.import_cache_limit(limit)
