"""The classifiers that users would otherwise pick. Each maps (train, labels, test) to labels."""

import logging
import warnings

import numpy as np
from dtaidistance import dtw, dtw_ndim
from sklearn.linear_model import RidgeClassifierCV
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def _filled(series, length=None):
    """One series with its gaps interpolated, stretched to ``length`` if that is given."""
    times = np.linspace(0, len(series) - 1, length or len(series))
    known = [np.flatnonzero(~np.isnan(channel)) for channel in series.T]
    return np.column_stack([np.interp(times, at, series[at, c]) for c, at in enumerate(known)])


def _on_median_length(model, train, labels, test, transformer=None):
    length = int(np.median([len(one) for one in train]))
    train, test = (np.array([_filled(one, length).T for one in part]) for part in (train, test))
    with warnings.catch_warnings(action="ignore"):
        if transformer is not None:
            train, test = transformer.fit_transform(train), transformer.transform(test)
        return model.fit(train.reshape(len(train), -1), labels).predict(test.reshape(len(test), -1))


def nearest_centroid(train, labels, test):
    return _on_median_length(NearestCentroid(), train, labels, test)


def nearest_euclidean(train, labels, test):
    return _on_median_length(KNeighborsClassifier(1), train, labels, test)


def minirocket(train, labels, test):
    from aeon.transformations.collection.convolution_based import MiniRocket

    model = make_pipeline(
        StandardScaler(with_mean=False),
        RidgeClassifierCV(alphas=np.logspace(-3, 3, 10)),
    )
    return _on_median_length(model, train, labels, test, MiniRocket(random_state=0))


def nearest_dtw(train, labels, test):
    """No band. A comparison is dropped once it cannot beat the best so far."""
    univariate = train[0].shape[1] == 1
    distance = dtw.distance_fast if univariate else dtw_ndim.distance_fast
    train, test = (
        [_filled(one).ravel() if univariate else _filled(one) for one in part]
        for part in (train, test)
    )
    nearest = []
    for query in test:
        best, winner = np.inf, 0
        for index, one in enumerate(train):
            found = distance(query, one, max_dist=best if index else None, use_pruning=False)
            if found < best:
                best, winner = found, index
        nearest.append(winner)
    return labels[nearest]


def gaussian_hmm(train, labels, test, n_states=10):
    """One left-to-right model for each class, started from equal segments."""
    from hmmlearn.hmm import GaussianHMM

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    train, test = ([_filled(one) for one in part] for part in (train, test))
    classes = np.unique(labels)
    scores = []
    for label in classes:
        members = [one for one, own in zip(train, labels, strict=True) if own == label]
        frames = np.concatenate(members)
        states = np.concatenate([np.arange(len(one)) * n_states // len(one) for one in members])
        pools = [frames[states == state] for state in np.unique(states)]
        model = GaussianHMM(len(pools), params="mc", init_params="", means_weight=1e-3)
        stay = max(0.5, 1 - len(pools) * len(members) / len(frames))
        model.startprob_ = np.eye(len(pools))[0]
        model.transmat_ = stay * np.eye(len(pools)) + (1 - stay) * np.eye(len(pools), k=1)
        model.transmat_[-1, -1] = 1
        model.means_ = np.array([pool.mean(axis=0) for pool in pools])
        model.covars_ = np.array([pool.var(axis=0) + 1e-3 for pool in pools])
        model.fit(frames, [len(one) for one in members])
        scores.append([model.score(one) for one in test])
    return classes[np.argmax(scores, axis=0)]
