"""The shapes of input that ``alphabet="auto"`` will not take in silence."""

import datetime
import warnings
from typing import Any

import numpy as np

from .._work import even_chunks
from .tokens import Tokens

# Fewer tokens than this are often all different by chance.
ENOUGH_TOKENS = 20
NEARLY_ALL = 0.9
PADDING = frozenset([0, -1, *" -._*\0", "pad", "<pad>", "[pad]"])
AS_IS = 'If these really are the symbols, pass alphabet="as-is".'


def refuse_ambiguous(tokens: Tokens, symbols: dict[int, Any]) -> None:
    """Check the tokens, whose observed codes are given with their symbols."""
    _refuse_times(tokens, symbols)
    _refuse_printed_lists(tokens, symbols)
    _refuse_sequences_as_tokens(tokens, symbols)
    _warn_of_two_cases(tokens, symbols)
    if tokens.table_width == 1 and len(tokens.codes) >= ENOUGH_TOKENS:
        warnings.warn(
            "X has one column, so each of its rows is a sequence of one symbol. For one long "
            "sequence pass [X.ravel()], and for several, a list of them; there is no lengths.",
            stacklevel=2,
        )
    lengths = np.diff(tokens.string_starts)
    if lengths.min() == lengths.max() > 1:
        table = tokens.codes.reshape(len(lengths), -1)
        _refuse_identifier_column(tokens, table, symbols)
        for code, symbol in symbols.items():
            if (symbol.lower() if isinstance(symbol, str) else symbol) in PADDING:
                _refuse_padding(tokens, table, code, symbol)


def _refuse_times(tokens: Tokens, symbols: dict[int, Any]) -> None:
    for code, symbol in symbols.items():
        if isinstance(symbol, datetime.date):
            raise ValueError(
                f"X[{tokens.first_sample_with(code)}] holds the time {symbol}. Turn an event log "
                'into sequences first: log.sort_values("time").groupby("user")["event"].agg(list). '
                + AS_IS
            )


def _refuse_printed_lists(tokens: Tokens, symbols: dict[int, Any]) -> None:
    codes = {symbol: code for code, symbol in symbols.items()}
    if not {"[", "]", ","} <= codes.keys():
        return
    starts = np.unique(tokens.string_starts)
    opens, closes = (
        tokens.codes[starts[:-1]] == codes["["],
        tokens.codes[starts[1:] - 1] == codes["]"],
    )
    if (opens & closes).all() and tokens.counts[codes["["]] == len(opens):
        raise ValueError(
            "The samples of X look like lists that were saved as text, as in a CSV file. Read "
            f"them back with ast.literal_eval. {AS_IS}"
        )


def _warn_of_two_cases(tokens: Tokens, symbols: dict[int, Any]) -> None:
    """Some samples in capitals and the rest in lower case would be told apart by that alone."""
    letters = {symbol for symbol in symbols.values() if isinstance(symbol, str)}
    paired = {s for s in letters if s.swapcase() != s and s.swapcase() in letters}
    if len(paired) < max(8, 0.8 * len(letters)):
        return
    signs = np.zeros(len(tokens.values), dtype=np.int8)
    signs[list(symbols)] = [(s in paired) and (1 if s.isupper() else -1) for s in symbols.values()]
    cases, starts = signs[tokens.codes], np.unique(tokens.string_starts)[:-1]
    if (np.maximum.reduceat(cases, starts) * np.minimum.reduceat(cases, starts) >= 0).all():
        warnings.warn(
            "Some samples of X are in capitals and others in lower case, which are different "
            f"symbols. Fold them to one case. {AS_IS}",
            stacklevel=2,
        )


def _refuse_sequences_as_tokens(tokens: Tokens, symbols: dict[int, Any]) -> None:
    words = {code: symbol for code, symbol in symbols.items() if isinstance(symbol, str)}
    lengths = np.array([len(word) for word in words.values()])
    if not words or lengths.max() == 1:
        return
    counts = tokens.counts[list(words)]
    n_tokens = tokens.counts[list(symbols)].sum()
    mostly_once = (counts == 1).sum() >= NEARLY_ALL * n_tokens and n_tokens >= ENOUGH_TOKENS
    # A sequence column beside a column of labels or ids makes up nearly all of the text.
    long_once = lengths[(counts == 1) & (lengths >= 30)].sum() >= 0.8 * (lengths @ counts)
    letters = set().union(*words.values())
    few_letters = len(letters) <= 6 and len(words) > len(letters) and len(set(lengths)) >= 3
    if mostly_once or long_once or few_letters:
        code = list(words)[lengths.argmax()]
        raise ValueError(
            f"The tokens of X look like whole sequences or ids, such as {words[code][:40]!r} in "
            f"X[{tokens.first_sample_with(code)}]. Select only the column of sequences, or wrap "
            f"each set of sequences in SequenceSet. {AS_IS}"
        )


def _refuse_identifier_column(tokens: Tokens, table: np.ndarray, symbols: dict[int, Any]) -> None:
    once = np.zeros(len(tokens.values), dtype=bool)
    once[list(symbols)] = tokens.counts[list(symbols)] == 1
    if len(table) < ENOUGH_TOKENS or once.sum() < len(table) / 2:
        return
    shares = once[table].mean(axis=0)
    column = int(shares.argmax())
    distinct = len(np.unique(table[:, column])) == len(table)
    if distinct and shares[column] >= 0.5 and shares.min() < 0.1:
        raise ValueError(
            f"Column {column} of X differs in every row, so it looks like ids or whole sequences, "
            f"not symbols. Drop the id column, or select only the column of sequences. {AS_IS}"
        )


def _refuse_padding(tokens: Tokens, table: np.ndarray, code: int, symbol: Any) -> None:
    for side, rows in {"end": table, "start": table[:, ::-1]}.items():
        padded = rows[:, -1] == code
        if padded.sum() < max(2, 0.1 * len(table)):
            continue
        # A symbol that also stands elsewhere usually shows it in the first rows.
        first = rows[: 1 + 2**12 // rows.shape[1]] == code
        if (first[:, 1:] < first[:, :-1]).any():
            continue
        blocks = even_chunks(len(rows), 2**22 // rows.shape[1])
        # How many times the code stands at the end of each row.
        runs = np.concatenate(
            [np.logical_and.accumulate(rows[b, ::-1] == code, axis=1).sum(axis=1) for b in blocks]
        )
        only_at_end = runs.sum() == tokens.counts[code]
        # The same run in every row is a marker, not padding.
        if only_at_end and not (padded.all() and runs.min() == runs.max()):
            raise ValueError(
                f"{symbol!r} occurs only in runs at the {side} of rows, first in "
                f"X[{tokens.first_sample_with(code)}], so it looks like padding. If it is, pass "
                f"missing_values={symbol!r}. {AS_IS}"
            )
