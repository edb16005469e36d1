"""
A pipeline, a grid search and a saved model
===========================================

Numeric series are coded as symbols and clustered. ``GridSearchCV`` chooses the number of bins with
no labels, because ``score`` is a gain over the symbols' plain frequencies. The result is saved
with joblib.
"""

import tempfile
from pathlib import Path

import joblib
import numpy as np
from scipy.signal import lfilter
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklearn_ssom import SequenceClusterer
from sklearn_ssom.preprocessing import FrequencyVectorizer, QuantileSymbolizer

# Three kinds of sensor, alike in level and spread, that differ only in how one reading follows
# another.
rng = np.random.default_rng(0)
kinds = rng.integers(3, size=150)
memories = np.array([-0.4, 0.2, 0.7])[kinds]
X = np.array([lfilter([(1 - m**2) ** 0.5], [1, -m], rng.normal(size=150)) for m in memories])

pipeline = Pipeline(
    [("symbols", QuantileSymbolizer()), ("groups", SequenceClusterer(random_state=0))]
)
search = GridSearchCV(pipeline, {"symbols__n_bins": [2, 5], "groups__som__n_states": [2, 4]}, cv=2)
best = search.fit(X).best_estimator_
print(search.best_params_, f"gives {best[-1].n_clusters_} clusters")

# %%
# Loading a joblib file runs code, so load only files that you trust.
with tempfile.TemporaryDirectory() as folder:
    joblib.dump(best, Path(folder, "model.joblib"))
    restored = joblib.load(Path(folder, "model.joblib"))

# %%
# The peers are told the count. They see nothing in the raw series, and need the n-grams.
ngrams = FrequencyVectorizer().fit_transform(best[0].transform(X)).sqrt().toarray()
print(f"{'the restored pipeline':28} ARI {adjusted_rand_score(kinds, restored.predict(X)):.2f}")
for peer in (
    KMeans(3, n_init=10, random_state=0),
    GaussianMixture(3, covariance_type="diag", random_state=0),
):
    for name, features in {"series": X, "n-grams": ngrams}.items():
        score = adjusted_rand_score(kinds, peer.fit_predict(features))
        print(f"{type(peer).__name__ + ' on ' + name:28} ARI {score:.2f}")
