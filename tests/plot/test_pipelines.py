import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    StandardScaler,
)

from sklearn_ssom import (
    DiscreteHMM,
    FuzzyEnvelopeClassifier,
    GaussianHMM,
    HierarchicalHMM,
    SOINNDPClassifier,
    SOMClusterer,
    SphericalSOM,
    plot,
)
from sklearn_ssom.preprocessing import QuantileSymbolizer

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"year": RNG.uniform(1990, 2020, 200), "one": 1.0, "mass": RNG.uniform(3, 6, 200)}
)


def planes(*steps, X=TABLE):
    model = make_pipeline(*steps, SphericalSOM(42, random_state=0)).fit(X)
    return {x.title: x.values for x in plot.ComponentPlanesDisplay.from_estimator(model).layers}


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        [SimpleImputer(), "passthrough", make_pipeline(StandardScaler(), PCA(2))],
        [MinMaxScaler(), VarianceThreshold()],
        [FunctionTransformer(np.log, np.exp, check_inverse=False), StandardScaler()],
        [make_column_transformer((StandardScaler(), ["year"]), remainder="passthrough")],
        [make_column_transformer((MinMaxScaler(), [2, 0])), StandardScaler()],
        [FrozenEstimator(StandardScaler().fit(TABLE))],
    ],
)
def test_planes_are_in_the_users_units(steps):
    found = planes(*steps)
    for name in ("year", "mass"):
        assert TABLE[name].min() <= found[name].min() < TABLE[name].quantile(0.3)
        assert TABLE[name].max() >= found[name].max() > TABLE[name].quantile(0.7)


def test_what_cannot_be_undone_is_named():
    assert "year (after Normalizer)" in planes(Normalizer(), StandardScaler())
    assert "x0 (after FunctionTransformer)" in planes(
        FunctionTransformer(np.log), X=TABLE.to_numpy()
    )
    columns = make_column_transformer((StandardScaler(), ["year"]), (OneHotEncoder(), ["sex"]))
    found = planes(columns, X=TABLE.assign(sex=[*"fm"] * 100))
    assert list(found) == ["year", "sex_f (after OneHotEncoder)", "sex_m (after OneHotEncoder)"]


def test_figures_that_leave_features_out_say_so():
    som = SphericalSOM(12).fit(RNG.normal(size=(50, 9)))
    assert (
        plot.ComponentPlanesDisplay.from_estimator(som).ax_.get_title("left") == "6 of 9 features"
    )
    assert "6 of 9 features" in plot.plot_globe(som).layout.annotations[0].text


def test_a_frozen_estimator_is_drawn_like_its_own():
    model = make_pipeline(StandardScaler(), SOMClusterer(SphericalSOM(42))).fit(TABLE)
    for frozen in (FrozenEstimator(model), make_pipeline(model[0], FrozenEstimator(model[1]))):
        assert plot.plot_globe(frozen, TABLE).to_json() == plot.plot_globe(model, TABLE).to_json()
        counts, _ = plot.MergePathDisplay.from_estimator(frozen).line_.get_data()
        assert len(counts) == len(model[1].criterion_)


def test_the_figures_of_hmms_take_a_pipeline():
    X = pd.Series(list(RNG.normal(size=(3, 30))), index=[*"abc"])
    flat = make_pipeline(QuantileSymbolizer(), DiscreteHMM(2, random_state=0)).fit(X)
    emissions = plot.HMMDisplay.from_estimator(flat).images_[1].get_array()
    np.testing.assert_array_equal(emissions, flat[-1].emissionprob_)
    paths = plot.StatePathDisplay.from_estimator(flat, X)
    np.testing.assert_array_equal(paths.image_.get_array(), list(flat.predict(X)))
    nested = make_pipeline(QuantileSymbolizer(), HierarchicalHMM([1, 2], n_init=1, tol=1e3)).fit(X)
    assert len(plot.HierarchyDisplay.from_estimator(nested).labels_) == 3
    assert plot.SegmentationDisplay.from_estimator(nested, X).strips.names == [*"abc"]


def test_a_gaussian_hmm_shows_its_means_and_regimes_in_the_users_units():
    levels = np.repeat([[1990, 3], [2020, 6]], 100, axis=0)
    index = pd.date_range("2026-01-01", periods=200)
    X = pd.DataFrame(levels + RNG.normal(0, 0.1, levels.shape), index, ["year", "mass"])
    model = make_pipeline(StandardScaler(), GaussianHMM(2, random_state=0)).fit(X)
    table = plot.HMMDisplay.from_estimator(model).axes_[1]
    assert [label.get_text() for label in table.get_xticklabels()] == ["year", "mass"]
    means = sorted(float(text.get_text()) for text in table.texts)
    np.testing.assert_allclose(means, [3, 6, 1990, 2020], atol=0.05)
    display = plot.RecordingDisplay.from_estimator(model, X)
    np.testing.assert_array_equal(display.ax_.lines[0].get_ydata(), X["year"])
    assert [len(regime.get_paths()) for regime in display.spans_[0]] == [1, 1]


def test_a_refusal_points_to_a_part_only_if_the_model_has_one():
    search = GridSearchCV(SphericalSOM(), {"n_nodes": [12]}, cv=2).fit(TABLE)
    with pytest.raises(TypeError, match=r"GridSearchCV\. Try its best_estimator_"):
        plot.MergePathDisplay.from_estimator(search)
    # Its parameter ``steps`` does not make it a Pipeline.
    with pytest.raises(TypeError, match=r"got SOINNDPClassifier\.$"):
        plot.MergePathDisplay.from_estimator(SOINNDPClassifier())


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_an_envelope_figure_is_the_same_when_transform_gives_frames(container):
    model = FuzzyEnvelopeClassifier(random_state=0).fit(TABLE, TABLE["year"] > 2005)
    titles = plot.EnvelopeDisplay.from_estimator(model, TABLE, sample=7).titles
    model.set_output(transform=container)
    assert plot.EnvelopeDisplay.from_estimator(model, TABLE, sample=7).titles == titles
