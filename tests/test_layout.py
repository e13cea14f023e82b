"""Dependencies point one way, as docs/architecture.md says, and a type's name means one thing."""

import ast
import graphlib
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
CORE, PACKAGE = ROOT / "rust/core/src", ROOT / "python/contextree"
MAY_USE = {
    "support": set(),
    "coder": set(),
    "vector": set(),
    "tree": {"vector"},
    "compression": {"coder", "vector"},
    "sequences": {"coder", "tree", "vector"},
    "distributions": {"tree"},
    "analysis": {"sequences", "distributions"},
    "rl": {"distributions", "tree"},
}
TYPE = r"^(?:pub(?:\(.*?\))? )?(?:struct|enum|trait|type) (\w+)"
ITEM = r"^pub(?:\(.*?\))? (?:const fn|struct|enum|trait|type|const|fn) (\w+)"


def rust_files():
    """Each file's path within the core, and its code without comments or tests."""
    for path in sorted(CORE.rglob("*.rs")):
        if path.name not in ("lib.rs", "tests.rs"):
            code = re.sub(r"//.*", "", path.read_text("utf-8"))
            yield path.relative_to(CORE).with_suffix(""), code.partition("mod tests {")[0]


def test_the_core_s_modules_use_only_those_below_them():
    for path, code in rust_files():
        module, used = path.parts[0], set(re.findall(r"\bcrate::([a-z_]+)::", code))
        assert used <= MAY_USE[module] | {module, "support"}, path


def test_the_core_s_files_import_in_no_circle():
    files = {path: code for path, code in rust_files() if path.parts[0] != "vector"}
    homes = {name: path for path, code in files.items() for name in re.findall(ITEM, code, re.M)}
    graph = {}
    for path, code in files.items():
        imports = " ".join(re.findall(r"^use (?:crate|super|self)([^;]*);", code, re.M))
        graph[path] = {homes[name] for name in re.findall(r"\w+\b(?!::)", imports) if name in homes}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index(Path("tree/trie")) < order.index(Path("sequences/model"))
    engine = Path("compression/engine")
    assert order.index(engine / "plain/kernel") < order.index(engine / "model")


def test_no_name_of_a_type_is_used_twice():
    homes = defaultdict(set)
    for path, code in rust_files():
        for name in re.findall(TYPE, code, re.M):
            homes[name].add(str(path))
    assert len(homes) > 100
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_the_python_packages_import_in_no_circle():
    graph = defaultdict(set)
    for path in PACKAGE.rglob("*.py"):
        package = path.relative_to(PACKAGE).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("contextree."):
                graph[package] |= {node.module.split(".")[1]} - {package}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("sequences") < order.index("analysis")
