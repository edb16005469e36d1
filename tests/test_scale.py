"""The same result on any number of workers, from any stream, and after any fault."""

import _thread
import contextlib
import os
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV

from sklearn_ssom import (
    DiscreteHMM,
    FrequencyHMMSphericalSOM,
    GaussianHMM,
    GaussianHMMSphericalSOM,
    HMMSphericalSOM,
    PlanarSOM,
    SequenceClusterer,
    SeriesClusterer,
    SOMClusterer,
    SphericalSOM,
    _work,
)
from sklearn_ssom._input import encoder, mapped
from sklearn_ssom.datasets import make_hmm_sequences
from sklearn_ssom.metrics import quantization_error
from sklearn_ssom.som._sequence import batch

SEQUENCES = make_hmm_sequences(1500, n_sources=4, length=400, random_state=0)[0]
VECTORS = make_blobs(60_000, 16, centers=8, random_state=0)[0]
SERIES = (
    np.random.default_rng(0).normal(size=(1500, 400, 1)) * (1 + np.arange(1500) % 2)[:, None, None]
)
JOBS = {
    "series map": (GaussianHMMSphericalSOM(12, n_states=2, n_epochs=2, random_state=0), SERIES),
    "series clusterer": (SeriesClusterer(max_clusters=3, order=0), SERIES),
    "gaussian hmm": (GaussianHMM(16, n_iter=2, n_init=1, random_state=0), SERIES),
    "map": (FrequencyHMMSphericalSOM(42, n_epochs=4, random_state=0), SEQUENCES),
    "clusterer": (SequenceClusterer(max_clusters=5, random_state=0), SEQUENCES),
    "hmm": (DiscreteHMM(20, n_iter=3, n_init=1, random_state=0), SEQUENCES),
    "vectors": (SphericalSOM(642, n_epochs=4, random_state=0), VECTORS),
    "vector clusterer": (SOMClusterer(max_clusters=10, random_state=0), VECTORS),
}


def fingerprint(model, X):
    return joblib.hash([model.transform(X[:200]).copy(), getattr(model, "labels_", None)])


@pytest.fixture(scope="module")
def expected():
    return {name: fingerprint(clone(model).fit(X), X) for name, (model, X) in JOBS.items()}


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    # The scheduler's own HTTP server would otherwise listen on every interface.
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:  # noqa: SIM117
        with Client(cluster) as client:
            yield client


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("backend", ["threading", "loky", "dask"])
def test_every_backend_gives_the_serial_result(backend, name, expected, request):
    if backend == "dask":
        request.getfixturevalue("client")
    model, X = JOBS[name]
    with joblib.parallel_config(backend=backend):
        assert fingerprint(clone(model).set_params(n_jobs=2).fit(X), X) == expected[name]


@pytest.mark.parametrize("name", JOBS)
def test_data_goes_to_the_cluster_once(name, client, monkeypatch):
    sent, scatter = [], client.scatter

    def record(items, **options):
        if "workers" in options:
            chunk = items[0][0] if isinstance(items[0], tuple) else items[0]
            sent.append(len(getattr(chunk, "steps", chunk)))
        return scatter(items, **options)

    monkeypatch.setattr(client, "scatter", record)
    monkeypatch.setattr(type(client), "submit", refusing_joblib_batches(type(client).submit))
    model, X = JOBS[name]
    with joblib.parallel_config(backend="dask"):
        clone(model).fit(X)
    assert len(sent) > 1
    assert sum(sent) == len(X)


def refusing_joblib_batches(submit):
    """joblib's own batches would carry data with them."""

    def checked(self, *args, **options):
        if "tasks" in options:
            _thread.interrupt_main()
        return submit(self, *args, **options)

    return checked


def test_a_search_on_the_cluster_nests(client):
    search = GridSearchCV(JOBS["map"][0], {"n_states": [2, 3]}, cv=2, refit=False)
    serial = clone(search).fit(SEQUENCES).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="dask"):
        scores = search.set_params(n_jobs=2).fit(SEQUENCES).cv_results_["mean_test_score"]
    np.testing.assert_array_equal(scores, serial)


@pytest.mark.parametrize("kind", [KeyError, OSError, TimeoutError])
def test_a_tasks_own_error_comes_back_as_it_is(kind, client):
    def fail(chunk):
        raise kind("the task's own")

    with joblib.parallel_config(backend="dask"), pytest.raises(kind, match="the task's own"):
        list(_work.Resident([1, 2], None).map(fail))


def test_a_worker_takes_its_thread_back_after_lost_work(client, monkeypatch):
    """joblib's context rejoins the worker's pool only if no exception passes through it."""
    events, submit = [], client.submit

    @contextlib.contextmanager
    def retrieval_context():
        events.append("secede")
        yield
        events.append("rejoin")

    def lose_the_first(*args, **options):
        future = submit(*args, **options)
        if "lost" not in events:
            events.append("lost")
            future.cancel()
        return future

    monkeypatch.setattr(client, "submit", lose_the_first)
    with joblib.parallel_config(backend="dask") as config:
        monkeypatch.setattr(config["backend"], "retrieval_context", retrieval_context)
        assert list(_work.Resident([-1, -2], None).map(abs)) == [1, 2]
    assert events.count("secede") == events.count("rejoin") >= 3


def test_a_killed_worker_leaves_the_same_result(client, expected, monkeypatch):
    victims, update, epochs = [*client.run(os.getpid).values()], batch.HMMNodes.update, []

    def update_and_kill(self, smoothed):
        epochs.append(None)
        if len(epochs) == 5:
            os.kill(victims[0], getattr(signal, "SIGKILL", signal.SIGTERM))
        update(self, smoothed)

    monkeypatch.setattr(batch.HMMNodes, "update", update_and_kill)
    with joblib.parallel_config(backend="dask"):
        model = clone(JOBS["map"][0]).fit(SEQUENCES)
    assert len(epochs) == 5
    assert fingerprint(model, SEQUENCES) == expected["map"]


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("name", ["map", "vectors"])
def test_an_interrupted_fit_leaves_the_earlier_model(name, method, monkeypatch):
    model, X = JOBS[name]
    model = clone(model).fit(X[:300])
    before, run, calls = joblib.hash(model), _work.Resident.map, []

    def run_then_interrupt(*args, **options):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return run(*args, **options)

    monkeypatch.setattr(_work.Resident, "map", run_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        getattr(model, method)(X[300:900])
    assert joblib.hash(model) == before


@pytest.mark.parametrize("name", JOBS)
def test_threads_can_share_a_model(name):
    model, X = JOBS[name]
    model, start = clone(model).fit(X[:300]), threading.Barrier(4)

    def predict(first):
        start.wait()
        return model.predict(X[first : first + 300])

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(predict, range(0, 1200, 300)))
    np.testing.assert_array_equal(np.concatenate(answers), model.predict(X[:1200]))


MAPS = [
    (HMMSphericalSOM(92, random_state=0), SEQUENCES),
    (FrequencyHMMSphericalSOM(92, random_state=0), SEQUENCES),
    (SphericalSOM(162, random_state=0), VECTORS[:15_000]),
    (PlanarSOM((12, 12), random_state=0), VECTORS[:15_000]),
]


@pytest.mark.parametrize(("som", "X"), MAPS, ids=lambda value: type(value).__name__)
def test_a_stream_matches_the_batch_fit_and_survives_saving(som, X, tmp_path):
    size, streamed, resumed = len(X) // 10, clone(som), clone(som)
    for first in range(0, len(X), size):
        streamed.partial_fit(X[first : first + size])
        joblib.dump(resumed.partial_fit(X[first : first + size]), tmp_path / "som")
        resumed = joblib.load(tmp_path / "som")
    assert fingerprint(resumed, X) == fingerprint(streamed, X)
    assert quantization_error(streamed, X) <= 1.02 * quantization_error(clone(som).fit(X), X)


def memory_map(table, path):
    np.save(path / "table.npy", table)
    return np.load(path / "table.npy", mmap_mode="r")


@pytest.mark.parametrize("dtype", ["S1", "int8", "uint16", "int64"])
def test_a_mapped_table_of_symbols_gives_the_result_of_a_list(dtype, tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "BLOCK_SYMBOLS", 5000)
    monkeypatch.setattr(mapped, "BLOCK_SYMBOLS", 5000)
    rng = np.random.default_rng(0)
    table = np.array([[*map(ord, text)] for text in SEQUENCES[:200]], np.uint8)
    table[rng.random(table.shape) < 0.01] = ord("?")
    table[np.arange(400) >= rng.integers(400, size=(200, 1))] = ord("?")
    table[7] = ord("?")
    table = table.view("S1") if dtype == "S1" else table.astype(dtype)
    model = SequenceClusterer(max_clusters=4, missing_values=["?", ord("?")], random_state=0)
    X = memory_map(table, tmp_path)
    assert isinstance(clone(model).fit(X).som_._read(X), mapped.MappedSequences)
    assert fingerprint(clone(model).fit(X), X) == fingerprint(model.fit(list(table)), list(table))


@pytest.mark.parametrize("kind", ["symbols", "vectors"])
def test_a_memory_map_is_not_copied(kind, tmp_path):
    rng = np.random.default_rng(0)
    if kind == "symbols":
        som, table = HMMSphericalSOM(12, n_states=2), rng.integers(1, 5, (8000, 4000), np.int32)
    else:
        som, table = SphericalSOM(12), rng.random((250_000, 64))
    X = memory_map(table, tmp_path)
    tracemalloc.start()
    som.set_params(n_epochs=2).fit(X).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
