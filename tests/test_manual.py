"""The names and links in the manual exist."""

import re
from pkgutil import resolve_name

from manifold_dr.cli.arguments import build_parser
from tools.pages import PAGES, ROOT, read_cells

SUBPACKAGES = [path.parent.name for path in ROOT.glob("manifold_dr/*/__init__.py")]
DOTTED_NAME = re.compile(
    rf"`(?:manifold_dr\.)?((?:{'|'.join(SUBPACKAGES)})(?:\.\w+)+)`"
)


def list_heading_anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_dotted_names_resolve():
    text = "\n".join(page.read_text("utf-8") for page in PAGES.values())
    file_suffixes = (".csv", ".html", ".png", ".sqlite")
    names = {
        name for name in DOTTED_NAME.findall(text) if not name.endswith(file_suffixes)
    }
    assert "report.plots.plot_factorization" in names
    for name in names:
        resolve_name(f"manifold_dr.{name}")


def test_links_to_headings_resolve():
    links = [
        (page.parent / path if path else page, anchor)
        for page in PAGES.values()
        for path, anchor in re.findall(
            r"\]\(([\w./]+\.md)?#([^)]+)\)", page.read_text("utf-8")
        )
    ]
    assert links
    assert [
        each for each in links if each[1] not in list_heading_anchors(each[0])
    ] == []


def test_reference_lists_exactly_the_command_options():
    help_text = build_parser().format_help()
    page = (ROOT / "docs/reference/command_line.md").read_text("utf-8")
    flag = re.compile(r"--[a-z]+(?:-[a-z]+)*")
    assert set(flag.findall(page.partition("## Options")[2])) == set(
        flag.findall(help_text)
    )


def test_links_between_notebooks_resolve():
    broken_links = [
        (notebook.name, target)
        for notebook in ROOT.glob("nbs/[!.]*/*.ipynb")
        for cell in read_cells(notebook)
        for target in re.findall(r"\]\(([\w./]+\.ipynb)", cell.source)
        if not (notebook.parent / target).exists()
    ]
    assert broken_links == []
