"""Keeps a fit's chunks on Dask workers. joblib alone would send them again in every epoch."""

import concurrent.futures
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

N_ATTEMPTS = 3


class Scattered:
    """Sends each chunk when it is first needed, and again only if its worker is lost."""

    def __init__(self, backend: Any, chunks: Sequence[Any]) -> None:
        self.backend, self.client, self.chunks = backend, backend.client, chunks
        self.homes: dict[int, tuple[Any, str]] = {}  # each chunk's future, and its worker

    def map(self, task: Callable[..., Any], extras: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
        """Yield ``task(chunk, *extra)`` in order, for as many chunks as there are extras."""
        from distributed import KilledWorker

        n_done = 0
        for _ in range(N_ATTEMPTS):
            try:
                results = self._submit(task, extras, n_done)
                while results:
                    # Inside a worker, this frees its thread while it waits.
                    with self.backend.retrieval_context():
                        result = results.popleft().result()
                    yield result
                    n_done += 1
                return
            except (concurrent.futures.CancelledError, KilledWorker, OSError) as error:
                last_error = error
        raise RuntimeError(
            f"Dask lost workers or data {N_ATTEMPTS} times in one pass, so the fit was given up "
            "and the estimator is unchanged. The workers may be running out of memory."
        ) from last_error

    def _submit(
        self, task: Callable[..., Any], extras: Sequence[tuple[Any, ...]], first: int
    ) -> deque[Any]:
        self.backend.effective_n_jobs(-1)  # waits for a worker, or says that there is none
        threads = [worker for worker, n in self.client.nthreads().items() for _ in range(n)]
        # Workers fetch it from each other. A broadcast would wait for ever on one that has died.
        (shared,) = self.client.scatter([task], hash=False)
        results: deque[Any] = deque()
        for index, worker in zip(range(first, len(extras)), itertools.cycle(threads)):
            if index not in self.homes or self.homes[index][0].status != "finished":
                (chunk,) = self.client.scatter([self.chunks[index]], workers=[worker], hash=False)
                self.homes[index] = chunk, worker
            chunk, home = self.homes[index]
            place = {"workers": [home], "allow_other_workers": True, "pure": False}
            results.append(self.client.submit(_call, shared, chunk, *extras[index], **place))
        return results


def _call(task: Callable[..., Any], *arguments: Any) -> Any:
    return task(*arguments)
