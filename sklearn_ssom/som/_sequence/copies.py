"""Telling copies of a sample from samples that are equal by chance."""

import itertools

import numpy as np
from scipy.special import entr

from ..._input.sequences import Sequences

# With fewer different samples than this, the repeats are the structure.
MIN_DISTINCT = 20


def independent_rows(sequences: Sequences, background: np.ndarray) -> np.ndarray:
    """The samples that count as evidence. A duplicated row would pass for a cluster of its own.

    Short samples, which chance repeats, all count. So does a sample that recurs far more often than
    the others, such as the usual path through a shop.
    """
    kinds: dict[bytes, int] = {}
    bounds = sequences.string_starts[sequences.sample_starts].tolist()
    keys = (sequences.symbols[first:stop].tobytes() for first, stop in itertools.pairwise(bounds))
    kind = np.array([kinds.setdefault(key, len(kinds)) for key in keys])
    _, firsts, counts = np.unique(kind, return_index=True, return_counts=True)
    is_long = sequences.n_known[firsts] * entr(background).sum() > 3 * np.log(len(sequences))
    if is_long.sum() < MIN_DISTINCT:
        return np.arange(len(sequences))
    is_copied = is_long & (counts <= 3 * np.median(counts[is_long]) + 3)
    return np.union1d(firsts, np.flatnonzero(~is_copied[kind]))
