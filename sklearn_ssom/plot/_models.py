"""Reaching the estimator inside Pipelines and frozen wrappers, and asking what it knows."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._input.series import channel_names, given_channel_names
from ..cluster._clusterer import HMMClusterer
from ..cluster._vectors import SOMClusterer
from ..hmm._gaussian import GaussianHMM

# What the criterion is if likelihood made the groups.
LIKELIHOOD_CRITERION = "penalised negative log-likelihood"

Clusterer = HMMClusterer | SOMClusterer


def flat_steps(model: Any) -> list[Any]:
    """The estimators that data passes through, in order."""
    if isinstance(model, FrozenEstimator):
        return flat_steps(model.estimator)
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps for part in flat_steps(step)]
    return [] if model is None or (isinstance(model, str) and model == "passthrough") else [model]


def last_step(model: Any) -> Any:
    return (flat_steps(model) or [model])[-1]


def fitted_clusterer(estimator: Any) -> Any:
    model = last_step(estimator)
    if not isinstance(model, Clusterer):
        raise TypeError(
            "This figure needs a fitted SequenceClusterer, SeriesClusterer or SOMClusterer; "
            f"got {describe_model(model)}"
        )
    check_is_fitted(model)
    return model


def rereadable(X: Any) -> Any:
    return list(X) if hasattr(X, "__next__") else X


def last_input(model: Any, X: Any) -> Any:
    """``X`` as it reaches the last step."""
    for step in flat_steps(model)[:-1]:
        X = step.transform(X)
    return rereadable(X)


def is_gaussian(hmm: Any) -> bool:
    return isinstance(hmm, GaussianHMM)


def known_channels(step: Any, n_channels: int) -> list[str]:
    """What the user calls the channels that a step, which may be anyone's, was fitted on."""
    given = given_channel_names(step)
    return channel_names(given if len(given) else column_names_in(step) or (), n_channels)


def column_names_in(step: Any) -> list[str] | None:
    """scikit-learn records the names of a table's columns only if it had any."""
    return list(getattr(step, "feature_names_in_", ())) or None


def stability(clusterer: Any) -> np.ndarray | None:
    """None for a model that has not measured it."""
    overlaps = clusterer.stability_
    return None if np.isnan(overlaps).any() else overlaps


def resolution_shares(clusterer: Any) -> np.ndarray | None:
    """If links made the groups, the share of the resolutions at which each count is the best."""
    return 1 - clusterer.criterion_ if clusterer.grouped_by_ == "links" else None


def sureness(clusterer: Any, X: Any, clusters: np.ndarray) -> np.ndarray:
    """The probability of each sample's own cluster."""
    return np.take_along_axis(np.asarray(clusterer.predict_proba(X)), clusters[:, None], 1)[:, 0]


def describe_model(model: Any) -> str:
    """The end of a message that refuses a model, with the part of it that might do."""
    hint = ""
    if isinstance(model, Pipeline):
        hint = " Try its last step."
    elif isinstance(model, HMMClusterer):
        hint = " Try its models_[k]."
    elif hasattr(model, "best_estimator_"):  # searches have no public base class
        hint = " Try its best_estimator_."
    return f"{type(model).__name__}.{hint}"
