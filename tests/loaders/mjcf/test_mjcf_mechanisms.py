"""Tendons, equalities, actuators, contacts and fluids, each compared with MuJoCo's compiler."""

import mujoco
import numpy as np
import pytest
import trimesh
from mujoco_oracle import assert_matches_mujoco, compiled
from PIL import Image

from lavender_taichi.compiler import compile_model
from lavender_taichi.core.enums import Integrator, TransmissionType
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.model.tables import Physics
from lavender_taichi.spec.parts import SceneSpec

BOX = '<geom type="box" size=".1 .2 .3"/>'
FLOOR = '<geom name="floor" type="plane" size="0 0 1"/>'
PRIMITIVES = ("sphere", "capsule", "cylinder", "ellipsoid", "box")
ROBOT = f"""<worldbody>{FLOOR}<site name="ground" pos="1 1 0" euler="5 6 7"/>
  <body name="base" pos="0 0 1" euler="10 20 30" gravcomp=".5"><freejoint name="free"/>
    <geom name="base" size=".2" contype="0" conaffinity="0"/><site name="back" pos="0 .1 .2"/>
    <body name="arm" pos=".3 0 0"><joint name="ball" type="ball" range="0 40" pos="0 .1 0"/>{BOX}
      <site name="elbow" pos=".1 .2 0" euler="0 40 0"/>
      <body name="hand" pos="0 .4 0" euler="9 0 0"><geom name="hand" size=".1"/>
        <joint name="hinge" range="-30 50" ref="10" springref="40" pos=".1 0 0" stiffness="2"
          damping="3" frictionloss=".2" solreffriction=".05" actuatorfrcrange="-3 4"/>
        <joint name="slide" type="slide" range="0 1" springref=".3" springdamper=".2 .7"/>
        <site name="tip" fromto="0 0 0 .1 .2 .3" type="capsule"/></body></body>
    <body name="leg" pos="0 -.4 0"><joint name="hip" axis="1 0 0"/>{BOX}<site name="toe"/></body>
  </body></worldbody>
  <tendon><fixed name="fixed" range="-1 2" frictionloss="1" stiffness="3" damping="2">
      <joint joint="hinge" coef="2"/><joint joint="slide" coef="-1"/></fixed>
    <spatial name="path" range="0 3"><site site="back"/><site site="elbow"/><site site="tip"/>
      <pulley divisor="2"/><site site="toe"/><site site="tip"/></spatial></tendon>"""
WEDGE = trimesh.creation.box((0.2, 0.6, 0.4)).apply_transform(
    trimesh.transformations.euler_matrix(0.3, 0.4, 0.5)
)
WEDGE.vertices = WEDGE.vertices * (1 + WEDGE.vertices[:, :1]) + 0.3


def wedge(attributes=""):
    vertices, faces = (" ".join(map(str, each.ravel())) for each in (WEDGE.vertices, WEDGE.faces))
    return f'<asset><mesh name="m" vertex="{vertices}" face="{faces}" {attributes}/></asset>'


def world(contents):
    return f"<worldbody>{contents}</worldbody>"


def each_primitive(attributes):
    geoms = (f'<geom type="{shape}" euler="9 8 7" {attributes}/>' for shape in PRIMITIVES)
    return world(FLOOR + "".join(f"<body><freejoint/>{geom}</body>" for geom in geoms))


def actuators(contents):
    return f"{ROBOT}<actuator>{contents}</actuator>"


GEAR = 'gear="1 2 3 .4 .5 .6"'
FEATURES = {
    "tendons and joints": ROBOT,
    "tendon that starts with a pulley": ROBOT
    + """<tendon><spatial springlength="0 2" actuatorfrcrange="-1 1"><pulley divisor="3"/>
      <site site="ground"/><site site="toe"/></spatial></tendon>""",
    "connects": ROBOT
    + """<equality><connect body1="hand" body2="leg" anchor=".1 .2 .3"/>
      <connect body1="arm" anchor="1 0 0"/><connect body1="world" body2="leg" anchor="0 1 0"/>
      <connect site1="ground" site2="tip"/><connect site1="toe" site2="tip" active="false"/>
      </equality>""",
    "welds": ROBOT
    + """<equality><weld body1="hand" body2="leg"/><weld body1="arm" anchor="1 2 3"/>
      <weld body1="leg" body2="arm" anchor="0 1 0" relpose="1 2 3 1 2 3 4" torquescale=".1"/>
      <weld body1="leg" relpose="1 2 3 0 0 0 0"/><weld site1="elbow" site2="ground"/></equality>""",
    "tendon equalities": ROBOT
    + """<equality><tendon tendon1="path" tendon2="fixed" polycoef="1 2 3"/>
      <tendon tendon1="fixed" solref=".1"/></equality>""",
    "transmissions": actuators(
        "".join(
            f"<motor {target} {GEAR}/>"
            for target in (
                *(
                    f'joint{form}="{name}"'
                    for form in ("", "inparent")
                    for name in ("free", "ball", "hip")
                ),
                'tendon="path"',
                'tendon="fixed"',
                'site="tip"',
                'site="tip" refsite="toe"',
                'site="back" refsite="ground"',
                'site="back" refsite="tip"',
            )
        )
    ),
    "damping ratios": actuators(
        """<position joint="ball" dampratio="1"/><position tendon="path" kp="9" dampratio=".5"/>
        <position site="tip" refsite="back" gear="0 1 0" dampratio="2"/>"""
    ),
    "activations": actuators(
        """<general joint="hip" dyntype="integrator" actrange="-.01 .01" actearly="true"/>
        <motor joint="hip"/><general joint="hip" dyntype="filter" dynprm=".01" actearly="true"/>
        <general joint="hip" dyntype="filterexact" dynprm=".001" actearly="true"/>
        <position joint="hip" timeconst=".3"/><intvelocity joint="hinge" kp="3" inheritrange="2"/>
        <intvelocity joint="hip" kv="2"/><damper joint="hip" kv="3" ctrlrange="0 2"/>
        <cylinder tendon="path" diameter=".2" bias="1 2 3" timeconst=".1"/>
        <cylinder joint="hip"/>"""
    )
    + '<keyframe><key act="1 2 3"/></keyframe>',
    "drive trains": actuators(
        """<motor joint="hip" gear="3" armature=".1" damping=".2"/><motor joint="hip" armature="1"/>
        <position joint="hip" dampratio="1"/><motor tendon="path" gear="2" damping="1"/>"""
    ),
    "disabled groups": '<option actuatorgroupdisable="1 3"/>'
    + actuators(
        """<position joint="hip" group="1" timeconst="1" forcerange="-1 2"/><motor joint="hip"/>
        <intvelocity joint="hip" group="3"/>"""
    ),
    "damper under a general default": '<default><general gainprm="3 0 -2"/></default>'
    + actuators('<damper joint="hip" ctrlrange="0 1"/>'),
    "unused muscle class": '<default><default class="m"><muscle ctrlrange="0 1" force="9"/>'
    "</default></default>" + actuators('<motor joint="hip" class="m"/>'),
    "explicit pairs": '<default><default class="p"><pair condim="6" friction="2 3"/></default>'
    "</default>"
    + ROBOT
    + """<contact><pair geom1="hand" geom2="floor" class="p" margin=".1" gap=".3"/>
      <pair geom1="hand" geom2="base" solref=".1" solreffriction=".3 1" friction="0"/>
      <pair geom1="floor" geom2="hand" class="p" margin=".1"/>
      <exclude body1="base" body2="hand"/></contact>""",
    "override": '<option o_margin=".1" o_solref=".3" o_friction="2 3"><flag override="enable"/>'
    "</option>"
    + ROBOT
    + '<contact><pair geom1="hand" geom2="base" condim="4" solreffriction=".3 1"/></contact>',
    "mocap": world(
        f"""{BOX}<body mocap="true" pos="1 2 3">{BOX}<body>{BOX}</body>
        <body><joint type="slide" armature="1"/>{BOX}</body></body>
        <body mocap="true" euler="1 2 3">{FLOOR}</body><body><joint/>{BOX}</body>"""
    )
    + '<keyframe><key mpos="4 5 6"/><key mquat="1 2 3 4"/></keyframe>',
    "slider that is not simple": world(
        f'<body simple="false"><joint type="slide" armature="2"/>{BOX}</body>'
    ),
    "impedance without width": world(
        '<body><joint solimplimit=".5 .7 .1"/><geom size="1" solimp=".5 .7 0"/></body>'
        '<geom size="1" solimp=".5 .7 0"/>'
    ),
    "all primitives": each_primitive('size=".1 .2 .3" condim="4"'),
    "shells": each_primitive('size=".1 .2 .3" shellinertia="true"'),
    "mesh shell": wedge('inertia="shell"') + world('<body><geom type="mesh" mesh="m"/></body>'),
    "fitted to inertia": wedge() + each_primitive('mesh="m" fitscale="1.5"'),
    "fitted to bounds": '<compiler fitaabb="true"/>' + wedge() + each_primitive('mesh="m"'),
    "aligned free bodies": '<compiler alignfree="true"/>'
    + world(
        f"""{FLOOR}<body pos="1 0 0"><joint type="free"/>{BOX}<geom size=".1" pos=".3 .2 .1"/>
        <site pos="0 1 0"/></body>
        <body><freejoint align="false"/><geom size="1" pos="1 0 0"/></body>
        <body><freejoint align="true"/><geom size="1" pos="1 0 0"/><body/></body>"""
    ),
    "fluid on boxes": '<option density="1000" wind="1 2 3"/>' + ROBOT,
    "fluid on a round body of two geoms": '<option viscosity="1"/>'
    + world('<body><joint/><geom size=".1"/><geom size=".1" pos=".1 .2 .3"/></body>'),
    "fluid on ellipsoids": '<option viscosity="1"/>'
    + wedge()
    + each_primitive('size=".02 .2 .3" fluidshape="ellipsoid" fluidcoef="1 2"')
    + world(f'<body><joint/>{BOX}<geom type="mesh" mesh="m" fluidshape="ellipsoid"/></body>'),
    **{
        f"no {flags}": "<option density='1'><flag "
        + " ".join(f'{flag}="disable"' for flag in flags.split())
        + "/></option>"
        + actuators('<position joint="hip" timeconst="1" damping="1"/>')
        for flags in ("spring", "damper", "spring damper", "frictionloss", "actuation")
    },
}


@pytest.mark.parametrize("feature", FEATURES)
def test_feature(write, feature):
    assert_matches_mujoco(write(FEATURES[feature]))


def test_transmission_types(write):
    kinds = compiled(write(FEATURES["transmissions"])).actuator.transmission
    expected = "LINEAR BALL LINEAR IN_PARENT IN_PARENT LINEAR PATH LINEAR SITE SITE SITE SITE"
    assert [TransmissionType(kind).name for kind in kinds] == expected.split()


def test_fused_bodies_keep_the_mass_matrix(write):
    path = write(
        '<compiler fusestatic="true"/>'
        + world(
            f'<body><joint/>{BOX}<body pos="1 0 0">{BOX}<body><joint/>{BOX}</body></body></body>'
        )
    )
    fused = mujoco.MjModel.from_xml_path(str(path))
    np.testing.assert_allclose(compiled(path).dof.invweight, fused.dof_invweight0)


def test_options_reach_the_physics(write):
    physics = load_mjcf(
        write(
            """<option integrator="RK4" density="2" viscosity="3" wind="4 5 6"
            noslip_iterations="7"><flag eulerdamp="disable" refsafe="disable"/></option>"""
        )
    ).physics
    assert physics.integrator == Integrator.RK4
    assert (physics.density, physics.viscosity, physics.wind) == (2, 3, (4, 5, 6))
    assert (physics.noslip_iterations, physics.euler_damping, physics.safe_solref) == (
        7,
        False,
        False,
    )


@pytest.mark.parametrize(("in_file", "in_scene", "count"), [(1, 0, 0), (0, 1, 4)])
def test_the_scene_decides_whether_there_is_a_fluid(write, in_file, in_scene, count):
    scene = SceneSpec(Physics(density=in_scene))
    scene.attach(load_mjcf(write(f'<option density="{in_file}"/>{ROBOT}')))
    assert len(compile_model(scene).fluid_shape) == count


LEVELS = np.array([[3, 200, 40], [90, 17, 255]], np.uint8)
IMAGES = {
    "grey": Image.fromarray(LEVELS),
    "deep": Image.fromarray(LEVELS.astype(np.uint16) * 200),
    "colour": Image.fromarray(np.dstack([LEVELS, LEVELS[::-1], LEVELS // 2, LEVELS[:, ::-1]])),
    "palette": Image.fromarray(LEVELS).convert("RGB").quantize(6),
}


@pytest.mark.parametrize(
    "source",
    [
        *(f'file="{name}.PNG"' for name in IMAGES),
        'file="heights.bin"',
        'nrow="3" ncol="2" elevation="1 2 -3 4 5 9"',
        'nrow="3" ncol="2" elevation="2 2 2 2 2 2"',
        'nrow="3" ncol="4"',
    ],
)
def test_heightfield(write, tmp_path, source):
    for name, image in IMAGES.items():
        image.save(tmp_path / f"{name}.PNG")
    binary = np.array(LEVELS.shape, "<i4").tobytes() + (LEVELS - 99.5).astype("<f4").tobytes()
    (tmp_path / "heights.bin").write_bytes(binary)
    ground = '<geom type="hfield" hfield="h" pos="1 2 3"/>'
    model = assert_matches_mujoco(
        write(
            f'<asset><hfield name="h" size="1 2 .5 .1" {source}/></asset>'
            + world(f"{FLOOR}{ground}<body><joint/>{ground}</body><body><joint/>{BOX}</body>")
        )
    )
    assert (len(model.heightfield), len(model.pair)) == (1, 3)


@pytest.mark.parametrize("size", [".1 .05 .0005", ".3 .002 .001"])
def test_the_added_mass_of_a_thin_ellipsoid(size, model_file):
    body = f'<body><freejoint/><geom type="ellipsoid" fluidshape="ellipsoid" size="{size}"/></body>'
    assert_matches_mujoco(model_file(f'<option density="1000"/><worldbody>{body}</worldbody>'))
