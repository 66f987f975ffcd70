"""Imports point downwards only, and are written where a reader and mypy can see them."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[1] / "lavender_taichi"
LAYERS = [
    "core",
    "model",
    "morphs options",
    "spec",
    "geometry",
    "compiler kernels",
    "builder",
    "loaders",
    "engine",
    "render",
    "scene",
    "runtime viewer",
    "recording",
    "env",
    "web",
    "__init__",
    "experiments fitting genesis locomotion rl",
    "sweeps",
    "cli",
    "__main__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
# A module's name is its path below the package, such as ("engine", "plan", "__init__").
MODULES = {
    path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_text(encoding="utf-8"))
    for path in sorted({*PACKAGE.rglob("*.py"), *(PACKAGE / "kernels").rglob("*.py")})
}
# A trace only annotates the values that it holds, and the emitter that it writes to.
ANNOTATIONS_ONLY = {
    (("kernels", "language", "trace"), ("kernels", "language", name))
    for name in ("values", "emitter")
}
NAMED_IN_STRINGS = {
    "env/registry": {"lavender_taichi.env.tasks."},  # Gymnasium's entry points are strings
    "viewer/server": {"lavender_taichi.viewer"},  # a logger
}


def imports_of(tree):
    """Also those inside functions, and those for annotations."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def own_imports():
    """Pairs of a module and one that it imports."""
    for module, tree in MODULES.items():
        for name in imports_of(tree):
            package, *parts = name.split(".")
            places = (*parts, "__init__"), (*parts,), (*parts[:-1],), (*parts[:-1], "__init__")
            if package == "lavender_taichi":
                yield module, next(filter(MODULES.__contains__, places))


def test_imports_point_downwards():
    upwards = [
        (user, used)
        for user, used in own_imports()
        if user[0] != used[0] and LEVEL[used[0]] >= LEVEL[user[0]]
    ]
    assert upwards == []


def test_no_circle_joins_the_files_and_folders_of_a_package():
    graph = defaultdict(set)
    for user, used in set(own_imports()) - ANNOTATIONS_ONLY:
        for depth in range(1, len(user) + 1):
            if user[:depth] != used[:depth]:
                graph["/".join(user[:depth])].add("/".join(used[:depth]))
                break
    assert "engine/plan" in graph["engine/simulation"]
    TopologicalSorter(graph).prepare()  # its error names the circle


def test_no_module_of_ours_is_imported_by_a_string():
    """Such as one for `import_module`, or the text of a program for another process."""
    found = defaultdict(set)
    for module, tree in MODULES.items():
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in set(ast.walk(tree)) - docstrings:
            if isinstance(node, ast.Constant):
                for name in re.findall(r"lavender_taichi\.[\w.]+", str(node.value)):
                    found["/".join(module)].add(name)
    assert found == NAMED_IN_STRINGS


@pytest.mark.parametrize(
    ("package", "users"), [("mujoco", set()), ("taichi", {"emitter", "taichi_kernels"})]
)
def test_who_imports(package, users):
    found = {
        module[-1]
        for module, tree in MODULES.items()
        if package in {name.split(".")[0] for name in imports_of(tree)}
    }
    assert found == users
