"""The API reference, as Markdown generated from the public names' docstrings."""

import inspect
import re
from textwrap import indent
from typing import Any

from numpydoc.docscrape import NumpyDocString

import manifold_dr

MAX_LINE_LENGTH = 88
PUBLIC = {name: getattr(manifold_dr, name) for name in vars(manifold_dr)["__all__"]}


def format_definition(term: str, description: list[str]) -> str:
    """Return a term and its description as one item of a Markdown list."""
    return f"- `{term}`  \n{indent('\n'.join(description), '  ')}".rstrip()


def format_section(title: str, content: list[Any]) -> str:
    """Return the Markdown for one section that numpydoc has parsed."""
    if title == "See Also":
        return "\n".join(
            format_definition(", ".join(name for name, _ in targets), description)
            for targets, description in content
        )
    if not isinstance(content[0], str):  # Parameters, Returns, Attributes and the like
        return "\n".join(
            format_definition(" : ".join(filter(None, [name, type_text])), description)
            for name, type_text, description in content
        )
    text = "\n".join(content)
    if title == "Examples":
        return f"```python\n{text}\n```"
    if title == "References":
        return re.sub(r"^\.\. \[[^]]+\]", "-", text, flags=re.MULTILINE)
    return text


def get_signature(function: Any) -> inspect.Signature:
    """Return the signature of `function`, without annotations and `self`."""
    return inspect.Signature(
        [
            parameter.replace(annotation=parameter.empty)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.name != "self"
        ]
    )


def format_summary(value: Any) -> str:
    return " ".join(NumpyDocString(inspect.getdoc(value) or "")["Summary"])


def format_methods(cls: type) -> str:
    """Return a Markdown list of the public methods that this library gives `cls`."""
    return "\n".join(
        f"- `{name}{get_signature(method)}`: {format_summary(method)}"
        for name, method in inspect.getmembers(cls, inspect.isfunction)
        if not name.startswith("_") and method.__module__.startswith("manifold_dr")
    )


def format_api_entry(name: str, value: Any) -> str:
    """Return the signature and numpydoc docstring of a public name, as Markdown."""
    call = name + get_signature(value).format(max_width=MAX_LINE_LENGTH - len(name))
    parts = [f"### `{name}`", f"```python\n{call}\n```"]
    for title, content in NumpyDocString(inspect.getdoc(value) or "").items():
        if title in ("Signature", "index") or not content:
            continue
        if title not in ("Summary", "Extended Summary"):
            parts.append(f"**{title}**")
        parts.append(format_section(title, content))
    if inspect.isclass(value) and (methods := format_methods(value)):
        parts += ["**Methods**", methods]
    return "\n\n".join(parts)


def print_api_reference() -> None:
    """Print a table of the public names, and then the entry of each."""
    names = sorted(PUBLIC, key=str.lower)
    print("| Name | Summary |\n|---|---|")
    for name in names:
        print(f"| [`{name}`](#{name.lower()}) | {format_summary(PUBLIC[name])} |")
    print("\n## Signatures and parameters")
    for name in names:
        print(f"\n{format_api_entry(name, PUBLIC[name])}")
