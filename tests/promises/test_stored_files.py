"""What users stored with a release opens whole. Steps taken afterwards may differ in their bits."""

import json
import shutil
import struct
from dataclasses import replace

import counting
import numpy as np
import pytest
import yaml
from busy_scene import busy_scene, stir
from released import FILES
from rl_helpers import curve_of, lavender, need_training

import lavender_taichi as lt
from lavender_taichi.recording import Recording
from lavender_taichi.rl import load_policy
from lavender_taichi.runtime import CodeSceneEnv

BUSY = (FILES / "busy.snapshot").read_bytes()
TASKS = dict(np.load(FILES / "tasks.npz"))


def arrays_of(stored):
    """A snapshot's arrays, read as docs/snapshots.md describes them."""
    offset = 16 + struct.unpack_from("<I", stored, 12)[0]
    header, arrays = json.loads(stored[16:offset]), {}
    for name, dtype, width in header["arrays"]:
        count = header["environments"]
        arrays[name] = np.frombuffer(stored, dtype, count * width, offset).reshape(count, width)
        offset += arrays[name].nbytes
    return arrays


def assert_holds(target, stored):
    arrays, own = arrays_of(stored), arrays_of(target.snapshot().to_bytes())
    assert [name for name in arrays if not np.array_equal(own[name], arrays[name])] == []


def test_a_snapshot():
    scene = stir(busy_scene(2), seed=1)
    scene.restore(BUSY)
    assert_holds(scene, BUSY)
    assert scene.get_time() == pytest.approx(0.15)
    assert scene.get_link("arm").get_mass() == pytest.approx([1.45544253, 0.90468007])
    scene.set_ctrl([1])
    scene.step()  # the delayed controls that were stored still come first, whatever the solver
    assert scene.get_act()[:, 0] == pytest.approx([0.137632, 0.2755], abs=1e-5)
    scene.step(10)
    assert not scene.get_status().any()


@pytest.mark.parametrize("field", ["actuator_strength", "gravity", "actuator_force", "qpos_carry"])
def test_a_field_that_is_newer_than_a_snapshot_is_put_at_its_start(field):
    """To a snapshot without it, any field is one that the engine has gained since."""
    whole, scene = lt.Snapshot.from_bytes(BUSY), busy_scene(3)
    start = arrays_of(scene.snapshot().to_bytes())[field]
    scene.get_actuator("motor").set_strength(0.5)
    scene.set_gravity([0, 1, -5])
    before = arrays_of(stir(scene).snapshot().to_bytes())[field]
    assert (before != start).any(axis=1).all()
    older = replace(whole, _arrays={k: v for k, v in whole._arrays.items() if k != field})
    scene.restore(older.to_bytes(), [0, 2])
    after = arrays_of(scene.snapshot().to_bytes())
    assert np.array_equal(after[field], [start[0], before[1], start[2]])
    assert np.array_equal(after["qpos"][[0, 2]], arrays_of(BUSY)["qpos"])


def test_a_snapshot_from_when_a_large_scene_kept_only_256_axes(model_file):
    rod = '<geom type="cylinder" size=".01 .1" euler="0 90 0" pos="0 {} 0"/>'
    rows = ["".join(rod.format(k / 40) for k in range(count)) for count in (60, 5)]
    bodies = f'{rows[1]}<body pos="0 0 .019"><freejoint/>{rows[0]}{rows[1]}</body>'
    scene = lt.Scene.from_file(model_file(f"<worldbody>{bodies}</worldbody>"))
    scene.build()
    scene.step(3)
    whole = scene.snapshot()
    slots = whole._arrays["axis_owner"].shape[1]
    assert slots > 256
    older = {
        name: values[:, : values.shape[1] // slots * 256] if name.startswith("axis_") else values
        for name, values in whole._arrays.items()
        if name not in ("axis_mark", "axis_tick")
    }
    scene.step(10)
    expected = np.array(scene.get_qpos())
    scene.restore(replace(whole, _arrays=older).to_bytes())
    scene.step(10)
    assert scene.get_qpos() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("task", [name for name in TASKS if " " not in name])
def test_a_snapshot_of_a_bundled_task(task):
    """Each checkpoint holds one."""
    env, stored = lt.make(task), TASKS[task].tobytes()
    assert np.array_equal(env.restore(stored), TASKS[f"{task} observation"])
    assert_holds(env, stored)


def test_a_recording():
    recording = Recording(FILES / "recording")
    counting.assert_is_counted(recording.read())
    assert recording.complete
    assert recording.metadata == {"intrinsics": np.eye(3).tolist()}
    assert recording.subsets == {("camera", "rgb"): (3, 1)}
    assert recording.episodes().length.tolist() == [2, 2, 2, 1, 3, 3, 1, 4, 3, 5, 2]


def test_a_run_folder_gives_its_numbers_again_and_can_be_replaced(tmp_path):
    out = shutil.copytree(FILES / "run", tmp_path / "run")
    assert lavender("run", FILES / "run" / "config.yaml", "--out", out, "--overwrite") == 0
    old, new = (
        np.genfromtxt(run / "metrics.csv", delimiter=",", names=True, encoding="utf-8-sig")
        for run in (FILES / "run", out)
    )
    for column in old.dtype.names:
        assert new[column] == pytest.approx(old[column], rel=1e-5)


def test_the_recording_of_a_run_replays_from_its_start():
    recorded = Recording(FILES / "run" / "recording").read().next_observation
    scene = lt.Scene(up="z")
    scene.sphere("ball", 0.1)
    with CodeSceneEnv(scene, 0.01, n_envs=2) as sim:
        sim.restore(np.load(FILES / "run" / "starts" / "step-0000000000.npz")["snapshot"].tobytes())
        heights = [sim.step({})[0]["bodies"]["ball"]["position"] for _ in range(10)]
    assert np.array(heights) == pytest.approx(recorded["bodies"]["ball"]["position"], abs=1e-7)


def test_a_checkpoint_gives_the_actions_that_it_gave():
    policy = load_policy(FILES / "training")
    actions = policy([[0.1, -0.2, 0.05, 0.3, -0.4], [-0.3, 0.4, -0.1, 0, 0.2]])
    assert actions[:, 0] == pytest.approx([-0.033395, -0.186012], abs=1e-5)


def test_a_policy_with_a_camera_and_a_memory_acts_as_it_did():
    policy = load_policy(FILES / "training_2")
    pixels = np.arange(24 * 24 * 3).astype(np.uint8).reshape(24, 24, 3)
    actions = [policy({"state": [0.4, 0, 0.1, -0.1], "pixels": pixels})[0] for _ in range(2)]
    assert actions == pytest.approx([-0.031180, -0.031611], abs=1e-5)


def test_a_training_run_is_resumed_from_its_settings(tmp_path):
    need_training()
    run = shutil.copytree(FILES / "training", tmp_path / "run")
    words = "--out", run, "--resume", "--set", "total_steps=192", "--threads", 1
    assert lavender("train", run / "config.yaml", *words) == 0
    *old, new = curve_of(run)
    assert (old, new["steps"]) == (curve_of(FILES / "training"), "192")


@pytest.mark.parametrize("name", ["scene.yaml", "saved_scene.yaml"])
def test_a_scene_as_typed_and_as_saved_keeps_every_value(name, tmp_path):
    def assert_within(old, new):
        if isinstance(old, dict):
            for key in old:
                assert_within(old[key], new[key])
        else:
            assert new == old

    text = lt.Scene.from_file(FILES / name).to_yaml(tmp_path / "scene.yaml")
    assert_within(*map(yaml.safe_load, [(FILES / "saved_scene.yaml").read_text(), text]))


def test_an_experiment_passes():
    assert lavender("run", FILES / "experiment.yaml") == 0
