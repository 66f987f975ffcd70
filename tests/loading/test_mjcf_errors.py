"""Every refusal names the file, the line and the element, and says what is wrong."""

import pytest
from mujoco_oracle import compiled

from lavender_taichi.errors import ModelError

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


def second_joint(attributes):
    return in_body(f'<joint name="j" axis="1 0 0" {attributes}/>')


# In each of these the element at fault is on line 3.
UNSUPPORTED = [
    (second_joint('frictionloss="1"'), '<joint name="j">: frictionloss="1"'),
    (second_joint('actuatorfrcrange="-1 1"'), '<joint name="j">: actuatorfrcrange="-1 1"'),
    (second_joint('stiffness="1 2"'), '<joint name="j">: stiffness="1 2"'),
    (second_joint('springdamper="1 1"'), '<joint name="j">: springdamper="1 1"'),
    (second_joint('type="ball" range="0 9"'), '<joint name="j">: limits on a ball joint'),
    (
        '<default><joint frictionloss="1"/></default>'
        "<worldbody><body>\n<joint/></body></worldbody>",
        "<joint>: frictionloss, from its default class,",
    ),
    (in_body('<geom size="1" condim="4"/>'), "<geom>: condim 4"),
    (in_body('<geom size="1" adhesion="4"/>'), '<geom>: adhesion="4"'),
    (in_body('<geom type="cylinder" size="1 1"/>'), "<geom>: collisions of type cylinder"),
    (in_body('<geom type="ellipsoid" size="1 1 1"/>'), "<geom>: collisions of type ellipsoid"),
    (
        '<asset><hfield name="h" size="1 1 1 1"/></asset>'
        + in_body('<geom type="hfield" hfield="h"/>'),
        "<geom>: collisions of type hfield",
    ),
    (
        f'<asset><mesh name="m" vertex="{TETRAHEDRON}"/></asset>' + in_body('<geom mesh="m"/>'),
        "<geom>: fitting a sphere to a mesh",
    ),
    (mesh('file="part.msh"'), '<mesh name="m">: part.msh'),
    (in_body('<body mocap="true"/>'), '<body>: mocap="true"'),
    (in_body("<frame/>"), "<frame>: this element of <body>"),
    (in_section("tendon", "<spatial/>"), "<spatial>: this element of <tendon>"),
    (in_section("equality", "<weld/>"), "<weld>: this element of <equality>"),
    (in_section("contact", "<pair/>"), "<pair>: this element of <contact>"),
    (in_section("actuator", "<muscle/>"), "<muscle>: this element of <actuator>"),
    (in_section("actuator", '<motor site="s"/>'), '<motor>: site="s"'),
    (
        in_section("actuator", '<general joint="hinge" dyntype="filter"/>'),
        '<general>: dyntype="filter"',
    ),
    (in_section("actuator", '<position joint="hinge" timeconst="1"/>'), "<position>: timeconst"),
    (
        in_section("actuator", '<position joint="ball"/>'),
        "<position>: a force that depends on a ball",
    ),
    (in_section("keyframe", '<key act="1"/>'), '<key>: act="1"'),
    (in_section("option", '<flag eulerdamp="disable"/>'), '<flag>: eulerdamp="disable"'),
    ('\n<option integrator="RK4"/>', '<option>: integrator="RK4"'),
    ('\n<option integrator="implicit"/>', '<option>: integrator="implicit"'),
    ('\n<option viscosity="0.1"/>', '<option>: viscosity="0.1"'),
    ('\n<option noslip_iterations="3"/>', '<option>: noslip_iterations="3"'),
    ('\n<compiler fusestatic="true"/>', '<compiler>: fusestatic="true"'),
]

MALFORMED = [
    (in_body("<goem/>"), "<goem>: unknown element in <body>; the nearest valid name is 'geom'"),
    (
        in_body('<geom frction="1"/>'),
        "unknown attribute 'frction'; the nearest valid name is 'friction'",
    ),
    (
        in_body('<geom type="Box"/>'),
        "type=\"Box\": unknown keyword; the nearest valid name is 'box'",
    ),
    (
        in_body('<geom class="mian"/>'),
        "unknown default class 'mian'; the nearest valid name is 'main'",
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
    (in_body('<geom size="1" solimp=".9 .9 0"/>'), "solimp must have a positive width"),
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
    (second_joint('range="2 1"'), "range must go from low to high, not 2 to 1"),
    (second_joint('limited="true"'), "range must go from low to high, not 0 to 0"),
    ('<compiler autolimits="false"/>' + second_joint('range="0 1"'), "range needs limited"),
    (f"<worldbody><body>\n<joint/>\n<joint/>{BALL}</body></worldbody>", "mass matrix is singular"),
    (in_body('<inertial mass="1"/>'), "<inertial>: the attribute 'pos' is required"),
    (in_body('<inertial pos="0 0 0" mass="1" diaginertia="1 1 3"/>'), "no real body has"),
    (in_body('<inertial pos="0 0 0" mass="1" fullinertia="1 1 1 2 0 0"/>'), "cannot be negative"),
    (mesh('file="absent.stl"'), '<mesh name="m">: there is no mesh file at'),
    (mesh('vertex="0 0 0 1 0 0 0 1 0 1 1 0"'), "the mesh is flat"),
    (mesh(f'vertex="{TETRAHEDRON} 1"'), "vertex has 13 numbers, not a multiple of 3"),
    (mesh(f'vertex="{TETRAHEDRON}" face="0 1 4"'), "a face names a vertex outside 0 to 3"),
    (mesh(f'vertex="{TETRAHEDRON}" scale="1 0 1"'), "scale cannot be 0"),
    (mesh(f'vertex="{TETRAHEDRON}" inertia="exact" face="0 1 2 0 3 1 0 2 3 1 3 2"'), "inside out"),
    (
        in_section("actuator", '<motor joint="hnge"/>'),
        "joint 'hnge'; the nearest valid name is 'hinge'",
    ),
    (in_section("actuator", '<motor tendon="t"/>'), "<motor>: unknown tendon 't'"),
    (in_section("actuator", "<motor/>"), "give exactly one of joint and tendon"),
    (in_section("actuator", '<position joint="hinge" kv="1" dampratio="1"/>'), "kv or dampratio"),
    (in_section("actuator", '<position joint="hinge" inheritrange="1"/>'), "inheritrange needs"),
    (in_section("tendon", "<fixed/>"), "a tendon needs at least one joint"),
    (in_section("tendon", '<fixed><joint joint="ball" coef="1"/></fixed>'), "a hinge or a slide"),
    (in_section("tendon", f'<fixed springlength="2 1">{FIXED}</fixed>'), "from low to high"),
    (in_section("equality", '<joint joint1="hinge" joint2="hinge"/>'), "two different joints"),
    (in_section("contact", '<exclude body1="world" body2="ram"/>'), "nearest valid name is 'arm'"),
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
