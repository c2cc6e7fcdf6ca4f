"""TPC-H and TPC-DS, on the generator's Parquet files."""

import re
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

import polars as pl

from arrowmetal import ArrowMetalError
from arrowmetal._commands.common import require
from arrowmetal.bench.checks import WrongAnswer, check_rows, expect
from arrowmetal.bench.suites.run import Case, Hold, Suite
from arrowmetal.bench.suites.script import build, scans
from arrowmetal.bench.suites.tpch_queries import QUERIES

TABLES = {
    "tpch": "region nation supplier customer part partsupp orders lineitem",
    "tpcds": """call_center catalog_page catalog_returns catalog_sales customer customer_address
        customer_demographics date_dim household_demographics income_band inventory item promotion
        reason ship_mode store store_returns store_sales time_dim warehouse web_page web_returns
        web_sales web_site""",
}


def suite(
    name: str, scale: float, paths: dict[str, Path], folder: Path | None, in_memory: bool
) -> Suite:
    """The queries are those in the .sql files of `folder`, if there is one."""
    queries: dict[str, str] | dict[str, tuple[str, float]]
    if folder:
        texts = sorted(folder.glob("*.sql"), key=lambda path: (len(path.name), path.name))
        queries = {path.stem.upper(): path.read_text() for path in texts}
        if not queries:
            raise ArrowMetalError(f"{folder} has no .sql files")
    else:
        queries = _tpcds_texts() if name == "tpcds" else {key: (key, scale) for key in QUERIES}
    frames = cache(lambda: {table: pl.read_parquet(path) for table, path in paths.items()})

    def lazy(query: str | tuple[str, float], hold: Hold) -> pl.LazyFrame:
        if in_memory:
            return build(query, {table: hold(frame) for table, frame in frames().items()})
        return build(query, scans(paths))

    cases = []
    for key, query in queries.items():
        check = partial(_check_sql, query, paths) if isinstance(query, str) else check_rows
        cases.append(Case(key, partial(lazy, query), check, query))
    rows = max(scan.select(pl.len()).collect().item() for scan in scans(paths).values())
    return Suite(rows, cases, None if in_memory else paths)


def _tpcds_texts() -> dict[str, str]:
    require("duckdb", "duckdb_extension_tpcds")
    import duckdb

    folder = files("duckdb_extension_tpcds") / "extensions" / f"v{duckdb.__version__}"
    try:
        connection = duckdb.connect()
        connection.load_extension(str(folder / "tpcds.duckdb_extension"))
    except duckdb.Error as error:
        raise ArrowMetalError(f"the TPC-DS texts need DuckDB of their version: {error}") from None
    return {f"Q{number}": sql for number, sql in connection.sql("from tpcds_queries()").fetchall()}


def _check_sql(sql: str, paths: dict[str, Path], ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    """A final ORDER BY leaves open the order of rows that tie, and which of them a LIMIT keeps."""
    try:
        check_rows(ours, theirs)
    except WrongAnswer:
        ending = re.fullmatch(r"(.*order\s+by\s.*?)(limit\s+\d+)?[\s;]*", sql, re.I | re.S)
        if ending is None or ours.schema != theirs.schema:
            raise
        ordered, limit, tables = ending[1], ending[2] or "", scans(paths)
        every_row = build(ordered, tables).collect()
        # The sort's keys are among the columns that stay the same however ties are broken.
        ties = [", ".join(f"{at + 1} {way}" for at in range(ours.width)) for way in ("ASC", "DESC")]
        up, down = (build(f"{ordered}, {tie} {limit}", tables).collect() for tie in ties)
        keys = [name for name in up.columns if _rounded(up[[name]]).equals(_rounded(down[[name]]))]
        expect(ours.height == theirs.height, f"there are {theirs.height} rows")
        check_rows(ours[keys], theirs[keys])
        found, possible = (_numbered(_rounded(frame)) for frame in (ours, every_row))
        expect(found.is_in(possible.implode()).all(), "each row is one of Polars' rows")


def _rounded(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.selectors.float().round_sig_figs(8))


def _numbered(frame: pl.DataFrame) -> pl.Series:
    """A hash of each row, which differs between its repetitions."""
    rows = frame.hash_rows().to_frame("row")
    return rows.with_columns(repeat=pl.int_range(pl.len()).over("row")).hash_rows()


def with_floats(path: Path) -> Path:
    """A copy of the file in which decimals are Float64."""
    copy, unfinished = (path.with_suffix(suffix) for suffix in (".float.parquet", ".unfinished"))
    if not copy.exists():
        floats = pl.scan_parquet(path).with_columns(pl.selectors.decimal().cast(pl.Float64))
        floats.sink_parquet(unfinished, compression="zstd" if "zstd" in path.name else "snappy")
        unfinished.replace(copy)
    return copy
