"""Learning an encoder from training data. ``alphabet`` is the estimators' parameter throughout."""

from dataclasses import replace
from typing import Any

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
from .tokens import Tokens


def learn_encoder(
    tokens: Tokens, alphabet: Any, missing_values: Any, in_blocks: bool
) -> tuple[Encoder, Sequences]:
    """How to read such tokens, and these ones read so."""
    symbols = observed_symbols(tokens, missing_values)
    may_be_dna = _is_guessed(alphabet) and not tokens.channels
    is_nucleotide = may_be_dna and looks_like_nucleotides(tokens, symbols)
    if not symbols:
        raise ValueError("X holds no observed symbol: every sample is empty or all missing.")
    if _is_guessed(alphabet):
        refuse_ambiguous(tokens, symbols, is_nucleotide)
    known: Any = [] if isinstance(alphabet, str) else alphabet
    known = sort_symbols(known) if isinstance(known, set | frozenset) else known
    encoder = Encoder(known, is_nucleotide, missing_values, tokens.channels)
    return _with_new_symbols(encoder, tokens, alphabet, in_blocks)


def extend_encoder(
    encoder: Encoder, tokens: Tokens, alphabet: Any, in_blocks: bool
) -> tuple[Encoder, Sequences]:
    """The same for a later batch, whose new symbols follow the known ones."""
    symbols = observed_symbols(tokens, encoder.missing_values)
    if encoder.is_nucleotide:
        _, n_bases, n_telling = count_bases(tokens, symbols)
        if n_telling > 2 * n_bases + ENOUGH_TOKENS:
            raise ValueError(
                "The first batch was read as nucleotides, but most symbols of this one are "
                'not bases. Start again with alphabet="as-is".'
            )
    # A first batch may be too small to show all four bases.
    elif _is_guessed(alphabet) and set(encoder.alphabet) <= set("ACGT"):
        encoder = replace(encoder, is_nucleotide=looks_like_nucleotides(tokens, symbols))
    return _with_new_symbols(encoder, tokens, alphabet, in_blocks)


def _is_guessed(alphabet: Any) -> bool:
    return isinstance(alphabet, str) and alphabet == "auto"


def _with_new_symbols(
    encoder: Encoder, tokens: Tokens, alphabet: Any, in_blocks: bool
) -> tuple[Encoder, Sequences]:
    (symbols, gaps), channels = encoder.symbols(tokens), encoder.channels
    new = set(symbols.values()).difference(encoder.alphabet)
    if new and not isinstance(alphabet, str):
        code = next(code for code, symbol in symbols.items() if symbol in new)
        raise ValueError(
            f"X[{tokens.first_sample_with(code)}] holds {symbols[code]!r}, which is not in "
            "alphabet; add it there, or to missing_values."
        )
    added = sort_symbols(new)
    if channels:  # so that the alphabet alone tells the order of the channels
        added.sort(key=lambda pair: channels.index(pair[0]))
    encoder = replace(encoder, alphabet=as_alphabet([*encoder.alphabet, *added]))
    for name in (c for c in channels if all(pair[0] != c for pair in encoder.alphabet)):
        raise ValueError(f"Channel {name!r} of X holds no observed symbol; drop it.")
    return encoder, encoder.encode(tokens, symbols, gaps, in_blocks)
