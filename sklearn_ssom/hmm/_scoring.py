"""What the scores of all sequence estimators share: the unigram baseline and unseen symbols."""

import numpy as np

from .._input.layout import Samples
from .._input.recordings import Recordings
from .._input.sequences import Sequences
from .._kernels.counting import self_information
from .._work import weighted_chunks
from .emissions.units import Units

# Every model gives a symbol outside its alphabet this probability.
UNSEEN_LOG_PROBABILITY = float(np.log(1e-8))
SIMPLICITY_FINE = 4.0
# A length is rare if it occurs less than this share as often as the commonest.
COMMON = 0.2


def count_unigrams(sequences: Sequences) -> np.ndarray:
    """The weight of each symbol's occurrences and, last, of the strings' ends."""
    counts, steps = sequences.symbol_counts(), sequences.steps
    counts[-1] = sequences.weights[steps.string_owners] @ (steps.string_lengths > 0)
    return counts


def symbol_frequencies(unigram_counts: np.ndarray) -> np.ndarray:
    smoothed = unigram_counts[:-1] + 0.5
    return smoothed / smoothed.sum()


def per_step(log_likelihoods: np.ndarray, sequences: Samples) -> np.ndarray:
    """Log-likelihoods of the known symbols (a row a sample) as full ones per observed symbol.

    A sample with nothing observed scores like one unseen symbol: it is never typical.
    """
    n_observed = sequences.n_observed
    values = log_likelihoods.T + UNSEEN_LOG_PROBABILITY * (n_observed - sequences.n_known)
    values /= np.maximum(n_observed, 1)
    values[..., n_observed == 0] = UNSEEN_LOG_PROBABILITY
    return values.T


def _length_bins(lengths: np.ndarray) -> np.ndarray:
    """Half octaves."""
    return (2 * np.log2(np.maximum(lengths, 1))).astype(np.int64)


def count_lengths(sequences: Sequences) -> np.ndarray:
    steps = sequences.steps
    weights = sequences.weights[steps.string_owners] * (steps.string_lengths > 0)
    return np.bincount(_length_bins(steps.string_lengths), weights, 64)


def typicality(
    log_likelihoods: np.ndarray, sequences: Sequences, lengths: np.ndarray
) -> np.ndarray:
    """The log-likelihood per symbol, less fines for rare lengths and for explaining itself better.

    One repeated symbol is likely under most models, yet far shorter to code with no model at all.
    """
    blocks = (sequences[rows] for rows in weighted_chunks(sequences.lengths + 1, 2**22))
    alone = np.concatenate(list(map(self_information, blocks)))
    ratios = np.maximum(-log_likelihoods / (alone + 1), 1)
    rarities, steps = (
        np.log(np.minimum((lengths + 1) / (COMMON * lengths.max() + 1), 1)),
        sequences.steps,
    )
    rarity = np.bincount(
        steps.string_owners, rarities[_length_bins(steps.string_lengths)], len(steps)
    )
    return per_step(log_likelihoods + rarity, sequences) - SIMPLICITY_FINE * np.log(ratios)


def series_typicality(
    log_likelihoods: np.ndarray, recordings: Recordings, units: Units
) -> np.ndarray:
    """The same for numbers, where a series explains itself by its own means and variances."""
    frames, lengths = units.standardize(recordings.filled()), recordings.lengths
    frames -= np.repeat(recordings.sum_by_sample(frames) / lengths[:, None], lengths, axis=0)
    variances = np.maximum(recordings.sum_by_sample(frames**2) / lengths[:, None], units.floor)
    alone = (
        -np.log(np.sqrt(2 * np.pi * variances) * units.scale).sum(axis=1)
        - recordings.n_channels / 2
    )
    alone -= recordings.n_channels * (np.log(lengths) + 5) / lengths  # the price of its parameters
    fits = log_likelihoods / observed_frames(recordings)
    return fits - SIMPLICITY_FINE * np.maximum(alone - fits, 0)


def observed_frames(recordings: Recordings) -> np.ndarray:
    """A frame counts for the share of its channels that are observed."""
    return recordings.sum_by_sample(1 - np.isnan(recordings.frames).mean(axis=1))


def mean_per_frame(log_likelihoods: np.ndarray, recordings: Recordings) -> float:
    return float(
        recordings.weights @ log_likelihoods / (recordings.weights @ observed_frames(recordings))
    )


def gain_over_unigrams(
    log_likelihoods: np.ndarray,
    sequences: Sequences,
    unigram_counts: np.ndarray,
    channels: np.ndarray,
    final_state: bool,
) -> float:
    """The weighted gain per observed symbol of log-likelihoods of the known symbols.

    With a final state, the unigram model also pays for lengths, by a constant chance to stop.
    """
    counts, weights = count_unigrams(sequences), sequences.weights
    frequencies = symbol_frequencies(unigram_counts)
    baseline = counts[:-1] @ np.log(frequencies / np.bincount(channels, frequencies)[channels])
    if final_state:
        n_steps, n_ends = unigram_counts[:-1].sum() / sequences.n_channels, unigram_counts[-1]
        stop = (n_ends + 0.5) / (max(n_steps, n_ends) + 1)
        n_moves = weights @ sequences.steps.lengths - counts[-1]
        baseline += counts[-1] * np.log(stop) + n_moves * np.log1p(-stop)
    # The baseline takes an unseen symbol for an average one, so that it lowers the score.
    unseen = weights @ sequences.n_unseen * (UNSEEN_LOG_PROBABILITY + np.log(sequences.n_symbols))
    gain = weights[weights > 0] @ log_likelihoods[weights > 0] + unseen - baseline
    return float(gain / (weights @ sequences.n_observed or 1))
