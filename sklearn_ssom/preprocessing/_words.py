"""Numeric series as counts of words: the nearest of some typical windows, in three views."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._formats.values import saved_as
from .._input.layout import expand_ranges
from .._input.recordings import Recordings
from .._input.spikes import widened
from .._kernels import simd
from .._kmeans import lloyd_steps
from .._sparse import count_rows, membership
from .._work import even_chunks

N_WORDS, N_WINDOWS, N_LLOYD_STEPS = 128, 6000, 6
# Each view's frames, the steps between them, which it averages, and whether it keeps the level.
VIEWS = ((4, 1, True), (8, 1, False), (8, 4, False))
# A shape is scaled by its size plus this share of the usual size, so that noise stays small.
SOFTNESS = 0.1
# With more channels, windows are taken from the leading principal components.
MAX_CHANNELS = 32


@saved_as("words")
@dataclass(frozen=True, eq=False)
class Words:
    low: np.ndarray  # each channel is clipped to this and ``high``,
    high: np.ndarray
    centre: np.ndarray  # and then standardised
    turn: np.ndarray
    sizes: list[float]  # for each view, the usual size of a shape
    codebooks: list[np.ndarray]

    @classmethod
    def learn(cls, recordings: Recordings) -> Self:
        rng = np.random.default_rng(0)
        recordings = recordings.excerpt(50 * N_WINDOWS, 2000, rng)
        frames = recordings.filled()
        least, most = np.quantile(frames[:: 1 + len(frames) // 50_000], [0.01, 0.99], axis=0)
        low, high = widened(least, most, 0.5)
        frames = np.clip(frames, low, high)
        centre, spread = frames.mean(axis=0), frames.std(axis=0)
        turn = np.diag(1 / np.where(spread > 1e-12 * abs(centre), spread, np.inf))
        if len(turn) > MAX_CHANNELS:
            standard = (frames - centre) @ turn
            turn = turn @ np.linalg.eigh(standard.T @ standard)[1][:, -MAX_CHANNELS:]

        words = cls(low, high, centre, turn, [], [])
        steps = rng.integers(len(frames), size=N_WINDOWS)
        for view, (sources, places) in enumerate(words._sources(recordings)):
            windows = _windows(sources, places[steps], view)
            words.sizes.append(float(np.median(np.linalg.norm(windows, axis=1))))
            words.codebooks.append(_codebook(words._scaled(windows, view), rng))
        return words

    @property
    def n_features(self) -> int:
        return N_WORDS * len(VIEWS)

    def _sources(self, recordings: Recordings) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each view: the frames, with each recording's first repeated before it, and the place
        of each step among them."""
        frames = np.clip(recordings.filled(), self.low, self.high)
        frames = ((frames - self.centre) @ self.turn).astype(np.float32)
        firsts, lengths = recordings.first_steps, recordings.lengths[recordings.lengths > 0]
        reach = max(width * stride for width, stride, _ in VIEWS)
        repeats = np.ones(len(frames), dtype=np.int64)
        repeats[firsts] += reach
        padded = np.repeat(frames, repeats, axis=0)
        places = expand_ranges(firsts + reach * np.arange(1, len(firsts) + 1), lengths)
        for _, stride, _ in VIEWS:
            lagged = [np.roll(padded, lag, axis=0) for lag in range(1, stride)]
            yield sum(lagged, padded) / stride, places

    def _scaled(self, windows: np.ndarray, view: int) -> np.ndarray:
        if not VIEWS[view][2]:
            sizes = np.sqrt(np.einsum("ij,ij->i", windows, windows))
            windows /= (sizes + SOFTNESS * self.sizes[view] + 1e-6)[:, None]
        return windows

    def codes(self, recordings: Recordings) -> np.ndarray:
        """The word of each step (columns) in each view."""
        codes = np.empty((len(VIEWS), recordings.n_steps), np.int32)
        for view, (sources, places) in enumerate(self._sources(recordings)):
            for block in even_chunks(len(places), 1024):
                windows = self._scaled(_windows(sources, places[block], view), view)
                codes[view, block] = _nearest(windows, self.codebooks[view])
        return codes

    def __call__(self, recordings: Recordings) -> Any:
        return count_words(self.codes(recordings), recordings.bounds)


def count_words(codes: np.ndarray, bounds: np.ndarray, n_codes: int = N_WORDS) -> Any:
    """Sparse rows with each view's counts in turn."""
    return sparse.hstack([count_rows(view, bounds, n_codes) for view in codes], format="csr")


def _windows(frames: np.ndarray, places: np.ndarray, view: int) -> np.ndarray:
    width, stride, keeps_level = VIEWS[view]
    windows = frames.take(places[:, None] - stride * np.arange(width), axis=0)
    if not keeps_level:
        windows -= np.einsum("twc->tc", windows)[:, None] / width
    return windows.reshape(len(places), -1)


def _nearest(windows: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    return simd.nearest_words(windows, np.ascontiguousarray(codebook.T))


def _members(windows: np.ndarray, codebook: np.ndarray) -> sparse.csc_array:
    return membership(_nearest(windows, codebook), np.ones(len(windows), np.float32), len(codebook))


def _codebook(windows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    start = windows[rng.choice(len(windows), N_WORDS, replace=False)]
    return lloyd_steps(windows, start, _members, N_LLOYD_STEPS)
