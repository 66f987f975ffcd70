"""Mesh robots, other people's and a generated one, through all that a new user tries first."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from browser_tools import ON_SCREEN, body_pixels, new_page, press
from gl_scenes import require_gl
from PIL import Image
from typer.testing import CliRunner
from viewer_tools import until

import lavender_taichi as lt
from lavender_taichi.cli import app
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.viewer import Replay, Viewer

pytestmark = [
    pytest.mark.browser,
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::lavender_taichi.ModelWarning"),
]

_INDEX = Path(__file__).resolve().parents[3] / "shared/models/index.json"
ENTRIES = (
    {model["name"]: model["entry"] for model in json.loads(_INDEX.read_text())}
    if _INDEX.exists()
    else {"shared models": ""}  # which `models_dir` then skips, or fails
)
# A joint to drive and where to, and a link to drag.
HANDLED = {
    "franka_emika_panda": ("finger_joint1", 0.01, "link6"),
    "unitree_go1": ("FR_calf_joint", -2.4, "trunk"),
    "unitree_g1": ("left_elbow_pitch_joint", 1.0, "torso_link"),
    "shadow_hand": ("rh_FFJ3", 0.8, "rh_ffmiddle"),
}
# Chromium logs this of viser's own handler as any drag begins.
PASSIVE_LISTENER = "Unable to preventDefault inside passive event listener invocation."


@pytest.fixture(scope="module")
def page(browser):
    """A small one for all, which keeps the scripts and shaders that it has compiled."""
    yield (opened := new_page(browser, 800, 500, scale=0.4))
    opened.close()


@pytest.fixture(autouse=True)
def _fresh_console(page):
    page.errors.clear()


def built(file, shadow):
    assert CliRunner().invoke(app, ["check", str(file)]).exit_code == 0
    scene = lt.Scene.from_file(file, vis_options=lt.options.VisOptions(shadow=shadow))
    scene.build()
    with contextlib.suppress(lt.LavenderError):  # it may have no keyframe
        scene.reset(keyframe=0)
    return scene


def pictures_of(file, page, folder, handled=None, shadow=False):
    """Of its bodies alone: from each renderer, the live page and a replay.

    Without a GPU, a browser spends most of its time on shadows.
    """
    scene, pictures = built(file, shadow), []
    with Replay(scene, folder / "run.html"):
        scene.step(5)
    assert not scene.get_status()
    require_gl()
    with Viewer(scene, port=0, speed=None) as viewer:
        pos, lookat = viewer._page.drawing.view(viewer._page.frame())
        for renderer in ("raycast", "pyrender"):
            camera = scene.add_camera((96, 96), pos, lookat, far=100, renderer=renderer)
            rgb, _, bodies, _ = camera.render(segmentation=True)
            pictures.append(rgb * (bodies > 1)[..., None])  # 1 is the world
            assert pictures[-1].any(axis=2).sum() > 20, renderer
        page.goto(viewer.url)
        try:
            pictures.append(body_pixels(page))
            if handled:
                drive_and_drag(scene, viewer, page, *handled)
        finally:
            page.goto((folder / "run.html").as_uri())  # or it would go on calling the viewer
    pictures.append(body_pixels(page))
    page.goto("about:blank")  # or it would go on drawing
    assert not page.errors
    return pictures


def centre_of(link):
    return link.get_pos() + quats_rotate(link.get_quat(), link.get_com())


def drive_and_drag(scene, viewer, page, joint_name, goal, link_name):
    def wait(condition, steps=0):
        until(condition, lambda: (scene.step(steps), viewer.update(), page.wait_for_timeout(30)))

    joint, link = scene.get_joint(joint_name), scene.get_link(link_name)
    start = scene.snapshot()
    viewer.on_reset = lambda: scene.restore(start)
    began, gap = scene.get_time(), abs(joint.get_position() - goal)
    page.get_by_text("Joints", exact=True).dispatch_event("click")
    row = page.locator(f"//label[.='{joint_name}']/ancestor::div[.//input][1]")
    row.locator("input").last.fill(str(goal), force=True)
    wait(lambda: abs(joint.get_position() - goal) < gap / 5, steps=50)
    press(page, "Reset")
    wait(lambda: scene.get_time() == began)

    scene.step(150)
    undisturbed = centre_of(link)
    scene.restore(start)
    viewer.update()
    body_pixels(page)
    x, y = page.evaluate(ON_SCREEN, centre_of(link).tolist())
    page.keyboard.down("Control")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x, y - 200, steps=2)
    perturbation = viewer._page.perturbation
    wait(lambda: perturbation.is_active and perturbation._drag.goal[2] > centre_of(link)[2] + 0.1)
    assert perturbation._drag.body == link.idx
    scene.step(150)
    page.mouse.up()
    page.keyboard.up("Control")
    assert centre_of(link)[2] > undisturbed[2] + 1e-3
    wait(lambda: not perturbation.is_active)
    page.errors[:] = [error for error in page.errors if error != PASSIVE_LISTENER]


def test_a_robot_of_coloured_meshes(page, model_file, tmp_path):
    trimesh.creation.box((0.2, 0.2, 0.2)).export(tmp_path / "cube.stl")
    Image.new("RGB", (4, 4), (255, 255, 0)).save(tmp_path / "yellow.png")
    corners = "0 0 0  .3 0 0  0 .3 0  0 0 .3"
    file = model_file(f"""
        <asset>
          <mesh name="cube" file="cube.stl"/>
          <mesh name="wedge" vertex="{corners}" face="0 2 1  0 1 3  0 3 2  1 2 3"
                texcoord="0 0  1 0  0 1  1 1"/>
          <texture name="yellow" type="2d" file="yellow.png"/>
          <material name="yellow" texture="yellow"/>
        </asset>
        <worldbody>
          <geom type="plane" size="2 2 .1"/>
          <body pos="0 0 .1">
            <freejoint/>
            <geom type="mesh" mesh="cube" rgba="1 0 0 1"/>
            <geom type="mesh" mesh="cube" pos="0 0 .2" rgba="0 0 1 1"/>
            <body pos="0 0 .41">
              <joint axis="0 0 1"/>
              <geom type="mesh" mesh="cube" rgba="0 1 0 1"/>
              <geom type="mesh" mesh="cube" pos="0 .25 0" rgba="1 1 1 .5"/>
              <geom type="mesh" mesh="wedge" pos="-.1 -.1 .1" material="yellow"/>
            </body>
          </body>
        </worldbody>""")
    for picture in pictures_of(file, page, tmp_path, shadow=True):
        rgb, heights = picture[..., :3].astype(float), []
        for colour in ((1, 0, 0), (0, 0, 1), (0, 1, 0), (1, 1, 0)):
            lit = np.array(colour, bool)
            rows, _ = np.nonzero(rgb[..., lit].min(axis=2) > 30 + 1.3 * rgb[..., ~lit].max(axis=2))
            assert len(rows) > 10, colour
            heights.append(-np.median(rows))
        assert heights == sorted(heights)


@pytest.mark.parametrize("name", ENTRIES)
def test_a_shared_model(models_dir, page, tmp_path, name):
    pictures_of(models_dir / ENTRIES[name], page, tmp_path, HANDLED.get(name))
