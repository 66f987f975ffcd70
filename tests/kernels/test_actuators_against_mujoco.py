"""Muscles, cranks, controllers, motors, delays and suction, stepped beside MuJoCo."""

import mujoco
import numpy as np
import pytest
from oracle import converged_model, scene_at, step_errors, visited_states
from random_actuators import Dice, rig

import lavender_taichi as lt

KINDS = ["muscle", "crank", "pid", "dcmotor", "orientation", "delayed"]


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "model.xml").write_text(text)
        return tmp_path / "model.xml"

    return write


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast", "implicit", "RK4"])
def test_random_actuators_of_every_kind_at_once(written, integrator):
    for seed in range(6):
        dice = Dice([seed, len(integrator)])
        elements = [getattr(dice, kind)() for kind in dice.rng.permutation(KINDS)]
        errors = step_errors(written(rig(elements, integrator)), steps=6, steps_between=8)
        assert errors.max() < 1e-4, elements


def test_the_discrete_integrator_takes_their_stiffness_and_damping(written):
    elements = [
        'muscle joint="hinge" force="300" lengthrange="-.3 .2" vmax="9"',
        'dcmotor joint="slide" motorconst="2" resistance="1" input="pos" controller="300 0 9"',
        'pid joint="hinge" kp="50" kv="2"',
        'orientation joint="ball" kp="90" kv="3"',
    ]
    path = written(rig(elements, "discrete", flag='limit="disable"'))
    assert step_errors(path).max() < 1e-3


def test_an_orientation_is_limited_in_size_and_its_target_is_unwound(written):
    """Not implicitly: MuJoCo leaves it to rounding whether a limited torque keeps its damping."""
    servo = 'general gaintype="so3" biastype="so3" gainprm="2" biasprm="0 -2 -.3" joint="ball"'
    elements = [f'{servo} dyntype="integrator" ctrlrange="100 200" forcerange="0 1.5"']
    assert step_errors(written(rig(elements)), steps=20).max() < 1e-4


@pytest.mark.parametrize(
    ("default", "elements"),
    [
        ('<muscle force="4" vmax="3"/>', 'muscle lengthrange="-1 1"|general lengthrange="0 1"'),
        ('<pid kp="3" ki="9" imax=".01" input="pos ff" ffrange="0 .1"/>', 'pid kv="1"|motor'),
        (
            '<dcmotor motorconst=".5" resistance="2" inductance=".02" saturation=".2" input="vel" '
            'controller="0 0 1" thermal="2 .01 0 .02 20 30" lugre="30 .2 .1 .2 .3"/>',
            'dcmotor resistance="1"|dcmotor saturation="0" inductance="0"|position',
        ),
        (
            '<general group="3"/>',  # which is disabled
            'pid ki="3" slewmax="2"|muscle lengthrange="0 1"|dcmotor nominal="9 5 20" '
            'inductance=".01" thermal="2 .01"',
        ),
    ],
)
def test_what_a_default_class_hands_down(written, default, elements):
    elements = [f'{each} joint="hinge"' for each in elements.split("|")]
    assert step_errors(written(rig(elements, default=default))).max() < 1e-4


def test_controls_and_sensors_keep_their_places_around_several_inputs_or_none(written):
    elements = [
        'dcmotor joint="hinge" motorconst=".5" resistance="1" input="none" inductance=".01"',
        'orientation joint="ball" input="quat" kv=".1"',
        'pid joint="slide" input="pos vel ff" kv="1" ki="2"',
    ]
    kinds = ("pos", "vel", "frc")
    sensors = "".join(f'<actuator{k} actuator="a{n}"/>' for n in range(3) for k in kinds)
    model = converged_model(path := written(rig(elements, sensors=sensors)))
    scene = scene_at(path, states := visited_states(model, 4, 20))
    expected = np.array([state.sensordata for state in states])
    is_force = np.repeat(model.sensor_needstage == mujoco.mjtStage.mjSTAGE_ACC, model.sensor_dim)
    before = scene.get_sensordata()
    scene.step()
    assert np.where(is_force, scene.get_sensordata(), before) == pytest.approx(expected, abs=1e-5)
    scene.reset()
    scene.get_actuator("a2:ff").set_ctrl(7.0)
    assert scene.get_ctrl()[0].tolist() == [1, 0, 0, 0, 0, 0, 7]


@pytest.mark.parametrize(
    "search", ["", 'accel="9" maxforce="2" timeconst=".3" timestep=".02"', 'uselimit="true"']
)
def test_length_ranges_are_found_as_mujoco_finds_them(written, search):
    elements = ['muscle tendon="rope"', 'motor joint="slide"', 'muscle joint="slide" gear="-2"']
    compiler = f"<lengthrange {search}/>"
    path = written(rig([f'{each} ctrlrange="0 1"' for each in elements], compiler=compiler))
    assert step_errors(path).max() < 2e-3


def test_a_muscle_on_a_joint_without_limits_needs_a_length_range(written):
    scene = lt.Scene.from_file(
        written(rig(['muscle joint="hinge"']).replace('range="-70 40"', "")),
    )
    with pytest.raises(lt.ModelError, match=r'<muscle name="a0">.*give it a lengthrange'):
        scene.build(n_envs=2)


CUP = """<mujoco><option integrator="{integrator}"/><worldbody>
  <geom type="plane" size="1 1 .1"/>
  <body name="cup" pos="0 0 .21">
    <joint type="slide" axis="0 0 1" stiffness="200" damping="5" {limit}/>
    <joint axis="0 1 0" stiffness="1" damping=".01"/>
    <geom type="box" size=".08 .03 .01" mass=".1" gap="{gap}"/></body>
  <body name="ball" pos="-.04 0 .165"><freejoint/><geom size=".03" mass=".1" gap=".01"/></body>
  <body pos=".04 0 .171"><freejoint/><geom size=".03" mass=".05" margin=".001"/></body>
</worldbody><actuator>
  <adhesion body="cup" gain="9" ctrlrange=".3 1"/>
  <general body="ball" dyntype="filter" dynprm=".01" forcerange="0 .5"/>
</actuator></mujoco>"""


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast", "RK4"])
@pytest.mark.parametrize(("gap", "limit"), [(0, ""), (0.03, 'actuatorfrcrange="-2 2"')])
def test_suction_acts_on_contacts_and_across_gaps(written, integrator, gap, limit):
    path = written(CUP.format(integrator=integrator, gap=gap, limit=limit))
    assert step_errors(path, count=16, steps_between=4, speed=0.1).max() < 2e-3
