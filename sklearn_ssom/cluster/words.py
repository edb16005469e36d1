"""What a clusterer counts in numeric series: words."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._formats.values import saved_as
from .._input.recordings import Recordings
from ..preprocessing._words import N_WORDS, Words, count_words
from .timing import N_PERIODS, periods, timing_share

# Nearly every recorded shape has some timing, so words need more of it than symbols to count.
TIMING_DISCOUNT = 0.5


class Worded(NamedTuple):
    codes: np.ndarray
    layout: Recordings


@saved_as("word counts")
@dataclass(frozen=True, eq=False)
class WordCounts:
    words: Words

    def code(self, recordings: Recordings) -> Worded:
        return Worded(self.words.codes(recordings), recordings)

    def count(self, coded: Worded, half: int | None = None) -> Any:
        codes, layout = coded
        codes = codes if half is None else np.where(periods(layout.lengths, 2) == half, codes, -1)
        return count_words(codes, layout.bounds)

    def by_period(self, coded: Worded) -> Any:
        timed = coded.codes * N_PERIODS + periods(coded.layout.lengths, N_PERIODS)
        return count_words(timed, coded.layout.bounds, N_WORDS * N_PERIODS)

    def timing_share(self, coded: Worded) -> float:
        return TIMING_DISCOUNT * float(
            np.mean([timing_share(v, coded.layout) for v in coded.codes])
        )

    def is_continuum(self, coded: Worded, timing_weight: float) -> bool:
        return True
