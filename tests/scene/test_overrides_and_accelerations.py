"""A morph's overrides, merged links, kept accelerations and bounds."""

import mujoco
import numpy as np
import pytest

import lavender_taichi as lt

INERTIAL = """<inertial><origin xyz=".1 0 .05"/><mass value="2"/>
<inertia ixx=".03" iyy=".02" izz=".04" ixy="0" ixz="0" iyz="0"/></inertial>"""
ARM = f"""<robot name="arm"><link name="base"/><link name="upper">{INERTIAL}</link>
<link name="plate">{INERTIAL}</link>
<link name="tool"><collision><geometry><box size=".1 .2 .3"/></geometry></collision></link>
<link name="lower">{INERTIAL}</link>
<joint name="a" type="continuous"><parent link="base"/><child link="upper"/>
<axis xyz="0 1 0"/></joint>
<joint name="b" type="fixed"><parent link="upper"/><child link="plate"/>
<origin xyz=".3 .1 0" rpy=".4 .2 1"/></joint>
<joint name="c" type="fixed"><parent link="plate"/><child link="tool"/>
<origin xyz="0 .2 .1" rpy="1 0 .3"/></joint>
<joint name="d" type="continuous"><parent link="tool"/><child link="lower"/>
<origin xyz=".2 0 0" rpy="0 .5 0"/></joint></robot>"""


@pytest.mark.filterwarnings("ignore::lavender_taichi.ModelWarning")
def test_merged_links_move_and_collide_as_before(tmp_path):
    (file := tmp_path / "arm.urdf").write_text(ARM)
    scene = lt.Scene()
    scene.add_entity(lt.morphs.Plane())
    keys = {"file": file, "density": 500, "default_armature": 0.25}
    whole, merged, partly = (
        scene.add_entity(lt.morphs.URDF(**keys, **more))
        for more in (
            {},
            {"merge_fixed_links": True},
            {"merge_fixed_links": True, "links_to_keep": ["tool"]},
        )
    )
    scene.build(n_envs=2)
    scene.set_qpos([0.3, -0.8] * 3)
    assert [link.name for link in merged.links] == ["base", "upper", "lower"]
    assert [link.name for link in partly.links] == ["base", "upper", "tool", "lower"]
    assert whole.get_link("tool").get_mass() == pytest.approx(500 * 0.1 * 0.2 * 0.3)
    assert whole.get_dofs_armature() == pytest.approx(0.25)
    for other in merged, partly:
        for getter in "get_mass_mat", "get_dofs_bias_force", "get_bounds":
            assert getattr(other, getter)() == pytest.approx(getattr(whole, getter)(), abs=1e-5)
    with pytest.raises(lt.ModelError, match="no link 'tol' to keep; did you mean 'tool'"):
        lt.Scene().add_entity(
            lt.morphs.URDF(file=file, merge_fixed_links=True, links_to_keep=["tol"])
        )


def test_masks_decide_what_falls_through():
    scene = lt.Scene()
    scene.add_entity(lt.morphs.Plane(contype=2, conaffinity=2))
    cases = {"contype": 2}, {}, {"contype": 2, "collision": False}
    balls = [
        scene.add_entity(lt.morphs.Sphere(radius=0.1, pos=(x, 0, 0.1), **keys))
        for x, keys in enumerate(cases)
    ]
    scene.build(n_envs=2)
    scene.step(30)
    assert [ball.get_pos()[0, 2] > 0 for ball in balls] == [True, False, False]
    with pytest.raises(lt.ConfigError, match="keep_accelerations=True"):
        balls[0].get_dofs_force()


def test_bounds_of_turned_shapes():
    scene, turn, root = lt.Scene(), {"euler": (0, 45, 0), "pos": (1, 2, 3)}, 0.5**0.5
    shapes = {
        lt.morphs.Box(size=(2, 4, 6), **turn): (4 * root, 2, 4 * root),
        lt.morphs.Sphere(radius=2, **turn): (2, 2, 2),
        lt.morphs.Capsule(radius=1, length=6, **turn): (1 + 2 * root, 1, 1 + 2 * root),
        lt.morphs.Cylinder(radius=1, height=6, **turn): (4 * root, 1, 4 * root),
    }
    entities = [scene.add_entity(morph) for morph in shapes]
    scene.build(n_envs=2)
    for entity, reach in zip(entities, shapes.values(), strict=True):
        expected = np.array([1, 2, 3]) + np.outer([-1, 1], reach)
        assert entity.get_bounds()[1] == pytest.approx(expected, abs=1e-5)


def test_accelerations_are_mujocos(model_file):
    file = model_file(
        """<worldbody><body><joint axis="0 1 0"/><geom size=".1" pos=".3 0 0" contype="0"/>
        <body pos=".5 0 0"><joint axis="0 0 1"/><geom size=".1" pos=".3 .1 .2" contype="0"/>
        <site name="elbow"/></body></body></worldbody>
        <sensor><framelinacc objtype="site" objname="elbow"/></sensor>"""
    )
    model = mujoco.MjModel.from_xml_path(str(file))
    data = mujoco.MjData(model)
    data.qpos, data.qvel = (0.3, 0.7), (2, -3)
    mujoco.mj_forward(model, data)
    scene = lt.Scene.from_file(file, rigid_options=lt.options.RigidOptions(keep_accelerations=True))
    scene.build(n_envs=2)
    scene.set_qpos(data.qpos)
    scene.set_qvel(data.qvel)
    scene.step()
    (arm,) = scene.entities
    assert arm.get_dofs_acceleration()[1] == pytest.approx(data.qacc, rel=1e-4)
    assert arm.get_dofs_force()[1] == pytest.approx(data.qfrc_smooth, rel=1e-4)
    assert arm.get_links_acc()[1, 1] == pytest.approx(data.sensordata + model.opt.gravity, abs=1e-3)
    assert arm.get_dofs_invweight()[1] == pytest.approx(model.dof_invweight0, rel=1e-4)
