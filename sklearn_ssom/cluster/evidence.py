"""The samples that a clustering rests on: each distinct one once, in an order of their own."""

from typing import NamedTuple

import numpy as np

from .._input.layout import Samples

# With fewer distinct samples than this, the repeats are the structure, and make up the number.
FEW_SAMPLES = 20


class Evidence(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray  # the weight that each stands for, with a mean of 1


def choose_evidence(keys: np.ndarray, weights: np.ndarray, limit: int) -> Evidence:
    """At most ``limit`` of the samples with weight. Only equal samples share a 64-bit key.

    The keys stand in for random numbers, so neither the order of the rows nor a seed matters.
    """
    rows = np.flatnonzero(weights)
    keys, firsts, kinds, copies = np.unique(keys[rows], True, True, True)
    rows, weights = rows[firsts], np.bincount(kinds, weights[rows])
    if len(rows) > limit:
        # Priority sampling (Duffield, Lund and Thorup 2007) keeps heavy samples, without bias.
        priorities = weights / ((keys + 1.0) / 2**64)
        threshold = np.partition(priorities, -limit - 1)[-limit - 1]
        kept = priorities > threshold
        rows, weights = rows[kept], np.maximum(weights[kept], threshold)
    elif len(rows) < FEW_SAMPLES:
        repeats = np.minimum(copies, -(-FEW_SAMPLES // len(rows)))
        rows, weights = np.repeat(rows, repeats), np.repeat(weights / repeats, repeats)
    return Evidence(rows, weights / weights.mean())


def with_repeats(evidence: Samples, n_most: int, n_steps: int, parts: np.ndarray) -> np.ndarray:
    """Rows drawn by weight, for fitting models: common samples do predict others.

    A light sample is there once if there is room, and so is at least one of each part.
    """
    weights, rng = evidence.weights, np.random.default_rng(0)
    room = min(n_most / weights.sum(), n_steps / (weights @ evidence.lengths))
    expected = weights * min(room, 1 / np.quantile(weights, 0.1))
    repeats = np.diff(np.floor(np.cumsum(expected) + 0.5), prepend=0).astype(np.int64)
    firsts = np.unique(parts, return_index=True)[1]
    repeats[firsts] = np.maximum(repeats[firsts], 1)
    return rng.permutation(np.repeat(np.arange(len(weights)), repeats))
