"""What a page's commands do, and what user code can add and read."""

import threading

import numpy as np
import pytest
from viewer_tools import stepping, until, workshop

import lavender_taichi as lt
from lavender_taichi.viewer import live, pace


def test_sliders_drive_the_environments_that_are_shown(watch):
    scene = workshop(4)
    tab = watch(scene, envs_idx=[3, 1])
    tab.set("shoulder", -0.5)
    tab.set("motor", 0.7)
    tab.sync()
    scene.step(100)
    tab.set("Grid", False)
    tab.set("waist", 99)
    tab.sync()
    scene.step(150)
    shoulder, waist = (scene.get_joint(name).get_position() for name in ("shoulder", "waist"))
    assert shoulder == pytest.approx([0, -0.5, 0, -0.5], abs=0.02)
    assert waist == pytest.approx([0, 0.7, 0, 2], abs=0.02)


def fingers(model_file, extras):
    joint = '<joint name="{}" type="slide" damping="5" ref="{}"/>'
    body = f'<body>{joint}<geom size=".03" contype="0"/></body>'
    bodies = "".join(map(body.format, "abc", (0, 0.1, 0)))
    tendon = '<fixed name="sum"><joint joint="a" coef="1"/><joint joint="c" coef="1"/></fixed>'
    world = f'<option gravity="0 0 0"/><worldbody>{bodies}</worldbody><tendon>{tendon}</tendon>'
    scene = lt.Scene.from_file(model_file(world + extras))
    scene.build(2)
    return scene


@pytest.mark.parametrize(("finger", "paused"), [(1, False), (2, False), (1, True)])
def test_either_finger_closes_the_frankas_gripper(watch, finger, paused):
    scene = lt.Scene.from_file("xml/franka_emika_panda/panda.xml")
    scene.build()
    scene.reset(keyframe=0)
    tab = watch(scene)
    tab.viewer.paused = paused
    tab.set(f"finger_joint{finger}", 0.005)
    tab.sync()
    scene.step(0 if paused else 400)
    assert scene.get_qpos()[7:] == pytest.approx([0.005] * 2, abs=1e-3)
    tab.viewer.paused = False
    tab.set("actuator8", 255)
    tab.sync()
    scene.step(400)
    assert scene.get_qpos()[7:] == pytest.approx([0.04] * 2, abs=1e-3)


def test_a_mimics_slider_drives_its_leader(watch, model_file):
    equality = '<equality><joint joint1="b" joint2="a" polycoef="0 -2 1"/></equality>'
    servo = '<actuator><position name="motor" joint="a" kp="200"/></actuator>'
    tab = watch(scene := fingers(model_file, equality + servo))
    for slider, value, a in (("b", -0.26, 0.2), ("motor", -0.1, -0.1), ("a", 0.3, 0.3)):
        tab.set(slider, value)
        tab.sync()
        scene.step(1000)
        assert scene.get_qpos()[1] == pytest.approx([a, 0.1 - 2 * a + a * a, 0], abs=2e-3)


def test_a_slider_leaves_the_other_joints_of_its_tendon_alone(watch, model_file):
    tab = watch(
        scene := fingers(model_file, '<actuator><position tendon="sum" kp="200"/></actuator>')
    )
    tab.set("a", 0.3)
    tab.sync()
    scene.step(300)
    assert scene.get_qpos()[1] == pytest.approx([0.3, 0.1, 0], abs=2e-3)


def test_a_paused_arm_is_put_where_the_target_is(watch):
    scene = workshop(2)
    tab = watch(scene)
    assert tab.find("Drag link")["value"] == "hand"
    tab.press("Pause")
    tab.move("/world/target 0", [0.3, 0.2, 0.6])
    tab.sync()
    assert scene.get_link("hand").get_pos() == pytest.approx(np.tile([0.3, 0.2, 0.6], (2, 1)), 0.01)
    tab.press("Reset")
    tab.sync()
    assert tab.nodes["/world/target 0"]["position"] == pytest.approx([0.4, 0, 0.72], abs=1e-5)


def test_a_push_moves_one_body_and_keeps_the_users_force(watch):
    scene = workshop(2)
    crate, tab = scene.get_link("crate"), watch(scene)
    crate.set_external_force((0, 0, 2 * 9.81))  # so that it hangs where it is left
    path, node = next((p, n) for p, n in tab.shown("bodies").items() if len(n["vertices"]) == 72)
    index = np.flatnonzero(np.isclose(node["batched_scales"][::3], 0.1))[1]
    start = node["batched_positions"].reshape(-1, 3)[index].tolist()
    tab.drag("start", path, int(index), start, [*start[:2], 0.6])
    tab.sync()
    scene.step(150)
    tab.socket.close()  # which lets go
    until(lambda: not tab.viewer.n_tabs)
    scene.step(20)
    assert crate.get_pos() == pytest.approx(np.array([[0, -0.6, 0.1], [0, -0.6, 0.6]]), abs=0.01)
    crate.set_vel((1, 0, 0), [1])
    scene.step(20)
    assert crate.get_vel()[1] == pytest.approx([1, 0, 0], abs=0.01)


def test_marks_stay_until_they_are_erased(watch):
    tab = watch(workshop())
    first, _ = (tab.viewer.draw_points([[x, 0, 1], [x, 0, 2]]) for x in (1, 2))
    tab.viewer.draw_lines([[0, 0, 0], [0, 0, 1]])
    tab.viewer.erase(first)
    tab.viewer.update()
    tab.sync()
    assert tab.instances("marks")[:, :3].tolist() == [[2, 0, 1], [2, 0, 2]]
    with pytest.raises(lt.ShapeError, match=r"should end in \(2, 3\)"):
        tab.viewer.draw_lines([0, 0, 1])


def test_user_code_adds_and_reads_controls(watch):
    scene = workshop(2)
    tab, heard = watch(scene), []
    viewer = tab.viewer
    speed, flag = viewer.add_slider("speed", -1, 2), viewer.add_checkbox("flag")
    button, target = viewer.add_button("go"), viewer.add_target("a/b", (1, 2, 3))
    viewer.add_points("hands", scene.get_link("hand").get_pos, radius=0.5)
    viewer.add_lines("legs", lambda envs: np.tile([[0, 0, 0], [0, 0, 1]], (len(envs), 1, 1)))
    viewer.add_plot("time", scene.get_time, ["clock"])
    for control in (speed, viewer.goal):
        control.on_change = lambda value: heard.append(threading.current_thread())
    tab.sync()
    for name, value in (("speed", 1.5), ("flag", True), ("go", True), ("go", True)):
        tab.set(name, value)
    tab.move("/world/target 1", [3, 2, 1])
    origins = tab.instances("points")[:, :3] - scene.get_link("hand").get_pos()
    tab.click((origins[1] + (0.1, 0.2, 1)).tolist(), [0, 0, -2])
    tab.sync()
    assert (speed.value, flag.value, button.value, target.pos.tolist()) == (1.5, True, 2, [3, 2, 1])
    assert viewer.goal.value == pytest.approx([0.1, 0.2, 0], abs=1e-5)
    assert heard == [threading.current_thread()] * 2
    (lines,) = tab.shown("lines").values()
    assert lines["points"].reshape(2, 2, 3)[:, 0] == pytest.approx(origins, abs=1e-5)
    (plot,) = (widget for widget in tab.widgets.values() if widget.get("title") == "time")
    assert plot["series"][1]["label"] == "clock"
    speed.value, target.pos = -1, (0, 0, 1)
    tab.sync()
    assert (tab.find("speed")["value"], tab.nodes["/world/target 1"]["position"]) == (-1, [0, 0, 1])


def test_run_takes_commands_only_between_the_users_steps(watch):
    scene = workshop()
    tab, events = watch(scene), []
    tab.viewer.on_reset = lambda: (scene.step(2), events.append("reset"))

    def step():
        if not events:
            tab.press("Reset")
            until(lambda: tab.viewer._queue._commands)
        scene.step(3)
        events.append("step")

    tab.viewer.run(step, n_steps=2)
    assert events == ["step", "reset", "step"]
    tab.viewer.run(tab.viewer.close)
    scene.step()
    assert scene.get_time() == pytest.approx(9 * scene.dt)


@pytest.mark.parametrize(("choice", "seconds"), [("0.5×", 4), ("4×", 0.5), ("Unlimited", 0)])  # noqa: RUF001
def test_steps_keep_time(watch, monkeypatch, choice, seconds):
    scene, now = workshop(), [0.0]
    monkeypatch.setattr(pace, "monotonic", lambda: now[0])
    tab = watch(scene, speed=1)
    monkeypatch.setattr(tab.viewer._queue, "wait", lambda gap: now.append(now.pop() + gap + 1e-9))
    tab.set("Speed", choice)
    tab.sync()
    scene.step(200)
    assert now[0] == pytest.approx(seconds, abs=0.03)
    assert scene.get_time() == pytest.approx(2)


def test_a_pause_ends_some_time_after_its_tab_is_closed(watch, monkeypatch):
    monkeypatch.setattr(live, "PATIENCE", 0.05)
    scene, steps = workshop(), []
    tab = watch(scene)
    tab.press("Pause")
    tab.sync()
    assert tab.viewer.paused
    with stepping(tab.viewer, lambda: steps.append(scene.step())):
        tab.socket.close()
        until(lambda: steps)


def test_a_read_only_page_changes_nothing(watch):
    scene = workshop()
    scene.step(5)
    before, tab = scene.snapshot().to_bytes(), watch(scene, read_only=True)
    assert not any([tab.find("waist"), tab.find("motor"), tab.shown("target")])
    tab.press("Reset")
    for path in tab.shown("bodies"):
        tab.drag("start", path, 1, [0, 0, 0], [0, 0, 1])
    tab.sync()
    assert scene.snapshot().to_bytes() == before
    assert tab.viewer._page.perturbation is None


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda v: v.add_slider("s", 1, 1), "low below its high"),
        (lambda v: v.add_slider("s", 0, np.inf), "high must be a number"),
        (lambda v: v.add_checkbox(3), "non-empty string"),
        (lambda v: v.add_target("t", (0, 0)), "must be 3 numbers"),
        (lambda v: v.add_points("p", [0, 0, 0]), "needs a function"),
        (lambda v: (v.add_points("p", lambda envs: [0, 0]), v.update()), r"expected \(\.\.\., 3\)"),
        (lambda v: (v.close(), v.update()), "is closed"),
        (lambda v: type(v)(v._scene), "has a viewer already"),
    ],
)
def test_mistakes_are_explained(watch, mistake, message):
    with pytest.raises(lt.LavenderError, match=message):
        mistake(watch(workshop()).viewer)


def test_the_chosen_environment_is_always_shown(watch):
    tab = watch(workshop(4), envs_idx=[3, 1])
    tab.set("Environment", 2)
    tab.sync()
    assert tab.viewer.envs_idx.tolist() == [2]
    assert tab.find("Grid")["value"] is False
    tab.set("Grid", True)
    tab.sync()
    assert tab.viewer.envs_idx.tolist() == [3, 1]
    assert tab.find("Environment")["value"] == 3


def test_a_plot_may_have_no_values_for_a_while(watch):
    tab, counts = watch(workshop()), [0]
    tab.viewer.add_plot("touches", lambda envs: np.ones(counts[-1]))
    for count in (0, 2, 0):
        counts.append(count)
        tab.sync()
        assert any(each.get("title") == "touches" for each in tab.widgets.values()) == bool(count)


def test_slips_in_user_code_are_explained(watch):
    viewer = watch(workshop()).viewer
    with pytest.raises(lt.ConfigError, match="n_steps="):
        viewer.run(100)
    for add in (viewer.add_points, viewer.add_lines):
        with pytest.raises(lt.ConfigError, match="from 0 to 1"):
            add("marks", lambda envs: np.zeros((2, 3)), color=(255, 128, 0))
