"""Many steps in one call."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from busy_scene import busy_scene, stir
from numpy.testing import assert_array_equal

import lavender_taichi as lt

HOPPER = """
<worldbody><geom type="plane" size="1 1 1"/><body pos="0 0 .11"><freejoint/><geom size=".1"/>
  <body><joint name="a" axis="0 1 0"/><geom type="capsule" size=".03" fromto="0 0 0 .3 0 0"/></body>
</body></worldbody>
<actuator><motor joint="a"/><position joint="a" kp="3" timeconst=".02"/></actuator>
"""


@pytest.fixture
def make(model_file):
    def build(n_envs):
        options = lt.options.SimOptions(dt=0.01, substeps=3)
        scene = lt.Scene.from_file(model_file(HOPPER), sim_options=options)
        scene.build(n_envs=n_envs)
        return scene

    return build


@pytest.mark.parametrize("n_envs", [0, 1, 35])
def test_a_rollout_is_a_loop_of_steps(n_envs, make):
    batch, rng = (n_envs,) * (n_envs > 0), np.random.default_rng(0)
    rolled, stepped = make(n_envs), make(n_envs)
    rolled.entities[0].control_dofs_force([5.0], [6])
    for steps in (7, 20, 0, 3):
        controls = rng.normal(size=(*batch, steps, 2))
        states = rolled.rollout(controls)
        assert_array_equal(states.pop("status"), np.zeros(batch, int), strict=False)
        assert [s.shape for s in states.values()] == [(*batch, steps, n) for n in (8, 7, 1)]
        for step in range(steps):
            stepped.set_ctrl(controls[..., step, :])
            stepped.step()
            for name, values in states.items():
                assert_array_equal(values[..., step, :], getattr(stepped, f"get_{name}")())
    assert_array_equal(rolled.entities[0].get_links_pos(), stepped.entities[0].get_links_pos())


def test_a_broadcast_start_forgets_the_past(make):
    scene, controls = make(3), np.random.default_rng(1).normal(size=(10, 2))
    start = {"qpos": [0, 0, 0.1, 1, 0, 0, 0, 0.2], "qvel": np.ones(7), "act": [0.5]}
    first = scene.rollout(controls, **start)["qpos"]
    assert_array_equal(first, first[[0, 0, 0]])
    assert_array_equal(scene.rollout(controls, **start)["qpos"], first)


@pytest.mark.filterwarnings("ignore:environment 1 blew up")
def test_a_row_that_diverged_is_reported_and_then_starts_afresh(make):
    scene, controls = make(3), np.random.default_rng(2).normal(size=(10, 2))
    start = {"qpos": [0, 0, 0.1, 1, 0, 0, 0, 0.2], "qvel": np.ones(7), "act": [0.5]}
    wild = start | {"qvel": np.ones((3, 7)) * [[1], [1e14], [1]]}
    assert scene.rollout(controls, **wild)["status"].tolist() == [0, lt.Status.DIVERGED, 0]
    assert scene.rollout(controls)["status"].tolist() == [0, lt.Status.DIVERGED, 0]
    again, fresh = (each.rollout(controls, **start) for each in (scene, make(3)))
    for name, values in fresh.items():
        assert_array_equal(again[name], values)
    assert scene.get_time()[0] == pytest.approx(0.3)


def test_a_given_start_empties_a_delay_line():
    scene = lt.Scene(up="z")
    slide = scene.prismatic("slide", None, scene.sphere("ball", 0.1))
    scene.actuator("motor", slide, mode="effort", delay=0.03)
    scene.build()
    first, _, again = (scene.rollout([[u]] * 5, qpos=[0], qvel=[0])["qvel"] for u in (1, -9, 1))
    assert_array_equal(again, first)


def test_a_rollout_that_cannot_fit_says_so(make):
    scene = make(3)
    with pytest.raises(lt.ShapeError, match=r"1,000,000,000 steps would record 201\.2 GiB"):
        scene.rollout(np.broadcast_to(0.0, (10**9, 2)), qvel=np.ones(7))
    assert not scene.get_qvel().any()


@pytest.mark.parametrize(
    ("controls", "start"),
    [
        (np.zeros((2, 5, 2)), {}),
        (np.zeros((3, 5, 3)), {}),
        (np.zeros(2), {}),
        (np.full((5, 2), np.nan), {"qvel": np.ones(7)}),
        (np.zeros((5, 2)), {"qvel": np.ones(7), "act": [1, 2]}),
        (np.zeros((5, 2)), {"qvel": np.ones(7), "qpos": np.zeros(8)}),
    ],
)
def test_a_bad_rollout_changes_nothing(controls, start, make):
    scene = make(3)
    with pytest.raises(lt.ShapeError):
        scene.rollout(controls, **start)
    assert not scene.get_qvel().any()


ARM = """<robot name="arm"><link name="base"/>
<link name="upper">{0}</link><link name="lower">{0}</link>
<joint name="shoulder" type="continuous"><parent link="base"/><child link="upper"/>
<origin xyz="0 0 .06"/><axis xyz="0 0 1"/></joint>
<joint name="elbow" type="continuous"><parent link="upper"/><child link="lower"/>
<origin xyz=".3 0 0"/><axis xyz="0 1 0"/></joint></robot>""".format(
    '<inertial><origin xyz=".1 0 0"/><mass value="1"/>'
    '<inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial>'
    '<collision><origin xyz=".2 0 0"/><geometry><sphere radius=".05"/></geometry></collision>'
)


@pytest.fixture
def urdf_arm(tmp_path):
    (tmp_path / "arm.urdf").write_text(ARM)

    def build():
        scene = lt.Scene(up="z")
        scene.plane()
        scene.add_entity(lt.morphs.Sphere(radius=0.1, pos=(2, 0, 1)))
        arm = scene.add_entity(lt.morphs.URDF(file=tmp_path / "arm.urdf"))
        tip = scene.site("tip", body=arm.get_link("lower"), position=(0.2, 0, 0))
        imu = scene.imu("imu", arm.get_link("lower"), sensor=lt.SensorConfig(noise=0.01))
        scene.build(n_envs=3)
        return scene, arm, tip, imu

    return build


@pytest.mark.parametrize("command", ["position", "velocity", "force"])
def test_a_urdf_robot_is_driven_and_recorded_as_by_single_steps(urdf_arm, command):
    rows = np.random.default_rng(0).uniform(0.1, 1, (3, 20, 2))
    scene, arm, tip, imu = urdf_arm()
    records = {"links": arm.links[::-1], "sites": [tip], "sensors": [imu]}
    result = scene.rollout(rows, entity=arm, command=command, dofs_idx_local=[1, 0], **records)
    scene, arm, tip, imu = urdf_arm()
    for step in range(20):
        getattr(arm, f"control_dofs_{command}")(rows[:, step], [1, 0])
        scene.step()
        expected = {
            "qpos": scene.get_qpos(),
            "link_pos": arm.get_links_pos()[:, ::-1],
            "link_quat": arm.get_links_quat()[:, ::-1],
            "link_contact_force": arm.get_links_net_contact_force()[:, ::-1],
            "site_pos": tip.get_pos()[:, None],
            "site_quat": tip.get_quat()[:, None],
            **{f"imu/{name}": values for name, values in imu.read().items()},
        }
        for key, values in expected.items():
            assert_array_equal(result[key][:, step], values, key)
    assert (result["link_contact_force"][:, :, 0, 2].max(axis=1) > 1).all()


def test_a_rollout_refuses_what_it_cannot_drive_or_record(urdf_arm):
    (scene, arm, tip, _), (_, other, *_) = urdf_arm(), urdf_arm()
    before = scene.snapshot().to_bytes()
    for arguments, cause in (
        ({"command": "force"}, "give entity="),
        ({"entity": other}, "this scene"),
        ({"entity": arm, "command": "torque"}, "command must be"),
        ({"entity": arm, "links": [tip]}, "links must be"),
        ({"entity": arm, "dofs_idx_local": [0]}, "shape"),
    ):
        with pytest.raises(lt.LavenderError, match=cause):
            scene.rollout(np.ones((5, 2)), **arguments)
    assert scene.snapshot().to_bytes() == before


def test_the_example_swings_the_pole_up():
    example = Path(__file__).parents[2] / "examples/cartpole_swing_up.py"
    lines = subprocess.check_output([sys.executable, example], text=True).splitlines()
    leans = [float(line.split("pole")[1].split()[0]) for line in lines if "upright" in line]
    assert leans[0] > 90
    assert max(leans[-3:]) < 8


def test_a_rollout_of_some_environments_leaves_the_others_as_they_are():
    scene, whole = (stir(busy_scene(4)) for _ in range(2))
    controls = np.random.default_rng(0).uniform(-1, 1, (4, 5, 1))
    starts = scene.get_qpos()[::-1]
    others = scene.snapshot([0, 2]).to_bytes()
    wanted = whole.rollout(controls, qpos=starts)
    found = scene.rollout(controls[[3, 1]], qpos=starts[[3, 1]], envs_idx=[3, 1])
    assert {key: rows.tolist() for key, rows in found.items()} == {
        key: rows[[3, 1]].tolist() for key, rows in wanted.items()
    }
    assert scene.snapshot([0, 2]).to_bytes() == others
    assert scene.snapshot([3, 1]).to_bytes() == whole.snapshot([3, 1]).to_bytes()
    with pytest.raises(lt.ShapeError, match="envs_idx selects 2"):
        scene.rollout(controls, envs_idx=[3, 1])
