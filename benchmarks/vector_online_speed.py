"""Online fits against the peers. They are slow, so the large data sets are cut to a fifth."""

from collections.abc import Iterator

from . import _vector_peers as peers
from ._harness import table


def run() -> Iterator[str]:
    rows = []
    for name, X in peers.datasets():
        part = X if len(X) < 10_000 else X[: len(X) // 5]
        for peer in peers.sparse_som, peers.numbasom:
            result = peers.race(peer, peers.planar, part, algorithm="online")
            rows.append([name if part is X else f"a fifth of {name}", *result])
    yield table("Online fit, 650 nodes, 10 epochs, no shortcuts", peers.RACE_HEADER, rows)
