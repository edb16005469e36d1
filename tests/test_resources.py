"""Threads and memory: what the package may take, and what it gives back."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from threadpoolctl import ThreadpoolController, threadpool_limits

from sklearn_ssom import SphericalSOM, _blas, _free_memory
from sklearn_ssom._work import on_threads, one_blas_thread, require_memory, run_tasks


def blas_threads():
    return {info["num_threads"] for info in ThreadpoolController().select(user_api="blas").info()}


@pytest.fixture
def three_blas_threads():
    original = threadpool_limits(3, "blas")
    with threadpool_limits(3, "blas"):  # leaving it lets other threads set limits
        pass
    if blas_threads() != {3}:
        pytest.skip("This BLAS has no threads to limit.")
    yield
    with original:
        pass


def test_blas_gets_its_threads_back_when_the_first_user_leaves_first(three_blas_threads):
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for thread in (first, second):
            thread.submit(one_blas_thread.__enter__).result()
        first.submit(one_blas_thread.__exit__).result()
        during = second.submit(blas_threads).result()
        second.submit(one_blas_thread.__exit__).result()
        assert (during, first.submit(blas_threads).result()) == ({1}, {3})


def test_a_search_on_threads_leaves_blas_as_it_was(three_blas_threads):
    X = np.random.default_rng(0).normal(size=(3000, 8))
    with joblib.parallel_config(backend="threading"):
        cross_val_score(SphericalSOM(162), X, n_jobs=2)
    assert blas_threads() == {3}


def test_a_limit_that_binds_one_thread_is_set_and_lifted_in_each(monkeypatch):
    class LikeMKL(threading.local):
        internal_api, user_api, prefix, filepath, n_threads = "mkl", "blas", "mkl", "mkl", 4

        def info(self, **options):
            names = {"internal_api": "mkl", "user_api": "blas", "filepath": "mkl"}
            return names | {"num_threads": self.n_threads}

        def set_num_threads(self, n_threads):
            self.n_threads = n_threads

    library, controller = LikeMKL(), ThreadpoolController()
    controller.lib_controllers = [library]
    monkeypatch.setattr(_blas, "ThreadpoolController", lambda: controller)
    monkeypatch.setattr(_blas, "_libraries", _blas._libraries.__wrapped__)
    with one_blas_thread:
        with one_blas_thread:
            assert list(run_tasks(lambda _: library.n_threads, range(4), 2)) == [1] * 4
        assert library.n_threads == 1
    assert library.n_threads == 4


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="It needs two cores.")
def test_a_daemon_process_runs_tasks_side_by_side(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    meeting = threading.Barrier(2, timeout=20)
    assert sorted(run_tasks(lambda _: meeting.wait(), range(2), 2)) == [0, 1]
    with on_threads(2):
        assert sorted(run_tasks(lambda _: meeting.wait(), range(2), None)) == [0, 1]


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/pod/job",
            {
                "pod/job/memory.max": "max",
                "pod/memory.max": "900000000",
                "pod/memory.current": "800000000",
                "pod/memory.stat": "anon 5\nactive_file 100000000\ninactive_file 100000000",
            },
        ),
        (
            "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a",
            {
                "memory/memory.limit_in_bytes": "900000000",
                "memory/memory.usage_in_bytes": "800000000",
                "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 200000000",
            },
        ),
    ],
    ids=["cgroup v2", "cgroup v1"],
)
def test_the_memory_guard_knows_the_containers_limit(membership, files, tmp_path, monkeypatch):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(_free_memory, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(_free_memory, "GROUPS", tmp_path)
    require_memory(2.9e8, "This", "take less")
    with pytest.raises(ValueError, match=r"0\.3 GB is free"):
        require_memory(4e8, "This", "take less")
