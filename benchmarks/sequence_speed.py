"""The sequence maps and the clusterer, against hmmlearn and dynamax."""

import os
from collections.abc import Callable, Iterator

import numpy as np

from sklearn_ssom import FrequencyHMMSphericalSOM, HMMSphericalSOM, SequenceClusterer
from sklearn_ssom.datasets import load_genomes, make_hmm_sequences

from ._harness import in_own_process, seconds, table
from ._hmmlearn import fit_hmmlearn, hmmlearn_model

N_PEER_NODES = 32


def dynamax_job(som: HMMSphericalSOM, X: np.ndarray) -> Callable[[], object]:
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    import jax
    from dynamax.hidden_markov_model import hmm_filter

    def one(start, moves, log_emissions, symbols):
        return hmm_filter(start, moves, log_emissions.T[symbols]).marginal_loglik

    every = jax.jit(jax.vmap(jax.vmap(one, (0, 0, 0, None)), (None, None, None, 0)))
    parts = som.startprob_, som.transmat_, np.log(som.emissionprob_)
    arguments = [jax.numpy.asarray(part) for part in (*parts, X)]
    every(*arguments).block_until_ready()
    return lambda: every(*arguments).block_until_ready()


def transform_row(n_states: int) -> list[object]:
    X = np.random.default_rng(n_states).integers(4, size=(100, 1000))
    som = HMMSphericalSOM(642, n_states=n_states, n_epochs=3, random_state=0).fit(X)
    peers = [
        hmmlearn_model(som.startprob_[node], som.transmat_[node], som.emissionprob_[node])
        for node in range(N_PEER_NODES)
    ]
    flat, lengths = X.reshape(-1, 1), [X.shape[1]] * len(X)
    expected = [[-peer.score(row[:, None]) / len(row) for peer in peers] for row in X[:5]]
    error = abs(som.transform(X)[:5, :N_PEER_NODES] - expected).max()

    ours = 1e9 * seconds(lambda: som.transform(X)) / (642 * X.size)
    hmmlearn = (
        1e9
        * seconds(lambda: [peer.score(flat, lengths) for peer in peers])
        / (N_PEER_NODES * X.size)
    )
    dynamax = 1e9 * min(seconds(dynamax_job(som, X[:n])) / (642 * X[:n].size) for n in (1, 10))
    return [n_states, ours, hmmlearn, dynamax, hmmlearn / ours, dynamax / ours, error]


def fit_rows() -> Iterator[list[object]]:
    X = load_genomes(1000, step=890)[0][:1000]
    codes = [np.array(["ACGT".find(base) for base in window.upper()]) for window in X]
    peer = seconds(lambda: fit_hmmlearn([row[row >= 0] for row in codes], 6, 20), repeats=2)
    yield ["hmmlearn, one HMM, 20 iterations", peer, 1.0]
    jobs = {
        "FrequencyHMMSphericalSOM(642, n_epochs=20)": FrequencyHMMSphericalSOM(
            642, n_epochs=20, random_state=0
        ),
        "SequenceClusterer()": SequenceClusterer(random_state=0),
    }
    for name, model in jobs.items():
        ours = seconds(lambda model=model: model.fit(X), repeats=2)
        yield [name, ours, peer / ours]


def large_input(name: str) -> object:
    if name == "genomes":
        return load_genomes(1000, step=890)[0][:1000]
    if name == "short":
        parts = (
            make_hmm_sequences(200_000, n_sources=1, length=30, random_state=k) for k in range(5)
        )
        return [sequence for X, _ in parts for sequence in X]
    if name == "vocabulary":
        shape = {"n_symbols": 10_000, "length": 100, "concentration": 0.5}
        return np.array(make_hmm_sequences(300, n_sources=3, **shape, random_state=0)[0])
    length = int(name)
    shape = {"n_symbols": 2000, "length": length, "concentration": 0.05}
    return np.array(make_hmm_sequences(10**6 // length, n_sources=5, **shape, random_state=0)[0])


def fit_and_predict(model: SequenceClusterer, name: str) -> tuple[float, float]:
    X = large_input(name)
    return seconds(lambda: model.fit(X), 1), seconds(lambda: model.predict(X), 1)


def large_rows() -> Iterator[list[object]]:
    """Each job runs in a process of its own, whose peak memory includes Python and the data."""
    inputs = {
        "1,000 x 1,000 bases": "genomes",
        "1,000 x 1,000 events of 2,000 kinds": "1000",
        "33,333 x 30 events of 2,000 kinds": "30",
        "300 x 100 events of 10,000 kinds": "vocabulary",
        "1,000,000 x 30 symbols": "short",
    }
    for label, name in inputs.items():
        for estimator in (FrequencyHMMSphericalSOM, SequenceClusterer):
            times, peak = in_own_process(fit_and_predict, estimator(random_state=0), name)
            yield [label, estimator.__name__, *times, peak]


def run() -> Iterator[str]:
    yield table(
        "HMMSphericalSOM.transform at 642 nodes: nanoseconds per symbol and node",
        ["states", "ours", "hmmlearn", "dynamax", "x hmmlearn", "x dynamax", "largest difference"],
        map(transform_row, (4, 8, 16)),
    )
    yield table(
        "Fitting 1,000 DNA windows of 1,000 bases, 6 states",
        ["model", "seconds", "speed-up"],
        fit_rows(),
    )
    yield table(
        "Large input, with defaults",
        ["data", "estimator", "fit s", "predict s", "peak MB"],
        large_rows(),
    )
