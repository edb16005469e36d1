"""The input that ``alphabet="auto"`` will not take in silence: a function for each principle."""

import datetime
import itertools
import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from .alphabet import AMBIGUITY_CODES, NEARLY_ALL, are_strays, foreign_letters
from .tables import AS_IS, ENOUGH_TOKENS, check_table, padding_of, refuse_padding
from .tokens import Tokens

Symbols = dict[int, Any]  # the symbol of each observed code

# Even plain prose of this many characters has more words than this share that occur once.
EXCERPT, PROSE_ONCE = 30_000, 0.05
# In an open vocabulary, such as of commands, a few words differ by case alone and mean to.
CLOSED_VOCABULARY = 100
# Other marks, such as the dots of a host name or the bonds of a molecule, seldom join words.
WORD_SEPARATOR = re.compile(r"[-\s,;:|/_+>→]+|\s*=>\s*")
FASTA_NAME = re.compile(r"\.(fa|fas|fasta|fna|faa|fq|fastq)(\.gz)?$", re.IGNORECASE)
TIMESTAMP = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T]\d\d?:\d\d")


def refuse_ambiguous(tokens: Tokens, symbols: Symbols, is_nucleotide: bool) -> None:
    """Refuse what is probably not meant as it would be read, and warn of what may not be."""
    if tokens.channels:
        _check_channels(tokens, symbols)
        return
    _check_samples_are_sequences(tokens, symbols)
    _check_no_fasta_headers(tokens.texts)
    _check_no_file_names(tokens.texts)
    if is_nucleotide:
        _check_bases_or_states(tokens, symbols)
        return
    _check_no_times(tokens, symbols)
    _check_letters_are_symbols(tokens.texts, symbols)
    _check_tokens_recur(tokens, symbols)
    _check_one_spelling(tokens, symbols)
    check_table(tokens, symbols)
    _check_one_case(tokens, symbols)


def _warn(message: str) -> None:
    warnings.warn(f"{message} {AS_IS}", stacklevel=2)


def _check_channels(tokens: Tokens, symbols: Symbols) -> None:
    n_channels, longest = len(tokens.channels), np.diff(tokens.string_starts).max()
    if n_channels > longest:
        _warn(
            f"The samples of X have more channels ({n_channels}) than steps ({longest}). A 2-D "
            "sample is steps by channels: transpose it, or wrap its rows in a SequenceSet."
        )
    paddings = []
    for index, name in enumerate(tokens.channels):
        channel = tokens.channel(index)
        own = {code: s for code, s in symbols.items() if tokens.value_channels[code] == index}
        _check_no_times(channel, own)
        counts = channel.counts[list(own)]
        if counts.sum() >= ENOUGH_TOKENS and (counts == 1).sum() >= NEARLY_ALL * counts.sum():
            raise ValueError(
                f"The values of channel {name!r} of X do not recur, so they look like ids or "
                f"times. Drop that column. {AS_IS}"
            )
        _check_one_spelling(channel, own)
        paddings.append(padding_of(channel, own))
    # One channel may well end in a state of its own; padding fills them all.
    if len(set(paddings)) == 1:
        refuse_padding(paddings[0])


def _check_samples_are_sequences(tokens: Tokens, symbols: Symbols) -> None:
    """Each item of X is a whole sequence, not a step of one."""
    n_samples, cure = len(tokens.is_set), "For one long sequence pass"
    is_flat = len(tokens.codes) <= n_samples and np.diff(tokens.string_starts).max() == 1
    if is_flat and tokens.texts and n_samples >= min(ENOUGH_TOKENS, 2 * len(symbols) + 1):
        raise ValueError(
            f"Each of the {n_samples:,} samples of X is a single letter. {cure} [X]. {AS_IS}"
        )
    if n_samples < ENOUGH_TOKENS:
        return
    if is_flat:
        _warn(
            f"Each sample of X is a sequence of one symbol, as in a table of one column. {cure} "
            "[np.ravel(X)], and for several, a list of them; there is no lengths."
        )
    elif tokens.is_timed and (tokens.column_names or 0 < 2 * len(set(tokens.texts)) < n_samples):
        _warn(f"X has a time index, but each of its rows is read as a sample. {cure} [X].")


def _check_no_fasta_headers(texts: list[str]) -> None:
    if re.match(r">\w.*\n+[A-Za-z*.-]{10,}\s*$", "\n".join(t[:500] for t in texts[:2]), re.M):
        raise ValueError(
            f"X[0] starts with {texts[0][:40]!r}, which looks like a FASTA header. Parse the file "
            f'first, as with list(Bio.SeqIO.parse(file, "fasta")). {AS_IS}'
        )


def _check_no_file_names(texts: list[str]) -> None:
    if texts and all(FASTA_NAME.search(text[-12:]) for text in texts):
        raise ValueError(
            f"X holds names of files, such as {texts[0][-60:]!r}. Parse them first, as with "
            f'list(Bio.SeqIO.parse(file, "fasta")). {AS_IS}'
        )


def _check_no_times(tokens: Tokens, symbols: Symbols) -> None:
    for code, symbol in symbols.items():
        is_stamp = isinstance(symbol, str) and TIMESTAMP.match(symbol)
        if is_stamp or isinstance(symbol, datetime.date | datetime.time):
            raise ValueError(
                f"X[{tokens.first_sample_with(code)}] holds the time {symbol}. Drop the column of "
                "times, or turn an event log into sequences with "
                f"preprocessing.sequences_from_log. {AS_IS}"
            )


def _check_letters_are_symbols(texts: list[str], symbols: Symbols) -> None:
    """A string is read letter by letter, so it must not be a list of states written out."""
    if not texts or all(letter.isalnum() for letter in symbols.values()):
        return
    whole = [text for text in texts[:ENOUGH_TOKENS] if text]
    has_commas, has_spaces = "," in symbols.values(), " " in symbols.values()
    if (has_commas or has_spaces) and whole and all(re.fullmatch(r"\[[^[]*]", t) for t in whole):
        cure = "ast.literal_eval" if has_commas else 'text.strip("[]").split()'
        raise ValueError(
            "The samples of X look like lists that were saved as text, as in a CSV file. Read "
            f"them back with {cure}. {AS_IS}"
        )
    excerpt = _excerpt(texts)
    marks = Counter(re.findall(r"[\W_]+", "x".join(excerpt)[: EXCERPT // 30]))
    splits = {mark: _states_between(excerpt, mark) for mark, _ in marks.most_common(4)}
    found = [mark for mark, states in splits.items() if states]
    if not found:
        return
    mark = min(found, key=lambda mark: len(splits[mark]))
    message = (
        f"The samples of X look like states joined by {mark!r}, such as {splits[mark][0]!r:.40}, "
        f"but a string is read letter by letter. Split them: [text.split({mark!r}) for text in X]."
    )
    if mark != " " or all(map(_is_number, splits[mark])):
        raise ValueError(f"{message} {AS_IS}")
    _warn(message)  # it may still be prose of few words


def _excerpt(texts: list[str]) -> list[str]:
    """The first texts, each once, since copies of a sentence do not make its words recur."""
    excerpt: dict[str, str] = {}
    room = EXCERPT
    for text in itertools.islice(texts, EXCERPT // 10):
        if text not in excerpt:
            excerpt[text] = text[:room].strip()
            if (room := room - len(text)) <= 0:
                break
    return list(excerpt.values())


def _is_number(text: str) -> bool:
    return re.fullmatch(r"-?\d+(\.\d+)?", text) is not None


def _states_between(texts: list[str], mark: str) -> list[str]:
    """The parts that a mark separates, commonest first, if they look like states."""
    rows = [text.removesuffix(mark).split(mark) for text in texts]
    split = list(itertools.chain.from_iterable(rows))
    parts = Counter(filter(None, split))
    n_parts, n_once = len(split), list(parts.values()).count(1)
    # A state stands in several places; a field, or a block of an alignment, keeps to its own.
    move = len({place for row in rows for place in enumerate(row) if place[1]}) > len(parts)
    # A mark that follows itself is a symbol, like the gap of an alignment.
    if split.count("") > 0.02 * n_parts or n_parts <= (1.5 if move else 2) * len(texts):
        return []
    are_codes = all(map(_is_number, parts)) or max(map(len, parts)) <= 2
    are_fields = not move and len(set(map(len, rows))) == 1
    recur = n_once < (PROSE_ONCE if mark == " " else 0.5) * n_parts
    are_words = recur and not are_fields and WORD_SEPARATOR.fullmatch(mark)
    return [part for part, _ in parts.most_common()] if are_codes or are_words else []


def _check_tokens_recur(tokens: Tokens, symbols: Symbols) -> None:
    """Words that recur are symbols, however they are spelt. Ids and whole sequences do not."""
    words = {code: symbol for code, symbol in symbols.items() if isinstance(symbol, str)}
    n_tokens, n_once = tokens.counts[list(symbols)].sum(), (tokens.counts[list(words)] == 1).sum()
    if 2 * n_once <= n_tokens:
        return
    code = max(words, key=lambda code: len(words[code]))
    lengths, letters = set(map(len, words.values())), set().union(*words.values())
    is_telling = n_tokens >= ENOUGH_TOKENS or max(lengths) > ENOUGH_TOKENS
    are_ids = max(lengths) > 1 and is_telling and n_once >= NEARLY_ALL * n_tokens
    are_sequences = len(letters) <= 6 and len(words) > len(letters) and len(lengths) >= 3
    if are_ids or are_sequences:
        raise ValueError(
            f"Most tokens of X occur once, so they look like whole sequences or ids, such as "
            f"{words[code][:40]!r} in X[{tokens.first_sample_with(code)}]. Select only the column "
            f"of sequences, or wrap each set of sequences in SequenceSet. {AS_IS}"
        )


def _check_bases_or_states(tokens: Tokens, symbols: Symbols) -> None:
    """Letters that are about to be read as missing bases may be states."""
    codes = [code for code, s in symbols.items() if str(s).upper() in AMBIGUITY_CODES - {"N", "?"}]
    letters = sorted(symbols[code] for code in codes)
    # R and Y, the two transitions, are the usual codes of real DNA.
    if not codes or {"R", "Y"} <= set(map(str.upper, letters)):
        return
    if not tokens.texts or foreign_letters(symbols) or not are_strays(tokens, codes):
        warnings.warn(
            f"X is mostly A, C, G and T, so it is read as DNA in which {letters} are ambiguity "
            f"codes, and missing. If that is right, pass missing_values={letters}; if they are "
            'states, pass alphabet="as-is".',
            stacklevel=2,
        )


def _check_one_spelling(tokens: Tokens, symbols: Symbols) -> None:
    """A token has one spelling. Single letters may differ by case, as they do in prose."""
    if tokens.texts:
        _check_one_unicode_form(tokens.texts, symbols)
        return
    if not any(isinstance(symbol, str) for symbol in symbols.values()):
        return
    codes = {code: str(s) for code, s in symbols.items() if isinstance(s, str | int)}
    forms = {code: _plain_form(text) for code, text in codes.items()}
    folded = {code: form.casefold() if len(form) > 1 else form for code, form in forms.items()}
    by_case = _clashes(folded)
    is_by_design = len(by_case) * CLOSED_VOCABULARY < len(codes)
    for clash in _clashes(forms) or ([] if is_by_design else by_case):
        rare, *_, usual = sorted(clash, key=tokens.counts.__getitem__)
        _warn(
            f"X[{tokens.first_sample_with(rare)}] holds {symbols[rare]!a}, and X also holds "
            f"{symbols[usual]!a}. They differ only by case, outer spaces, Unicode form or type, "
            "and are read as two symbols. Give each token one spelling."
        )
        return


def _plain_form(text: str) -> str:
    """Within a word, a full-width letter or a no-break space is the ordinary one."""
    return unicodedata.normalize("NFKC" if len(text) > 1 else "NFC", text).strip() or text


def _clashes(forms: dict[int, str]) -> list[list[int]]:
    groups = defaultdict(list)
    for code, form in forms.items():
        groups[form].append(code)
    return [codes for codes in groups.values() if len(codes) > 1]


def _check_one_unicode_form(texts: list[str], symbols: Symbols) -> None:
    letters = set(symbols.values())
    for letter in sorted(itertools.filterfalse(str.isascii, letters)):
        parts = unicodedata.normalize("NFD", letter)
        if parts != letter and letters.issuperset(parts) and any(parts in text for text in texts):
            _warn(
                f"X spells {letter!r} in two Unicode forms, {letter!a} and {parts!a}, which are "
                'different symbols. Apply unicodedata.normalize("NFC", text) to each sample.'
            )
            return


def _check_one_case(tokens: Tokens, symbols: Symbols) -> None:
    """Some samples in capitals and the rest in lower case would be told apart by that alone."""
    letters = {s for s in symbols.values() if isinstance(s, str) and len(s) == 1}
    paired = {s for s in letters if s.swapcase() != s and s.swapcase() in letters}
    if len(paired) < max(4, 0.8 * len(letters)):
        return
    signs = np.zeros(len(tokens.values), dtype=np.int8)
    signs[list(symbols)] = [(s in paired) and (1 if s.isupper() else -1) for s in symbols.values()]
    cases, starts = signs[tokens.codes], np.unique(tokens.string_starts)[:-1]
    if (np.maximum.reduceat(cases, starts) * np.minimum.reduceat(cases, starts) >= 0).all():
        _warn(
            "Some samples of X are in capitals and others in lower case, which are different "
            "symbols. Fold them to one case."
        )
