"""Smoothed Markov chains, and mixtures of them: what a user would write in place of an HMM."""

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

PSEUDO_COUNTS = (0.3, 1, 3, 10, 30, 100, 1000)


class Grams:
    """For each length, every step's n-gram and its context, as numbers. Starts are marked."""

    def __init__(self, X: list, order: int) -> None:
        alphabet, codes = np.unique([s for sequence in X for s in sequence], return_inverse=True)
        lengths = np.array([len(sequence) for sequence in X])
        self.n_symbols, self.owners = len(alphabet), np.repeat(np.arange(len(X)), lengths)
        ages = np.arange(len(codes)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        self.levels, context = [], np.zeros(len(codes), dtype=np.int64)
        for lag in range(order + 1):
            if lag:
                earlier = np.where(ages >= lag, np.roll(codes, lag), len(alphabet))
                context = np.unique(context * (len(alphabet) + 1) + earlier, return_inverse=True)[1]
            gram = np.unique(context * len(alphabet) + codes, return_inverse=True)[1]
            self.levels.append((context, gram))

    def log_likelihoods(self, weights: np.ndarray, pseudo_count: float | str) -> np.ndarray:
        """Each sequence's, under the chain of the weighted ones. Each context gets pseudo-counts
        from the next shorter one: a fixed number or, for "Witten-Bell", one for each symbol seen."""
        chances, steps = np.full(len(self.owners), 1 / self.n_symbols), weights[self.owners]
        for context, gram in self.levels:
            counts, extra = np.bincount(gram, steps), pseudo_count
            if isinstance(extra, str):
                parents = np.zeros(len(counts), dtype=np.int64)
                parents[gram] = context
                extra = np.maximum(np.bincount(parents, np.minimum(counts, 1)), 1)[context]
            chances = (counts[gram] + extra * chances) / (
                np.bincount(context, steps)[context] + extra
            )
        return np.bincount(self.owners, np.log(chances), len(weights))


def best_chain(X: list, is_training: np.ndarray, order: int) -> float:
    """The held-out log-likelihood, with the smoothing that does best on the held-out part."""
    grams = Grams(X, order)
    return max(
        grams.log_likelihoods(is_training * 1.0, pseudo_count)[~is_training].sum()
        for pseudo_count in (*PSEUDO_COUNTS, "Witten-Bell")
    )


def chain_mixture(X: list, is_training: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """EM for first-order chains from five starts. Gives all labels and log-likelihoods."""
    grams, rng, results = Grams(X, 1), np.random.default_rng(0), []
    (_, singles), (contexts, pairs) = grams.levels
    frequencies = np.bincount(singles, is_training[grams.owners]) + 0.5
    parents, symbols = np.zeros((2, pairs.max() + 1), dtype=np.int64)
    parents[pairs], symbols[pairs] = contexts, singles
    counts = sparse.csr_array((np.ones(len(pairs)), (grams.owners, pairs)))
    siblings = sparse.csr_array((np.ones(len(parents)), (parents, np.arange(len(parents)))))
    prior = 3 * (frequencies / frequencies.sum())[symbols, None]
    for _ in range(5):
        members = rng.dirichlet(np.ones(count), len(X))
        for _ in range(40):
            members *= is_training[:, None]
            seen, sizes = counts.T @ members, members.sum(axis=0) + 1e-9
            logs = np.log((seen + prior) / ((siblings @ seen)[parents] + 3))
            joint = counts @ logs + np.log(sizes / sizes.sum())
            members = softmax(joint, axis=1)
        results.append((joint.argmax(axis=1), logsumexp(joint, axis=1)))
    return max(results, key=lambda result: result[1][is_training].sum())
