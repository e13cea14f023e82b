"""Sphinx's settings. The API reference is written from each public module's `__all__`."""

import importlib
import inspect
import pkgutil
import shutil
from pathlib import Path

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
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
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
            lines += [f".. autoclass:: {name}", "   :members:", *class_options(value)]
        elif callable(value):
            lines.append(f".. autofunction:: {name}")
        else:
            lines += [f".. py:data:: {name}", f"   :type: {type(value).__name__}"]
    return "\n".join(lines) + "\n"


def class_options(cls: type) -> list[str]:
    """Methods of a private base are shown in place, and a public base is linked to."""
    base = cls.__base__
    if base is object:
        return []
    is_ours = base.__module__.startswith("contextree")
    if is_ours and base.__name__ not in contextree.__all__:
        return ["   :inherited-members:"]
    return ["   :show-inheritance:"]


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


write_reference(Path(__file__).with_name("api"))
