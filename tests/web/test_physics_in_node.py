"""The kernels as WebAssembly, against the native engine and closed forms."""

import numpy as np
import pytest
from rl_helpers import lavender
from web_tools import YARD, in_node

import lavender_taichi as lt


@pytest.fixture
def scene(write):
    scene = lt.Scene.from_file(write(YARD))
    scene.build(2)
    return scene


@pytest.fixture
def run(scene, tmp_path):
    def export_and_run(body, **given):
        scene.export_html(module := tmp_path / "yard.mjs")
        return in_node(module, body, **given)

    return export_and_run


def test_controls_limits_contacts_sensors_and_the_solver_are_the_native_ones(scene, run):
    qvel = [0.5, 0, 0, 0, 0, 0, 0]
    found = run(
        """lavender.setQvel(qvel, 1); lavender.setCtrl([1.5], 1); lavender.step(200);
        const reads = ["Qpos", "Qvel", "Sensordata", "Contacts", "SolverReport", "Time"];
        return [0, 1].map(env => [
            ...reads.map(name => lavender["get" + name](env)),
            lavender.getLinkPos("ball", env), lavender.getSensor("tip/value", env),
        ]);""",
        qvel=qvel,
    )
    scene.set_qvel(qvel, [1])
    scene.set_ctrl([1.5], [1])
    scene.step(200)
    for env, (qpos, qvel, sensed, contacts, report, time, ball, tip) in enumerate(found):
        assert qpos == pytest.approx(scene.get_qpos()[env], abs=1e-5)
        assert qvel == pytest.approx(scene.get_qvel()[env], abs=1e-4)
        assert sensed == pytest.approx(scene.get_sensordata()[env], abs=1e-4)
        assert (ball, tip, time) == (qpos[:3], sensed[:3], pytest.approx(0.8))
        native = {name: values[env] for name, values in scene.get_contacts().items()}
        assert contacts.keys() == native.keys()
        for name, values in native.items():
            assert np.allclose(contacts[name], values[native["valid"]], rtol=1e-3, atol=1e-3), name
        assert report["contacts"] == 1
        assert report["iterations"] == pytest.approx(
            scene.get_solver_report()["iterations"][env], abs=1
        )
        assert abs(contacts["force"][0][2]) == pytest.approx(2 * 9.81, rel=0.01)
    assert found[1][0][7] == pytest.approx(np.radians(30), abs=0.02)  # at its limit
    assert found[1][1][0] == pytest.approx(0.5 * 5 / 7, rel=0.02)  # a ball that has begun to roll


def test_it_starts_and_resets_at_the_exported_state_with_its_parameters(scene, run):
    scene.set_gravity([[0, 0, -9.81], [0, 0, -1]])
    scene.step(5)
    start, fallen, again, other = run(
        """const height = env => lavender.getQpos(env)[2], start = height(1);
        lavender.step(25);
        const fallen = height(1), before = height(0);
        lavender.reset(1);
        return [start, fallen, height(1), height(0) - before];"""
    )
    assert start == again == pytest.approx(scene.get_qpos()[1, 2], abs=0)
    assert fallen == pytest.approx(0.3 - 0.004**2 * 30 * 31 / 2, abs=1e-6)
    assert other == 0


def test_a_push_gives_its_impulse(scene, run):
    scene.set_gravity([0, 0, 0])
    body = 'lavender.push("ball", [1, 0, 0]); lavender.step(50); return lavender.getQvel();'
    assert run(body)[:3] == pytest.approx([0.5, 0, 0], abs=1e-5)


def test_bad_input_names_its_cause_and_changes_nothing(run):
    calls = {
        "setQpos([1])": "takes 8 numbers",
        "setQpos([0, 0, 9, 0, 0, 0, 0, 0])": "quaternion of zeros",
        "setQvel([1, 1, 1, 1, 1, 1, NaN])": "qvel[6] is NaN",
        'setCtrl(["1"])': 'is "1", not a finite number',
        "setCtrl([Symbol()])": "not a finite number",
        "setCtrl([1e300])": "too large",
        "setCtrl(0.5)": "must be an array, got 0.5",
        "getQpos([0])": "got an array",
        'step("5")': 'got "5"',
        "setCtrl([1], 2)": "from 0 to 1",
        "step(1.5)": "whole number",
        'getLinkPos("constructor")': "there are: ",
    }
    *messages, is_same = run(
        """const state = () => [lavender.getQpos(), lavender.getQvel(), lavender.getCtrl()].join();
        const before = state(), attempt = call => {
            try { eval("lavender." + call) } catch (error) { return String(error) }
        };
        return [...calls.map(attempt), state() === before];""",
        calls=list(calls),
    )
    assert is_same
    for expected, message in zip(calls.values(), messages, strict=True):
        assert message.startswith("RangeError")
        assert expected in message


def test_the_command_exports_at_the_keyframe(write, tmp_path):
    file = write(YARD + '<keyframe><key name="high" qpos="0 0 2 1 0 0 0 0"/></keyframe>')
    assert lavender("view", file, "--n-envs", 3, "--export", module := tmp_path / "a.mjs") == 0
    assert in_node(module, "return [lavender.nEnvs, lavender.getQpos(2)[2]]") == [3, 2]


def test_the_command_replaces_a_file_and_says_that_it_cut_a_batch(write, tmp_path, capsys):
    (module := tmp_path / "a.mjs").write_text("an earlier export")
    assert lavender("view", write(YARD), "--n-envs", 65, "--export", module) == 0
    assert "the first 64 environments" in capsys.readouterr().out
    assert in_node(module, "return [lavender.nEnvs, lavender.name]") == [64, "model"]


@pytest.mark.parametrize(("name", "cause"), [("model.xml", "must end in"), ("no/a.html", "folder")])
def test_a_bad_path_is_refused_and_nothing_is_lost(scene, tmp_path, name, cause):
    with pytest.raises(lt.ConfigError, match=cause):
        scene.export_html(tmp_path / name)
    assert YARD in (tmp_path / "model.xml").read_text()
