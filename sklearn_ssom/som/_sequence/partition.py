"""A fit's samples in random chunks, which go to the workers once."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..._input.layout import Samples
from ..._input.mapped import MappedSequences
from ..._work import Blocks, Resident, even_chunks, weighted_chunks

# Large data has at least this many chunks, of a size in symbols within these bounds.
N_CHUNKS, CHUNK_SYMBOLS = 16, (2**17, 2**20)


class Partition:
    """Each chunk is a random part of the samples that have anything to teach.

    ``n_sums`` is the size of the table that a task returns, which a chunk should outweigh.
    """

    def __init__(
        self,
        samples: Samples,
        n_nodes: int,
        n_sums: int,
        n_jobs: int | None,
        rng: np.random.Generator,
    ) -> None:
        self.samples, chosen = samples, samples.is_evidence
        order = rng.permutation(np.flatnonzero(chosen))
        costs = samples.lengths[order] + n_nodes / 2
        places = weighted_chunks(
            costs, np.clip(max(costs.sum() / N_CHUNKS, n_sums), *CHUNK_SYMBOLS)
        )
        self.rows = [order[place] for place in places]
        self.costs = np.array([costs[place].sum() for place in places])
        self.others = np.flatnonzero(~chosen)
        blocks = Blocks(samples, self.rows)
        self.chunks = Resident(
            blocks if isinstance(samples, MappedSequences) else list(blocks), n_jobs
        )

    def by_sample(self, task: Callable[[Any], np.ndarray]) -> np.ndarray:
        """The task's row for every sample, in the original order."""
        others = [self.others[place] for place in even_chunks(len(self.others), 2**10)]
        table = self.arrange(self.chunks.map(task))
        for rows in others:
            table[rows] = task(self.samples[rows])
        return table

    def arrange(self, parts: Iterable[np.ndarray]) -> np.ndarray:
        """Put the chunks' rows in the original order, with zeros for the other samples."""
        for rows, part in zip(self.rows, parts, strict=True):
            if rows is self.rows[0]:
                table = np.zeros((len(self.samples), *part.shape[1:]), part.dtype)
            table[rows] = part
        return table
