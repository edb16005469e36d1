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
TIMING_STEPS = 300_000
# Sequences consist of spells if more than this share of their steps repeat the one before.
SPELLS = 0.65


class Counter(Protocol):
    """What is counted in one kind of sample. All counts are sparse rows."""

    def __call__(self, samples: Any, half: int | None = None) -> Any: ...

    def by_period(self, samples: Any) -> Any: ...

    def timing_share(self, samples: Any) -> float: ...

    def repeat_share(self, samples: Any) -> float: ...


def chunks_of(samples: Samples) -> list[slice]:
    return weighted_chunks(samples.lengths + 16, CHUNK_STEPS)


@saved_as("description")
@dataclass(frozen=True, eq=False)
class Description:
    counter: Counter
    views: Views

    @classmethod
    def learn(cls, counter: Counter, samples: Samples) -> tuple[Self, Rows]:
        blocks = [samples[rows] for rows in chunks_of(samples)]

        def stacked(count: Any, *arguments: Any) -> Any:
            return sparse.vstack([count(block, *arguments) for block in blocks], format="csr")

        halves = [stacked(counter, half) for half in (0, 1)]
        survey = samples[: 1 + np.searchsorted(samples.bounds, TIMING_STEPS)]
        counts = Counts(halves[0] + halves[1], stacked(counter.by_period))
        views, rows = Views.learn(counts, halves, counter.timing_share(survey))
        are_timelines = views.timing_weight > 0.5 and counter.repeat_share(survey) > SPELLS
        return cls(counter, views), rows._replace(are_timelines=are_timelines)

    def __call__(self, samples: Samples) -> np.ndarray:
        whole = self.counter(samples)
        timing = self.counter.by_period(samples) if self.views.sees_timing else whole[:, :0]
        return self.views(Counts(whole, timing))
