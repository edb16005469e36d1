"""The boundary at which sequence estimators take their input."""

from collections.abc import Hashable
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._parameters import Rule, one_of
from .alphabet import (
    as_alphabet,
    count_bases,
    looks_like_nucleotides,
    observed_symbols,
    sort_symbols,
)
from .ambiguity import refuse_ambiguous
from .encoder import Encoder
from .sequences import Sequences
from .tables import ENOUGH_TOKENS
from .tokens import Tokens, tokenize


def _is_symbol_list(value: Any) -> bool:
    listed = isinstance(value, list | tuple | range | set | frozenset) or np.ndim(value) == 1
    return listed and all(isinstance(symbol, Hashable) for symbol in value)


SEQUENCE_RULES = {
    "alphabet": one_of("auto", "as-is") | Rule("a list of symbols", _is_symbol_list),
    "missing_values": Rule("a symbol", lambda value: isinstance(value, Hashable))
    | Rule("a list of symbols", _is_symbol_list),
}


class SequenceReader:
    """Mixin for estimators with the parameters ``alphabet`` and ``missing_values``."""

    alphabet: Any
    missing_values: Any
    alphabet_: np.ndarray
    is_nucleotide_: bool
    channels_: tuple[Any, ...]
    # Whether the estimator only ever indexes its samples, so that a memory map can stay on disk.
    _reads_in_blocks: ClassVar[bool] = False
    _takes_channels: ClassVar[bool] = True

    @property
    def encoder_(self) -> Encoder:
        """How the fitted estimator reads its input."""
        return Encoder(self.alphabet_, self.is_nucleotide_, self.missing_values, self.channels_)

    @encoder_.setter
    def encoder_(self, encoder: Encoder) -> None:
        self.alphabet_, self.is_nucleotide_ = encoder.alphabet, encoder.is_nucleotide
        self.missing_values, self.channels_ = encoder.missing_values, encoder.channels

    def _read_training(self, X: Any) -> Sequences:
        """Learn ``alphabet_`` from ``X``, and return ``X`` coded in it."""
        tokens = tokenize(X)
        symbols = observed_symbols(tokens, self.missing_values)
        if tokens.channels and not self._takes_channels:
            raise ValueError(
                f"The samples of X have {len(tokens.channels)} channels, and "
                f"{type(self).__name__} takes one; select a column of each."
            )
        self.channels_ = tokens.channels
        may_be_dna = self._is_guessing() and not tokens.channels
        self.is_nucleotide_ = may_be_dna and looks_like_nucleotides(tokens, symbols)
        if not symbols:
            raise ValueError("X holds no observed symbol: every sample is empty or all missing.")
        if self._is_guessing():
            refuse_ambiguous(tokens, symbols, self.is_nucleotide_)
        if tokens.table_width is not None:
            self.n_features_in_ = tokens.table_width
        known = [] if isinstance(self.alphabet, str) else self.alphabet
        known = sort_symbols(known) if isinstance(known, set | frozenset) else known
        return self._encode_training(tokens, known)

    def _read_more_training(self, X: Any) -> Sequences:
        """Code a later batch, whose new symbols join the end of ``alphabet_``."""
        tokens = tokenize(X)
        symbols = observed_symbols(tokens, self.missing_values)
        if self.is_nucleotide_:
            _, n_bases, n_telling = count_bases(tokens, symbols)
            if n_telling > 2 * n_bases + ENOUGH_TOKENS:
                raise ValueError(
                    "The first batch was read as nucleotides, but most symbols of this one are "
                    'not bases. Start again with alphabet="as-is".'
                )
        # A first batch may be too small to show all four bases.
        elif self._is_guessing() and set(self.alphabet_) <= set("ACGT"):
            self.is_nucleotide_ = looks_like_nucleotides(tokens, symbols)
        return self._encode_training(tokens, self.alphabet_)

    def _is_guessing(self) -> bool:
        return isinstance(self.alphabet, str) and self.alphabet == "auto"

    def _read(self, X: Any) -> Sequences:
        return self.encoder_.read(X, self._reads_in_blocks)

    def _read_fitted(self, X: Any) -> Sequences:
        check_is_fitted(self)
        return self._read(X)

    def _declare_alphabet(self, symbols: np.ndarray, channels: tuple[Any, ...] = ()) -> None:
        """Read input in a given alphabet, with no training. The four bases are nucleotides."""
        self.alphabet_, self.is_nucleotide_ = symbols, set(symbols) == set("ACGT")
        self.channels_ = channels
        self.alphabet = "auto" if self.is_nucleotide_ else symbols.tolist()

    def _encode_training(self, tokens: Tokens, known: Any) -> Sequences:
        reader = Encoder(known, self.is_nucleotide_, self.missing_values, self.channels_)
        symbols, gaps = reader.symbols(tokens)
        new = set(symbols.values()).difference(known)
        if new and not isinstance(self.alphabet, str):
            code = next(code for code, symbol in symbols.items() if symbol in new)
            raise ValueError(
                f"X[{tokens.first_sample_with(code)}] holds {symbols[code]!r}, which is not in "
                "alphabet; add it there, or to missing_values."
            )
        added = sort_symbols(new)
        if self.channels_:  # so that the alphabet alone tells the order of the channels
            added.sort(key=lambda pair: self.channels_.index(pair[0]))
        self.alphabet_ = as_alphabet([*known, *added])
        for name in (c for c in self.channels_ if all(pair[0] != c for pair in self.alphabet_)):
            raise ValueError(f"Channel {name!r} of X holds no observed symbol; drop it.")
        return self.encoder_.encode(tokens, symbols, gaps, self._reads_in_blocks)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        if tags.transformer_tags is not None:
            tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


def learn_encoder(X: Any, alphabet: Any, missing_values: Any) -> tuple[Encoder, Sequences, Any]:
    """How to read ``X``, ``X`` itself to be read in blocks, and what is recorded of its columns."""
    reader = _BlockReader()
    reader.alphabet, reader.missing_values = alphabet, missing_values
    sequences = reader._read_training(X)
    seen = {name: value for name, value in vars(reader).items() if name.endswith("_in_")}
    return reader.encoder_, sequences, seen


class _BlockReader(SequenceReader):
    _reads_in_blocks = True
