"""Exact inference under one model, in chunks of samples."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._input.sequences import Sequences
from .._kernels import simd
from .._work import require_memory, run_tasks, weighted_chunks

# Multiplications that are worth dividing, some tens of milliseconds, and those in each chunk then.
LARGE_WORK, CHUNK_WORK = 2e8, 3e7


def chunks_for(table: np.ndarray, sequences: Sequences) -> list[slice]:
    costs = (sequences.lengths + 5) * (table.shape[1] ** 2 + 40)
    if costs.sum() < LARGE_WORK:
        return [slice(0, len(sequences))]
    # A chunk must also outweigh the table of counts that it returns.
    return weighted_chunks(costs, max(CHUNK_WORK, 200 * table.size))


def require_trellis(sequences: Sequences, n_states: int) -> None:
    longest = int(np.diff(sequences.string_starts).max(initial=0))
    subject = f"A sequence of {longest:,} symbols with {n_states} states"
    require_memory(8.0 * longest * (n_states + 1), subject, "cut it into pieces or lower n_states")


def map_chunks(
    kernel: Callable[..., Any], table: np.ndarray, sequences: Sequences, n_jobs: int | None
) -> Iterator[Any]:
    blocks = [sequences[rows] for rows in chunks_for(table, sequences)]
    return run_tasks(functools.partial(kernel, table), blocks, n_jobs)


def log_likelihoods(table: np.ndarray, sequences: Sequences) -> np.ndarray:
    return simd.exact_pass(table, sequences)


def expected_counts(
    table: np.ndarray, block: tuple[Sequences, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    counts = np.zeros_like(table)
    return counts, simd.exact_pass(table, block[0], counts, block[1])


def posteriors(table: np.ndarray, sequences: Sequences) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's log-likelihood, and the probability of each state at each step."""
    result = np.zeros((len(sequences.symbols), table.shape[1]))
    return simd.exact_pass(table, sequences, np.zeros_like(table), None, result), result


def occupancy(table: np.ndarray, sequences: Sequences) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's log-likelihood, and its share of time in each state."""
    totals, steps = posteriors(table, sequences)
    shares = sequences.sum_by_sample(steps) / np.maximum(sequences.lengths, 1)[:, None]
    shares[sequences.lengths == 0] = table[0]
    return totals, shares


def best_paths(table: np.ndarray, sequences: Sequences) -> tuple[np.ndarray, np.ndarray]:
    """The log-probability of each sample's Viterbi path, and the state at each step."""
    with np.errstate(divide="ignore"):
        return simd.viterbi(np.log(table), sequences)


def by_sample(values: np.ndarray, sequences: Sequences) -> Any:
    """Cut values for each step into an array a sample; for a set, into a list of arrays.

    Sequences of one length come back as the rows of one array.
    """
    lengths = sequences.lengths
    if not sequences.is_set.any() and lengths.min() == lengths.max():
        return values.reshape(len(lengths), lengths[0], *values.shape[1:])
    starts = sequences.string_starts.tolist()
    strings = list(map(values.__getitem__, map(slice, starts, starts[1:])))
    if not sequences.is_set.any():
        return strings
    groups = sequences.sample_starts.tolist()
    return [
        strings[first:stop] if is_set else strings[first]
        for first, stop, is_set in zip(groups, groups[1:], sequences.is_set, strict=False)
    ]
