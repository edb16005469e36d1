"""Imports run one way, down the table in doc/architecture.rst."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import sklearn_ssom

ROOT = Path(sklearn_ssom.__file__).parent
# From the top down. A part may import only those on later lines.
LAYERS = """
    __init__
    plot
    metrics datasets
    cluster causal
    som timeseries
    preprocessing soinn
    motifs
    hmm
    grid _input _copies
    _base saving
    _work _kmeans
    _formats _sparse _dask
    _kernels _blas _free_memory
    _parameters
"""
DEPTHS = {part: depth for depth, line in enumerate(LAYERS.splitlines()) for part in line.split()}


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
    assert [(a, b, file) for a, b, file in imports if a != b and DEPTHS[a] >= DEPTHS[b]] == []
