"""Groups of numeric series, each with its own hidden Markov model."""

import functools
from typing import Any, ClassVar

import numpy as np

from .._input.recordings import Recordings
from .._input.series_reader import SERIES_RULES, SeriesReader
from .._input.spikes import without_spikes
from .._input.strands import Strands
from .._input.weights import with_weights
from .._kernels.counting import hash_runs
from .._parameters import NONE, Rule
from ..hmm._fitting import Recipe
from ..hmm._gaussian import GaussianHMM, gaussian_hmm_of
from ..hmm._model import Model
from ..hmm._scoring import mean_per_frame, series_typicality
from ..hmm.emissions.gaussian import Gaussian
from ..hmm.emissions.units import Units
from ..preprocessing._traits import trait_names, traits
from ..som._sequence.gaussian_map import SERIES_PARAMETERS, GaussianHMMSphericalSOM
from ..som._wrapper import unwrapped
from ._clusterer import ATTRIBUTES, PARAMETERS, RUNNING, HMMClusterer
from ._finder import FINDER_RULES, SHARED_WITH_HMM_MAP
from .description import FeatureCounter
from .explaining import Explainer
from .models import Modeller
from .summary import ClusterSummary, distinctive_traits
from .words import WordCounts

# Gaussian models are tried one by one, not in lanes, so the search for a mixture is smaller.
PATH_STATES, N_STARTS, N_REGIONS = 3, 2, 12
PATH_FRAMES, FEWEST_PATH_SAMPLES = 120_000, 120
# Mixtures of HMMs are tried if there are this many frames for each parameter of a state.
FRAMES_PER_PARAMETER = 100
MAX_ORDER, ORDER_FRAMES = 2, 20_000
# With more channels, covariances are diagonal and states have no order.
MAX_FULL_CHANNELS = 20
PSEUDO_FRAMES = 2.0


class SeriesClusterer(HMMClusterer):
    __doc__ = f"""Find the groups among numeric series, and give each a hidden Markov model.

    Series are described by the short windows that they hold, and are then grouped as
    :class:`SequenceClusterer` groups symbols. One item of ``X`` is one series, of any length and
    number of channels; NaN marks a gap.

    Parameters
    ----------
    som : GaussianHMMSphericalSOM, default=None
        A map of HMMs to fit as ``som_``, whose states, order and covariance type the clusters' HMMs
        then take. With None, ``som_`` is the map on which the groups were found.
    {PARAMETERS}
    {SERIES_PARAMETERS}
    {RUNNING}

    Attributes
    ----------
    models_ : list of GaussianHMM
    {ATTRIBUTES}
    """

    _default_map = GaussianHMMSphericalSOM
    _shared: ClassVar = SHARED_WITH_HMM_MAP | {
        "ignore_level": False,
        "channel_axis": None,
    }
    _rules: ClassVar = (
        FINDER_RULES
        | SERIES_RULES
        | {
            "som": NONE
            | Rule("a map of series", lambda m: isinstance(unwrapped(m), GaussianHMMSphericalSOM))
        }
    )
    _n_regions = N_REGIONS

    def __init__(
        self,
        som: Any = None,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int | str = "auto",
        order: int | str = "auto",
        final_state: bool = False,
        ignore_level: bool = False,
        channel_axis: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.som = som
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.order = order
        self.final_state = final_state
        self.ignore_level = ignore_level
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _read_samples(self, X: Any) -> Recordings:
        settings = self._setting("channel_axis"), self._setting("ignore_level")
        self._reader_, recordings = SeriesReader.learn(self, X, *settings)
        if recordings.lengths.max() == 1:
            raise ValueError(
                "Each series of X has one step (n_features=1). If X is one recording, cut it with "
                "cut_series, or give it to GaussianHMM."
            )
        self._strands_ = Strands([])
        self._seen_ = self._reader_.seen
        return recordings

    @property
    def channel_names_in_(self) -> np.ndarray:
        """Names of the channels, if the series were tables that had them."""
        return self._column_fact("channel_names_in_")

    def _keys(self, samples: Recordings) -> np.ndarray:
        words = (np.nan_to_num(samples.frames, nan=np.pi) + 0).view(np.int32)
        return hash_runs(words.ravel(), samples.bounds * words.shape[1])

    def _counter(self, evidence: Recordings) -> FeatureCounter:
        return WordCounts.learn(evidence)

    def _families(self, evidence: Recordings) -> Any:
        """What gives the family of each order."""
        kind = "full" if evidence.n_channels <= MAX_FULL_CHANNELS else "diag"
        kind = getattr(self.som, "covariance_type", kind)
        return functools.partial(
            Gaussian, Units.survey(evidence, kind == "spherical"), kind, PSEUDO_FRAMES
        )

    def _modeller_for(self, evidence: Recordings, group: Recordings, n_states: int) -> Modeller:
        """For the order that suits one group: among several, earlier frames would tell which."""
        family, order, final_state = (
            self._families(evidence),
            self._fixed_order,
            self._setting("final_state"),
        )
        if order is None:
            recipe = Recipe(
                lambda _, k: family(k), 1.0, final_state, n_init=N_STARTS, random_state=0
            )
            highest = MAX_ORDER * (evidence.n_channels <= MAX_FULL_CHANNELS)
            order = recipe.best_order(group, n_states, highest, ORDER_FRAMES)
        return Modeller.plain(family(order), final_state, self._sizes)

    def _explainer(self, evidence: Recordings, counter: FeatureCounter, regions: np.ndarray) -> Any:
        if evidence.n_steps < FRAMES_PER_PARAMETER * evidence.n_channels * (
            evidence.n_channels + 1
        ):
            return None
        evidence = without_spikes(evidence)
        n_states = PATH_STATES if self.som is None else self.som.n_states
        largest = evidence[np.flatnonzero(regions == np.bincount(regions).argmax())]
        modeller = self._modeller_for(evidence, largest, n_states)
        size = max(np.searchsorted(evidence.bounds, PATH_FRAMES), FEWEST_PATH_SAMPLES)
        rivals: list[Model] = []
        settings = n_states, N_STARTS, rivals, self.n_jobs, self.verbose
        return Explainer(evidence[:size], counter, self._strands_, modeller, *settings)

    def _modeller(self, evidence: Recordings, largest: Recordings) -> tuple[Modeller, int]:
        modeller = self._modeller_for(evidence, largest, 2)
        return modeller, 3 * modeller.family.n_statistics

    def _features(self, samples: Recordings) -> tuple[Any, np.ndarray]:
        return traits(samples), trait_names(self._reader_.channel_names)

    def _as_estimator(self, model: Model) -> GaussianHMM:
        return gaussian_hmm_of(model)

    def sample(
        self, n_samples: int = 1, length: int | None = None, random_state: Any = None
    ) -> tuple[list[Any], np.ndarray]:
        """Return random series from ``models_``, laid out as ``X`` is, and their clusters.

        Without ``length`` they run to a final state, or else for 100 steps.
        """
        X, labels = super().sample(n_samples, length, random_state)
        return [x.T for x in X] if self._reader_.channel_axis in (1, -2) else X, labels

    def score_samples(self, X: Any) -> np.ndarray:
        """Return how typical each series is; the lowest scores mark anomalies.

        It is the log-likelihood per frame under the mixture of ``models_``, less a fine for a
        series that is far simpler than they expect, such as a stuck sensor's.
        """
        recordings = self._read(X)
        units = self._parameters()[0].family.units  # type: ignore[attr-defined]
        return series_typicality(self._mixture_log_likelihoods(recordings), recordings, units)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mixture's log-likelihood per frame."""
        recordings = with_weights(self._read(X), sample_weight)
        return mean_per_frame(self._mixture_log_likelihoods(recordings), recordings)

    def describe(self, X: Any, n_top: int = 5, *, labels: Any = None) -> list[ClusterSummary]:
        """Return what sets each cluster apart in ``X``: traits of its channels, typical members.

        If you have ``predict(X)`` already, pass it as ``labels``.
        """
        recordings = self._read(X)
        values, names = self._features(recordings)
        places = self._by_block(self._layout_.placement_, recordings)

        def contrast(inside: np.ndarray, rows: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
            fields = {"ngrams": {}, "traits": distinctive_traits(values, inside, names, n_top)}
            return fields, places[rows] @ places[rows].sum(axis=0)

        return self._summaries(recordings, n_top, labels, contrast)
