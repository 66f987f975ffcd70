"""What a URDF may hold beyond the part that MuJoCo imports."""

import numpy as np
import pytest
from urdf_text import arm, body_named, compiled, inertial, joint, link, save, shape

from lavender_taichi.core.enums import GeomType, JointType
from lavender_taichi.core.errors import ModelWarning
from lavender_taichi.loaders.urdf import load_urdf
from lavender_taichi.spec.parts import GREY

pytestmark = pytest.mark.filterwarnings("error::lavender_taichi.core.errors.ModelWarning")

SOLID = inertial() + shape()


def test_a_root_is_fixed_unless_it_is_freed():
    assert compiled(*arm()).joint.name == ("tip",)
    free = compiled(*arm(), fixed=False)
    assert (free.joint.name, len(free.dof)) == (("root_joint", "tip"), 7)
    assert not free.dof.kp[:6].any()


def test_an_empty_root_is_freed_with_what_is_fixed_to_it():
    model = compiled(link("world", ""), *arm(), joint("world", "base", "fixed"), fixed=False)
    assert model.body.last_dof.tolist() == [-1, 5, 5, 6]


@pytest.mark.parametrize("fixed", [True, False])
def test_a_robot_that_floats_already_gets_no_second_free_joint(fixed):
    model = compiled(link("world", ""), *arm(), joint("world", "base", "floating"), fixed=fixed)
    assert model.joint.type.tolist() == [JointType.FREE, JointType.HINGE]


def test_a_floating_joint_starts_where_its_static_parents_put_it():
    model = compiled(
        *map(link, ["base", "table", "ball", "leg"]),
        joint("base", "table", "fixed", xyz="1 0 0", rpy=f"0 0 {np.pi / 2}"),
        joint("table", "ball", "floating", xyz="2 0 3", rpy="0 0 0"),
        joint("table", "leg", "fixed"),
    )
    np.testing.assert_allclose(model.coordinate.qpos0, [1, 2, 3, 0.5**0.5, 0, 0, 0.5**0.5])


def test_a_floating_joint_on_a_moving_link_has_six_dofs():
    model = compiled(*arm(), link("load"), joint("tip", "load", "floating"))
    assert (len(model.dof), model.joint.name[1:]) == (
        7,
        ("load_TX", "load_TY", "load_TZ", "load_R"),
    )


def test_a_joint_starts_within_its_limits():
    with pytest.warns(ModelWarning, match="urdf:4: .*starts at the nearer one"):
        model = compiled(*arm(inside='<limit lower="-3" upper="-.07"/>'))
    assert model.coordinate.qpos0.tolist() == [-0.07]


def test_infinite_limits_are_none():
    model = compiled(*arm(inside='<limit lower="-1.79769e+308" upper="1" effort="inf"/>'))
    assert (*model.joint.range[0], *model.dof.force_range[0]) == (-np.inf, 1, -np.inf, np.inf)
    assert 0 < model.dof.kp[0] < np.inf


def test_an_origin_may_be_a_quaternion_and_numbers_may_follow_commas():
    placed = shape(inside='<origin xyz="1, 2, 3" quat_xyzw="0 3 0 4"/>')
    (geom,) = body_named(load_urdf(save(link("a", placed))), "a").geoms
    assert (*geom.pos, *geom.quat) == pytest.approx((1, 2, 3, 0.8, 0, 0.6, 0))


def test_a_mimic_of_a_fixed_joint_stays_at_its_offset():
    mimic = joint("tip", "jaw", inside='<mimic joint="tip" offset=".4"/>')
    model = compiled(*arm("fixed", '<mimic joint="gone"/>'), link("jaw"), mimic)
    assert (model.coordinate.qpos0.tolist(), model.equality.second.tolist()) == ([0.4], [-1])


@pytest.mark.parametrize(
    ("tip", "warning", "mass", "moments"),
    [
        ("", "has no mass", 1e-4, [1e-8] * 3),
        (inertial(0) + shape(), "states no mass", 8, [8 * 0.08 / 12] * 3),
        (inertial(12, (0, 0, 0)) + shape('<box size="1 2 3"/>'), "no inertia", 12, [13, 10, 5]),
        (inertial(2, (0, 0, 0)), "no inertia", 2, [2e-4] * 3),
    ],
)
def test_a_moving_link_is_given_what_it_lacks(tip, warning, mass, moments):
    with pytest.warns(ModelWarning, match=f"urdf:3: .*{warning}"):
        body = compiled(*arm(tip=tip)).body
    np.testing.assert_allclose([body.mass[2], *body.inertia[2, :3]], [mass, *moments])


def test_an_empty_link_stays_empty_if_one_that_is_fixed_to_it_has_mass():
    model = compiled(*arm(tip=inertial(0)), link("tool"), joint("tip", "tool", "fixed"))
    assert model.body.mass.tolist() == [0, 1, 0, 1]
    assert not model.body.inertia[2].any()


def test_visuals_keep_their_colours():
    materials = [
        '<material name="red"/>',
        '<material name="blue"/>',
        '<material name="blue"><color rgba="0 0 1 .5"/><texture filename="sky.png"/></material>',
        "",
    ]
    visuals = "".join(shape(tag="visual", inside=material) for material in materials)
    red = '<material name="red"><color rgba="1 0 0 1"/></material>'
    geoms = body_named(load_urdf(save(link("a", visuals), red)), "a").geoms
    assert [geom.rgba for geom in geoms] == [(1, 0, 0, 1), (0, 0, 1, 0.5), (0, 0, 1, 0.5), GREY]
    assert not any(geom.contype or geom.conaffinity for geom in geoms)


def test_extensions_that_change_no_physics_pass_in_silence():
    drake = shape(
        '<drake:ellipsoid a="1" b="2" c="3"/>', inside="<drake:proximity_properties/>"
    ).replace("<collision>", '<collision name="shell">')
    spec = load_urdf(
        save(
            *arm(inside='<calibration rising="0"/><safety_controller k_velocity="1"/>'),
            link("egg", inertial() + drake),
            joint("tip", "egg", "fixed").replace("<joint", '<joint dont_collapse="true"'),
            '<gazebo reference="tip"><plugin filename="${lib}"/><mu1>2</mu1></gazebo>',
            '<transmission name="t"><joint name="tip"/></transmission><ros2_control name="c"/>',
            '<mujoco><compiler discardvisual="false"/><size njmax="9"/></mujoco>',
        )
    )
    (geom,) = body_named(spec, "egg").geoms
    assert (geom.shape, geom.size) == (GeomType.ELLIPSOID, (1, 2, 3))


def test_pybullets_friction_is_kept_and_its_other_settings_are_named_once():
    contact = (
        '<contact><lateral_friction value="2"/><restitution value=".5"/>'
        '<rolling_friction value="0.0"/></contact>'
    )
    with pytest.warns(ModelWarning) as caught:
        spec = load_urdf(
            save(link("a", SOLID + contact), link("b", SOLID + contact), joint("a", "b"))
        )
    (warning,) = caught
    assert "urdf:2: <restitution>" in str(warning.message)
    assert str(warning.message).endswith("has no effect (and in 1 more place)")
    assert body_named(spec, "b").geoms[0].friction[0] == 2


@pytest.mark.parametrize(
    "geometry",
    ['<box size=".2 .2 .2"/>', '<sphere radius=".1"/>', '<cylinder radius=".1" length="1"/>'],
)
@pytest.mark.parametrize(("gap", "pairs"), [(0.01, 1), (0, 1), (-0.001, 0)])
def test_links_collide_unless_they_start_inside_each_other(geometry, gap, pairs):
    solid = inertial() + shape(geometry)
    model = compiled(
        link("base", solid),
        link("arm"),
        link("hand", solid),
        joint("base", "arm", xyz="0 1 0", rpy="0 0 0"),
        joint("arm", "hand", xyz=f"{0.2 + gap} -1 0", rpy="0 0 0"),
    )
    assert len(model.pair) == pairs


def test_round_shapes_collide_though_their_boxes_overlap():
    ball = inertial() + shape('<sphere radius=".1"/>')
    apart = joint("base", "b", xyz=".16 .16 0", rpy="0 0 0")
    model = compiled(
        link("base"), link("a", ball), link("b", ball), joint("base", "a", xyz="0 0 0"), apart
    )
    assert len(model.pair) == 1


@pytest.mark.parametrize("fixed", [True, False])
def test_the_two_sides_of_a_joint_never_collide(fixed):
    model = compiled(
        *(link(name, SOLID) for name in ("base", "plate", "arm", "cover", "hand")),
        joint("base", "plate", "fixed"),
        joint("plate", "arm"),
        joint("arm", "cover", "fixed"),
        joint("cover", "hand"),
        fixed=fixed,
    )
    names = [
        (model.geom.name[a], model.geom.name[b])
        for a, b in zip(model.pair.geom_a, model.pair.geom_b, strict=True)
    ]
    assert names == [
        ("base/collision0", "hand/collision0"),
        ("plate/collision0", "hand/collision0"),
    ]


def test_a_chain_of_a_thousand_links():
    links = [link(number, SOLID) for number in range(1001)]
    joints = [joint(number, number + 1, rpy="0 0 0") for number in range(1000)]
    model = compiled(*reversed(links), *reversed(joints))
    assert model.dof.parent.tolist() == list(range(-1, 999))
