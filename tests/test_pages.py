"""A page shows its cells' outputs, and runs again when its code or data change."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools import pages

FIGURE_CODE = """#| echo: false
import matplotlib.pyplot as plt
_ = plt.subplot(xlabel="labels", ylabel="accuracy")"""


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    """The path of a notebook whose page is `tmp_path / "page.md"`."""
    path = tmp_path / "page.ipynb"
    monkeypatch.setattr(pages, "ROOT", tmp_path)
    monkeypatch.setattr(pages, "FIGURE_DIRECTORY", tmp_path)
    monkeypatch.setattr(pages, "PAGES", {path: tmp_path / "page.md"})
    return path


def write_notebook(path, text, *sources):
    cells = [
        new_code_cell(source, id=f"cell-{index}")
        for index, source in enumerate(sources)
    ]
    nbformat.write(new_notebook(cells=[new_markdown_cell(text), *cells]), path)


def test_page_keeps_its_outputs_when_only_the_text_changes(notebook, monkeypatch):
    sources = ["print(6 * 7)", "#| hide\nprint('hidden')", FIGURE_CODE]
    write_notebook(notebook, "# Old", *sources)
    pages.write_page(notebook, run=False)
    text = pages.PAGES[notebook].read_text()
    assert "```text\n42\n```" in text
    assert "![accuracy against labels](page-cell-2-1.png)" in text
    assert "hidden" not in text and "subplot" not in text

    monkeypatch.delattr(pages, "execute_notebook")
    write_notebook(notebook, "# New", *sources)
    pages.write_page(notebook, run=False)
    assert pages.PAGES[notebook].read_text() == text.replace("# Old", "# New")


def test_checksum_changes_with_the_code_and_its_csv_files(notebook):
    checksums = set()
    for source, content in [("print", "1"), ("print", "2"), ("open", "2")]:
        write_notebook(notebook, "# Title", f'{source}("table.csv")')
        notebook.with_name("table.csv").write_text(content)
        checksums.add(pages.compute_checksum(notebook))
    assert len(checksums) == 3
