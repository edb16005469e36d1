"""The rows of a table that its clustering rests on."""

from typing import NamedTuple

import numpy as np

from .._copies import independent_rows
from .._input.vectors import Vectors
from .evidence import choose_evidence

# The most rows and values that are read densely, and the most repeats of a row that are examined.
MAX_ROWS, MAX_VALUES, MAX_REPEATS = 2000, 2**22, 50


class TableEvidence(NamedTuple):
    rows: np.ndarray  # distinct, in an order of their own
    weights: np.ndarray  # of each with its copies; their mean is 1
    repeats: np.ndarray  # how often each occurs, not counting copies
    n_independent: int  # in the whole table


def table_evidence(samples: Vectors, weights: np.ndarray) -> TableEvidence:
    """A bounded sample of the distinct rows that have weight."""
    rows = np.flatnonzero(weights)
    prints, firsts, kinds, copies = np.unique(samples.fingerprints()[rows], True, True, True)
    limit = min(MAX_ROWS, 2 + MAX_VALUES // samples.n_features)
    keys = np.random.default_rng(0).integers(2**64, size=len(prints), dtype=np.uint64)
    chosen, shares = choose_evidence(keys, np.bincount(kinds, weights[rows]), limit)
    rows, copies = rows[firsts[chosen]], copies[chosen]

    most = np.clip(4 * MAX_VALUES // (len(rows) * samples.n_features), 2, MAX_REPEATS)
    repeated = np.repeat(np.arange(len(rows)), np.minimum(copies, most))
    repeats = np.bincount(repeated[independent_rows(samples[rows].dense()[repeated])])
    return TableEvidence(rows, shares, repeats, round(len(prints) * repeats.mean()))
