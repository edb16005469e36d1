"""The training task: one chunk of rows and a codebook in, sums and winners out."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._input.vectors import Vectors
from ..._kernels import simd
from ..._sparse import membership
from ..._work import Resident, Result, even_chunks

# Gives the winner of each row, and the squared distance to it if that is wanted.
WinnerSearch = Callable[[Vectors], tuple[np.ndarray, np.ndarray | None]]


class Chunk(NamedTuple):
    samples: Vectors
    weights: np.ndarray


class Tally(NamedTuple):
    """What each node won.

    A row of ``sums`` holds the weighted total of each feature, then the weight behind it: one
    column, or one for each feature if the data has gaps.
    """

    sums: np.ndarray
    hits: np.ndarray  # Weight of the rows won, blank ones aside.
    errors: np.ndarray  # Weighted total of their squared distances.
    winners: np.ndarray


def task_slices(samples: Vectors, n_nodes: int) -> list[slice]:
    """Equal chunks, each worth a task and large beside the sums that it returns."""
    width = samples.array.nnz / len(samples) if samples.is_sparse else samples.n_features
    n_rows = max(2**29 / (n_nodes * (width + 16)), 2048 * samples.n_features / (width + 1))
    n_chunks = 2 * math.ceil(len(samples) / n_rows / 2) if len(samples) > n_rows else 1
    return even_chunks(len(samples), math.ceil(len(samples) / n_chunks))


def make_chunks(data: Chunk, n_nodes: int, n_jobs: int | None) -> Resident:
    places = task_slices(data.samples, n_nodes)
    return Resident([Chunk(data.samples[rows], data.weights[rows]) for rows in places], n_jobs)


def on_samples(task: Callable[[Vectors], Result], chunks: Resident) -> Iterator[Result]:
    """Run a task that needs no weights."""
    return chunks.map(functools.partial(_without_weights, task))


def _without_weights(task: Callable[[Vectors], Result], chunk: Chunk) -> Result:
    return task(chunk.samples)


def tally(search: WinnerSearch, n_nodes: int, chunks: Resident, gaps: bool) -> Tally:
    """Assign all chunks to their winners, and add up the results in order."""
    parts = chunks.map(functools.partial(tally_chunk, search, n_nodes, gaps))
    sums, hits, errors, first = next(parts)
    winners = [first]
    for part in parts:
        sums += part.sums
        hits, errors = hits + part.hits, errors + part.errors
        winners.append(part.winners)
    return Tally(sums, hits, errors, np.concatenate(winners))


def tally_chunk(search: WinnerSearch, n_nodes: int, gaps: bool, chunk: Chunk) -> Tally:
    winners, errors = search(chunk.samples)
    sums, weights = sum_by_node(chunk, winners, n_nodes, gaps)
    totals = np.zeros(n_nodes)
    if errors is not None:
        totals += np.bincount(winners, weights * np.where(weights > 0, errors, 0), n_nodes)
    return Tally(sums, np.bincount(winners, weights, n_nodes), totals, winners)


def sum_by_node(
    chunk: Chunk, winners: np.ndarray, n_nodes: int, gaps: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Sums laid out as in ``Tally``, and the weights with those of blank rows set to 0."""
    samples, weights = chunk.samples, chunk.weights.copy()
    width = samples.n_features
    sums = np.zeros((n_nodes, width + (width if gaps else 1)))
    if samples.is_sparse:
        values, missing, blank = samples.split()
        weights[blank] = 0
        won = membership(winners, weights, n_nodes).tocsr()
        sums[:, :width], sums[:, width:] = (won @ values).toarray(), won.sum(axis=1)[:, None]
        if gaps:
            observed = sums[:, width:] - (won @ missing).toarray()
            sums[:, width:] = np.where(observed > 1e-12 * sums[:, width:], observed, 0)
        return sums, weights
    for place in even_chunks(len(samples), 2**20 // width):
        rows = samples[place].dense()
        if gaps or samples.unit:
            weights[place][np.isnan(rows).all(axis=1)] = 0
        simd.add_rows(rows, winners[place], weights[place], gaps, sums)
    return sums, weights


def means_of(sums: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """Each row's means, or ``fallback`` where nothing was observed."""
    totals, masses = sums[..., : fallback.shape[-1]], sums[..., fallback.shape[-1] :]
    if masses.all():
        return totals / masses
    return np.where(masses > 0, totals / np.where(masses > 0, masses, 1), fallback)


def widen(sums: np.ndarray, n_features: int) -> np.ndarray:
    """The same sums with a weight for each feature."""
    totals, masses = np.split(sums, [n_features], axis=1)
    return np.hstack([totals, np.broadcast_to(masses, totals.shape)])
