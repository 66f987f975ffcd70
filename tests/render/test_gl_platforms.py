"""Opening GL in fresh processes: on each platform, beside other users of LLVM, and in vain."""

import os
import subprocess
import sys
from ctypes.util import find_library

import pytest
from gl_scenes import require_gl

from lavender_taichi.core.enums import Backend
from lavender_taichi.engine.devices.probes import probe
from lavender_taichi.render.gl import context

BESIDE_PHYSICS = """
import sys
import lavender_taichi as lt
from lavender_taichi.render.gl import unavailable

def physics(backend):
    lt.init(backend=backend)
    scene = lt.Scene()
    ball = scene.add_entity(lt.morphs.Sphere(radius=0.5, pos=(0, 0, 0)))
    camera = scene.add_camera(res=(33, 33), pos=(2, 0, 0), renderer="pyrender")
    scene.build()
    for _ in range(2):
        scene.step()
    assert ball.get_pos()[2] < 0
    return camera

if unavailable():
    sys.exit(77)
for backend in sys.argv[1:]:
    assert ("OpenGL" in sys.modules) == (backend != sys.argv[1])
    rgb, depth, _, _ = physics(backend).render(depth=True)
    assert abs(depth[16, 16] - 1.5) < 0.01 and rgb.std() > 5
print(type(sys.modules["OpenGL.platform"].PLATFORM).__name__.lower(), end="")
"""


@pytest.mark.parametrize(
    ("platform", "backends"),
    [("egl", "vulkan cpu"), ("osmesa", "cpu vulkan")],
)
@pytest.mark.slow
def test_gl_shares_a_process_with_the_kernels_in_silence(platform, backends):
    require_gl()
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    if not (report := probe(Backend.vulkan)).available:
        give_up(report.device)
    done = subprocess.run(
        [sys.executable, "-c", BESIDE_PHYSICS, *backends.split()],
        env=os.environ | {"PYOPENGL_PLATFORM": platform},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    if done.returncode == 77:
        give_up(f"there is no {platform} here")
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{platform}platform", "")


@pytest.fixture
def fresh_choice(monkeypatch):
    require_gl()
    monkeypatch.delenv("PYOPENGL_PLATFORM", raising=False)
    monkeypatch.delitem(sys.modules, "OpenGL.platform", raising=False)
    return context._platform.__wrapped__


def test_without_egl_osmesa_is_tried(fresh_choice, monkeypatch, capfd):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", os.devnull)
    if not (find_library("OSMesa") or os.environ.get("CI")):
        pytest.skip("there is no OSMesa here")
    assert fresh_choice() == ("osmesa", 0)
    assert capfd.readouterr() == ("", "")


def test_a_driver_that_dies_is_a_reason(fresh_choice, monkeypatch, tmp_path):
    (tmp_path / "dies.py").write_text("import os; os._exit(139)")
    monkeypatch.setattr(context.shims, "__file__", str(tmp_path / "dies.py"))
    reason = fresh_choice()
    assert "egl: it ended with status 139; osmesa" in reason
    assert "apt install" in reason


def test_a_missing_pyrender_names_the_cure(fresh_choice, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrender", None)
    assert "pip install pyrender" in fresh_choice()
