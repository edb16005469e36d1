"""Numeric recordings that keep their gaps, in the packed form that kernels read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .layout import Samples, expand_ranges, starts_of
from .series import fill_gaps


@dataclass(frozen=True, eq=False)
class Recordings(Samples):
    """Samples of one string each, with a frame of numbers at each step. NaN marks a gap."""

    frames: np.ndarray  # (n_steps, n_channels) float64
    has_gaps: bool

    @classmethod
    def of_frames(cls, frames: np.ndarray, lengths: np.ndarray, has_gaps: bool) -> Self:
        starts = starts_of(lengths)
        if has_gaps:
            lengths = np.diff(starts_of(~np.isnan(frames).all(axis=1))[starts])
        return cls(starts, np.arange(len(starts)), np.ones(len(lengths)), lengths, frames, has_gaps)

    @property
    def n_channels(self) -> int:
        return self.frames.shape[1]

    def filled(self) -> np.ndarray:
        """The frames with their gaps interpolated, and as rough as the rest of their recording.

        Smooth gaps would set apart the recordings that have many.
        """
        if not self.has_gaps:
            return self.frames
        frames, owners = self.frames.copy(), np.repeat(np.arange(len(self)), self.lengths)
        for channel in frames.T:
            gaps, bumps = np.flatnonzero(np.isnan(channel)), np.zeros_like(channel)
            bumps[1:-1] = channel[1:-1] - (channel[:-2] + channel[2:]) / 2
            bumps[self.first_steps] = bumps[self.first_steps - 1] = 0
            if 0 < len(gaps) < len(channel):
                fill_gaps(channel, ~np.isnan(channel), owners)
                # Each gap borrows a bump of its own recording, in turn.
                donors = np.flatnonzero(~np.isnan(bumps))
                bounds = np.searchsorted(donors, self.bounds)
                turns = (gaps - self.bounds[owners[gaps]]) % np.diff(bounds)[owners[gaps]]
                channel[gaps] += bumps[donors[bounds[owners[gaps]] + turns]]
        return np.nan_to_num(frames)

    def with_gaps_of(self, other: "Recordings") -> Self:
        frames = np.where(np.isnan(other.frames), np.nan, self.frames)
        return self.of_frames(frames, self.lengths, other.has_gaps)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        steps, *starts = self.select(rows)
        per_sample = self.weights[rows], self.n_known[rows]
        return type(self)(*starts, *per_sample, self.frames[steps], self.has_gaps)  # type: ignore

    def pieces(self, strings: np.ndarray, offsets: np.ndarray, lengths: np.ndarray) -> Self:
        places = expand_ranges(self.string_starts[strings] + offsets, lengths)
        return self.of_frames(self.frames[places], lengths, self.has_gaps)
