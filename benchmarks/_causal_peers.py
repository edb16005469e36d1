"""A Gaussian mixture that is made to give masks, as the causal map's peer."""

import numpy as np
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


def mixture_by_bic(X: np.ndarray) -> Pipeline:
    """Full covariances, 1 to 8 components, five starts each, on standardised columns."""
    scaler = StandardScaler().fit(X)
    scaled = scaler.transform(X)
    fits = (GaussianMixture(size, n_init=5, random_state=0).fit(scaled) for size in range(1, 9))
    return make_pipeline(scaler, min(fits, key=lambda fit: fit.bic(scaled)))


def mixture_filters(model: Pipeline, X: np.ndarray, threshold: float) -> np.ndarray:
    """The features with some correlation above the threshold, in each row's component."""
    covariances = model[-1].covariances_
    spreads = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
    correlations = covariances / spreads[:, :, None] / spreads[:, None] - np.eye(X.shape[1])
    return (np.abs(correlations) > threshold).any(axis=2)[model.predict(X)]
