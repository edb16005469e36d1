"""The whole motif search: rounds on ever more of the data, and then the finishing steps."""

from dataclasses import replace

import numpy as np

from .._input.sequences import Sequences
from .._work import progress
from .finishing import finish
from .lexicon import Corpus, Lexicon
from .search import Search

# Eight whole pieces fill the lanes once; a ninth would double the time of a pass.
PIECE_LENGTH = 500
FIRST_STAGE, GROWTH = 8 * PIECE_LENGTH, 4
# Edges times symbols that each allowed submodel adds to the budget: about a tenth of a second.
WORK_PER_SUBMODEL = 4e8


def find_motifs(
    sequences: Sequences,
    frequencies: np.ndarray,
    min_count: float,
    max_motifs: int,
    max_symbols: int,
    rng: np.random.Generator,
    verbose: bool,
) -> tuple[Lexicon, bool]:
    """Return the motifs, and whether the search ended within its budget."""
    pieces = sequences.excerpt(max_symbols, PIECE_LENGTH, rng)
    sizes = [FIRST_STAGE]
    while 1.5 * sizes[-1] < len(pieces.symbols):
        sizes.append(GROWTH * sizes[-1])
    sizes[-1] = len(pieces.symbols)

    def search_of(size: int, budget: float) -> Search:
        corpus = Corpus(pieces[: int(np.searchsorted(pieces.string_starts, size))], frequencies)
        return Search(corpus, min_count, max_motifs, 0.8 * budget, rng)

    allowance = budget = WORK_PER_SUBMODEL * max(max_motifs, 25)
    stages = iter(progress(sizes, "Motif search", verbose))
    search, is_complete = search_of(next(stages), budget), True
    lexicon = _from_nothing(search)
    for size in stages:
        budget -= search.corpus.work
        # A stage is worth starting only if it can afford a few rounds.
        is_complete = len(lexicon.graph.sources) * size * (30 + len(lexicon.motifs)) <= budget
        if not is_complete:
            break
        search = search_of(size, budget)
        lexicon = search.improve(lexicon.step(search.corpus), patience=1)[0]
    is_complete &= not search.is_spent
    search.budget = search.corpus.work + allowance / 4
    return finish(search, lexicon), is_complete


def _from_nothing(search: Search) -> Lexicon:
    """Search with a plain background and, if the symbols form a chain, with that; keep the best.

    A chain hides the first steps towards motifs that lie back to back, and without one its
    frequent paths pass for motifs.
    """
    corpus = search.corpus
    chained = Lexicon.empty(corpus, has_memory=True)
    first = replace(search, budget=search.budget / 4)
    plain = first.improve(Lexicon.empty(corpus, has_memory=False))[0]
    if plain.motifs:
        plain = search.prune(plain.changed(has_memory=True).step(corpus, 2)).step(corpus)
    results = [search.improve(plain if plain.motifs else chained)]
    if plain.motifs and chained.background.is_markov:
        results.append(search.improve(chained))
    return min(results, key=lambda result: result[1])[0]
