"""What a table of sequences may hold besides steps: ids, other variables and padding."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from .._work import even_chunks
from .tokens import Tokens

# Fewer tokens than this are often all different by chance.
ENOUGH_TOKENS = 20
# The first rows, up to this many cells, stand for the table.
EXCERPT_CELLS = 2**15
# Sequences are seldom this short, and channels often this few.
FEW_COLUMNS = 3
# Covariates come first, and channels are seldom more than this.
MAX_SUSPECTS = 32
PADDING = frozenset([0, -1, *" -._*\0", "0", "-1", "pad", "<pad>", "[pad]"])
AS_IS = 'If X is meant as it stands, pass alphabet="as-is".'


class Padding(NamedTuple):
    symbol: Any
    side: str


def check_table(tokens: Tokens, symbols: dict[int, Any]) -> None:
    """Where all sequences have one length, each column must be a step."""
    table = _as_table(tokens)
    if table is None:
        return
    if not tokens.texts:
        _refuse_identifier_column(tokens, table, symbols)
    if tokens.table_width:
        _check_columns_are_steps(tokens, table, symbols)
        _warn_of_header_row(tokens, table)
    refuse_padding(padding_of(tokens, symbols))


def _as_table(tokens: Tokens) -> np.ndarray | None:
    lengths = np.diff(tokens.string_starts)
    return tokens.codes.reshape(len(lengths), -1) if lengths.min() == lengths.max() > 1 else None


def _refuse_identifier_column(tokens: Tokens, table: np.ndarray, symbols: dict[int, Any]) -> None:
    once = np.zeros(len(tokens.values), dtype=bool)
    once[list(symbols)] = tokens.counts[list(symbols)] == 1
    if once.sum() < max(2, len(table) / 2):
        return
    shares = once[table].mean(axis=0)
    column = int(shares.argmax())
    sizes = np.array([len(value) if isinstance(value, str) else 1 for value in tokens.values])
    text = sizes[table].mean(axis=0)
    are_sequences = text[column] >= max(30, 0.8 * text.sum())
    are_ids = len(np.unique(table[:, column])) == len(table) >= ENOUGH_TOKENS and shares.min() < 0.1
    if shares[column] >= 0.5 and (are_ids or are_sequences):
        raise ValueError(
            f"The values in column {_named(column, tokens.column_names)} of X do not recur, so "
            "they look like ids or whole sequences. Select only the column of sequences, or drop "
            f"the id column. {AS_IS}"
        )


def _warn_of_header_row(tokens: Tokens, table: np.ndarray) -> None:
    """A header that was read as a row brings most of the symbols that occur only once."""
    if len(table) < ENOUGH_TOKENS or (tokens.counts == 1).sum() >= 2 * table.shape[1]:
        return
    for row in np.flatnonzero((tokens.counts[table[:3]] == 1).all(axis=1))[:1]:
        warnings.warn(
            f"No token of X[{row}], such as {tokens.values[table[row, 0]]!r:.40}, occurs again, so "
            f"it looks like a header. Drop that row, or read the file from it on. {AS_IS}",
            stacklevel=2,
        )


def _named(column: int, names: tuple[str, ...]) -> str:
    return repr(names[column] if names else column)


def _check_columns_are_steps(tokens: Tokens, table: np.ndarray, symbols: dict[int, Any]) -> None:
    """Steps draw on one alphabet, and their names mostly count. Other variables do neither."""
    if len(table) < ENOUGH_TOKENS:
        return
    problem = (
        "yet each row is read as a sequence with a step in each column. If X is one sample of "
        "steps by channels, pass [X]; if it is an event log, use preprocessing.sequences_from_log; "
        f"otherwise drop any column that is not a step. {AS_IS}"
    )
    is_apart, names = _has_own_alphabet(tokens, table, symbols), tokens.column_names
    if is_apart.all():
        raise ValueError(f"The columns of X share no symbol, {problem}")
    if is_apart.any():
        column = _named(int(is_apart.argmax()), names)
        warnings.warn(f"Column {column} of X has symbols of its own, {problem}", stacklevel=2)
    elif names and not any(map(str.isdigit, "".join(names))):
        rows = table[: 2 + EXCERPT_CELLS // table.shape[1]]
        down, across = (rows[1:] == rows[:-1]).mean(), (rows[:, 1:] == rows[:, :-1]).mean()
        if len(names) <= FEW_COLUMNS or down > across + 0.1:
            warnings.warn(
                f"The columns of X, {names!r:.60}, look like variables, {problem}", stacklevel=2
            )


def _has_own_alphabet(tokens: Tokens, table: np.ndarray, symbols: dict[int, Any]) -> np.ndarray:
    """Whether each column has symbols that the steps lack."""
    is_apart = np.zeros(table.shape[1], dtype=bool)
    # Such a column has no symbol that outnumbers the rows, which clears most tables at once.
    is_common = np.zeros(len(tokens.values), dtype=bool)
    is_common[list(symbols)] = tokens.counts[list(symbols)] > len(table)
    head = table[:: 1 + len(table) * MAX_SUSPECTS // EXCERPT_CELLS]
    suspects = np.flatnonzero(~is_common[table[:3]].any(axis=0))
    for column in suspects[:MAX_SUSPECTS]:
        own = [code for code in set(head[:, column].tolist()) if code in symbols]
        # A constant column is a marker, and symbols that hardly recur are apart by chance.
        if 1 < len(own) <= len(head) / 4:
            is_apart[column] = np.isin(table[:, column], own).sum() == tokens.counts[own].sum()
    # Covariates may also share their symbols, as yes and no, in a block before the steps.
    firsts = list(set(head[:, 0].tolist()).intersection(symbols))
    if len(firsts) == 2 and not np.isin(head[:, -1], firsts).any():
        block = np.isin(head, firsts).all(axis=0).argmin()
        is_apart[:block] |= np.isin(table[:, :block], firsts).sum() == tokens.counts[firsts].sum()
    return is_apart


def refuse_padding(padding: Padding | None) -> None:
    if padding:
        raise ValueError(
            f"{padding.symbol!r} occurs only in runs at the {padding.side} of the samples of X, "
            f"which can mean two things. If it is padding, pass missing_values={padding.symbol!r}; "
            'if it is a state, pass alphabet="as-is".'
        )


def padding_of(tokens: Tokens, symbols: dict[int, Any]) -> Padding | None:
    """A usual filler that stands only in runs at one side of sequences of one length."""
    table = _as_table(tokens)
    if table is None or len(symbols) < 3:  # less its padding, a binary table would say nothing
        return None
    for code, symbol in symbols.items():
        if (symbol.lower() if isinstance(symbol, str) else symbol) not in PADDING:
            continue
        if _only_ends_rows(table, code, tokens.counts[code]):
            return Padding(symbol, "end")
        if _only_ends_rows(table[:, ::-1], code, tokens.counts[code]) and not (
            symbol in (0, "0") and _is_first_state(table, code)
        ):
            return Padding(symbol, "start")
    return None


def _only_ends_rows(rows: np.ndarray, code: int, count: int) -> bool:
    padded = rows[:, -1] == code
    if padded.sum() < max(2, 0.1 * len(rows)):
        return False
    # A symbol that also stands elsewhere usually shows it in the first rows.
    first = rows[: 1 + 2**12 // rows.shape[1]] == code
    if (first[:, 1:] < first[:, :-1]).any():
        return False
    blocks = even_chunks(len(rows), 2**22 // rows.shape[1])
    runs = np.concatenate(
        [np.logical_and.accumulate(rows[b, ::-1] == code, axis=1).sum(axis=1) for b in blocks]
    )
    # The same run in every row is a marker, not padding.
    return runs.sum() == count and not (padded.all() and runs.min() == runs.max())


def _is_first_state(table: np.ndarray, code: int) -> bool:
    """Whether a leading run is a spell like the others, as in a life course.

    The other states must last, and either a row never leaves this one, which padding would not
    fill, or the others too are left for good.
    """
    rows = table[: 1 + EXCERPT_CELLS // table.shape[1]]
    is_other, moves = rows[:, :-1] != code, rows[:, 1:] != rows[:, :-1]
    if 2 * (moves & is_other).sum() >= is_other.sum():
        return False
    n_new = np.count_nonzero(np.diff(np.sort(rows, axis=1), axis=1))
    return bool((rows[:, -1] == code).any() or n_new >= 0.98 * moves.sum())
