"""How a clusterer reads samples, and turns them into the rows that it lays out."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse

from .._formats.values import saved_as
from .._input.layout import Samples
from .._work import weighted_chunks
from .views import Counts, Rows, Views

CHUNK_STEPS = 2**18


class FeatureCounter(Protocol):
    """What is counted in one kind of sample. All counts are sparse rows."""

    def code(self, samples: Any) -> Any:
        """The samples in the form that the other methods take."""

    def count(self, coded: Any, half: int | None = None) -> Any: ...

    def by_period(self, coded: Any) -> Any: ...

    def timing_share(self, coded: Any) -> float: ...

    def is_continuum(self, coded: Any, timing_weight: float) -> bool:
        """Whether such samples shade into each other, so that groups should be compact."""


def chunks_of(samples: Samples) -> list[slice]:
    return weighted_chunks(samples.lengths + 16, CHUNK_STEPS)


@saved_as("description")
@dataclass(frozen=True, eq=False)
class Description:
    counter: FeatureCounter
    views: Views

    @classmethod
    def learn(cls, counter: FeatureCounter, samples: Samples) -> tuple[Self, Rows]:
        blocks = [counter.code(samples[rows]) for rows in chunks_of(samples)]

        def stacked(count: Any, *arguments: Any) -> Any:
            return sparse.vstack([count(block, *arguments) for block in blocks], format="csr")

        halves = [stacked(counter.count, half) for half in (0, 1)]
        counts = Counts(halves[0] + halves[1], stacked(counter.by_period))
        views, rows = Views.learn(counts, halves, counter.timing_share(blocks[0]))
        is_continuum = counter.is_continuum(blocks[0], views.timing_weight)
        return cls(counter, views), rows._replace(is_continuum=is_continuum)

    def __call__(self, samples: Samples) -> np.ndarray:
        whole = self.counter.count(coded := self.counter.code(samples))
        timing = self.counter.by_period(coded) if self.views.sees_timing else whole[:, :0]
        return self.views(Counts(whole, timing))
