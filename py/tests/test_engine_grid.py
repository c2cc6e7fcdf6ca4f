"""The engine equals Polars on a seeded share of the grid, or all of it with ARROWMETAL_GRID=all."""

import os

import polars as pl
import pytest

from engine import capabilities, grid
from support import importing_tests, output_of

_SHAPES = os.environ.get("ARROWMETAL_GRID", "80")
# Each version of Polars and each profile meets other cases.
_SEED = f"{pl.__version__} {os.environ.get('ARROWMETAL_PROFILE')}"
_CHOSEN = grid.whole() if _SHAPES == "all" else grid.share(_SEED, int(_SHAPES))


@pytest.mark.parametrize(
    ("shape", "dtype", "variants"),
    _CHOSEN,
    ids=[f"{shape.name}-{str(dtype)[:45]}" for shape, dtype, _ in _CHOSEN],
)
def test_equals_polars(shape, dtype, variants):
    for variant in variants:
        print(variant)
        grid.check(shape, dtype, variant)


@pytest.mark.skipif(not pl.__version__.startswith(capabilities.POLARS), reason="another Polars")
def test_the_manual_has_the_table_that_the_engine_gives():
    code = "from engine import capabilities; print(capabilities.table(), end='')"
    rows = output_of(code, POLARS_MAX_THREADS="2", PYTHONUTF8="1", **importing_tests())
    page = capabilities.PAGE.read_text().splitlines()
    assert page[page.index(rows[0]) :][: len(rows)] == rows
