"""The pieces of the clustering against brute force."""

import importlib

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from sklearn_ssom._kernels import supported_variants
from sklearn_ssom.cluster.evidence import choose_evidence
from sklearn_ssom.cluster.splitting import ByLinks


def test_merging_always_joins_the_pair_with_most_links_for_its_size():
    links = np.random.default_rng(0).random((12, 12)) ** 4
    links += links.T
    groups = {node: [node] for node in range(12)}
    for first, second in ByLinks(sparse.csr_matrix(links), 0.0).merges():
        ratios = {
            (a, b): links[np.ix_(A, B)].sum() / (links[A].sum() * links[B].sum())
            for a, A in groups.items()
            for b, B in groups.items()
            if a < b
        }
        a, b = max(ratios, key=ratios.get)
        assert {first, second} & set(groups[a]) and {first, second} & set(groups[b])
        groups[a] += groups.pop(b)


def test_evidence_stands_for_the_weights_without_bias():
    rng = np.random.default_rng(0)
    keys, weights = rng.integers(2**64, size=50_000, dtype=np.uint64), rng.pareto(1.5, 50_000)
    rows, kept = choose_evidence(keys, weights, 5000)
    assert len(rows) == 5000 and weights.argmax() in rows
    share = weights[weights > 2].sum() / weights.sum()
    assert kept[weights[rows] > 2].sum() / kept.sum() == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("variant", supported_variants())
def test_each_window_gets_its_nearest_word(variant):
    simd = importlib.import_module(f"sklearn_ssom._kernels.{variant}")
    rng = np.random.default_rng(0)
    windows, words = (
        rng.standard_normal((500, 7), np.float32),
        rng.standard_normal((7, 128), np.float32),
    )
    distances = cdist(windows, words.T)
    found = distances[np.arange(500), simd.nearest_words(windows, words)]
    np.testing.assert_allclose(found, distances.min(axis=1), rtol=1e-4)
