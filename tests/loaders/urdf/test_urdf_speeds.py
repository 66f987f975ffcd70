"""A joint's `velocity`: enforced on request, and otherwise a warning."""

import warnings

import numpy as np
import pytest

import lavender_taichi as lt

ARM = """<robot name="arm"><link name="base"/>
<link name="arm"><inertial><origin xyz=".2 0 0"/><mass value="1"/>
  <inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="swing" type="revolute"><parent link="base"/><child link="arm"/><axis xyz="0 0 1"/>
  <limit lower="-3" upper="3" effort="100" velocity="1"/></joint></robot>"""


def arm_scene(tmp_path, solver="auto", **keys):
    (tmp_path / "arm.urdf").write_text(ARM)
    scene = lt.Scene(up="z", rigid_options=lt.options.RigidOptions(solver=solver))
    arm = scene.add_entity(lt.morphs.URDF(file=tmp_path / "arm.urdf", **keys))
    scene.build(n_envs=2)
    return scene, arm


@pytest.mark.filterwarnings("error::lavender_taichi.ModelWarning")
@pytest.mark.parametrize("solver", ["pgs", "newton"])
def test_a_limited_servo_travels_at_its_limit_and_arrives(tmp_path, solver):
    scene, arm = arm_scene(tmp_path, solver, velocity_limits=True)
    arm.control_dofs_position([[1.0], [-0.5]])
    speeds = []
    for _ in range(160):
        scene.step()
        speeds.append(arm.get_dofs_velocity()[:, 0])
    assert np.abs(speeds).max() < 1.005
    assert speeds[20] == pytest.approx([1, -1], abs=5e-3)
    assert arm.get_dofs_position()[:, 0] == pytest.approx([1, -0.5], abs=1e-3)


def test_an_unlimited_servo_warns_once_and_only_when_it_is_too_fast(tmp_path):
    scene, arm = arm_scene(tmp_path)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for speed, count in ((1.0, 0), (-5.0, 1), (9.0, 1)):
            arm.control_dofs_velocity([[0.0], [speed]])
            scene.step(20)
            assert arm.get_dofs_velocity()[1, 0] == pytest.approx(speed, rel=0.02)
            assert len(caught) == count
    assert "'swing'" in str(caught[0].message)
    assert "velocity_limits=True" in str(caught[0].message)
