"""Imports point downwards only."""

import ast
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
    "__init__",
    "experiments rl",
    "sweeps",
    "cli",
    "__main__",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
SOURCES = sorted({*PACKAGE.rglob("*.py"), *(PACKAGE / "kernels").rglob("*.py")})


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_downwards():
    upwards = []
    for path in SOURCES:
        own = Path(path.relative_to(PACKAGE).parts[0]).stem
        for name in imports_of(path):
            package, part, *_ = [*name.split("."), "__init__"]
            part = part if part in LEVEL else "__init__"
            if package == "lavender_taichi" and part != own and LEVEL[part] >= LEVEL[own]:
                upwards.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert upwards == []


@pytest.mark.parametrize(
    ("package", "users"), [("mujoco", set()), ("taichi", {"emitter.py", "taichi_kernels.py"})]
)
def test_who_imports(package, users):
    found = {p.name for p in SOURCES for name in imports_of(p) if name.split(".")[0] == package}
    assert found == users
