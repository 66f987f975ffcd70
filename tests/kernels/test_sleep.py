"""Sleeping, against MuJoCo's."""

import mujoco
import numpy as np
import pytest

import lavender_taichi as lt

SLEEP = '<option><flag sleep="enable"/></option>'
FLOOR = '<geom type="plane" size="1 1 .1"/>'


def box(name, pos, more=""):
    return (
        f'<body name="{name}" pos="{pos}" {more}><freejoint/>'
        '<geom type="box" size=".05 .05 .05"/></body>'
    )


def both(path, n_envs=2, **rigid):
    scene = lt.Scene.from_file(path, rigid_options=lt.options.RigidOptions(**rigid))
    scene.build(n_envs=n_envs)
    model = mujoco.MjModel.from_xml_path(str(path))
    return scene, model, mujoco.MjData(model)


def frozen(scene):
    return (scene.get_qvel().reshape(scene.n_envs, -1, 6) == 0).all(axis=2).tolist()


@pytest.fixture
def table(model_file):
    """A stack, a lone box, and one that may not sleep."""
    boxes = box("low", "0 0 .05") + box("high", "0 0 .15") + box("lone", "1 0 .05")
    restless = box("restless", "2 0 .05", 'sleep="never"')
    return model_file(f"{SLEEP}<worldbody>{FLOOR}{boxes}{restless}</worldbody>")


@pytest.mark.parametrize("solver", ["newton", "pgs"])
def test_bodies_fall_asleep_when_mujocos_do_and_keep_no_contacts(table, solver):
    scene, model, data = both(table, solver=solver)
    ours, theirs = np.zeros(4), np.zeros(4)
    for _ in range(300):
        scene.step()
        mujoco.mj_step(model, data)
        ours += frozen(scene)[0]
        theirs += data.tree_asleep >= 0
    assert theirs[:3].min() > 100
    assert ours[:3] == pytest.approx(theirs[:3], abs=3)
    assert scene.get_solver_report()["contacts"].tolist() == [data.ncon] * 2 == [4, 4]
    before = scene.get_qpos()[:, :21]
    scene.step(50)
    assert (scene.get_qpos()[:, :21] == before).all()
    assert before[0] == pytest.approx(data.qpos[:21], abs=2e-5)


def test_a_blow_wakes_a_stack_as_in_mujoco_and_only_in_its_environment(table):
    scene, model, data = both(table)
    scene.step(300)
    mujoco.mj_step(model, data, 300)
    data.qpos[14:17], data.qvel[12] = (0.15, 0, 0.15), -2
    qpos, qvel = scene.get_qpos(), scene.get_qvel()
    qpos[0, 14:17], qvel[0, 12] = (0.15, 0, 0.15), -2
    scene.set_qpos(qpos)
    scene.set_qvel(qvel)
    scene.step(5)
    assert [row[:3] for row in frozen(scene)] == [[True, True, False], [True, True, True]]
    scene.step(35)
    mujoco.mj_step(model, data, 40)
    assert data.qvel[6] < -0.3
    assert scene.get_qvel()[0, 6:9] == pytest.approx(data.qvel[6:9], abs=0.05)
    assert frozen(scene)[1][:3] == [True] * 3


@pytest.mark.parametrize(
    "disturb",
    [
        lambda scene: scene.get_link("low").set_present(False),
        lambda scene: scene.set_qpos(scene.get_qpos() - 5 * np.eye(28)[0]),
    ],
    ids=["its support is absent", "its support is moved"],
)
def test_nothing_is_left_asleep_in_the_air(table, disturb):
    scene, *_ = both(table)
    scene.step(300)
    disturb(scene)
    scene.step(300)
    assert scene.get_qpos()[:, 9] == pytest.approx(0.05, abs=1e-3)


def test_init_hangs_a_body_in_the_air_until_it_is_touched(model_file):
    bodies = box("hung", "0 0 1", 'sleep="init"') + box("falling", "0 0 1.5")
    sensor = '<sensor><framelinacc objtype="body" objname="hung"/></sensor>'
    path = model_file(f"{SLEEP}<worldbody>{bodies}</worldbody>{sensor}")
    scene, model, data = both(path, solver="pgs")
    scene.set_qpos(scene.get_qpos())
    scene.step(100)
    assert scene.get_qpos()[:, 2].tolist() == [1, 1]
    assert scene.get_sensordata()[0] == pytest.approx([0, 0, 9.81])
    later = scene.snapshot()
    scene.step(100)
    mujoco.mj_step(model, data, 200)
    assert data.qpos[2] < 0.9
    assert scene.get_qpos()[0, [2, 9]] == pytest.approx(data.qpos[[2, 9]], abs=2e-3)
    first = scene.get_qpos()
    scene.restore(later)
    scene.step(100)
    assert (scene.get_qpos() == first).all()
    scene.reset()
    scene.step(10)
    assert scene.get_qpos()[:, 2].tolist() == [1, 1]


def test_init_means_nothing_without_the_flag(model_file):
    hung = box("hung", "0 0 1", 'sleep="init"')
    scene, model, data = both(model_file(f"<worldbody>{hung}</worldbody>"))
    scene.step(50)
    mujoco.mj_step(model, data, 50)
    assert scene.get_qpos()[0] == pytest.approx(data.qpos, abs=1e-5)


def test_what_is_actuated_or_welded_to_a_mocap_body_stays_awake(model_file):
    path = model_file(f"""{SLEEP}<worldbody><body name="hand" mocap="true" pos="0 0 1"/>
      {box("held", "0 0 1")}<body pos="1 0 0"><joint name="j"/><geom size=".1"/></body></worldbody>
      <equality><weld body1="hand" body2="held"/></equality>
      <actuator><motor joint="j"/></actuator>""")
    scene, *_ = both(path)
    scene.step(300)
    scene.set_ctrl([1])
    scene.get_link("hand").set_pos([0.5, 0, 1])
    scene.step(300)
    assert scene.get_qpos()[:, 0] == pytest.approx(0.5, abs=1e-3)
    assert (scene.get_qvel()[:, 6] > 1).all()


def test_it_is_an_option_elsewhere_and_not_under_rk4():
    def build(**rigid):
        scene = lt.Scene(up="z", rigid_options=lt.options.RigidOptions(enable_sleep=True, **rigid))
        scene.plane()
        ball = scene.sphere("ball", 0.1, position=(0, 0, 0.1))
        scene.build(n_envs=2)
        return scene, ball

    scene, ball = build()
    scene.step(50)
    assert scene.get_solver_report()["contacts"].tolist() == [0, 0]
    ball.set_external_force([[20, 0, 0], [0, 0, 0]])
    scene.step(10)
    assert (ball.get_pos()[:, 0] > 0).tolist() == [True, False]
    with pytest.raises(lt.ConfigError, match="RK4"):
        build(integrator="RK4")
