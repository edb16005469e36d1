"""Threads, a Dask cluster, ten times the data, and Ctrl-C."""

import _thread
import contextlib
import pickle
import threading
import time
from collections.abc import Iterator

import joblib
import numpy as np
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV

from sklearn_ssom import (
    DiscreteHMM,
    FrequencyHMMSphericalSOM,
    SequenceClusterer,
    SOMClusterer,
    SphericalSOM,
    _dask,
)
from sklearn_ssom.datasets import make_hmm_sequences

from ._harness import in_own_process, seconds, table


def sequences(n_samples: int, length: int = 1000) -> list[str]:
    """Drawn in parts, so that making them takes little memory."""
    models = make_hmm_sequences(5, n_sources=5, return_models=True, random_state=0)[2]
    size = min(n_samples // 5, 10**6 // length)
    parts = (models[k % 5].sample(size, length, k)[0] for k in range(n_samples // size))
    return [text for part in parts for text in part]


def vectors(n_samples: int) -> np.ndarray:
    return make_blobs(n_samples, 32, centers=10, random_state=0)[0].astype(np.float32)


def frequency_map() -> FrequencyHMMSphericalSOM:
    return FrequencyHMMSphericalSOM(642, random_state=0)


def speed_up(job) -> list[float]:
    """One thread's time, and its ratio to two threads'. Short jobs are repeated in turn."""
    rounds = []
    while len(rounds) < 9 and np.sum(rounds) < 10:
        rounds.append([seconds(lambda n=n: job(n), 1) for n in (1, 2)])
    one, two = np.min(rounds, axis=0)
    return [float(one), float(one / two)]


def thread_rows() -> Iterator[list[object]]:
    jobs = [
        (frequency_map(), sequences(5000), "5,000 x 1,000 symbols"),
        (SequenceClusterer(random_state=0), sequences(10_000), "10,000 x 1,000 symbols"),
        (SequenceClusterer(random_state=0), sequences(40_000), "40,000 x 1,000 symbols"),
        (
            DiscreteHMM(8, n_iter=20, tol=0, random_state=0),
            sequences(5000),
            "5,000 x 1,000 symbols",
        ),
        (SphericalSOM(2562, random_state=0), vectors(400_000), "400,000 x 32"),
        (SphericalSOM(2562, random_state=0), vectors(2_000_000), "2,000,000 x 32"),
        (FrequencyHMMSphericalSOM(random_state=0), sequences(300, 200), "300 x 200 symbols"),
        (SequenceClusterer(random_state=0), sequences(300, 200), "300 x 200 symbols"),
        (SphericalSOM(random_state=0), vectors(2000), "2,000 x 32"),
    ]
    for model, X, size in jobs:
        fit = speed_up(lambda n, model=model, X=X: model.set_params(n_jobs=n).fit(X))
        part = X[:100_000]
        transform = speed_up(lambda n, model=model, X=part: model.set_params(n_jobs=n).transform(X))
        yield [type(model).__name__, size, *fit, *transform]
    search = GridSearchCV(FrequencyHMMSphericalSOM(random_state=0), {"n_states": [4, 6]}, n_jobs=2)
    X = sequences(600, 200)
    fit = speed_up(lambda n: search.set_params(estimator__n_jobs=n).fit(X))
    yield ["a map in GridSearchCV(n_jobs=2)", "600 x 200 symbols", *fit, "-", "-"]


@contextlib.contextmanager
def cluster(n_workers: int) -> Iterator[None]:
    scheduler = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address=None,
            scheduler_kwargs=scheduler,
        ) as workers,
        Client(workers) as client,
        joblib.parallel_config(backend="dask"),
    ):
        client.run(frequency_map)  # imports the package
        yield


def traffic(model, X) -> list[list[float]]:
    """Pickled bytes of the chunks, and of each pass's parameters, winners sent and results."""
    passes, run = [], _dask.Scattered.map

    def size(value) -> int:
        return len(pickle.dumps(value, protocol=5))

    def measured(self, task, extras):
        results = list(run(self, task, extras))
        data = sum(size(self.chunks[index]) for index in range(len(extras)))
        passes.append([len(extras), data / 1e6, size(task) / 1e6, size([extras, results]) / 1e6])
        return iter(results)

    _dask.Scattered.map = measured
    try:
        model.fit(X)
    finally:
        _dask.Scattered.map = run
    return passes


def dask_tables() -> Iterator[str]:
    X, times = sequences(40_000), []
    for n_workers in (1, 2):
        with cluster(n_workers):
            times.append(seconds(lambda: frequency_map().fit(X), 1))
            if n_workers == 2:
                last_epoch = traffic(frequency_map(), X)[-2]
    yield table(
        "Dask workers of one thread: a 642-node frequency map on 40,000 x 1,000 symbols",
        ["one worker, s", "two workers, s", "speed-up"],
        [[*times, times[0] / times[1]]],
    )
    yield table(
        "What that fit sends, in MB",
        ["chunks", "data, once", "parameters, to each worker", "sums and winners of a full epoch"],
        [last_epoch],
    )


def fit_seconds(model, make, *size) -> float:
    X = make(*size)
    return seconds(lambda: model.fit(X), 1)


def growth_rows() -> Iterator[list[object]]:
    jobs = [
        (frequency_map(), "100,000 x 1,000 symbols", sequences, 100_000, 1000),
        (SequenceClusterer(random_state=0), "1,000,000 x 30 symbols", sequences, 10**6, 30),
        (SOMClusterer(random_state=0), "1,000,000 x 32", vectors, 10**6),
    ]
    for model, name, make, n_samples, *more in jobs:
        (small, _), (large, peak) = (
            in_own_process(fit_seconds, model, make, n, *more) for n in (n_samples // 10, n_samples)
        )
        yield [type(model).__name__, name, large, large / small, peak]


def interrupt_delay(model, X) -> float:
    """The longest wait for a fit to stop, over several moments."""
    delays = []
    for moment in (0.3, 1.0, 2.5):
        timer, start = threading.Timer(moment, _thread.interrupt_main), time.perf_counter()
        timer.start()
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                clone(model).fit(X)
        delays.append(time.perf_counter() - start - moment)
    return max(delays)


def run() -> Iterator[str]:
    yield table(
        "Two threads against one; transform takes at most 100,000 rows",
        ["estimator", "data", "fit, s", "speed-up", "transform, s", "speed-up"],
        thread_rows(),
    )
    yield from dask_tables()
    yield table(
        "Large fits on one thread; memory includes Python and the data",
        ["estimator", "data", "seconds", "times a tenth of the data", "peak MB"],
        growth_rows(),
    )
    long, tall = sequences(30_000), vectors(10**6)
    jobs = [
        (SequenceClusterer(), long),
        (SequenceClusterer(n_jobs=2), long),
        (DiscreteHMM(32), long),
        (SphericalSOM(), tall),
        (SphericalSOM(algorithm="online"), tall),
    ]
    yield table(
        "Seconds from Ctrl-C until a large fit stops",
        ["estimator", "longest wait"],
        [[repr(model), interrupt_delay(model, X)] for model, X in jobs],
    )
