"""Conveyors and adhesion, against MuJoCo and closed forms."""

import mujoco
import numpy as np
import pytest
from oracle import converged_model, scene_at, step_errors, visited_states

import lavender_taichi as lt

MOVING = """<option cone="{cone}"/><default><geom condim="{condim}"/></default><worldbody>
  <body pos=".1 0 0" euler="0 3 30"><geom type="box" size="2 2 .02" euler="0 0 20" pos=".1 .2 0"
    surfacevel=".4 .1 .3 .2 0 1"/></body>
  <body pos="0 0 .1"><freejoint/><geom size=".05"/></body>
  <body pos=".5 0 .1"><freejoint/>
    <geom type="capsule" size=".04 .1" euler="90 0 0" surfacevel="0 .2 .3 1 0 2"/></body>
</worldbody>"""
STICKY = """<option cone="{cone}"/><default><geom condim="{condim}"/></default><worldbody>
  <geom name="wall" type="plane" size="1 1 .1" euler="100 0 0" adhesion="2" gap=".002"/>
  <body pos="0 -.051 0"><freejoint/><geom size=".05" adhesion="6" gap=".01"/></body>
  <body pos="1 -.05 0"><freejoint/><geom size=".05" adhesion="9" priority="1"/></body>
  <body pos="2 -.052 0"><freejoint/><geom name="paired" size=".05"/></body></worldbody>
  <contact><pair geom1="wall" geom2="paired" adhesion="12" gap=".02" condim="{condim}"/>
</contact>"""
KINDS = [("pyramidal", 3), ("elliptic", 6)]


@pytest.mark.parametrize(("cone", "condim"), KINDS)
@pytest.mark.parametrize("text", [MOVING, STICKY], ids=["surfacevel", "adhesion"])
def test_steps_are_mujocos(text, cone, condim, model_file):
    errors = step_errors(model_file(text.format(cone=cone, condim=condim)), speed=0.05)
    assert errors.max() < 5e-3


@pytest.mark.parametrize("solver", ["newton", "pgs"])
def test_an_adhesive_contact_reports_its_net_force(solver, model_file):
    path = model_file(STICKY.format(cone="pyramidal", condim=3))
    model = converged_model(path)
    states = visited_states(model, 2, 30, speed=0)
    scene = scene_at(path, states, solver=solver, tolerance=1e-6)
    scene.step(2)
    mujoco.mj_step(model, states[0], 2)
    wanted = np.zeros((states[0].ncon, 6))
    for k, force in enumerate(wanted):
        mujoco.mj_contactForce(model, states[0], k, force)
    found = {name: values[0, : len(wanted)] for name, values in scene.get_contacts().items()}
    assert wanted[:, 0].min() < -0.5
    pushes = (found["force"] * found["normal"]).sum(axis=1)
    assert sorted(pushes) == pytest.approx(sorted(wanted[:, 0]), abs=0.01)


@pytest.mark.parametrize("up", ["y", "z"])
def test_a_conveyor_speeds_a_box_up_at_its_friction_and_then_carries_it(up):
    scene, axis = lt.Scene(up=up), np.eye(3)["xyz".index(up)]
    along = np.array([1, 1, 1]) - axis
    scene.plane(surface_velocity=tuple(0.5 * along), friction=0.2)
    box = scene.box("box", (0.1, 0.1, 0.1), position=tuple(0.05 * axis))
    scene.build(n_envs=2)
    scene.step(20)
    assert box.get_vel()[0] == pytest.approx(along / 2**0.5 * 0.2 * 9.81 * 0.2, abs=0.01)
    scene.step(50)
    assert box.get_vel()[0] == pytest.approx(0.5 * along, abs=1e-3)


def test_a_ball_hangs_from_a_ceiling_that_pulls_harder_than_its_weight():
    scene = lt.Scene(up="z")
    scene.box("ceiling", (1, 1, 0.1), position=(0, 0, 1.05), mass=0, adhesion=10)
    ball = scene.sphere("ball", 0.05, position=(0, 0, 0.9501))
    scene.build(n_envs=2)
    ball.set_mass([0.9, 1.2])
    scene.step(50)
    assert ball.get_pos()[0, 2] == pytest.approx(0.95, abs=2e-4)
    assert ball.get_pos()[1, 2] < 0.5
