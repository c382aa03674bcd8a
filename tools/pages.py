"""Write README.md and docs/ from their notebooks.

Text and code are copied, and each code cell is followed by its output. A page stores
those outputs with a checksum of the code and CSV files that produced them, and its
notebook runs only when that checksum changes, or with `--run`. So the pages do not
depend on the machine that checks them.

A cell marked `#| output: asis` always runs, and is replaced by the Markdown that it
prints. `#| echo: false` omits a cell's code; `#| hide` and `#| bench` omit the cell.
"""

import argparse
import base64
import contextlib
import hashlib
import io
import re
from pathlib import Path
from typing import Any

import nbformat

from tools.execution import (
    ROOT,
    SKIPPED_DIRECTIVES,
    execute_notebook,
    get_alt_text,
    parse_directives,
)

# Directories of nbs/ and of docs/, with their titles.
SECTIONS = {
    "getting_started": "Getting started",
    "guide": "User guide",
    "reference": "Reference",
    "papers": "Papers",
    "benchmarks": "Benchmarks",
    "development": "Development",
}
PAGES = {
    path: ROOT / "docs" / directory / f"{path.stem.partition('_')[2]}.md"
    for directory in SECTIONS
    for path in sorted(ROOT.glob(f"nbs/{directory}/*.ipynb"))
} | {
    ROOT / "nbs/contents.ipynb": ROOT / "docs/README.md",
    ROOT / "nbs/index.ipynb": ROOT / "README.md",  # last, since it quotes other pages
}
FIGURE_DIRECTORY = ROOT / "docs/figures"
STORED_OUTPUT = re.compile(r"<!-- output (\S+) -->\n(.*?)\n<!-- end -->", re.DOTALL)
SHELL_MAGIC = "%%sh\n"


def read_cells(notebook: Path) -> list[Any]:
    return nbformat.read(notebook, as_version=4).cells


def parse_title(cell: Any) -> tuple[str, str]:
    """Return the title and the summary in a notebook's first cell."""
    title, _, summary = cell.source.removeprefix("# ").partition("\n\n> ")
    return title, summary


def print_contents() -> None:
    """Print a table of the pages in each section, with links relative to nbs/."""
    for directory, section_title in SECTIONS.items():
        print(f"\n## {section_title}\n\n| Page | Topic |\n|---|---|")
        for notebook in PAGES:
            if notebook.parent.name == directory:
                title, summary = parse_title(read_cells(notebook)[0])
                print(f"| [{title}]({directory}/{notebook.name}) | {summary} |")


def has_stored_output(cell: Any) -> bool:
    """Return whether a page shows the output that `cell` gave when it last ran."""
    excluded = {"hide", "output: asis", *SKIPPED_DIRECTIVES}
    return cell.cell_type == "code" and not parse_directives(cell.source) & excluded


def compute_checksum(notebook: Path) -> str:
    """Return a checksum of the code and CSV files behind a page's stored outputs."""
    cells = read_cells(notebook)
    if not any(map(has_stored_output, cells)):
        return ""
    code = "\n".join(
        f"{cell.id}\n{cell.source}"
        for cell in cells
        if cell.cell_type == "code"
        and not parse_directives(cell.source) & SKIPPED_DIRECTIVES
    )
    tables = [
        path.read_text("utf-8")
        for path in sorted(notebook.parent.glob("*.csv"))
        if f'"{path.name}"' in code
    ]
    return hashlib.sha256("".join([code, *tables]).encode()).hexdigest()[:12]


def format_header(notebook: Path) -> str:
    source = notebook.relative_to(ROOT).as_posix()
    checksum = compute_checksum(notebook)
    suffix = f" Checksum of its code: {checksum}." if checksum else ""
    return f"<!-- Generated from {source} by `make export`.{suffix} -->"


def format_outputs(cell: Any, page: Path) -> str:
    """Return the outputs of an executed cell as Markdown, and save its figures."""
    text = ""
    images: list[str] = []
    for output in cell.outputs:
        if "image/png" in output.get("data", {}):
            name = f"{page.stem.lower()}-{cell.id}-{len(images) + 1}.png"
            path = FIGURE_DIRECTORY / name
            path.write_bytes(base64.b64decode(output.data["image/png"]))
            link = path.relative_to(page.parent, walk_up=True).as_posix()
            images.append(f"![{get_alt_text(cell, output)}]({link})")
        elif output.output_type == "execute_result":
            text += output.data["text/plain"]
        # Python's stderr has progress bars; a command's has its messages.
        elif output.get("name") == "stdout" or cell.source.startswith(SHELL_MAGIC):
            text += output.text
    text = "\n".join(line.rstrip() for line in text.splitlines())
    return "\n\n".join([f"```text\n{text}\n```", *images] if text else images)


def compute_outputs(notebook: Path) -> dict[str, str]:
    """Run a notebook, and return the Markdown of each shown output by cell id."""
    content = nbformat.read(notebook, as_version=4)
    execute_notebook(content, notebook.parent)
    return {
        cell.id: format_outputs(cell, PAGES[notebook])
        for cell in filter(has_stored_output, content.cells)
    }


def read_outputs(notebook: Path) -> dict[str, str]:
    """Return the Markdown of each output that a notebook's page stores, by cell id."""
    return dict(STORED_OUTPUT.findall(PAGES[notebook].read_text("utf-8")))


def format_code(cell: Any) -> str:
    """Return the source of a code cell, without directives, as a fenced block."""
    language = "sh" if cell.source.startswith(SHELL_MAGIC) else "python"
    source = cell.source.removeprefix(SHELL_MAGIC)
    return f"```{language}\n{re.sub(r'(?m)^#\|.*\n', '', source)}\n```"


def print_excerpt(notebook_name: str, cell_id: str) -> None:
    """Print a cell's code and stored output; `notebook_name` is relative to nbs/."""
    notebook = ROOT / "nbs" / notebook_name
    cell = next(cell for cell in read_cells(notebook) if cell.id == cell_id)
    print(format_code(cell), read_outputs(notebook)[cell_id], sep="\n\n")


def run_markdown_cell(cell: Any, directory: Path, namespace: dict[str, Any]) -> str:
    """Run a cell marked `#| output: asis` in `directory`, and return what it prints."""
    with (
        contextlib.chdir(directory),
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        exec(cell.source, namespace)
    return printed.getvalue().strip()


def rewrite_links(text: str, notebook: Path) -> str:
    """Redirect relative links from notebooks to their generated pages."""

    def rewrite_link(link: re.Match[str]) -> str:
        source = (notebook.parent / link[1]).resolve(strict=True)
        directory = PAGES[notebook].parent
        page = PAGES.get(source, source).relative_to(directory, walk_up=True)
        return f"]({page.as_posix()}"

    return re.sub(r"\]\((?!https?:|#)([^)#]+)", rewrite_link, text)


def render_page(notebook: Path, outputs: dict[str, str]) -> str:
    """Return the Markdown page of a notebook, given its `outputs` by cell id."""
    parts = [format_header(notebook)]
    namespace: dict[str, Any] = {}
    for cell in read_cells(notebook):
        directives = parse_directives(cell.source)
        if cell.cell_type == "markdown":
            parts.append(rewrite_links(cell.source, notebook))
        elif "output: asis" in directives:
            markdown = run_markdown_cell(cell, notebook.parent, namespace)
            parts.append(rewrite_links(markdown, notebook))
        elif not directives & {"hide", "bench", "echo: false"}:
            parts.append(format_code(cell))
        if outputs.get(cell.id):
            parts.append(f"<!-- output {cell.id} -->\n{outputs[cell.id]}\n<!-- end -->")
    return "\n\n".join(parts) + "\n"


def write_page(notebook: Path, *, run: bool) -> None:
    """Write a notebook's page; run it if `run` is true or its checksum has changed."""
    page = PAGES[notebook]
    checksum = compute_checksum(notebook)
    if not checksum:
        outputs = {}
    elif run or not page.exists() or checksum not in page.read_text("utf-8"):
        print(f"Running {notebook.relative_to(ROOT)}", flush=True)
        outputs = compute_outputs(notebook)
    else:
        outputs = read_outputs(notebook)
    page.parent.mkdir(exist_ok=True)
    page.write_text(render_page(notebook, outputs), encoding="utf-8", newline="\n")


def find_unused_files() -> list[Path]:
    """Return the pages in docs/ that have no notebook, and figures on no page."""
    text = "".join(page.read_text("utf-8") for page in PAGES.values())
    pages = [*ROOT.glob("docs/*.md"), *ROOT.glob("docs/*/*.md")]
    return [
        *(page for page in pages if page not in PAGES.values()),
        *(path for path in FIGURE_DIRECTORY.glob("*") if f"/{path.name})" not in text),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Write README.md and docs/.")
    parser.add_argument("notebooks", nargs="*", type=Path, help="default: all")
    parser.add_argument("--run", action="store_true", help="renew stored outputs")
    arguments = parser.parse_args()
    FIGURE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for notebook in arguments.notebooks or PAGES:
        write_page(notebook.resolve(), run=arguments.run)
    if not arguments.notebooks:
        for path in find_unused_files():
            path.unlink()


if __name__ == "__main__":
    main()
