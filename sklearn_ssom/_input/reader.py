"""The boundary at which sequence estimators take their input."""

from collections.abc import Hashable
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._parameters import Rule, one_of
from .encoder import Encoder
from .learning import extend_encoder, learn_encoder
from .sequences import Sequences
from .tokens import tokenize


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
        if tokens.channels and not self._takes_channels:
            raise ValueError(
                f"The samples of X have {len(tokens.channels)} channels, and "
                f"{type(self).__name__} takes one; select a column of each."
            )
        self.encoder_, sequences = learn_encoder(
            tokens, self.alphabet, self.missing_values, self._reads_in_blocks
        )
        if tokens.table_width is not None:
            self.n_features_in_ = tokens.table_width
        return sequences

    def _read_more_training(self, X: Any) -> Sequences:
        """Code a later batch, whose new symbols join the end of ``alphabet_``."""
        self.encoder_, sequences = extend_encoder(
            self.encoder_, tokenize(X), self.alphabet, self._reads_in_blocks
        )
        return sequences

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        if tags.transformer_tags is not None:
            tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
