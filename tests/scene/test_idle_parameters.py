"""A parameter that cannot act warns once, and names the call that can."""

import pytest

import lavender_taichi as lt

pytestmark = pytest.mark.filterwarnings("error")
ARM = """
<worldbody><body><joint name="a"/><geom size=".1"/>
  <body pos="0 0 1"><joint name="b"/><geom size=".1"/></body></body></worldbody>
<actuator><position name="A" joint="a" kp="50" kv="2"/><position name="B" joint="b"/></actuator>
"""
DRIVES = {
    "ctrl": lambda scene: scene.set_ctrl([1, 1]),
    "command": lambda scene: scene.entities[0].control_dofs_position([1, 1]),
}
# The setter, the route under which it acts, and the advice under the other.
SETTERS = [
    (lambda s: s.entities[0].set_dofs_kp([5, 5]), "command", "actuator's set_kp"),
    (lambda s: s.entities[0].set_dofs_kv([5], [0]), "command", "actuator's set_kv"),
    (lambda s: s.entities[0].set_dofs_force_range([-1] * 2, [1] * 2), "command", "set_strength"),
    (lambda s: s.get_joint("a").set_kp(5), "command", "actuator's set_kp"),
    (lambda s: s.get_actuator("A").set_kp(5), "ctrl", "call set_dofs_kp"),
    (lambda s: s.get_actuator("A").set_strength(0.1), "ctrl", "set_dofs_force_range"),
    (lambda s: s.get_actuator("A").set_delay(0.01), "ctrl", "set_delay.*with set_ctrl"),
]


@pytest.fixture
def scene(model_file):
    options = lt.options.RigidOptions(max_delay=0.02)
    scene = lt.Scene.from_file(model_file(ARM), rigid_options=options)
    scene.build(n_envs=2)
    return scene


@pytest.mark.parametrize(("setter", "route", "advice"), SETTERS)
def test_it_is_silent_where_it_acts_and_warns_once_where_not(setter, route, advice, scene):
    (other,) = DRIVES.keys() - {route}
    setter(scene)
    DRIVES[route](scene)
    scene.step()
    DRIVES[other](scene)
    with pytest.warns(lt.ModelWarning, match=f"(?=.*no effect on '[aA]').*{advice}") as caught:
        scene.step()
    assert [each.filename for each in caught] == [__file__]
    setter(scene)
    DRIVES[other](scene)
    scene.step()


def test_each_environment_and_dof_is_judged_by_what_drives_it(scene):
    arm = scene.entities[0]
    arm.set_dofs_kp([5, 5], envs_idx=[0])
    scene.get_actuator("A").set_strength(2, envs_idx=[1])
    arm.control_dofs_position([1], [0], envs_idx=[0])
    scene.step()
    scene.get_actuator("B").set_ctrl(1)
    with pytest.warns(lt.ModelWarning, match="set_dofs_kp.* on 'b'"):
        scene.step()


def test_a_rollout_counts_as_set_ctrl(scene):
    scene.entities[0].set_dofs_kp([5, 5])
    with pytest.raises(lt.ModelWarning, match="set_dofs_kp"):
        scene.rollout([[1, 1]])
