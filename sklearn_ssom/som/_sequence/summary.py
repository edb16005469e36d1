"""A plain account of what sets each cluster of sequences apart."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import xlogy


@dataclass(frozen=True)
class ClusterSummary:
    """What sets one cluster apart. Print it for a few lines of text.

    Attributes
    ----------
    cluster : int
    size : int
        Number of its members among the samples described.
    ngrams : dict
        Its most distinctive n-grams, each with its frequency here over that in the other clusters.
    typical : list of int
        Positions of the members whose n-gram frequencies are closest to the cluster's.
    state_durations : list of float
        Mean number of steps that its HMM stays in each state.
    """

    cluster: int
    size: int
    ngrams: dict[str, float]
    typical: list[int]
    state_durations: list[float]

    def __str__(self) -> str:
        ngrams = ", ".join(f"{name!r} ({ratio:.1f}x)" for name, ratio in self.ngrams.items())
        return (
            f"Cluster {self.cluster}: {self.size} samples\n"
            f"  distinctive n-grams: {ngrams or 'none'}\n"
            f"  typical members: {', '.join(map(str, self.typical)) or 'none'}\n"
            f"  mean state durations: {', '.join(f'{d:.1f}' for d in self.state_durations)}"
        )


def distinctive_ngrams(
    frequencies: sparse.csr_matrix,
    lengths: np.ndarray,
    inside: np.ndarray,
    names: np.ndarray,
    n_top: int,
) -> dict[str, float]:
    """The over-represented n-grams with the most evidence, by the Poisson deviance."""
    here, elsewhere = (frequencies.T @ (lengths * side) for side in (inside, ~inside))
    if not here.any() or not elsewhere.any():
        return {}
    expected = (elsewhere + 0.5) * here.sum() / elsewhere.sum()
    evidence = np.where(here > expected, xlogy(here, here / expected) - here + expected, 0)
    best = np.argsort(-evidence, kind="stable")[:n_top]
    return {names[k]: float(here[k] / expected[k]) for k in best if evidence[k] > 0}


def typical_members(frequencies: sparse.csr_matrix, inside: np.ndarray, n_top: int) -> list[int]:
    """The members with the highest Bhattacharyya similarity to their cluster's mean frequencies."""
    rows = np.flatnonzero(inside)
    members = frequencies[rows]
    similarity = members.sqrt() @ np.sqrt(np.asarray(members.sum(axis=0)).ravel())
    return rows[np.argsort(-similarity, kind="stable")[:n_top]].tolist()
