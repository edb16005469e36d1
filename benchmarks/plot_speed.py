"""Building each kind of figure, against training its map, and using the report in Chromium."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
from playwright.sync_api import sync_playwright
from sklearn.datasets import make_blobs

from sklearn_ssom import SequenceClusterer, SphericalSOM
from sklearn_ssom.datasets import make_hmm_sequences
from sklearn_ssom.plot import MapDisplay, plot_globe, write_report

from ._harness import seconds, table

FLAGS = ["--enable-unsafe-swiftshader", "--disable-background-networking"]
TURN = """async () => {
    const [globe, start] = [document.getElementById("globe"), performance.now()];
    for (let frame = 0; frame < 30; frame++) {
        globe.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft" }));
        await new Promise(requestAnimationFrame);
    }
    return 30_000 / (performance.now() - start);
}"""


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
    yield table(
        "The report on sequences of 30 symbols, in Chromium with no graphics card",
        ["samples", "write, s", "MB", "open, s", "frames a second"],
        [_report_row(n_samples) for n_samples in (1000, 100_000)],
    )


def _report_row(n_samples: int) -> list[object]:
    X, y = make_hmm_sequences(n_samples, n_sources=6, n_symbols=8, length=30, random_state=0)
    model = SequenceClusterer(random_state=0).fit(X[:2000])
    names = [f"session {row}" for row in range(n_samples)]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder) / "report.html"
        writing = seconds(lambda: write_report(model, X, path, y, names))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(offline=True)

        def open_report() -> None:
            page.goto(path.as_uri())
            page.wait_for_selector("body[data-ready]")

        opening = seconds(open_report, repeats=1)
        page.wait_for_timeout(1000)
        size, rate = path.stat().st_size / 1e6, float(page.evaluate(TURN))
        return [f"{n_samples:,}", writing, size, opening, rate]
