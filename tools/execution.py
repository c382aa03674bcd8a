"""Run notebooks in a Jupyter kernel, for the manual's pages and for the site."""

import os
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SKIPPED_DIRECTIVES = {"bench", "widget", "eval: false"}
FIGURE_SETUP = "from tools.execution import register_figure_text as _setup; _setup()"


def parse_directives(source: str) -> set[str]:
    """Return the `#|` directives of a cell, without that prefix."""
    return set(re.findall(r"^#\| (.+)", source, re.MULTILINE))


def describe_figure(figure: Any) -> str:
    """Return alternative text for a Matplotlib figure, from its titles and labels."""
    axis_labels = [
        " against ".join(filter(None, [ax.get_ylabel(), ax.get_xlabel()]))
        for ax in figure.axes
    ]
    titles = [ax.get_title() for ax in figure.axes]
    phrases = filter(None, [figure.get_suptitle(), *axis_labels, *titles])
    text = "; ".join(dict.fromkeys(phrases))
    return " ".join(re.sub(r"[][$\\\"]", "", text).split())


def register_figure_text() -> None:
    """In a kernel, make `describe_figure` the plain-text output of every figure."""
    from matplotlib.figure import Figure

    # Not an IPython formatter, which the inline backend would remove as it starts.
    Figure.__repr__ = describe_figure  # type: ignore[method-assign, assignment]


def get_alt_text(cell: Any, output: Any) -> str:
    """Return the `fig-alt` directive of `cell`, else the description in `output`."""
    directive = re.search(r'^#\| fig-alt: "(.+)"', cell.source, re.MULTILINE)
    return directive[1] if directive else output.data["text/plain"]


def execute_notebook(notebook: Any, directory: Path) -> None:
    """Run the cells in `directory`, except those with one of `SKIPPED_DIRECTIVES`."""
    from nbclient import NotebookClient

    for cell in notebook.cells:
        if parse_directives(cell.source) & SKIPPED_DIRECTIVES:
            cell.metadata["tags"] = ["skip-execution"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    environment.pop("MPLBACKEND", None)  # the kernel's own backend captures figures
    NotebookClient(
        notebook,
        record_timing=False,
        extra_arguments=[
            "--log-level=ERROR",
            f"--IPKernelApp.exec_lines={FIGURE_SETUP}",
        ],
    ).execute(cwd=directory, env=environment)


def enter_temporary_directory() -> TemporaryDirectory[str]:
    """Change to an empty directory, and put this environment's commands on the PATH.

    The directory is deleted when the returned object is.
    """
    directory = TemporaryDirectory()
    os.chdir(directory.name)
    os.environ["PATH"] = (
        f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    )
    return directory
