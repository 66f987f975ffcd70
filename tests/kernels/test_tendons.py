"""Seeded random tendons beside MuJoCo: their lengths, the forces on bodies, and whole steps."""

import mujoco
import numpy as np
import pytest
from mujoco_oracle import assert_matches_mujoco
from oracle import TIGHT, converged_model, dense_mass, scene_at, step_errors, visited_states

import lavender_taichi as lt

BODIES = 5
INTEGRATORS = ["Euler", "implicitfast", "implicit", "RK4"]


def numbers(rng, count, scale=1.0):
    return " ".join(map(str, rng.normal(0, scale, count)))


def rigging(rng, tendons, rest="", integrator="Euler", joint=lambda: ""):
    """A forked arm and a free body. The world and each body have sites, a sphere and a cylinder."""

    def fittings(n):
        parts = [f'<site name="s{n}{k}" pos="{numbers(rng, 3, 0.15)}"/>' for k in range(3)]
        for shape in ("sphere", "cylinder"):
            pos, radius = rng.normal(0, 0.05, 3), rng.uniform(0.04, 0.1)
            parts.append(
                f'<geom name="{shape}{n}" type="{shape}" size="{radius} .03" '
                f'pos="{" ".join(map(str, pos))}" quat="{numbers(rng, 4)}"/>'
            )
            for side, reach in (("in", 0.5), ("out", 1.6)):
                way = rng.normal(size=3)
                place = pos + way / np.linalg.norm(way) * radius * reach
                parts.append(f'<site name="{shape}{n}{side}" pos="{" ".join(map(str, place))}"/>')
        return "".join(parts)

    def body(n, kind, inside=""):
        return (
            f'<body pos="{numbers(rng, 3, 0.15)}" quat="{numbers(rng, 4)}"><joint name="j{n}" '
            f'type="{kind}" axis="{numbers(rng, 3)}" {joint()}/>{fittings(n)}{inside}</body>'
        )

    arm = body(1, "hinge", body(2, "ball", body(3, "slide")) + body(4, "hinge"))
    wrenches = "".join(f'<force site="s{n}0"/><torque site="s{n}0"/>' for n in range(1, BODIES))
    return (
        f'<option integrator="{integrator}"><flag contact="disable"/></option>'
        f"<worldbody>{fittings(0)}{arm}{body(5, 'free')}</worldbody>"
        f"<tendon>{tendons}</tendon><sensor>{wrenches}<e_kinetic/><e_potential/></sensor>{rest}"
    )


def path(rng, wraps):
    def branch():
        first, *others = rng.choice(BODIES + 1, 3, replace=False)
        text = f'<site site="s{first}{rng.integers(3)}"/>'
        for n in others:
            if wraps and rng.random() < 0.8:
                geom = f"{rng.choice(['sphere', 'cylinder'])}{rng.integers(BODIES + 1)}"
                side = rng.choice(["", f'sidesite="{geom}in"', f'sidesite="{geom}out"'])
                text += f'<geom geom="{geom}" {side}/>'
            text += f'<site site="s{n}{rng.integers(3)}"/>'
        return text

    return branch() + (f'<pulley divisor="{rng.uniform(1, 3)}"/>{branch()}' * rng.integers(2))


def assert_agrees(file):
    """Sensors of the state are compared before a step, and those of forces after it."""
    model = converged_model(file)
    states = visited_states(model, 16, 10, speed=3)
    scene = scene_at(file, states, **TIGHT)
    wanted, before = np.array([state.sensordata for state in states]), scene.get_sensordata()
    scene.step()
    felt = (model.sensor_needstage == mujoco.mjtStage.mjSTAGE_ACC).repeat(model.sensor_dim)
    readings = np.where(felt, scene.get_sensordata(), before)
    np.testing.assert_allclose(readings[:, ~felt], wanted[:, ~felt], rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(readings, wanted, atol=1e-3 * abs(wanted[:, felt]).max())
    assert step_errors(file, speed=3).max() < 2e-3
    return states


@pytest.mark.parametrize("seed", range(8))
def test_tendons_that_wrap(seed, model_file):
    rng = np.random.default_rng(seed)
    laws = ['stiffness="20" damping="1"', 'frictionloss="1"', 'range="0 .9"', "", "", ""]
    tendons = "".join(
        f'<spatial name="t{k}" {law}>{path(rng, True)}</spatial>' for k, law in enumerate(laws)
    )
    motors = "".join(f'<motor tendon="t{k}" gear="3"/>' for k in range(3, 6))
    lengths = "".join(f'<tendonpos tendon="t{k}"/><tendonvel tendon="t{k}"/>' for k in range(6))
    rest = f"<actuator>{motors}</actuator><sensor>{lengths}</sensor>"
    file = model_file(rigging(rng, tendons, rest))
    assert_matches_mujoco(file)
    assert any((state.wrap_obj > 0).any() for state in assert_agrees(file))


def belt(rng, attributes):
    terms = "".join(f'<joint joint="j{n}" coef="{rng.normal()}"/>' for n in (3, 1, 4))
    return f'<fixed name="belt" {attributes}>{terms}</fixed>'


@pytest.mark.filterwarnings("ignore:.*armature")
@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_the_armature_of_tendons(integrator, model_file):
    rng = np.random.default_rng(INTEGRATORS.index(integrator))
    tendons = belt(rng, 'armature=".05" frictionloss=".2"') + "".join(
        f'<spatial name="t{k}" {law}>{path(rng, False)}</spatial>'
        for k, law in enumerate(['armature=".7"', 'armature=".3" range="0 .8"', ""])
    )
    motor = '<actuator><position tendon="t2" gear="2" armature=".1" dampratio="1"/></actuator>'
    file = model_file(rigging(rng, tendons, motor, integrator))
    assert_matches_mujoco(file)
    states = assert_agrees(file)
    wanted = [dense_mass(converged_model(file), state) for state in states]
    matrix = scene_at(file, states).entities[0].get_mass_mat()
    np.testing.assert_allclose(matrix, wanted, atol=1e-4)


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_polynomial_springs_and_dampers(integrator, model_file):
    rng = np.random.default_rng(INTEGRATORS.index(integrator))

    def law():
        a, b, c, d, e, f = rng.uniform(0, 1, 6) * (rng.random(6) < 0.8)
        return f'stiffness="{3 * a} {2 * b - 1} {9 * c}" damping="{d / 9} {e / 30} {f / 300}"'

    tendons = belt(rng, law()) + "".join(
        f'<spatial name="t{k}" {law()} springlength="{rest}">{path(rng, True)}</spatial>'
        for k, rest in enumerate(["-1", "0 .5", ".6 .9"])
    )
    motors = "".join(
        f'<motor {target} gear="2" damping="0 .01 .001"/>'
        for target in ('joint="j1"', 'tendon="t0"')
    )
    assert_agrees(
        model_file(rigging(rng, tendons, f"<actuator>{motors}</actuator>", integrator, law))
    )


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_a_limit_on_all_actuators_of_a_tendon(integrator, model_file):
    rng = np.random.default_rng(INTEGRATORS.index(integrator))
    rope = f'<spatial name="rope" actuatorfrcrange="-2 .5">{path(rng, True)}</spatial>'
    laws = ['motor gear="3" forcerange="-.4 .6"', 'velocity kv=".3"', 'position kp=".5" gear="-1"']
    laws.append('muscle force=".5" lengthrange="-2 3"')
    motors = "".join(f'<{law} tendon="{name}"/>' for name in ("belt", "rope") for law in laws)
    totals = "".join(f'<tendonactuatorfrc tendon="{name}"/>' for name in ("belt", "rope"))
    rest = f"<actuator>{motors}</actuator><sensor>{totals}</sensor>"
    tendons = belt(rng, 'actuatorfrcrange="-1 1.5"') + rope
    states = assert_agrees(model_file(rigging(rng, tendons, rest, integrator)))
    totals = np.array([state.sensordata[-2:] for state in states])
    assert 0 < np.isin(totals.round(9), [-2, 0.5, -1, 1.5]).mean() < 1


def test_a_changed_mass_is_weighed_with_the_armature(model_file):
    """The weights scale the softness of the limit, which the load has sunk into."""
    text = (
        '<worldbody><body name="load"><joint name="j" type="slide" range="0 1"/>'
        '<geom size=".1" mass="{}"/></body></worldbody>'
        '<tendon><fixed armature="2"><joint joint="j" coef="1.5"/></fixed></tendon>'
    )
    scene = lt.Scene.from_file(model_file(text.format(1)))
    scene.build(n_envs=2)
    scene.entities[0].get_link("load").set_mass(3)
    scene.step(100)
    model = converged_model(model_file(text.format(3)))
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 100)
    np.testing.assert_allclose(scene.get_qpos()[0], data.qpos, rtol=1e-3)


@pytest.mark.parametrize("side", ["", 'sidesite="side"'])
@pytest.mark.parametrize("shape", ["sphere", "cylinder"])
def test_a_tendon_straight_through_a_centre(shape, side, model_file):
    file = model_file(
        f'<worldbody><geom name="g" type="{shape}" size=".1 .1"/><site name="a" pos="-.25 0 0"/>'
        '<site name="side" pos="0 .2 .05"/><body pos=".5 0 0"><joint type="slide" axis="1 0 0"/>'
        '<geom size=".1"/><site name="b"/></body></worldbody><tendon><spatial stiffness="50">'
        f'<site site="a"/><geom geom="g" {side}/><site site="b"/></spatial></tendon>'
    )
    assert_matches_mujoco(file)
    assert step_errors(file).max() < 1e-3


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ('<geom geom="box"/>', "must be a sphere or a cylinder"),
        ('<geom geom="bal"/>', "unknown geom 'bal'"),
        ('<geom geom="ball" sidesite="t"/>', "unknown site 't'"),
        ('<geom geom="ball"/><pulley divisor="2"/><site site="s"/>', "a site before it and one"),
        ('<geom geom="ball"/><geom geom="ball"/>', "a chain of geoms is not supported"),
        ('<geom geom="ball" turns="2"/>', "turns"),
    ],
)
def test_a_faulty_wrap_is_named(steps, problem, model_file):
    file = model_file(
        '<worldbody><geom name="box" type="box" size="1 1 1"/><geom name="ball" size="1"/>'
        f'<site name="s"/></worldbody><tendon><spatial><site site="s"/>{steps}<site site="s"/>'
        "</spatial></tendon>"
    )
    with pytest.raises(lt.ModelError, match=problem):
        lt.Scene.from_file(file).build()
