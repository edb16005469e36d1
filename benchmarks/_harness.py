"""Timing and tables. Each benchmark module has a ``run()`` that yields tables."""

import time
from collections.abc import Callable, Iterable, Sequence


def seconds(job: Callable[[], object], repeats: int = 3, budget: float = 5.0) -> float:
    """The best wall time of a few runs; a job that outlasts the budget is not repeated."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A reStructuredText table. Floats get three significant digits."""
    cells = [list(header), *([_format(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    rule = "  ".join("=" * width for width in widths)
    body = [rule, lines[0], rule, *lines[1:], rule]
    return "\n".join([f".. table:: {title}", "", *(f"   {line}" for line in body), ""])


def _format(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:#.3g}"
    return str(cell)
