"""SequenceClusterer on planted data, against the true models and k-mer frequencies."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import adjusted_rand_score

from sklearn_ssom import FrequencyHMMSphericalSOM, SequenceClusterer
from sklearn_ssom.datasets import make_hmm_sequences
from sklearn_ssom.metrics import topographic_error

from ._harness import table
from ._sequence_problems import Problem, kmer_baseline, planted_problem

# The defaults were chosen on seeds below 100.
SEEDS = range(1000, 1040)
N_SINGLE_SOURCES = 20


def majority_accuracy(groups: np.ndarray, costs: np.ndarray, problem: Problem) -> float:
    """Held-out accuracy of each sample's cheapest group, among those with training members."""
    votes = np.zeros((costs.shape[1], problem.y.max() + 1))
    np.add.at(votes, (groups, problem.y), 1)
    chosen = np.where(votes.any(axis=1), costs, np.inf).argmin(axis=1)
    return float(np.mean(votes.argmax(axis=1)[chosen] == problem.held_out_y))


def measure(problem: Problem) -> dict[str, float]:
    X, y, count = problem.X, problem.y, len(set(problem.y))
    model = SequenceClusterer().fit(X)
    given = model.cut(count)
    row = {
        "baseline": kmer_baseline(X, y),
        "count given": adjusted_rand_score(y, given.labels_),
        "count chosen": adjusted_rand_score(y, model.labels_),
        "share by likelihood": model.grouped_by_ == "likelihood",
        "topographic error": topographic_error(model, X),
    }
    plain, held_out = FrequencyHMMSphericalSOM(random_state=0).fit(X), problem.held_out
    return row | {
        "true models": problem.true_ari,
        "clusters": majority_accuracy(model.labels_, -model.predict_proba(held_out), problem),
        "the clusterer's map": majority_accuracy(
            model.som_.labels_, model.som_.transform(held_out), problem
        ),
        "a map on its own": majority_accuracy(plain.labels_, plain.transform(held_out), problem),
    }


def single_source_count(seed: int) -> int:
    rng = np.random.default_rng(seed)
    X, _ = make_hmm_sequences(
        int(rng.choice([50, 200, 600])),
        n_sources=1,
        n_states=int(rng.integers(3, 7)),
        n_symbols=int(rng.choice([3, 4, 8, 20])),
        length=int(rng.choice([30, 100, 400])),
        stickiness=float(rng.choice([0, 0.7])),
        random_state=seed,
    )
    return SequenceClusterer(random_state=0).fit(X).n_clusters_


def run() -> Iterator[str]:
    planted = [measure(planted_problem(seed)) for seed in SEEDS]
    mean = {key: float(np.mean([row[key] for row in planted])) for key in planted[0]}
    gap = (mean["count given"] - mean["baseline"]) / (mean["true models"] - mean["baseline"])
    columns = [
        "true models",
        "baseline",
        "count given",
        "count chosen",
        "share by likelihood",
        "topographic error",
    ]
    yield table(
        f"Mean ARI over {len(SEEDS)} planted problems",
        [*columns, "share of the gap closed"],
        [[*map(mean.get, columns), gap]],
    )
    columns = ["clusters", "the clusterer's map", "a map on its own"]
    yield table(
        "Held-out accuracy of majority labels, on the same problems",
        columns,
        [[*map(mean.get, columns)]],
    )
    counts = [single_source_count(seed) for seed in SEEDS[:N_SINGLE_SOURCES]]
    yield table(
        "Data from one source", ["data sets", "given one cluster"], [[len(counts), counts.count(1)]]
    )
