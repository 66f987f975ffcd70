"""What is compiled, when, and how large it is."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from scenes import FRANKA

import lavender_taichi as lt
from lavender_taichi.engine.backends import cpu_batch
from lavender_taichi.engine.codegen import code_cache
from lavender_taichi.engine.pipeline.schedule import KERNELS

# A statement here is one operation. Written as Taichi source, a line holds about seven.
MOST_STATEMENTS = 6000


def arm(links):
    link = '<body pos="0 0 .2"><joint axis="0 1 0" range="-90 90"/><geom size=".05"/>'
    return (
        f'<worldbody><geom type="plane" size="1 1 1"/>{link * links}{"</body>" * links}</worldbody>'
    )


def build_counting_kernels(path, n_envs):
    compiled = []
    scene = lt.Scene.from_file(path)
    scene.build(n_envs=n_envs, progress=lambda done, total, name: compiled.append(name))
    scene.step()
    return len(compiled)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    lt.init(backend=lt.cpu)
    monkeypatch.setenv("LAVENDER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(cpu_batch, "_libraries", {})
    return tmp_path / "cache"


@pytest.mark.slow
def test_another_batch_size_robot_or_process_compiles_nothing(empty_cache, model_file):
    assert build_counting_kernels(model_file(arm(3)), 4) > 0
    kept = {path: path.stat().st_mtime_ns for path in empty_cache.rglob("*.bin")}
    assert not {"convex", "box_box", "inverse_kinematics"} & {path.stem for path in kept}
    assert build_counting_kernels(model_file(arm(3)), 100) == 0
    assert build_counting_kernels(model_file(arm(7)), 4) == 0
    program = (
        "import sys, lavender_taichi as lt; lt.init(lt.cpu); "
        "scene = lt.Scene.from_file(sys.argv[1]); scene.build(n_envs=33); scene.step(); "
        "assert not {'taichi', 'mujoco'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, model_file(arm(5))], check=True)
    assert kept == {path: path.stat().st_mtime_ns for path in empty_cache.rglob("*.bin")}


def test_the_chosen_backend_reuses_its_kernels(model_file):
    build_counting_kernels(model_file(arm(3)), 4)
    assert build_counting_kernels(model_file(arm(6)), 50) == 0


def test_damaged_code_is_compiled_again(empty_cache):
    whole = code_cache.fetch_code(["mass_factor"], "cpu", False, lambda *_: None)
    (path,) = empty_cache.rglob("*.bin")
    path.write_bytes(path.read_bytes()[:-100])
    assert code_cache.fetch_code(["mass_factor"], "cpu", False, lambda *_: None) == whole


def test_code_of_a_source_that_has_changed_meanwhile_is_not_kept(empty_cache, monkeypatch):
    code_cache.source_key()
    fewer = code_cache.source_files()[1:]
    monkeypatch.setattr(code_cache, "source_files", lambda: fewer)
    with pytest.raises(lt.BackendError, match="files changed"):
        code_cache.fetch_code(["mass_factor"], "cpu", False, lambda *_: None)
    assert not list(empty_cache.rglob("*.bin"))


def test_a_cache_that_cannot_be_written_is_a_warning(empty_cache):
    empty_cache.write_text("a file where the folder should be")
    with pytest.warns(UserWarning, match="LAVENDER_CACHE_DIR"):
        assert code_cache.fetch_code(["mass_factor"], "cpu", False, lambda *_: None)


def test_taichis_variables_do_not_reach_a_compile(empty_cache, monkeypatch):
    plain = code_cache.fetch_code(["mass_factor"], "cpu", False, lambda *_: None)
    shutil.rmtree(empty_cache)
    for name, value in {"TI_DEBUG": "1", "TI_FAST_MATH": "1", "TI_DEFAULT_IP": "64"}.items():
        monkeypatch.setenv(name, value)
    assert code_cache.fetch_code(["mass_factor"], "cpu", False, lambda *_: None) == plain


def test_the_key_holds_every_source_that_a_compile_imports():
    program = (
        "import sys; from lavender_taichi.engine.codegen import compile_worker as worker; "
        "worker.kernel_code('ray_window', 'cuda', False); "
        "print(*(m.__file__ for n, m in sys.modules.items() if 'lavender_taichi.' in n), sep='|')"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    imported = {Path(file).resolve() for file in printed.splitlines()[-1].split("|")}
    left_out = imported - {path.resolve() for path in code_cache.source_files()}
    assert len(imported) > 100
    shape_nothing = {"__init__", "errors", "hooks", "gymnasium_hook", "version", "probes"}
    assert {path.stem for path in left_out} <= shape_nothing


def test_the_key_changes_with_taichi_and_with_a_source(monkeypatch, tmp_path):
    key = code_cache.source_key.__wrapped__
    before = key()
    with monkeypatch.context() as patch:
        patch.setattr(code_cache, "version", lambda package: "9.9")
        assert key() != before
    shutil.copytree(code_cache._PACKAGE, tmp_path / "copy", symlinks=True)
    monkeypatch.setattr(code_cache, "_PACKAGE", tmp_path / "copy")
    assert key() == before
    (tmp_path / "copy/engine/pipeline/layout.py").write_text("WARP = 8")
    assert key() != before
    shutil.rmtree(tmp_path / "copy/model")
    with pytest.raises(lt.BackendError, match=r"lacks .*model"):
        key()


def test_no_kernel_is_large():
    program = """
import json, sys
from lavender_taichi.engine.codegen import taichi_kernels
from lavender_taichi.engine.pipeline import schedule
from taichi.aot.utils import produce_injected_args
taichi_kernels.start_taichi("cpu", False, real_matrix_scalarize=False, offline_cache=False)
for name in schedule.KERNELS:  # traced, and not compiled
    kernel = taichi_kernels.serial_kernel(name, "cpu", False)._primal
    kernel.ensure_compiled(*produce_injected_args(kernel))
print(json.dumps(taichi_kernels.statement_counts))
"""
    printed = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    counts = json.loads(printed.stdout.splitlines()[-1])
    assert counts.keys() == KERNELS.keys()
    assert {name: n for name, n in counts.items() if not 0 < n <= MOST_STATEMENTS} == {}


def test_loading_a_file_needs_no_taichi():
    program = (
        "import sys, lavender_taichi as lt; assert 'numpy' not in sys.modules; "
        f"lt.Scene().add_entity(lt.morphs.MJCF(file={FRANKA!r})); "
        "assert 'taichi' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
