"""Every notebook runs, and everything generated from the notebooks is current."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from tools.pages import (
    PAGES,
    ROOT,
    find_unused_files,
    parse_title,
    read_outputs,
    render_page,
)

NOTEBOOKS = sorted([*ROOT.glob("nbs/*.ipynb"), *ROOT.glob("nbs/[!.]*/*.ipynb")])
TORCH_NOTEBOOKS = [
    ROOT / "nbs/features/06_pretrained_model.ipynb",
    ROOT / "nbs/features/14_sentence_model.ipynb",
]
PRETRAINED_NOTEBOOKS = [
    *TORCH_NOTEBOOKS,
    *(path for path in NOTEBOOKS if b"#| pretrained" in path.read_bytes()),
]
STALE_HINT = "is stale: run `make export`"


def get_notebook_id(path):
    return f"{path.parent.name}/{path.stem}"


def run_nbdev(command, *arguments, cwd=ROOT):
    script = Path(sys.executable).with_name(f"nbdev-{command}")
    process = subprocess.run(
        [script, *arguments], cwd=cwd, capture_output=True, text=True
    )
    if process.returncode:
        pytest.fail(process.stdout + process.stderr, pytrace=False)


def read_modules(root):
    paths = root.glob("manifold_dr/**/*.py")
    return {path.relative_to(root): path.read_text("utf-8") for path in paths}


@pytest.mark.pretrained
@pytest.mark.parametrize("path", PRETRAINED_NOTEBOOKS, ids=get_notebook_id)
def test_notebook_with_pretrained_model(path):
    run_nbdev("test", path, "--flags", "pretrained")


@pytest.mark.parametrize(
    "path",
    [path for path in NOTEBOOKS if path not in TORCH_NOTEBOOKS],
    ids=get_notebook_id,
)
def test_notebook(path):
    cells = json.loads(path.read_bytes())["cells"]
    assert not any(cell.get("outputs") for cell in cells), "clear the outputs"
    run_nbdev("test", path)


def test_modules_are_up_to_date(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    for path in [ROOT / "pyproject.toml", *ROOT.glob("manifold_dr/**/__init__.py")]:
        destination = tmp_path / path.relative_to(ROOT)
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, destination)
    run_nbdev("export", cwd=tmp_path)
    assert read_modules(ROOT) == read_modules(tmp_path), f"the package {STALE_HINT}"


@pytest.mark.parametrize("notebook", PAGES, ids=get_notebook_id)
def test_page_is_up_to_date(notebook):
    expected = render_page(notebook, read_outputs(notebook))
    assert PAGES[notebook].read_text("utf-8") == expected, f"the page {STALE_HINT}"


def test_docs_has_no_unused_files():
    assert find_unused_files() == [], f"docs/ {STALE_HINT}"


def test_first_cells_hold_only_a_title_and_a_summary():
    for path in NOTEBOOKS:
        title, summary = parse_title(nbformat.read(path, 4).cells[0])
        assert "\n" not in title + summary.strip(), path
