"""Running large jobs: chunks, joblib, progress and the memory limit."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.parallel import get_active_backend

from ._blas import one_blas_thread, process_limit
from ._dask import Scattered
from ._free_memory import free_memory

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


def count_jobs(n_jobs: int | None) -> int:
    """How many tasks run at once. joblib's own count is for processes, and is one in a daemon."""
    if n_jobs is None:
        n_jobs = get_active_backend()[1]
    return 1 if n_jobs == 1 else get_active_backend(prefer="threads")[0].effective_n_jobs(n_jobs)


def run_tasks(
    task: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Yield ``task(item)`` for each item, in order. A task returns its result and changes nothing.

    Callers size the items by the work alone, so results never depend on ``n_jobs``, and small work
    is one item, which never pays for joblib.
    """
    return _run(task, items, [()] * len(items), n_jobs)


def _run(
    task: Callable[..., Result],
    items: Sequence[Any],
    extras: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
) -> Iterator[Result]:
    calls = ((items[index], *extra) for index, extra in enumerate(extras))
    if len(extras) > 1:
        task = functools.partial(_reproducibly, task)
    if len(extras) < 2 or (n_jobs := count_jobs(n_jobs)) == 1:
        yield from itertools.starmap(task, calls)
        return
    streams = get_active_backend(prefer="threads")[0].supports_return_generator
    parallel = Parallel(n_jobs, prefer="threads", return_as="generator" if streams else "list")
    with process_limit:  # spares each task setting and lifting it
        yield from parallel(delayed(task)(*arguments) for arguments in calls)


def _reproducibly(task: Callable[..., Result], *arguments: Any) -> Result:
    """BLAS rounds differently on several threads, so a task gets one wherever it runs."""
    with one_blas_thread:
        return task(*arguments)


class Blocks(Sequence[Any]):
    """``samples[rows]`` for each of ``places``, cut only when it is wanted."""

    def __init__(self, samples: Any, places: Sequence[Any]) -> None:
        self.samples, self.places = samples, places

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: Any) -> Any:
        return self.samples[self.places[index]]


class Resident:
    """Chunks that a fit reads many times. Under joblib's Dask backend they stay on the workers."""

    def __init__(self, chunks: Sequence[Any], n_jobs: int | None) -> None:
        self.chunks, self.n_jobs = chunks, n_jobs
        backend = get_active_backend()[0]
        is_dask = len(chunks) > 1 and type(backend).__name__ == "DaskDistributedBackend"
        self.scattered = Scattered(backend, chunks) if is_dask else None

    def __len__(self) -> int:
        return len(self.chunks)

    def map(
        self, task: Callable[..., Result], *columns: Sequence[Any], is_small: bool = False
    ) -> Iterator[Result]:
        """Yield ``task(chunk, *values)`` in order, with a value from each column.

        Columns that are short reach only the first chunks. Small work stays in this thread.
        """
        extras = list(zip(*columns, strict=True)) if columns else [()] * len(self)
        if is_small:
            return (task(self.chunks[index], *extra) for index, extra in enumerate(extras))
        if self.scattered is not None:
            return self.scattered.map(functools.partial(_reproducibly, task), extras)
        return _run(task, self.chunks, extras, self.n_jobs)


@contextlib.contextmanager
def on_threads(n_jobs: int | None) -> Iterator[None]:
    """Keep work on this machine's threads, whatever the backend: sending it would cost more."""
    n_threads = count_jobs(n_jobs)
    n_threads = min(n_threads, cpu_count()) if n_threads > 1 else 1
    with parallel_config(backend="threading", n_jobs=n_threads):
        yield


def run_in_threads(
    task: Callable[[Item], object], items: Sequence[Item], n_jobs: int | None
) -> None:
    """Run tasks that fill one shared table, which would cost more to send than to compute."""
    with on_threads(n_jobs) if len(items) > 1 else contextlib.nullcontext():
        list(run_tasks(task, items, None))


def join_rows(parts: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """Stack parts as they arrive, so that they and the whole are never held at once."""
    start = 0
    for part in parts:
        if len(part) == n_rows:
            whole = part
        else:
            if start == 0:
                whole = np.empty((n_rows, *part.shape[1:]), dtype=part.dtype)
            whole[start : start + len(part)] = part
        start += len(part)
    return whole


def run_by_block(
    task: Callable[[Any], np.ndarray], samples: Any, places: Sequence[slice], n_jobs: int | None
) -> np.ndarray:
    """The rows that a task gives for consecutive blocks of the samples, stacked."""
    return join_rows(run_tasks(task, Blocks(samples, places), n_jobs), len(samples))


def progress(steps: Iterable[Item], description: str, verbose: Any) -> Iterable[Item]:
    """Show a progress bar over the steps when ``verbose`` is set."""
    if not verbose:
        return steps
    from tqdm import tqdm

    return tqdm(steps, desc=description)


def require_memory(n_bytes: float, subject: str, cure: str) -> None:
    """Refuse work that needs more memory than the machine, or the container, has free."""
    if n_bytes < 2**28:
        return
    available = free_memory()
    if n_bytes > available:
        raise ValueError(
            f"{subject} needs about {n_bytes / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is free; {cure}."
        )
