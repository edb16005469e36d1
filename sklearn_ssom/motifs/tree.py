"""The estimated hierarchy as plain data, and as text."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .chains import Detour, TokenString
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
                {"start": d.first, "stop": d.stop, "parts": parts(d.tokens), "share": share}
                for d, share in zip(spelling.detours, _shares(spelling.detours), strict=True)
            ],
        }
    top = [nodes[index] for index, rule in enumerate(rules, 1) if rule.uses]
    return sorted(top, key=lambda node: -node["count"] * len(node["motif"]))


def _shares(detours: tuple[Detour, ...]) -> list[float]:
    """Detours that leave at one place compete."""
    return [d.odds / (1 + sum(e.odds for e in detours if e.first == d.first)) for d in detours]


def motif_text(parts: Any, glue: str) -> str:
    symbols = (s for part in parts for s in (part["motif"] if isinstance(part, dict) else [part]))
    return glue.join(map(str, symbols))


def motif_name(level: int, index: int, motif: Any, glue: str) -> str:
    """Its place in ``motifs_`` comes first, so that names differ even when they are cut short."""
    return f"[{level}][{index}] {motif_text(motif, glue)}"


def tree_lines(nodes: list[Node], glue: str, indent: str = "") -> Iterator[str]:
    for position, node in enumerate(nodes, 1):
        notes = [f"x{node['count']}"]
        for variant in node["variants"]:
            main = motif_text(node["parts"][variant["start"] : variant["stop"]], glue)
            change = f"{motif_text(variant['parts'], glue)} for" if variant["parts"] else "without"
            notes.append(f"{variant['share']:.0%} {change} {main}")
        is_last = position == len(nodes)
        branch = "`--" if is_last else "|--"
        name = motif_name(node["level"], node["index"], node["motif"], glue)
        yield f"{indent}{branch} {name}  ({'; '.join(notes)})"
        yield from tree_lines(node["children"], glue, indent + ("    " if is_last else "|   "))
