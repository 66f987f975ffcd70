"""Each stage of a step, beside the same stage of MuJoCo."""

from types import SimpleNamespace

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import TIGHT, converged_model, dense_mass, scene_at, visited_states

import lavender_taichi as lt
from lavender_taichi.kernels.data.fields import Data

# Every kind of joint and scalar row, on a floor.
CREATURE = """
<option cone="{cone}" impratio="3" integrator="implicitfast"/>
<default><geom type="capsule" size=".04"/><joint damping=".1" armature=".01"/></default>
<worldbody>
  <geom type="plane" size="1 1 1"/>
  <body pos="0 0 .15"><freejoint/><geom type="box" size=".1 .08 .05"/>
    <body pos=".15 0 0"><joint type="ball" stiffness="2" pos="-.02 0 0"/>
      <geom fromto="0 0 0 .2 0 0" condim="1" priority="1"/>
      <body pos=".25 0 0" euler="10 20 30">
        <joint name="a" axis="0 1 0" range="-10 10" margin=".02"/>
        <joint name="b" type="slide" axis="1 0 0" stiffness="50" range="-.01 .01"/>
        <geom type="sphere" size=".05" margin=".01" friction=".4"/></body></body>
    <body pos="-.15 0 0"><joint name="c" axis="0 0 1" ref="10"/><geom fromto="0 0 0 -.2 0 0"/>
      <body pos="-.25 0 0"><joint name="d" axis="0 1 0"/><geom fromto="0 0 0 -.1 0 0"/></body>
    </body></body>
</worldbody>
<tendon><fixed name="t" range="-.1 .3" stiffness="1" damping=".2">
  <joint joint="c" coef="1"/><joint joint="d" coef="-2"/></fixed></tendon>
<equality><joint joint1="d" joint2="a" polycoef="0 .5 .3 0 0"/></equality>
<actuator><motor joint="a" gear="3"/><position tendon="t" kp="5" kv=".2" forcerange="-3 3"/>
  <velocity joint="b" kv="20"/></actuator>
"""


@pytest.fixture(params=["elliptic", "pyramidal", "humanoid", "franka"])
def case(request, model_file):
    if request.param in ("elliptic", "pyramidal"):
        path = model_file(CREATURE.format(cone=request.param))
    elif request.param == "humanoid":
        path = request.getfixturevalue("models_dir") / "humanoid/humanoid.xml"
    else:
        path = request.getfixturevalue("shared_dir") / "workloads/franka_reach.xml"
    model = converged_model(path)
    states = visited_states(model, 12, 10 if request.param == "franka" else 40)
    return SimpleNamespace(path=path, model=model, states=states)


def built(case):
    scene = scene_at(case.path, case.states, **TIGHT)
    return scene, scene.entities[0]


def of_states(case, name):
    return np.array([getattr(state, name) for state in case.states])


def test_poses(case):
    _, robot = built(case)
    assert_allclose(robot.get_links_pos(), of_states(case, "xpos")[:, 1:], atol=2e-6)
    cosines = (robot.get_links_quat() * of_states(case, "xquat")[:, 1:]).sum(axis=2)
    assert_allclose(abs(cosines), 1, atol=1e-6)


def test_jacobians_and_velocities(case):
    _, robot = built(case)
    for link in robot.links:
        wanted = np.zeros((len(case.states), 6, case.model.nv))
        for rows, state in zip(wanted, case.states, strict=True):
            mujoco.mj_jacBody(case.model, state, rows[:3], rows[3:], link.idx)
        assert_allclose(robot.get_jacobian(link), wanted, atol=5e-6)
        motion = np.einsum("eij,ej->ei", wanted, of_states(case, "qvel"))
        assert_allclose(np.hstack([link.get_vel(), link.get_ang()]), motion, atol=1e-4)


def test_mass_matrix(case):
    wanted = [dense_mass(case.model, state) for state in case.states]
    assert_allclose(built(case)[1].get_mass_mat(), wanted, atol=2e-6 * np.max(wanted))


def test_bias_force(case):
    wanted = of_states(case, "qfrc_bias")
    assert_allclose(built(case)[1].get_dofs_bias_force(), wanted, atol=1e-5 * abs(wanted).max())


def test_actuator_force(case):
    scene, robot = built(case)
    scene.step()
    assert_allclose(robot.get_dofs_control_force(), of_states(case, "qfrc_actuator"), atol=2e-3)


def acting_contacts(state):
    return [(k, contact) for k, contact in enumerate(state.contact) if contact.efc_address >= 0]


def nearest(positions, contact):
    return np.linalg.norm(positions - contact.pos, axis=1).argmin()


def test_contacts_and_their_forces(case):
    scene, robot = built(case)
    scene.step()
    found = robot.get_contacts()
    for env, state in enumerate(case.states):
        ours = {name: values[env][found["valid"][env]] for name, values in found.items()}
        assert len(ours["valid"]) == len(acting_contacts(state))
        for number, contact in acting_contacts(state):
            k, force = nearest(ours["position"], contact), np.zeros(6)
            mujoco.mj_contactForce(case.model, state, number, force)
            assert [ours["link_a"][k], ours["link_b"][k]] == list(
                case.model.geom_bodyid[contact.geom]
            )
            assert_allclose(ours["position"][k], contact.pos, atol=1e-5)
            assert_allclose(ours["normal"][k], contact.frame[:3], atol=1e-4)
            assert_allclose(ours["distance"][k], contact.dist, atol=2e-6)
            wanted = force[:3] @ contact.frame.reshape(3, 3)
            assert_allclose(ours["force"][k], wanted, atol=2e-3 * abs(state.efc_force).max() + 1e-2)


def scratch(simulation, field):
    """A scratch field of the first environment, as the last kernel on a CPU left it."""
    arena = simulation._batch._scratch[0][field.arena, field.kind]
    return (
        arena[simulation.layout.slots(field), 0]
        .reshape(-1, field.width)
        .squeeze(*[1] * (field.width == 1))
    )


def test_constraint_rows(case):
    """Reference accelerations, softness, forces, and the diagonal of J M^-1 J^T."""
    lt.init(backend=lt.cpu)
    for state in case.states:
        scene = scene_at(case.path, [state], solver="pgs", **TIGHT)
        scene.step()
        simulation = scene._world.simulation
        jacobian = np.zeros((state.nefc, case.model.nv))
        for column, unit in zip(jacobian.T, np.eye(case.model.nv), strict=True):
            mujoco.mj_mulJacVec(case.model, state, product := np.zeros(state.nefc), unit)
            column[:] = product
        response = np.diag(jacobian @ np.linalg.solve(dense_mass(case.model, state), jacobian.T))

        count = scratch(simulation, Data.active_row_count)[0]
        assert count == state.ne + state.nf + state.nl
        for field, wanted, tolerance in (
            (Data.row_aref, state.efc_aref, 5e-3),
            (Data.row_softness, state.efc_R, 1e-7),
            (Data.unknown_response, response + state.efc_R, 1e-7),
            (Data.unknown, state.efc_force, 1e-2),
        ):
            assert_allclose(scratch(simulation, field)[:count], wanted[:count], 3e-3, tolerance)

        for _, contact in acting_contacts(state):
            positions = scratch(simulation, Data.found_pos)[: len(acting_contacts(state))]
            k, row = nearest(positions, contact), contact.efc_address
            pyramid = case.model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL and contact.dim > 1
            normal_aref = state.efc_aref[row : row + 1 + pyramid].mean()
            assert_allclose(scratch(simulation, Data.block_aref)[3 * k], normal_aref, 1e-3, 2e-2)
            assert_allclose(scratch(simulation, Data.block_softness)[k], state.efc_R[row], 1e-3)


def test_the_states_bring_contacts_and_limits_into_play(case):
    assert max(state.ne + state.nl for state in case.states) > 0
    assert case.model.nv == 9 or sum(state.ncon for state in case.states) > 10


def test_the_step(case):
    scene, _ = built(case)
    scene.step()
    for state, qpos, qvel in zip(case.states, scene.get_qpos(), scene.get_qvel(), strict=True):
        before = state.qvel.copy()
        mujoco.mj_step(case.model, state)
        assert_allclose(qvel, state.qvel, atol=3e-3 * abs(state.qvel - before).max())
        assert_allclose(qpos, state.qpos, atol=2e-5)
