"""Running large jobs: chunks, joblib, progress and the memory limit."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

Item = TypeVar("Item")
Result = TypeVar("Result")


def even_chunks(n_rows: int, chunk_size: int) -> list[slice]:
    """Cut rows into consecutive slices of at most ``chunk_size``."""
    chunk_size = max(1, chunk_size)
    return [slice(start, min(start + chunk_size, n_rows)) for start in range(0, n_rows, chunk_size)]


def weighted_chunks(costs: np.ndarray, budget: float) -> list[slice]:
    """Cut rows into consecutive slices whose costs add up to about ``budget`` at most."""
    totals = np.cumsum(costs, dtype=np.float64)
    n_chunks = int(totals[-1] // budget) + 1
    cuts = np.searchsorted(totals, np.arange(1, n_chunks) * (totals[-1] / n_chunks), side="right")
    bounds = np.unique([0, *cuts, len(costs)]).tolist()
    return list(itertools.starmap(slice, itertools.pairwise(bounds)))


def run_tasks(
    task: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Yield ``task(item)`` for each item, in order. A task returns its result and changes nothing.

    Callers size the items by the work alone, so results never depend on ``n_jobs``, and small work
    is one item, which never pays for joblib.
    """
    if len(items) < 2 or effective_n_jobs(n_jobs) == 1:
        return map(task, items)
    parallel = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
    return parallel(delayed(task)(item) for item in items)


def progress(steps: Iterable[Item], description: str, verbose: Any) -> Iterable[Item]:
    """Show a progress bar over the steps when ``verbose`` is set."""
    if not verbose:
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=description)


def require_memory(n_bytes: float, subject: str, cure: str) -> None:
    """Refuse work that needs more memory than the machine has free."""
    if n_bytes < 2**28:
        return
    import psutil

    available = psutil.virtual_memory().available
    if n_bytes > available:
        raise ValueError(
            f"{subject} needs about {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is free; {cure}."
        )
