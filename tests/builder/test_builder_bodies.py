"""Declared bodies, joints, tendons and groups, against MuJoCo and closed forms."""

import itertools

import mujoco
import numpy as np
import pytest
from linkages import WEIGHTLESS, coordinate
from scenes import FRANKA

import lavender_taichi as lt
from lavender_taichi.compiler import compile_model

MECHANISM = """
<mujoco><compiler eulerseq="XYZ"/><option timestep=".005" gravity="0 -9.81 0" integrator="Euler"/>
<default><geom contype="0" conaffinity="0"/></default>
<worldbody><body name="arm" pos=".1 .6 0" euler="10 20 30">
  <joint name="shoulder" pos="0 -.2 0" axis="0 0 1" damping=".1" armature=".02"/>
  <geom type="capsule" size=".05 .25" zaxis="0 1 0" mass="2"/>
  <body name="ram" pos="0 .4 .1">
    <joint name="slide" type="slide" axis="1 1 0"/>
    <geom type="cylinder" size=".04 .1" zaxis="0 1 0" mass=".7"/>
    <body name="tool" pos=".2 0 0">
      <inertial mass=".3" pos=".01 .02 .03" fullinertia=".003 .004 .005 .0005 0 .0002"/>
      <site name="tip" pos=".1 .2 .3" euler="0 40 0"/>
</body></body></body></worldbody>
<tendon><fixed stiffness="40" damping="1" springlength=".05">
  <joint joint="shoulder" coef=".5"/><joint joint="slide" coef="-2"/></fixed></tendon>
<actuator><general joint="slide" gainprm="3" dyntype="filterexact" dynprm=".03"/>
  <general joint="shoulder" gainprm="4" biastype="affine" biasprm="0 -8 -.2"/></actuator>
</mujoco>"""


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[::2])
@pytest.mark.parametrize("flipped", [False, True])
def test_a_mechanism_moves_as_in_mujoco_however_it_is_declared(order, flipped):
    model = mujoco.MjModel.from_xml_string(MECHANISM)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    scene = lt.Scene(up="y", rigid_options=lt.options.RigidOptions(integrator="Euler"))

    def at(name):
        return {"position": data.body(name).xpos, "euler": (10, 20, 30), "collides_with": ()}

    inertia = (0.003, 0.004, 0.005, 0.0005, 0, 0.0002)
    tool = scene.sphere(
        "tool", 0.1, mass=0.3, inertia=inertia, com=(0.01, 0.02, 0.03), **at("tool")
    )
    ram = scene.cylinder("ram", 0.04, 0.2, mass=0.7, **at("ram"))
    arm = scene.capsule("arm", 0.05, 0.6, mass=2, **at("arm"))
    base = scene.box("base", (1, 1, 1), position=(0, -3, 1), euler=(50, 0, 9), mass=0)
    way = -1 if flipped else 1
    hinge = {"anchor": data.xanchor[0], "axis": way * data.xaxis[0], "damping": 0.1}
    calls = [
        lambda: scene.revolute("shoulder", *(base, arm)[::way], armature=0.02, **hinge),
        lambda: scene.prismatic("slide", *("arm", ram)[::way], axis=way * data.xaxis[1]),
        lambda: scene.fixed("mount", *(ram, tool)[::way]),
    ]
    for index in order:
        calls[index]()
    tip = scene.site("tip", tool, position=(0.1, 0.2, 0.3), euler=(0, 40, 0))
    terms = {"shoulder": 0.5, scene.get_joint("slide"): -2}
    scene.fixed_tendon("cable", terms, stiffness=40, damping=1, rest_length=0.05)
    scene.actuator("push", "slide", mode="effort", gear=3, activation_tau=0.03)
    scene.actuator("servo", "shoulder", gear=0.5, kp=8, kd=0.2)
    scene.build(n_envs=2)
    data.ctrl = 0.5, -1
    scene.set_ctrl(data.ctrl)
    scene.step(40)
    mujoco.mj_step(model, data, 80)
    mujoco.mj_forward(model, data)
    assert abs(data.qpos).min() > 0.05
    assert np.allclose(scene.get_qpos(), data.qpos, atol=1e-4)
    assert np.allclose(tip.get_pos([1]), data.site_xpos, atol=1e-4)
    quat = np.zeros(4)
    mujoco.mju_mat2Quat(quat, data.site_xmat[0])
    assert abs(tip.get_quat()[0] @ quat) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("up", ["y", "z"])
def test_shapes_and_morphs_stand_along_the_up_axis(up):
    scene, axis = lt.Scene(up=up), np.eye(3)["xyz".index(up)]
    scene.plane(position=-axis)

    def above(x):
        return (x, 0, 0) - 0.5 * axis

    heights = {
        scene.box("box", (0.2, 0.4, 0.6), position=above(0)): {"y": 0.2, "z": 0.3}[up],
        scene.sphere("ball", 0.1, position=above(1)): 0.1,
        scene.cylinder("drum", 0.3, 0.2, position=above(2)): 0.1,
        scene.capsule("pill", 0.2, 0.5, position=above(3), com=-0.2 * axis): 0.25,
        scene.add_entity(lt.morphs.Box(size=(0.5, 0.7, 0.3), pos=above(4))): 0.15,
    }
    robot = scene.add_entity(lt.morphs.MJCF(file=FRANKA, pos=(9, 0, 0)))
    scene.build()
    assert robot.get_link("link1").get_pos() == pytest.approx((9, 0, 0) + 0.333 * axis, abs=1e-6)
    scene.step(100)
    for body, height in heights.items():
        assert body.get_pos() @ axis == pytest.approx(height - 1, abs=1e-3)


@pytest.mark.parametrize(("up", "across"), [("y", 2), ("z", 1)])
def test_the_rows_and_columns_of_a_heightfield(up, across):
    scene, axes = lt.Scene(up=up), np.eye(3)
    upwards, centre = axes["xyz".index(up)], np.array([1.0, 2.0, 3.0])
    steps = np.array([[-1, 0, 1], [2, 3, 4]])
    heights = steps.repeat(2, axis=0).repeat(2, axis=1)
    scene.heightfield("land", heights, size=(5, 3), height_scale=0.1, position=centre)
    balls = {}
    for (row, column), step in np.ndenumerate(steps):
        rest = centre + 2 * (column - 1) * axes[0] + (2 * row - 1) * axes[across]
        rest += (0.1 * step + 0.05) * upwards
        balls[scene.sphere(f"ball {step}", 0.05, position=rest + 0.03 * upwards)] = rest
    scene.build()
    scene.step(50)
    for ball, rest in balls.items():
        assert ball.get_pos() == pytest.approx(rest, abs=1e-3)


def test_a_free_mechanism_keeps_its_momentum():
    scene = lt.Scene(up="z", sim_options=WEIGHTLESS)
    light, heavy = scene.sphere("light", 0.1), scene.sphere("heavy", 0.1, mass=3)
    scene.prismatic("ram", heavy, light, limits=(-1, 0.4))
    scene.actuator("push", "ram", mode="effort")
    scene.build()
    scene.set_ctrl([2])
    scene.step(100)
    assert coordinate(scene, "ram") == pytest.approx(0.4, abs=1e-3)
    assert [light.get_pos()[0], heavy.get_pos()[0]] == pytest.approx([0.3, -0.1], abs=1e-3)
    assert list(scene._internals.named("joint")) == ["ram"]


def touching(scene):
    model = compile_model(scene._description.spec)
    pairs = zip(model.pair.geom_a, model.pair.geom_b, strict=True)
    return {"-".join(sorted(model.geom.name[row] for row in pair)) for pair in pairs}


def test_either_side_can_veto_a_contact():
    scene = lt.Scene(up="z")
    scene.add_entity(lt.morphs.Plane())
    scene.sphere("a", 1, contact_group="red", collides_with=["default", "blue"])
    scene.sphere("b", 1, contact_group="red")
    scene.sphere("c", 1, contact_group="blue", collides_with="red")
    scene.sphere("d", 1, contact_group="blue", collides_with="blue")
    assert touching(scene) == {"a-plane", "b-plane", "a-c", "b-c"}
    scene.sphere("e", 1, collides_with=["rde"])
    with pytest.raises(lt.ModelError, match=r"sphere 'e'.*'rde'.*'red'"):
        scene.build()


def test_jointed_bodies_do_not_collide_even_with_a_static_parent():
    scene = lt.Scene(up="z")
    for name, mass in (("a", 0), ("b", 1), ("c", 1), ("d", 1)):
        scene.sphere(name, 1, mass=mass)
    for parent, child in ("ab", "bc", "cd", "da"):
        scene.revolute(parent + child, parent, child)
    assert touching(scene) == {"a-c", "b-d"}
