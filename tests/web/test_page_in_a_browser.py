"""An exported page in headless Chromium, from a file and with no network. Tests share one."""

import io
import shutil

import numpy as np
import pytest
from browser_tools import browser, new_page, press  # noqa: F401 - the first is a fixture
from PIL import Image
from rl_helpers import lavender
from viewer_tools import until
from web_tools import ODD, YARD

import lavender_taichi as lt

pytestmark = pytest.mark.browser
SCALE = 0.4


@pytest.fixture(scope="module", autouse=True)
def backend():
    lt.init(backend=lt.cpu)


def opened(browser, file, **options):  # noqa: F811
    page = new_page(browser, scale=SCALE, offline=True, **options)
    page.requests = []
    page.on("request", lambda request: page.requests.append(request.url))
    page.goto(file.as_uri())
    until(lambda: page.errors or page.evaluate("'lavender' in window"))
    return page


@pytest.fixture(scope="module")
def yard(browser, tmp_path_factory, backend):  # noqa: F811
    folder = tmp_path_factory.mktemp("page")
    (folder / "yard.xml").write_text(f"<mujoco>{YARD}</mujoco>")
    scene = lt.Scene.from_file(folder / "yard.xml")
    scene.build(2)
    scene.export_html(folder / "yard.html", paused=True)
    page = opened(browser, folder / "yard.html")
    page.get_by_label("All environments").uncheck()
    yield page
    page.close()


@pytest.fixture
def page(yard):
    yard.evaluate("lavender.pause(), lavender.reset()")
    yield yard
    assert yard.errors == []


def patch(page, colour):
    """The places on the screen where a channel is far above the others, or the two are."""
    picture = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), float)
    lit = picture[..., np.array(colour, bool)].min(axis=2)
    dark = picture[..., ~np.array(colour, bool)].max(axis=2)
    return np.argwhere((lit > 80) & (dark < 0.4 * lit))[:, ::-1] / SCALE


def middle_of_ball(page):
    return until(lambda: len(found := patch(page, (1, 0, 0))) > 20 and [found.mean(axis=0)])[0]


def test_shapes_meshes_and_textures_are_drawn_where_they_are(page):
    start = middle_of_ball(page)
    assert len(patch(page, (0, 0, 1))) > 20  # the mesh
    assert len(patch(page, (0, 1, 0))) > 5000  # the floor's texture
    page.evaluate("lavender.setQpos([0, 0, 0.6, 1, 0, 0, 0, 0])")
    until(lambda: middle_of_ball(page)[1] < start[1] - 30)
    assert len(page.requests) == 1


def test_names_stay_text(page):
    assert page.get_by_text(ODD, exact=True).count() == 1
    assert page.locator("img").count() == 0
    assert page.evaluate("window.injected") is None


def test_it_starts_paused_and_steps_plays_and_resets(page):
    press(page, "Step")
    assert page.evaluate("lavender.getTime()") == pytest.approx(0.004)
    press(page, "Play")
    until(lambda: page.evaluate("lavender.getTime()") > 0.1)
    press(page, "Pause")
    press(page, "Reset")
    assert page.evaluate("[lavender.getTime(), lavender.getQpos()[2]]") == pytest.approx([0, 0.3])


def test_sliders_drive_a_joint_and_then_its_actuator(page):
    page.get_by_text("Actuators", exact=True).dispatch_event("click")
    for name, angle in ((ODD, 0.25), ("turn", -0.25)):
        page.get_by_role("slider", name=name).fill(str(angle))
        found = page.evaluate("lavender.step(500), [0, 1].map(env => lavender.getQpos(env)[7])")
        assert found == pytest.approx([angle, 0], abs=0.01)


def test_a_body_is_dragged_and_pushed(page):
    x, y = middle_of_ball(page)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x, y - 100)
    assert page.evaluate("lavender.step(250), lavender.getQpos()[2]") > 0.35
    page.mouse.up()
    assert page.evaluate("lavender.step(250), lavender.getQpos()[2]") == pytest.approx(0.15, 0.01)
    page.evaluate("lavender.reset()")
    page.mouse.click(x, y)
    assert page.evaluate("lavender.step(30), lavender.getQvel()[1]") > 0.5  # away from the camera


def test_contact_forces_and_the_grid_are_shown(page):
    page.evaluate("lavender.setQpos([0, 0, 0.15, 1, 0, 0, 0, 0]), lavender.step(50)")
    middle_of_ball(page)
    before = page.screenshot(clip=(left := {"x": 0, "y": 100, "width": 600, "height": 400}))
    page.get_by_label("Contact forces").check()
    until(lambda: page.screenshot(clip=left) != before)
    page.get_by_label("Contact forces").uncheck()
    page.get_by_label("All environments").check()
    until(lambda: np.diff(np.sort(patch(page, (1, 0, 0))[:, 0])).max(initial=0) > 40)  # two balls
    page.get_by_label("All environments").uncheck()


def test_a_runs_policy_is_steered_on_a_phone(browser, tmp_path, request):  # noqa: F811
    shutil.copy(request.config.rootpath / "scripts" / "quadruped.npz", tmp_path / "checkpoint.npz")
    file = tmp_path / "walk.html"
    assert lavender("view", tmp_path, "--n-envs", 2, "--paused", "--export", file) == 0
    page = opened(browser, file, width=360, height=700, has_touch=True)
    assert page.get_by_label("Follow").is_checked()  # or a grid's robots would walk out of sight
    for name, value in (("forwards", "0"), ("left", "0"), ("turning", "0.75")):
        page.get_by_role("slider", name=name, exact=True).fill(value)
    turning = "Array.from({length: 120}, () => (lavender.step(), lavender.getQvel()[5]))"
    assert np.mean(page.evaluate(turning)[60:]) == pytest.approx(0.75, abs=0.2)
    for button in page.get_by_role("button").all():
        box = button.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 360
    assert page.errors == []
    page.close()
