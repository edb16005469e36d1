"""Where a model's steps stand in the strings that the user passed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .layout import Layout, expand_ranges, starts_of
from .tokens import Tokens


@dataclass(frozen=True, eq=False)
class Positions(Layout):
    """The strings as given, less their padding. Alignment gaps and trailing N are no steps."""

    is_gap: np.ndarray  # per position
    places: np.ndarray  # per step: its position
    step_starts: np.ndarray  # (n_strings + 1,)

    @classmethod
    def of(
        cls, tokens: Tokens, observed: list[int], gaps: list[int], step_starts: np.ndarray
    ) -> Self:
        """From the codes that are not padding, and those of them that are gaps."""
        firsts, stops = tokens.string_starts[:-1], tokens.string_starts[1:]
        ends = np.append(0, np.flatnonzero(np.isin(tokens.codes, observed)) + 1)
        lengths = np.maximum(ends[np.searchsorted(ends, stops, side="right") - 1] - firsts, 0)
        is_gap = np.isin(tokens.codes[expand_ranges(firsts, lengths)], gaps)
        starts, others = starts_of(lengths), np.flatnonzero(~is_gap)
        steps = expand_ranges(np.searchsorted(others, starts[:-1]), np.diff(step_starts))
        return cls(starts, tokens.sample_starts, is_gap, others[steps], step_starts)

    def spread(self, values: np.ndarray, fill: float) -> np.ndarray:
        """Give each position its string's latest step's value, or else its first's, or ``fill``."""
        firsts = np.repeat(self.step_starts[:-1], self.string_lengths)
        stops = np.repeat(self.step_starts[1:], self.string_lengths)
        latest = np.searchsorted(self.places, np.arange(self.n_steps), side="right") - 1
        spread = np.full((self.n_steps, *values.shape[1:]), fill, values.dtype)
        spread[firsts < stops] = values[np.maximum(latest, firsts)[firsts < stops]]
        return spread
