"""A wheel, built from the sdist, holds the whole library under one top-level name."""

import importlib.metadata
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from configparser import ConfigParser
from pathlib import Path

import pytest

from lavender_taichi.core.extras import install_command

ROOT = Path(__file__).resolve().parents[1]
LINKED = ["kernels", "assets", "configs"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    # A copy, because a build leaves files behind and reads those of earlier builds.
    source = tmp_path_factory.mktemp("source")
    for name in ["lavender_taichi", *LINKED]:
        shutil.copytree(ROOT / name, source / name, symlinks=True)
    for name in ["setup.cfg", "pyproject.toml", "LICENSE", "README.md"]:
        shutil.copy(ROOT / name, source)
    command = [sys.executable, "-m", "build", "--no-isolation", str(source)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    (path,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(path) as archive:
        yield archive


def test_the_wheel_holds_every_file_of_the_library_and_no_other(wheel):
    expected = {
        f"lavender_taichi/{path.relative_to(ROOT).as_posix().removeprefix('lavender_taichi/')}"
        for name in ["lavender_taichi", *LINKED]
        for path in (ROOT / name).rglob("[!.]*")
        if path.is_file() and path.suffix != ".pyc"
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {"lavender_taichi/py.typed", "lavender_taichi/configs/franka_reach.yaml"} <= expected


def test_the_wheel_claims_one_name_and_one_command(wheel):
    def metadata(file):
        (name,) = (name for name in wheel.namelist() if name.endswith(f".dist-info/{file}"))
        return wheel.read(name).decode()

    assert metadata("top_level.txt").split() == ["lavender_taichi"]
    assert "lavender = lavender_taichi.cli:main" in metadata("entry_points.txt")


def test_the_command_for_an_extra_names_its_packages(wheel, monkeypatch):
    (folder,) = (path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
    required = importlib.metadata.PathDistribution(folder).requires
    monkeypatch.setattr(importlib.metadata, "requires", lambda _: required)
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    for extra, packages in setup["options.extras_require"].items():
        if extra != "dev":
            assert shlex.split(install_command(extra)) == ["pip", "install", *packages.split()]


def test_a_checkout_without_links_finds_its_kernels_and_assets(tmp_path):
    for name in ["lavender_taichi", *LINKED]:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns(*LINKED))
    for name in LINKED:
        (tmp_path / "lavender_taichi" / name).write_text(f"../{name}")  # as on Windows
    program = (
        "from lavender_taichi import kernels; from lavender_taichi.core import paths; import sys; "
        "assert kernels.__path__ == [sys.argv[1]]; assert paths.ASSETS_DIR.samefile('assets')"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "kernels"], cwd=tmp_path, check=True)


def test_nothing_asks_an_index_for_this_package():
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("lavender_taichi/**/*.py")]
    asking = re.compile(r"install\W+lavender.taichi")
    assert [file.name for file in files if asking.search(file.read_text(encoding="utf-8"))] == []
