"""Springs, dry friction and the softness of contacts, set for each environment."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lavender_taichi as lt
from lavender_taichi.kernels.data.parameter_fields import offered

ARM = """<worldbody><body>
  <joint name="a" axis="0 1 0" springref="20" stiffness="{}" frictionloss="{}"/>
  <geom type="capsule" size=".04" fromto="0 0 0 .4 0 0"/>
  <body pos=".4 0 0"><joint name="b" axis="0 1 0" range="-40 40" frictionloss="{}"/>
    <geom type="capsule" size=".04" fromto="0 0 0 .3 0 0"/></body></body></worldbody>"""
DROP = """<option cone="{}"/><worldbody>
  <body name="floor"><geom type="plane" size="1 1 1" {}/></body>
  <body name="ball" pos="0 0 .15"><freejoint/><geom size=".1" {}/></body></worldbody>"""
SOFT, FIRM = (0.08, 0.4, 0.5, 0.8, 0.02, 0.3, 3), (0.001, 2, 0.9, 1, 0.001, 0.5, 2)


def built(path, n_envs, **rigid):
    scene = lt.Scene.from_file(path, rigid_options=lt.options.RigidOptions(**rigid))
    scene.build(n_envs=n_envs)
    return scene


def in_mujoco(path, steps, qvel=0):
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_ENERGY
    data = mujoco.MjData(model)
    data.qvel = qvel
    mujoco.mj_step(model, data, steps)
    mujoco.mj_forward(model, data)
    return data


def test_springs_and_dry_friction_are_mujocos(model_file):
    values = np.array([(0, 0.5, 0), (30, 0.5, 0), (0, 0, 0), (5, 3, 0.7), (0, 40, 0.2)])
    scene = built(model_file(ARM.format(*values[0])), len(values), reserve_friction_loss=True)
    scene.get_joint("a").set_stiffness(values[:, 0])
    scene.entities[0].set_dofs_frictionloss(frictionloss=values[:, 1:])
    scene.step(200)
    for env, row in enumerate(values):
        data = in_mujoco(model_file(ARM.format(*row)), 200)
        assert scene.get_qpos()[env] == pytest.approx(data.qpos, abs=2e-3)
        assert scene.get_energy()["potential"][env] == pytest.approx(data.energy[0], abs=2e-2)
    assert_allclose(scene.entities[0].get_dofs_stiffness()[:, 0], values[:, 0])
    assert_allclose(scene.get_joint("b").get_friction_loss(), values[:, 2], rtol=1e-6)


def test_a_joint_without_friction_loss_needs_room_for_it(model_file):
    scene = built(model_file(ARM.format(0, 0.5, 0)), 2)
    arm = scene.entities[0]
    arm.set_dofs_frictionloss([2, 0])
    for call in (
        lambda: arm.set_dofs_frictionloss([[1, 0], [1, 1]]),
        lambda: scene.get_joint("b").set_friction_loss(1),
    ):
        with pytest.raises(lt.ModelError, match=r"'b' was built without.*reserve_friction_loss"):
            call()
    assert arm.get_dofs_frictionloss().tolist() == [[2, 0]] * 2


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
def test_a_set_softness_governs_and_two_are_averaged(cone, model_file):
    def written(values):
        solref, solimp = (" ".join(map(str, part)) for part in (values[:2], values[2:]))
        return f'priority="1" solref="{solref}" solimp="{solimp}"' if values else ""

    cases, qvel = (
        [((), ()), ((), SOFT), (FIRM, ()), (SOFT, (0.03, *FIRM[1:3], 0.9, *FIRM[4:]))],
        [1, 0, 0, 0, 0, 0],
    )
    scene = built(model_file(DROP.format(cone, "", "")), len(cases))
    for env, case in enumerate(cases):
        for name, values in zip(("floor", "ball"), case, strict=True):
            if values:
                scene.get_link(name).set_sol_params(values, [env])
    scene.set_qvel(qvel)
    scene.step(120)
    for env, case in enumerate(cases):
        data = in_mujoco(model_file(DROP.format(cone, *map(written, case))), 120, qvel)
        assert scene.get_qpos()[env, :3] == pytest.approx(data.qpos[:3], abs=1e-4)
    assert np.diff(np.sort(scene.get_qpos()[:, 2])).min() > 2e-4
    assert_allclose(
        scene.get_link("ball").get_sol_params()[:2],
        [(0.02, 1, 0.9, 0.95, 0.001, 0.5, 2), SOFT],
        rtol=1e-6,
    )


def test_they_outlast_resets_travel_in_snapshots_and_leave_neighbours_alone():
    def make(n_envs):
        scene = lt.Scene(up="z", rigid_options=lt.options.RigidOptions(reserve_friction_loss=True))
        scene.plane()
        bar = scene.box("bar", (0.4, 0.1, 0.1), position=(0.2, 0, 0.15))
        scene.revolute("hinge", None, bar, anchor=(0, 0, 0.15), axis=(0, 1, 0))
        scene.build(n_envs=n_envs)
        return scene

    batch, changed, plain = make(20), make(1), make(1)
    batch.get_joint("hinge").set_stiffness(1, [3])
    batch.get_joint("hinge").set_friction_loss(0.2, [3])
    batch.get_link("bar").set_sol_params(SOFT, [3])
    batch.reset()
    changed.restore(batch.snapshot([3]).to_bytes())
    for scene in (batch, changed, plain):
        scene.step(40)
    assert_array_equal(batch.get_qpos([3, 4]), np.vstack([changed.get_qpos(), plain.get_qpos()]))
    assert abs(changed.get_qpos() - plain.get_qpos()) > 1e-3


def test_friction_reads_as_written_until_it_is_set(model_file):
    scene = lt.Scene(up="z")
    floor, plain = scene.plane(friction=(0.8, 0.6)), scene.sphere("plain", 0.1)
    scene.add_entity(lt.morphs.MJCF(file=model_file(DROP.format("elliptic", "", 'friction=".3"'))))
    scene.build(n_envs=2)
    ball = scene.get_link("ball")
    ball.set_friction(0.5, [1], dynamic=0.4)
    found = [
        [link.get_friction(dynamic=each) for each in (False, True)] for link in (floor, plain, ball)
    ]
    assert_allclose(
        found, [[[0.8] * 2, [0.6] * 2], [[1] * 2] * 2, [[0.3, 0.5], [0.3, 0.4]]], rtol=1e-6
    )


@pytest.mark.parametrize(
    "wrong", [(0, *SOFT[1:]), (*SOFT[:3], 2, *SOFT[4:]), (*SOFT[:6], -1), SOFT[:2]]
)
def test_a_bad_softness_changes_nothing(wrong, model_file):
    scene = built(model_file(DROP.format("elliptic", "", "")), 2)
    before = scene.snapshot().to_bytes()
    with pytest.raises(lt.ShapeError, match="sol_params"):
        scene.get_link("ball").set_sol_params(wrong)
    assert scene.snapshot().to_bytes() == before


def test_each_parameter_reads_back_what_was_set_and_refuses_less_than_its_bound():
    options = lt.options.RigidOptions(reserve_friction_loss=True, max_delay=0.5)
    scene = lt.Scene(up="z", rigid_options=options)
    scene.plane()
    link = scene.sphere("ball", 0.1)
    joint = scene.prismatic("slide", None, link)
    motor = scene.actuator("motor", joint, mode="effort")
    scene.build(n_envs=2)
    for part, tables in ((link, ("body", "geom")), (joint, ("dof",)), (motor, ("actuator",))):
        for key in offered(*tables):
            get, put = (getattr(part, f"{verb}_{key.name}") for verb in ("get", "set"))
            first = get()[0]
            value = np.array(SOFT) if key.name == "sol_params" else np.full_like(first, 0.25)
            if key.name == "variant":  # a whole number, which the tests of lists of morphs set
                continue
            put(**{key.name: value}, envs_idx=[1])
            assert_allclose(get(), [first, value], rtol=1e-6, err_msg=key.name)
            if key.least >= 0:
                with pytest.raises(lt.ShapeError, match=key.name):
                    put(-value)
