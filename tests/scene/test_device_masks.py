"""Masks and tensors that stay on a GPU, for which tensors on the host stand in."""

import warnings

import numpy as np
import pytest
from camera_scenes import EVERY_SHAPE
from numpy.testing import assert_allclose, assert_array_equal

import lavender_taichi as lt
from lavender_taichi.core.arrays import like
from lavender_taichi.core.masks import Mask
from lavender_taichi.engine.state.snapshot import contents
from lavender_taichi.scene.internals import internals

torch = pytest.importorskip("torch")
from device_tensors import counted_waits, on_cpu_as_on_a_gpu, on_stand_in  # noqa: E402

N = 5
CHOSEN = np.array([False, True, False, True, True])


def workshop():
    scene = lt.Scene(up="z", rigid_options=lt.options.RigidOptions(max_delay=0.02))
    scene.plane()
    scene.add_entity([lt.morphs.Sphere(radius=r, pos=(2, 0, 1)) for r in (0.1, 0.2)], name="thing")
    scene.box("crate", (0.2, 0.2, 0.2), position=(0, 1, 0.099))
    arm = scene.capsule("arm", 0.05, 0.6, position=(0, 0, 1))
    joint = scene.revolute("shoulder", None, arm, anchor=(0, 0, 1.3), axis=(0, 1, 0))
    scene.actuator("servo", joint, kp=20, kd=1)
    scene.imu("imu", scene.site("tip", arm, position=(0.1, 0, -0.3), euler=(10, 20, 30)))
    scene.build(n_envs=N)
    return scene


def calls(scene):
    """By name: a setter of some values and of `envs_idx`, and the width of those."""
    crate, arm, own = scene.get_link("crate"), scene.get_link("arm"), scene.entities[-1]
    joint, servo, dofs = scene.get_joint("shoulder"), scene.get_actuator("servo"), [6]
    thing = scene.get_entity("thing").links[0]
    return {
        "reset": (lambda _, envs: scene.reset(envs), ()),
        "variant": (lambda x, envs: thing.set_variant((0.7 * x).round(), envs), ()),
        "mass": (crate.set_mass, ()),
        "com": (lambda x, envs: arm.set_com(x / 100, envs), (3,)),
        "inertia": (lambda x, envs: arm.set_inertia(diagonal(x), envs), (3,)),
        "softness": (arm.set_sol_params, (7,)),
        "size": (lambda x, envs: crate.set_size(x / 3, envs), (3,)),
        "length": (lambda x, envs: arm.set_size(length=x, envs_idx=envs), ()),
        "friction": (lambda x, envs: crate.set_friction(x, envs, dynamic=0.2), ()),
        "present": (lambda x, envs: thing.set_present(x * 0, envs), ()),
        "pos": (lambda x, envs: crate.set_pos(x / 10, envs), (3,)),
        "quat": (crate.set_quat, (4,)),
        "ang": (crate.set_ang, (3,)),
        "force": (lambda x, envs: crate.set_external_force(x, envs_idx=envs), (3,)),
        "gravity": (scene.set_gravity, (3,)),
        "position": (joint.set_position, ()),
        "velocity": (joint.set_velocity, ()),
        "armature": (joint.set_armature, ()),
        "some qpos": (lambda x, envs: own.set_qpos(x, [7], envs, zero_velocity=False), (1,)),
        "dofs kp": (lambda x, envs: own.set_dofs_kp(x, dofs, envs), (1,)),
        "force range": (lambda x, envs: own.set_dofs_force_range([-1], x, dofs, envs), (1,)),
        "impedance": (lambda x, envs: own.control_dofs_impedance(x, dofs, envs, kv=x), (1,)),
        "ctrl": (servo.set_ctrl, ()),
        "kp": (servo.set_kp, ()),
        "strength": (servo.set_strength, ()),
        "delay": (lambda x, envs: servo.set_delay(x / 60, envs), ()),
    }


def diagonal(moments):
    return moments[..., None] * like(moments, np.eye(3))


def drawn(shape):
    return np.random.default_rng(len(shape)).uniform(0.5, 1, (N, *shape))


def readings(scene, envs):
    tip, own = scene.get_site("tip"), scene.entities[-1]
    target, start = tip.get_pos(envs), own.get_qpos(envs_idx=envs) * 0.9
    reached = own.inverse_kinematics(
        tip, target, init_qpos=start, envs_idx=envs, max_samples=1, return_error=True
    )
    return [
        *(getter(envs) for getter in (tip.get_pos, tip.get_quat, tip.get_vel, tip.get_ang)),
        *(scene.get_status(envs), scene.get_time(envs), own.get_jacobian(tip, envs)),
        *scene.get_sensor("imu").read(envs).values(),
        *scene.get_contacts(envs).values(),
        *own.get_contacts(scene.get_entity("thing"), envs).values(),
        *own.get_dofs_force_range(envs_idx=envs),
        scene.get_link("arm").get_inertia(envs),
        *reached,
    ]


def played(convert):
    scene = workshop()
    scene.step(2)
    for setter, shape in calls(scene).values():
        setter(*convert(drawn(shape)))
    state = dict(contents(scene.snapshot())[1])
    scene.step()
    return scene, state


FORMS = {
    "a row for all": lambda values: (torch.tensor(values), torch.tensor(CHOSEN)),
    "a row for each chosen": lambda values: (torch.tensor(values[CHOSEN]), torch.tensor(CHOSEN)),
    "arrays": lambda values: (values, torch.tensor(CHOSEN)),
    "indices": lambda values: (torch.tensor(values[CHOSEN]), [1, 3, 4]),
}


@pytest.mark.filterwarnings("ignore:.*has no effect")
@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_they_do_what_arrays_and_indices_do(form, on_gpu, monkeypatch):
    lt.init(backend=lt.cpu)
    scene, wanted = played(lambda values: (values[CHOSEN], CHOSEN))
    seen = readings(scene, CHOSEN)
    assert scene.get_contacts(CHOSEN)["valid"].any()
    on_cpu_as_on_a_gpu(monkeypatch) if on_gpu else lt.init(backend=lt.cpu, arrays="torch")
    scene, found = played(FORMS[form])
    for name, values in wanted.items():
        assert_allclose(found[name], values, rtol=1e-5, atol=1e-6, err_msg=name)
    for tensor, values in zip(readings(scene, torch.tensor(CHOSEN)), seen, strict=True):
        assert tensor.numpy().dtype == values.dtype
        assert_allclose(tensor.numpy(), values, rtol=1e-3, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*has no effect")
def test_none_of_them_waits(monkeypatch):
    driver, scene, flags = on_stand_in(monkeypatch), workshop(), torch.tensor(CHOSEN)
    inputs = [(setter, torch.tensor(drawn(shape))) for setter, shape in calls(scene).values()]
    for _ in range(3):
        with counted_waits(driver) as waits:
            for setter, values in inputs:
                setter(values, flags)
            scene.step()
            readings(scene, None)
            readings(scene, Mask(flags))
    assert not waits
    assert_array_equal(scene.get_link("crate").get_mass() != 1, CHOSEN)


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        *(("mass", -1), ("size", 0), ("size", 1e9), ("length", 0.05), ("friction", 0.1)),
        *(("quat", 0), ("force", np.inf), ("dofs kp", -1), ("force range", -2), ("delay", 9)),
        *(("kp", -1), ("variant", 3), ("inertia", -1), ("softness", 2)),
    ],
)
def test_a_wrong_value_flags_its_environment_and_is_ignored(name, wrong, monkeypatch):
    on_cpu_as_on_a_gpu(monkeypatch)
    scene = workshop()
    (setter, shape), before = calls(scene)[name], dict(contents(scene.snapshot())[1])
    values = torch.tensor(drawn(shape))
    values[2:4] = wrong
    given = values.clone()
    setter(given, torch.tensor(CHOSEN))
    assert_array_equal(given, values)
    with pytest.warns(RuntimeWarning, match="environment 3 was given a tensor"):
        assert scene.get_status().tolist() == [0, 0, 0, lt.Status.BAD_INPUT, 0]
    after = contents(scene.snapshot())[1]
    changed = [~np.isclose(after[key], before[key], 1e-4) for key in before if key != "status"]
    if name == "force":
        changed = [after["external_wrench"] != before["external_wrench"]]
    assert np.hstack(changed).any(axis=1).tolist() == [False, True, False, False, True]


def test_an_inertia_is_judged_as_by_its_eigenvalues(monkeypatch):
    on_cpu_as_on_a_gpu(monkeypatch)
    scene, rng = workshop(), np.random.default_rng(0)
    moments = np.array([(1e-9, 1, 1), (1, 2, 3), (1, 2, 3.001), (-1e-3, 1, 1), (-1, -1, 3)])
    for _ in range(8):
        axes = np.linalg.qr(rng.normal(size=(N, 3, 3)))[0]
        scene.reset()
        scene.get_link("arm").set_inertia(
            torch.tensor(axes @ diagonal(moments) @ axes.swapaxes(1, 2))
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            assert (scene.get_status() != 0).tolist() == [False, False, True, True, True]


def test_a_fault_is_told_even_if_its_flag_comes_after_a_reset(monkeypatch):
    on_cpu_as_on_a_gpu(monkeypatch)
    scene = workshop()
    scene.get_link("crate").set_mass(torch.tensor([1.0, 1, -1, 1, 1]))
    with monkeypatch.context() as slow:
        slow.setattr(torch.Tensor, "copy_", lambda *_, **__: None)
        scene.get_status()
    scene.reset()
    scene.step()
    with pytest.warns(RuntimeWarning, match="environment 2 was given a tensor"):
        assert not scene.get_status().any()


def test_cameras_take_them_too(monkeypatch):
    def pictures(convert):
        scene = workshop()
        (camera := scene.add_camera((8, 6))).name = "each"
        places, envs = convert(2 * drawn((3,)))
        camera.set_pose(pos=places, envs_idx=envs)
        return camera.render(depth=True, envs_idx=envs)[1]

    lt.init(backend=lt.cpu)
    wanted = pictures(lambda values: (values[CHOSEN], CHOSEN))
    on_cpu_as_on_a_gpu(monkeypatch)
    assert_array_equal(pictures(FORMS["a row for all"]), wanted)


def filmed(model_file, mode, n_envs=N):
    """Every kind of shape, and a camera on a body that differs between environments."""
    target = 'target="mark"' * mode.startswith("target")
    scene = lt.Scene.from_file(
        model_file(f"""{EVERY_SHAPE}<worldbody>
      <body name="mark" pos="0 0 .8"><joint type="slide"/><geom size=".1"/></body>
      <body pos="0 -2 2"><joint type="slide" axis="1 0 0"/><geom size=".05" pos="0 -1 0"/>
        <camera name="eye" mode="{mode}" {target} euler="45 0 0" resolution="21 14"/>
        <body pos=".4 -1 0"><joint/><geom size=".1" pos="0 .2 0"/></body></body></worldbody>""")
    )
    scene.build(n_envs=n_envs)
    scene.set_qpos(np.random.default_rng(0).uniform(-0.3, 0.3, (n_envs, 3)))
    return scene, scene.get_camera("eye"), scene.get_link("mark")


@pytest.mark.parametrize("mode", ["fixed", "track", "trackcom", "targetbody"])
def test_images_are_the_same_as_on_arrays(mode, model_file, monkeypatch):
    def pictures(envs):
        _, camera, mark = filmed(model_file, mode)
        mark.set_color((0, 1, 0), [1])
        mark.set_present(False, [3])
        mark.set_size(radius=0.3, envs_idx=[4])
        return camera.render(True, True, True, True, envs_idx=envs)

    lt.init(backend=lt.cpu)
    wanted = pictures(CHOSEN)
    assert len(np.unique(wanted[2])) > 6
    on_cpu_as_on_a_gpu(monkeypatch)
    for found, images in zip(pictures(Mask(torch.tensor(CHOSEN))), wanted, strict=True):
        assert found.is_contiguous()
        assert found.numpy().dtype == images.dtype
        assert_allclose(found.numpy()[CHOSEN], images, atol=1e-5)


@pytest.mark.parametrize(("mode", "n_envs"), [("fixed", 3000), ("trackcom", N)])
def test_rendering_does_not_wait(mode, n_envs, model_file, monkeypatch):
    driver = on_stand_in(monkeypatch)
    _, camera, mark = filmed(model_file, mode, n_envs)
    mark.set_color((0, 1, 0))
    camera.set_lens(res=(4, 3))
    camera.render(True, True, True, True)
    with counted_waits(driver) as waits:
        camera.render(True, True, True, True)
    assert not waits


def test_only_the_rows_that_were_reset_are_measured_again(monkeypatch):
    on_cpu_as_on_a_gpu(monkeypatch)
    scene, ran = workshop(), []
    scene.step()
    scene.get_link("arm").get_pos()
    batch = internals(scene).world.simulation.batch
    monkeypatch.setattr(batch, "run_some", lambda _, envs: ran.append(envs.indices.tolist()))
    scene.reset(torch.tensor(CHOSEN))
    scene.get_link("arm").set_mass(2, torch.arange(N) == 0)
    scene.get_link("arm").get_pos()
    assert ran == [[0], [0, 1, 3, 4]]
