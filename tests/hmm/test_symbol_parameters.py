import numpy as np
import pandas as pd
import pytest

from sklearn_ssom import DiscreteHMM


def test_from_parameters_takes_back_a_model_with_channels():
    rng = np.random.default_rng(0)
    X = [
        pd.DataFrame({"work": rng.choice([*"abc"], 30), "home": rng.choice([1, 2], 30)})
        for _ in range(5)
    ]
    model = DiscreteHMM(2, random_state=0).fit(X)
    chain = model.startprob_, model.transmat_
    copy = DiscreteHMM.from_parameters(*chain, model.emissionprob_, model.alphabet_)
    assert copy.channels_ == ("work", "home")
    np.testing.assert_allclose(copy.score_samples(X), model.score_samples(X))
    assert copy.sample(1, 4)[0][0].shape == (4, 2)
    assert copy.fit(X).alphabet_.tolist() == model.alphabet_.tolist()
    with pytest.raises(ValueError, match="channel 'home'"):
        DiscreteHMM.from_parameters(*chain, model.emissionprob_ * [1, 1, 1, 1, 2], model.alphabet_)


def test_pairs_whose_row_sums_to_one_are_plain_symbols():
    model = DiscreteHMM.from_parameters([1], [[1]], [[0.25, 0.75]], [("a", 1), ("b", 1)])
    assert model.score_samples([[("a", 1)]]) == pytest.approx(np.log(0.25))


def test_the_emissions_of_a_model_with_an_order_cannot_be_set():
    model = DiscreteHMM(1, order=1).fit(["abab", "abba"]).fit(["abab"])
    with pytest.raises(AttributeError, match=r"order 1.*order=0"):
        model.emissionprob_ = np.array([[0.9, 0.1]])
    with pytest.raises(ValueError, match="read-only"):
        model.emissionprob_[0] = 0.9, 0.1
    model.set_params(order=0).fit(["abab"]).emissionprob_ = np.array([[0.9, 0.1]])
    assert model.score_samples(["a"]) == pytest.approx(np.log(0.9))
