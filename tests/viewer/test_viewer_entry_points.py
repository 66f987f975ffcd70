"""`Scene(show_viewer=True)`, `lavender view`, and `lavender run` with `--view` or `--replay`."""

import contextlib
import html
import json
import signal
import subprocess
import sys

import pytest
from sweep_files import interruptible
from viewer_tools import PATIENCE, Tab, until, workshop

import lavender_taichi as lt
from lavender_taichi.cli.view import RunCaption
from lavender_taichi.experiments.running.runner import run_experiment
from lavender_taichi.experiments.schema.config import load_experiment
from lavender_taichi.runtime import CodeSceneEnv
from lavender_taichi.viewer import access

EXPERIMENT = """
version: 1
scene:
  n_envs: 2
  entities:
    ground: {type: Plane}
    ball: {type: Sphere, radius: 0.1, pos: [0, 0, 1]}
stages:
  - {name: fall, type: wait, steps: 30}
"""


@contextlib.contextmanager
def lavender(*arguments):
    """The running command, and a tab on the page that it serves."""
    command = [sys.executable, "-m", "lavender_taichi", *map(str, arguments), "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with interruptible([*command, "--backend", "cpu"], **pipes) as process:
        try:
            url = next(line.split()[1] for line in process.stderr if line.startswith("viewer:"))
            with (tab := Tab(url)).socket:
                yield process, tab
        finally:
            process.kill()


def test_a_scene_opens_its_viewer_as_it_is_built(monkeypatch):
    monkeypatch.setattr(access, "_USUAL_PORTS", [])
    assert workshop().viewer is None
    scene = lt.Scene(up="z", show_viewer=True)
    scene.sphere("ball", 0.1)
    with CodeSceneEnv(scene) as sim, (tab := Tab(scene.viewer)).socket:
        sim.step()
        tab.sync()
        assert tab.instances()[0, 2] == pytest.approx(scene.get_link("ball").get_pos()[2])
        assert tab.instances()[0, 2] < 0
    assert scene.viewer is None


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_view_shows_a_robot_at_its_keyframe_until_interrupted():
    with lavender("view", "xml/franka_emika_panda/panda.xml", "--paused") as (process, tab):
        until(lambda: tab.find("Drag link") and "paused" in tab.status, tab.read)
        assert tab.find("Drag link")["value"] == "hand"
        assert tab.find("joint4")["value"] == pytest.approx(-1.57)
        tab.press("Play")
        until(lambda: "<b>0.000 s" not in tab.status, tab.read)
        process.send_signal(signal.SIGINT)
        until(lambda: "The viewer has closed" in tab.status, tab.read)
        assert process.wait(PATIENCE) == 0


def test_a_run_is_watched_and_replayed(tmp_path):
    (config := tmp_path / "drop.yaml").write_text(EXPERIMENT)
    replay = tmp_path / "run" / "replay.html"
    options = "--view", "--json", "--out", replay.parent, "--replay", replay
    with lavender("run", config, *options) as (process, tab):
        until(lambda: tab.find("Speed") and "<b>0.300 s" in tab.status, tab.read)
        assert tab.instances()[:, 2] == pytest.approx([1 - 9.81 * 0.3**2 / 2] * 2, abs=0.01)
        until(lambda: "The viewer has closed" in tab.status, tab.read)
        assert "drop\nStage 1 of 1: fall\nThe run ended.\npass: 2 of 2 env" in tab.status
        assert json.loads(process.communicate(timeout=PATIENCE)[0])["passed"]
    assert "__VISER_EMBED_DATA__" in replay.read_text()


@pytest.mark.parametrize(
    ("error", "ending"), [(KeyboardInterrupt, "was interrupted"), (OSError, "stopped on an error")]
)
def test_the_page_tells_of_a_run_that_is_cut_short(watch, tmp_path, error, ending):
    (config := tmp_path / "drop.yaml").write_text(
        EXPERIMENT + "  - {name: <b>, type: wait, steps: 1}"
    )
    tabs = []

    def progress(done, total, name):
        if name in ("fall", "<b>") and not done:
            tabs[0].sync()
            assert f"of 2: {html.escape(name)}</div>" in tabs[0].status
            if name == "<b>":
                raise error

    def watched(scene):
        tabs.append(watch(scene))
        return contextlib.nullcontext(RunCaption(tabs[0].viewer))

    with pytest.raises(error):
        run_experiment(load_experiment(config), progress=progress, watch=watched)
    tabs[0].sync()
    assert f"Stage 2 of 2: &lt;b&gt;\nThe run {ending}." in tabs[0].status


@pytest.mark.parametrize(("height", "floor"), [(0.0, -0.2), (0.5, 0.0)])
def test_an_added_floor_lies_under_the_model(model_file, height, floor):
    body = f'<body pos="0 0 {height}"><freejoint/><geom size=".2"/></body>'
    file = model_file(f"<worldbody>{body}</worldbody>")
    with lavender("view", file, "--floor", "--paused") as (_, tab):
        until(lambda: "paused" in tab.status and tab.shown("floor"), tab.read)
        (node,) = tab.shown("floor").values()
        assert node.get("position", [0, 0, 0]) == pytest.approx([0, 0, floor])


def test_view_suggests_a_bundled_name():
    command = [sys.executable, "-m", "lavender_taichi", "view", "franka_rech"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "did you mean 'franka_reach'" in result.stderr
