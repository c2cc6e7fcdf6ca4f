"""Runs queries as a user's script would. It is also the program of each new process.

That program is started by its path, so that only the side that uses arrowmetal imports it.
"""

import importlib
import pickle
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl


def build(query: str | tuple[str, float], tables: Mapping[str, pl.LazyFrame]) -> pl.LazyFrame:
    """`query` is SQL, or the name of a TPC-H query with the scale factor."""
    if isinstance(query, str):
        return pl.SQLContext(tables, eager=False).execute(query)
    queries = importlib.import_module(f"{__package__ or ''}.tpch_queries".lstrip(".")).QUERIES
    built: pl.LazyFrame = queries[query[0]](tables, query[1])
    return built


def scans(paths: Mapping[str, Path]) -> dict[str, pl.LazyFrame]:
    return {name: pl.scan_parquet(path) for name, path in paths.items()}


def make_engine(options: Mapping[str, Any] | None) -> Any:
    """Without `options`, Polars' own."""
    if options is None:
        return "auto"
    import arrowmetal as am

    return am.MetalEngine(**options)


def collect(query: pl.LazyFrame, engine: Any) -> dict[str, Any]:
    """The `answer` or the error's text, the times, and the engine's `report`."""
    answer: pl.DataFrame | str
    wall, cpu = time.perf_counter(), time.process_time()
    try:
        answer = query.collect(engine=engine)
    except Exception as error:
        answer = f"{type(error).__name__}: {error}".splitlines()[0]
    times = time.perf_counter() - wall, time.process_time() - cpu
    return {"answer": answer, "times": times, "report": getattr(engine, "last_report", None)}


def main(exchange: Path) -> None:
    """Replaces the job in this file by its runs, and then the seconds that writing those took."""
    paths, queries, options = pickle.loads(exchange.read_bytes())
    engine, tables = make_engine(options), scans(paths)
    runs = [collect(build(query, tables), engine) for query in queries]
    start = time.perf_counter()
    with exchange.open("wb") as file:
        pickle.dump(runs, file)
        pickle.dump(time.perf_counter() - start, file)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
