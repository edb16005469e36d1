"""The fitted attributes of one HMM or a stack of them, and their table form."""

import numpy as np

from .._input.reader import SequenceReader
from ._tables import join, split


class HMMParameters(SequenceReader):
    """Mixin that keeps parameters under hmmlearn's names."""

    startprob_: np.ndarray
    transmat_: np.ndarray
    endprob_: np.ndarray | None
    emissionprob_: np.ndarray

    def _store_table(self, table: np.ndarray, final_state: bool) -> None:
        start, transitions, end, emissions = (np.array(part, order="C") for part in split(table))
        self.startprob_, self.transmat_, self.emissionprob_ = start, transitions, emissions
        self.endprob_ = end if final_state else None

    def _table(self) -> np.ndarray:
        """The parameters as they stand now; users may have changed them."""
        parts = self.startprob_, self.transmat_, self.endprob_, self.emissionprob_
        table = join(*parts)
        if not 0 <= table.min() <= table.max() <= 1 + 1e-6:
            raise ValueError("The model's parameters must all be probabilities, from 0 to 1.")
        return table
