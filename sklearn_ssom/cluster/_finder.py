"""The fit that the clusterers of symbol sequences and of numeric series share."""

import functools
import warnings
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._base import atomic
from .._input.layout import Samples
from .._input.strands import Strands
from .._input.weights import weigh
from .._parameters import AUTO, BOOLEAN, integer
from .._sparse import members_of
from .._work import Blocks, Resident, join_rows, on_threads, one_blas_thread, progress, run_tasks
from ..hmm._base import ORDER
from ..hmm._model import Model
from ..som._wrapper import SHARED_WITH_MAP, MapWrapper
from ._map import ClusterMap, Placement
from .description import Description, FeatureCounter, chunks_of
from .evidence import choose_evidence, with_repeats
from .explaining import Explainer, Explanation
from .grouping import MAX_CLUSTERS, Grouping
from .layout import SMOOTH_RADIUS, count_nodes, group, lay_out
from .models import STATE_COUNTS, Modeller, Scorers, Tallies
from .paths import LikelihoodPath, LinkPath
from .realism import telling_share

# Groups are found among this many distinct samples; of long ones, fewer, down to the next number.
EVIDENCE_SAMPLES, FEWEST_SAMPLES, EVIDENCE_STEPS = 6000, 1000, 8_000_000
STEPS_PER_REGION = 50
REALISM_STEPS = 100_000
# The clusters' HMMs are fitted to about this many steps, and at most this many samples.
MODEL_STEPS, MODEL_SAMPLES = 1_000_000, 20_000

FINDER_RULES = {
    "n_clusters": integer(1, MAX_CLUSTERS) | AUTO,
    "max_clusters": integer(1, MAX_CLUSTERS) | AUTO,
    "order": ORDER,
    "final_state": BOOLEAN,
}
SHARED_WITH_HMM_MAP = SHARED_WITH_MAP | {"order": "auto", "final_state": False}


class GroupFinder(MapWrapper):
    """Describes the samples, lays them out, groups them, and gives each group an HMM."""

    # Whether compact groups follow the weights in full, as a typology of a population should.
    _cuts_by_weight: ClassVar[bool] = False
    n_clusters: int | str
    max_clusters: int | str
    final_state: bool
    n_jobs: int | None
    random_state: Any
    verbose: bool
    _reader_: Any
    _strands_: Strands
    _seen_: dict[str, Any]  # what scikit-learn records of a table's columns
    # Merging by likelihood starts from this many regions.
    _n_regions: ClassVar[int] = 24
    _path_: LinkPath | LikelihoodPath

    @abstractmethod
    def _read_samples(self, X: Any) -> Any:
        """Read the training data, and set ``_reader_``, ``_strands_`` and ``_seen_``."""

    @abstractmethod
    def _keys(self, samples: Any) -> np.ndarray:
        """A 64-bit key for each sample of a chunk, which only equal samples share."""

    @abstractmethod
    def _counter(self, evidence: Any) -> FeatureCounter:
        """What to count in each sample."""

    @abstractmethod
    def _explainer(
        self, evidence: Any, counter: FeatureCounter, regions: np.ndarray
    ) -> Explainer | None:
        """How to try mixtures of HMMs on the samples, if there is enough to fit them to."""

    @abstractmethod
    def _modeller(self, evidence: Any, largest: Any) -> tuple[Modeller, int]:
        """How to fit HMMs to groups that links have made, and the steps that a state needs."""

    @abstractmethod
    def _features(self, samples: Any) -> tuple[Any, np.ndarray]:
        """A row for each sample of values that users know, and their names."""

    @abstractmethod
    def _as_estimator(self, model: Model) -> Any:
        """One of ``models_``."""

    def _setting(self, name: str) -> Any:
        """A parameter that is shared with ``som``, and may be set on either."""
        return getattr(self if self.som is None else self._frozen_map() or self._new_map(), name)

    @property
    def _fixed_order(self) -> int | None:
        order = self._setting("order")
        return None if order == "auto" else int(order)

    def _column_fact(self, name: str) -> Any:
        if name not in self._seen_:
            raise AttributeError(f"{name} exists only after a fit on a table that has it.")
        return self._seen_[name]

    @property
    def n_features_in_(self) -> int:
        """Number of columns seen in ``fit``, if the input was a table."""
        return self._column_fact("n_features_in_")

    @property
    def feature_names_in_(self) -> Any:
        """Names of the columns seen in ``fit``, if the input was a table of series."""
        return self._column_fact("feature_names_in_")

    @property
    def _sizes(self) -> tuple[int, ...]:
        return STATE_COUNTS if self.som is None else (self.som.n_states,)

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the groups. Weights set their shares; distinct samples are the evidence."""
        X = list(X) if hasattr(X, "__next__") else X
        samples = weigh(self._read_samples(X), sample_weight)
        n_levels, places = self._n_levels(samples), chunks_of(samples)
        chunks = Resident(Blocks(samples, places), self.n_jobs)
        with one_blas_thread:
            keys = np.concatenate([self._keys(samples[rows]) for rows in places])
            limit = EVIDENCE_STEPS / samples.lengths.mean()
            limit = int(np.clip(limit, FEWEST_SAMPLES, EVIDENCE_SAMPLES))
            rows, weights = choose_evidence(keys, samples.weights * samples.is_evidence, limit)
            evidence = samples[rows].with_weights(weights)
            with on_threads(self.n_jobs):
                grouping, explanation = self._find_groups(evidence, n_levels)
            if explanation is None:
                self._keep_links(grouping, evidence, samples, chunks)
            else:
                self._keep_likelihood(explanation, samples, chunks)
            self._select(self._count(self.criterion_))
            self._measure(evidence, self.labels_[rows])
        self.som_ = self._layout_ if self.som is None else self._fit_map(X, sample_weight)
        return self

    def _fit_map(self, X: Any, sample_weight: Any) -> Any:
        if (som := self._frozen_map()) is None:
            return self._new_map().fit(X, sample_weight=sample_weight)
        som.labels_ = som.predict(X)
        return som

    def _n_levels(self, samples: Samples) -> tuple[int, int]:
        """The least and the most counts for the path to hold."""
        n_samples = int(samples.is_evidence.sum())
        wanted = 1 if isinstance(self.n_clusters, str) else self.n_clusters
        if wanted > n_samples:
            raise ValueError(
                f"n_clusters={wanted} is more than the n_samples={n_samples} that hold anything."
            )
        if isinstance(self.max_clusters, str):
            return min(2 * wanted, MAX_CLUSTERS), MAX_CLUSTERS
        if wanted > self.max_clusters:
            raise ValueError(f"n_clusters={wanted} is more than max_clusters={self.max_clusters}.")
        return self.max_clusters, self.max_clusters

    def _count(self, criterion: np.ndarray) -> int:
        if isinstance(self.n_clusters, str):
            return int(criterion.argmin()) + 1
        return min(self.n_clusters, len(criterion))

    def _find_groups(
        self, evidence: Samples, n_levels: tuple[int, int]
    ) -> tuple[Grouping, Explanation | None]:
        counter = self._counter(evidence)
        description, rows = Description.learn(counter, evidence)
        vectors = lay_out(rows.placed, evidence.weights, count_nodes(rows, n_levels[0] // 2))
        grouping = group(rows, evidence.weights, vectors, n_levels, self._cuts_by_weight)

        supported = min(self._n_regions, max(8, evidence.n_steps // STEPS_PER_REGION))
        n_regions = max(supported, n_levels[0], 2 * int(grouping.criterion.argmin()))
        regions = grouping.node_labels(min(n_regions, len(grouping.levels)))[vectors.labels_]
        explainer = self._explainer(evidence.with_weights(np.ones(len(evidence))), counter, regions)
        redraws = grouping.redraws[..., grouping.places[vectors.labels_]]
        explanation = (
            None if explainer is None else explainer.explain(regions, evidence.weights, redraws)
        )
        if explanation is not None and len(explanation.criterion) < self._count(grouping.criterion):
            explanation = None

        best = 0 if explanation is None else int(explanation.criterion.argmin()) + 1
        models = [] if explanation is None else explanation.mixtures.level(best)[0]
        placement = Placement(description, models, self._strands_)
        if best > 1:
            joined = np.hstack([rows.placed, placement.likelihood_view(evidence)])
            n_nodes = count_nodes(rows._replace(is_continuum=False), best)
            vectors = lay_out(joined, evidence.weights, n_nodes, SMOOTH_RADIUS)
        self._layout_ = layout = ClusterMap(n_jobs=self.n_jobs)
        layout.reader_, layout.placement_, layout.vectors_ = self._reader_, placement, vectors
        features, layout.feature_names_ = self._features(evidence)
        layout.node_features_ = _node_means(vectors, features, evidence.weights)
        return grouping, explanation

    def _keep_winners(self, winners: np.ndarray, samples: Samples) -> None:
        layout = self._layout_
        layout.labels_ = winners
        layout.hits_ = np.bincount(
            winners, samples.weights * samples.is_evidence, layout.grid_.n_nodes
        )

    def _keep_links(
        self, grouping: Grouping, evidence: Samples, samples: Samples, chunks: Resident
    ) -> None:
        layout = self._layout_
        self._keep_winners(join_rows(chunks.map(layout.winner_task), len(samples)), samples)
        count, nodes = self._count(grouping.criterion), layout.vectors_.labels_
        parts = grouping.parts()[nodes]
        rows = with_repeats(evidence, MODEL_SAMPLES, MODEL_STEPS, parts)
        evidence, nodes = evidence[rows].with_weights(np.ones(len(rows))), nodes[rows]
        labels, parts = grouping.node_labels(count)[nodes], parts[rows]
        members = [np.flatnonzero(labels == cluster) for cluster in range(count)]
        modeller, steps_per_state = self._modeller(evidence, evidence[members[0]])
        fit = functools.partial(modeller.fit, steps_per_state=steps_per_state)
        with on_threads(self.n_jobs):
            fits = run_tasks(fit, Blocks(evidence, members), self.n_jobs)
            models = [next(fits) for _ in progress(members, "models", self.verbose)]
        tallies = Tallies.collect(modeller, models, [(evidence[m], parts[m]) for m in members])
        self._path_ = LinkPath(
            grouping, layout.labels_.astype(np.uint16), layout.hits_, models, tallies
        )

    def _keep_likelihood(
        self, explanation: Explanation, samples: Samples, chunks: Resident
    ) -> None:
        mixtures = explanation.mixtures
        score = Scorers(mixtures.models, self._strands_)
        task = functools.partial(_place_and_label, self._layout_.winner_task, score, mixtures)
        winners, labels = map(np.concatenate, zip(*chunks.map(task), strict=True))
        self._keep_winners(winners, samples)
        self._path_ = LikelihoodPath(*explanation, labels)

    def _select(self, n_clusters: int) -> None:
        self.labels_, models, self.weights_, self.stability_ = self._path_.level(n_clusters)
        self.n_clusters_, self.models_ = n_clusters, list(map(self._as_estimator, models))

    def _measure(self, evidence: Samples, labels: np.ndarray) -> None:
        models, counter = self._parameters(), self._layout_.placement_.description.counter
        share = telling_share(models, labels, evidence, counter, REALISM_STEPS)
        self.realism_ = min(1.0, 2 - 2 * share.value)
        if self.n_clusters not in ("auto", self.n_clusters_):
            message = f"X has only {self.n_clusters_} distinct kinds of sample"
            message += f"; n_clusters is {self.n_clusters}."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        elif self.n_clusters == self.max_clusters == "auto" and self.n_clusters_ == MAX_CLUSTERS:
            warnings.warn(f"X may hold more groups than the limit of {MAX_CLUSTERS}.", stacklevel=4)

    @property
    def criterion_(self) -> np.ndarray:
        return self._path_.criterion

    def _parameters(self) -> list[Model]:
        return [model.parameters_ for model in self.models_]


def _place_and_label(place: Any, score: Scorers, mixtures: Any, chunk: Samples) -> tuple[Any, Any]:
    return place(chunk), mixtures.label_every_level(score(chunk))


def _node_means(vectors: Any, features: Any, weights: np.ndarray) -> np.ndarray:
    grid = vectors.grid_
    members, nodes = members_of(vectors.labels_, weights, grid.n_nodes), np.arange(grid.n_nodes)
    sums = members @ features
    sums = np.column_stack(
        [sums.toarray() if hasattr(sums, "toarray") else sums, members.sum(axis=1).A]
    )
    sums = grid.smooth(sums, nodes, nodes, 0.7)
    return (sums[:, :-1] / sums[:, -1:]).astype(np.float32)
