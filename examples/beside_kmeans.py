"""
Each method beside KMeans and GaussianMixture
=============================================

Every method sorts samples into groups, nodes or classes. Each of those takes the commonest true
label among its training samples, and is scored by its accuracy on new ones. KMeans and
GaussianMixture are told the true number of groups, and get the usual vectors for that kind of data.
Classifiers see the labels, and maps have many more nodes than there are groups, so both start with
an advantage.
"""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_moons
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, scale

import sklearn_ssom as ssom
from sklearn_ssom.datasets import load_proteins, make_causal_mixture, make_hmm_sequences
from sklearn_ssom.plot import NetworkDisplay
from sklearn_ssom.preprocessing import FrequencyVectorizer

SEED = {"random_state": 0}


def compare(title, X, y, methods, to_vectors="passthrough"):
    count, form = len(set(y)), "full" if to_vectors == "passthrough" else "diag"
    peers = {
        "KMeans": KMeans(count, n_init=10, **SEED),
        "GaussianMixture": GaussianMixture(count, covariance_type=form, reg_covar=1e-4, **SEED),
    }
    models = methods | {name: make_pipeline(to_vectors, peer) for name, peer in peers.items()}
    codes = np.unique(y, return_inverse=True)[1]
    X_train, X_test, y_train, y_test = train_test_split(X, codes, stratify=codes, **SEED)
    print(title)
    for name, model in models.items():
        groups = model.fit(X_train, y_train).predict(X_train)
        names = {group: np.bincount(y_train[groups == group]).argmax() for group in set(groups)}
        accuracy = np.mean([names.get(group, -1) for group in model.predict(X_test)] == y_test)
        print(f"  {name:36}{accuracy:.2f}")


def named(*models):
    return {type(model).__name__: model for model in models}


kmers = make_pipeline(FrequencyVectorizer(), FunctionTransformer(lambda X: X.sqrt().toarray()))
methods = named(
    ssom.SequenceClusterer(n_clusters=4, **SEED),
    ssom.HMMSphericalSOM(12, **SEED),
    ssom.FrequencyHMMSphericalSOM(12, **SEED),
)
compare("Protein families", *load_proteins(), methods, kmers)

# %%
# The models of one process give features, which KMeans then groups.
models = named(
    ssom.DiscreteHMM(8, n_iter=1000, **SEED),
    ssom.HierarchicalHMM([3, 3, 3], **SEED),
    ssom.HHMMTopologyEstimator(**SEED),
)
methods = {
    f"{name}, then KMeans": make_pipeline(model, KMeans(3, n_init=10, **SEED))
    for name, model in models.items()
}
compare("Three planted HMMs", *make_hmm_sequences(120, n_symbols=6, **SEED), methods, kmers)

# %%
wine, cultivars = load_wine(return_X_y=True)
methods = named(
    ssom.SphericalSOM(12, **SEED),
    ssom.PlanarSOM((3, 4), **SEED),
    ssom.SOMClusterer(n_clusters=3, **SEED),
    ssom.SOMClassifier(**SEED),
)
compare("Wine", scale(wine), cultivars, methods)
moons, soinn = make_moons(1000, noise=0.06, **SEED), ssom.SOINN(**SEED)
compare("Two moons", *moons, named(soinn))
NetworkDisplay.from_estimator(soinn, moons[0])

X, masks = make_causal_mixture(1500, model="three_hidden", **SEED)
compare("Three kinds of dependence", X, masks.argmax(axis=1), named(ssom.CausalSOM(12, **SEED)))

# %%
# Series with one, two or three bumps, at random places.
rng, times = np.random.default_rng(0), np.linspace(0, 1, 60)
n_bumps = rng.integers(1, 4, size=200)
places = [rng.choice(np.linspace(0.1, 0.9, 7), n, replace=False) for n in n_bumps]
X = np.array([np.exp(-(((times - at[:, None]) / 0.03) ** 2)).sum(axis=0) for at in places])
methods = named(ssom.SOINNDPClassifier(**SEED), ssom.FuzzyEnvelopeClassifier(**SEED))
compare("Bumps", X + rng.normal(0, 0.1, X.shape), n_bumps, methods)
