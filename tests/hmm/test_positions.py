"""Answers for each step index the sequence that was passed."""

import numpy as np
import pytest

from sklearn_ssom import DiscreteHMM, HierarchicalHMM, SequenceSet
from sklearn_ssom.plot import SegmentationDisplay, StatePathDisplay

GIVEN, BARE = "-AA--CNCA.ANN-", "AACNCAA"
STEPS = [0, 0, 1, 1, 1, 2, 3, 4, 5, 5, 6, 6, 6, 6]
EMISSIONS = np.array([[0.97, 0.01, 0.01, 0.01], [0.01, 0.97, 0.01, 0.01]])
FLAT = DiscreteHMM.from_parameters([0.5, 0.5], [[0.8, 0.2], [0.2, 0.8]], EMISSIONS, list("ACGT"))
NESTED = HierarchicalHMM.from_parameters(
    [{"startprob": [0.5, 0.5], "transmat": [[0, 1], [1, 0]], "children": [1, 2]}]
    + [
        {"startprob": [1], "transmat": [[0.8]], "endprob": [0.2], "emissionprob": [row]}
        for row in EMISSIONS
    ],
    list("ACGT"),
)


@pytest.mark.parametrize("model", [FLAT, NESTED])
def test_a_path_has_a_state_for_each_position(model):
    expected = np.array([0, 0, 1, 1, 1, 0, 0])[STEPS].tolist()
    paths = model.predict([GIVEN, "N-", "", SequenceSet(["C-", GIVEN]), [*"AN", None]])
    assert [path.tolist() for path in paths[:3]] == [expected, [-1, -1], []]
    assert [path.tolist() for path in paths[3]] == [[1, 1], expected]
    assert paths[4].tolist() == [0, 0]
    (score, path), (bare_score, bare_path) = model.decode([GIVEN]), model.decode([BARE])
    assert score == bare_score
    np.testing.assert_array_equal(path[0], bare_path[0][STEPS])


def test_the_rows_of_an_alignment_give_one_array_of_posteriors():
    found = FLAT.predict_proba([GIVEN, "-" * len(GIVEN)])
    np.testing.assert_allclose(found[0], FLAT.predict_proba([BARE])[0][STEPS])
    np.testing.assert_allclose(found.sum(axis=2), 1)


def test_a_call_spans_its_letters_in_the_given_text():
    calls = NESTED.segment(["C--", GIVEN])[1]
    assert [GIVEN[start:stop] for start, stop in calls[["start", "stop"]]] == ["AA", "CNC", "A.A"]


def test_known_states_index_the_given_text():
    X, states = ["AC--GTNN", "A-CGT"], [[0, 0, 1, 1, 1, 1, 0, 0], [0, -1, 0, 1, 1]]
    for given in [(X, states), ([SequenceSet(X)], [states])]:
        model = DiscreteHMM(2, emission_prior=1e-9).fit(given[0], states=given[1])
        expected = [[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]]
        np.testing.assert_allclose(model.emissionprob_, expected, atol=1e-6)
    with pytest.raises(ValueError, match="has 8 steps"):
        DiscreteHMM(2).fit(X, states=[[0, 0, 1, 1], None])


@pytest.mark.parametrize(
    ("display", "model"), [(StatePathDisplay, FLAT), (SegmentationDisplay, NESTED)]
)
def test_a_strip_shows_each_position(display, model):
    shown = display.from_estimator(model, [GIVEN])
    assert "".join(shown.strips.symbols[0]) == "-AA--C?CA-A??-"
    assert len(shown.rows[0]) == len(GIVEN)
