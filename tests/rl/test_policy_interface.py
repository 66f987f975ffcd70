"""What an ONNX file says of its use, unclipped actions, and the mirror."""

import json

import numpy as np
import pytest
from rl_helpers import TINY, VERSION_1, lavender, need, need_training, train_words
from toy_tasks import OneSided, Slider

import lavender_taichi as lt
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl import load_policy, train
from lavender_taichi.rl.interface import interface_of

ARM = """<mujoco><compiler angle="radian"/><worldbody>
<body><joint name="a" actuatorfrcrange="-9 9"/><geom size=".1" pos=".3 0 0"/>
<body pos=".6 0 0"><joint name="b"/><geom size=".1" pos=".3 0 0"/></body></body></worldbody>
<tendon><fixed name="both"><joint joint="a" coef="1"/><joint joint="b" coef="1"/></fixed></tendon>
<actuator><position name="elbow" joint="b" kp="7" kv="0.5" gear="-2" ctrlrange="-0.6 1"/>
<motor name="cable" tendon="both"/>
<position name="shoulder" joint="a" kp="30" kv="1" forcerange="-12 4"/></actuator></mujoco>"""


class Arm(lt.LavenderEnv):
    action_size, control_dt = 2, 0.02

    def act(self, action):
        shoulder, elbow = action.T
        self.sim.scene.set_ctrl(np.column_stack([0.2 + 0.7 * elbow, 0 * elbow, 0.5 * shoulder - 1]))

    def observe(self):
        return {"angles": self.sim.scene.get_qpos(), "age": self.steps}


@pytest.fixture
def arm(tmp_path):
    (tmp_path / "arm.xml").write_text(ARM)
    return lt.Scene.from_file(tmp_path / "arm.xml")


def metadata_of(file):
    need("onnx")
    import onnx

    return {each.key: json.loads(each.value) for each in onnx.load(file).metadata_props}


def test_an_actuator_names_its_joint(arm):
    names = [arm.get_actuator(name).joint_name for name in ("elbow", "cable", "shoulder")]
    assert names == ["b", None, "a"]


def test_the_stated_law_gives_mujocos_torques(arm):
    import mujoco

    stated = interface_of(BatchedEnv(Arm(arm, num_envs=4, history=2)))
    assert stated["observation_names"][1:4] == ["angles[1]", "age", "angles[0]@-1"]
    assert (stated["action_names"], stated["joint_names"]) == (["shoulder", "elbow"], ["a", "b"])
    offset, scale, kp, kd = (stated[key] for key in ("default_pose", "action_scale", "kp", "kd"))
    targets, torques = (
        np.where(np.isnan(bounds := np.array(stated[key], float)), [-np.inf, np.inf], bounds).T
        for key in ("target_range", "torque_range")
    )
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(ARM))
    for action, q, qd in np.random.default_rng(0).normal(size=(50, 3, 2)):
        data.qpos, data.qvel, data.ctrl = q, qd, [0.2 + 0.7 * action[1], 0, 0.5 * action[0] - 1]
        mujoco.mj_forward(model, data)
        torque = kp * ((offset + scale * action).clip(*targets) - q) - kd * qd
        assert torque.clip(*torques) == pytest.approx(data.qfrc_actuator, abs=1e-4)


def test_commands_to_joints_are_stated_with_the_gains_that_were_set(arm):
    class Commanded(Arm):
        def setup(self):
            self.sim.scene.entities[0].set_dofs_kp([11, 12])

        def act(self, action):
            self.sim.scene.entities[0].control_dofs_position(0.25 * action + [0.5, -1])

    stated = interface_of(BatchedEnv(Commanded(arm, num_envs=4)))
    found = [stated[key] for key in ("joint_names", "default_pose", "action_scale", "kp")]
    assert found == [["a", "b"], [0.5, -1], [0.25, 0.25], [11, 12]]


def test_a_joint_with_a_pd_and_no_actuator_is_stated():
    scene = lt.Scene(up="z")
    scene.prismatic("rail", None, scene.sphere("puck", 0.1), pd=lt.PD(30, 2, 20))
    stated = interface_of(BatchedEnv(Slider(scene=scene, num_envs=2)))
    found = [stated[key] for key in ("action_names", "action_scale", "kp", "kd", "torque_range")]
    assert found == [["rail"], [1], [30], [2], [[-20, 20]]]


def test_no_law_is_stated_for_actions_that_are_more_than_targets(arm):
    class Smoothed(Arm):
        def act(self, action):
            super().act(0.9 * action + 0.1 * self.previous_action)

        def policy_metadata(self):
            return {"blend": np.array([0.9, 0.1])}

    stated = interface_of(BatchedEnv(Smoothed(arm, num_envs=4)))
    assert "default_pose" not in stated
    assert (stated["action_names"], stated["blend"]) == (["action[0]", "action[1]"], [0.9, 0.1])


def test_the_parts_of_a_plain_list_are_named_after_their_attributes():
    class Listed(Slider):
        clip_actions = 100.0  # a released task may have its own use for the name

        def observe(self):
            yield from [self.offset, 2 * self.goal, self.action]

    stated = interface_of(BatchedEnv(Listed(num_envs=4)))
    assert stated["observation_names"] == ["offset", "part_1", "action"]


@pytest.mark.parametrize(
    ("edit", "wanted"),
    [
        (lambda parts: parts.pop(0), ["error", "tilt", "speeds"]),
        (lambda parts: parts.insert(1, -parts[0]), ["place", "part_1", "error", "tilt", "speeds"]),
        (lambda parts: parts.__setitem__(1, 2 * parts[1]), ["place", "error", "tilt", "speeds"]),
        (list.reverse, ["speeds", "tilt", "error", "place"]),
    ],
)
def test_names_follow_their_parts_when_a_subclass_edits_the_list(edit, wanted):
    from lavender_taichi.env.tasks.cart_pole import CartPoleBalance

    class Edited(CartPoleBalance):
        def observe(self):
            edit(parts := super().observe())
            return parts

    assert list(interface_of(BatchedEnv(Edited(num_envs=4)))["observation_parts"]) == wanted


def test_a_memory_needs_its_width(tmp_path):
    with pytest.raises(lt.ConfigError, match="recurrent: it is the width of the memory"):
        train("CartPoleBalance", tmp_path, recurrent=True)


def test_a_run_of_version_1_is_exported_with_names(tmp_path):
    need("onnx")
    load_policy(VERSION_1).export_onnx(tmp_path / "old.onnx")
    stated = metadata_of(tmp_path / "old.onnx")
    assert stated["observation_names"] == ["place", "error", "tilt", "speeds[0]", "speeds[1]"]
    assert (stated["control_dt"], stated["action_scale"]) == (1 / 60, [15])


def test_unclipped_actions_reach_the_task_and_the_graph(tmp_path):
    need_training()
    need("onnx", "onnxruntime")
    import onnxruntime

    sizes = {"total_steps": 6000, "num_envs": 32, "learning_rate": 0.05, "schedule": "linear"}
    assert lavender(*train_words("Greedy", tmp_path, options="{clip_actions: false}", **sizes)) == 0
    policy, observation = load_policy(tmp_path), np.float32([[1000, 0]])
    assert policy(observation).item() == pytest.approx(3, abs=0.7)
    policy.export_onnx(file := tmp_path / "policy.onnx")
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    assert session.run(None, {"observation": observation})[0] == pytest.approx(policy(observation))
    assert (metadata_of(file)["clip_actions"], metadata_of(file)["task"]) == (False, "Greedy")


def test_a_mirror_teaches_the_side_that_training_never_saw(tmp_path):
    need_training()
    sizes = {"total_steps": 4000, "num_envs": 32, "learning_rate": 0.01, "actor": [16]}
    answers = []
    for number, settings in enumerate(
        [{}, {"mirror_weight": 1}, {"mirror_weight": 1, "recurrent": 2}]
    ):
        policy = train(OneSided, tmp_path / str(number), **TINY | sizes | settings)
        answers.append(policy([[0.7, 0, 5], [0, 0.7, 5], [0, 0.3, 5]])[:, 0])
    assert answers[0] != pytest.approx([0.7, -0.7, -0.3], abs=0.15) == answers[1]
    assert answers[2] == pytest.approx([0.7, -0.7, -0.3], abs=0.2)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({}, "gives none"),
        ({"angels": (None, 1)}, "did you mean 'angles'"),
        ({"angles": ([0, 0], 1)}, "mirroring twice"),
        ({"action": ([1, 0], [1, -1])}, "mirroring twice"),
        ({"age": (None, [1, 1])}, "for 1 columns"),
    ],
)
def test_a_faulty_mirror_is_named(declared, message, arm):
    need_training()
    from lavender_taichi.rl.mirror import mirror_of

    task = Arm(arm, num_envs=2)
    task.mirror = lambda: declared
    with pytest.raises(lt.ConfigError, match=message):
        mirror_of(task, interface_of(BatchedEnv(task)), "cpu")
