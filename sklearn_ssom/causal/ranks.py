"""Values as quantile bins, which is all that the regime model ever sees."""

import numpy as np

from .._kernels import dependence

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


def centred_ranks(codes: np.ndarray, places: np.ndarray | float = 0.5) -> np.ndarray:
    """Ranks from -0.5 to 0.5 among these samples, and 0 in gaps. ``places`` is within each bin."""
    counts = dependence.weighted_counts(
        np.ascontiguousarray(codes), np.ones(codes.shape[1], np.float32)
    )[..., 0]
    shares = counts / np.maximum(counts[:, :N_BINS].sum(axis=1, keepdims=True), 1)
    tops, widths = (np.take_along_axis(a, codes, axis=1) for a in (shares.cumsum(axis=1), shares))
    return np.where(codes == MISSING, 0, tops - places * widths - 0.5)


def rank_correlations(codes: np.ndarray) -> np.ndarray:
    """Spearman's correlation of each two features, over the samples in which both are known."""
    ranks = centred_ranks(codes)
    squares = ranks**2 @ (codes != MISSING).T
    return ranks @ ranks.T / np.maximum(np.sqrt(squares * squares.T), 1e-12)
