"""The site builds with no warning, and its API reference has every public name."""

import importlib
import inspect
import pkgutil
import subprocess
from pathlib import Path

import pytest
from sphinx.util.inventory import InventoryFile

import contextree

ROOT = Path(__file__).parents[1]
# Users take the names of these packages from `contextree` itself.
TOPICS = {"analysis", "compression", "distributions", "sequences"}


@pytest.fixture(scope="module")
def documented(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    build = subprocess.run([ROOT / "scripts/docs", site], capture_output=True, text=True)
    assert build.returncode == 0, build.stderr
    inventory = InventoryFile.loads((site / "objects.inv").read_bytes(), uri="")
    return {name for names in inventory.data.values() for name in names}


def public_names():
    """Each name's path and value."""
    found = {module.name for module in pkgutil.iter_modules(contextree.__path__)} - TOPICS
    for path in ["contextree", *(f"contextree.{name}" for name in found if name[0] != "_")]:
        module = importlib.import_module(path)
        yield from ((f"{path}.{name}", getattr(module, name)) for name in module.__all__)


def test_the_reference_has_every_public_name(documented):
    names = dict(public_names())
    assert len(names) > 50
    assert names.keys() - documented == set()


def test_every_signature_can_be_inspected():
    values = [value for _, value in public_names()]
    members = [it for cls in filter(inspect.isclass, values) for it in vars(cls).values()]
    signatures = map(inspect.signature, filter(inspect.isfunction, values + members))
    assert sum(it.return_annotation is not it.empty for it in signatures) > 150


def test_the_reference_has_every_method_under_its_class_or_a_base(documented):
    classes = {value: path for path, value in public_names() if inspect.isclass(value)}
    missing = []
    for cls, path in classes.items():
        ours = [base for base in cls.__mro__ if base.__module__.startswith("contextree")]
        # What overrides another library's method is documented by that library.
        theirs = {name for base in cls.__mro__ if base not in ours for name in vars(base)}
        theirs.add("set_score_request")  # scikit-learn adds it to its subclasses
        for name in {name for base in ours for name in vars(base) if name[0] != "_"} - theirs:
            if not any(f"{classes.get(base)}.{name}" in documented for base in ours):
                missing.append(f"{path}.{name}")
    assert sorted(missing) == []
