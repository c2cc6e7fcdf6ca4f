"""DuckDB as an oracle for plans, and a way to make a test's plans stream."""

import duckdb
import numpy as np
import pyarrow as pa

from support import importing_tests, output_of

SMALLEST_LIMIT = 1 << 20


def integers(rng: np.random.Generator, below: int, rows: int) -> pa.Array:
    """A tenth of them are null."""
    return pa.array(rng.integers(0, below, rows), mask=rng.random(rows) < 0.1)


def assert_same_as_sql(actual: pa.Table, query: str, **tables: pa.Table) -> None:
    """The same names, and the same values in the same order."""
    connection = duckdb.connect(config={"threads": 1})
    for name, table in tables.items():
        connection.register(name, table)
    expected = pa.table(connection.sql(query))
    assert actual.column_names == expected.column_names
    for name in expected.column_names:
        wanted = expected[name].cast(actual[name].type).to_pylist()
        assert actual[name].to_pylist() == wanted, f"{name} of {query}"


def run_in_small_segments(module: str, call: str) -> None:
    """Makes a call of a test module in a process where 512 rows count as many."""
    output_of(
        f"import {module}; {module}.{call}", ARROWMETAL_MAX_BINDING="131072", **importing_tests()
    )


def run_streamed(module: str, call: str) -> None:
    """Makes a call of a test module in a process whose tables do not fit the device."""
    [peak] = output_of(
        f"import arrowmetal, {module}; {module}.{call}\n"
        "print(arrowmetal.stats()['peak_device_bytes'])",
        ARROWMETAL_MEMORY_LIMIT=str(SMALLEST_LIMIT),
        ARROWMETAL_MAX_BINDING="",
        **importing_tests(),
    )
    assert 0 < int(peak) <= SMALLEST_LIMIT
