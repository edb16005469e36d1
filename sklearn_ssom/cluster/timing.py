"""When in its string each step falls, and whether that matters."""

from typing import Any

import numpy as np
from scipy.special import entr

from .._input.layout import Layout, expand_ranges
from .._sparse import count_rows

N_PERIODS = 8


def periods(lengths: np.ndarray, n_periods: int) -> np.ndarray:
    """For each step of runs with these lengths, the part of its run in which its middle falls."""
    ages = expand_ranges(0 * lengths, lengths)
    return (n_periods * ages + n_periods // 2) // np.repeat(lengths, lengths)


def count_by_period(codes: np.ndarray, n_codes: int, layout: Layout) -> Any:
    """Each sample's counts of each code in each period. Other codes are passed over."""
    timed = codes * N_PERIODS + periods(layout.string_lengths, N_PERIODS)
    return count_rows(timed, layout.bounds, n_codes * N_PERIODS)


def timing_share(codes: np.ndarray, layout: Layout) -> float:
    """The share of the codes' entropy that the period explains, beyond what chance would."""
    lengths, rng = layout.string_lengths, np.random.default_rng(0)
    # Turning each string by a random amount keeps its runs, which shuffling would not.
    turns = expand_ranges(rng.integers(np.maximum(lengths, 1)), lengths) % np.repeat(
        lengths, lengths
    )
    turned = codes[np.repeat(layout.string_starts[:-1], lengths) + turns]
    when = periods(lengths, N_PERIODS)

    def entropy(values: np.ndarray) -> float:
        return float(entr(np.bincount(values) / len(values)).sum())

    excess = entropy(turned * N_PERIODS + when) - entropy(codes * N_PERIODS + when)
    return excess / max(entropy(codes), 1e-9)
