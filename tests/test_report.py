"""The HTML report: its data, and the page in Chromium (`make test-browser`)."""

import json
import re
from dataclasses import replace
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor
from sklearn.datasets import load_iris
from sklearn.neighbors import NearestCentroid
from sklearn.utils import Bunch

from manifold_dr import MMC, label_dataset, load_data, write_report
from manifold_dr.evaluation.accuracy import AccuracyEstimate
from manifold_dr.report.classes import PALETTE
from manifold_dr.workflow import report_file
from manifold_dr.workflow.prediction import apply_model
from manifold_dr.workflow.report_file import format_report
from manifold_dr.workflow.result import LabelingResult
from tools.chromium import launch_chromium

MARKUP = "</script><!--<img src=x onerror=alert(1)><b>$$a$$ @x &amp;"
CLASSES = np.array(["cat", "dog", "owl"], object)
DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {
    "viewport": {"width": 390, "height": 844},
    "has_touch": True,
    "is_mobile": True,
}


def build_result(n_samples=60, classes=CLASSES, **dataset_fields):
    """Return a result whose sample i has class i % 3 and confidence i / n_samples.

    The first six samples are labeled. The last is alone at the center of the map.
    """
    indices = np.arange(n_samples)
    predictions = classes[indices % 3]
    angles = 2 * np.pi * indices / n_samples
    coordinates = np.column_stack([np.cos(angles), np.sin(angles)])
    coordinates[-1] = 0
    per_class = pd.DataFrame({"recall": [1, 0.5, np.nan], "precision": 0.25}, classes)
    fields = {
        "data": np.column_stack([indices, -indices]),
        "names": [f"item {index}" for index in indices],
    }
    return LabelingResult(
        pipeline=None,
        dataset=Bunch(**fields | dataset_fields),
        labels=np.where(indices < 6, predictions, None),
        embedding=coordinates,
        map_coordinates=coordinates,
        predictions=predictions,
        confidence=indices / n_samples,
        estimate=AccuracyEstimate(0.75, (0.301, 0.954), 6, per_class=per_class),
        unknown_mask=np.isin(indices, [20, 30]),
        label_error_indices=np.array([4, 1]),
        suggested_labels=classes[[2, 0]],
        selected_indices=np.array([50, 10, 40]),
        selected_audit_mask=np.array([False, True, False]),
    )


def parse_report_data(content):
    return json.loads(re.search(rb'(?s)"application/json">(.*?)</script>', content)[1])


def test_samples_beyond_the_limit_are_counted_and_listed_ones_are_kept(monkeypatch):
    monkeypatch.setattr(report_file, "MAX_SAMPLES", 20)
    data = parse_report_data(format_report(build_result()))
    indices = np.array(data["samples"]["index"])
    assert len(set(indices)) == 20
    assert indices[data["groups"]["selected"]["positions"]].tolist() == [50, 10, 40]
    assert indices[data["groups"]["labelErrors"]["positions"]].tolist() == [4, 1]
    assert data["classes"]["nPredicted"] == [18, 18, 18]
    assert "20 of 60 samples" in data["omissions"][0]


def test_long_names_and_texts_stay_within_30_mb():
    n_samples = 100_000
    result = build_result(
        n_samples,
        data=["文<" * 1000] * n_samples,
        kind="text",
        names=["名<" * 200] * n_samples,
    )
    content = format_report(result)
    assert len(content) < 30e6
    omissions = " ".join(parse_report_data(content)["omissions"])
    assert re.match("Names are shortened .* Texts are shortened .* Only", omissions)


@pytest.mark.parametrize(
    ("model", "caption"),
    [(MMC(2), "first two"), (MMC(1), "only component"), (NearestCentroid(), "^$")],
)
def test_applied_model_is_drawn_from_its_embedding(model, caption):
    X, y = load_iris(return_X_y=True)
    result = apply_model(model.fit(X, y), X, np.full(len(X), -1))
    data = parse_report_data(format_report(result))
    assert re.search(caption, data["mapCaption"])
    assert data["classes"]["nPredicted"] == np.bincount(result.predictions).tolist()


def test_single_sample_of_class_1_is_not_an_ambiguous_label():
    X, y = load_iris(return_X_y=True)
    result = apply_model(MMC().fit(X, y), X[60:61], np.array([-1]))
    assert parse_report_data(format_report(result))["classes"]["name"] == ["1"]


def test_failed_write_keeps_the_existing_file(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("mine")
    result = build_result(data=np.full((60, 4, 4), np.nan), kind="images")
    with pytest.raises(ValueError, match="NaN"):
        write_report(result, path, overwrite=True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


@pytest.fixture(scope="module")
def browser():
    with launch_chromium("--disable-3d-apis") as browser:
        yield browser


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def open_report(browser, tmp_path):
    """A function that opens a result's report. No page may log, fail or request."""
    pages = []
    events = []

    def open_report(result, device=DESKTOP, **options):
        url = write_report(result, tmp_path / f"{len(pages)}.html", **options).as_uri()
        page = browser.new_page(offline=True, **device)
        pages.append(page)
        page.on("request", lambda each: each.url == url or events.append(each.url))
        page.on(
            "console", lambda each: each.type == "error" and events.append(each.text)
        )
        page.on("pageerror", lambda error: events.append(error))
        page.on("dialog", lambda dialog: events.append(dialog.message))
        page.goto(url)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    for page in pages:
        page.close()
    assert events == []


def count_class_pixels(page):
    """Return the number of the map's pixels in the color of each class."""
    screenshot = page.locator("#plot").screenshot(style="#map-names {display: none}")
    pixels = np.asarray(Image.open(BytesIO(screenshot)).convert("RGB"))
    colors = map(ImageColor.getrgb, PALETTE[:3])
    return [(pixels == color).all(axis=2).sum() for color in colors]


def get_marker_offset(page):
    """Return the horizontal distance of the marker from the map's center, in pixels."""
    box = page.locator("#marker").bounding_box()
    plot_box = page.locator("#plot").bounding_box()
    return box["x"] + box["width"] / 2 - plot_box["x"] - plot_box["width"] / 2


@pytest.mark.browser
def test_summary_lists_and_table(open_report, expect):
    page = open_report(build_result(notes=["Read as UTF-8."]), title="Pets")
    expect(page).to_have_title("Pets")
    expect(page.locator("#summary")).to_have_text("60 samples · 3 classes · 6 labeled")
    expect(page.locator("#accuracy")).to_contain_text(
        re.compile(r"75.0%\s+95% interval 30.1% to 95.4%, from 6 held-out labels")
    )
    for section, indices in [
        ("#selected", [50, 10, 40]),
        ("#label-errors", [4, 1]),
        ("#unknown", [20, 30]),
    ]:
        expected_names = [f"item {index}" for index in indices]
        expect(page.locator(f"{section} strong")).to_have_text(expected_names)
    expect(page.locator("#label-errors .sample").first).to_contain_text(
        "Labeled dogSuggested owl"
    )
    audit_card = page.locator("#selected .sample", has_text="audit")
    expect(audit_card.locator("strong")).to_have_text("item 10")
    assert page.locator("tbody tr").all_text_contents() == [
        "".join(["cat", "2", "18", "100%", "25%"]),
        "".join(["dog", "2", "18", "50%", "25%"]),
        "".join(["owl", "2", "18", "–", "25%"]),
    ]
    expect(page.locator("#notes li")).to_have_text(["Read as UTF-8."])
    expect(page.locator("#omissions")).to_be_hidden()


@pytest.mark.browser
def test_filters_combine_and_redraw_the_map(open_report, expect):
    page = open_report(build_result())
    names = page.locator("#matches strong")
    assert all(count_class_pixels(page))
    page.get_by_role("button", name="dog", exact=True).click()
    expect(page.locator("#match-count")).to_have_text("20 matches")
    assert [count > 0 for count in count_class_pixels(page)] == [False, True, False]
    page.get_by_label("From").fill("50")
    page.get_by_label("To", exact=True).fill("75")
    expect(names).to_have_text([f"item {index}" for index in (31, 34, 37, 40, 43)])
    page.get_by_label("Search by name").fill("ITEM 4")
    expect(names).to_have_text(["item 40", "item 43"])
    page.locator("#group").select_option("To label next")
    expect(names).to_have_text(["item 40"])
    page.get_by_role("button", name="Clear filters").click()
    expect(page.locator("#matches")).to_be_hidden()
    assert all(count_class_pixels(page))


@pytest.mark.browser
def test_zoom_and_pan_move_a_pinned_sample(open_report, expect):
    page = open_report(build_result())
    page.locator("#label-errors .panel").last.click()
    expect(page.locator("#details strong")).to_have_text("item 1")
    initial_offset = get_marker_offset(page)
    page.get_by_label("Zoom out").click()
    assert get_marker_offset(page) == pytest.approx(initial_offset / 1.6, abs=1)
    page.get_by_role("button", name="Reset").click()
    assert get_marker_offset(page) == pytest.approx(initial_offset, abs=1)

    page.locator("#plot").hover(position={"x": 20, "y": 200})
    x, y = (page.locator("#plot").bounding_box()[name] for name in "xy")
    page.mouse.down()
    page.mouse.move(x + 70, y + 200, steps=5)
    page.mouse.up()
    panned_offset = get_marker_offset(page)
    assert panned_offset == pytest.approx(initial_offset + 50, abs=1)
    page.mouse.wheel(0, 120)
    page.wait_for_timeout(300)
    assert get_marker_offset(page) < panned_offset - 10


@pytest.mark.browser
def test_pinch_zooms_the_map(open_report):
    page = open_report(build_result(), PHONE)
    page.locator("#label-errors .panel").last.dispatch_event("click")
    initial_offset = get_marker_offset(page)
    page.locator("#plot").scroll_into_view_if_needed()
    box = page.locator("#plot").bounding_box()
    x = box["x"] + box["width"] / 2
    session = page.context.new_cdp_session(page)
    event_types = ["touchStart", *["touchMove"] * 4]
    for event_type, gap in zip(event_types, range(120, 70, -10), strict=True):
        points = [{"x": x + sign * gap, "y": box["y"] + 10} for sign in (-1, 1)]
        event = {"type": event_type, "touchPoints": points}
        session.send("Input.dispatchTouchEvent", event)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert 0 < get_marker_offset(page) < 0.9 * initial_offset


@pytest.mark.browser
def test_all_points_return_after_a_gesture(open_report):
    result = build_result(30_000)
    coordinates = np.random.default_rng(0).random((30_000, 2))
    page = open_report(replace(result, map_coordinates=coordinates))
    initial_count = sum(count_class_pixels(page))
    page.locator("#plot").hover()
    page.mouse.wheel(0, -1)
    page.mouse.move(0, 0)
    page.wait_for_timeout(2000)
    assert sum(count_class_pixels(page)) == pytest.approx(initial_count, rel=0.1)


@pytest.mark.browser
@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["hover", "tap"])
def test_pointing_shows_the_thumbnail_text_or_row(open_report, expect, device):
    def point_at_center(result):
        page = open_report(result, device)
        plot = page.locator("#plot")
        (plot.tap if device is PHONE else plot.hover)()
        details = page.locator("#details")
        expect(details).to_contain_text("item 299Predicted owlConfidence 99.7%")
        assert page.evaluate("document.documentElement.scrollWidth == innerWidth")
        return details

    expect(point_at_center(build_result(300)).locator("dd")).to_have_text(
        ["299", "-299"]
    )
    texts = [f"{'long' * 50} {index}" for index in range(300)]
    details = point_at_center(build_result(300, data=texts, kind="text"))
    expect(details.locator("blockquote")).to_have_text(texts[-1])
    images = np.full((300, 32, 32, 3), [255, 0, 0], np.uint8)
    images[-1] = [0, 0, 255]
    details = point_at_center(build_result(300, data=images, kind="images"))
    thumbnail = Image.open(BytesIO(details.locator("canvas").screenshot())).convert(
        "RGB"
    )
    assert thumbnail.getpixel((50, 50)) == pytest.approx((0, 0, 255), abs=10)


@pytest.mark.browser
@pytest.mark.parametrize("kind", ["text", "vectors"])
def test_markup_stays_text(open_report, expect, kind):
    texts = [MARKUP] * 60
    result = build_result(
        classes=np.array([f"{MARKUP}{index}" for index in range(3)], object),
        data=texts if kind == "text" else pd.DataFrame({MARKUP: texts}),
        kind=kind,
        names=texts,
        notes=[MARKUP],
    )
    estimate = replace(result.estimate, notes=(MARKUP,))
    page = open_report(replace(result, estimate=estimate), title=MARKUP)
    page.locator("#plot").hover()
    for selector in [
        "h1",
        "#estimate-notes",
        "#notes li",
        "#legend button",
        "#map-names span",
        "tbody tr",
        "#details strong",
        "#details .class-name",
        "#details :is(blockquote, dt)",
        "#details :is(blockquote, dd)",
    ]:
        expect(page.locator(selector).first).to_contain_text(MARKUP)
    assert page.locator("img, b").count() == 0


@pytest.mark.browser
def test_results_without_labels_or_without_a_map(open_report, expect, tmp_path):
    X, y = load_iris(return_X_y=True)
    path = tmp_path / "iris.csv"
    pd.DataFrame(X, columns=[*"abcd"]).to_csv(path, index=False)
    page = open_report(label_dataset(load_data(path, target=False)))
    expect(page.locator("#summary")).to_have_text("150 samples · no labels")
    expect(page.locator("#plot")).to_be_visible()
    expect(page.locator("#accuracy")).to_be_hidden()

    result = apply_model(NearestCentroid().fit(X, y), X, np.full(150, -1))
    page = open_report(result, PHONE)
    expect(page.locator("#plot")).to_be_hidden()
    expect(page.locator("#accuracy")).to_contain_text("Not measured")
    page.get_by_role("button", name="Show more (146 left)").tap()
    expect(page.locator("#matches .sample")).to_have_count(52)
