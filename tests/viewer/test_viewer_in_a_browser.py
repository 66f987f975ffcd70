"""The real page, in headless Chromium. A page is slow to load without a GPU, so tests share one."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from browser_tools import ON_SCREEN, body_pixels, decoded, new_page, press
from viewer_tools import ODD_NAME, stepping, until, workshop

import lavender_taichi as lt
from lavender_taichi.viewer import Replay, Viewer

pytestmark = pytest.mark.browser


def red_patch(page):
    """The middle of the arm's red link on the screen, or None if it is not drawn."""
    found = page.evaluate("""() => {
        const canvas = window.__viserMutable?.canvas;
        return canvas && [canvas.toDataURL(), canvas.getBoundingClientRect().width];
    }""")
    if not found:
        return None
    red, green, blue, _ = np.moveaxis(decoded(found[0]), 2, 0)
    rows, columns = np.nonzero((red > 100) & (np.maximum(green, blue) < 0.3 * red))
    scale = found[1] / red.shape[1]
    return (scale * np.median(columns), scale * np.median(rows)) if len(rows) > 20 else None


def is_drawn_at(page, point):
    patch = red_patch(page)
    place = patch and page.evaluate(ON_SCREEN, list(point))
    return place and np.hypot(*np.subtract(patch, place)) < 15


@pytest.fixture(scope="module", autouse=True)
def backend():
    """One for the module, or else the second test could retire the scene of the first."""
    lt.init(backend=lt.cpu)


@pytest.fixture(scope="module")
def live(browser, backend):
    """The scene steps in this thread, whenever a test waits."""
    scene, page, requests = workshop(name=ODD_NAME), new_page(browser), []
    page.on("request", lambda request: requests.append(request.url))
    with Viewer(scene, port=0, speed=None) as viewer:
        page.goto(viewer.url)

        def wait(condition, steps=0):
            return until(condition, lambda: (scene.step(steps), viewer.update()))

        wait(lambda: red_patch(page))
        yield SimpleNamespace(scene=scene, viewer=viewer, page=page, wait=wait, requests=requests)
        page.close()


def test_the_robot_is_drawn_where_it_is(live):
    upper, waist = live.scene.get_link("upper"), live.scene.get_joint("waist")
    for angle in (-2.0, 0.0):
        waist.set_position(angle)
        live.wait(lambda: is_drawn_at(live.page, upper.get_pos().tolist()))


def test_names_stay_text(live):
    assert live.page.get_by_text(ODD_NAME, exact=True).count() >= 2  # the scene's, and a joint's
    assert live.page.locator("img[src=x]").count() == 0
    assert live.page.evaluate("window.injected") is None


def test_pause_stops_it_and_step_takes_one(live):
    scene, page, steps = live.scene, live.page, []
    with stepping(live.viewer, lambda: (scene.step(), steps.append(float(scene.get_time())))):
        press(page, "Pause")
        status = page.locator("#status", has_text="paused")
        shown, count = status.inner_text(), len(steps)
        page.wait_for_timeout(300)
        assert len(steps) == count
        assert shown.startswith(f"{steps[-1]:.3f} s")
        press(page, "Step")
        page.locator("#status", has_text=f"{steps[count - 1] + scene.dt:.3f} s").wait_for()
        assert len(steps) == count + 1
        press(page, "Play")
        until(lambda: len(steps) > count + 10)


def test_dragging_the_target_moves_the_hand(live):
    scene, mouse, hand = live.scene, live.page.mouse, live.scene.get_link("hand")
    target, start = live.viewer._page._teleop._target, hand.get_pos()
    live.viewer.update()
    shown = "() => window.__viserMutable.nodePoseData['/world/target 0'].position"
    live.wait(lambda: np.allclose(live.page.evaluate(shown), start, atol=1e-4))
    x, y = live.page.evaluate(ON_SCREEN, start.tolist())

    def drag():
        mouse.move(x, y - 50)  # on the arrow that points up
        mouse.down()
        mouse.move(x, y - 10)
        mouse.up()
        return live.viewer.update() or target.pos[2] < start[2] - 0.03

    until(drag)
    live.wait(lambda: np.linalg.norm(hand.get_pos() - target.pos) < 0.01, steps=20)
    assert hand.get_pos()[2] < start[2] - 0.03
    press(live.page, "Reset")
    live.wait(lambda: scene.get_time() == 0)


def test_a_click_on_the_ground_sets_the_goal(live):
    live.page.mouse.click(*live.page.evaluate(ON_SCREEN, [0.4, -0.1, 0]))
    live.wait(lambda: live.viewer.goal.value is not None)
    assert live.viewer.goal.value == pytest.approx([0.4, -0.1, 0], abs=0.02)


def test_a_drag_with_the_control_key_pushes_a_body(live):
    page, crate = live.page, live.scene.get_link("crate")
    x, y = page.evaluate(ON_SCREEN, crate.get_pos().tolist())
    page.keyboard.down("Control")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x, y - 150, steps=3)
    live.wait(lambda: crate.get_pos()[2] > 0.2, steps=20)
    page.mouse.up()
    page.keyboard.up("Control")
    live.wait(lambda: crate.get_pos()[2] < 0.15, steps=20)


def test_a_reload_reconnects_and_nothing_comes_from_outside(live):
    before = live.viewer._server.tabs
    live.page.reload()
    live.scene.get_joint("waist").set_position(-2.0)
    live.wait(lambda: is_drawn_at(live.page, live.scene.get_link("upper").get_pos().tolist()))
    live.wait(lambda: live.viewer.n_tabs == 1 and live.viewer._server.tabs != before)
    assert all(url.startswith((live.viewer.url + "/", "blob:", "data:")) for url in live.requests)


def test_a_page_from_another_origin_cannot_connect_or_frame_it(browser):
    import viser

    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    connect = """([url, protocol]) => new Promise(done => {
        const socket = new WebSocket(url.replace("http", "ws"), protocol);
        socket.onopen = () => done("open");
        socket.onerror = () => done("refused");
    })"""
    frame = """url => new Promise(done => document.body.append(
        Object.assign(document.createElement("iframe"), {src: url, onload: () => done()})))"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other, Viewer(workshop(), port=0) as view:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page, arguments = new_page(browser), [view.url, f"viser-v{viser.__version__}"]
        page.goto(f"http://127.0.0.1:{other.server_port}")
        assert page.evaluate(connect, arguments) == "refused"
        page.evaluate(frame, view.url)
        assert page.frames[1].url.startswith("chrome-error:")
        page.goto(view.url + "/elsewhere")  # the viewer's own origin, without its heavy page
        assert page.evaluate(connect, arguments) == "open"
        page.close()
        other.shutdown()


def test_a_narrow_window_shows_the_whole_grid_and_then_the_verdict(browser):
    scene, page = workshop(16), new_page(browser, 800, 700)
    with Viewer(scene, port=0) as viewer:
        page.goto(viewer.url)
        until(lambda: not (seen := body_pixels(page))[:, [0, -1]].any() and not seen[[0, -1]].any())
        viewer.set_caption(ODD_NAME, passed=False)
    page.locator(".mantine-Loader-root, .tabler-icon-player-pause").first.wait_for(state="attached")
    caption = page.locator("#caption")
    assert caption.inner_text() == ODD_NAME
    expect = pytest.importorskip("playwright.sync_api").expect
    expect(caption).to_have_css("color", "rgb(217, 54, 62)")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_hidden()
    for part in page.locator("div:has(#caption)").all():
        expect(part).to_have_css("opacity", "1")
    page.close()


def test_a_replay_plays_from_a_file_with_no_network(browser, tmp_path):
    scene, places = workshop(name="</title><script>window.injected=1</script>"), []
    with Replay(scene, tmp_path / "run.html", fps=0.5, overlays=["contacts"]):
        for angle in (0.0, -2.0):
            scene.get_joint("waist").set_position(angle)
            scene.entities[0].control_dofs_position([angle], [0])
            scene.step(15_000)  # 150 s, in which the slowest page draws a picture
            places.append(scene.get_link("upper").get_pos().tolist())
    page, requests = new_page(browser, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "run.html").as_uri())
    until(lambda: is_drawn_at(page, places[0]))
    pause, play = (page.locator(f"button:has([class*=player-{it}])") for it in ("pause", "play"))
    pause.dispatch_event("click")  # or the running clock could overwrite what is typed in it
    play.wait_for(state="attached")
    (clock := page.locator("input").first).fill("149", force=True)
    play.dispatch_event("click")
    until(lambda: float(clock.input_value()) > 150)
    until(lambda: is_drawn_at(page, places[1]))
    assert page.title() == scene.name
    assert page.evaluate("window.injected") is None
    assert [url for url in requests if not url.startswith(("blob:", "data:"))] == [page.url]
    page.close()
