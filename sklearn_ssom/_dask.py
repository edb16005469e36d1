"""Keeps a fit's chunks on Dask workers. joblib alone would send them again in every epoch."""

import concurrent.futures
import contextlib
import operator
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

N_ATTEMPTS = 3
SECONDS_BETWEEN_CHECKS = 2
# Scattering to a worker that has just left raises KeyError.
NETWORK_ERRORS = (concurrent.futures.CancelledError, KeyError, OSError)


class LostWork(Exception):
    """The cluster lost a task or its data. An error that a task raises itself is not one."""


class Scattered:
    """Sends each chunk when it is first needed, and again only if its worker is lost."""

    def __init__(self, backend: Any, chunks: Sequence[Any]) -> None:
        self.backend, self.client, self.chunks = backend, backend.client, chunks
        self.sent: dict[int, Any] = {}  # each chunk's future

    def map(self, task: Callable[..., Any], extras: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
        """Yield ``task(chunk, *extra)`` in order, for as many chunks as there are extras."""
        n_done = n_failures = 0
        while n_done < len(extras):
            self.backend.effective_n_jobs(-1)  # waits for a worker, or says that there is none
            if not (workers := self.client.nthreads()):
                continue
            try:
                with _sending():
                    futures = self._submit(task, extras, n_done, workers)
                while futures:
                    yield self._result(futures.popleft(), workers)
                    n_done, n_failures = n_done + 1, 0
            except LostWork as error:
                n_failures += 1
                if n_failures == N_ATTEMPTS:
                    raise RuntimeError(
                        f"A Dask task or its data was lost {N_ATTEMPTS} times in a row, so the "
                        "estimator is unchanged. The workers may be running out of memory."
                    ) from error.__cause__

    def _submit(
        self,
        task: Callable[..., Any],
        extras: Sequence[tuple[Any, ...]],
        first: int,
        workers: dict[str, int],
    ) -> deque[Any]:
        # Workers fetch it from each other. A broadcast would wait for ever on one that has died.
        (shared,) = self.client.scatter([task], hash=False)
        # A chunk keeps its worker until the cluster changes.
        threads = [worker for worker, n in sorted(workers.items()) for _ in range(n)]
        futures: deque[Any] = deque()
        for index in range(first, len(extras)):
            home, chunk = threads[index % len(threads)], self.sent.get(index)
            if chunk is None or chunk.status != "finished":
                (chunk,) = self.client.scatter([self.chunks[index]], workers=[home], hash=False)
                self.sent[index] = chunk
            place = {"workers": [home], "allow_other_workers": True, "pure": False}
            futures.append(
                self.client.submit(operator.call, shared, chunk, *extras[index], **place)
            )
        return futures

    def _result(self, future: Any, workers: dict[str, int]) -> Any:
        """Wait for as long as no worker leaves, since a task can wait for ever on lost data."""
        from distributed import KilledWorker

        while True:
            # Inside a worker this frees its thread, and takes it back only if nothing is raised.
            with self.backend.retrieval_context():
                try:
                    return future.result(timeout=SECONDS_BETWEEN_CHECKS)
                except BaseException as caught:
                    error = caught
            if future.status == "error" and not isinstance(future.exception(), KilledWorker):
                future.result()  # raises the task's own error
            if not isinstance(error, (*NETWORK_ERRORS, KilledWorker)):
                raise error
            is_slow = isinstance(error, TimeoutError) and future.status in {"pending", "finished"}
            if not is_slow or workers.keys() - self.client.nthreads().keys():
                raise LostWork from error


@contextlib.contextmanager
def _sending() -> Iterator[None]:
    try:
        yield
    except NETWORK_ERRORS as error:
        raise LostWork from error
