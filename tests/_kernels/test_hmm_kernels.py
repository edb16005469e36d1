"""Path enumeration checks a plain reference, and the reference checks each build of each kernel."""

import importlib
import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp

from sklearn_ssom._input.sequences import Sequences
from sklearn_ssom._kernels import supported_variants
from sklearn_ssom.hmm import _lanes
from sklearn_ssom.hmm._tables import normalize, random_tables, split

N_SYMBOLS = 5
STATE_COUNTS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 21]


@pytest.fixture(params=supported_variants())
def simd(request, monkeypatch):
    module = importlib.import_module(f"sklearn_ssom._kernels.{request.param}")
    monkeypatch.setattr(_lanes, "simd", module)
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
    tables = random_tables(n_models, n_states, np.full(N_SYMBOLS, 0.2), final_state, rng)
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
    sequences, weights, counts = pack(strings), np.array([1, 0.5, 2, 3]), np.zeros_like(table)
    np.testing.assert_allclose(simd.exact_pass(table, sequences), totals, atol=1e-11)
    simd.exact_pass(table, sequences, counts, weights)
    np.testing.assert_allclose(counts, np.tensordot(weights, expected, 1), atol=1e-10)

    rows = simd.sparse_counts(table[None], np.zeros(4, np.int64), sequences)
    rows = sparse.csr_matrix(rows, (4, table.size)).toarray().reshape(expected.shape)
    np.testing.assert_allclose(rows[:, :-1], expected[:, :-1], atol=1e-5)

    found, states = simd.viterbi(np.log(table), sequences)
    np.testing.assert_allclose(found, bests, atol=1e-11)
    cells = path_cells(states[-70:], strings[-1], n_states)
    assert sum(np.log(table[cell]) for cell in cells) == pytest.approx(bests[-1])


@pytest.mark.parametrize("final_state", [False, True])
@pytest.mark.parametrize("n_states", STATE_COUNTS)
def test_lanes_match_the_exact_kernel(simd, n_states, final_state):
    tables, strings = problem(n_states, final_state, n_models=19)
    sequences, weights, expected = pack(strings), np.array([1, 0.5, 2, 3]), np.zeros_like(tables)
    totals = [
        simd.exact_pass(t, sequences, c, weights) for t, c in zip(tables, expected, strict=True)
    ]
    lanes = _lanes.Lanes(tables)
    np.testing.assert_allclose(lanes.log_likelihoods(sequences).T, totals, rtol=1e-6, atol=1e-5)
    np.testing.assert_allclose(
        lanes.expected_counts(sequences, weights)[0], expected, rtol=1e-4, atol=1e-6
    )


@pytest.mark.parametrize("final_state", [False, True])
def test_lanes_stay_in_range_at_the_floor_and_over_long_strings(simd, final_state):
    rng = np.random.default_rng(0)
    tables = normalize(rng.random((16, 4 + N_SYMBOLS + 3, 4)) ** 40 + 1e-30, final_state)
    sequences = pack([rng.integers(N_SYMBOLS, size=150_000)])
    expected = [simd.exact_pass(table, sequences)[0] for table in tables]
    np.testing.assert_allclose(
        _lanes.Lanes(tables).log_likelihoods(sequences)[0], expected, rtol=1e-5
    )
    assert np.isfinite(_lanes.Lanes(tables).expected_counts(sequences)[0]).all()


def test_a_state_that_underflows_and_matters_later_is_not_lost(simd):
    table = np.ones((2 + N_SYMBOLS + 3, 2))
    start, transitions, _, emissions = split(table)
    start[:], transitions[:] = [1, 0], [[0.9, 0.1], [0, 1]]
    emissions[:] = [[0.98, 0.01, 0.01, 0, 0], [0.01, 0.99, 0, 0, 0]]
    string = np.array([1] * 400 + [2] + [0] * 20)
    total, expected, _ = reference(table, string)
    counts = np.zeros_like(table)
    assert simd.exact_pass(table, pack([string]), counts)[0] == pytest.approx(total, rel=1e-12)
    np.testing.assert_allclose(counts, expected, atol=1e-7)
