"""Sequences that stay in a memory-mapped table, and are coded a few rows at a time."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._work import even_chunks, weighted_chunks
from .layout import expand_ranges, starts_of
from .sequences import Sequences
from .tokens import Tokens

BLOCK_SYMBOLS = 2**22

Coder = Callable[[Tokens], Sequences]


class MappedSequences(Sequences):
    """Has no ``symbols``. Indexing it gives ordinary ``Sequences``."""

    def __init__(self, tokens: Tokens, encode: Coder) -> None:
        table = tokens.codes.reshape(len(tokens.is_set), -1)
        read = functools.partial(_read_rows, tokens, table, encode)
        blocks = map(read, even_chunks(len(table), BLOCK_SYMBOLS // table.shape[1]))
        sizes = [(block.lengths, block.n_known, block.n_unseen) for block in blocks]
        lengths, n_known, n_unseen = map(np.concatenate, zip(*sizes, strict=True))
        vars(self).update(
            string_starts=starts_of(lengths),
            sample_starts=tokens.sample_starts,
            n_symbols=read(slice(1)).n_symbols,
            n_known=n_known,
            n_unseen=n_unseen,
            weights=np.ones(len(lengths)),
            is_set=tokens.is_set,
            read=read,
        )

    def __getitem__(self, rows: slice | np.ndarray) -> Any:
        return vars(self)["read"](rows).with_weights(self.weights[rows])

    def transformed(self, change: Callable[[Sequences], Sequences]) -> Sequences:
        changed = self.with_weights(self.weights)
        vars(changed)["read"] = functools.partial(_read_and_change, vars(self)["read"], change)
        return changed

    def symbol_counts(self) -> np.ndarray:
        places = weighted_chunks(self.lengths + 1, BLOCK_SYMBOLS)
        return np.sum([self[rows].symbol_counts() for rows in places], axis=0)

    def pieces(self, strings: np.ndarray, offsets: np.ndarray, lengths: np.ndarray) -> Any:
        owners, starts = strings, starts_of(lengths)
        symbols = np.empty(starts[-1], dtype=np.int32)
        rows = np.unique(owners)
        for block in even_chunks(len(rows), BLOCK_SYMBOLS // max(self.lengths.max(), 1)):
            part, here = self[rows[block]], np.flatnonzero(np.isin(owners, rows[block]))
            places = part.string_starts[np.searchsorted(rows[block], owners[here])] + offsets[here]
            found = part.symbols[expand_ranges(places, lengths[here])]
            symbols[expand_ranges(starts[here], lengths[here])] = found
        return Sequences.of_strings(symbols, lengths, self.n_symbols)


def _read_and_change(read: Any, change: Any, rows: slice | np.ndarray) -> Sequences:
    return change(read(rows))


def _read_rows(
    tokens: Tokens, table: np.ndarray, encode: Coder, rows: slice | np.ndarray
) -> Sequences:
    block = table[rows]
    starts = np.arange(len(block) + 1)
    return encode(
        dataclasses.replace(
            tokens,
            codes=block.ravel(),
            string_starts=starts * table.shape[1],
            sample_starts=starts,
            is_set=tokens.is_set[rows],
        )
    )
