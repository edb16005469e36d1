"""A fitted way of reading symbols: the value that sequence estimators hand each other."""

import dataclasses
import functools
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._formats.values import saved_as
from .alphabet import encode, fold_nucleotides, observed_symbols, sort_symbols
from .mapped import BLOCK_SYMBOLS, MappedSequences
from .positions import Positions
from .sequences import Sequences
from .tables import ENOUGH_TOKENS
from .tokens import Tokens, tokenize


@saved_as("encoder")
@dataclass(frozen=True, eq=False)
class Encoder:
    """With several channels, a symbol is a pair: its channel's name, and its value."""

    alphabet: np.ndarray
    is_nucleotide: bool
    missing_values: Any
    channels: tuple[Any, ...]  # their names; one channel has none

    @property
    def symbol_channels(self) -> np.ndarray:
        """The channel of each symbol."""
        if not self.channels:
            return np.zeros(len(self.alphabet), dtype=np.int64)
        return np.array([self.channels.index(name) for name, _ in self.alphabet])

    @property
    def symbol_names(self) -> list[str]:
        return [f"{s[0]}={s[1]}" if self.channels else str(s) for s in self.alphabet]

    @property
    def glue(self) -> str:
        """What stands between symbols that are written in a row."""
        names = self.symbol_names
        if all(len(name) == 1 for name in names):
            return ""
        return " > " if any(" " in name for name in names) else " "

    def read(self, X: Any, in_blocks: bool = False) -> Sequences:
        """Code ``X``. A caller that only indexes the result can leave a memory map on disk."""
        tokens = tokenize(X)
        symbols, gaps = self.symbols(tokens)
        sequences = self.encode(tokens, symbols, gaps, in_blocks)
        if (
            len(sequences) >= ENOUGH_TOKENS
            and sequences.n_unseen.sum() > 9 * sequences.n_known.sum()
        ):
            known = self.alphabet.tolist()
            unseen = sort_symbols(set(symbols.values()).difference(known))[0]
            warnings.warn(
                f"Nearly all symbols of X are new to the model, such as {unseen!r:.40}, so its "
                f"answers mean little. It knows {known[:5]}; check the case, type and columns.",
                stacklevel=2,
            )
        return sequences

    def symbols(self, tokens: Tokens) -> tuple[dict[int, Any], list[int]]:
        """The symbol of each observed code, and the codes of alignment gaps."""
        symbols = observed_symbols(tokens, self.missing_values)
        names, given = self.channels, tokens.channels
        if len(names) != len(given) and symbols:
            raise ValueError(
                f"The samples of X have {len(given) or 1} channel(s), and the model has "
                f"{len(names) or 1}. Give each sample as an array or frame of steps by channels."
            )
        if not given:
            return fold_nucleotides(symbols) if self.is_nucleotide else (symbols, [])
        unnamed = tuple(range(len(names)))
        if names != given and unnamed not in (names, given):
            raise ValueError(
                f"The samples of X have the channels {list(given)}, but {list(names)} are "
                "expected; select those columns, in that order."
            )
        return {code: (names[tokens.value_channels[code]], s) for code, s in symbols.items()}, []

    def encode(
        self, tokens: Tokens, symbols: dict[int, Any], gaps: list[int], in_blocks: bool
    ) -> Sequences:
        coder = functools.partial(encode, symbols=symbols, gaps=gaps, alphabet=self.alphabet)
        if in_blocks and tokens.is_mapped and len(tokens.codes) > BLOCK_SYMBOLS:
            return MappedSequences(tokens, coder)
        sequences = coder(tokens)
        if not self.is_nucleotide or sequences.n_steps == len(tokens.codes):
            return sequences
        observed = list(observed_symbols(tokens, self.missing_values))
        given = dataclasses.replace(tokens, texts=[])
        locate = functools.partial(Positions.of, given, observed, gaps, sequences.string_starts)
        return dataclasses.replace(sequences, locate=locate)
