"""Each feature of a mechanism, alone and in random trees, stepped beside MuJoCo."""

import numpy as np
import pytest
from oracle import step_errors

INTEGRATORS = ["Euler", "implicitfast", "implicit", "RK4"]

# An arm on a ball joint with a side branch, and a free body.
RIG = """
<option integrator="{integrator}" {option}><flag contact="disable" {flag}/></option>
<worldbody>
  <site name="wall" pos=".1 .3 .2" euler="10 0 40"/>
  <body name="upper" euler="20 0 0" {upper}>
    <joint name="ball" type="ball" damping=".05" {ball}/>
    <geom type="capsule" size=".04" fromto="0 0 0 .3 0 0" {geom}/>
    <site name="elbow" pos=".2 0 .06"/>
    <body name="lower" pos=".3 0 0" {upper}>
      <joint name="hinge" axis="0 1 0" ref="10" armature=".01" {hinge}/>
      <joint name="slide" type="slide" axis="1 0 0" stiffness="200" damping="2"/>
      <geom type="box" size=".1 .03 .02" pos=".1 0 0" euler="30 0 0" {geom}/>
      <site name="tip" pos=".2 0 0" euler="0 30 20"/></body>
    <body pos=".1 0 0"><joint name="side" axis="0 0 1" stiffness=".5"/>
      <geom type="cylinder" size=".03 .05" pos="0 .1 0" {geom}/></body></body>
  <body name="load" pos=".5 0 -.2" euler="0 10 70"><joint name="free" type="free"/>
    <geom type="ellipsoid" size=".1 .06 .03" pos=".02 0 0" {geom}/>
    <site name="hook" pos="0 0 .05" euler="20 0 0"/></body>
</worldbody>{rest}
"""


def fixed(attributes, joint="slide"):
    return (
        f'<tendon><fixed name="{joint}_t" {attributes}><joint joint="hinge" coef=".5"/>'
        f'<joint joint="{joint}" coef="-2"/></fixed></tendon>'
    )


def spatial(attributes, path="wall elbow tip hook"):
    steps = (f'<site site="{s}"/>' if s != "/" else '<pulley divisor="2"/>' for s in path.split())
    return f'<tendon><spatial name="rope" {attributes}>{"".join(steps)}</spatial></tendon>'


def actuator(element):
    return f"<actuator><{element}/></actuator>"


def equality(element):
    return f"<equality><{element}/></equality>"


FLUID = 'density="300" viscosity=".5" wind="1 -.5 .2"'
FEATURES = {
    "plain": {},
    "friction loss": {
        "hinge": 'frictionloss=".4" solreffriction=".03 1"',
        "ball": 'frictionloss=".2"',
    },
    "ball limit": {"ball": 'range="0 10" margin=".02"'},
    "ball limit of 0": {"ball": 'limited="true"'},
    "gravcomp": {"upper": 'gravcomp=".7"'},
    "joint force limit": {
        "upper": 'gravcomp="1"',
        "hinge": 'actuatorfrcrange="-.5 .3" actuatorgravcomp="true"',
        "rest": actuator('velocity joint="hinge" kv="1"'),
    },
    "explicit damping": {"flag": 'eulerdamp="disable"'},
    "unsafe solref": {"flag": 'refsafe="disable"', "hinge": 'range="9 11" solreflimit=".003 1"'},
    "box fluid": {"option": FLUID},
    "ellipsoid fluid": {"option": FLUID, "geom": 'fluidshape="ellipsoid"'},
    "fixed tendon": {"rest": fixed('stiffness="9" damping=".3" frictionloss=".2" range="0 .1"')},
    "branching tendon": {"rest": fixed('stiffness="1" damping=".01"', "side")},
    "spatial tendon": {"rest": spatial('stiffness="50" damping="2" frictionloss=".5"')},
    "tendon on one chain": {"rest": spatial('stiffness="50" damping="8"', "wall elbow tip")},
    "pulley": {"rest": spatial('range="0 .6"', "wall elbow / tip hook / wall hook")},
    "slack spring": {
        "rest": spatial('stiffness="300" damping="8" springlength=".3 .7"', "wall tip")
    },
    "cable": {"rest": spatial('stiffness="300" damping="8" springlength="0 .55"', "wall tip")},
    "limp cable": {"rest": spatial('damping="8" springlength="0 .55"', "wall tip")},
    "polynomials": {
        "ball": 'stiffness="1 2 30"',
        "hinge": 'stiffness="1 -5 90" damping="0 .2 .1"',
        "rest": spatial('stiffness="0 500 9000" damping="0 9 9"', "wall elbow tip"),
    },
    "belt": {"rest": fixed('armature=".3"')},
    "free armature": {"rest": spatial('armature="2"', "wall hook")},
    "connect": {"rest": equality('connect body1="lower" body2="load" anchor=".2 0 -.1"')},
    "connect sites": {"rest": equality('connect site1="tip" site2="wall"')},
    "weld": {"rest": equality('weld body1="lower" body2="load" torquescale=".3"')},
    "weld sites": {"rest": equality('weld site1="tip" site2="hook" solref=".1 1"')},
    "weld to the world": {
        "rest": equality('weld body1="load" relpose=".1 0 0 1 .5 0 0" solref=".1 1"')
    },
    "joint equality": {
        "rest": equality('joint joint1="side" joint2="hinge" polycoef=".1 1 .5 0 .2"')
    },
    "tendon equality": {
        "rest": fixed("") + spatial("") + equality('tendon tendon1="rope" tendon2="slide_t"')
    },
    "rope motor": {"rest": spatial("") + actuator('position tendon="rope" gear="2" kp="5" kv="1"')},
    "ball servo": {"rest": actuator('position joint="ball" gear=".3 .5 1" kp="3" kv=".1"')},
    "ball servo, wrapped": {
        "rest": actuator('position joint="ball" gear="0 0 1" kp=".5" ctrlrange="4 9"')
    },
    "ball in parent": {"rest": actuator('motor jointinparent="ball" gear="1 -1 .5"')},
    "free joint": {"rest": actuator('motor joint="free" gear="1 2 3 .01 .02 .03"')},
    "free in parent": {"rest": actuator('motor jointinparent="free" gear="1 2 3 .01 .02 .03"')},
    "thruster": {"rest": actuator('motor site="hook" gear="1 0 5 0 .02 .03"')},
    "site servo": {
        "rest": actuator('position site="tip" refsite="wall" gear="1 .5 0 0 0 0" kp="20" kv="2"')
    },
    "site turner": {
        "rest": actuator('position site="tip" refsite="elbow" gear="0 0 0 0 1 .2" kp="2"')
    },
    "site turner, wrapped": {
        "rest": actuator(
            'position site="tip" refsite="elbow" gear="0 0 0 0 1 0" kp=".5" ctrlrange="4 9"'
        )
    },
    "integrator": {"rest": actuator('intvelocity joint="hinge" kp="5" actrange="-.03 .03"')},
    "filter": {
        "rest": actuator('general joint="hinge" dyntype="filter" dynprm=".02" actearly="true"')
    },
    "exact filter": {
        "rest": actuator('position joint="hinge" kp="5" dampratio="1" timeconst=".003"')
    },
    "ball rate": {
        "rest": actuator('intvelocity joint="ball" gear="0 0 1" kp=".5" ctrlrange="90 200"')
    },
    "shared force limit": {
        "hinge": 'actuatorfrcrange="-.5 .3"',
        "rest": fixed("") + actuator('velocity tendon="slide_t" kv="5"'),
    },
    "damper": {"rest": actuator('damper joint="hinge" kv="2" ctrlrange="0 1"')},
}


def rig(integrator, **parts):
    blanks = dict.fromkeys(("option", "flag", "upper", "ball", "hinge", "geom", "rest"), "")
    return RIG.format(integrator=integrator, **(blanks | parts))


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature(feature, integrator, model_file):
    errors = step_errors(model_file(rig(integrator, **FEATURES[feature])), speed=3)
    assert errors.max() < 1e-3


@pytest.mark.parametrize(
    "feature", ["tendon on one chain", "ball servo", "exact filter", "polynomials", "belt"]
)
def test_without_constraints_discrete_is_mujocos_too(feature, model_file):
    assert step_errors(model_file(rig("discrete", **FEATURES[feature]))).max() < 1e-3


@pytest.mark.parametrize("cone", ["elliptic", "pyramidal"])
@pytest.mark.parametrize(
    "contact",
    [
        *(f'condim="{condim}" friction=".6 .6 .02 .01 .01"' for condim in (1, 3, 4, 6)),
        'condim="6" friction="1 1 .005 .0001 .0001"',
        'condim="6" friction=".3 .9 .1 .02 .05" solreffriction=".05 1"',
        'condim="3" margin=".02" gap=".01" solref="-5000 -100" solimp=".5 .9 .03 .3 3"',
    ],
)
@pytest.mark.parametrize(
    "geom", ['size=".1"', 'type="ellipsoid" size=".2 .15 .1"', 'type="cylinder" size=".2 .1"']
)
def test_friction(geom, contact, cone, model_file):
    path = model_file(
        f'<option cone="{cone}" impratio="2"/><worldbody><geom name="a" type="plane" size="1 1 1"/>'
        f'<body pos="0 0 .1" euler="3 2 0"><freejoint/><geom name="b" {geom}/></body></worldbody>'
        f'<contact><pair geom1="a" geom2="b" {contact}/></contact>'
    )
    assert np.percentile(step_errors(path, count=12, steps_between=15), 75) < 5e-3


def random_tree(rng):
    def numbers(count, scale=1.0):
        return " ".join(map(str, rng.normal(0, scale, count)))

    def body(depth):
        kinds = [["hinge"], ["slide"], ["ball"], [], ["slide", "hinge", "hinge"], ["hinge", "ball"]]
        joints = "".join(
            f'<joint type="{kind}" axis="{numbers(3)}" pos="{numbers(3, 0.05)}" armature=".01" '
            f'stiffness="{rng.uniform(0, 3)}" damping="{rng.uniform(0, 0.3)}" '
            f'frictionloss="{rng.choice([0, 0.1])}" range="0 {0.1 if kind == "slide" else 30}"/>'
            for kind in kinds[rng.integers(len(kinds))]
        )
        joints = "<freejoint/>" if depth == 0 and rng.random() < 0.5 else joints
        children = "".join(body(depth + 1) for _ in range(rng.integers(depth < 2, 3) * (depth < 4)))
        return (
            f'<body pos="{numbers(3, 0.2)}" quat="{numbers(4)}">{joints}<geom type="box" '
            f'size=".1 .05 .03" pos="{numbers(3, 0.05)}" quat="{numbers(4)}"/>{children}</body>'
        )

    return body(0) + body(0)


@pytest.mark.parametrize("seed", range(16))
def test_a_random_tree(seed, model_file):
    path = model_file(
        f'<option integrator="{INTEGRATORS[seed % 4]}"><flag contact="disable"/></option>'
        f"<worldbody>{random_tree(np.random.default_rng(seed))}</worldbody>"
    )
    assert step_errors(path, speed=2).max() < 2e-3
