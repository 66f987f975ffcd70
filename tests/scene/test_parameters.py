"""An environment whose parameters were set moves as a scene that was written with them."""

import mujoco
import numpy as np
import pytest

import lavender_taichi as lt
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.internals import internals

LINKAGE = """
<option gravity="{gravity}"/>
<worldbody><geom type="plane" size="1 1 1"/>
  <body name="root" pos="0 0 .3"><freejoint/><geom size=".1"/>
    <body name="arm" pos=".2 0 0"><site name="a"/>
      <inertial mass="{mass}" pos="{com}" diaginertia="{inertia}"/><geom size=".05"/>
      <joint name="hinge" axis="0 1 0" range="-20 20" damping="{damping}" armature="{armature}"/>
      <body name="tip" pos=".2 0 .1"><joint name="ball" type="ball" range="0 30"/>
        <geom size=".05" pos=".1 0 0"/></body></body></body>
  <body name="cart" pos="0 1 1"><joint name="rail" type="slide" frictionloss="1"/><geom size=".1"/>
    </body>
</worldbody>
<tendon><fixed name="both" range="-1 1"><joint joint="hinge" coef="2"/>
  <joint joint="rail" coef="1"/></fixed></tendon>
<equality><weld body1="tip" body2="cart" solref=".2 1"/></equality>
<actuator><position joint="hinge" kp="3" gear="2"/></actuator>
"""
FIRST = {
    "gravity": "0 0 -9.81",
    "mass": 1,
    "com": "0 0 0",
    "inertia": ".01 .01 .01",
    "damping": 0,
    "armature": 0,
}
SECOND = {
    "gravity": "1 0 -5",
    "mass": 7,
    "com": ".05 0 .02",
    "inertia": ".02 .03 .04",
    "damping": 0.3,
    "armature": 0.1,
}


def changed_linkage(model_file, n_envs, envs):
    scene = lt.Scene.from_file(model_file(LINKAGE.format(**FIRST)))
    scene.build(n_envs=n_envs)
    arm, hinge = scene.get_link("arm"), scene.get_joint("hinge")
    scene.set_gravity([1, 0, -5], envs)
    arm.set_mass(7, envs)
    arm.set_com([0.05, 0, 0.02], envs)
    arm.set_inertia(np.diag([0.02, 0.03, 0.04]), envs)
    hinge.set_damping(0.3, envs)
    hinge.set_armature(0.1, envs)
    return scene


def test_changed_dynamics_are_mujocos_for_the_changed_file(model_file):
    scene = changed_linkage(model_file, 3, [1])
    scene.step(150)
    for env, values in ((0, FIRST), (1, SECOND)):
        model = mujoco.MjModel.from_xml_path(str(model_file(LINKAGE.format(**values))))
        data = mujoco.MjData(model)
        mujoco.mj_step(model, data, 150)
        assert scene.get_qpos()[env] == pytest.approx(data.qpos, abs=2e-3)


def test_inverse_weights_follow_the_masses(model_file):
    simulation = internals(changed_linkage(model_file, 2, [1])).world.simulation
    written = lt.Scene.from_file(model_file(LINKAGE.format(**SECOND)))
    written.build()
    for field in (
        Data.body_invweight,
        Data.dof_invweight,
        Data.row_invweight,
        Data.servo_invweight,
    ):
        expected = internals(written).world.simulation.read(field)[0]
        assert simulation.read(field)[1] == pytest.approx(expected, rel=1e-4)
        assert simulation.read(field)[0] != pytest.approx(expected, rel=1e-2)


def test_the_other_environments_and_earlier_values_leave_no_trace(model_file):
    fresh, plain = changed_linkage(model_file, 1, None), changed_linkage(model_file, 1, [])
    used = changed_linkage(model_file, 20, [17])
    for mass in (0.3, 11.7, 7):
        used.step(10)
        used.get_link("arm").set_mass(mass, [17])
    used.reset()
    for scene in (fresh, plain, used):
        scene.step(100)
    assert np.array_equal(used.get_qpos([17, 16]), np.vstack([fresh.get_qpos(), plain.get_qpos()]))


SHAPES = [
    ("box", {"size": (0.1, 0.1, 0.1)}, {"size": (0.5, 0.3, 0.4)}),
    ("sphere", {"radius": 0.05}, {"radius": 0.3}),
    ("capsule", {"radius": 0.05, "length": 0.2}, {"radius": 0.15, "length": 0.7}),
    ("cylinder", {"radius": 0.3, "length": 0.5}, {"radius": 0.2, "length": 0.1}),
]


@pytest.mark.parametrize("up", ["y", "z"])
@pytest.mark.parametrize(("shape", "before", "after"), SHAPES)
def test_a_resized_shape_falls_as_one_of_that_size(up, shape, before, after):
    def drop(size):
        scene, above = lt.Scene(up=up), np.eye(3)["xyz".index(up)]
        scene.plane(position=-0.2 * above)
        scene.box("post", (0.1, 0.1, 0.1), position=(0.15, 0, 0), mass=0)
        body = getattr(scene, shape)("body", **size, position=0.6 * above, euler=(20, 10, 0))
        scene.build(n_envs=2)
        return scene, body

    (scene, body), (written, written_body) = drop(before), drop(after)
    body.set_size(**after, envs_idx=[1])
    assert body.get_inertia()[1] == pytest.approx(written_body.get_inertia()[0], abs=1e-7)
    for name, sizes in body.get_size().items():
        assert sizes == pytest.approx(np.array([before[name], after[name]]))
    for each in (scene, written):
        each.step(45)
    assert written.get_qvel()[0, 3:].any()
    assert scene.get_qpos()[1] == pytest.approx(written.get_qpos()[0], abs=1e-3)


def test_environments_hold_different_objects():
    scene = lt.Scene(up="z")
    scene.plane()
    table = scene.box("table", (1, 1, 0.2), position=(0, 0, 0.1), mass=0)
    ball = scene.sphere("ball", 0.05, position=(0, 0, 0.5))
    cube = scene.box("cube", (0.2, 0.2, 0.2), position=(0, 0, 0.5))
    scene.build(n_envs=4)
    ball.set_present([True, False, True, True])
    cube.set_present([False, True, False, False])
    table.set_present(False, envs_idx=[2])
    table.set_pos([0, 0, 0.2], envs_idx=[3])
    scene.reset()
    scene.step(100)
    assert ball.get_pos()[:, 2] == pytest.approx([0.25, 0.5, 0.05, 0.35], abs=1e-3)
    assert cube.get_pos()[:, 2] == pytest.approx([0.5, 0.3, 0.5, 0.5], abs=1e-3)
    assert table.get_present().tolist() == [True, True, False, True]
    ball.set_present(False)
    cube.set_present(True)
    scene.step(100)
    assert cube.get_pos()[:, 2] == pytest.approx([0.3, 0.3, 0.1, 0.4], abs=1e-3)


def test_a_friction_that_is_set_governs_an_imported_body():
    scene, frictions = lt.Scene(), np.array([0.05, 0.3, 0.9])
    scene.add_entity(lt.morphs.Plane())
    box = scene.add_entity(lt.morphs.Box(size=(0.4, 0.4, 0.05), pos=(0, 0, 0.025))).links[0]
    scene.build(n_envs=4)
    box.set_friction(frictions, envs_idx=[0, 1, 2])
    box.set_vel([3, 0, 0])
    scene.step(20)
    assert (3 - box.get_vel()[:, 0]) / 0.2 / 9.81 == pytest.approx([*frictions, 1], rel=0.02)


@pytest.mark.parametrize(
    ("link", "call", "error", "message"),
    [
        ("a", lambda link: link.set_mass([1, 0]), lt.ShapeError, "at least"),
        ("a", lambda link: link.set_mass([1, 1e30]), lt.ShapeError, "within"),
        ("a", lambda link: link.set_size([1, 1, 1e30]), lt.ShapeError, "within"),
        ("a", lambda link: link.set_com([0, 0, -1e30]), lt.ShapeError, "within"),
        ("a", lambda link: link.set_inertia(1e30 * np.eye(3)), lt.ShapeError, "within"),
        ("a", lambda link: link.set_mass([1, 2, 3]), lt.ShapeError, "shape"),
        ("a", lambda link: link.set_com([0, np.nan, 0]), lt.ShapeError, "finite"),
        ("a", lambda link: link.set_inertia(np.diag([1, 1, 3])), lt.ShapeError, "no real body"),
        ("a", lambda link: link.set_inertia(np.tri(3)), lt.ShapeError, "symmetric"),
        ("a", lambda link: link.set_friction(0.3, dynamic=0.5), lt.ShapeError, "above the static"),
        ("a", lambda link: link.set_size(radius=1), lt.ShapeError, "size="),
        ("a", lambda link: link.set_present([1, 2]), lt.ShapeError, "True and False"),
        ("b", lambda link: link.set_size(radius=1), lt.ShapeError, "twice the radius"),
        ("b", lambda link: link.set_present(False), lt.ModelError, "carried by 'a'"),
        ("b", lambda link: link.set_vel([1, 0, 0]), lt.ModelError, "not free"),
        ("ground", lambda link: link.set_mass(1), lt.ModelError, "static"),
        ("ground", lambda link: link.set_size([1, 1, 1]), lt.ModelError, "no size"),
    ],
)
def test_a_bad_parameter_is_refused_and_changes_nothing(link, call, error, message):
    scene = lt.Scene(up="z")
    scene.plane()
    scene.revolute("j", scene.box("a", (1, 1, 1)), scene.capsule("b", 0.1, 1, position=(1, 0, 0)))
    scene.build(n_envs=2)
    before = scene.snapshot().to_bytes()
    with pytest.raises(error, match=message):
        call(scene.get_link(link))
    assert scene.snapshot().to_bytes() == before


@pytest.mark.parametrize("others", ["none", "in a pair", "without collision"])
def test_a_declared_body_that_touches_nothing_can_be_resized(others):
    rigid = lt.options.RigidOptions(enable_collision=others != "without collision")
    scene = lt.Scene(up="z", rigid_options=rigid)
    wheel = scene.cylinder("wheel", 0.1, 0.1, position=(2, 0, 1), mass=2, collides_with=[])
    scene.revolute("axle", None, wheel)
    eye = scene.rangefinder("eye", scene.site("eye", position=(0, 0, 1)))
    if others != "none":
        scene.plane()
        ball = scene.sphere("ball", 0.1, position=(0, 5, 0.1))
    scene.build(n_envs=2)
    radii = np.array([0.5, 1.0])
    wheel.set_size(radius=radii)
    wheel.set_external_force(torque=(0, 0, 1))
    scene.step(10)
    assert wheel.get_ang()[:, 2] == pytest.approx(0.1 / radii**2, rel=1e-4)
    assert eye.read()["distance"][:, 0] == pytest.approx(2 - radii, abs=1e-5)
    if others == "in a pair":
        assert ball.get_pos()[:, 2] == pytest.approx(0.1, abs=1e-3)
