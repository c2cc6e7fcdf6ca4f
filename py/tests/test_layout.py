"""The package's parts import one way: each only those on the layers beneath it."""

import ast
from pathlib import Path

import arrowmetal

ROOT = Path(arrowmetal.__file__).parent
LAYERS = [
    "_native",
    "_common",
    "_device _interop",
    "_commands expressions",
    "columns",
    "plans",
    "parquet",
    "polars_bridge polars_engine polars_plugin",
    "__init__ _pickles",
    "bench doctor testing",
    "demo",
    "__main__",
]
LAYER = {part: number for number, parts in enumerate(LAYERS) for part in parts.split()}


def imported_parts(path):
    """Those of all its import statements, within functions and for type checking too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for alias in node.names:
                package, *rest = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if package == "arrowmetal":
                    yield rest[0] if rest and rest[0] in LAYER else "__init__"


def test_imports_point_down():
    upward = []
    for path in ROOT.rglob("*.py"):
        part = path.relative_to(ROOT).parts[0].removesuffix(".py")
        layer, others = LAYER[part], set(imported_parts(path)) - {part}
        upward += [f"{path} imports {other}" for other in others if LAYER[other] >= layer]
    assert not upward
