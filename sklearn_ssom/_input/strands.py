"""The two strands of DNA: a sequence and its reverse complement."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._formats.values import saved_as
from .._kernels.counting import recode
from .._parameters import one_of
from .layout import expand_ranges
from .sequences import Sequences

STRANDS = one_of("auto", "given")
PAIRS = {"A": "T", "C": "G", "G": "C", "T": "A"}
# Unequal weights leave fewer ties.
SKEWS = {"G": 1009, "C": -1009, "T": 613, "A": -613}


def complements(alphabet: np.ndarray) -> np.ndarray:
    """The code of each symbol's complement, and last that of a missing one."""
    codes = {symbol: code for code, symbol in enumerate(alphabet.tolist())}
    partners = [codes.get(PAIRS.get(symbol), code) for symbol, code in codes.items()]
    return np.array([*partners, len(codes)], dtype=np.int32)


def flipped(sequences: Sequences, partners: np.ndarray, chosen: Any = slice(None)) -> Sequences:
    """The sequences with the chosen strings, by default all, on the other strand."""
    starts, symbols = sequences.string_starts, sequences.symbols.copy()
    firsts, stops = starts[:-1][chosen], starts[1:][chosen]
    places = expand_ranges(firsts, stops - firsts)
    mirrors = np.repeat(firsts + stops - 1, stops - firsts) - places
    symbols[places] = recode(symbols[mirrors], partners)
    return dataclasses.replace(sequences, symbols=symbols)


@saved_as("strands")
@dataclasses.dataclass(frozen=True, eq=False)
class Strands:
    """The forms in which a sample is the same: as it is given and, for DNA, reversed."""

    partners: list[np.ndarray]  # for each further form, the complement of each code

    def views(self, samples: Any) -> list[Any]:
        return [samples, *(flipped(samples, partners) for partners in self.partners)]

    def log_likelihoods(self, score: Callable[[Any], np.ndarray], samples: Any) -> np.ndarray:
        """Under models that emit each form equally often."""
        scores = list(map(score, self.views(samples)))
        return functools.reduce(np.logaddexp, scores) - np.log(len(scores))

    def likeliest(self, score: Callable[[Any], np.ndarray], samples: Any) -> Any:
        """Each sample in the form that scores highest."""
        for partners in self.partners:
            is_better = score(flipped(samples, partners)) > score(samples)
            samples = flipped(samples, partners, is_better[samples.string_owners])
        return samples


def on_one_strand(sequences: Sequences, alphabet: np.ndarray) -> Sequences:
    """Put each string on the strand that is richer in G and T, which is mostly the leading one."""
    skews = [*(SKEWS.get(symbol, 0) for symbol in alphabet), 0]
    turn = functools.partial(_turned, np.array(skews, np.int32), complements(alphabet))
    return sequences.transformed(turn)


def _turned(skews: np.ndarray, partners: np.ndarray, sequences: Sequences) -> Sequences:
    starts, filled = sequences.string_starts, np.flatnonzero(sequences.string_lengths)
    totals = np.add.reduceat(recode(sequences.symbols, skews), starts[filled], dtype=np.int64)
    for tie in np.flatnonzero(totals == 0):
        string = sequences.symbols[starts[filled[tie]] : starts[filled[tie] + 1]]
        totals[tie] = -(partners[string[::-1]].tobytes() < string.tobytes())
    return flipped(sequences, partners, filled[totals < 0])
