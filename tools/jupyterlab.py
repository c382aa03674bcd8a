"""A local JupyterLab in Chromium, for the browser tests and the latency benchmark."""

import os
import re
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Thread
from typing import Any

import nbformat

from tools.chromium import launch_chromium

SERVER_FLAGS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--LabApp.news_url=",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]
TIMEOUT_MILLISECONDS = 180_000


@contextmanager
def open_jupyterlab(directory: Path) -> Iterator[Any]:
    """Serve `directory`, and yield a Playwright page that is logged in."""
    token = secrets.token_hex()
    environment = os.environ | {
        "JUPYTER_CONFIG_DIR": str(directory / "config"),
        "JUPYTER_RUNTIME_DIR": str(directory / "runtime"),
        "JUPYTER_TOKEN": token,
    }
    with ExitStack() as stack:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *SERVER_FLAGS],
            cwd=directory,
            env=environment,
            stderr=subprocess.PIPE,
            text=True,
        )
        stack.callback(server.wait)
        stack.callback(server.terminate)
        assert server.stderr
        matches = (re.search(r"http://127.0.0.1:\d+", line) for line in server.stderr)
        url = next(filter(None, matches))[0]
        Thread(target=server.stderr.read, daemon=True).start()  # a full pipe blocks it
        browser = stack.enter_context(launch_chromium())
        page = browser.new_page(base_url=url, viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        page.goto(f"/login?token={token}&next=/api")
        yield page


def run_notebook(page: Any, directory: Path, code: str) -> None:
    """Open a new notebook in `directory`, and start its only cell, `code`."""
    name = f"{secrets.token_hex(4)}.ipynb"
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(code)],
        metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    )
    nbformat.write(notebook, directory / name)
    page.goto(f"/lab/tree/{name}?reset")
    page.get_by_text("| Idle").wait_for()
    page.locator(".jp-Cell .cm-content").click()
    page.keyboard.press("Control+Enter")
