"""What HHMMTopologyEstimator makes of real sequences, beside chains and a flat HMM."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sklearn_ssom import DiscreteHMM, HHMMTopologyEstimator

from ._harness import table
from ._markov_chains import best_chain
from ._real_sequences import load

LOGS = "birdsong", "bpic2013_mix", "hdfs", "receipt", "sepsis", "traffic_fines"
LANGUAGES = "eng", "fin", "ind"
MAX_SYMBOLS = 20_000


def log_row(data: Path, name: str) -> list[object]:
    X = load(data, name)[0]
    X = [X[index] for index in np.random.default_rng(0).permutation(len(X))]
    X = X[: np.searchsorted(np.cumsum([len(sequence) for sequence in X]), MAX_SYMBOLS)]
    is_training = np.arange(len(X)) % 4 > 0
    training, held_out = [x for x, kept in zip(X, is_training, strict=True) if kept], X[::4]
    settings = {"alphabet": sorted(set().union(*X)), "random_state": 0}
    models = DiscreteHMM(20, **settings), HHMMTopologyEstimator(**settings)
    with warnings.catch_warnings(action="ignore"):
        totals = [model.fit(training).score_samples(held_out).sum() for model in models]
    chains = [best_chain(X, is_training, order) for order in (1, 2)]
    nats = [f"{-total / sum(map(len, held_out)):.3f}" for total in (*chains, *totals)]
    return [name, *nats, sum(map(len, models[1].motifs_))]


def text_row(data: Path, language: str) -> list[object]:
    """The text is given without its spaces."""
    texts, labels = load(data, "languages")
    paragraphs = [re.findall(r"\w+", texts[k]) for k in np.flatnonzero(labels == language)]
    X = ["".join(words) for words in paragraphs]
    model = HHMMTopologyEstimator(random_state=0).fit(X)
    is_right, n_gaps = [], 0
    for words, found in zip(paragraphs, model.segment(X), strict=True):
        gaps, top = np.cumsum(list(map(len, words))), found[found["depth"] == 1]
        cuts = np.setdiff1d(np.union1d(top["start"], top["stop"]), [0, gaps[-1]])
        is_right += np.isin(cuts, gaps).tolist()
        n_gaps += len(gaps) - 1
    chance = n_gaps / sum(len(text) - 1 for text in X)
    n_motifs = sum(map(len, model.motifs_))
    return [language, n_motifs, float(np.mean(is_right)), chance, sum(is_right) / n_gaps]


def run(data: Path) -> Iterator[str]:
    yield table(
        f"Nats for each held-out symbol, on at most {MAX_SYMBOLS:,}; lower is better",
        ["data", "chain, order 1", "chain, order 2", "HMM, 20 states", "HHMM", "its motifs"],
        (log_row(data, name) for name in LOGS),
    )
    yield table(
        "Text without spaces: how often the end of a top motif is the end of a word",
        ["language", "motifs", "precision", "by chance", "recall"],
        (text_row(data, language) for language in LANGUAGES),
    )
