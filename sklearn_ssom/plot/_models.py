"""Reaching the estimator inside Pipelines and frozen wrappers, and asking what it knows."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._style import describe_model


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
    if not hasattr(model, "cut"):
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
    return hasattr(hmm, "means_")


def channel_names(model: Any, n_channels: int) -> list[str]:
    """What the user calls the channels of the series that a model was fitted on."""
    names = getattr(model, "channel_names_in_", getattr(model, "feature_names_in_", ()))
    if len(names) == n_channels:
        return [*map(str, names)]
    return ["value"] if n_channels == 1 else [f"channel {k}" for k in range(n_channels)]


def stability(clusterer: Any) -> np.ndarray | None:
    """None for a model that has not measured it."""
    overlaps = np.asarray(getattr(clusterer, "stability_", np.nan))
    return None if np.isnan(overlaps).any() else overlaps


def resolution_shares(clusterer: Any) -> np.ndarray | None:
    """If links made the groups, the share of the resolutions at which each count is the best."""
    return 1 - clusterer.criterion_ if getattr(clusterer, "grouped_by_", "") == "links" else None


def criterion_name(clusterer: Any) -> str:
    by_likelihood = getattr(clusterer, "grouped_by_", "") == "likelihood"
    return "penalised negative log-likelihood" if by_likelihood else "criterion"


def sureness(clusterer: Any, X: Any, clusters: np.ndarray) -> np.ndarray | None:
    """The probability of each sample's own cluster."""
    if not hasattr(clusterer, "predict_proba"):
        return None
    return np.take_along_axis(np.asarray(clusterer.predict_proba(X)), clusters[:, None], 1)[:, 0]
