"""Real robots and one small file per feature, each compared with MuJoCo's compiler."""

import json

import numpy as np
import pytest
import trimesh
from mujoco_oracle import assert_matches_mujoco, compiled

from lavender_taichi.core.enums import Cone, Integrator
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.model.tables import Physics

BOX = '<geom type="box" size=".1 .2 .3"/>'
FLOOR = '<geom type="plane" size="0 0 1"/>'
ARM = f"""<worldbody>{FLOOR}<body><joint name="a" range="-30 60"/>{BOX}
  <body pos="0 0 1"><joint name="b" type="slide"/>{BOX}</body></body></worldbody>"""


def world(contents):
    return f"<worldbody>{contents}</worldbody>"


FEATURES = {
    "nothing": "",
    "no joints": world(f"{FLOOR}<body>{BOX}</body><body/>"),
    "plain slider": world(f'<body><joint type="slide" armature="2"/>{BOX}</body>'),
    "slanted slider": world(f'<body><joint type="slide" axis="1 1 0"/>{BOX}</body>'),
    "slider on a stand": world(f'<body><body><joint type="slide"/>{BOX}</body></body>'),
    "slider two stands up": world(
        f'<body><body><body><joint type="slide"/>{BOX}</body></body></body>'
    ),
    "slider of two geoms": world(
        f'<body><joint type="slide"/>{BOX}{BOX}</body>'
        '<body><joint type="slide"/><geom size=".1"/><geom type="box" size=".3 .2 .1"/></body>'
    ),
    "turned slider": world('<body><joint type="slide"/><geom size=".1" euler="0 30 0"/></body>'),
    "mass on a welded child": world(f"<body><joint/><body>{BOX}</body></body>"),
    "massless children": world(
        f"""<body><joint/>{BOX}<body pos="1 2 3" euler="0 9 0"/>
        <body pos="1 0 0"><geom size="1" pos="0 2 0" mass="0"/></body></body>"""
    ),
    "parent filter through welds": world(
        f"""<body>{BOX}<body><joint/>{BOX}<body><joint/>{BOX}<body>{BOX}
        <body><joint/>{BOX}</body></body></body><body>{BOX}</body></body></body>"""
    ),
    "frictionless and out-of-range impedance": world(
        '<geom size="1" friction="0 0 0" solimp="0 1 .1 0 0" solmix="9"/>'
        '<body><freejoint/><geom size="1" friction="0 0 0" solimp="0 1 .1 0 0"/></body>'
    ),
    "condim 6 outranked": world(
        '<geom size="1" condim="6"/><body><freejoint/><geom size="1" priority="1"/></body>'
    ),
    "cylinder with nothing to touch": world(
        '<body><joint/><geom type="cylinder" size="1 2"/></body>'
    ),
    "heightfield weighs": '<asset><hfield name="h" nrow="2" ncol="2" size="1 2 .4 .1"/></asset>'
    + world('<body><geom type="hfield" hfield="h"/></body>'),
    "freejoint skips defaults": '<default><joint damping="3" armature="1"/></default>'
    + world(f'<body><freejoint/>{BOX}</body><body><joint type="free"/>{BOX}</body>'),
    "friction loss overridden": '<default><joint frictionloss="1"/></default>'
    + world(f'<body><joint frictionloss="0"/>{BOX}</body>'),
    "inertia from geoms": '<compiler inertiafromgeom="true" inertiagrouprange="0 2"/>'
    + world(
        f"""<body><inertial pos="0 0 0" mass="9" diaginertia="1 1 1"/>{BOX}
        <geom size="1" group="3"/></body>
        <body><inertial pos="0 0 0" mass="9" diaginertia="1 1 1"/></body>"""
    ),
    "inertia not from geoms": '<compiler inertiafromgeom="false"/>'
    + world(f'<body><joint/><inertial pos="0 0 1" mass="9" diaginertia="1 1 1"/>{BOX}</body>'),
    "bounded and balanced": '<compiler boundmass="2" boundinertia=".1" balanceinertia="true"/>'
    + world(
        '<body><joint/><inertial pos="0 0 1" mass="1" diaginertia="3 1 .01"/></body>'
        '<body pos="1 0 0"><joint/></body>'
    ),
    "no autolimits": '<compiler autolimits="false"/>'
    + world(f'<body><joint limited="true" range="0 9"/>{BOX}</body>'),
    "motors on ball and free joints": world(
        f'<body euler="10 20 30"><freejoint name="f"/>{BOX}'
        f'<body><joint name="b" type="ball"/>{BOX}</body></body>'
    )
    + """<actuator><motor joint="f" gear="1 2 3 4 5 6"/><velocity joint="b" gear="0 2 1" kv="3"/>
      <position joint="f" kv="2"/></actuator>""",
    "keyframes": world(f'<body pos="1 2 3"><freejoint/>{BOX}</body>')
    + ARM
    + """<actuator><motor joint="a"/><motor joint="b"/></actuator><keyframe><key/><key/>
      <key name="short" time="2" qpos="4 5" qvel="1" ctrl="3"/>
      <key name="full" qpos="0 0 1 2 0 0 2 .3 .4"/><key qpos="0 0 1 0 0 0 0"/></keyframe>""",
    "several actuator defaults in a class": '<default><position kp="7" kv="2"/>'
    '<general ctrlrange="0 1"/><default class="m"><position kp="9"/><motor/></default></default>'
    + ARM
    + """<actuator><position joint="a"/><velocity joint="a"/><position joint="a" class="m"/>
      <general joint="a" class="m"/></actuator>""",
    "inherited control range": '<default><position inheritrange=".5" dampratio="1"/></default>'
    + ARM
    + """<actuator><position joint="a"/><position joint="a" ctrlrange="0 1" kv="2"/>
      <general joint="a"/><motor joint="a"/><position joint="b" inheritrange="0"/></actuator>""",
    "repeated sections": '<default><geom density="5"/><default class="c"/></default>'
    '<compiler angle="radian"/><default><geom density="7" friction="2"/></default>'
    '<compiler eulerseq="zyx"/>'
    + ARM
    + world('<body euler="1 2 3"><geom class="c" size="1"/></body>'),
    "passed over": '<size nkey="0"/><statistic extent="2"/><visual><map znear=".1"/></visual>'
    '<custom><numeric name="n" data="1"/></custom><option solver="CG" iterations="1"/>'
    '<sensor><jointpos joint="a"/></sensor>' + ARM + world("<site/><camera/><light/>"),
    "points as a mesh": '<asset><mesh name="m" vertex="0 0 0 1 0 0 0 2 0 0 0 3 .1 .1 .1"/></asset>'
    + world(f'{FLOOR}<body><freejoint/><geom type="mesh" mesh="m" mass="2"/></body>'),
}


@pytest.mark.parametrize("feature", FEATURES)
def test_feature(write, feature):
    assert_matches_mujoco(write(FEATURES[feature]))


@pytest.mark.parametrize("suffix", ["obj", "stl"])
@pytest.mark.parametrize("inertia", ["", "convex", "exact", "legacy"])
@pytest.mark.parametrize("scale", ["1 1 1", "-1 2 0.5"])
def test_concave_mesh(write, tmp_path, suffix, inertia, scale):
    ring = trimesh.creation.annulus(0.2, 0.3, 0.1, sections=7)
    ring.vertices = ring.vertices * (1 + ring.vertices[:, :1]) + [0.1, 0.2, 0.3]
    (tmp_path / "parts").mkdir()
    ring.export(tmp_path / "parts" / f"ring.{suffix}")
    mode = f'inertia="{inertia}"' if inertia else ""
    assert_matches_mujoco(
        write(
            f"""<compiler assetdir="parts"/><default><mesh scale="{scale}"/></default>
            <asset><mesh file="ring.{suffix}" {mode} refpos=".1 0 .3" refquat="1 2 3 4"/></asset>"""
            + world(
                f'{FLOOR}<body><freejoint/><geom type="mesh" mesh="ring" euler="5 6 7"/></body>'
            )
        )
    )


@pytest.mark.slow
def test_shared_models(models_dir, subtests):
    for entry in json.loads((models_dir / "index.json").read_text()):
        if entry["format"] == "mjcf":
            with subtests.test(entry["name"]):
                assert_matches_mujoco(models_dir / entry["entry"])


@pytest.mark.parametrize("name", ["franka_reach", "franka_grasp"])
def test_workload(shared_dir, name):
    model = assert_matches_mujoco(shared_dir / "workloads" / f"{name}.xml")
    assert (model.physics.timestep, model.physics.integrator) == (0.005, Integrator.IMPLICITFAST)


def test_physics_comes_from_the_file(write):
    as_mujoco = {"coulomb_sliding": False, "look_ahead": False, "full_manifolds": False}
    assert load_mjcf(write('<option iterations="1" tolerance="1"/>')).physics == Physics(
        0.002, integrator=Integrator.EULER, cone=Cone.PYRAMIDAL, impratio=1, **as_mujoco
    )
    options = """<option timestep=".01" gravity="0 1 2" integrator="discrete"/>
      <option cone="elliptic" impratio="3"/>"""
    assert load_mjcf(write(options)).physics == Physics(0.01, (0, 1, 2), impratio=3, **as_mujoco)


@pytest.mark.parametrize(
    ("flag", "removed"),
    [
        ("warmstart", set()),
        ("gravity", {"gravity"}),
        ("contact", {"pairs"}),
        ("limit", {"joint limits", "tendon limits"}),
        ("equality", {"equalities"}),
        ("clampctrl", {"ctrl limits"}),
        ("constraint", {"pairs", "joint limits", "tendon limits", "equalities"}),
    ],
)
def test_flag_is_folded_into_the_model(write, flag, removed):
    model = compiled(
        write(
            f"""<option><flag {flag}="disable"/></option>{ARM}
            <equality><joint joint1="a"/></equality>
            <tendon><fixed range="0 1"><joint joint="a" coef="1"/></fixed></tendon>
            <actuator><motor joint="a" ctrlrange="0 1"/></actuator>"""
        )
    )
    present = {
        "gravity": any(model.physics.gravity),
        "pairs": len(model.pair),
        "joint limits": model.physics.enable_joint_limit,
        "tendon limits": np.isfinite(model.tendon.range).any(),
        "equalities": len(model.equality),
        "ctrl limits": np.isfinite(model.actuator.ctrl_range).any(),
    }
    assert {name for name, is_present in present.items() if not is_present} == removed
