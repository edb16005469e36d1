"""What the scores of all sequence estimators share: the unigram baseline and unseen symbols."""

import numpy as np

from .._input.sequences import Sequences

# Every model gives a symbol outside its alphabet this probability.
UNSEEN_LOG_PROBABILITY = float(np.log(1e-8))


def count_unigrams(sequences: Sequences, weights: np.ndarray | None = None) -> np.ndarray:
    """How often each symbol occurs and, last, how often a string ends."""
    if weights is None:
        counts = sequences.symbol_counts().astype(float)
    else:
        steps = np.repeat(weights, sequences.lengths)
        counts = np.bincount(sequences.symbols, steps, sequences.n_symbols + 1)
    filled = np.diff(sequences.string_starts) > 0
    counts[-1] = filled.sum() if weights is None else weights[sequences.string_owners] @ filled
    return counts


def symbol_frequencies(unigram_counts: np.ndarray) -> np.ndarray:
    smoothed = unigram_counts[:-1] + 0.5
    return smoothed / smoothed.sum()


def per_symbol(log_likelihoods: np.ndarray, sequences: Sequences) -> np.ndarray:
    """Log-likelihoods of the known symbols (a row a sample) as full ones per observed symbol.

    A sample with nothing observed scores like one unseen symbol: it is never typical.
    """
    n_observed = sequences.n_observed
    values = log_likelihoods.T + UNSEEN_LOG_PROBABILITY * sequences.n_unseen
    values /= np.maximum(n_observed, 1)
    values[..., n_observed == 0] = UNSEEN_LOG_PROBABILITY
    return values.T


def gain_over_unigrams(
    log_likelihoods: np.ndarray, sequences: Sequences, unigram_counts: np.ndarray, final_state: bool
) -> float:
    """The gain per observed symbol of log-likelihoods of the known symbols.

    With a final state, the unigram model also pays for lengths, by a constant chance to stop.
    """
    counts = count_unigrams(sequences)
    baseline = counts[:-1] @ np.log(symbol_frequencies(unigram_counts))
    if final_state:
        stop = (unigram_counts[-1] + 0.5) / (max(unigram_counts[:-1].sum(), unigram_counts[-1]) + 1)
        baseline += counts[-1] * np.log(stop) + (sequences.lengths.sum() - counts[-1]) * np.log1p(
            -stop
        )
    # The baseline takes an unseen symbol for an average one, so that it lowers the score.
    unseen = sequences.n_unseen.sum() * (UNSEEN_LOG_PROBABILITY + np.log(sequences.n_symbols))
    gain = log_likelihoods.sum() + unseen - baseline
    return float(gain / max(sequences.n_observed.sum(), 1))
