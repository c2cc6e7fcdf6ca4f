"""The examples and links of README.md and docs/. R's run in r-pkg/tests/testthat/test-docs.R."""

import ast
import re
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest

import arrowmetal as am
from arrowmetal import _native
from support import python

ROOT = Path(__file__).parents[2]
PATHS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = {path.name: path.read_text(encoding="utf-8") for path in PATHS}
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RAN = "-- a block ran --"
OUTPUT = re.compile(r"\n\n```text\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# The parts of a report that depend on the machine or on the release of Polars.
VARYING = re.compile(r"ran in [\d,.]+ ms|[\d,]+-row crossover|\(polars .*\)")
# Other versions number their nodes and draw their frames in other ways.
PRINTS_AS_SHOWN = pl.__version__.startswith("2.2.")


def blocks(language, pages=PAGES):
    found = (block for page in pages for block in BLOCK.finditer(PAGES[page]))
    return [block for block in found if block[1] == language]


def asserting(line):
    """`code  # value` asserts the repr of `code`. A comment that is no expression is prose."""
    code, _, comment = line.partition("  # ")
    try:
        ast.parse(comment, mode="eval")
    except SyntaxError:
        return line
    return f"_shown = repr({code}); assert _shown == {comment!r}, _shown"


@pytest.mark.parametrize("page", PAGES)
def test_every_block_is_of_a_known_kind(page):
    known = ["python", "json", "lisp", "rust", "sh", "text", *(["r"] if page == "r.md" else [])]
    assert 2 * sum(len(blocks(language, [page])) for language in known) == PAGES[page].count("```")


@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in PAGES[page]])
def test_python_examples(page, tmp_path, monkeypatch):
    lines = []
    for block in blocks("python", [page]):
        # A traceback then has the page's line numbers.
        lines += [""] * (PAGES[page].count("\n", 0, block.start(2)) - len(lines))
        lines += [*map(asserting, block[2].splitlines()), f"print({RAN!r})"]
    script = tmp_path / f"{page}.py"
    script.write_text("\n".join(lines), encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    done = python(script)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(RAN) == PAGES[page].count("```python")
    for block, printed in zip(blocks("python", [page]), done.stdout.split(RAN), strict=False):
        shown = OUTPUT.match(PAGES[page], block.end())
        if shown and PRINTS_AS_SHOWN:
            assert VARYING.sub("", printed).strip() == VARYING.sub("", shown[1]).strip()


def test_rust_examples_are_excerpts_of_doctests():
    sources = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("src/**/*.rs"))
    # The lines that rustdoc shows.
    documented = "\n".join(re.findall(r"(?m)^ *//[/!](?! # ) ?(.*)$", sources))
    for block in blocks("rust"):
        assert block[2] in documented


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)$", BLOCK.sub("", path.read_text(encoding="utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", PATHS, ids=PAGES)
def test_links_resolve(path):
    for link in re.findall(r"\]\((?!https:)([^)\s]+)\)", BLOCK.sub("", PAGES[path.name])):
        file, _, anchor = link.partition("#")
        linked = path.parent / file if file else path
        assert linked.exists(), link
        assert not anchor or anchor in anchors(linked), link


def test_the_json_plans():
    def run(example, **columns):
        source = _native.Source("sales", [(name, pa.array(rows)) for name, rows in columns.items()])
        result = _native.Plan.from_json(example[2]).run([source], True)
        return {name: am.MetalArray(column).to_arrow().to_pylist() for name, column in result}

    group_by, join = blocks("json")
    sold = run(group_by, shop=[7, 3, 7, 7], units=[1, 2, 3, -4])
    assert sold == {"shop": [3, 7], "sold": [2, 1 + 3], "sales": [1, 2]}
    earlier = run(join, shop=[7, 3, 7], day=[1, 2, 3])
    assert earlier == {"shop": [7, 3, 7], "day": [1, 2, 3], "day_right": [None, None, 1]}


def test_the_query_text():
    [example] = blocks("lisp")
    price, discount = Decimal("2.50"), Decimal("0.04")
    rows = {
        "shipped": [date(1998, 9, 1), date(1998, 9, 2)],
        "price": [price] * 2,
        "discount": [discount] * 2,
    }
    assert am.query(rows, example[2]) == price * (1 - discount)
