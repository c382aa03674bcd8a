"""Chromium under Playwright, for the browser tests and benchmarks."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update"]


@contextmanager
def launch_chromium(*flags: str) -> Iterator[Any]:
    """Yield the system's Chromium as a Playwright browser, started with `flags`."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "Put chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=[*OFFLINE_FLAGS, *flags]
        )
