"""The estimated hierarchy as plain data, and as text."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .chains import TokenString
from .levels import GrammarRule

Node = dict[str, Any]


def build_tree(
    rules: list[GrammarRule], places: np.ndarray, counts: np.ndarray, alphabet: np.ndarray
) -> list[Node]:
    """The nodes that the root calls, widest coverage first. A shared motif is one shared dict."""
    nodes: dict[int, Node] = {}

    def parts(tokens: TokenString) -> list[Any]:
        return [nodes[-token] if token < 0 else alphabet.item(token) for token in tokens]

    for index in range(len(rules), 0, -1):
        symbols, spelling, _ = rules[index - 1]
        nodes[index] = {
            "motif": tuple(parts(symbols)),
            "level": int(places[index, 0]),
            "index": int(places[index, 1]),
            "count": int(counts[index]),
            "parts": parts(spelling.tokens),
            "children": [nodes[-token] for token in spelling.tokens if token < 0],
            "variants": [
                {"start": first, "stop": stop, "parts": parts(tokens), "share": odds / (1 + odds)}
                for first, stop, tokens, odds in spelling.detours
            ],
        }
    top = [nodes[index] for index, rule in enumerate(rules, 1) if rule.uses]
    return sorted(top, key=lambda node: -node["count"] * len(node["motif"]))


def motif_text(parts: Any) -> str:
    symbols = [s for part in parts for s in (part["motif"] if isinstance(part, dict) else [part])]
    are_letters = all(isinstance(symbol, str) and len(symbol) == 1 for symbol in symbols)
    names = list(map(str, symbols))
    return ("" if are_letters else " > " if any(" " in name for name in names) else " ").join(names)


def motif_name(level: int, index: int, motif: Any) -> str:
    """Its place in ``motifs_`` comes first, so that names differ even when they are cut short."""
    return f"[{level}][{index}] {motif_text(motif)}"


def tree_lines(nodes: list[Node], indent: str = "") -> Iterator[str]:
    for position, node in enumerate(nodes, 1):
        notes = [f"x{node['count']}"]
        for variant in node["variants"]:
            main = motif_text(node["parts"][variant["start"] : variant["stop"]])
            change = f"{motif_text(variant['parts'])} for" if variant["parts"] else "without"
            notes.append(f"{variant['share']:.0%} {change} {main}")
        is_last = position == len(nodes)
        branch = "`--" if is_last else "|--"
        name = motif_name(node["level"], node["index"], node["motif"])
        yield f"{indent}{branch} {name}  ({'; '.join(notes)})"
        yield from tree_lines(node["children"], indent + ("    " if is_last else "|   "))
