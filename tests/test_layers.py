"""Imports run one way, down the table in doc/architecture.rst."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import sklearn_ssom

ROOT = Path(sklearn_ssom.__file__).parent
MANUAL = Path(__file__).parents[1] / "doc" / "architecture.rst"


def depths():
    """The row of each part. A row of the table runs on while its first cell ends in a comma."""
    rule, table = re.search(r"^(=+)  =+\n(.*?)^=", MANUAL.read_text("utf-8"), re.M | re.S).groups()
    cells = "\n".join(line[: len(rule)].strip() for line in table.splitlines())
    rows = ["``__init__``", *cells.replace(",\n", ", ").splitlines()]
    return {part: depth for depth, row in enumerate(rows) for part in re.findall(r"\w+", row)}


def imported_names(path):
    """The full name of all that a file imports, inside functions too."""
    package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_every_import_runs_down_the_layers():
    imports = {
        (path.relative_to(ROOT).parts[0].removesuffix(".py"), name.split(".")[1], path.name)
        for path in ROOT.rglob("*.py")
        for name in imported_names(path)
        if name.startswith("sklearn_ssom.")
    }
    assert ("cluster", "som", "_finder.py") in imports
    depth = depths()
    assert [(a, b, file) for a, b, file in imports if a != b and depth[a] >= depth[b]] == []
