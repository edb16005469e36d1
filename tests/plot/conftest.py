import matplotlib
import pytest

from sklearn_ssom import SequenceClusterer
from sklearn_ssom.datasets import make_hmm_sequences

matplotlib.use("agg")


@pytest.fixture(scope="session")
def clustered():
    X, y = make_hmm_sequences(90, n_sources=3, n_symbols=6, random_state=1)
    return SequenceClusterer(n_clusters=3, max_clusters=6, random_state=0).fit(X), X, y


@pytest.fixture
def awkward_labels():
    return ["<b>bold</b> &amp;", "</script><script>boom()</script>", "$x^$ and $", "_hidden", "Ωжש"]
