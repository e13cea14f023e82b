"""Sphinx's settings. The API reference is written from each public module's `__all__`."""

import importlib
import inspect
import pkgutil
import re
import shutil
from pathlib import Path
from typing import Any, Generic

from numpy.typing import ArrayLike
from sphinx.application import Sphinx
from sphinx.util.typing import stringify_annotation

import contextree

project = html_title = "contextree"
release = contextree.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = html_copy_source = False
myst_heading_anchors = 4
# In a docstring, `name` is code, and a link too if the reference has that name.
default_role = "py:obj"
add_function_parentheses = False
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
autodoc_member_order = "bysource"
python_use_unqualified_type_names = True
autosummary_generate = False
python_maximum_signature_line_length = 90
toc_object_entries_show_parents = "hide"

# The packages whose names users take from `contextree` itself. Compression has all the others.
TOPICS = {
    "sequences": "Sequence estimators",
    "analysis": "Analysis",
    "distributions": "Distributions",
}


def page(title: str, module: str, names: list[str], *, introduce: bool = False) -> str:
    """A table of the names, and then the entry of each."""
    members = {name: getattr(importlib.import_module(module), name) for name in names}
    members = {name: value for name, value in members.items() if not inspect.ismodule(value)}
    lines = [title, "=" * len(title), ""]
    lines += [f".. {'automodule' if introduce else 'currentmodule'}:: {module}", ""]
    lines += [".. autosummary::", "   :nosignatures:", ""]
    lines += [f"   {name}" for name, value in members.items() if callable(value)]
    for name, value in sorted(members.items(), key=lambda member: not callable(member[1])):
        lines.append("")
        if inspect.isclass(value):
            lines += [f".. autoclass:: {name}", *class_options(value)]
        elif callable(value):
            lines.append(f".. autofunction:: {name}")
        else:
            lines += [f".. py:data:: {name}", f"   :type: {type(value).__name__}"]
    return "\n".join(lines) + "\n"


def linked_bases(cls: type) -> list[type]:
    """The bases that are documented by themselves: our public ones, and other libraries'."""
    return [
        base
        for base in cls.__mro__[1:]
        if base.__name__ in contextree.__all__ or not base.__module__.startswith("contextree")
    ]


def class_options(cls: type) -> list[str]:
    """The methods of a private base are shown in place, and other bases are only named."""
    bases = linked_bases(cls)
    stop_at = ", ".join({above.__name__ for base in bases for above in base.__mro__})
    options = [":members:", ":undoc-members:", f":inherited-members: {stop_at}"]
    # scikit-learn adds this to its subclasses, with links that only its own manual resolves.
    options.append(":exclude-members: set_score_request")
    if bases[0] not in (object, Generic):
        options.append(":show-inheritance:")
    return [f"   {option}" for option in options]


def show_public_base(app: Sphinx, name: str, cls: type, options: object, bases: list[type]) -> None:
    bases[:] = [base for base in cls.__bases__ if base in linked_bases(cls)] or linked_bases(cls)[
        :1
    ]


def shorten_array_types(app: Sphinx, *event: Any) -> tuple[str, ...]:
    """Python expands numpy's type aliases to several lines, so put their names back."""

    def shorten(text: str) -> str:
        text = text.replace(stringify_annotation(ArrayLike, "smart"), "ArrayLike")
        return re.sub(r"~?numpy\.ndarray\[.*?, ~?numpy\.dtype\[(.*?)\]\]", r"NDArray[\1]", text)

    signature, result = event[-2:]
    return signature and shorten(signature), result and shorten(result)


def write_reference(folder: Path) -> None:
    def names(module: str) -> list[str]:
        return importlib.import_module(module).__all__

    pages, rest = {}, contextree.__all__
    for package, title in TOPICS.items():
        own = [name for name in rest if name in names(f"contextree.{package}")]
        pages[package] = page(title, "contextree", own)
        rest = [name for name in rest if name not in own]
    pages = {"compression": page("Compression", "contextree", rest), **pages}
    for found in pkgutil.iter_modules(contextree.__path__):
        if not found.name.startswith("_") and found.name not in pages:
            module = f"contextree.{found.name}"
            pages[found.name] = page(module, module, names(module), introduce=True)

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    index = ["API reference", "=============", "", ".. toctree::", "   :maxdepth: 2", ""]
    pages["index"] = "\n".join([*index, *(f"   {name}" for name in pages), ""])
    for name, text in pages.items():
        (folder / f"{name}.rst").write_text(text, "utf-8")


def setup(app: Sphinx) -> None:
    write_reference(Path(app.srcdir, "api"))
    app.connect("autodoc-process-bases", show_public_base)
    app.connect("autodoc-process-signature", shorten_array_types)
