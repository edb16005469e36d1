import io
import itertools

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ssom import SphericalSOM
from sklearn_ssom.plot import plot_globe
from sklearn_ssom.plot._style import CATEGORY_COLORS
from tests.plot.browsing import CANVAS, changed, difference, drag, middle, picture, settle, swipe

PLOT = "document.querySelector('.js-plotly-plot')"
PAPER = np.array(to_rgb("#EDF1F7"))


@pytest.fixture
def show(open_file, tmp_path):
    def open_figure(figure, facing=None, phone=False):
        if facing is not None:
            figure.layout.scene.camera.eye = dict(zip("xyz", 2 * facing, strict=True))
        figure.write_html(tmp_path / "globe.html")
        page = open_file(tmp_path / "globe.html", phone)
        page.wait_for_selector(".modebar-btn[data-title^='Reset']")
        return page

    return open_figure


def choose(page, entry):
    page.click(".updatemenu-header")
    page.click(f".updatemenu-dropdown-button:has-text('{entry}')")
    page.wait_for_selector(".updatemenu-dropdown-button", state="detached")
    page.mouse.move(0, 0)


def hover_text(page):
    """What hovering says at the middle of the globe."""
    for nudge in range(50):
        page.mouse.move(*middle(page) + np.array([nudge % 2, 0]))
        settle(page)
        if nudge > 1 and (lines := page.locator(".hovertext .line").all_text_contents()):
            return lines
    return []


def printed_names(page):
    settle(page)
    read = "names => names.map(name => [name.textContent, name.getBoundingClientRect().toJSON()])"
    names = page.locator(".globe-names:visible, .globe-regions:visible").evaluate_all(read)
    return {text.replace("\u2060", ""): box for text, box in names}


def overlap(a, b):
    sides = [("x", "width"), ("y", "height")]
    return all(a[k] < b[k] + b[size] - 0.5 and b[k] < a[k] + a[size] - 0.5 for k, size in sides)


def heart_of(model, cluster):
    """The direction of the node that lies deepest in a cluster's territory, off the poles."""
    nodes, inside = model.som_.grid_.coordinates, model.node_labels_ == cluster
    return nodes[inside][(nodes[inside] @ nodes[~inside].T).max(axis=1).argmin()] + 0.003


def test_it_draws_turns_and_changes_colour(show, clustered):
    page = show(plot_globe(*clustered))
    assert changed(page, PAPER)
    pictures = []
    for entry in ("clusters", "hits", "clusters"):
        before = picture(page)
        choose(page, entry)
        assert changed(page, before)
        pictures.append(picture(page))
    assert difference(pictures[0], pictures[2]) < 0.01
    drag(page, (300, 300), (480, 360))
    assert changed(page, pictures[2])
    assert page.locator(".modebar-btn").count() == 2


def test_hovering_names_the_sample_under_the_pointer(show, clustered, awkward_labels):
    model, X, _ = clustered
    names = [f"{awkward_labels[0]} {row}" for row in range(len(X))]
    places = model.som_.embed(X)
    row = int(np.sort(places @ places.T)[:, -2].argmin())  # the loneliest
    page = show(plot_globe(model, X, names=names), places[row])
    assert hover_text(page) == [names[row], f"cluster {model.labels_[row]}"]


def test_labels_stay_text_and_the_legend_filters(show, clustered, awkward_labels):
    model, X, _ = clustered
    page = show(plot_globe(model, X, awkward_labels * 18, title=awkward_labels[1]))
    assert page.locator(".legendtext").all_text_contents() == sorted(awkward_labels)
    assert page.locator(".gtitle").text_content() == awkward_labels[1]
    page.locator(".legendtoggle").first.click()
    page.wait_for_function(f"{PLOT}.data.filter(t => t.visible === 'legendonly').length === 1")


def test_zooming_enlarges_the_region_whose_hover_agrees_with_describe(show, clustered):
    model, X, _ = clustered
    figure = plot_globe(model, X)
    figure.data = [trace for trace in figure.data if getattr(trace, "mode", "") != "markers"]
    page = show(figure, heart_of(model, 1))
    ngrams = list(model.describe(X, 3)[1].ngrams)
    assert [line.rpartition(" (")[0] for line in hover_text(page)[-len(ngrams) :]] == ngrams
    choose(page, "clusters")
    color = np.median(picture(page, 20), (0, 1))
    for n_notches in (9, 40):
        page.mouse.move(*middle(page))
        for _ in range(n_notches):
            page.mouse.wheel(0, -100)
        first, *rest = hover_text(page)
        assert (first, [line.rpartition(" (")[0] for line in rest]) == ("cluster 1", ngrams)
        page.mouse.move(0, 0)
        assert abs(np.median(picture(page, 20), (0, 1)) - color).max() < 0.08
        assert difference(picture(page, 400), PAPER) > 0.99


def test_names_are_text_keep_apart_and_hide_with_their_label(show, clustered):
    model, X, _ = clustered
    names = ["AT&T", "a<b>c", "$5 > $4", "<br>", "x &amp; y"]
    figure = plot_globe(model, [X[0]] * 5, [*"aabbb"], names=names)
    page = show(figure, model.som_.embed(X[:1])[0])
    boxes = printed_names(page)
    assert sorted(boxes) == sorted(names)
    assert not any(overlap(a, b) for a, b in itertools.combinations(boxes.values(), 2))
    page.locator(".legendtoggle").first.click()
    page.wait_for_function("document.querySelectorAll('.globe-names').length === 3")
    assert sorted(printed_names(page)) == sorted(names[2:])
    page.focus(".js-plotly-plot")
    for _ in range(20):
        page.keyboard.press("ArrowLeft")
    assert printed_names(page) == {}


def test_territories_are_named_and_take_no_colour_of_a_label(show, clustered):
    model, X, y = clustered
    page = show(plot_globe(model, X[:1], y[:1]), heart_of(model, 0))
    choose(page, "clusters")
    assert "cluster 0" in printed_names(page)
    saturation = np.ptp(picture(page), axis=2)
    palest = min(np.ptp(to_rgb(color)) for color in CATEGORY_COLORS[:-1])
    assert np.quantile(saturation, 0.99) < palest / 3


def test_a_features_surface_tells_its_own_value_in_the_users_units(show):
    iris = load_iris(as_frame=True).data
    model = make_pipeline(StandardScaler(), SphericalSOM(162, random_state=0)).fit(iris)
    page = show(plot_globe(model), model[-1].grid_.coordinates[50] + 0.001)
    values = model[0].inverse_transform(model[-1].prototypes_)[50]
    for column in (0, 3):
        choose(page, iris.columns[column])
        lines = hover_text(page)
        name, value = lines[0].split(": ")
        assert name == iris.columns[column]
        assert float(value) == pytest.approx(values[column], abs=0.15)
        assert not any("(cm)" in line for line in lines[1:])


def test_the_view_outlasts_the_menu_and_home_is_the_opening_view(show, clustered):
    page = show(plot_globe(*clustered, title="Title"))
    opening = picture(page)
    for target in (".gtitle", ".legendtoggle"):
        box = page.locator(target).first.bounding_box()
        drag(page, middle(page), (box["x"] + 10, box["y"] + 5))
        page.mouse.move(0, 0)
        turned = picture(page)
        assert difference(turned, opening) > 0.2
        choose(page, "U-matrix")
        assert difference(picture(page), turned) < 0.02
    page.wait_for_timeout(500)  # plotly waits to see whether a click is a double one
    assert page.evaluate(f"{PLOT}.data.every(t => t.visible !== 'legendonly')")
    page.click(".modebar-btn[data-title^='Reset']")
    assert difference(picture(page), opening) < 0.02


def test_a_path_shows_its_ends_direction_and_changes(show, clustered):
    model, X, _ = clustered
    rows = np.argsort(model.labels_, kind="stable")[::6]
    stops = [X[row] for row in rows]
    page = show(plot_globe(model, stops, path=True), model.som_.embed(stops)[0])
    assert {"path", "start", "end", "change"} <= {*page.locator(".legendtext").all_text_contents()}
    assert "start" in printed_names(page)
    with_arrows = picture(page, 400)
    arrows = f"{PLOT}.data.findIndex(trace => trace.name === 'direction')"
    page.evaluate(f"Plotly.restyle({PLOT}, 'visible', false, {arrows}).then(() => 0)")
    assert difference(picture(page, 400), with_arrows) > 0.0002


def test_on_a_phone_it_fits_turns_and_pinches(show, clustered):
    page = show(plot_globe(*clustered), phone=True)
    settle(page)
    frame = page.locator(CANVAS).first.bounding_box()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for selector in (".cbfill", ".legend"):
        assert not overlap(frame, page.locator(selector).first.bounding_box())

    def globe_columns():
        settle(page)
        band = frame | {"y": middle(page)[1] - 60, "height": 120}
        pixels = imread(io.BytesIO(page.screenshot(clip=band)))[..., :3]
        return (abs(pixels - PAPER).max(axis=2) > 0.03).any(axis=0)

    filled, opening = globe_columns(), picture(page)
    assert filled.mean() > 0.75
    assert not filled[[0, -1]].any()
    swipe(page, [(-60, 0), (70, 30)])
    assert changed(page, opening)
    choose(page, "U-matrix")
    assert changed(page, opening)
    swipe(page, [(-20, 0), (-60, 0)], [(20, 0), (60, 0)])
    assert globe_columns().all()


def test_the_saved_picture_has_the_globe_and_no_menu(show, clustered):
    model = clustered[0]
    page = show(plot_globe(model, features=range(3)))
    menu, plot = (page.locator(s).bounding_box() for s in (".updatemenu-header", ".js-plotly-plot"))
    with page.expect_download() as download:
        page.click(".modebar-btn[data-title*='PNG']")
    with open(download.value.path(), "rb") as file:
        saved = imread(file, format="png")[..., :3]
    top, left = int(menu["y"] - plot["y"]), int(menu["x"] - plot["x"])
    assert difference(saved[top : top + 28, left : left + 150], PAPER) == 0
    assert difference(saved[200:400, 300:500], PAPER) > 0.5


def test_sixty_labels_have_a_legend_that_counts_the_rest(show, clustered):
    model, X, _ = clustered
    page = show(plot_globe(model, X, [f"kind {row % 60}" for row in range(len(X))]))
    entries = page.locator(".legendtext").all_text_contents()
    assert (entries[0], len(entries)) == ("12 rarer labels", 49)


def test_a_notebook_gets_the_same_page(open_file, clustered, tmp_path):
    output = plot_globe(*clustered)._repr_mimebundle_()["text/html"]
    (tmp_path / "cell.html").write_text(f"<!doctype html>{output}", encoding="utf-8")
    frame = open_file(tmp_path / "cell.html").frame_locator("iframe")
    frame.locator(".modebar-btn[data-title^='Reset']").wait_for()
    assert frame.locator(CANVAS).first.bounding_box()["height"] > 400
