"""How well DiscreteHMM predicts held-out real sequences, beside Markov chains."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sklearn_ssom import DiscreteHMM

from ._harness import table
from ._markov_chains import best_chain
from ._real_sequences import load, names

MAX_SYMBOLS = 1_000_000


def row(data: Path, name: str, seed: int = 0) -> list[object]:
    rng, X = np.random.default_rng(seed), load(data, name)[0]
    X = [X[index] for index in rng.permutation(len(X))]
    X = X[: np.searchsorted(np.cumsum([len(sequence) for sequence in X]), MAX_SYMBOLS)]
    is_training = np.arange(len(X)) % 4 > 0
    training, held_out = [x for x, kept in zip(X, is_training, strict=True) if kept], X[::4]
    n_symbols, alphabet = sum(map(len, held_out)), sorted(set().union(*X))
    models = [DiscreteHMM(order=k, alphabet=alphabet, random_state=0) for k in (0, "auto")]
    with warnings.catch_warnings(action="ignore"):
        totals = [model.fit(training).score_samples(held_out).sum() for model in models]
    chains = [best_chain(X, is_training, order) for order in (1, 2)]
    nats = [f"{-total / n_symbols:.3f}" for total in (*chains, *totals)]
    return [name, *nats, models[1].order_]


def run(data: Path) -> Iterator[str]:
    yield table(
        "Nats for each held-out symbol; lower is better",
        ["data", "chain, order 1", "chain, order 2", "HMM, order 0", 'HMM, "auto"', "its order"],
        (row(data, name) for name in names(data)),
    )
