"""The frames and the video of a run."""

import base64
import sys

import imageio_ffmpeg
import numpy as np
import pytest
from gl_scenes import require_gl
from PIL import Image
from typer.testing import CliRunner

from lavender_taichi.cli import app
from lavender_taichi.core.errors import BackendError
from lavender_taichi.experiments.running import film
from lavender_taichi.experiments.running.run_folder import run_into_folder
from lavender_taichi.experiments.schema.config import load_experiment

THROW = """version: 1
scene:
  backend: cpu
  n_envs: 5
  sim_options: {dt: 0.01, gravity: [0, 0, 0]}
  bodies:
    ball: {type: sphere, radius: 0.1, position: [0, 0, 1], mass: 1, color: [1, 0, 0]}
%s
stages:
  - {type: push, body: ball, force: [[0, 0, 0], [90, 0, 0], [0, 0, -90], [0, 9, 0], [0, 0, 0]],
     steps: 10}
  - {type: wait, steps: 11, criteria: {far: {of: bodies.ball.position.x, max: 5}}}
"""
FIXED_CAMERA = "  cameras: {eye: {position: [0, 0, 2], width: 30, height: 20}}"


@pytest.fixture
def throw(tmp_path, monkeypatch):
    require_gl()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(film, "_PIXELS", 700 * 400)

    def save(cameras=""):
        (tmp_path / "throw.yaml").write_text(THROW % cameras)
        return load_experiment("throw.yaml")

    return save


def ball_in_tiles(frame):
    """The share of each tile that it covers."""
    red = (frame[..., 0] > 100) & (frame[..., 1] < 90)
    return np.array([tile.mean() for row in np.array_split(red, 2) for tile in np.hsplit(row, 2)])


def test_the_command_films_in_real_time_and_keeps_what_moves_in_sight(throw, tmp_path):
    plain = run_into_folder(throw(), "plain")
    done = CliRunner().invoke(app, ["run", "throw.yaml", "--video"])
    folder = tmp_path / "runs" / "throw-001"
    assert done.exit_code == 0
    assert "video.mp4" in done.stdout
    assert (folder / "metrics.csv").read_bytes() == (plain.folder / "metrics.csv").read_bytes()

    facts, *raw = imageio_ffmpeg.read_frames(str(folder / "video.mp4"))
    frames = np.frombuffer(b"".join(raw), np.uint8).reshape(-1, *facts["size"][::-1], 3)
    assert (len(frames) - 1) / facts["fps"] == pytest.approx(0.21, abs=0.001)
    covered = np.array(list(map(ball_in_tiles, frames)))
    assert covered.min() > 0.8 * covered.max() > 0.1
    stills = sorted((folder / "frames").iterdir())
    assert [still.name for still in stills] == ["stage-00.png", "stage-01.png"]
    for still in stills:
        assert base64.b64encode(still.read_bytes()) in (folder / "report.html").read_bytes()

    run_into_folder(throw(), folder, overwrite=True)
    assert not [*folder.glob("video*"), *folder.glob("frames")]


def test_the_scenes_own_camera_comes_first(throw):
    folder = run_into_folder(throw(FIXED_CAMERA), "out", pictures="frames").folder
    with Image.open(folder / "frames" / "stage-01.png") as image:
        assert image.width / image.height == pytest.approx(1.5, rel=0.01)
        still, gone, _, last = ball_in_tiles(np.asarray(image))
    assert still == last > gone == 0


def test_stills_show_how_environments_differ_and_repeat_nothing(throw, tmp_path):
    scene = THROW.partition("stages:")[0].replace("n_envs: 5", "n_envs: 100") % ""
    (tmp_path / "drift.yaml").write_text(f"""{scene}
vary: {{v: {{grid: {{start: 0, stop: 3, count: 100}}}}}}
stages:
  - {{type: wait, steps: 1}}
  - {{type: wait, steps: 1}}
  - {{type: set, bodies: {{ball: {{linear_velocity: [v, 0, 0]}}}}, steps: 20}}
""")
    folder = run_into_folder(load_experiment("drift.yaml"), "out", pictures="frames").folder
    start, end = (np.asarray(Image.open(file)) for file in sorted(folder.glob("frames/*")))
    assert end.shape[0] == 2 * start.shape[0]
    assert "Environments 0, 33, 66, 99" in (folder / "report.html").read_text()
    red = (end[..., 0] > 100) & (end[..., 1] < 90)
    across = [np.nonzero(tile)[1].mean() for row in np.vsplit(red, 2) for tile in np.hsplit(row, 2)]
    assert np.diff(across).min() > 20


def test_without_ffmpeg_it_is_a_gif_and_ctrl_c_keeps_the_frames(throw, tmp_path, monkeypatch):
    def stop(done, total, name):
        if (done, total) == (10, 10):
            raise KeyboardInterrupt

    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.warns(UserWarning, match="pip install"), pytest.raises(KeyboardInterrupt):
        run_into_folder(throw(), "out", progress=stop, pictures="video")
    with Image.open(tmp_path / "out" / "video.gif") as gif:
        assert gif.n_frames == 4


def test_a_failure_to_draw_leaves_the_run(throw, monkeypatch):
    def fail(*_, **__):
        raise BackendError("no pictures today")

    monkeypatch.setattr(film, "take", fail)
    with pytest.warns(UserWarning, match="no pictures today|at least one frame"):
        result = run_into_folder(throw(), "out", pictures="video")
    assert (result.passed, result.video) == (True, None)
