"""Render docs/site with Quarto, from a temporary copy of nbs/.

The source notebooks are run. The manual's show the outputs that docs/ stores.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from joblib import Parallel, delayed
from nbformat.v4 import new_markdown_cell, new_raw_cell
from tqdm import tqdm

from tools.api import PUBLIC, format_api_entry
from tools.execution import ROOT, execute_notebook, get_alt_text, parse_directives
from tools.experiments import settings
from tools.pages import (
    FIGURE_DIRECTORY,
    PAGES,
    SECTIONS,
    format_code,
    parse_title,
    read_outputs,
    run_markdown_cell,
)

# The sidebar's sections after the manual's: directories of nbs/, with their titles.
SOURCE_SECTIONS = {
    "few_label": "FewLabelDA",
    "selection": "Sample selection",
    "maps": "Maps",
    "embedding": "Graph embeddings",
    "sparse": "Sparse codes",
    "grassmann": "Image sets",
    "nmf": "Factorizations",
    "lie": "Shapes",
    "features": "Features",
    "geometry": "Geometry",
    "core": "Core",
    "data": "Reading files",
    "evaluation": "Evaluation",
    "workflow": "Labeling workflow",
    "report": "Plots and reports",
    "cli": "Command line",
    "widgets": "Widgets",
}
# Cells that the visible code depends on, by id. Their pages show them folded.
SETUP_TITLES = {"imports": "Imports", "test-imports": "Setup of the checks"}
# The directives that are not passed on to Quarto.
DIRECTIVE = re.compile(r"^#\| (?!output|echo).*\n?", re.MULTILINE)
FIGURE_PATH = re.compile(r"\]\((\.\./)?(docs/)?figures/")
IMAGE = re.compile(r"!\[([^]]+)\]\(([^)]+)\)")
WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"
WIDGET_NOTE = "*In JupyterLab (`make lab`), a widget here redraws the figure above.*"


def build_api_cells(code: str, module: str | None) -> list[Any]:
    """Return a Markdown cell for each public name that `code` defines in `module`."""
    names = dict.fromkeys(re.findall(r"^(?:class|def) (\w+)", code, re.MULTILINE))
    return [
        new_markdown_cell(format_api_entry(name, PUBLIC[name]))
        for name in names
        if name in PUBLIC and PUBLIC[name].__module__ == module
    ]


def fold_cell(cell: Any, summary: str) -> Any:
    """Make Quarto show a code cell folded under `summary`, and return the cell."""
    code = DIRECTIVE.sub("", cell.source)
    cell.source = f'#| code-fold: true\n#| code-summary: "{summary}"\n{code}'
    return cell


def convert_cell(cell: Any, module: str | None) -> list[Any]:
    """Return the cells that replace one executed cell of a source notebook."""
    if cell.cell_type == "markdown":
        return [cell]
    directives = parse_directives(cell.source)
    code = DIRECTIVE.sub("", cell.source)
    if "widget" in directives:
        return [new_markdown_cell(WIDGET_NOTE)]
    if ("hide" in directives and cell.id not in SETUP_TITLES) or not code.strip():
        return []
    figures = [each for each in cell.outputs if "image/png" in each.get("data", {})]
    alt_texts = [get_alt_text(cell, figure) for figure in figures]
    if directives & {"export", "hide"}:
        fold_cell(cell, SETUP_TITLES.get(cell.id, "Source"))
    else:
        cell.source = code
    if figures:  # Quarto indexes a list by all outputs, and not by figures alone
        alt_text = alt_texts if len(figures) > 1 else alt_texts[0]
        cell.source = f"#| fig-alt: {json.dumps(alt_text)}\n{cell.source}"
    is_exported = directives & {"export", "exports"}
    return [*(build_api_cells(code, module) if is_exported else []), cell]


def convert_source_cells(notebook: Any, path: Path) -> list[Any]:
    """Run the source notebook at `path`, and return its page's cells."""
    execute_notebook(notebook, path.parent)
    clean_outputs(notebook, path.name)
    cells = notebook.cells[1:]
    module = find_module_name(cells[0].source)
    return [converted for cell in cells for converted in convert_cell(cell, module)]


def convert_manual_cells(notebook: Any, original_path: Path) -> list[Any]:
    """Return the page's cells for a notebook of the manual, with its stored outputs."""
    outputs = read_outputs(original_path)
    namespace: dict[str, Any] = {}
    has_experiments = any("#| bench" in cell.source for cell in notebook.cells)
    cells = []
    for cell in notebook.cells[1:]:
        directives = parse_directives(cell.source)
        if cell.cell_type == "markdown":
            cells.append(cell)
        elif "bench" in directives:
            cells.append(fold_cell(cell, f"Experiment: {cell.id.removesuffix('-run')}"))
        elif "hide" in directives:
            if has_experiments:  # they depend on the hidden cells
                cells.append(fold_cell(cell, f"Setup: {cell.id}"))
        elif "output: asis" in directives:
            markdown = run_markdown_cell(cell, original_path.parent, namespace)
            cells.append(new_markdown_cell(markdown))
        elif "echo: false" not in directives:
            cells.append(new_markdown_cell(format_code(cell)))
        if cell.id in outputs:
            cells.append(new_markdown_cell(outputs[cell.id]))
    return cells


def clean_outputs(notebook: Any, file_name: str) -> None:
    """Remove metadata, progress bars and HTML; move stderr to the build's log."""
    for cell in notebook.cells:
        cell.metadata = {}
        for output in list(cell.get("outputs", [])):
            if output.get("name") == "stderr":
                print(f"{file_name}:{cell.id}: {output.text[:200]}", file=sys.stderr)
                cell.outputs.remove(output)
            elif WIDGET_MIME_TYPE in output.get("data", {}):
                cell.outputs.remove(output)
            else:  # for HTML, Quarto would load scripts from other hosts
                output.get("data", {}).pop("text/html", None)
    notebook.metadata.pop("widgets", None)


def find_module_name(source: str) -> str | None:
    """Return the module that the `default_exp` directive in `source` names, if any."""
    match = re.search(r"default_exp ([\w.]+)", source)
    return f"manifold_dr.{match[1]}" if match else None


def prepare_page(path: Path, build_directory: Path) -> None:
    """Overwrite the notebook at `path` with what its page shows."""
    notebook = nbformat.read(path, as_version=4)
    title, summary = parse_title(notebook.cells[0])
    front_matter = json.dumps({"title": title, "subtitle": summary})
    original_path = ROOT / "nbs" / path.relative_to(build_directory)
    if original_path in PAGES:
        cells = convert_manual_cells(notebook, original_path)
    else:
        cells = convert_source_cells(notebook, path)
    for cell in cells:
        if cell.cell_type == "markdown":
            cell.source = FIGURE_PATH.sub("](/figures/", cell.source)
            # Quarto would use the text in brackets only as a caption.
            cell.source = IMAGE.sub(r'![](\2){fig-alt="\1"}', cell.source)
    notebook.cells = [new_raw_cell(f"---\n{front_matter}\n---"), *cells]
    nbformat.write(notebook, path)


def build_sidebar(build_directory: Path) -> list[Any]:
    """Return the contents of Quarto's sidebar."""

    def build_sections(titles: dict[str, str]) -> list[Any]:
        sections = []
        for directory, title in titles.items():
            paths = sorted(build_directory.glob(f"{directory}/*.ipynb"))
            contents = [f"{directory}/{path.name}" for path in paths]
            sections.append({"section": title, "contents": contents})
        return sections

    return [
        "index.ipynb",
        "contents.ipynb",
        *build_sections(SECTIONS),
        "---",
        *build_sections(SOURCE_SECTIONS),
        "migrations.ipynb",
    ]


def get_quarto_command() -> list[str]:
    """Return the command for Quarto; install it from conda-forge if not on the PATH."""
    if shutil.which("quarto"):
        return ["quarto"]
    conda = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
    if conda is None:
        sys.exit("Install Quarto (https://quarto.org), or micromamba to fetch it.")
    version = settings["site"]["quarto"]
    prefix = Path(sys.prefix, f"quarto-{version}")
    if not prefix.exists():
        create = [conda, "create", "-qy", "--override-channels", "-c", "conda-forge"]
        subprocess.run([*create, "-p", prefix, f"quarto={version}"], check=True)
    return [conda, "run", "-p", str(prefix), "quarto"]


def add_katex(build_directory: Path) -> None:
    """Copy KaTeX into the site, so that its pages contact no other host."""
    version = settings["site"]["katex"]
    parent = build_directory.parent
    subprocess.run(
        ["npm", "pack", "--silent", f"katex@{version}"], cwd=parent, check=True
    )
    shutil.unpack_archive(parent / f"katex-{version}.tgz", parent, filter="data")
    unused = shutil.ignore_patterns("contrib", "*.ttf", "*.woff", "*.mjs", "*.md")
    shutil.copytree(parent / "package/dist", build_directory / "katex", ignore=unused)


def prepare_pages(build_directory: Path) -> None:
    """Run `prepare_page` on each notebook, in parallel processes of one thread each."""
    os.environ |= {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(ROOT)}
    paths = sorted(build_directory.glob("**/*.ipynb"))
    results = Parallel(-1, return_as="generator")(
        delayed(prepare_page)(path, build_directory) for path in paths
    )
    for _ in tqdm(results, "Running", len(paths), mininterval=5):
        pass


def build_site(build_directory: Path) -> None:
    """Render a copy of nbs/ in `build_directory`, and move the result to docs/site."""
    quarto = get_quarto_command()
    shutil.copytree(ROOT / "nbs", build_directory, ignore=shutil.ignore_patterns(".*"))
    shutil.copytree(FIGURE_DIRECTORY, build_directory / "figures")
    add_katex(build_directory)
    config = {"website": {"sidebar": {"contents": build_sidebar(build_directory)}}}
    (build_directory / "sidebar.yml").write_text(json.dumps(config))
    prepare_pages(build_directory)
    subprocess.run([*quarto, "render", "--quiet"], cwd=build_directory, check=True)
    shutil.rmtree(ROOT / "docs/site", ignore_errors=True)
    shutil.move(build_directory / "_site", ROOT / "docs/site")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        # Worker processes must be able to import `prepare_page` by its module's name.
        import_module("tools.site").build_site(Path(temporary_directory, "nbs"))
