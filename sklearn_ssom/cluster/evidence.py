"""The samples that a clustering rests on: each distinct one once, in an order of their own."""

from typing import NamedTuple

import numpy as np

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
