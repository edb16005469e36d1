"""Batch fits against the peers, prediction against a matrix product, and large jobs."""

import tracemalloc
from collections.abc import Iterator
from functools import partial

from sklearn.datasets import make_blobs

from sklearn_ssom import SOMClusterer, SphericalSOM
from sklearn_ssom.grid import GeodesicGrid

from . import _vector_peers as peers
from ._harness import seconds, table


def batch_fits() -> str:
    pairs = [
        (peers.fastersom, peers.planar),
        (peers.python_som, peers.planar),
        (peers.geosom, peers.spherical),
    ]
    sets = [*peers.datasets(), peers.full_rank()]
    rows = ([name, *peers.race(peer, ours, X)] for name, X in sets for peer, ours in pairs)
    return table("Batch fit, about 642 nodes, 10 epochs, with shortcuts", peers.RACE_HEADER, rows)


def predictions() -> str:
    rows = []
    for name, X in peers.datasets():
        som = SphericalSOM(642, random_state=0).fit(X)
        floor = seconds(lambda X=X, som=som: (X @ som.prototypes_.T).argmin(axis=1), repeats=20)
        ours = seconds(partial(som.predict, X), repeats=20)
        rows.append([name, floor, ours, ours / floor])
    return table("Exact predict, in seconds", ["data", "product and argmin", "ours", "ratio"], rows)


def large_jobs() -> str:
    X = make_blobs(1_000_000, 6, centers=8, random_state=0)[0]
    som = SphericalSOM(642, random_state=0)
    jobs = {
        "10,242-node grid": partial(GeodesicGrid, 10_242),
        "fit 20,000 x 6 on it": partial(SphericalSOM(10_242).fit, X[:20_000]),
        "fit 1,000,000 x 6, 642 nodes": partial(som.fit, X),
        "predict": partial(som.predict, X),
        "score": partial(som.score, X),
        "SOMClusterer, 100,000 x 6": partial(SOMClusterer().fit, X[:100_000]),
        "SOMClusterer, 1,000,000 x 6": partial(SOMClusterer().fit, X),
    }
    rows = []
    for name, job in jobs.items():
        time = seconds(job, repeats=1)
        tracemalloc.start()
        job()
        rows.append([name, time, tracemalloc.get_traced_memory()[1] / 1e6])
        tracemalloc.stop()
    return table("Large jobs", ["job", "seconds", "peak MB beyond the data"], rows)


def run() -> Iterator[str]:
    for job in batch_fits, predictions, large_jobs:
        yield job()
