"""Values as quantile bins, which is all that the regime model ever sees."""

import numpy as np

N_BINS = 128
MISSING = N_BINS
CENTRES = (np.arange(N_BINS) + 0.5) / N_BINS


def bin_edges(X: np.ndarray) -> np.ndarray:
    """The inner edges of each column's bins, as (n_features, N_BINS - 1).

    Edges are observed values, so an increasing transform moves no value to another bin.
    """
    edges = np.zeros((X.shape[1], N_BINS - 1))
    for column, values in enumerate(X.T):
        ordered = np.sort(values[~np.isnan(values)])
        if len(ordered):
            edges[column] = ordered[np.arange(1, N_BINS) * len(ordered) // N_BINS]
    return edges


def to_codes(X: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The bin of each value, as (n_features, n_samples). Tied values take their middle bin."""
    codes = np.empty(X.shape[::-1], dtype=np.uint8)
    for column, (values, cuts) in enumerate(zip(X.T, edges, strict=True)):
        above = cuts.searchsorted(values, "right")
        # Only a value that equals the edge below it can span several bins.
        first = cuts.searchsorted(cuts, "left")[above - 1]
        middle = np.where(cuts[above - 1] == values, (first + above + 1) // 2, above)
        codes[column] = np.where(np.isnan(values), MISSING, middle)
    return codes


def to_ranks(codes: np.ndarray) -> np.ndarray:
    """Rows of ranks from 0 to 1, with the median in the gaps."""
    return np.append(CENTRES, 0.5).astype(np.float32)[codes.T]


def from_ranks(ranks: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Rows of ranks in the units of the data."""
    places, steps = ranks.T * N_BINS, np.arange(1, N_BINS)
    columns = [np.interp(row, steps, cuts) for row, cuts in zip(places, edges, strict=True)]
    return np.column_stack(columns)
