"""Inference under a model of any family. Only this module and ``_lanes`` call the HMM kernels."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .._input.layout import Samples
from .._kernels import simd
from .._work import require_memory, run_tasks, weighted_chunks
from ._model import Model
from .emissions.categorical import Tabular
from .emissions.family import Observations

# Multiplications that are worth dividing, some tens of milliseconds, and those in each chunk then.
LARGE_WORK, CHUNK_WORK = 2e8, 3e7


def chunks_for(model: Model, samples: Samples) -> list[slice]:
    n_states, size = model.n_states, model.table.size
    costs = (samples.lengths + 5) * (n_states**2 + 40 + size * (not _is_tabular(model)))
    if costs.sum() < LARGE_WORK:
        return [slice(0, len(samples))]
    # A chunk must also outweigh the table of counts that it returns.
    return weighted_chunks(costs, max(CHUNK_WORK, 200 * size))


def require_trellis(samples: Samples, n_states: int) -> None:
    longest = int(samples.string_lengths.max(initial=0))
    subject = f"A sequence of {longest:,} steps with {n_states} states"
    require_memory(16.0 * longest * (n_states + 1), subject, "cut it into pieces or lower n_states")


def map_chunks(
    job: Callable[[Model, Any], Any], model: Model, samples: Samples, n_jobs: int | None
) -> Iterator[Any]:
    """Run one of the jobs below on each chunk of the samples."""
    blocks = [samples[rows] for rows in chunks_for(model, samples)]
    return run_tasks(functools.partial(_read_and_run, job, model), blocks, n_jobs)


def _read_and_run(job: Callable[[Model, Any], Any], model: Model, samples: Samples) -> Any:
    return job(model, model.family.read(samples))


def _is_tabular(model: Model) -> bool:
    return isinstance(model.family, Tabular)


def _rows(model: Model, observations: Observations) -> tuple[np.ndarray, str, Any]:
    """The rows that the steps name, their form, and what they leave out of each sample's score."""
    family, steps = model.family, observations.steps
    if isinstance(family, Tabular):
        return family.rows(model.emissions, observations), "probabilities", 0
    if model.chain[1:].min() >= simd.LEAST_MOVE:
        rows, tops = family.ratios(model.emissions, observations)
        if (rows[steps.first_steps] @ model.start).min(initial=1) >= simd.LEAST_MOVE:
            return rows, "ratios", steps.sum_by_sample(tops)
    logs = np.empty((steps.n_steps, model.n_states))
    family.fill_logs(model.emissions, observations, logs)
    return logs, "logarithms", 0


def log_likelihoods(model: Model, observations: Observations) -> np.ndarray:
    rows, form, offsets = _rows(model, observations)
    return simd.exact_pass(model.chain, rows, observations.steps, form) + offsets


def _smooth(
    model: Model, observations: Observations, counts: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Add the chain's counts. Return the log-likelihoods, and each step's weighted posteriors."""
    rows, form, offsets = _rows(model, observations)
    steps, weights = observations.steps, weights * (offsets > -np.inf)
    shares = np.empty((steps.n_steps, model.n_states)) if _is_tabular(model) else rows
    totals = simd.exact_pass(model.chain, rows, steps, form, counts, weights, None, shares)
    return totals + offsets, shares


def posteriors(model: Model, observations: Observations) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's log-likelihood, and the probability of each state at each step."""
    counts = np.zeros((1, *model.chain.shape))
    return _smooth(model, observations, counts, np.ones(len(observations.steps)))


def expected_counts(model: Model, observations: Any) -> tuple[np.ndarray, np.ndarray]:
    """The weighted counts of the chain and the emissions, and each sample's log-likelihood."""
    family, n_chain = model.family, len(model.chain)
    counts = np.zeros((n_chain + family.n_statistics, model.n_states))
    chain, weights = counts[None, :n_chain], observations.weights
    if isinstance(family, Tabular):
        rows, cells = model.emissions[: family.n_statistics], observations.cells
        visits = counts[n_chain:]
        totals = simd.exact_pass(model.chain, rows, cells, "probabilities", chain, weights, visits)
    else:
        totals, shares = _smooth(model, observations, chain, weights)
        counts[n_chain:] = family.statistics(model.emissions, observations, shares)
    return counts, totals


def sample_counts(models: Model, chosen: np.ndarray, samples: Samples) -> Any:
    """Each sample's own counts, a flat row each, under the model of the stack that it names."""
    family, n = models.family, models.n_states
    width = n * (n + 2 + family.n_statistics)
    if isinstance(family, Tabular):
        cells = family.read(samples).cells  # type: ignore[attr-defined]
        rows = simd.sparse_counts(models.table, chosen, cells)
        return sparse.csr_matrix(rows, (len(samples), width))
    order, parts = np.argsort(chosen, kind="stable"), []
    for members in np.split(order, np.flatnonzero(np.diff(chosen[order])) + 1):
        model, observations = models[chosen[members[0]]], family.read(samples[members])
        chain = np.zeros((len(members), n + 2, n))
        shares = _smooth(model, observations, chain, np.ones(len(members)))[1]
        emitted = family.sample_statistics(model.emissions, observations, shares)
        parts.append([chain.reshape(len(members), -1), emitted])
    if sparse.issparse(parts[0][1]):
        blocks = [[sparse.csr_matrix(chain), emitted] for chain, emitted in parts]
        return sparse.bmat(blocks, format="csr", dtype=np.float32)[np.argsort(order)]
    return np.block(parts)[np.argsort(order)]


def occupancy(model: Model, observations: Observations) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's log-likelihood, and its share of time in each state."""
    (totals, shares), steps = posteriors(model, observations), observations.steps
    shares = steps.sum_by_sample(shares) / np.maximum(steps.lengths, 1)[:, None]
    shares[steps.lengths == 0] = model.start
    return totals, shares


def next_states(model: Model, observations: Observations) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's log-likelihood so far, and the chance of each state coming next."""
    endless = Model.of_parts(model.start, model.transitions, None, model.emissions, model.family)
    (totals, shares), steps = posteriors(endless, observations), observations.steps
    following, filled = np.tile(model.start, (len(steps), 1)), steps.lengths > 0
    following[filled] = shares[steps.bounds[1:][filled] - 1] @ model.transitions
    return totals, following


def best_paths(model: Model, observations: Observations) -> tuple[np.ndarray, np.ndarray]:
    """The log-probability of each sample's Viterbi path, and the state at each step."""
    family, steps = model.family, observations.steps
    logs = np.empty((steps.n_codes + simd.SPARE_ROWS, model.n_states))
    logs[steps.n_codes :] = 0
    with np.errstate(divide="ignore"):
        if isinstance(family, Tabular):
            np.log(family.rows(model.emissions, observations), out=logs[: steps.n_codes])
        else:
            family.fill_logs(model.emissions, observations, logs[: steps.n_codes])
        return simd.viterbi(np.log(model.chain), logs, steps)
