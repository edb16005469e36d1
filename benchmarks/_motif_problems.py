"""The exact likelihood of ``make_motif_sequences``, and a generator with alternatives."""

from collections import defaultdict

import numpy as np

from sklearn_ssom.datasets._motif_sequences import RECIPES


def true_log_likelihood(kind: str, motifs: list, X: list[str]) -> float:
    """Write the generator as a flat HMM, with none of the library's hierarchical code."""
    recipe = RECIPES[kind]
    letters, rate = sorted(set("".join(X))), recipe.edit_rate / 3
    uniform, identity = np.full(len(letters), 1 / len(letters)), np.eye(len(letters))
    phrases = [[word] for word in motifs[0]]
    for level in recipe.nesting:
        phrases = [[word for child in row for word in phrases[int(child)]] for row in level]

    moves, emissions = defaultdict(float), {"background": uniform}
    moves["root", "background"], moves["background", "root"] = recipe.background, 1
    for left in range(1, recipe.max_gap + 1):
        emissions["gap", left] = uniform
        moves["gap", ("gap", left)] = 1 / recipe.max_gap
        moves[("gap", left), ("gap", left - 1) if left > 1 else "root"] = 1
    for m, words in enumerate(phrases):
        moves["root", (m, 0, "word")] = (1 - recipe.background) / len(phrases)
        for w, word in enumerate(words):
            moves[(m, w, "word"), (m, w, 0)] = 1 - recipe.drop_rate
            moves[(m, w, "word"), (m, w + 1, "word")] = recipe.drop_rate
            moves[(m, w, len(word)), (m, w + 1, "word")] = 1
            for j, letter in enumerate(word):
                here, after, own = (m, w, j), (m, w, j + 1), identity[letters.index(letter)]
                insertion = rate * ((w, j) != (len(words) - 1, len(word) - 1))
                moves[here, after], moves[here, (here, "match")] = rate, 1 - rate
                states = {"match": (1 - rate) * own + rate * (1 - own) / (len(letters) - 1)}
                states |= {"insert": uniform} | ({"repeat": own} if recipe.repeat_rate else {})
                for name, row in states.items():
                    emissions[here, name] = row
                    moves[(here, name), (here, "insert")] = insertion
                    moves[(here, name), (here, "repeat")] = recipe.repeat_rate
                    moves[(here, name), after] = 1 - insertion - recipe.repeat_rate
        end = m, len(words), "word"
        moves[end, (m, 0, "word")] = recipe.stickiness
        moves[end, "gap" if recipe.max_gap else "root"] = 1 - recipe.stickiness

    nodes = dict.fromkeys([*emissions, "root", *(node for pair in moves for node in pair)])
    index, n = {node: i for i, node in enumerate(nodes)}, len(emissions)
    step = np.zeros((len(nodes), len(nodes)))
    for (source, target), probability in moves.items():
        step[index[source], index[target]] = probability
    reach = np.linalg.solve(np.eye(len(nodes) - n) - step[n:, n:], step[n:, :n])
    transitions, table = step[:n, :n] + step[:n, n:] @ reach, np.array(list(emissions.values())).T

    total, ahead = 0.0, reach[0]
    for symbols in np.array([[letters.index(letter) for letter in text] for text in X]).T:
        joint = ahead * table[symbols]
        scales = joint.sum(axis=1, keepdims=True)
        total, ahead = total + np.log(scales).sum(), joint / scales @ transitions
    return total


def make_variants(change: str, seed: int, n_symbols: int = 10_000) -> tuple[list[str], int]:
    """Three motifs of 18 symbols with 10% substitutions, the first with a variant; and that 3.

    Half of the first motif's uses have another middle "symbol" or "word", or "drop" that word.
    """
    rng = np.random.default_rng(seed)
    motifs, other = rng.integers(12, size=(3, 18)), rng.integers(12, size=6)
    middle = {
        "symbol": [*motifs[0, 6:9], (motifs[0, 9] + 1) % 12, *motifs[0, 10:12]],
        "word": other,
        "drop": [],
    }[change]
    variant = np.array([*motifs[0, :6], *middle, *motifs[0, 12:]])
    units = [motifs[0], variant, *motifs[1:], *motifs[1:]]
    stream: list[int] = []
    while len(stream) < n_symbols:
        stream += [*units[rng.integers(6)], *rng.integers(12, size=rng.integers(4))]
    codes = np.where(rng.random(len(stream)) < 0.1, rng.integers(12, size=len(stream)), stream)
    return ["".join(chr(ord("a") + code) for code in codes[:n_symbols])], len(motifs)
