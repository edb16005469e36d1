import os
import shutil

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from sklearn_ssom import SequenceClusterer, SeriesClusterer
from sklearn_ssom.datasets import make_hmm_sequences

matplotlib.use("agg")
FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        assert not os.environ.get("CI"), "CI must install chromium"
        pytest.skip("the browser tests need chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def open_file(browser):
    """Opens a page, perhaps on a phone; afterwards, checks that it made no error and no request."""
    pages, faults = [], []

    def open_page(file, phone=False):
        size = {"width": 390, "height": 760} if phone else {"width": 800, "height": 600}
        page = browser.new_page(offline=True, viewport=size, has_touch=phone, is_mobile=phone)
        pages.append(page)
        page.set_default_timeout(120_000)
        own = (file.as_uri(), "blob:", "data:")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(file.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="session")
def clustered():
    X, y = make_hmm_sequences(90, n_sources=3, n_symbols=6, random_state=1)
    return SequenceClusterer(n_clusters=3, max_clusters=6, random_state=0).fit(X), X, y


@pytest.fixture(scope="session")
def waves():
    """Slow waves with a heat of 20, and fast ones with a heat of 2,500."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 20)
    flows = np.sin(np.outer(0.2 + y, np.arange(80)) + rng.uniform(0, 7, (40, 1)))
    values = np.dstack([flows, np.tile(20 + 2480 * y[:, None], 80)])
    noisy = values + rng.normal(0, [0.1, 5], values.shape)
    X = [pd.DataFrame(series, columns=["flow", "heat"]) for series in noisy]
    return SeriesClusterer(n_clusters=2, random_state=0).fit(X), X, y


@pytest.fixture
def awkward_labels():
    return ["<b>bold</b> &amp;", "</script><script>boom()</script>", "$x^$ and $", "_hidden", "Ωжש"]
