"""Building each kind of figure, against training the map that it shows."""

from collections.abc import Iterator

import matplotlib
import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

from sklearn_ssom import SphericalSOM
from sklearn_ssom.plot import MapDisplay, plot_globe

from ._harness import seconds, table


def run() -> Iterator[str]:
    matplotlib.use("agg")
    X, y = make_blobs(100_000, 32, centers=10, random_state=0)
    half, labels = X[:50_000], y[:50_000]
    som = SphericalSOM(2562, random_state=0)
    jobs = {
        "fit": lambda: som.fit(half),
        "plot_globe": lambda: plot_globe(som),
        "plot_globe, with the samples": lambda: plot_globe(som, half, labels),
        "MapDisplay": lambda: MapDisplay.from_estimator(som),
        "MapDisplay, with the samples": lambda: MapDisplay.from_estimator(som, half, labels),
    }
    yield table(
        "A map of 2,562 nodes on 50,000 x 32",
        ["job", "seconds"],
        [[name, seconds(job)] for name, job in jobs.items()],
    )
    plt.close("all")
    size = len(plot_globe(som, X, y).to_html().encode()) / 1e6
    yield table("Its globe as one HTML file", ["samples", "MB"], [[f"{len(X):,}", size]])
