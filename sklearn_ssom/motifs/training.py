"""EM for a hierarchy of submodels, and its random starts."""

import functools
from collections.abc import Iterable

import numpy as np

from .._input.sequences import Sequences
from .._work import Resident, weighted_chunks
from ..hmm._em import Fit, run_em
from . import engine
from .engine import StateGraph, Tracks
from .submodels import PRODUCTION, Flattened, Submodel, make_submodel, move_table

CHUNK_SYMBOLS = 100_000
CHUNK_CELLS = 4_000_000
LEAST_COUNT = 1e-10

# Pseudo-counts for a submodel's move table and its emissions.
Prior = tuple[np.ndarray, np.ndarray]


def deal(sequences: Sequences, n_states: int) -> list[Tracks]:
    """Chunks of consecutive strings, each small enough for a table of strings by states."""
    starts = sequences.string_starts
    lengths = np.diff(starts)
    if not len(lengths):
        return []
    costs = lengths + 1 + n_states * CHUNK_SYMBOLS / CHUNK_CELLS
    # Strings go to chunks in groups that fill the tracks.
    size = engine.kernels.WIDE_LANES
    groups = weighted_chunks(np.add.reduceat(costs, np.arange(0, len(costs), size)), CHUNK_SYMBOLS)
    chunks = (slice(size * group.start, min(size * group.stop, len(costs))) for group in groups)
    symbols, separator = sequences.symbols, sequences.n_symbols + 1
    return [
        Tracks(symbols[starts[rows.start] : starts[rows.stop]], lengths[rows], separator)
        for rows in chunks
    ]


def total_counts(graph: StateGraph, chunks: Resident) -> tuple[float, np.ndarray, np.ndarray]:
    total, edges, emissions = 0.0, np.zeros(1), np.zeros(1)
    for part in chunks.map(functools.partial(engine.expected_counts, graph)):
        total += part.log_likelihoods.sum()
        edges, emissions = edges + part.edges, emissions + part.emissions
    return total, edges, emissions


def train(
    submodels: list[Submodel],
    priors: list[Prior],
    sequences: Sequences,
    iterations: Iterable[int],
    tol: float,
    n_jobs: int | None = None,
) -> Fit:
    """EM, with the counts of a shared submodel summed over its copies. Zeros stay zero."""
    flattened = Flattened(submodels)
    chunks = Resident(deal(sequences, len(flattened.state_paths)), n_jobs)
    priors = [
        (
            (move_table(submodel) > 0) * (moves + LEAST_COUNT),
            (submodel["emissionprob"] > 0) * (emissions + LEAST_COUNT),
        )
        for submodel, (moves, emissions) in zip(submodels, priors, strict=True)
    ]

    def step(submodels: list[Submodel], iteration: int) -> tuple[list[Submodel], float]:
        total, *counts = total_counts(flattened.graph(submodels), chunks)
        if total == -np.inf:
            raise ValueError(
                "The model cannot produce every sample of X, so it cannot be trained on them; "
                "score_samples gives -inf for each such sample."
            )
        return [
            make_submodel(children, moves + prior[0], emissions + prior[1])
            for children, (moves, emissions), prior in zip(
                flattened.children, flattened.split(*counts), priors, strict=True
            )
        ], total

    return run_em(submodels, step, iterations, tol * len(sequences.symbols))


def random_start(
    tree: list[np.ndarray],
    symbols: np.ndarray,
    frequencies: np.ndarray,
    final_state: bool,
    as_chains: bool,
    rng: np.random.Generator,
) -> list[Submodel]:
    """Random parameters. As chains, submodels start by spelling out random places in the data."""
    submodels = []
    for index, children in enumerate(tree):
        n, n_production = len(children), (children == PRODUCTION).sum()
        moves = rng.gamma(1.0, size=(n + 1, n + 1)) + 0.05
        emissions = frequencies * (rng.gamma(1.0, size=(n_production, len(frequencies))) + 0.05)
        if as_chains and index:
            moves += 4 * n * np.eye(n + 1)
            places = rng.integers(len(symbols)) + np.arange(n_production)
            emissions[np.arange(n_production), symbols.take(places, mode="wrap")] += 2
        moves[0, -1] = 0
        if not index:
            moves[:, -1] *= 0.1 * final_state
        submodels.append(make_submodel(children, moves, emissions))
    return submodels
