"""Newton's method and PGS solve the same problem, and say so when they could not."""

import warnings

import mujoco
import numpy as np
import pytest
from oracle import converged_model, dense_mass, scene_at, visited_states

import lavender_taichi as lt

FLOOR = '<geom type="plane" size="1 1 .1"/>'
WEDGED = f"""<worldbody>{FLOOR}<body pos="0 0 .045"><joint name="pivot" axis="0 1 0"/>
  <geom size=".05" pos="-.2 0 0"/><geom size=".05" pos="-.08 0 0"/>
  <geom size=".05" pos=".07 0 0"/><geom size=".05" pos=".25 0 0"/></body></worldbody>
<actuator><motor joint="pivot" ctrlrange="-5 5"/></actuator>"""
SEESAW = f"""<worldbody>{FLOOR}<body pos="0 0 .06">
  <joint name="pitch" axis="0 1 0"/><joint axis="1 0 0" stiffness="1"/>
  <geom type="capsule" size=".03" fromto="-.3 0 0 .3 0 0" condim="1" priority="1"/></body>
</worldbody><actuator><motor joint="pitch" ctrlrange="1 2"/></actuator>"""


def heap(cone, friction="1", condim=3, softness=".9 .95 .001"):
    """Balls whose masses span 1,000 to 1, in a pit, stirred by an arm with rubbing joints."""
    rng = np.random.default_rng(0)
    balls = "".join(
        f'<body pos="{x:.3f} {y:.3f} {0.06 + 0.11 * k}"><freejoint/>'
        f'<geom size=".05" mass="{10 ** (k % 4 - 2)}"/></body>'
        for k, (x, y) in enumerate(rng.uniform(-0.03, 0.03, (6, 2)))
    )
    walls = "".join(
        f'<geom type="plane" size="1 1 .1" pos="{-0.1 * x} {-0.1 * y} 0" zaxis="{x} {y} 1"/>'
        for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))
    )
    return f"""<option cone="{cone}" impratio="{10 if cone == "elliptic" else 1}"/>
    <default><geom friction="{friction} .02 .002" condim="{condim}" solimp="{softness}"/></default>
    <worldbody>{FLOOR}{walls}{balls}<body pos=".15 0 .45">
      <joint name="a" axis="0 1 0" frictionloss=".1" range="-60 60"/>
      <geom type="capsule" size=".02" fromto="0 0 0 0 0 -.15"/>
      <body pos="0 0 -.15"><joint name="b" axis="1 0 0" frictionloss=".05" range="-20 20"/>
        <geom type="capsule" size=".02" fromto="0 0 0 0 0 -.15"/></body></body></worldbody>
    <actuator><motor joint="a" gear="3"/><motor joint="b"/></actuator>"""


def errors_of_one_step(path, **rigid):
    """In the norm of the mass matrix, over the larger of the step's change and gravity's."""
    model = converged_model(path)
    states = visited_states(model, 12, 40)
    scene, errors = scene_at(path, states, **rigid), []
    scene.step()
    for state, qvel in zip(states, scene.get_qvel(), strict=True):
        mass, before = dense_mass(model, state), state.qvel.copy()
        mujoco.mj_step(model, state)
        error, change = qvel - state.qvel, state.qvel - before
        falling = np.trace(mass) / 3 * (9.81 * model.opt.timestep) ** 2
        errors.append(np.sqrt(error @ mass @ error / max(change @ mass @ change, falling)))
    assert max(state.ncon for state in states) > 0
    return np.array(errors), scene


HARD = {
    "wedged lever": WEDGED,
    "hinged at its centre of mass": SEESAW,
    "pyramidal heap": heap("pyramidal"),
    "elliptic heap": heap("elliptic"),
    "rolling heap": heap("elliptic", condim=6),
    "pyramidal heap with torsion": heap("pyramidal", condim=4),
    "stiff heap": heap("elliptic", softness=".999 .999 .001"),
    "slippery heap": heap("pyramidal", friction=".02"),
}


@pytest.mark.parametrize("name", HARD)
def test_newton_gives_mujocos_answer_from_a_cold_start_at_its_defaults(name, model_file):
    errors, scene = errors_of_one_step(model_file(HARD[name]), solver="newton")
    assert errors.max() < 5e-3
    assert scene.get_solver_report()["iterations"].max() < 25
    scene.step(300)
    assert not scene.get_status().any()


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
def test_pgs_gives_mujocos_answer_given_enough_sweeps(cone, model_file):
    errors, _ = errors_of_one_step(
        model_file(heap(cone)), solver="pgs", iterations=3000, tolerance=1e-6
    )
    assert errors.max() < 2e-2


ROLLER = """<worldbody><geom name="rail" type="box" size=".3 .1 .1"/>
  <body name="roller" pos=".32 .12 0">
  <joint name="shaft" axis=".3 .1 1"/><geom name="roller" size=".05"/></body></worldbody>
<contact><pair geom1="rail" geom2="roller"/></contact>
<actuator><motor joint="shaft" ctrlrange="0 .01"/></actuator>"""


@pytest.mark.parametrize("solver", ["newton", "pgs"])
def test_a_roller_on_its_own_axis_stays_calm_against_a_rail(solver, model_file):
    scene = lt.Scene.from_file(
        model_file(ROLLER), rigid_options=lt.options.RigidOptions(solver=solver)
    )
    scene.build(n_envs=2)
    scene.set_ctrl([[0], [0.01]])
    scene.step(500)
    assert abs(scene.get_qvel()).max() < 0.5


@pytest.mark.parametrize(("solver", "iterations"), [("pgs", 100), ("newton", 1)])
def test_a_solve_that_ends_far_from_its_answer_is_flagged_with_one_warning(
    solver, iterations, model_file
):
    path = model_file(WEDGED if solver == "pgs" else heap("elliptic"))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        errors, scene = errors_of_one_step(path, solver=solver, iterations=iterations)
        scene.step(3 if solver == "pgs" else 0)
        flagged = (scene.get_status() & lt.Status.UNCONVERGED) != 0
        scene.step(5)
        scene.get_qpos()
    assert (errors > 0.1).any()
    assert flagged[errors > 0.1].all()
    assert ["ran out of solver iterations" in str(each.message) for each in caught] == [True]


@pytest.mark.parametrize("name", ["stiff heap", "pyramidal heap"])
def test_neighbours_change_no_bit_even_where_the_line_is_searched(name, model_file):
    path, longest = model_file(HARD[name]), 0
    states = visited_states(converged_model(path), 24, 3, speed=8)
    order = np.random.default_rng(0).permutation(len(states))
    scene, shuffled = scene_at(path, states), scene_at(path, [states[k] for k in order])
    for _ in range(150):
        scene.step()
        shuffled.step()
        longest = max(longest, scene.get_solver_report()["iterations"].max())
    assert longest > (8 if name == "stiff heap" else 4)
    assert (scene.get_qvel()[order] == shuffled.get_qvel()).all()


def test_a_steady_stack_takes_one_iteration():
    scene = lt.Scene(up="z")
    scene.plane()
    for k in range(4):
        scene.box(f"box{k}", (0.1, 0.1, 0.1), position=(0.005 * k, 0, 0.05 + 0.1 * k))
    scene.build(n_envs=2)
    scene.step(200)
    assert scene.get_solver_report()["iterations"].tolist() == [1, 1]


def test_bodies_that_do_not_touch_do_not_affect_each_other_by_a_bit():
    scene = lt.Scene(up="z")
    scene.plane()
    watched = scene.box("watched", (0.1, 0.2, 0.3), position=(0, 0, 0.2))
    other = scene.box("other", (0.1, 0.1, 0.1), position=(9, 0, 0.1))
    scene.build(n_envs=2)
    watched.set_vel([1, 0.3, 0])
    other.set_vel([[0, 0, 0], [0, 3, -2]])
    scene.step(60)
    first, second = watched.get_pos()
    assert first[0] > 0.02
    assert first.tolist() == second.tolist()


def stages_of(restitution=None, balls=1, **rigid):
    scene = lt.Scene(up="z", rigid_options=lt.options.RigidOptions(**rigid))
    scene.plane()
    for k in range(balls):
        scene.sphere(f"ball{k}", 0.1, position=(k, 0, 0.1), restitution=restitution)
    scene.build(n_envs=2)
    scene.set_tracing()
    scene.step()
    return set(scene.get_pipeline_trace()["stage"])


@pytest.mark.parametrize(
    ("given", "stage"),
    [
        ({}, "elliptic_3_newton"),
        ({"solver": "PGS"}, "elliptic_3_solver"),
        ({"noslip_iterations": 3}, "elliptic_3_solver"),
        ({"balls": 40}, "elliptic_3_solver"),
        ({"balls": 40, "solver": "newton"}, "elliptic_3_newton"),
    ],
)
def test_the_solver_follows_from_the_option_and_the_model(given, stage):
    assert stages_of(**given) & {"elliptic_3_newton", "elliptic_3_solver"} == {stage}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"noslip_iterations": 3}, "noslip_iterations"),
        ({"restitution": 0.5}, "restitution"),
        ({"balls": 260}, "1,560 dofs"),
    ],
)
def test_newton_refuses_by_name_what_it_cannot_do(given, cause):
    with pytest.raises(lt.ConfigError, match=cause):
        stages_of(solver="newton", **given)
