"""The data, the peers and the one scorer of the vector maps' races."""

import contextlib
import io
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.neighbors import NearestNeighbors

from sklearn_ssom import PlanarSOM, SphericalSOM

from ._harness import seconds

SHAPE, N_EPOCHS = (25, 26), 10
PLANE = np.indices(SHAPE).reshape(2, -1).T


class Trained(NamedTuple):
    prototypes: np.ndarray
    adjacent: Callable[[np.ndarray, np.ndarray], np.ndarray]


def datasets() -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    yield "digits 1,797 x 64", (load_digits().data / 16).astype(np.float32)
    yield "blobs 50,000 x 32", make_blobs(50_000, 32, centers=20, random_state=0)[0].astype("f4")
    wide = rng.normal(size=(10_000, 10)) @ rng.normal(size=(10, 784)) / np.sqrt(10)
    yield "rank 10, 10,000 x 784", (wide + rng.normal(0, 0.1, wide.shape)).astype(np.float32)


def full_rank() -> tuple[str, np.ndarray]:
    """Wide data whose variances fall as 1/k, so that no few axes hold it all."""
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(784, 784)))[0]
    X = rng.normal(size=(10_000, 784)) / np.sqrt(np.arange(1, 785)) @ rotation
    return "1/k spectrum, 10,000 x 784", X.astype(np.float32)


def on_plane(prototypes: Any) -> Trained:
    """As the planar peers count it, a node has eight neighbours."""
    rows = np.asarray(prototypes).reshape(len(PLANE), -1)
    return Trained(rows, lambda a, b: np.abs(PLANE[a] - PLANE[b]).max(axis=1) <= 1)


def on_sphere(prototypes: Any, edges: Any) -> Trained:
    links = np.zeros((len(prototypes),) * 2, dtype=bool)
    links[tuple(np.asarray(edges).T)] = True
    return Trained(np.asarray(prototypes), lambda a, b: links[a, b] | links[b, a])


def errors(trained: Trained, X: np.ndarray) -> tuple[float, float]:
    """Quantization error and topographic error, by scikit-learn's search."""
    search = NearestNeighbors(n_neighbors=2, algorithm="brute")
    distances, nodes = search.fit(trained.prototypes.astype(float)).kneighbors(X.astype(float))
    return float(distances[:, 0].mean()), float(1 - trained.adjacent(*nodes.T).mean())


def planar(X: np.ndarray, **params: Any) -> Trained:
    som = PlanarSOM(SHAPE, lattice="rectangular", random_state=0, **params)
    return on_plane(som.fit(X).prototypes_)


def spherical(X: np.ndarray, **params: Any) -> Trained:
    som = SphericalSOM(642, random_state=0, **params).fit(X)
    return on_sphere(som.prototypes_, som.grid_.edges)


def fastersom(X: np.ndarray) -> Trained:
    from fastersom import SOM

    return on_plane(SOM(*SHAPE, N_EPOCHS, random_state=0, device="cpu").fit(X).weights_)


def python_som(X: np.ndarray) -> Trained:
    from python_som import SOM

    som = SOM(*SHAPE, X.shape[1], neighborhood_radius=3, random_seed=0)
    som.weight_initialization("linear", data=X)
    # It trains faster without numba, which another peer installs.
    with mock.patch.dict(sys.modules, numba=None):
        som.train(X, N_EPOCHS, mode="batch")
    return on_plane(som.get_weights())


def geosom(X: np.ndarray) -> Trained:
    from mt.geosom.GeoSOM import GeoSOM

    som = GeoSOM(8, seed=0, backend="numpy")
    som.initialise(dataset=X)
    som.train(X, epochs=N_EPOCHS)
    return on_sphere(som.weights, som.edges)


def sparse_som(X: np.ndarray) -> Trained:
    from sparse_som import Som, topology

    som = Som(*SHAPE, X.shape[1], topology.RECT)
    som.train(sparse.csr_matrix(X), tmax=N_EPOCHS * len(X))
    return on_plane(np.array(som.codebook))


def numbasom(X: np.ndarray) -> Trained:
    from numbasom import SOM

    with contextlib.redirect_stdout(io.StringIO()):
        return on_plane(SOM(SHAPE).train(X, N_EPOCHS * len(X)))


def race(
    peer: Callable[[np.ndarray], Trained],
    ours: Callable[..., Trained],
    X: np.ndarray,
    **params: Any,
) -> list[object]:
    """Time a peer, and our map at the final radius that matches the peer's quantization error."""
    peer(X[:100])  # Imports and just-in-time compilation are not timed.
    results: list[Trained] = []
    peer_time = seconds(lambda: results.append(peer(X)), budget=2)
    peer_qe, peer_te = errors(results[-1], X)
    low, high = 0.1, 3.0
    for _ in range(7):
        radius = (low * high) ** 0.5
        qe, te = errors(ours(X, radius=radius, **params), X)
        if qe <= 1.01 * peer_qe and te <= peer_te + 0.02:
            break
        low, high = (low, radius) if qe > 1.01 * peer_qe else (radius, high)
    our_time = seconds(lambda: ours(X, radius=radius, **params), repeats=5, budget=2)
    name = peer.__name__.replace("_", "-")
    return [name, peer_time, our_time, peer_time / our_time, radius, qe / peer_qe, te, peer_te]


RACE_HEADER = [
    "data",
    "peer",
    "peer s",
    "ours s",
    "speed-up",
    "radius",
    "QE / peer's",
    "TE",
    "peer TE",
]
