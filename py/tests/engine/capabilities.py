"""The table of docs/supported.md.

`POLARS_MAX_THREADS=2 python -m engine.capabilities` in py/tests rewrites it. Whether Polars refuses
a query can depend on its number of threads.
"""

import re
from pathlib import Path

import polars as pl

from arrowmetal import MetalEngine
from engine.frames import ENUM, Variant
from engine.grid import query
from engine.shapes import SHAPES

PAGE = Path(__file__).parents[3] / "docs/supported.md"
POLARS = "2.2."

_TYPES = {"Int": pl.Int32, "Float": pl.Float64, "Dec": pl.Decimal(15, 2), "Bool": pl.Boolean}
_TYPES |= {"Str": pl.String, "Cat": pl.Categorical(), "Enum": ENUM, "Date": pl.Date}
_TYPES |= {"Datetime": pl.Datetime("ms"), "Dur": pl.Duration("ms"), "List": pl.List(pl.Int32)}


def _cell(shape, dtype):
    engine = MetalEngine(shapes="all", min_rows=0)
    try:
        lf = query(shape, dtype, Variant(7, "some", "plain"))
        lf.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, TypeError):
        return ""
    engine.explain(lf)
    return "P" if engine.last_report.fallbacks else "✓"


def table():
    rows = {}
    for shape in SHAPES:
        # These only vary a shape that has a row.
        if not re.search(" by groups$| over$|may fail| of (floats|decimals)$|^decimal", shape.name):
            cells = tuple(_cell(shape, dtype) for dtype in _TYPES.values())
            rows.setdefault(shape.family, {}).setdefault(cells, []).append(shape.name)
    lines = [["Plan", *_TYPES], ["---", *[":-:"] * len(_TYPES)]]
    for family, names_by_cells in rows.items():
        lines.append([f"**{family}**", *[""] * len(_TYPES)])
        lines += [
            [re.sub(r"([|*])", r"\\\1", "; ".join(names)), *cells]
            for cells, names in names_by_cells.items()
        ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


if __name__ == "__main__":
    PAGE.write_text(re.sub(r"(?m)^\| Plan \|.*\n(\|.*\n)*", lambda _: table(), PAGE.read_text()))
