"""The manual's code runs, and what it points to exists."""

import ast
import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "lavender_taichi"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
_URDF = """<robot name="robot"><link name="base"><inertial><mass value="1"/>
<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link></robot>"""
USERS_FILES = {"robot.xml": "<mujoco/>", "arm.urdf": _URDF, "dog.urdf": _URDF}


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    if page.name == "training.md" and not os.environ.get("CI"):
        pytest.importorskip("tensorboard", reason="needs the rl extra")
    monkeypatch.chdir(tmp_path)
    for name, text in USERS_FILES.items():
        (tmp_path / name).write_text(text)
    names = {}
    for block in python_blocks(page):
        exec(compile(block, page.name, "exec"), names)
    assert names.keys() - {"__builtins__"}


def test_the_examples_of_the_api_contract_run_as_written(shared_dir):
    text = (shared_dir / "API.md").read_text()
    section = text[text.index("## Building a scene by hand") : text.index("## State and faults")]
    robot, gripper = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    names = {}
    exec(robot, names)
    assert 0 < names["observation"]["joints"]["shoulder"]["position"] < 0.4
    assert names["observation"]["sensors"]["lidar"]["distance"].shape == (9,)
    assert names["rgb"].shape == (120, 160, 3)
    assert names["rgb"].std() > 5
    scene = names["scene"]
    for side, x in (("left", 1), ("right", -1)):
        jaw = scene.box(side, (0.02, 0.1, 0.02), position=(x, 2, 0), mass=0.1)
        names[f"{side}_joint"] = scene.prismatic(f"{side} slide", None, jaw)
    exec(gripper, names | {"heights": [[0, 0], [0, 0]]})
    with names["CodeSceneEnv"](scene, 1.0) as sim:
        joints = sim.step({"jaw.motor": 0.5})[0]["joints"]
    opening = joints["left slide"]["position"] - joints["right slide"]["position"]
    assert opening == pytest.approx(0.06, rel=0.01)


def test_the_code_map_names_what_exists():
    places = re.findall(r"`([\w/]+\.py):(\w+)`", (ROOT / "docs" / "code-map.md").read_text())
    missing = []
    for file, name in places:
        nodes = ast.walk(ast.parse((PACKAGE / file).read_text()))
        if name not in {n.name for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)}:
            missing.append(f"{file}:{name}")
    assert len(places) > 50
    assert missing == []


def test_the_files_that_pages_name_exist():
    missing = []
    for page in PAGES:
        for path in re.findall(r"[` ](\w+/[\w/]*(?:\.py\b|/(?=`)))", page.read_text()):
            is_ours = any((base / path.split("/")[0]).is_dir() for base in (ROOT, PACKAGE))
            if is_ours and not any((base / path).exists() for base in (ROOT, PACKAGE)):
                missing.append(f"{page.name}: {path}")
    assert missing == []


@pytest.mark.parametrize("page", ["docs/dynamics.md", "docs/solver.md", "CONTRIBUTING.md"])
def test_a_page_about_the_code_uses_its_names(page):
    sources = [file for folder in (PACKAGE, ROOT / "kernels") for file in folder.rglob("*.py")]
    words = {word for file in sources for word in re.findall(r"\w+", file.read_text())}
    names = set(re.findall(r"`(\w+)`", (ROOT / page).read_text()))
    assert names
    assert names - words == set()


def test_the_index_has_every_example():
    listed = re.findall(r"`(examples/\S+)`", (ROOT / "docs" / "examples.md").read_text())
    assert {ROOT / path for path in listed} == set((ROOT / "examples").rglob("*.py"))


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
