"""Timing and tables. Each benchmark module has a ``run()`` that yields tables."""

import multiprocessing
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any


def seconds(job: Callable[[], object], repeats: int = 3, budget: float = 5.0) -> float:
    """The best wall time of a few runs; a job that outlasts the budget is not repeated."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def in_own_process(job: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    """The job's result, and the peak memory in MB of a fresh process that ran it, on Linux."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_with_peak_memory, (job, *arguments))


def _with_peak_memory(job: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    result = job(*arguments)
    kilobytes = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    return result, int(kilobytes) * 1024 / 1e6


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
