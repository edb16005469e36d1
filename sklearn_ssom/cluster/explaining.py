"""Trying to explain the samples by a mixture of HMMs, and giving up early if that fails."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._input.layout import Samples
from .._input.strands import Strands
from .._work import progress
from ..hmm._model import Model
from ..hmm._training import Trainer
from .description import FeatureCounter
from .likelihood import Mixtures, criterion, cross_validated, held_out, price_of
from .merging import MergePath, ScoredMixture
from .models import Modeller, log_likelihoods
from .realism import telling_share

# Models explain the data if a sample's neighbour is of its own kind less often than this. The rough
# models of regions get a second chance, as the final mixture, up to the next share.
EXPLAINED, DOUBTFUL, EXPLAINED_AT_LAST = 0.53, 0.58, 0.5
# Pseudo-counts for each move. Without them an HMM with states to spare learns its members by heart.
TRANSITION_PRIOR = 2.0
WHOLE_SIZE, WHOLE_STARTS, WHOLE_STEPS = 30_000, 16, 80


class Explanation(NamedTuple):
    mixtures: Mixtures
    criterion: np.ndarray


@dataclass(frozen=True)
class Explainer:
    samples: Samples
    counter: FeatureCounter
    strands: Strands
    modeller: Modeller  # of the family and the sizes that a cluster's HMM may have
    n_states: int  # of each HMM while the path is built
    n_starts: int
    rivals: list[Model]  # other models of one source, such as a Markov chain
    n_jobs: int | None
    verbose: bool

    def explain(
        self, regions: np.ndarray, weights: np.ndarray, redraws: np.ndarray
    ) -> Explanation | None:
        """``redraws`` holds the samples' groups by links, for each redraw and count."""
        weights, redraws = weights[: len(self.samples)], redraws[..., : len(self.samples)]
        regions = np.unique(regions[: len(self.samples)], return_inverse=True)[1]
        family, final_state = self.modeller.family, self.modeller.final_state
        rng = np.random.default_rng(0)
        trainer = Trainer.ergodic(family, self.n_states, TRANSITION_PRIOR, final_state, rng)
        merger = MergePath(self.samples, trainer, self.strands, self.n_starts, self.n_jobs)
        models = merger.region_models(regions)
        share = self._telling(models, regions)
        if share >= EXPLAINED and self.rivals:
            share = min(share, self._telling(self.rivals, 0 * regions))
        if share >= DOUBTFUL:
            return None
        mixtures = merger.descend(regions, models)
        path = [next(mixtures) for _ in progress(models, "merges", self.verbose)][::-1]
        path[0], single = self._best_single(path[0], merger)
        held, values = cross_validated(path, single, merger)
        best = path[int(values.argmin())]
        if (
            share >= EXPLAINED
            and self._telling(best.models, best.log_joint().argmax(axis=1)) >= EXPLAINED_AT_LAST
        ):
            return None
        if len(self.modeller.sizes) > 1 and best.models[0].family is family:
            path[int(values.argmin())] = self._resized(best, merger)
        # A refit keeps even a needless split where it is, so those face samples grouped afresh.
        others = [
            [held[k].log_joint().argmax(axis=1)] if k <= values.argmin() else redraws[:, k]
            for k in range(len(path))
        ]
        kept = Mixtures.of_path(path, others, weights, merger)
        return Explanation(kept, values[: len(kept.members)])

    def _telling(self, models: list[Model], chosen: np.ndarray) -> float:
        """The least that the share can well be."""
        share = telling_share(models, chosen, self.samples, self.counter)
        return share.value - 2 * share.error

    def _best_single(
        self, merged: ScoredMixture, merger: MergePath
    ) -> tuple[ScoredMixture, ScoredMixture]:
        """One source gets a thorough fit, or several imperfect fits of it would look better."""
        everyone, trainer = np.ones(len(self.samples)), merger.trainer
        pieces = merger.excerpt(merged.models[0], everyone, WHOLE_SIZE)
        thorough = trainer.best_start(pieces, min(WHOLE_STARTS, 2 * self.n_starts), WHOLE_STEPS)
        thorough = merger.refit(thorough, everyone, WHOLE_STEPS // 4, 10 * WHOLE_SIZE)
        models = [merged.models[0], thorough, *self.rivals]
        singles = [ScoredMixture([m], np.ones(1), merger.score([m], [everyone])) for m in models]
        held = list(held_out(singles, merger))
        best = int(criterion(held, merger).argmin())
        return singles[best], held[best]

    def _resized(self, mixture: ScoredMixture, merger: MergePath) -> ScoredMixture:
        """Each cluster's HMM with no more states than its members call for."""
        members = mixture.memberships().T
        models = [self._shrunk(*pair, merger) for pair in zip(mixture.models, members, strict=True)]
        return ScoredMixture(models, mixture.weights, merger.log_likelihoods(models))

    def _shrunk(self, model: Model, members: np.ndarray, merger: MergePath) -> Model:
        pieces = merger.excerpt(model, members, WHOLE_SIZE)
        n_steps = pieces.weights @ pieces.steps.lengths

        def cost(model: Model) -> float:
            return price_of(model, n_steps) - pieces.weights @ log_likelihoods(model, pieces)

        best = model
        least = own_cost = cost(model)
        for n_states in range(model.n_states - 1, 0, -1):
            trainer = merger.trainer.resized(n_states)
            smaller = trainer.best_start(pieces, self.n_starts, WHOLE_STEPS // 2)
            if (value := cost(smaller)) > own_cost:
                break
            if value < least:
                best, least = smaller, value
        return (
            model
            if best is model
            else merger.refit(best, members, WHOLE_STEPS // 8, 10 * WHOLE_SIZE)
        )
