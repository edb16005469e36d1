"""The contracts that every public estimator keeps."""

import copy

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

from sklearn_ssom import preprocessing

from .catalogue import (
    ESTIMATORS,
    assert_same_outputs,
    data_for,
    fitted,
    kind_of,
    outputs,
    small_model,
)

each_estimator = pytest.mark.parametrize("name", ESTIMATORS)
MODELS = [name for name in ESTIMATORS if name not in preprocessing.__all__]

ANY_WIDTH = "A table's rows are sequences, which may be of any length."
FRACTIONS = "The check passes fractional numbers, which are refused as symbols."
PADDING = "In the check's table, 0 stands only at the ends of rows, so it is refused as padding."
RAGGED = "Paths differ in length once NaN is padding, and the check stacks them."
TEXT = "The check subtracts one output from another, and these are sequences."
ONE_RECORDING = "A table, or a column, is one recording: its rows have an order, and one weight."
NESTED = "Short lists of numbers may be steps or recordings, so they are refused."
EVIDENCE = "Weights set shares, and copies of a few samples are evidence."
RECORDING_FAILURES = dict.fromkeys(
    [
        "check_sample_weights_pandas_series",
        "check_sample_weights_not_an_array",
        "check_sample_weights_list",
        "check_all_zero_sample_weights_error",
        "check_sample_weights_shape",
        "check_sample_weights_not_overwritten",
        "check_sample_weight_equivalence_on_dense_data",
        "check_methods_sample_order_invariance",
        "check_methods_subset_invariance",
        "check_fit1d",
        "check_fit2d_predict1d",
    ],
    ONE_RECORDING,
)
CHANCES = "The check takes whatever has predict_proba for a classifier of four classes."
SYMBOL_FAILURES = {
    "check_n_features_in_after_fitting": ANY_WIDTH,
    "check_transformer_general": ANY_WIDTH,
    "check_positive_only_tag_during_fit": FRACTIONS,
    "check_clustering": FRACTIONS,
    "check_sample_weight_equivalence_on_dense_data": FRACTIONS,
    "check_pipeline_consistency": PADDING,
}
TEXT_FAILURES = dict.fromkeys(
    [
        "check_pipeline_consistency",
        "check_estimators_pickle",
        "check_transformer_data_not_an_array",
        "check_transformer_general",
        "check_methods_sample_order_invariance",
        "check_methods_subset_invariance",
        "check_fit_idempotent",
    ],
    TEXT,
)


def expected_failures(estimator):
    """The tests below hold these estimators to the same contracts, on data of their own kind."""
    name = type(estimator).__name__
    if name == "WindowSetTransformer":
        return TEXT_FAILURES | {"check_n_features_in_after_fitting": ANY_WIDTH}
    if name.endswith("Symbolizer"):
        return TEXT_FAILURES
    if kind_of(name) == "symbols":
        return SYMBOL_FAILURES | ({"check_estimators_pickle": RAGGED} if gives_paths(name) else {})
    if name == "GaussianHMM":
        return RECORDING_FAILURES | {"check_transformer_data_not_an_array": NESTED}
    if name in {"GaussianHMMSphericalSOM", "SeriesClusterer"}:
        return {
            "check_sample_weight_equivalence_on_dense_data": EVIDENCE,
        }
    if name == "SOMClusterer":
        return {f"check_estimator_sparse_{kind}": CHANCES for kind in ("array", "matrix")}
    return {}


def gives_paths(name):
    return name in {"DiscreteHMM", "HierarchicalHMM", "HHMMTopologyEstimator"}


@estimator_checks.parametrize_with_checks(
    [estimator() for estimator in ESTIMATORS.values()], expected_failed_checks=expected_failures
)
def test_scikit_learn_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", [name for name in MODELS if kind_of(name) != "symbols"])
def test_column_names_are_kept_and_checked(name):
    estimator_checks.check_dataframe_column_names_consistency(name, small_model(name))


@each_estimator
def test_fitting_changes_neither_the_data_nor_the_parameters(name):
    model, (X, y) = small_model(name), data_for(name)
    before = joblib.hash([model.get_params(), X, y])
    outputs(model.fit(X, y), X)
    assert joblib.hash([model.get_params(), X, y]) == before


@each_estimator
def test_a_clone_or_a_refit_forgets_earlier_data(name):
    X, y = data_for(name)
    refitted = clone(fitted(name)).fit(X[:20], y[:20]).fit(X, y)
    assert outputs(refitted, X) == outputs(fitted(name), X)


@each_estimator
def test_a_sample_gets_one_answer_in_any_order_or_company(name):
    X = data_for(name)[0]
    whole = outputs(fitted(name), X)
    for rows in ([7], [59, 3, 3, 20], range(59, -1, -1)):
        part = outputs(fitted(name), [X[row] for row in rows])
        assert_same_outputs(part, {key: [whole[key][row] for row in rows] for key in whole})


@each_estimator
def test_containers_and_read_only_arrays_give_the_same_result(name):
    X, y = data_for(name)
    frozen = [np.array(list(sample)) for sample in X]
    for sample in frozen:
        sample.flags.writeable = False
    if kind_of(name) == "vectors":
        forms = [pd.DataFrame(X)]
    else:
        forms = [pd.Series(X, index=range(60, 0, -1)), pd.DataFrame({"sample": X})]
    for form in forms if name == "WindowSetTransformer" else [frozen, *forms]:
        found = outputs(small_model(name).fit(form, y), form)
        assert_same_outputs(found, outputs(fitted(name), X))


@each_estimator
def test_output_columns_have_names(name):
    model, X = copy.deepcopy(fitted(name)), data_for(name)[0]
    names = model.get_feature_names_out()
    assert len(set(names)) == len(names) == (*model.transform(X).shape, 1)[1]
    if name != "FrequencyVectorizer":  # sparse
        assert list(model.set_output(transform="pandas").transform(X).columns) == list(names)


@each_estimator
@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_a_saved_model_gives_the_same_answers(name, mmap_mode, tmp_path):
    X = data_for(name)[0]
    joblib.dump(fitted(name), tmp_path / "model")
    assert outputs(joblib.load(tmp_path / "model", mmap_mode), X) == outputs(fitted(name), X)


@each_estimator
def test_a_refused_fit_changes_nothing(name):
    model = copy.deepcopy(fitted(name))
    before = joblib.hash(model)
    for method in {"fit", "partial_fit"} & set(dir(model)):
        with pytest.raises((ValueError, TypeError)):
            getattr(model, method)([{"not": "a sample"}, {}], [0, 1])
    assert joblib.hash(model) == before


@pytest.mark.parametrize("name", MODELS)
def test_a_model_works_in_a_pipeline_under_a_grid_search(name):
    X, y = data_for(name)
    with pytest.raises(NotFittedError):
        small_model(name).predict(X)
    pipeline = make_pipeline(FunctionTransformer(), small_model(name))
    grid = {f"{name.lower()}__random_state": [0, 1]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert np.isfinite(search.best_score_)
    assert len(search.predict(X)) == len(search.transform(X)) == len(X)
