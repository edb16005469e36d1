from collections import Counter

import numpy as np

from sklearn_ssom.datasets import load_genomes, load_proteins, make_hmm_sequences


def test_windows_tile_each_genome():
    (windows, y), (loci, organisms) = load_genomes(1000), load_genomes(None)
    assert Counter(y) == dict.fromkeys(organisms, 150)
    assert "".join(windows) == "".join(loci)


def test_proteins_are_four_families():
    X, y = load_proteins()
    assert len(X) == 244 and set(y) == {"fn3", "pkinase", "rrm", "smc_n"}


def test_planted_samples_suit_their_own_source_best():
    X, y, models = make_hmm_sequences(
        60, weights=[1, 2, 3], length=(800, 900), return_models=True, random_state=0
    )
    assert np.bincount(y).tolist() == [10, 20, 30]
    assert (np.argmax([model.score_samples(X) for model in models], axis=0) == y).all()
