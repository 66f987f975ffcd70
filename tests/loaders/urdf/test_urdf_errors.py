"""A faulty URDF is refused with its file, line, cause and fix."""

import pickle

import pytest
from urdf_text import arm, inertial, joint, link, save, shape

from lavender_taichi.core.errors import ModelError
from lavender_taichi.loaders.urdf import UrdfError, load_urdf, self_collision

A, B, C = link("a"), link("b"), link("c")

FAULTS = [
    (arm(inside='<dynamics dampng="1"/>'), 4, "'dampng'; did you mean 'damping'"),
    (arm(inside="<limits/>"), 4, "unknown element; did you mean 'limit'"),
    (arm("revolut"), 4, "unknown type 'revolut'; did you mean 'revolute'"),
    (arm(inside='<axis xyz="0 0 0"/>'), 4, "xyz must have a length above 0"),
    (arm(inside='<axis xyz="0 1"/>'), 4, "expected 3 numbers, found 2"),
    (arm(inside='<limit lower="-1,5" upper="1"/>'), 4, "use a decimal point"),
    (arm(inside='<limit effort="nan"/>'), 4, "'nan' is not a finite number"),
    (arm(inside='<dynamics damping="-1"/>'), 4, "damping cannot be negative"),
    (arm(inside='<mimic joint="tap"/>'), 4, "unknown joint 'tap'; did you mean 'tip'"),
    (arm(inside='<mimic joint="tip"/>'), 4, "follows itself"),
    (arm("planar", '<mimic joint="tip"/>'), 4, "must be revolute, continuous or prismatic"),
    (arm(tip=inertial(-1)), 3, "value cannot be negative"),
    (arm(tip=inertial().replace("inertial", "inertia")), 3, "did you mean 'inertial'"),
    (arm(tip="<collision/>"), 3, "the element <geometry> is required"),
    (arm(tip=shape("")), 3, "expected one box, sphere, cylinder, capsule or mesh, found 0"),
    (arm(tip=shape("<sphere/>")), 3, "the attribute 'radius' is required"),
    (arm(tip=shape('<box size="1 0 1"/>')), 3, "every dimension of a box must be above 0"),
    (arm(tip=shape('<mesh filename="a.stl"/>')), 3, "there is no mesh file at"),
    (arm(tip=shape('<mesh filename="a.stl" scale="1 0 1"/>')), 3, "scale cannot be 0"),
    (arm(tip=shape('<mesh filename="package://p/a.stl"/>')), 3, "folder that holds 'p'"),
    (arm(tip=shape('<mesh filename="scheme://a/a.stl"/>')), 3, "is not a local file"),
    (arm(tip=shape('<sphere radius="${r}"/>')), 3, "expand it with `xacro FILE -o robot.urdf`"),
    (['<xacro:include filename="arm.xacro"/>'], 2, "this is a xacro template"),
    ([A, '<mujoco><option timestep="1"/></mujoco>'], 3, "only <compiler> is supported"),
    ([A, '<deformable name="cloth"/>'], 3, "soft bodies are not supported"),
    ([], 1, "a robot needs at least one <link>"),
    ([A, A], 3, "the link of line 2 already has this name"),
    ([A, "<link/>"], 3, "the attribute 'name' is required"),
    ([A, B], 3, "one root, but no joint has 'a', 'b' as its child"),
    ([A, B, joint("aa", "b")], 4, "unknown link 'aa'; did you mean 'a'"),
    ([A, joint("a", "a")], 3, "the links 'a' are their own ancestors"),
    ([A, B, C, joint("b", "c"), joint("c", "b")], 6, "the links 'b', 'c' are their own ancestors"),
    (
        [A, B, C, joint("a", "c"), joint("b", "c").replace('name="c"', 'name="d"')],
        6,
        "'c' is already the child of the joint on line 5",
    ),
    ([link(number, "") for number in range(10_001)], 10_002, "at most 10,000 links"),
    ([A, "<link>"], 4, "malformed XML"),
]


@pytest.mark.parametrize(("lines", "line", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_is_one_line_that_says_where_and_why(lines, line, message):
    path = save(*lines)
    with pytest.raises(ModelError) as caught:
        load_urdf(path)
    (problem,) = str(caught.value).splitlines()
    assert problem.startswith(f"{path}:{line}: ")
    assert message in problem


def test_all_faults_are_kept_and_the_first_are_shown():
    links = [link(number, inertial(-1)) for number in range(12)]
    with pytest.raises(UrdfError) as caught:
        load_urdf(save(*links, *(joint(0, number, "hinge") for number in range(1, 12))))
    error = pickle.loads(pickle.dumps(caught.value))
    assert len(error.problems) == 23
    assert str(error).splitlines()[10:] == ["and 13 more, which `lavender check` lists"]


def test_a_heap_of_links_is_refused_before_it_takes_long(monkeypatch):
    monkeypatch.setattr(self_collision, "MAX_CANDIDATES", 5)
    links = [link(number, inertial() + shape()) for number in range(6)]
    with pytest.raises(ModelError, match="at most 5 pairs of shapes"):
        load_urdf(save(*links, *(joint(0, number) for number in range(1, 6))))


def test_another_format_is_named(tmp_path):
    (tmp_path / "a.urdf").write_text("<mujoco/>")
    with pytest.raises(ModelError, match="not a URDF robot"):
        load_urdf("a.urdf")
