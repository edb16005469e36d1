"""What a clusterer counts in numeric series: words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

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
    reach: float = 1.0  # a word also counts, less and less, for the nearest ones up to this rank

    @classmethod
    def learn(cls, recordings: Recordings) -> Self:
        """Short series would share few words, so theirs reach further."""
        return cls(Words.learn(recordings), max(1.0, N_WORDS / recordings.lengths.mean() - 1))

    @cached_property
    def _blurs(self) -> dict[int, sparse.csr_matrix]:
        """What spreads counts over near words, by the number of periods that they tell apart."""
        ranks = (
            cdist(book, book).argsort(kind="stable").argsort() for book in self.words.codebooks
        )
        blocks = [sparse.csr_matrix(np.maximum(1 - rank / self.reach, 0)) for rank in ranks]
        blur = sparse.block_diag(blocks, "csr", np.float32)
        return {
            n: sparse.kron(blur, sparse.eye(n, dtype=np.float32), "csr") for n in (1, N_PERIODS)
        }

    def _count(self, codes: np.ndarray, layout: Recordings, n_periods: int = 1) -> Any:
        counts = count_words(codes, layout.bounds, N_WORDS * n_periods)
        return counts if self.reach == 1 else counts @ self._blurs[n_periods]

    def code(self, recordings: Recordings) -> Worded:
        return Worded(self.words.codes(recordings), recordings)

    def count(self, coded: Worded, half: int | None = None) -> Any:
        codes, layout = coded
        codes = codes if half is None else np.where(periods(layout.lengths, 2) == half, codes, -1)
        return self._count(codes, layout)

    def by_period(self, coded: Worded) -> Any:
        timed = coded.codes * N_PERIODS + periods(coded.layout.lengths, N_PERIODS)
        return self._count(timed, coded.layout, N_PERIODS)

    def timing_share(self, coded: Worded) -> float:
        return TIMING_DISCOUNT * float(
            np.mean([timing_share(v, coded.layout) for v in coded.codes])
        )

    def is_continuum(self, coded: Worded, timing_weight: float) -> bool:
        return True
