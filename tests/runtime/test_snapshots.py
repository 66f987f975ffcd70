"""Snapshots, seeds and faults: what is restored is exact, and the rest is left alone."""

import hashlib
import json
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from busy_scene import busy_scene, other_scene, stir, stir_the_rest, trace

import lavender_taichi as lt
from lavender_taichi.engine.devices.probes import probe
from lavender_taichi.engine.pipeline.layout import LASTING
from lavender_taichi.engine.state.snapshot import contents
from lavender_taichi.kernels.data.field import Arena, Role
from lavender_taichi.kernels.data.fields import FIELDS, Data
from lavender_taichi.scene.internals import internals

HERE = Path(__file__).parent


def test_restore_and_replay_is_bit_identical_in_any_slot_and_batch():
    scene = stir(busy_scene(19))
    whole, some = scene.snapshot(), scene.snapshot([17, 2]).to_bytes()
    first = trace(scene)
    assert len(np.unique(first, axis=0)) == 19
    scene.restore(whole)
    assert np.array_equal(trace(scene), first)
    other = stir(busy_scene(5), seed=1)
    other.restore(some, [0, 3])
    assert np.array_equal(trace(other)[[0, 3]], first[[17, 2]])


def test_one_environment_is_broadcast():
    scene, many = stir(busy_scene(3)), busy_scene(40)
    many.restore(scene.snapshot([1]))
    assert np.array_equal(trace(many), np.tile(trace(scene)[1], (40, 1)))


def test_a_snapshot_restores_in_another_process(tmp_path, backend):
    scene = stir(busy_scene(2))
    (tmp_path / "state").write_bytes(scene.snapshot().to_bytes())
    program = (
        "import sys, pathlib, numpy, lavender_taichi as lt; from busy_scene import *; "
        f"lt.init({backend.value!r}, seed=5); "
        "scene, folder = busy_scene(2), pathlib.Path(sys.argv[1]); "
        "scene.restore((folder / 'state').read_bytes()); numpy.save(folder / 'trace', trace(scene))"
    )
    subprocess.run(
        [sys.executable, "-c", program, tmp_path], check=True, cwd=HERE.parent / "support"
    )
    assert np.array_equal(np.load(tmp_path / "trace.npy"), trace(scene))


@pytest.mark.parametrize("other", [{"backend": "vulkan"}, {"backend": "cpu", "precision": 64}])
@pytest.mark.slow
def test_a_snapshot_restores_on_another_backend(other):
    if not probe(lt.Backend(other["backend"])).available:
        pytest.skip("needs a Vulkan device")

    def ball_and_box():
        scene = lt.Scene(up="z")
        scene.plane()
        scene.box("box", (0.1, 0.1, 0.1), position=(0, 0, 0.05))
        scene.imu("imu", "box", sensor=lt.SensorConfig(noise=0.5))
        scene.build(n_envs=2)
        return scene

    def run(scene):
        scene.step(10)
        return np.hstack([scene.get_qpos(), scene.get_sensor("imu").read()["angular_velocity"]])

    scene = ball_and_box()
    scene.get_link("box").set_vel([[2, 0, 0], [0, 3, 0]])
    scene.get_link("box").set_friction([0.2, 0.4])
    scene.step(5)
    stored, expected = scene.snapshot().to_bytes(), run(scene)
    lt.init(**other)
    scene = ball_and_box()
    scene.restore(stored)
    assert run(scene) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("disturb", ["reset", "seeded reset", "restore", "blow up"])
def test_the_other_environments_go_on_bit_for_bit(disturb):
    scene, calm, others = stir(busy_scene(4)), stir(busy_scene(4)), [0, 2, 3]
    if disturb == "restore":
        scene.restore(stir(busy_scene(1), seed=3).snapshot(), [1])
    elif disturb == "blow up":
        scene.get_link("hand").set_external_force([1e25, 0, 0], envs_idx=[1])
        with pytest.warns(RuntimeWarning, match="environment 1 blew up"):
            assert trace(scene, 1)[others].tolist() == trace(calm, 1)[others].tolist()
    else:
        scene.reset([1], seed=4 if disturb == "seeded reset" else None)
    disturbed, expected = trace(scene), trace(calm)
    assert np.array_equal(disturbed[others], expected[others])
    assert not np.array_equal(disturbed[1], expected[1])


def test_a_diverged_environment_warns_once_and_holds_until_it_is_reset(recwarn):
    scene = stir(busy_scene(2))
    hand, before = scene.get_link("hand"), (scene.get_qpos()[0], scene.get_time()[0])
    hand.set_external_force([1e25, 0, 0], envs_idx=[0])
    assert np.isfinite(trace(scene, 2).view(float)).all()
    hand.set_external_force(envs_idx=[0])
    assert np.isfinite(trace(scene, 2).view(float)).all()
    assert scene.get_status().tolist() == [lt.Status.DIVERGED, 0]
    assert len(recwarn) == 1
    assert np.array_equal(scene.get_qpos()[0], before[0])
    assert scene.get_time()[0] == before[1]
    scene.restore(scene.snapshot().to_bytes())
    scene.reset([0])
    scene.step()
    assert scene.get_status().tolist() == [0, 0]
    assert scene.get_time()[0] == pytest.approx(0.01)


def test_a_seeded_reset_gives_a_new_environment_with_the_same_parameters():
    used, new = stir(busy_scene(3)), stir(busy_scene(3))
    trace(used, 7)
    for scene in (used, new):
        scene.reset(seed=9)
    assert used.snapshot().to_bytes() == new.snapshot().to_bytes()
    lt.init(backend=internals(used).world.simulation.runtime.backend, seed=9)
    used, new, alone = busy_scene(3), busy_scene(3), busy_scene(1)
    used.set_ctrl([0.3])
    trace(used, 7)
    used.reset([2], seed=9)
    used.reset([1], seed=[9])
    assert np.array_equal(trace(used)[1:], np.vstack([trace(alone), trace(new)[2]]))


def test_a_reset_without_a_seed_carries_the_stream_on():
    scene = busy_scene(2)
    first = trace(scene, 3)
    scene.reset()
    second = trace(scene, 3)
    assert not np.array_equal(first[0], first[1])
    assert not np.array_equal(first, second)
    assert np.array_equal(first[:, :20], second[:, :20])
    starts = [(scene.reset(), scene.get_sensor("fan").read()["distance"])[1] for _ in range(2)]
    assert (starts[0] != starts[1]).all()


@pytest.mark.parametrize("seed", [-1, 1.5, "1", [1, 2, 3], True])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(lt.ConfigError, match="seed"):
        busy_scene(2).reset(seed=seed)


def test_every_field_of_the_table_is_restored_and_reset_or_else_means_nothing(tmp_path):
    """A new field that matters must have a role that lasts, and then needs no other code."""
    unused = set(LASTING)
    for make in (lambda: stir(busy_scene(2)), lambda: stir_the_rest(other_scene(2, tmp_path))):
        scene, expected = make(), make()
        simulation, snapshot = internals(scene).world.simulation, scene.snapshot()
        own = [f for f in FIELDS if f.arena is Arena.ENVIRONMENT and f.role is not Role.FIXED]
        unused -= {field for field in own if simulation.layout.slots(field)}

        spoil(simulation, own)
        scene.restore(snapshot)
        assert scene.snapshot().to_bytes() == snapshot.to_bytes()
        assert np.array_equal(trace(scene), trace(expected))
        spoil(simulation, [field for field in own if field.role is not Role.PARAMETER])
        for each in (scene, expected):
            each.reset(seed=1)
        assert np.array_equal(trace(scene), trace(expected))
    assert {field.name for field in unused} == set()


def test_a_snapshot_passes_between_solvers_and_options():
    def stack(**rigid):
        scene = lt.Scene(up="z", rigid_options=lt.options.RigidOptions(**rigid))
        scene.plane()
        scene.sphere("ball", 0.1, position=(0, 0, 0.3))
        scene.build(n_envs=2)
        scene.step(30)
        return scene

    scenes = stack(), stack(solver="pgs", enable_sleep=True, keep_accelerations=True)
    for source, target in (scenes, scenes[::-1]):
        source.set_qvel([1, 0, 0, 0, 0, 0])
        target.restore(source.snapshot().to_bytes())
        for each in scenes:
            each.step(5)
        assert target.get_qpos() == pytest.approx(source.get_qpos(), abs=1e-4)


def spoil(simulation, fields):
    for field in fields:
        simulation.write(field, np.full(len(simulation.layout.slots(field)), 1))


def split(stored):
    length = struct.unpack_from("<I", stored, 12)[0]
    return json.loads(stored[16 : 16 + length]), stored[16 + length : -32]


def joined(header, payload, version=1):
    text = json.dumps(header).encode()
    body = b"LAVSNAP\0" + struct.pack("<II", version, len(text)) + text + payload
    return body + hashlib.sha256(body).digest()


def with_value(stored, name, value):
    (header, payload), offset = split(stored), 0
    for each, dtype, width in header["arrays"]:
        if each == name:
            cell = np.array(value, dtype).tobytes()
            return joined(header, payload[:offset] + cell + payload[offset + len(cell) :])
        offset += header["environments"] * width * np.dtype(dtype).itemsize
    raise KeyError(name)


DAMAGE = {
    "not a snapshot": lambda stored: b"\x80\x04pickle",
    "expected a Snapshot": lambda stored: "state.bin",
    "cut short": lambda stored: stored[:-1],
    "it is cut short": lambda stored: stored[:10],
    "checksum": lambda stored: stored[:3000] + bytes([stored[3000] ^ 1]) + stored[3001:],
    "format version 2.*upgrade": lambda stored: joined(*split(stored), version=2),
    "do not fill": lambda stored: joined(split(stored)[0], split(stored)[1] + b"1234"),
    "malformed": lambda stored: joined(split(stored)[0] | {"environments": 10**15}, b""),
    "malformed: ": lambda stored: joined([], b""),
    "contact_pair is out of range": lambda stored: with_value(stored, "contact_pair", 10**6),
    "contact_count is out of range": lambda stored: with_value(stored, "contact_count", -1),
    "signal_age is out of range": lambda stored: with_value(stored, "signal_age", 8),
    "qvel holds a value": lambda stored: with_value(stored, "qvel", np.nan),
    "another scene.*poses": lambda stored: busy_scene(2, tweak=1e-4).snapshot().to_bytes(),
    "holds 3 environments": lambda stored: busy_scene(3).snapshot().to_bytes(),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_bad_snapshot_is_refused_and_changes_nothing(message):
    scene = stir(busy_scene(2))
    stored = stir(busy_scene(2), seed=1).snapshot().to_bytes()
    before = scene.snapshot().to_bytes()
    with pytest.raises(lt.SnapshotError, match=message):
        scene.restore(DAMAGE[message](stored))
    assert scene.snapshot().to_bytes() == before


def test_room_for_contacts_may_differ_while_they_fit():
    stored = stir(busy_scene(1)).snapshot()
    roomy = busy_scene(1, max_contacts=30)
    roomy.restore(stored)
    assert internals(roomy).world.simulation.read(Data.contact_count) > 4
    with pytest.raises(lt.SnapshotError, match="max_contacts"):
        busy_scene(1, max_contacts=4).restore(stored)


LIKE = """
<option density="{density}"/>
<asset><mesh name="rock" vertex="0 0 0 1 0 0 0 1 0 0 0 1" scale="{rock} 1 1"/></asset>
<worldbody><geom type="mesh" mesh="rock" solref="{solref} 1"/>
  <body name="a" pos="0 0 3" euler="{turn} 0 0"><joint name="j" stiffness="1" springref="{rest}"/>
    <geom size=".1"/></body></worldbody>
"""
USUAL = {
    "density": 0, "rock": 1, "solref": 0.02, "turn": 30, "rest": 0,
    "coefficient": 1, "tau": 0.02, "max_speed": 5, "offset": 0, "heading": 40, "fan": 1,
}  # fmt: skip


@pytest.mark.parametrize("change", USUAL)
def test_a_scene_that_differs_in_one_number_refuses_the_snapshot(model_file, change):
    def built(density, rock, solref, turn, rest, coefficient, tau, max_speed, offset, heading, fan):
        scene = lt.Scene.from_file(model_file(LIKE.format(**locals())))
        scene.fixed_tendon("t", {"j": coefficient})
        scene.actuator(
            "m", "t", mode="effort", activation_tau=tau, force_range=(-1, 1), max_speed=max_speed
        )
        site = scene.site("s", "a", position=(offset, 0, 0), euler=(0, 0, heading))
        scene.imu("imu", site)
        scene.rangefinder("fan", site, fan=(3, fan))
        scene.build()
        return scene

    stored, usual = built(**USUAL).snapshot(), USUAL[change]
    built(**USUAL).restore(stored)
    with pytest.raises(lt.SnapshotError, match="another scene"):
        built(**USUAL | {change: -usual if usual >= 30 else usual + 0.1}).restore(stored)


def without(stored, *names):
    (header, payload), kept = split(stored), b""
    for name, dtype, width in header["arrays"]:
        size = header["environments"] * width * np.dtype(dtype).itemsize
        kept, payload = kept + payload[:size] * (name not in names), payload[size:]
    return joined(header | {"arrays": [a for a in header["arrays"] if a[0] not in names]}, kept)


def test_a_field_that_is_newer_than_a_snapshot_is_put_at_its_start():
    newer = "body_mass", "gravity", "command", "signal_age", "contact_anchor"
    scene, stored = stir(busy_scene(2)), stir(busy_scene(1), seed=1).snapshot().to_bytes()
    scene.set_gravity([1, 2, 3])
    other = scene.snapshot([0]).to_bytes()
    scene.restore(without(stored, *newer), [1])
    restored, new = (contents(s)[1] for s in (scene.snapshot([1]), busy_scene(1).snapshot()))
    for name in newer[:-1]:
        assert np.array_equal(restored[name], new[name])
    assert without(scene.snapshot([1]).to_bytes(), *newer) == without(stored, *newer)
    assert scene.snapshot([0]).to_bytes() == other
    with pytest.raises(lt.SnapshotError, match="lacks or adds the array 'qpos'"):
        scene.restore(without(stored, "qpos"))
