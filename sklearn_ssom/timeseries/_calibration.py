"""Turning class scores into probabilities that are right on average."""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

N_FOLDS = 3
MAX_SERIES = 300
# No more folds are fitted once this many series have been held out.
ENOUGH_HELD_OUT = 30
SHARPNESSES = np.geomspace(0.01, 100, 200)


def folds(classes: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The training and held-out indices of stratified folds. Every class trains in each."""
    order = rng.permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    sizes = np.bincount(classes)
    places = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    order = order[places < np.maximum(N_FOLDS, sizes * MAX_SERIES / len(order))[classes[order]]]
    fold_of = np.where(sizes[classes[order]] > 1, np.arange(len(order)) % N_FOLDS, -1)
    for fold in np.unique(fold_of[fold_of >= 0]):
        yield order[fold_of != fold], order[fold_of == fold]
        if ((fold_of >= 0) & (fold_of <= fold)).sum() >= ENOUGH_HELD_OUT:
            return


def sharpness_for(scores: np.ndarray, classes: np.ndarray) -> float:
    """The factor on held-out scores at which their mean confidence equals their accuracy."""
    # Half an error is assumed, so that a few series with none do not give certainty.
    accuracy = ((scores.argmax(axis=1) == classes).sum() + 0.5) / (len(classes) + 1)
    confidences = [softmax(factor * scores, axis=1).max(axis=1).mean() for factor in SHARPNESSES]
    return float(SHARPNESSES[np.abs(np.array(confidences) - accuracy).argmin()])
