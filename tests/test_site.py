"""Every page of the site is legible in Chromium: `make docs test-browser`."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from tools.chromium import launch_chromium
from tools.pages import ROOT

SITE_DIRECTORY = ROOT / "docs/site"
pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not SITE_DIRECTORY.exists(), reason="run `make docs` first"),
]

# Opens the folded code, and returns a description of each fault in the layout.
FIND_FAULTS = r"""async (isDesktop) => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  await document.fonts.ready;
  await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve)));
  const faults = [];
  const report = (kind, node) =>
    faults.push(`${kind}: ${JSON.stringify(node.textContent.slice(0, 60))}`);
  const main = document.querySelector("main");
  if (document.documentElement.scrollWidth > innerWidth) report("page scrolls", main);
  for (const element of main.querySelectorAll("table, pre, div, .katex-display")) {
    const overflow = getComputedStyle(element).overflowX;
    const fits = element.scrollWidth <= element.clientWidth + 1;
    if (fits || overflow === "visible") continue;
    const hasCue = getComputedStyle(element, "::before").content.includes("scroll");
    if (!hasCue || overflow === "hidden") report("clipped with no cue", element);
    if (isDesktop && element.matches("pre")) report("clipped code", element);
    if (element.querySelector("th:last-child")?.textContent === "Holds")
      report("clipped verdicts", element);
  }
  for (const image of main.querySelectorAll("img"))
    if (!image.alt.trim() || !image.naturalWidth) faults.push(`image: ${image.src}`);
  const walker = document.createTreeWalker(main, NodeFilter.SHOW_TEXT);
  const range = new Range();
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.parentElement.closest("pre, .math")) continue;
    for (const word of node.data.matchAll(/--[\w-]+|\w{2,24}\b/g)) {
      if (/\w/.test(node.data[word.index - 1] ?? "")) continue;  // wider than a phone
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (range.getClientRects().length > 1) faults.push(`broken word: ${word[0]}`);
    }
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def site_url():
    handler = partial(SimpleHTTPRequestHandler, directory=SITE_DIRECTORY)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.parametrize("width", [390, 1280])
def test_pages_are_legible(site_url, width):
    paths = sorted(SITE_DIRECTORY.glob("**/*.html"))
    assert paths
    faults = []
    with launch_chromium() as browser:
        page = browser.new_page(viewport={"width": width, "height": 800})
        for path in paths:
            name = path.relative_to(SITE_DIRECTORY).as_posix()
            page.goto(site_url + name)
            faults += [
                f"{name}: {each}" for each in page.evaluate(FIND_FAULTS, width > 390)
            ]
    assert not faults, "\n".join(faults)
