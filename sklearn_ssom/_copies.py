"""Telling copies of a row, which are no new evidence, from rows that are equal by chance."""

import numpy as np

# Fewer distinct rows than this are the levels of related categories.
MIN_DISTINCT = 20
# How many of the distinct rows would equal a given one if the columns were independent.
UNLIKELY, UNCOMMON = 0.01, 0.3


def independent_rows(X: np.ndarray) -> np.ndarray:
    """The indices, in order, of the rows of a dense table that are not copies of an earlier row.

    A row's repeats are copies if chance is unlikely to give it twice. Chance also repeats common
    rows far more than uncommon ones, so if the least common repeat as much as the rest, the whole
    table was copied. Otherwise, as with counts or one-hot codes, repeats are the evidence.
    """
    everything = np.arange(len(X))
    levels = np.empty(X.shape, np.int32)
    for column, values in enumerate(X.T):
        distinct, levels[:, column] = np.unique(values, return_inverse=True)
        if len(distinct) == len(X):
            return everything
    keys = levels.view(f"V{levels.strides[0]}").ravel()
    _, firsts, kinds, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    if not MIN_DISTINCT <= len(firsts) < len(X):
        return everything
    if (n_copies := np.gcd.reduce(counts)) > 1:
        # Chance never gives so many counts a common factor.
        once = np.sort(np.argsort(kinds, kind="stable")[::n_copies])
        return once[independent_rows(X[once])]

    shares = np.array([np.bincount(column)[column] for column in levels[firsts].T]) / len(firsts)
    # A column's majority value may follow from the others, as the zeros of a one-hot code do.
    by_chance = len(firsts) * shares.prod(axis=0, where=shares <= 0.5)
    quartile, repeats = np.quantile(by_chance, 0.25), counts - 1
    if quartile < UNCOMMON and repeats[by_chance <= quartile].mean() > 0.7 * repeats.mean():
        return np.sort(firsts)
    return np.union1d(firsts, everything[by_chance[kinds] >= UNLIKELY])
