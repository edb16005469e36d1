"""Frames of numbers: each state has a Gaussian, whose mean may follow from earlier frames.

Everything is in standard units: a channel less its ``centre``, over its ``scale``.
"""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._formats.values import saved_as
from ..._input.recordings import Recordings
from ..._kernels import simd
from ..._kernels.drawing import add_lags
from ..._parameters import one_of
from .._chain import count_moves, join
from .family import Family, Steps, as_ratios
from .frames import Frames, Gaps, lay_out_frames
from .guesses import guess_states
from .units import Units

COVARIANCE_TYPE = one_of("full", "diag", "tied", "spherical")
LOG_TAU = float(np.log(2 * np.pi))


class Gaussians(NamedTuple):
    """The parameters of each state. Its mean is ``weights`` times [1, the earlier frames]."""

    weights: np.ndarray  # (..., n_states, n_channels, 1 + order * n_channels)
    covariances: np.ndarray  # (..., n_states, n_channels, n_channels)
    means: np.ndarray  # (..., n_states, n_channels): of the frames, whatever came before

    def table(self) -> np.ndarray:
        shape = self.means.shape[:-1]
        return np.concatenate([part.reshape(*shape, -1) for part in self], -1).swapaxes(-1, -2)

    def residual_map(self) -> np.ndarray:
        """Times [1, the earlier frames, the frame], it gives the frame less its mean."""
        identity = np.broadcast_to(np.eye(self.means.shape[-1]), self.covariances.shape)
        return np.concatenate([-self.weights, identity], axis=-1)


@saved_as("gaussian")
@dataclass(frozen=True, eq=False)
class Gaussian(Family):
    """The first ``order`` frames of a recording belong to the data as a whole, not to a state."""

    units: Units
    covariance_type: str
    pseudo_frames: float  # how many frames of the data's noise each state starts with
    order: int

    @property
    def n_channels(self) -> int:
        return len(self.units.centre)

    @property
    def _is_diagonal(self) -> bool:
        return self.covariance_type in {"diag", "spherical"} and not self.order

    @functools.cached_property
    def _pairs(self) -> np.ndarray:
        """The statistics are products of these columns of [1, the earlier frames, the frame]."""
        pairs = np.column_stack(np.triu_indices(1 + (self.order + 1) * self.n_channels))
        return pairs[(pairs[:, 0] == 0) | (pairs[:, 0] == pairs[:, 1]) | (not self._is_diagonal)]

    @functools.cached_property
    def _shift(self) -> tuple[np.ndarray, np.ndarray]:
        """What the kernels subtract from the columns, and then multiply them by."""
        n = self.order + 1
        return np.tile(self.units.centre, n), np.tile(1 / self.units.scale, n)

    @property
    def n_statistics(self) -> int:
        return len(self._pairs)

    def unpack(self, emissions: np.ndarray) -> Gaussians:
        d, rows = self.n_channels, emissions.swapaxes(-1, -2)
        weights = rows[..., : -d - d * d].reshape(*rows.shape[:-1], d, 1 + self.order * d)
        covariances = rows[..., -d - d * d : -d].reshape(*rows.shape[:-1], d, d)
        return Gaussians(weights, covariances, rows[..., -d:])

    def read(self, samples: Recordings) -> Frames:
        parts = lay_out_frames(samples, self.order, self.units.centre)
        return Frames(Steps.numbered(samples), samples.weights, *parts)

    def _log_norms(self, factors: np.ndarray) -> np.ndarray:
        """Each state's highest log-density, from its covariance's Cholesky factor."""
        widths = np.diagonal(factors, axis1=-2, axis2=-1) * self.units.scale
        return -np.log(widths).sum(axis=-1) - self.n_channels * LOG_TAU / 2

    def _fill(self, emissions: np.ndarray, frames: Frames, rows: np.ndarray, tops: Any) -> Any:
        """Fill the rows of whole frames. Return the other steps, and their log-likelihoods."""
        states = self.unpack(emissions)
        factors = np.linalg.cholesky(states.covariances)
        whitening = np.ascontiguousarray(np.linalg.solve(factors * 2**0.5, states.residual_map()))
        norms = self._log_norms(factors)
        simd.gaussian_rows(
            frames.columns, *self._shift, whitening, norms, self._is_diagonal, rows, tops
        )
        if not len(frames.stateless) and not frames.gaps:
            return frames.stateless, rows[:0]
        steps = [frames.stateless]
        logs = [np.repeat(self.units.log_density(frames.stateless_frames)[:, None], len(norms), 1)]
        for gaps in frames.gaps:
            own = np.tile(norms, (len(gaps.steps), 1))
            for state, (columns, unsure) in enumerate(self._completed(states, frames, gaps)):
                white = columns @ whitening[state, :, 1:].T + whitening[state, :, 0]
                volumes = np.linalg.slogdet(2 * np.pi * unsure)[1] / 2
                volumes += np.log(self.units.scale)[gaps.patterns].sum(axis=1)
                own[:, state] += volumes[gaps.kinds] - np.einsum("tc,tc->t", white, white)
            steps.append(gaps.steps)
            logs.append(own)
        return np.concatenate(steps), np.concatenate(logs)

    def _completed(self, states: Gaussians, frames: Frames, gaps: Gaps) -> Any:
        """For each state: the columns with their gaps at the expected values, in standard units,
        and the covariance that remains in each pattern of gaps."""
        centre, factors = self._shift
        columns, missing = (frames.columns[gaps.steps] - centre) * factors, gaps.patterns
        places = np.arange(len(columns))[:, None], missing[gaps.kinds]
        precisions = np.linalg.inv(states.covariances)
        for precision, residual in zip(precisions, states.residual_map(), strict=True):
            unsure = np.linalg.inv(precision[missing[:, :, None], missing[:, None, :]])
            pulls = ((columns @ residual[:, 1:].T + residual[:, 0]) @ precision)[places]
            filled = columns.copy()
            filled[:, -self.n_channels :][places] -= np.einsum(
                "tij,tj->ti", unsure[gaps.kinds], pulls
            )
            yield filled, unsure

    def fill_logs(self, emissions: np.ndarray, observations: Frames, logs: np.ndarray) -> None:
        steps, others = self._fill(emissions, observations, logs, None)
        logs[steps] = others

    def ratios(self, emissions: np.ndarray, observations: Frames) -> tuple[np.ndarray, np.ndarray]:
        n_steps = observations.steps.n_steps
        rows, tops = np.empty((n_steps, emissions.shape[1])), np.empty(n_steps)
        steps, others = self._fill(emissions, observations, rows, tops)
        if len(steps):
            rows[steps], tops[steps] = as_ratios(others)
        return rows, tops

    def _moments(
        self, emissions: np.ndarray, frames: Frames, posteriors: np.ndarray, bounds: np.ndarray
    ) -> np.ndarray:
        """The statistics of the steps between each pair of bounds."""
        others = np.concatenate([frames.stateless, *(gaps.steps for gaps in frames.gaps)])
        kept, posteriors[others] = posteriors[others], 0
        sums = simd.gaussian_moments(frames.columns, *self._shift, self._pairs, posteriors, bounds)
        posteriors[others] = kept
        width = frames.columns.shape[1]
        as_they_are = np.zeros(width), np.ones(width), self._pairs
        places = np.full((width + 1, width + 1), self.n_statistics)  # past the end if not kept
        places[tuple(self._pairs.T)] = np.arange(self.n_statistics)
        for gaps in frames.gaps:
            own_bounds = np.searchsorted(gaps.steps, bounds)
            missing = gaps.patterns + 1 + width - self.n_channels
            cells = places[missing[:, :, None], missing[:, None, :]][gaps.kinds]
            segments = np.repeat(np.arange(len(sums)), np.diff(own_bounds))
            cells += (self.n_statistics + 1) * segments[:, None, None]
            completed = self._completed(self.unpack(emissions), frames, gaps)
            for state, (columns, unsure) in enumerate(completed):
                shares = posteriors[gaps.steps, state][:, None]
                sums[..., [state]] += simd.gaussian_moments(
                    columns, *as_they_are, shares, own_bounds
                )
                spreads = (shares[:, None] * unsure[gaps.kinds]).ravel()
                spreads = np.bincount(cells.ravel(), spreads, len(sums) * (self.n_statistics + 1))
                sums[..., state] += spreads.reshape(len(sums), -1)[:, :-1]
        return sums

    def statistics(
        self, emissions: np.ndarray, observations: Frames, posteriors: np.ndarray
    ) -> np.ndarray:
        return self._moments(emissions, observations, posteriors, np.array([0, len(posteriors)]))[0]

    def sample_statistics(
        self, emissions: np.ndarray, observations: Frames, posteriors: np.ndarray
    ) -> Any:
        bounds = observations.steps.bounds
        return self._moments(emissions, observations, posteriors, bounds).reshape(
            len(bounds) - 1, -1
        )

    def estimate(self, statistics: np.ndarray) -> np.ndarray:
        d, known = self.n_channels, 1 + self.order * self.n_channels
        first, second = self._pairs.T
        sums = np.zeros((*statistics.shape[:-2], statistics.shape[-1], known + d, known + d))
        sums[..., first, second] = sums[..., second, first] = statistics.swapaxes(-1, -2)
        sums[..., 0, 0] += 1e-10
        lags = np.arange(1, known)
        sums[..., lags, lags] += self.pseudo_frames + 1e-10 * (1 + sums[..., lags, lags])

        weights = np.linalg.solve(sums[..., :known, :known], sums[..., :known, known:])
        scatters = sums[..., known:, known:] - sums[..., known:, :known] @ weights
        scatters += self.pseudo_frames * self.units.noise
        sizes = sums[..., :1, :1] + self.pseudo_frames
        if self.covariance_type == "tied":
            scatters[...], sizes[...] = (v.sum(axis=-3, keepdims=True) for v in (scatters, sizes))
        means = sums[..., 0, known:] / sums[..., 0, :1]
        return Gaussians(weights.swapaxes(-1, -2), self.shaped(scatters / sizes), means).table()

    def shaped(self, covariances: np.ndarray) -> np.ndarray:
        """The likeliest covariances of the wanted type that are nowhere below the floor."""
        floor, variances = self.units.floor, np.diagonal(covariances, axis1=-2, axis2=-1)
        if self.covariance_type == "spherical":
            variances, floor = variances.mean(axis=-1, keepdims=True), floor.min()
        if self.covariance_type in {"diag", "spherical"}:
            return np.maximum(variances, floor)[..., None] * np.eye(self.n_channels)
        unit = np.sqrt(np.outer(floor, floor))
        values, axes = np.linalg.eigh(covariances / unit)
        values = np.maximum(values, np.maximum(1, 1e-13 * values[..., -1:]))
        return (axes * values[..., None, :]) @ axes.swapaxes(-1, -2) * unit

    def coefficients(self, emissions: np.ndarray) -> np.ndarray:
        states = self.unpack(emissions)
        factors = np.linalg.cholesky(states.covariances)
        whitening = np.linalg.solve(factors, states.residual_map())
        first, second = self._pairs.T
        squares = (whitening.swapaxes(-1, -2) @ whitening)[..., first, second]
        squares *= np.where(first == second, -0.5, -1)
        squares[..., 0] += self._log_norms(factors)
        return squares.swapaxes(-1, -2)

    def random_starts(
        self, observations: Frames, n_models: int, n_states: int, rng: np.random.Generator
    ) -> np.ndarray:
        frames = self.units.standardize(observations.columns[:, -self.n_channels :])
        overall = self._overall(n_states)
        starts = []
        for labels in guess_states(frames, observations.steps, n_models, n_states, rng):
            posteriors = np.eye(n_states)[labels]
            start, moves, end = count_moves(posteriors, observations.steps)
            statistics = self.statistics(overall, observations, posteriors)
            starts.append(join(start + 1, moves + 1, end + 1, statistics))
        return np.array(starts)

    def _overall(self, n_states: int) -> np.ndarray:
        """States that all stand for the data as a whole."""
        d = self.n_channels
        covariances = np.tile(np.diag(self.units.spread**2), (n_states, 1, 1))
        weights = np.zeros((n_states, d, 1 + self.order * d))
        return Gaussians(weights, covariances, weights[..., 0]).table()

    def as_samples(self, emitted: np.ndarray, lengths: np.ndarray) -> Recordings:
        return Recordings.of_frames(emitted, lengths, has_gaps=False)

    def draw_like(
        self, emissions: np.ndarray, path: np.ndarray, samples: Recordings, rng: np.random.Generator
    ) -> Recordings:
        openings = self.units.standardize(samples.filled())
        frames = self.draw(emissions, path, samples.bounds, rng, openings)
        return self.as_samples(frames, samples.lengths).with_gaps_of(samples)

    def draw(
        self,
        emissions: np.ndarray,
        path: np.ndarray,
        starts: np.ndarray,
        rng: np.random.Generator,
        openings: np.ndarray | None = None,
    ) -> np.ndarray:
        """The first ``order`` frames are those of ``openings``, or else rest at a random level."""
        states = self.unpack(emissions)
        frames = rng.standard_normal((len(path), self.n_channels))
        firsts = np.repeat(starts[:-1], np.diff(starts))
        ages = np.arange(len(path)) - firsts
        early = ages < self.order
        levels = frames[firsts[early]] * self.units.spread
        frames[early] = levels if openings is None else openings[early]
        for state, factor in enumerate(np.linalg.cholesky(states.covariances)):
            here = (path == state) & (ages >= self.order)
            frames[here] = frames[here] @ factor.T + states.weights[state, :, 0]
        lags = np.ascontiguousarray(states.weights[..., 1:])
        add_lags(frames, lags, path, np.flatnonzero(ages >= self.order))
        return frames * self.units.scale + self.units.centre

    def count_parameters(self, emissions: np.ndarray) -> float:
        d, n = self.n_channels, emissions.shape[1]
        triangle = d * (d + 1) // 2
        spreads = {"full": n * triangle, "tied": triangle, "diag": n * d, "spherical": n}
        return n * d * (1 + self.order * d) + spreads[self.covariance_type]

    def predict(self, emissions: np.ndarray, recordings: Recordings, states: np.ndarray) -> Any:
        """The expected frame after each recording, given the chances of the next state."""
        frames = self.read(recordings).columns[:, -self.n_channels :]
        latest = recordings.bounds[1:, None] - 1 - np.arange(self.order)
        lags = self.units.standardize(frames[np.maximum(latest, recordings.bounds[:-1, None])])
        known = np.column_stack([np.ones(len(lags)), lags.reshape(len(lags), -1)])
        expected = np.einsum("rs,sck,rk->rc", states, self.unpack(emissions).weights, known)
        return expected * self.units.scale + self.units.centre
