"""Every refusal names the file, the line and the element, and says what is wrong."""

import pytest
from mujoco_oracle import compiled

from lavender_taichi.core.errors import ModelError
from lavender_taichi.loaders.mjcf import mjcf_problems

BALL = '<geom size="1"/>'
JOINTS = (
    f'<worldbody><body name="arm"><joint name="hinge"/>{BALL}'
    f'<body><joint name="ball" type="ball"/>{BALL}</body></body></worldbody>'
)
FIXED = '<joint joint="hinge" coef="1"/>'
TETRAHEDRON = "0 0 0 1 0 0 0 1 0 0 0 1"


def in_body(text):
    return f"<worldbody>{BALL}<body><joint/>{BALL}\n{text}</body></worldbody>"


def in_section(tag, text):
    return f"{JOINTS}<{tag}>\n{text}</{tag}>"


def mesh(attributes):
    geom = '<geom type="mesh" mesh="m"/>'
    return f'<asset>\n<mesh name="m" {attributes}/></asset>{in_body(geom)}'


def heightfield(attributes):
    geom = '<geom type="hfield" hfield="h"/>'
    return f'<asset>\n<hfield name="h" size="1 1 1 1" {attributes}/></asset>{in_body(geom)}'


def second_joint(attributes):
    return in_body(f'<joint name="j" axis="1 0 0" {attributes}/>')


# In each of these the element at fault is on line 3.
UNSUPPORTED = [
    (
        '<default><joint springyield="1"/></default><worldbody><body>\n<joint/></body></worldbody>',
        "<joint>: springyield, from its default class,",
    ),
    (in_body('<geom size="1"/><joint springyield="4"/>'), '<joint>: springyield="4"'),
    (in_body('<geom type="sdf"/>'), '<geom>: type="sdf"'),
    (in_body('<frame scale="2"/>'), '<frame>: scale="2"'),
    (in_body("<composite/>"), "<composite>: this element of <body>"),
    (in_body("<flexcomp/>"), "<flexcomp>: this element of <body>"),
    (in_section("deformable", "<flex/>"), "<flex>: this element of <deformable>"),
    (in_section("extension", "<plugin/>"), "<plugin>: this element of <extension>"),
    (in_section("sensor", "<plugin/>"), "<plugin>: this element of <sensor>"),
    (in_section("actuator", "<plugin/>"), "<plugin>: this element of <actuator>"),
    (in_section("actuator", '<motor joint="ball" armature="1"/>'), "<motor>: an actuator's"),
    (in_section("actuator", '<general dyntype="user"/>'), '<general>: dyntype="user"'),
    (
        '<default><general gaintype="user"/></default>'
        + in_section("actuator", '<general joint="hinge"/>'),
        "<general>: gaintype, from its default class,",
    ),
    (in_section("option", '<flag diagexact="enable"/>'), '<flag>: diagexact="enable"'),
]

MALFORMED = [
    *(
        (in_section("actuator", f'<{element} joint="hinge"/>'), problem)
        for element, problem in {
            'muscle lmin="1.2"': "lmin < 1 < lmax",
            'motor delay=".1"': "a delay needs nsample",
            'pid input="vel pos"': 'give some of "pos vel ff", in this order',
            'pid input="vel" ki="1"': "need the input pos",
            'dcmotor resistance="1"': "needs a positive resistance and motorconst",
            'dcmotor nominal="9 1 9" controller="1"': "a controller needs one of the inputs",
            "orientation": "an orientation needs a ball joint",
        }.items()
    ),
    (in_body("<goem/>"), "<goem>: unknown element in <body>; did you mean 'geom'"),
    (
        in_body('<geom frction="1"/>'),
        "unknown attribute 'frction'; did you mean 'friction'",
    ),
    (
        in_body('<geom type="Box"/>'),
        "type=\"Box\": unknown keyword; did you mean 'box'",
    ),
    (
        in_body('<geom class="mian"/>'),
        "unknown default class 'mian'; did you mean 'main'",
    ),
    (in_body('<body childclass="x"/>'), "<body>: unknown default class 'x'"),
    (in_body('<geom size="1" material="red"/>'), "<geom>: unknown material 'red'"),
    (in_body('<geom type="mesh"/>'), "<geom>: the attribute 'mesh' is required"),
    (in_body('<geom size="nan"/>'), "size=\"nan\": 'nan' is not a finite number"),
    (in_body('<geom size="1e999"/>'), "1e999 is beyond the limit"),
    (in_body('<geom size="0,5"/>'), "use a decimal point"),
    (in_body('<geom size="1" pos="1 2"/>'), 'pos="1 2": expected 3 numbers, found 2'),
    (in_body('<geom size="1 2 3 4"/>'), "expected 1 to 3 numbers, found 4"),
    (in_body('<geom size="1" contype="1.5"/>'), "expected a whole number"),
    (in_body('<geom type="capsule" size="1"/>'), "size of a capsule needs 2 positive numbers"),
    (in_body('<geom size="1" condim="2"/>'), "condim must be 1, 3, 4 or 6, not 2"),
    (in_body('<geom size="1" mass="-1"/>'), "mass cannot be negative"),
    (in_body('<geom size="1" solref="-1 1"/>'), "solref must be two positive numbers"),
    (in_body('<body mocap="true"/>'), "a mocap body must be a child of the world"),
    (in_body('<replicate count="0"/>'), "count must be positive"),
    (in_body('<attach model="m" prefix=""/>'), "unknown model 'm'"),
    (in_body('<attach body="wrld" prefix=""/>'), "did you mean 'world'"),
    (second_joint('type="ball" range="1 9"'), "a ball joint's range must be 0 and then"),
    (second_joint('springdamper="1 0"'), "springdamper must be two positive numbers"),
    (second_joint('frictionloss="-1"'), "friction_loss cannot be negative"),
    (heightfield('nrow="1" ncol="5"'), "needs at least 2 rows and 2 columns"),
    (heightfield('nrow="99999" ncol="99999"'), "at most 5,000,000 heights"),
    (heightfield('nrow="2" ncol="2" elevation="1 2 3"'), "elevation has 3 numbers, not 2 by 2"),
    (heightfield('file="absent.png"'), "there is no heightfield file at"),
    (heightfield('file="model.xml"'), "cannot be read: expected a PNG, or two int32"),
    (heightfield('file="model.xml" content_type="image/png"'), "cannot be read: not a PNG"),
    (in_section("tendon", '<spatial><site site="s"/></spatial>'), "at least two sites"),
    (in_section("tendon", '<spatial><pulley divisor="0"/></spatial>'), "divisor must be positive"),
    (in_section("equality", '<connect body1="arm"/>'), "the attribute 'anchor' is required"),
    (in_section("equality", '<weld body1="arm" body2="arm"/>'), "two different bodies"),
    (in_section("equality", '<weld site1="a" site2="b" body1="arm"/>'), "two sites, or bodies"),
    (in_section("equality", '<tendon tendon1="t"/>'), "unknown tendon 't'"),
    (in_section("contact", '<pair geom1="a" geom2="b"/>'), "unknown geom 'a'"),
    (in_section("actuator", '<motor site="s"/>'), "unknown site 's'"),
    (in_section("actuator", '<motor joint="hinge" refsite="s"/>'), "refsite needs a site"),
    (in_section("keyframe", '<key act="1"/>'), "act has 1 numbers, but the model takes 0"),
    (
        f'<worldbody><replicate count="2"><body name="b"><joint/>{BALL}</body></replicate>'
        + "</worldbody>"
        + in_section("equality", '<weld body1="b" body2="arm"/>'),
        "the body 'arm' is outside the <replicate>",
    ),
    (in_body('<geom size="1" quat="0 0 0 0"/>'), "quat has length 0"),
    (in_body('<geom size="1" xyaxes="1 0 0 2 0 0"/>'), "xyaxes has a zero or a repeated axis"),
    (in_body('<body quat="1 0 0 0" euler="0 0 0"/>'), "give one orientation, not quat and euler"),
    (in_body('<geom type="box" size="1" fromto="1 1 1 1 1 1"/>'), "points of fromto coincide"),
    (in_body('<geom size="1" fromto="0 0 0 1 1 1"/>'), "fromto needs a capsule"),
    (in_body('<geom type="plane"/>'), "a plane must be on the world"),
    (in_body('<body name="world"/>'), "the name 'world' is taken"),
    (in_body("<body><joint/></body>"), "<body>: a body that moves needs mass"),
    (in_body(f"<body><freejoint/>{BALL}</body>"), "<freejoint>: a free joint must be the only"),
    (in_body('<joint axis="0 0 0"/>'), "axis must have a length above 0"),
    (in_body('<joint type="ball"/><joint/>'), "only slide joints can follow a ball joint"),
    (second_joint('range="2 1" limited="true"'), "range must go from low to high, not 2 to 1"),
    (second_joint('limited="true"'), "range must go from low to high, not 0 to 0"),
    ('<compiler autolimits="false"/>' + second_joint('range="0 1"'), "range needs limited"),
    (f"<worldbody><body>\n<joint/>\n<joint/>{BALL}</body></worldbody>", "mass matrix is singular"),
    (in_body('<inertial mass="1"/>'), "<inertial>: the attribute 'pos' is required"),
    (in_body('<inertial pos="0 0 0" mass="1" diaginertia="1 1 3"/>'), "no real body has"),
    (in_body('<inertial pos="0 0 0" mass="1" fullinertia="1 1 1 2 0 0"/>'), "cannot be negative"),
    (mesh('file="absent.stl"'), '<mesh name="m">: there is no mesh file at'),
    (mesh('vertex="0 0 0 1 0 0 0 1 0 1 1 0"'), "the mesh is flat"),
    (mesh(f'vertex="{TETRAHEDRON} 1"'), "vertex has 13 numbers, not a multiple of 3"),
    (mesh(f'vertex="{TETRAHEDRON}" face="0 1 4"'), "has a face that names a vertex outside 0 to 3"),
    (mesh(f'vertex="{TETRAHEDRON}" scale="1 0 1"'), "scale cannot be 0"),
    (mesh(f'vertex="{TETRAHEDRON}" inertia="exact" face="0 1 2 0 3 1 0 2 3 1 3 2"'), "inside out"),
    (
        in_section("actuator", '<motor joint="hnge"/>'),
        "joint 'hnge'; did you mean 'hinge'",
    ),
    (in_section("actuator", '<motor tendon="t"/>'), "<motor>: unknown tendon 't'"),
    (
        in_section("actuator", "<motor/>"),
        "give exactly one of joint, jointinparent, tendon, site",
    ),
    (in_section("actuator", '<position joint="hinge" kv="1" dampratio="1"/>'), "kv or dampratio"),
    (in_section("actuator", '<position joint="hinge" inheritrange="1"/>'), "inheritrange needs"),
    (in_section("tendon", "<fixed/>"), "a tendon needs at least one joint"),
    (in_section("tendon", '<fixed><joint joint="ball" coef="1"/></fixed>'), "a hinge or a slide"),
    (in_section("tendon", f'<fixed springlength="2 1">{FIXED}</fixed>'), "from low to high"),
    (in_section("equality", '<joint joint1="hinge" joint2="hinge"/>'), "two different joints"),
    (in_section("contact", '<exclude body1="world" body2="ram"/>'), "did you mean 'arm'"),
    (
        in_section("keyframe", '<key qvel="1 2 3 4 5"/>'),
        "qvel has 5 numbers, but the model takes 4",
    ),
    (in_section("default", "<default/>"), "a nested default needs a class name"),
    (in_section("default", '<default class="main"/>'), "the class 'main' is defined twice"),
    ('\n<option timestep="0"/>', "<option>: timestep must be positive"),
    ('\n<compiler eulerseq="xy"/>', "eulerseq must be three of the letters"),
    ('\n<worldbody childclass="a"/>', "unknown attribute 'childclass'"),
    ('\n<include file="absent.xml"/>', "<include>: there is no file at"),
    ("<worldbody>\n</body>", "malformed XML: mismatched tag, inside <worldbody> of line 2"),
]


def refusal(path):
    with pytest.raises(ModelError) as caught:
        compiled(path)
    return str(caught.value)


@pytest.mark.parametrize(("sections", "start"), UNSUPPORTED, ids=[s for _, s in UNSUPPORTED])
def test_unsupported(write, sections, start):
    path = write(sections)
    message = refusal(path)
    assert message.startswith(f"{path}:3: {start}")
    assert "not supported yet" in message


@pytest.mark.parametrize(("sections", "problem"), MALFORMED, ids=[p for _, p in MALFORMED])
def test_malformed(write, sections, problem):
    path = write(sections)
    message = refusal(path)
    assert message.startswith(f"{path}:3: ")
    assert problem in message


def test_error_in_an_included_file_names_that_file(write):
    part = write("<!-- two\nlines -->\n<worldbody><goem/></worldbody>", "parts/arm.xml")
    assert refusal(write('<include file="parts/arm.xml"/>')).startswith(f"{part}:4: <goem>")


def test_what_is_not_a_model(tmp_path):
    assert "there is no model file at" in refusal(tmp_path / "absent.xml")
    assert "there is no model file at" in refusal(tmp_path)
    path = tmp_path / "robot.urdf"
    path.write_text('<robot name="r"/>')
    assert "outermost element is <mujoco>" in refusal(path)
    for raw in (b"", bytes(range(256)), b"<mujoco><!-- never closed</mujoco>"):
        path.write_bytes(raw)
        with pytest.raises(ModelError, match=r"robot\.urdf.*(malformed XML|cannot be read)"):
            compiled(path)


def test_every_problem_is_listed(write):
    child = write("<worldbody>\n<composite/></worldbody>", "child.xml")
    path = write(
        """<include file="absent.xml"/><default><joint springyield="1"/></default>
        <worldbody><goem/><geom frction="1" size="x" type="sdf"/></worldbody>
        <actuator><plugin/></actuator><asset><model file="child.xml"/></asset>"""
    )
    starts = [
        f"{path}:2: <include>: there is no file",
        f"{path}:3: <goem>: unknown element",
        f"{path}:3: <geom>: unknown attribute 'frction'",
        f'{path}:3: <geom>: size="x"',
        f'{path}:3: <geom>: type="sdf" is not supported',
        f"{path}:4: <plugin>",
        f"{child}:3: <composite>",
    ]
    for problem, start in zip(mjcf_problems(path), starts, strict=True):
        assert problem.startswith(start)


@pytest.mark.parametrize("sections", [s for s, _ in UNSUPPORTED + MALFORMED], ids=lambda _: "")
def test_a_single_fault_is_listed_once(write, sections):
    path = write(sections)
    assert mjcf_problems(path) == [refusal(path)]


def test_a_sound_model_has_no_problems(write):
    assert mjcf_problems(write(JOINTS)) == []
