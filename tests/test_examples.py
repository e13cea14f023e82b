"""The scripts in examples/, the code in the manual and the docstrings all run."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest
from generated import log_lines

import contextree

ROOT = Path(__file__).parents[1]
CODE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if CODE.search(page.read_text("utf-8"))
]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(contextree.__path__, "contextree.")
    if not module.name.endswith(("__main__", "_native"))
]


@pytest.mark.parametrize(
    ("script", "said"), [("ship_logs.py", "500 lines"), ("round_trip.py", "level 9")]
)
def test_script(script, said, tmp_path):
    (tmp_path / "log").write_bytes(b"".join(log_lines(500)))
    command = [sys.executable, ROOT / "examples" / script, tmp_path / "log"]
    assert said in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_service_example_sends_fewer_bytes_than_its_peers(tmp_path):
    command = [sys.executable, ROOT / "examples/service.py", "100"]
    said = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path).stdout
    rows = [re.findall(r"[\d,]{3,}", line) for line in said.splitlines()[1:]]
    assert len(rows) == 4
    for row in rows:
        plain, peer, ours = (int(number.replace(",", "")) for number in row)
        assert ours < peer < plain


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "__main__"}
    for code in CODE.findall(page.read_text("utf-8")):
        exec(compile(code, page.name, "exec"), namespace)


def test_docstrings(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    # Public classes give `contextree` as their module, so that is where doctest finds them.
    for name in contextree.__all__:
        getattr(contextree, name)
    assert contextree.rl.ExplorationBonus and contextree.rl.VectorExplorationBonus
    results = [doctest.testmod(importlib.import_module(name)) for name in ["contextree", *MODULES]]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 50
