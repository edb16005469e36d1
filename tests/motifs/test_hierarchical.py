import copy
import itertools
from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ssom import DiscreteHMM, HierarchicalHMM, SequenceSet
from sklearn_ssom.datasets import make_motif_sequences
from sklearn_ssom.motifs import engine, training
from sklearn_ssom.motifs.submodels import Flattened

# Submodel 2 is shared, and submodels mix production and internal states.
CHILDREN = [[1, -1, 2], [2, -1], [-1, -1]]


def random_submodels(final_state, seed=0):
    rng, submodels = np.random.default_rng(seed), []
    for index, children in enumerate(CHILDREN):
        n, ends = len(children), bool(index or final_state)
        moves = rng.dirichlet(np.ones(n + ends), n)
        submodels.append(
            {
                "children": children,
                "startprob": rng.dirichlet(np.ones(n)),
                "transmat": moves[:, :n],
                "endprob": moves[:, n] if ends else np.zeros(n),
                "emissionprob": rng.dirichlet(np.ones(2), children.count(-1)),
            }
        )
    return submodels


def derivations(submodels, symbols, final_state):
    """Every way to generate the symbols, by the model's recursive definition.

    Each is a probability and a list of events: (submodel, parameter, cell, time).
    """

    def run(index, state, t):
        """Yield (time, probability, events) on return, or with time None if cut off."""
        submodel = submodels[index]
        child = submodel["children"][state]
        if child < 0:
            cell = submodel["children"][:state].count(-1), symbols[t]
            inner = [(t + 1, submodel["emissionprob"][cell], [(index, "emissionprob", cell, t)])]
            if t + 1 == len(symbols) and not final_state:
                inner = [(None, *inner[0][1:])]
        else:
            inner = call(child, t)
        for now, p, events in inner:
            if now is None:
                yield now, p, events
                continue
            yield now, p * submodel["endprob"][state], [*events, (index, "endprob", state, now)]
            for after in range(len(submodel["children"]) if now < len(symbols) else 0):
                move = index, "transmat", (state, after), now
                for end, q, rest in run(index, after, now):
                    yield end, p * submodel["transmat"][state, after] * q, [*events, move, *rest]

    def call(index, t):
        for state, start in enumerate(submodels[index]["startprob"]):
            for end, p, events in run(index, state, t):
                yield end, start * p, [(index, "startprob", state, t), *events]

    wanted = len(symbols) if final_state else None
    return [(p, events) for end, p, events in call(0, 0) if end == wanted]


@pytest.mark.parametrize("final_state", [False, True])
def test_likelihood_and_viterbi_equal_enumeration(final_state):
    submodels = random_submodels(final_state)
    model = HierarchicalHMM.from_parameters(submodels)
    X = [list(row) for n in (1, 2, 4) for row in itertools.product((0, 1), repeat=n)]
    truths = [derivations(submodels, row, final_state) for row in X]
    assert_allclose(np.exp(model.score_samples(X)), [sum(p for p, _ in t) for t in truths])
    for truth, total, path, calls in zip(truths, *model.decode(X), model.segment(X), strict=True):
        best, events = max(truth, key=lambda derivation: derivation[0])
        assert_allclose(np.exp(total), best)
        started = [(t, index) for index, name, _, t in events if index and name == "startprob"]
        assert calls[["start", "submodel"]].tolist() == started
        emitters = []
        for states in path:
            index = 0
            for state in states[states >= 0][:-1]:
                index = CHILDREN[index][state]
            emitters.append(index)
        assert emitters == [index for index, name, *_ in events if name == "emissionprob"]


@pytest.mark.parametrize("final_state", [False, True])
def test_one_em_step_equals_enumerated_counts(final_state):
    submodels, X = random_submodels(final_state), [[0, 1, 1, 0], [1, 1, 0], [0]]
    counts = defaultdict(float)
    for row in X:
        truth = derivations(submodels, row, final_state)
        total = sum(p for p, _ in truth)
        for p, events in truth:
            for event in events:
                counts[event[:3]] += p / total
    model = HierarchicalHMM.from_parameters(submodels)
    model.set_params(warm_start=True, n_iter=1, transition_prior=0, emission_prior=0).fit(X)
    for index, fitted in enumerate(model.submodels_):
        table = {name: np.zeros_like(values) for name, values in fitted.items()}
        for (owner, name, cell), count in counts.items():
            if owner == index:
                table[name][cell] = count
        leaving = table["transmat"].sum(axis=1) + table["endprob"]
        emitted = table["emissionprob"].sum(axis=1, keepdims=True)
        assert_allclose(fitted["startprob"], table["startprob"] / table["startprob"].sum(), 1e-6)
        assert_allclose(fitted["transmat"], table["transmat"] / leaving[:, None], 1e-6)
        assert_allclose(fitted["endprob"], table["endprob"] / leaving, 1e-6)
        assert_allclose(fitted["emissionprob"], table["emissionprob"] / emitted, 1e-6)


@pytest.mark.parametrize("final_state", [False, True])
def test_long_strings_in_many_blocks_agree_with_the_flat_model(final_state, monkeypatch):
    monkeypatch.setattr(engine, "BLOCK_BYTES", 1)
    model = HierarchicalHMM.from_parameters(random_submodels(final_state))
    flat = DiscreteHMM.from_parameters(
        model.startprob_, model.transmat_, model.emissionprob_, endprob=model.endprob_
    )
    rng = np.random.default_rng(0)
    X = [rng.integers(2, size=n).tolist() for n in rng.integers(1, 2000, 20)]
    X += [[0, None, 7, 1], SequenceSet([[0, 1], [1]])]
    for rows in X, X[:1]:
        assert_allclose(model.score_samples(rows), flat.score_samples(rows))
        assert_allclose(model.score(rows), flat.score(rows))
        # The flat states are 1 > 2 (twice), 1, the root's own, and 2 (twice).
        membership = [[0, 1, 1], [0, 1, 1], [0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1]]
        assert_allclose(model.transform(rows), flat.transform(rows) @ membership)


def test_samples_follow_the_likelihood():
    model = HierarchicalHMM.from_parameters(random_submodels(True), "ab")
    drawn = model.sample(10_000, random_state=0)[0]
    strings = ["a", "b", "ab", "ba", "bb"]
    shares = [drawn.count(string) / len(drawn) for string in strings]
    assert_allclose(shares, np.exp(model.score_samples(strings)), atol=0.012)


def test_em_learns_the_pair_from_a_written_topology():
    X, (planted,) = make_motif_sequences("pair", 3, edit_rate=0.03, random_state=0)
    model = HierarchicalHMM([6, 6], random_state=0).fit(X)
    assert np.diff(model.history_).min() > -0.01
    assert model.score(X) > 1.35
    assert_allclose(model.transform(X).sum(axis=1), 1)
    assert len(model.get_feature_names_out()) == len(planted)


def test_results_do_not_depend_on_n_jobs(monkeypatch):
    monkeypatch.setattr(training, "CHUNK_SYMBOLS", 500)
    X, _ = make_motif_sequences("pair", 40, length=50, random_state=0)
    one, two = (
        HierarchicalHMM([2, [2, 1]], n_iter=3, n_jobs=n, random_state=0).fit(X) for n in (1, 2)
    )
    assert_array_equal(one.transform(X), two.transform(X))


def test_an_impossible_sample_is_named_and_spoils_no_other():
    only_ab = {"startprob": [1, 0], "transmat": [[0, 1], [1, 0]], "emissionprob": np.eye(2)}
    model = HierarchicalHMM.from_parameters([only_ab], "ab")
    X = ["abab", "aabb", ""] * 9
    assert_allclose(model.score_samples(X), [0, -np.inf, 0] * 9)
    for method in model.predict, model.transform, model.segment:
        with pytest.raises(ValueError, match=r"cannot produce X\[1\]"):
            method(X)


@pytest.mark.parametrize("topology", [[], [0], [2, []], "ab", [2.5], None, [True], [10**9]])
def test_bad_topologies_are_refused(topology):
    with pytest.raises(ValueError, match="topology"):
        HierarchicalHMM(topology).fit(["abab"])


def test_a_topology_that_holds_itself_is_refused():
    topology = [1]
    topology.append(topology)
    with pytest.raises(ValueError, match="too large"):
        HierarchicalHMM(topology).fit(["abab"])


@pytest.mark.parametrize(
    ("name", "value"),
    [("children", [1, -1]), ("children", [9, -1]), ("emissionprob", [[1.0]]), ("endprob", [2, 2])],
)
def test_changed_parameters_are_checked(name, value):
    model = copy.deepcopy(HierarchicalHMM.from_parameters(random_submodels(False)))
    model.submodels_[1][name] = value
    with pytest.raises(ValueError, match="ubmodel 1"):
        model.score([[0, 1]])


def test_listing_the_attributes_does_not_build_the_flat_model(monkeypatch):
    model = HierarchicalHMM(n_init=1, n_iter=1)
    assert "transmat_" not in dir(model)
    model.fit(["abcabc"])
    monkeypatch.setattr(HierarchicalHMM, "_hierarchy", lambda self: pytest.fail("It was built."))
    assert {"transmat_", "submodels_", "predict"} <= set(dir(model))


@pytest.mark.parametrize(
    ("name", "value"),
    [("sources", 99), ("sources", -1), ("columns", 99), ("offsets", 999), ("codes", 99)],
)
def test_the_kernel_refuses_an_index_out_of_range(name, value):
    submodels = HierarchicalHMM.from_parameters(random_submodels(False)).submodels_
    graph = Flattened(submodels).graph(submodels)
    tracks = engine.Tracks(np.array([0, 1, 1]), np.array([3]), 3)
    assert np.isfinite(engine.log_likelihoods(graph, tracks)).all()
    getattr(tracks if name == "codes" else graph, name)[-1] = value
    with pytest.raises(ValueError, match="do not match"):
        engine.log_likelihoods(graph, tracks)


def test_strings_of_unequal_length_fill_the_lanes_evenly():
    lengths = np.arange(1, 33)
    lanes = engine.Tracks(np.zeros(lengths.sum(), dtype=int), lengths, 1)
    assert lanes.codes.size == (lengths + 1).sum()
