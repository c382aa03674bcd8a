"""The widgets, driven in JupyterLab in Chromium: `make test-browser`."""

import re

import psutil
import pytest
from sklearn.datasets import load_digits

from tools.jupyterlab import open_jupyterlab, run_notebook

pytestmark = pytest.mark.browser


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=180_000)
    return expect


@pytest.fixture
def page(tmp_path):
    with open_jupyterlab(tmp_path) as page:
        yield page


def test_explorer(page, expect, tmp_path):
    run_notebook(page, tmp_path, "from manifold_dr import explore\nexplore()")
    status = page.locator(".widget-html-content")
    figure = page.locator("img.widget-image")
    expect(status).to_contain_text(
        re.compile(r"FewLabelDA on digits, 3 .* 896 .* is 9\d\.\d%")
    )
    first = figure.get_attribute("src")
    page.screenshot(path=tmp_path / "explorer.png")
    page.get_by_label("Method").select_option("SSNPP")
    page.get_by_label("Data", exact=True).select_option("wine")
    page.locator(".widget-slider .noUi-handle").press("ArrowRight")
    expect(status).to_contain_text(re.compile(r"SSNPP on wine, 4 labels .* on 88"))
    expect(figure).not_to_have_attribute("src", first)
    assert (
        figure.evaluate("image => image.decode().then(() => image.naturalWidth)")
        == 1125
    )


class WidgetDriver:
    """The labeling widget on `page`, as a person uses it."""

    def __init__(self, page, expect):
        self.page = page
        self.expect = expect
        self.root = page.locator(".mdr")
        self.wait_until_ready()
        self.root.locator(".mdr-name").click()

    def wait_until_ready(self):
        self.expect(self.root).to_have_attribute("aria-busy", "false")

    def get_sample_index(self):
        return int(self.root.locator(".mdr-name").inner_text().split()[1]) - 1

    def press_key(self, key):
        """Press `key`, and return the index of the sample that it answered."""
        index = self.get_sample_index()
        self.page.keyboard.press(key)
        self.wait_until_ready()
        return index


def read_labels(path):
    """Return the label cells that are not blank, by sample index."""
    rows = [line.split(",") for line in path.read_text("utf-8-sig").splitlines()[1:]]
    return {int(name.split()[1]) - 1: label for name, label, *_ in rows if label}


DIGITS_CODE = """\
import os, pathlib, sklearn.datasets, manifold_dr
pathlib.Path("kernel.pid").write_text(str(os.getpid()))
digits = sklearn.datasets.load_digits()
digits.target = None
manifold_dr.LabelingWidget(digits, "labels.csv", classes=range(10), pretrained=False)"""


def test_labeling_survives_killed_kernel(page, expect, tmp_path):
    y = load_digits().target
    path = tmp_path / "labels.csv"
    run_notebook(page, tmp_path, DIGITS_CODE)
    widget = WidgetDriver(page, expect)
    expect(widget.root.locator(".mdr-activity")).not_to_contain_text("Fitting")
    expected = {}
    for _ in range(24):
        label = str(y[widget.get_sample_index()])
        expected[widget.press_key(label)] = label
        assert read_labels(path) == expected
    expect(widget.root.locator(".mdr-activity")).not_to_contain_text("Fitting")
    expect(widget.root.locator(".mdr-accuracy")).to_contain_text("95% interval")
    assert not widget.root.locator(".mdr-error").text_content()
    widget.root.screenshot(path=tmp_path / "labeling_widget.png")  # shown in the guide
    expected[widget.press_key("ArrowRight")] = "?"
    mistaken_index = widget.press_key("0")
    widget.press_key("ArrowLeft")
    assert widget.get_sample_index() == mistaken_index

    kernel = psutil.Process(int((tmp_path / "kernel.pid").read_text()))
    children = kernel.children()
    kernel.kill()
    assert read_labels(path) == expected
    assert children and not psutil.wait_procs(children, timeout=60)[1]
    page.get_by_role("dialog").get_by_role("button", name="Ok").click()
    page.locator(".jp-Cell .cm-content").click()
    old_root = widget.root.element_handle()
    page.keyboard.press("Control+Enter")
    old_root.wait_for_element_state("hidden")
    widget = WidgetDriver(page, expect)
    expect(widget.root).to_contain_text("24 of 1,797 labeled, 1 skipped")
    expect(widget.root.locator(".mdr-accuracy")).to_contain_text("95% interval")
    assert widget.get_sample_index() == mistaken_index
    expected[widget.press_key("7")] = "7"
    assert read_labels(path) == expected


TEXTS_CODE = """\
import sklearn.utils, manifold_dr
texts = [f"<img src=x> word{i % 7} <b>term{i % 5}</b>" for i in range(60)]
dataset = sklearn.utils.Bunch(data=texts, kind="text")
classes = ["dog", "ant", *(f"class {i}" for i in range(98))]
manifold_dr.LabelingWidget(dataset, "labels.csv", classes=classes, pretrained=False)"""


def test_labeling_keys_and_clicks(page, expect, tmp_path):
    run_notebook(page, tmp_path, TEXTS_CODE)
    widget = WidgetDriver(page, expect)
    expect(widget.root.locator(".mdr-sample")).to_contain_text("<img src=x> word")
    # In JupyterLab, d d deletes the cell and a inserts one.
    keys = {"d": "dog", "a": "ant"}
    expected = {widget.press_key(key): keys[key] for key in "dda"}
    expect(page.locator(".jp-Cell")).to_have_count(1)

    # The second press of a double press arrives just after the next sample.
    expected[widget.get_sample_index()] = "dog"
    widget.root.evaluate("""root => new MutationObserver((_, observer) => {
        observer.disconnect();
        root.dispatchEvent(new KeyboardEvent("keydown", {key: "d"}));
    }).observe(root, {attributeFilter: ["data-question-id"]})""")
    widget.press_key("d")
    expected[widget.get_sample_index()] = "class 3"
    widget.root.locator(".mdr-classes").get_by_title("class 3", exact=True).dblclick()
    widget.wait_until_ready()

    for typed, label in [("s 97", "class 97"), ("<i>new", "<i>new"), ("DOG", "dog")]:
        page.keyboard.type(f"/{typed}")
        expected[widget.press_key("Enter")] = label
    expect(widget.root.locator(".mdr-classes button").last).to_have_text("<i>new×1")
    page.keyboard.type("/n/a")
    widget.press_key("Enter")
    expect(widget.root.locator(".mdr-message")).to_contain_text("means no label")

    expect(widget.root.locator(".mdr-activity")).not_to_contain_text("Fitting")
    while "audit" in widget.root.locator(".mdr-badge").inner_text():
        expected[widget.press_key("a")] = "ant"
    expect(widget.root.locator(".mdr-activity")).not_to_contain_text("Fitting")
    page.wait_for_timeout(400)  # a guess that has just changed cannot be accepted
    guess = widget.root.locator(".mdr-guesses button").first.get_attribute("title")
    expected[widget.press_key("Enter")] = guess
    assert read_labels(tmp_path / "labels.csv") == expected
    expect(widget.root.locator(".mdr-error")).to_be_empty()
