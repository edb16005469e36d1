import csv
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_moons
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ssom import PlanarSOM, SOMClusterer, SphericalSOM
from sklearn_ssom.plot import write_report
from sklearn_ssom.plot._report import contents
from sklearn_ssom.plot._report.count import count_verdict, default_counts, fit_verdict
from sklearn_ssom.preprocessing import FrequencyVectorizer
from tests.plot.browsing import changed, drag, middle, picture, settle, swipe

IRIS = load_iris(as_frame=True)


@pytest.fixture
def show(open_file, tmp_path):
    def open_report(model, X, phone=False, **options):
        page = open_file(write_report(model, X, tmp_path / "report.html", **options), phone)
        page.wait_for_selector("body[data-ready]")
        return page

    return open_report


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def find(page, name):
    page.fill("#search", name)
    page.keyboard.press("Enter")


def saved_rows(page):
    with page.expect_download() as download:
        page.click("#save")
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_found_sample_is_shown_and_faces_the_reader(show, clustered):
    model, X, _ = clustered
    page = show(model, X, names=[f"Case {row}" for row in range(len(X))])
    find(page, "case 7")
    assert texts(page, "#sample h2") == ["Case 7"]
    assert texts(page, "#sample .steps span") == list(X[7])
    sure = int(100 * model.predict_proba(X[7:8]).max() + 1e-6)
    assert texts(page, "#sample .key") == [f"cluster {model.labels_[7]}, {sure}% sure"]
    places = model.som_.embed(X)
    nearest = {f"Case {row}" for row in np.argsort(-places @ places[7])[:4] if row != 7}
    assert nearest <= set(texts(page, "#sample button"))

    # Whatever was picked since, the sample that the globe was turned to lies at its middle.
    page.evaluate("document.querySelector('#sample h2').textContent = ''")
    page.locator("#globe").scroll_into_view_if_needed()
    settle(page)
    page.mouse.click(*middle(page))
    assert texts(page, "#sample h2") == ["Case 7"]
    assert "Case 7" in texts(page, "#flat .annotation-text")


def test_cards_follow_the_count_and_agree_with_the_model(show, clustered):
    model, X, y = clustered
    page = show(model, X, labels=pd.DataFrame({"source": y, "score": np.linspace(0, 1, len(X))}))
    for count, option in [(3, "3 (in use)"), (2, "2")]:
        page.select_option("#count", label=option)
        cut = model.cut(count)
        cards = texts(page, "article")
        for card, summary in zip(cards, cut.describe(X, 5), strict=True):
            sources = y[cut.labels_ == summary.cluster]
            commonest = np.bincount(sources).argmax()
            assert f"{summary.size} samples" in card
            assert f"{commonest}: {np.mean(sources == commonest):.0%}" in card
            assert all(ngram in card for ngram in summary.ngrams)
            assert f"sample {summary.typical[0]}" in card
        settle(page)
        assert texts(page, "#flat .annotation-text") == [f"cluster {k}" for k in range(count)]
    page.locator("article .picture").last.scroll_into_view_if_needed()
    page.wait_for_selector("article:last-child .picture:last-of-type .heatmaplayer image")

    page.locator("#globe").scroll_into_view_if_needed()
    before = picture(page)
    page.select_option("#color", label="score")
    assert changed(page, before)
    assert [entry[-4:] for entry in texts(page, "#legend button")] == ["(15)"] * 6


def test_a_card_names_its_commonest_label_even_if_that_is_rare_overall(show, clustered):
    model, X, _ = clustered
    labels = [f"kind {row % 12}" for row in range(len(X))]
    members = np.flatnonzero(model.labels_ == 2)
    for place, row in enumerate(members):
        labels[row] = "special" if place < 2 else f"single {row}"
    page = show(model, X, labels=labels)
    assert f"special: {2 / len(members):.0%}" in texts(page, "article")[2]


def test_users_text_stays_text_on_the_page_and_in_the_csv(show, clustered, awkward_labels):
    model, X, _ = clustered
    formulas = ["=1+1", "+1", "-2+3", "@SUM(A1)", " =1"]
    names = [*awkward_labels, 'a "b",\nc', *formulas, *map(str, range(79))]
    labels = {awkward_labels[1]: awkward_labels * 18}
    page = show(model, X, labels=labels, names=names, title=awkward_labels[1])
    assert page.title() == texts(page, "h1")[0] == texts(page, "#color option")[1] == names[1]
    for name in awkward_labels:
        find(page, name)
        assert texts(page, "#sample h2") == texts(page, ".globe-pin") == [name]
        assert name in texts(page, "#flat .annotation-text")
    rows = saved_rows(page)
    assert [row["name"] for row in rows[:11]] == names[:6] + [f"'{name}" for name in formulas]
    assert [int(row["cluster"]) for row in rows] == model.labels_.tolist()


def test_a_card_and_a_lasso_select_samples(show, clustered):
    model, X, _ = clustered
    page = show(model, X)
    page.locator("article button", has_text="Select members").nth(1).click()
    members = np.flatnonzero(model.labels_ == 1).tolist()
    assert [int(row["row"]) for row in saved_rows(page)] == members

    halves = []
    for side in (0, 1):
        page.click("#clear")
        page.locator("#flat").scroll_into_view_if_needed()
        box = page.locator("#flat").bounding_box()
        corners = np.array([[0.5, 0.01], [0.5, 0.99], [side, 0.99], [side, 0.01]])
        drag(page, *corners * [box["width"] - 2, box["height"]] + [box["x"] + 1, box["y"]])
        page.wait_for_selector("#clear:enabled")
        halves.append([int(row["row"]) for row in saved_rows(page)])
    assert sorted(halves[0] + halves[1]) == list(range(len(X)))


def test_it_works_on_a_phone_and_by_keyboard(show, clustered):
    page = show(*clustered[:2], phone=True, names=["long" * 40] * 90)
    before = picture(page)
    swipe(page, [(-60, 0), (70, 30)])
    assert changed(page, before)
    before = picture(page)
    page.focus("#search")
    for key in ["Tab", *["ArrowLeft"] * 6]:
        page.keyboard.press(key)
    assert changed(page, before)
    before = picture(page)
    for _ in range(4):
        page.keyboard.press("+")
    assert changed(page, before)
    page.tap("#flat")
    page.wait_for_selector("#sample h2")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("som", [SphericalSOM(162), PlanarSOM((8, 10))])
def test_a_table_is_described_in_its_own_columns_and_units(show, som):
    model = make_pipeline(StandardScaler(), SOMClusterer(som, 3, random_state=0)).fit(IRIS.data)
    labels = pl.DataFrame({"species": IRIS.target_names[IRIS.target]})
    page = show(FrozenEstimator(model), IRIS.data, labels=labels)
    assert page.locator("#globe").is_visible() == isinstance(som, SphericalSOM)
    cluster = model[-1].labels_[0]
    mean = IRIS.data["petal length (cm)"][model[-1].labels_ == cluster].mean()
    assert f"petal length (cm){mean:.4g} (overall 3.758)" in texts(page, "article")[cluster]
    find(page, "sample 0")
    assert texts(page, "#sample .steps span")[0] == "sepal length (cm): 5.1"


def test_a_long_sample_is_cut_and_says_so(show, clustered, monkeypatch):
    model, X, _ = clustered
    monkeypatch.setattr(contents, "BUDGET", 10 * len(X))
    page = show(model, X)
    find(page, "sample 0")
    shown = texts(page, "#sample .steps span")
    assert 0 < len(shown) <= 10
    assert shown == list(X[0][: len(shown)])
    assert f"The first {len(shown)} of {len(X[0])} steps" in texts(page, "#sample .note")


def test_gaps_sparse_rows_and_vectorised_sequences_are_written(clustered, tmp_path):
    gappy = IRIS.data.to_numpy().copy()
    gappy[::7, 1] = gappy[3] = np.nan
    clusterer = SOMClusterer(SphericalSOM(42), 2, random_state=0)
    for model, X, column in [
        (clusterer, gappy, "x3"),
        (clusterer, sparse.csr_array(IRIS.data.to_numpy()), "x3"),
        (clusterer, pl.from_pandas(IRIS.data), "petal width (cm)"),
        (make_pipeline(FrequencyVectorizer(ngram_length=1), clusterer), clustered[1], '"F"'),
    ]:
        page = write_report(model.fit(X), X, tmp_path / "report.html").read_text(encoding="utf-8")
        assert column in page.partition('"columns":')[2].partition("]")[0]


@pytest.mark.parametrize("scale", [1e-3, 1e6])
def test_the_verdict_on_the_count_needs_no_units(scale):
    model = SOMClusterer()
    model.criterion_, model.n_clusters_ = scale * np.array([10, 0, 1, 4]), 2
    model.stability_, model.grouped_by_ = np.array([0.9, 0.5]), "likelihood"
    assert count_verdict(model) == (
        "The penalised negative log-likelihood is lowest at 2, the count in use. "
        "Next best is 3, behind by 10.0% of the curve's range. "
        "When the samples are redrawn, 1 of the 2 clusters often changes."
    )


def test_the_verdict_says_when_clusters_were_joined():
    model = SOMClusterer(random_state=0).fit(make_moons(600, noise=0.05, random_state=0)[0])
    assert model.n_clusters_ == 2
    assert "no dip between them were joined" in count_verdict(model)


def by_links(shares, count):
    unmeasured = np.full(count, np.nan)
    return SimpleNamespace(
        grouped_by_="links",
        criterion_=1 - np.array(shares),
        n_clusters_=count,
        stability_=unmeasured,
    )


@pytest.mark.parametrize(
    ("count", "shares", "verdict", "figures"),
    [
        (2, [0, 0.9, 0.1, 0], "clear", "2 is the best count at 90% of them, 3 at 10%."),
        (2, [0, 1, 0, 0], "clear", "2 is the best count at 100% of them."),
        (3, [0.3, 0, 0.45, 0.25], "a close call", "at 45% of them, 1 at 30%, 4 at 25%."),
        (1, [0, 1, 0, 0], "not the best", "1 is the best count at 0% of them, 2 at 100%."),
    ],
)
def test_by_links_the_verdict_gives_each_counts_share(count, shares, verdict, figures):
    text = count_verdict(by_links(shares, count))
    assert text.startswith(f"The count in use, {count}, is {verdict}.")
    assert text.endswith(figures)


def test_a_distant_rival_count_is_on_offer():
    shares = np.zeros(24)
    shares[[2, 16]] = 0.6, 0.4
    assert sorted(default_counts(by_links(shares, 3))) == [1, 2, 4, 5, 6, 17]


@pytest.mark.parametrize(("realism", "word"), [(0.95, "well"), (0.6, "roughly"), (0.1, "poorly")])
def test_the_models_fit_is_put_in_words(realism, word):
    model = by_links([0, 1], 2)
    model.realism_ = realism
    assert f"fit {word}: their realism is {realism:.2f}" in fit_verdict(model)
    assert "the groups do not rest on them" in fit_verdict(model)
    model.grouped_by_ = "likelihood"
    assert "whose model makes it likeliest" in fit_verdict(model)
    assert fit_verdict(SOMClusterer()) == ""


def test_series_are_shown_with_their_traits_channels_and_models(show, waves):
    model, X, y = waves
    page = show(model, X, labels=y, counts=[])
    for card, summary, hmm in zip(
        texts(page, "article"), model.describe(X, 5), model.models_, strict=True
    ):
        assert "20 samples (50%) · stable" in card
        assert all(trait in card for trait in summary.traits)
        assert ("depends on the" in card) == (hmm.order_ > 0)
    assert f"{model.realism_:.2f}" in texts(page, "#fit")[0]
    find(page, "sample 7")
    page.wait_for_selector("#sample .legendtext")
    assert texts(page, "#sample .legendtext") == ["flow", "heat"]
    drawn = page.evaluate("[...document.querySelector('#sample .picture').data[1].y]")
    np.testing.assert_allclose(drawn, X[7]["heat"], rtol=1e-6)


def test_wrong_arguments_are_named_and_write_nothing(clustered, tmp_path):
    model, X, y = clustered
    path = tmp_path / "report.html"
    with pytest.raises(ValueError, match=r"labels\['source'\] has 89"):
        write_report(model, X, path, labels={"source": y[1:]})
    with pytest.raises(ValueError, match="each of counts"):
        write_report(model, X, path, counts=[500])
    with pytest.raises(TypeError, match="SOMClusterer; got SphericalSOM"):
        write_report(SphericalSOM(), X, path)
    assert not path.exists()
