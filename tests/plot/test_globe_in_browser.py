import io
import os
import shutil

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

from sklearn_ssom.plot import plot_globe

FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]
PLOT = "document.querySelector('.js-plotly-plot')"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        assert not os.environ.get("CI"), "CI must install chromium"
        pytest.skip("the globe's browser tests need chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a figure; afterwards, checks that it made no error and no request."""
    page, faults, file = browser.new_page(offline=True), [], tmp_path / "globe.html"
    page.set_viewport_size({"width": 800, "height": 600})
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("request", lambda sent: sent.url != file.as_uri() and faults.append(sent.url))

    def open_figure(figure):
        figure.write_html(file)
        page.goto(file.as_uri())
        page.wait_for_selector(".updatemenu-header")
        return page

    yield open_figure
    page.close()
    assert faults == []


def picture(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    clip = {"x": 220, "y": 160, "width": 300, "height": 300}
    return imread(io.BytesIO(page.screenshot(clip=clip)))[..., :3]


def changed(page, before):
    """Whether much of the picture comes to differ."""
    return any((abs(picture(page) - before).max(axis=2) > 0.05).mean() > 0.2 for _ in range(30))


def choose(page, entry):
    page.click(".updatemenu-header")
    page.click(f".updatemenu-dropdown-button:has-text('{entry}')")
    page.wait_for_selector(".updatemenu-dropdown-button", state="detached")


def test_it_draws_turns_and_changes_colour(show, clustered):
    page = show(plot_globe(*clustered))
    assert changed(page, np.array([237, 241, 247]) / 255)
    for entry in ("clusters", "hits"):
        before = picture(page)
        choose(page, entry)
        assert changed(page, before)
    before = picture(page)
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(480, 360, steps=6)
    page.mouse.up()
    assert changed(page, before)
    assert page.locator(".modebar-btn").count() > 0
    assert page.locator(".modebar-btn[data-title*='Share']").count() == 0


def test_hovering_names_the_sample_under_the_pointer(show, clustered, awkward_labels):
    model, X, _ = clustered
    names = [f"{awkward_labels[0]} {row}" for row in range(len(X))]
    places = model.som_.embed(X)
    row = int(np.sort(places @ places.T)[:, -2].argmin())  # the loneliest
    figure = plot_globe(model, X, names=names)
    figure.layout.scene.camera.eye = dict(zip("xyz", 2 * places[row], strict=True))
    page = show(figure)
    box = page.locator(".gl-container canvas").first.bounding_box()
    for nudge in range(50):
        page.mouse.move(box["x"] + box["width"] / 2 + nudge % 2, box["y"] + box["height"] / 2)
        picture(page)
        if lines := page.locator(".hovertext .line").all_text_contents():
            break
    assert lines == [names[row], f"cluster {model.labels_[row]}"]


def test_labels_stay_text_and_the_legend_filters(show, clustered, awkward_labels):
    model, X, _ = clustered
    page = show(plot_globe(model, X, awkward_labels * 18, title=awkward_labels[1]))
    assert page.locator(".legendtext").all_text_contents() == sorted(awkward_labels)
    assert page.locator(".gtitle").text_content() == awkward_labels[1]
    page.locator(".legendtoggle").first.click()
    page.wait_for_function(f"{PLOT}.data.filter(t => t.visible === 'legendonly').length === 1")
