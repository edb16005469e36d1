"""Holding BLAS to one thread, and giving the user's threads back afterwards."""

import functools
import threading
from typing import Any

from threadpoolctl import ThreadpoolController


@functools.cache
def _libraries(per_thread: bool) -> ThreadpoolController:
    """The BLAS libraries whose limit binds the calling thread alone, or else the process."""
    loaded = ThreadpoolController().select(user_api="blas")
    paths = [info["filepath"] for info in loaded.info() if _is_per_thread(info) == per_thread]
    return loaded.select(filepath=paths)


def _is_per_thread(info: dict[str, Any]) -> bool:
    name = info["internal_api"]
    return name == "mkl" or (name == "openblas" and info["threading_layer"] == "openmp")


class _ProcessLimit:
    """The first thread to enter sets the process-wide limit, and the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._limit: Any = None
        self._n_users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._n_users == 0:
                self._limit = _libraries(per_thread=False).limit(limits=1)
                # threadpoolctl ignores other threads until this one has left a ``with`` block.
                with _libraries(per_thread=False).limit(limits=1):
                    pass
            self._n_users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._n_users -= 1
            if self._n_users == 0:
                with self._limit:  # leaving it restores the limits, and frees them for any thread
                    pass


process_limit = _ProcessLimit()


class _OneBlasThread(threading.local):
    """Holds every BLAS to one thread for the caller. It is re-entrant."""

    def __init__(self) -> None:
        self._limits: list[Any] = []

    def __enter__(self) -> None:
        self._limits.append(_libraries(per_thread=True).limit(limits=1))
        process_limit.__enter__()

    def __exit__(self, *error: object) -> None:
        process_limit.__exit__()
        self._limits.pop().restore_original_limits()


one_blas_thread = _OneBlasThread()
