"""An installation without Taichi, which compiles the kernels' text that it carries."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lavender_taichi.engine.backends import cpu_batch

ROOT = Path(__file__).resolve().parents[2]
LEFT_OUT = ("kernels", "assets", "configs", "*.zip")
SPIN = """
import lavender_taichi as lt
lt.init(lt.cpu)
scene = lt.Scene()
scene.add_entity(lt.morphs.Box(size=(1, 2, 3)))
scene.build(n_envs=2)
scene.set_qvel([1, 2, 3, 4, 5, 6])
scene.step(10)
print(scene.get_qpos().tolist())
"""


@pytest.mark.slow
def test_it_gives_the_same_bits_and_refuses_other_text(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cpu_batch, "_libraries", {})
    exec(SPIN)
    wanted, names = capsys.readouterr().out, cpu_batch._libraries["cpu", False]
    package = tmp_path / "lavender_taichi"
    shutil.copytree(ROOT / "lavender_taichi", package, ignore=shutil.ignore_patterns(*LEFT_OUT))
    shutil.copytree(ROOT / "kernels", package / "kernels")
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['taichi'] = None")

    def run_without_taichi():
        variables = {"PYTHONPATH": str(tmp_path), "LAVENDER_CACHE_DIR": str(tmp_path / "cache")}
        command, options = [sys.executable, "-c", SPIN], {"env": os.environ | variables}
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, check=False, **options
        )

    assert "does not carry the kernels' text" in run_without_taichi().stderr
    archive, builds = package / "engine/codegen/kernel_text.zip", [(n, "cpu", False) for n in names]
    carry = f"import carry_kernels as c; c.write_archive(c.Path({str(archive)!r}), {builds})"
    subprocess.run([sys.executable, "-c", carry], cwd=ROOT / "scripts", check=True)
    assert run_without_taichi().stdout == wanted != ""
    with (package / "engine/pipeline/layout.py").open("a") as source:
        source.write("# changed\n")
    assert "of other source files" in run_without_taichi().stderr
