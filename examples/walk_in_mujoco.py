"""Walk a humanoid in plain MuJoCo, with a policy of `HumanoidCommand` that its ONNX file explains.

    python examples/walk_in_mujoco.py policy.onnx scene.xml

The scene is the robot's own file with a floor, or what `scene.to_mjcf()` wrote of the task.
"""

import argparse
import json

import mujoco
import numpy as np
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[np.float64]

COMMANDS, COMMAND_SECONDS, SETTLING, SMOOTHING = 3, 3.0, 1.0, 0.25  # as the task is judged


class Walker:
    def __init__(self, policy: str, scene: str) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(policy, options)
        texts = self.session.get_modelmeta().custom_metadata_map
        self.meta = meta = {key: json.loads(text) for key, text in texts.items()}
        if "stride" not in meta or "heights" in meta["observation_parts"]:
            raise SystemExit(f"{policy} is not of a VelocityTask that walks without a height scan")
        self.model = model = mujoco.MjModel.from_xml_path(scene)
        self.data = mujoco.MjData(model)
        self.substeps = int(np.ceil(meta["control_dt"] / model.opt.timestep - 1e-9))
        model.opt.timestep = meta["control_dt"] / self.substeps
        self.root = self.data.joint(model.body(meta["base"]).jntadr[0])
        joints = [model.joint(name) for name in meta["joint_names"]]
        self.coordinates = [joint.qposadr[0] for joint in joints]
        self.dofs = [joint.dofadr[0] for joint in joints]
        self.motors = {model.joint(model.actuator_trnid[i, 0]).name: i for i in range(model.nu)}
        self.driven = [self.motors[name] for name in meta["joint_names"]]
        for servo in zip(self.driven, meta["kp"], meta["kd"], meta["torque_range"], strict=True):
            self.make_servo(*servo)
        for name, held in meta["held_joints"].items():
            if name in self.motors:  # in the task's own scene, a spring holds it already
                self.make_servo(self.motors[name], held["kp"], held["kd"], None)

    def make_servo(self, row: int, kp: float, kd: float, torques: list[float] | None) -> None:
        """Whatever the motor was, its control is now an angle."""
        motor = self.model.actuator(row)
        motor.gear[0], motor.gainprm[0], motor.biasprm[:3] = 1, kp, (0, -kp, -kd)
        motor.biastype, motor.ctrllimited = mujoco.mjtBias.mjBIAS_AFFINE, False
        if torques:
            motor.forcelimited, motor.forcerange = True, torques

    def reset(self) -> None:
        meta, data = self.meta, self.data
        mujoco.mj_resetData(self.model, data)
        self.root.qpos = 0, 0, meta["base_height"], 1, 0, 0, 0
        data.qpos[self.coordinates] = meta["default_pose"]
        for name, held in meta["held_joints"].items():
            data.joint(name).qpos = held["angle"]
            if name in self.motors:
                data.ctrl[self.motors[name]] = held["angle"]
        self.action = np.zeros(len(self.driven))
        self.frames: list[Array] = []

    def sense(self) -> dict[str, Array]:
        axes, meta = np.empty(9), self.meta
        mujoco.mju_quat2Mat(axes, self.root.qpos[3:])
        phase = 2 * np.pi * self.data.time / meta["stride"]
        return {
            "linear_velocity": self.root.qvel[:3] @ axes.reshape(3, 3),
            "angular_velocity": self.root.qvel[3:].copy(),
            "up": axes[6:],
            "joint_offset": self.data.qpos[self.coordinates] - meta["default_pose"],
            "joint_velocity": self.data.qvel[self.dofs],
            "action": self.action,
            "clock": np.array([np.sin(phase), np.cos(phase)]),
        }

    def observe(self, command: Array) -> Array:
        parts, history = self.sense() | {"command": command}, self.meta["history"]
        frame = np.concatenate([parts[name] for name in self.meta["observation_parts"]])
        self.frames = [frame, *(self.frames or [frame] * history)][:history]
        return np.concatenate(self.frames)

    def step(self, observation: Array) -> None:
        meta, given = self.meta, {"observation": observation[None].astype(np.float32)}
        self.action = self.session.run(None, given)[0][0]
        self.data.ctrl[self.driven] = meta["default_pose"] + self.action * meta["action_scale"]
        mujoco.mj_step(self.model, self.data, self.substeps)


def sizes(velocity: Array) -> Array:
    return np.array([np.hypot(*velocity[:2]), abs(velocity[2])])


def walk(walker: Walker, rng: np.random.Generator) -> list[Array]:
    """The mean errors of speed and of turning under each command, until it falls."""
    meta, smoothed, errors = walker.meta, np.zeros(3), list[Array]()
    dt = meta["control_dt"]
    walker.reset()
    for _ in range(COMMANDS):
        command, misses = rng.uniform(*meta["command_range"]), []
        command *= max(2.5 / max(sizes(command) / meta["tolerance"]), 1)  # so that standing fails
        for _ in range(round(COMMAND_SECONDS / dt)):
            walker.step(walker.observe(command))
            now = walker.sense()
            if now["up"][2] < 0.7 or walker.root.qpos[2] < 0.7 * meta["base_height"]:
                return errors
            velocity = np.array([*now["linear_velocity"][:2], now["angular_velocity"][2]])
            smoothed += dt / SMOOTHING * (velocity - smoothed)
            misses.append(sizes(smoothed - command))
        errors.append(np.mean(misses[round(SETTLING / dt) :], axis=0))
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("policy")
    parser.add_argument("scene")
    parser.add_argument("--episodes", type=int, default=100)
    arguments = parser.parse_args()
    walker, rng = Walker(arguments.policy, arguments.scene), np.random.default_rng(0)
    episodes = [walk(walker, rng) for _ in range(arguments.episodes)]
    whole = [np.array(errors) for errors in episodes if len(errors) == COMMANDS]
    followed = sum((errors <= walker.meta["tolerance"]).all() for errors in whole)
    print(f"{len(episodes)} episodes: {followed} successes, {len(episodes) - len(whole)} falls")
    if whole:
        speed, turn = np.mean(whole, axis=(0, 1))
        print(f"mean error while up: {speed:.3f} m/s and {turn:.3f} rad/s")


if __name__ == "__main__":
    main()
