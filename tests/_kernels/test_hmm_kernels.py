"""Path enumeration checks a plain reference, and the reference checks each build of each kernel."""

import importlib
import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from sklearn_ssom._input.sequences import Sequences
from sklearn_ssom._kernels import supported_variants
from sklearn_ssom.hmm import _engine, _lanes
from sklearn_ssom.hmm._chain import split
from sklearn_ssom.hmm._model import Model
from sklearn_ssom.hmm.emissions.categorical import Categorical

N_SYMBOLS = 5
FAMILY = Categorical(np.full(N_SYMBOLS, 1 / N_SYMBOLS), 0)
STATE_COUNTS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 21]


@pytest.fixture(params=supported_variants())
def simd(request, monkeypatch):
    module = importlib.import_module(f"sklearn_ssom._kernels.{request.param}")
    monkeypatch.setattr(_lanes, "simd", module)
    monkeypatch.setattr(_engine, "simd", module)
    return module


def path_cells(path, string, n):
    """The cells of the table that a path uses."""
    moves = [(1 + a, b) for a, b in itertools.pairwise(path)]
    emissions = [(n + 2 + symbol, state) for symbol, state in zip(string, path, strict=True)]
    return [(0, path[0]), *moves, *emissions, (n + 1, path[-1])]


def reference(table, string):
    """Log-likelihood, expected counts and best path log-probability, in logarithms throughout."""
    n = table.shape[1]
    with np.errstate(divide="ignore"):
        logs = np.log(table)
    moves, emitted = logs[1 : n + 1], logs[n + 2 + np.asarray(string)]
    alpha, beta, best = [logs[0] + emitted[0]], [logs[n + 1]], logs[0] + emitted[0]
    for row in emitted[1:]:
        alpha.append(np.logaddexp.reduce(alpha[-1][:, None] + moves) + row)
        best = (best[:, None] + moves).max(axis=0) + row
    for row in emitted[:0:-1]:
        beta.insert(0, np.logaddexp.reduce(moves + row + beta[0], axis=1))
    total = logsumexp(alpha[-1] + beta[-1])
    alpha, beta, counts = np.array(alpha), np.array(beta), np.zeros_like(table)
    posteriors = np.exp(alpha + beta - total)
    counts[0], counts[n + 1] = posteriors[0], posteriors[-1]
    counts[1 : n + 1] = np.exp(
        alpha[:-1, :, None] + moves + (emitted + beta)[1:, None] - total
    ).sum(0)
    np.add.at(counts, n + 2 + np.asarray(string), posteriors)
    return total, counts, (best + logs[n + 1]).max()


def pack(strings):
    return Sequences.of_strings(np.concatenate(strings), np.array([*map(len, strings)]), N_SYMBOLS)


def problem(n_states, final_state, n_models=1):
    """Models, and strings that hold missing symbols too."""
    rng = np.random.default_rng(n_states)
    counts = FAMILY.random_starts(None, n_models, n_states, rng)
    tables = Model.estimated(counts, FAMILY, final_state).table
    return tables, [rng.integers(N_SYMBOLS + 1, size=length) for length in (1, 2, 9, 70)]


@pytest.mark.parametrize("final_state", [False, True])
def test_reference_equals_the_sum_over_all_paths(final_state):
    (table,), _ = problem(3, final_state)
    string, counts, probabilities = [0, 4, 5, 1, 1], np.zeros_like(table), []
    for path in itertools.product(range(3), repeat=len(string)):
        cells = path_cells(path, string, 3)
        probabilities.append(np.prod([table[cell] for cell in cells]))
        for cell in cells:
            counts[cell] += probabilities[-1]
    total, expected, best = reference(table, string)
    assert total == pytest.approx(np.log(sum(probabilities)))
    assert best == pytest.approx(np.log(max(probabilities)))
    np.testing.assert_allclose(expected, counts / sum(probabilities))


@pytest.mark.parametrize("final_state", [False, True])
@pytest.mark.parametrize("n_states", STATE_COUNTS)
def test_exact_kernels_match_the_reference(simd, n_states, final_state):
    (table,), strings = problem(n_states, final_state)
    totals, expected, bests = map(
        np.array, zip(*(reference(table, s) for s in strings), strict=True)
    )
    model, weights = Model(table, FAMILY, final_state), np.array([1, 0.5, 2, 3])
    observations = FAMILY.read(pack(strings).with_weights(weights))
    np.testing.assert_allclose(_engine.log_likelihoods(model, observations), totals, atol=1e-11)
    counts = _engine.expected_counts(model, observations)[0]
    np.testing.assert_allclose(counts, np.tensordot(weights, expected, 1), atol=1e-10)

    rows = _engine.sample_counts(model[None], np.zeros(4, np.int64), pack(strings))
    np.testing.assert_allclose(rows.toarray().reshape(expected.shape), expected, atol=1e-5)

    found, states = _engine.best_paths(model, observations)
    np.testing.assert_allclose(found, bests, atol=1e-11)
    cells = path_cells(states[-70:], strings[-1], n_states)
    assert sum(np.log(table[cell]) for cell in cells) == pytest.approx(bests[-1])


@pytest.mark.parametrize("final_state", [False, True])
@pytest.mark.parametrize("n_states", STATE_COUNTS)
def test_lanes_match_the_exact_kernel(simd, n_states, final_state):
    tables, strings = problem(n_states, final_state, n_models=19)
    models = Model(tables, FAMILY, final_state)
    sequences = pack(strings).with_weights([1, 0.5, 2, 3])
    observations = FAMILY.read(sequences)
    exact = [_engine.expected_counts(models[k], observations) for k in range(len(models))]
    expected, totals = zip(*exact, strict=True)
    np.testing.assert_allclose(_lanes.Scorer(models)(sequences).T, totals, rtol=1e-6, atol=1e-5)
    counts = _lanes.expected_counts(models, observations)[0]
    np.testing.assert_allclose(counts, expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("final_state", [False, True])
def test_lanes_stay_in_range_at_the_floor_and_over_long_strings(simd, final_state):
    rng = np.random.default_rng(0)
    models = Model.estimated(
        rng.random((16, 4 + N_SYMBOLS + 3, 4)) ** 40 + 1e-30, FAMILY, final_state
    )
    models = models.holding(np.maximum(models.table, 1e-10))
    sequences = pack([rng.integers(N_SYMBOLS, size=150_000)])
    expected = [_engine.log_likelihoods(models[k], FAMILY.read(sequences))[0] for k in range(16)]
    np.testing.assert_allclose(_lanes.Scorer(models)(sequences)[0], expected, rtol=1e-5)
    assert np.isfinite(_lanes.expected_counts(models, FAMILY.read(sequences))[0]).all()


def test_a_state_that_underflows_and_matters_later_is_not_lost(simd):
    table = np.ones((2 + N_SYMBOLS + 3, 2))
    start, transitions, _, emissions = split(table)
    start[:], transitions[:] = [1, 0], [[0.9, 0.1], [0, 1]]
    emissions[:-1].T[:] = [[0.98, 0.01, 0.01, 0, 0], [0.01, 0.99, 0, 0, 0]]
    string = np.array([1] * 400 + [2] + [0] * 20)
    total, expected, _ = reference(table, string)
    counts, found = _engine.expected_counts(
        Model(table, FAMILY, False), FAMILY.read(pack([string]))
    )
    assert found[0] == pytest.approx(total, rel=1e-12)
    np.testing.assert_allclose(counts, expected, atol=1e-7)
