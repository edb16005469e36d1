"""Scoring series by their best templates, with a learnt correction."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV

from .._input.series import PackedSeries
from .._work import run_by_block, weighted_chunks
from ._encoding import FrameEncoder
from ._features import refined_path
from ._patterns import N_SHARES, draw_patterns, pattern_shares
from ._template import N_STAGES, Matcher, Template
from .alignment import Alignment, check_lengths

RIDGE_PENALTIES = np.geomspace(80, 8000, 5)  # high, since templates flatter their own members
PATTERN_PENALTY = 0.1 * N_SHARES
MIN_SHARE_SPREAD = 1e-3
WORK_PER_TASK = 2e8  # frames times states times features


class Correction(NamedTuple):
    """What the costs of all templates, and the patterns, say about the class."""

    coef: np.ndarray  # (n_classes, N_STAGES * n_templates)
    intercept: np.ndarray
    patterns: Any  # None if there are none
    pattern_coef: np.ndarray

    @classmethod
    def none(cls, templates: list[Template]) -> Self:
        n_classes = templates[-1].class_index + 1
        coef = np.zeros((n_classes, len(templates) * N_STAGES))
        return cls(coef, np.zeros(n_classes), None, np.empty((n_classes, 0)))


@dataclass(frozen=True, eq=False)
class TemplateModel:
    encoder: FrameEncoder
    matcher: Matcher
    templates: list[Template]  # sorted by class
    correction: Correction
    n_jobs: int | None

    def corrected(
        self,
        series: PackedSeries,
        classes: np.ndarray,
        cost_weight: float,
        pattern_weight: float,
        rng: np.random.Generator,
    ) -> Self:
        """A model that has no correction yet, with one. The weights are for each feature."""
        n_classes, n_features = len(self.correction.intercept), self.encoder.n_features
        if cost_weight == 0 or n_classes == 1:
            return self
        targets = np.where(classes[:, None] == np.arange(n_classes), 1.0, -1.0)
        balance = len(classes) / n_classes / np.bincount(classes)[classes]
        ridge = RidgeCV(RIDGE_PENALTIES).fit(_stage_costs(self.costs(series)), targets, balance)
        weight = cost_weight * n_features
        learnt = self.correction._replace(
            coef=weight * ridge.coef_, intercept=weight * ridge.intercept_
        )
        if pattern_weight > 0:
            patterns = draw_patterns(self.encoder.standardised(series), rng)
            shares = self._shares(patterns, series)
            spreads = shares.std(axis=0) + MIN_SHARE_SPREAD
            ridge = Ridge(PATTERN_PENALTY).fit(shares / spreads, targets, balance)
            weight = pattern_weight * n_features
            intercept = learnt.intercept + weight * ridge.intercept_
            learnt = Correction(learnt.coef, intercept, patterns, weight * ridge.coef_ / spreads)
        return replace(self, correction=learnt)

    @property
    def firsts(self) -> np.ndarray:
        """The index of each class's first template, which describes all its series."""
        owners = [template.class_index for template in self.templates]
        return np.searchsorted(owners, np.arange(owners[-1] + 1))

    def costs(self, series: PackedSeries) -> np.ndarray:
        """(n_series, n_templates, N_STAGES); the last stage is the whole template."""
        check_lengths(series)
        size = sum(template.means.size for template in self.templates) // self.encoder.stride
        return self._in_chunks(self._chunk_costs, series, size)

    def scores(self, series: PackedSeries, costs: np.ndarray | None = None) -> np.ndarray:
        """(n_series, n_classes). ``costs`` are those of the series, if they are at hand."""
        return np.add(*self.matches_and_corrections(series, costs))

    def matches_and_corrections(
        self, series: PackedSeries, costs: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        costs = self.costs(series) if costs is None else costs
        coef, intercept, patterns, pattern_coef = self.correction
        corrections = _stage_costs(costs) @ coef.T + intercept
        if patterns is not None:
            shares = self._shares(patterns, series)
            corrections += np.einsum("sp,cp->sc", shares, pattern_coef, dtype=float)
        return -np.minimum.reduceat(costs[:, :, -1], self.firsts, axis=1), corrections

    def align(self, series: PackedSeries, chosen: np.ndarray) -> list[Alignment]:
        """Align each series to the template that is chosen for it."""
        alignments = []
        for index, best in enumerate(chosen.tolist()):
            whitened = self.encoder.whitened(series[index : index + 1])
            cost, path = self.matcher.match(whitened, self.templates[best], trace=True)
            path = refined_path(path, self.encoder.stride, series.lengths[index])
            alignments.append(Alignment(path, float(cost[0, -1]), best))
        return alignments

    def _shares(self, patterns: Any, series: PackedSeries) -> np.ndarray:
        return self._in_chunks(partial(_chunk_shares, self.encoder, patterns), series, N_SHARES)

    def _in_chunks(self, task: Any, series: PackedSeries, work_per_frame: int) -> np.ndarray:
        chunks = weighted_chunks(series.lengths * work_per_frame, WORK_PER_TASK)
        return run_by_block(task, series, chunks, self.n_jobs)

    def _chunk_costs(self, series: PackedSeries) -> np.ndarray:
        match = partial(self.matcher.match, self.encoder.whitened(series))
        return np.stack([match(template)[0] for template in self.templates], axis=1)


def joint_scores(
    parts: list[tuple[TemplateModel, np.ndarray]], series: PackedSeries, n_classes: int
) -> np.ndarray:
    """The scores of several models as one. Each comes with the places of its classes among all."""
    best = np.full((len(series), n_classes), -np.inf)
    totals, sizes = np.zeros_like(best), np.zeros(n_classes)
    for model, own in parts:
        matches, corrections = model.matches_and_corrections(series)
        own_sizes = np.array([model.templates[first].n_series for first in model.firsts])
        best[:, own] = np.maximum(best[:, own], matches)
        # A part ranks only its own classes, so its favourite meets the others on level terms.
        totals[:, own] += own_sizes * (corrections - corrections.max(axis=1, keepdims=True))
        sizes[own] += own_sizes
    return best + totals / sizes


def _chunk_shares(encoder: FrameEncoder, patterns: Any, series: PackedSeries) -> np.ndarray:
    return pattern_shares(encoder.standardised(series), patterns, encoder.stretches(series))


def _stage_costs(costs: np.ndarray) -> np.ndarray:
    """The cost of each stage of each template, less that stage's mean over the templates.

    Noise raises a series' cost under every template; only the differences tell its class.
    """
    by_stage = np.diff(costs * np.arange(1, N_STAGES + 1), prepend=0)
    return (by_stage - by_stage.mean(axis=1, keepdims=True)).reshape(len(costs), -1)
