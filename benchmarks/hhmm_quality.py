"""Whether HHMMTopologyEstimator finds what was planted, and nothing where nothing was."""

from collections.abc import Iterator

import numpy as np

from sklearn_ssom import DiscreteHMM, HHMMTopologyEstimator
from sklearn_ssom.datasets import make_motif_sequences

from ._harness import table
from ._motif_problems import make_variants, true_log_likelihood

SEEDS = range(7000, 7010)
KINDS = "pair", "stay", "sticky", "lengths", "noisy", "gaps", "dna", "h3", "h3drop", "h4"
# A flat model of the other kinds would take minutes more to train.
FLAT_KINDS = "pair", "stay", "sticky", "lengths", "dna", "h3"


def fit(X: list, seed: int, **settings) -> HHMMTopologyEstimator:
    return HHMMTopologyEstimator(random_state=seed, **settings).fit(X)


def is_exact(model: HHMMTopologyEstimator, planted: list) -> bool:
    return list(map(sorted, model.motifs_)) == list(map(sorted, planted))


def n_submodels(model: HHMMTopologyEstimator) -> int:
    return sum(map(len, model.motifs_))


def flat_log_likelihood(train: list[str], test: list[str], n_states: int) -> float:
    """hmmlearn after 80 iterations: the best of three starts, or one start above 50 states."""
    from hmmlearn.hmm import CategoricalHMM

    from . import _hmmlearn  # noqa: F401 (it quiets the peer's log)

    codes = np.unique(list("".join(train + test)), return_inverse=True)[1][:, None]
    lengths, n = list(map(len, train)), sum(map(len, train))
    priors = {f"{name}_prior": 1.01 for name in ("startprob", "transmat", "emissionprob")}
    peers = [
        CategoricalHMM(
            n_states, n_iter=80, tol=-np.inf, implementation="scaling", random_state=start, **priors
        ).fit(codes[:n], lengths)
        for start in range(3 if n_states <= 50 else 1)
    ]
    best = max(peers, key=lambda peer: peer.score(codes[:n], lengths))
    return best.score(codes[n:], list(map(len, test)))


def planted_row(kind: str) -> list[object]:
    exact, losses, first = [], [], ["-", "-", "-"]
    for seed in SEEDS:
        X, planted = make_motif_sequences(kind, 30, random_state=seed)
        train, test, n = X[:10], X[10:], 20_000
        model = fit(train, seed)
        ours = model.score_samples(test).sum() / n
        exact.append(is_exact(model, planted))
        losses.append(true_log_likelihood(kind, planted, test) / n - ours)
        if seed == SEEDS[0] and kind in FLAT_KINDS:
            n_states = 1 + sum(map(len, planted[-1]))
            first = [
                f"{ours:.3f}",
                f"{flat_log_likelihood(train, test, n_states) / n:.3f}",
                n_states,
            ]
    return [kind, sum(exact), f"{np.mean(losses):.4f}", f"{max(losses):.4f}", *first]


def small_row(name: str, make) -> list[object]:
    row: list[object] = [name]
    for algorithm in "mdl", "dotplot":
        runs = [(fit(X, seed, algorithm=algorithm), m) for seed in SEEDS for X, m in [make(seed)]]
        row += [sum(is_exact(*run) for run in runs), np.mean([n_submodels(m) for m, _ in runs])]
    return row


def markov_chain(seed: int, n_symbols: int, concentration: float, shape: tuple[int, int]) -> list:
    moves = np.random.default_rng(seed).dirichlet(np.full(n_symbols, concentration), n_symbols)
    start = np.full(n_symbols, 1 / n_symbols)
    return DiscreteHMM.from_parameters(start, moves, np.eye(n_symbols)).sample(*shape, seed)[0]


def noise(seed: int, n_symbols: int, shape: tuple[int, int]) -> np.ndarray:
    return np.random.default_rng(seed).integers(n_symbols, size=shape)


def run() -> Iterator[str]:
    yield table(
        "Planted motifs: 10 runs of 10,000 symbols. Loss is the held-out log-likelihood a symbol "
        "below the true generator's; the last columns are the held-out figure of the first run",
        ["data", "exact", "mean loss", "worst loss", "HHMM", "flat hmmlearn", "flat states"],
        map(planted_row, KINDS),
    )
    small = {
        kind: lambda seed, kind=kind: make_motif_sequences(kind, 3, length=100, random_state=seed)
        for kind in ("pair", "stay")
    }
    small["noise"] = lambda seed: (noise(seed, 6, (3, 100)), [])
    yield table(
        "The paper's size, 3 x 100 symbols: exact runs out of 10, and mean submodels",
        ["data", "mdl: exact", "submodels", "dotplot: exact", "submodels"],
        [small_row(name, make) for name, make in small.items()],
    )
    problems = {
        "noise, 2 symbols": lambda seed: (noise(seed, 2, (10, 1000)), 0),
        "noise, 26 symbols": lambda seed: (noise(seed, 26, (10, 1000)), 0),
        "Markov chain, 6 symbols": lambda seed: (markov_chain(seed, 6, 0.5, (10, 1000)), 0),
        "one symbol has an alternative": lambda seed: make_variants("symbol", seed),
        "one word has an alternative": lambda seed: make_variants("word", seed),
        "one word is dropped": lambda seed: make_variants("drop", seed),
    }
    yield table(
        "Runs out of 10, on 10,000 symbols, with the right number of submodels",
        ["data", "right"],
        [
            [name, sum(n_submodels(fit(X, seed)) == n for seed in SEEDS for X, n in [make(seed)])]
            for name, make in problems.items()
        ],
    )
