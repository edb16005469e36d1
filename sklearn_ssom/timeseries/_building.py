"""Building each class's templates from its series."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._input.series import PackedSeries
from .._kernels import networks
from .._work import progress, run_tasks
from ._encoding import FrameEncoder
from ._features import coarsened
from ._groups import Group, find_groups
from ._template import Matcher, StateNetworks, Template, factorise

PRIOR_SERIES = 10  # the shared covariance counts as this many series
SHARED_VARIANCE_FLOOR = 3e-3
UNKNOWN_VARIANCE = 0.02
MIN_CLUSTER_WIDTH = 0.7
MIN_PARALLEL_FRAMES = 10_000


@dataclass(frozen=True)
class TemplateBuilder:
    """The fields after the first are parameters of ``SOINNDPClassifier``."""

    matcher: Matcher
    segment_length: int | str
    max_templates: int
    max_candidates: int | None
    n_refinements: int
    steps: str
    shrinkage: float | None
    global_density: str
    n_jobs: int | None
    verbose: int

    def build(
        self,
        encoder: FrameEncoder,
        series: PackedSeries,
        classes: np.ndarray,
        rng: np.random.Generator,
        learn_whitener: bool,
    ) -> tuple[FrameEncoder, list[Template]]:
        """The encoder with its whitener, and the templates, sorted by class."""
        members = [np.flatnonzero(classes == index) for index in range(classes.max() + 1)]
        rngs = rng.spawn(2 * len(members))
        n_jobs = self.n_jobs if len(series.frames) > MIN_PARALLEL_FRAMES else 1

        def track(results: Iterator[Any], description: str) -> list[Any]:
            return [next(results) for _ in progress(members, description, self.verbose)]

        tasks = [(series[own], rng) for own, rng in zip(members, rngs[::2], strict=True)]
        found = run_tasks(partial(self._align_class, encoder), tasks, n_jobs)
        groups, scatters = zip(*track(found, "Aligning"), strict=True)
        if learn_whitener and self.shrinkage is not None:
            encoder = replace(encoder, whitener=_whitener(groups, scatters))

        builds = [
            (index, members[index], tasks[index][0], groups[index], rng)
            for index, rng in enumerate(rngs[1::2])
        ]
        built = track(run_tasks(partial(self._build_class, encoder), builds, n_jobs), "Modelling")
        return encoder, [one for templates in built for one in templates]

    def _pools(self, group: Group, n_features: int) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(self.segment_length, str):
            return group.pools(math.ceil(6 * n_features / group.n_series))
        return group.pools(self.segment_length)

    def _align_class(
        self, encoder: FrameEncoder, task: tuple[PackedSeries, np.random.Generator]
    ) -> tuple[list[Group], np.ndarray]:
        """A class's groups, and the sum over them of size times mean covariance."""
        series, rng = task
        features, band = encoder.features(series), self.matcher.band
        packed = PackedSeries(features.frames.astype(np.float32), features.lengths)
        groups = find_groups(
            packed, self.max_templates, self.max_candidates, band, self.n_refinements, rng
        )
        scatter = np.zeros((encoder.n_features,) * 2)
        for group in groups:
            pools = self._pools(group, encoder.n_features)
            covariances = networks.pool_moments(features.frames, group.rows, *pools)[1]
            scatter += group.n_series * covariances.mean(axis=0)
        return groups, scatter

    def _build_class(
        self,
        encoder: FrameEncoder,
        task: tuple[int, np.ndarray, PackedSeries, list[Group], np.random.Generator],
    ) -> list[Template]:
        class_index, members, series, groups, rng = task
        frames = encoder.features(series).frames @ encoder.whitener.T
        values = coarsened(series, encoder.stride).frames - encoder.offset
        templates = []
        for group in groups:
            mean, covariance = networks.pool_moments(values, group.rows, *group.pools(1))
            spread = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
            summary = int(members[group.medoid]), group.n_series, mean + encoder.offset, spread
            templates.append(Template(class_index, *summary, *self._densities(frames, group, rng)))
            if self.steps == "asymmetric":
                own = encoder.whitened(series[group.members])
                templates[-1] = self.matcher.with_step_costs(own, templates[-1])
        return templates

    def _densities(
        self, frames: np.ndarray, group: Group, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The means, factors, constants, clusters and cluster bounds of a template."""
        pools = self._pools(group, frames.shape[1])
        clusters, bounds = np.empty((0, 0), np.float32), np.empty(0, np.int64)
        if self.matcher.alpha > 0 or self.global_density == "nodes":
            grown = StateNetworks.grow(frames, group.rows, *pools, rng)
            clusters, bounds = grown.mixtures(None if self.shrinkage is None else MIN_CLUSTER_WIDTH)
        if self.global_density == "nodes":
            means, covariances = grown.moments()
        else:
            means, covariances = networks.pool_moments(frames, group.rows, *pools)
        if self.shrinkage is not None:
            trust = (1 - self.shrinkage) * group.n_series / (group.n_series + PRIOR_SERIES)
            covariances = trust * covariances + (1 - trust) * np.eye(frames.shape[1])
        return means.astype(np.float32), *factorise(covariances), clusters, bounds


def _whitener(groups: Sequence[list[Group]], scatters: Sequence[np.ndarray]) -> np.ndarray:
    """The matrix that makes the covariance shared by all states the identity."""
    shared = sum(scatters) / sum(group.n_series for own in groups for group in own)
    # With about one series in each class, nothing shows how much a class varies.
    n_repeats = sum(own[0].n_series - 1 for own in groups)
    floor = SHARED_VARIANCE_FLOOR + UNKNOWN_VARIANCE / (1 + n_repeats) ** 2
    return np.linalg.inv(np.linalg.cholesky(shared + floor * np.eye(len(scatters[0]))))
