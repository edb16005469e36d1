"""Numeric recordings that keep their gaps, in the packed form that kernels read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .layout import Samples, expand_ranges, starts_of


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

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        steps, *starts = self.select(rows)
        per_sample = self.weights[rows], self.n_known[rows]
        return type(self)(*starts, *per_sample, self.frames[steps], self.has_gaps)  # type: ignore

    def pieces(self, strings: np.ndarray, offsets: np.ndarray, lengths: np.ndarray) -> Self:
        places = expand_ranges(self.string_starts[strings] + offsets, lengths)
        return self.of_frames(self.frames[places], lengths, self.has_gaps)
