"""Contacts, traces, energy and momentum."""

import mujoco
import numpy as np
import pytest

import lavender_taichi as lt
from lavender_taichi.engine.pipeline.schedule import KERNELS
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.internals import internals

SPRINGY = """
<option><flag energy="enable"/></option>
<worldbody><site name="hook" pos="0 0 2"/>
  <body pos="0 0 1"><freejoint/><geom type="box" size=".1 .2 .3"/><site name="eye"/>
    <body pos=".5 0 0"><joint name="j" stiffness="3" armature=".1" axis="0 1 0"/>
      <geom size=".1" pos=".2 0 0"/>
      <body pos=".5 0 0"><joint type="ball" stiffness="2"/><geom size=".1" pos="0 .2 0"/></body>
    </body></body>
  <body pos="5 3 1"><freejoint/><geom size=".2"/></body>
</worldbody>
<tendon><fixed stiffness="4"><joint joint="j" coef="2"/></fixed>
  <spatial stiffness="50" springlength=".2 .5"><site site="hook"/><site site="eye"/></spatial>
</tendon>
"""


def test_energy_and_momentum_are_mujocos(model_file):
    path = model_file(SPRINGY)
    scene, model = lt.Scene.from_file(path), mujoco.MjModel.from_xml_path(str(path))
    scene.build()
    scene.set_qvel(np.random.default_rng(0).normal(size=model.nv))
    scene.step(100)
    data = mujoco.MjData(model)
    data.qpos, data.qvel = scene.get_qpos(), scene.get_qvel()
    mujoco.mj_forward(model, data)
    mujoco.mj_subtreeVel(model, data)
    scene.entities[0].get_links_vel()  # leaves the dynamics current
    energy, momentum = scene.get_energy(), scene.get_momentum()
    assert [energy["potential"], energy["kinetic"]] == pytest.approx(data.energy, rel=1e-5)
    assert energy["total"] == pytest.approx(data.energy.sum(), rel=1e-5)
    linear = data.subtree_linvel[0] * model.body_subtreemass[0]
    assert momentum["linear"] == pytest.approx(linear, rel=1e-4)
    assert momentum["angular"] == pytest.approx(data.subtree_angmom[0], rel=1e-3)
    assert momentum["com"] == pytest.approx(data.subtree_com[0], rel=1e-5)


def tabletop():
    """A box rests on the ground, a ball hovers by its corner, and a wheel is at its limit."""
    scene = lt.Scene(up="z")
    scene.plane()
    box = scene.box("box", (0.2, 0.2, 0.2), position=(0, 0, 0.1), mass=3)
    ball = scene.sphere("ball", 0.05, position=(0.14, 0.14, 0.2))
    scene.revolute("spindle", None, ball)
    lift = scene.sphere("lift", 0.05, position=(3, 0, 1))
    scene.prismatic("shaft", None, lift, axis=(0, 0, 1), limits=(0, 1))
    scene.box("wall", (1, 1, 1), position=(9, 0, 0.5), mass=0)
    scene.build(n_envs=2)
    box.set_pos([0, 0, 50], envs_idx=[1])
    return scene, box


def test_contacts_carry_the_weight():
    scene, box = tabletop()
    scene.step(30)
    contacts = scene.get_contacts()
    assert contacts["valid"].sum(axis=1).tolist() == [4, 0]
    found = {name: values[0, :4] for name, values in contacts.items()}
    assert set(found["link_b"]) == {box.idx}
    assert found["force"].sum(axis=0) == pytest.approx([0, 0, 3 * 9.81], abs=0.01)
    assert found["depth"] == pytest.approx(0.1 - box.get_pos()[0, 2], abs=1e-6)
    assert np.abs(found["position"][:, :2]) == pytest.approx(0.1, abs=1e-5)
    assert found["normal"] == pytest.approx(np.tile([0, 0, 1], (4, 1)))


def test_traces_count_what_the_step_did_and_change_nothing():
    (scene, _), (untraced, _) = tabletop(), tabletop()
    with pytest.raises(lt.ConfigError, match="set_tracing"):
        scene.get_solver_trace()
    scene.set_tracing()
    scene.step(30)
    untraced.step(30)
    assert scene.snapshot().to_bytes() == untraced.snapshot().to_bytes()
    pairs = {name: counts.tolist() for name, counts in scene.get_collision_trace().items()}
    assert pairs == {"filtered": [1, 1], "culled": [7, 9], "tested": [2, 0], "touching": [1, 0]}
    solver = scene.get_solver_trace()
    assert solver["rows"].tolist() == [13, 1]
    assert solver["warm_start_hits"].tolist() == [5, 1]
    assert solver["sweeps"].min() >= 1
    assert solver["residual"].max() < 5e-4
    pipeline = scene.get_pipeline_trace()
    stages = pipeline["stage"].tolist()
    assert stages[0] == "kinematics"
    assert stages.index("swept_broadphase") < stages.index("elliptic_3_newton") < len(stages) - 1
    assert set(stages) < set(KERNELS)
    assert pipeline["seconds"].shape == (len(stages),)
    assert pipeline["seconds"].sum() > 0


def test_a_first_contact_has_no_warm_start_and_no_trace_runs_when_off():
    scene, _ = tabletop()
    scene.set_tracing()
    internals(scene).world.simulation.step(1)
    assert scene.get_solver_trace()["warm_start_hits"].tolist() == [0, 0]
    scene.set_tracing(False)
    simulation = internals(scene).world.simulation
    simulation.write(Data.traced_counts, [-1] * 4)
    scene.step()
    assert (simulation.read(Data.traced_counts) == -1).all()
    with pytest.raises(lt.ConfigError, match="set_tracing"):
        scene.get_pipeline_trace()


@pytest.mark.parametrize("jump", ["reset", "restore"])
def test_a_trace_does_not_outlive_its_episode(jump):
    scene = lt.Scene(up="z")
    scene.plane()
    scene.sphere("ball", 0.1, position=(0, 0, 0.11))
    scene.build(n_envs=2)
    start = scene.snapshot([0])
    scene.set_tracing()
    scene.step(50)
    scene.reset([0]) if jump == "reset" else scene.restore(start, [0])
    assert scene.get_collision_trace()["touching"].tolist() == [0, 1]
    assert scene.get_solver_trace()["rows"].tolist() == [0, 3]


def test_the_springs_of_an_absent_body_hold_no_energy(model_file):
    scene = lt.Scene.from_file(
        model_file("""<worldbody><body name="a"><geom size=".1"/>
        <joint name="j" type="slide" stiffness="6" springref="1"/></body></worldbody>""")
    )
    scene.fixed_tendon("t", {"j": 1}, stiffness=10, rest_length=2)
    scene.build(n_envs=2)
    scene.get_link("a").set_present([True, False])
    assert scene.get_energy()["total"] == pytest.approx([3 + 20, 0])
