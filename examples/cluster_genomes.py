"""
Genomes on a globe
==================

Windows of six genomes are grouped with no labels and no cluster count, beside KMeans and
GaussianMixture on k-mer frequencies, which are told the count. The three mammals share one locus,
so no method separates them well.
"""

import sys
import time

from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from sklearn_ssom import SequenceClusterer
from sklearn_ssom.datasets import load_genomes
from sklearn_ssom.plot import MapDisplay, write_report
from sklearn_ssom.preprocessing import FrequencyVectorizer

X, organisms = load_genomes(window=3000)
start = time.perf_counter()
model = SequenceClusterer(random_state=0).fit(X)
print(
    f"{len(X)} windows: {model.n_clusters_} groups found in {time.perf_counter() - start:.1f} s\n"
)

# %%
# Agreement with the organisms, as the adjusted Rand index: 0 is chance and 1 is perfect.
kmers = FrequencyVectorizer(ngram_length=4).fit_transform(X).sqrt().toarray()
results = {
    f"SequenceClusterer, {model.n_clusters_} groups (its own choice)": model.labels_,
    "SequenceClusterer, cut at 6": model.cut(6).labels_,
    "KMeans on k-mers, told 6": KMeans(6, n_init=10, random_state=0).fit_predict(kmers),
    "GaussianMixture on k-mers, told 6": GaussianMixture(
        6, covariance_type="diag", random_state=0
    ).fit_predict(kmers),
}
for name, labels in results.items():
    print(f"{name:48} ARI {adjusted_rand_score(organisms, labels):.2f}")

# %%
# What sets each group apart.
for summary in model.describe(X, n_top=3):
    print(summary)

# %%
# The whole sphere, flat.
MapDisplay.from_estimator(model, X, labels=organisms)

# %%
# One page to explore and to pass on: the globe, a search, and a card for each group.
target = write_report(
    model,
    X,
    sys.argv[1] if len(sys.argv) > 1 else "report.html",
    labels={"organism": organisms},
    names=[f"{organism} {row}" for row, organism in enumerate(organisms)],
    title="Six genomes, in windows of 3,000 bases",
)
print(f"\nOpen {target} in a browser.")
