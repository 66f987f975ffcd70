"""Fixtures that every test can use."""

import os
from pathlib import Path

import pytest

import lavender_taichi as lt
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.devices.probes import usable_cores

_RUNTIME = pytest.StashKey()
_MOST_WORKERS = 8  # each may start a browser, or compilers of its own

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for the workers: its idle threads spin


def pytest_addoption(parser):
    parser.addoption("--backend", default="cpu", help="where the tests of physics run")
    parser.addoption("--scalar", action="store_true", help="run every CPU batch in scalar code")


def pytest_xdist_auto_num_workers(config):
    """Folders are run on every core, and named files in this process."""
    if all(".py" in argument for argument in config.args) or usable_cores() == 1:
        return 0
    return min(usable_cores(), _MOST_WORKERS)


@pytest.fixture(autouse=True)
def backend(request):
    """Start every test on the chosen backend. A GPU keeps its kernels unless a test changed it."""
    wanted = lt.Backend(request.config.getoption("--backend"))
    runtime = request.config.stash.get(_RUNTIME, None)
    if runtime is None or runtime.replaced:
        lt.init(backend=wanted)
        request.config.stash[_RUNTIME] = backends.current()
    return wanted


@pytest.fixture(autouse=True)
def cpu_build(request, monkeypatch):
    """Even one environment runs in lanes, unless a test is marked. The builds agree to the bit."""
    if request.config.getoption("--scalar"):
        monkeypatch.setattr(backends, "MOST_SCALAR_ENVS", 2**31)
    elif not request.node.get_closest_marker("both_builds"):
        monkeypatch.setattr(backends, "MOST_SCALAR_ENVS", 0)


@pytest.fixture
def model_file(tmp_path):
    """Saves the inside of an MJCF file, and returns its path."""

    def save(inside, name="model.xml"):
        (tmp_path / name).write_text(f"<mujoco>{inside}</mujoco>")
        return tmp_path / name

    return save


@pytest.fixture(scope="session")
def shared_dir() -> Path:
    """The folder of third-party models and workloads beside the checkout."""
    path = Path(__file__).resolve().parents[2] / "shared"
    if not (path / "models").is_dir():
        reason = f"needs the third-party models in {path / 'models'}"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return path


@pytest.fixture(scope="session")
def models_dir(shared_dir: Path) -> Path:
    return shared_dir / "models"


@pytest.fixture
def write(tmp_path):
    """Saves the sections of a model as `model.xml`, the first of them on line 2."""

    def save(sections, name="model.xml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"<mujoco>\n{sections}\n</mujoco>", encoding="utf-8")
        return path

    return save
