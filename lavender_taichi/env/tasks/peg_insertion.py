"""An arm that feels its way into a hole with a peg."""

import numpy as np

from lavender_taichi.builder import SensorConfig
from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.arm_parts import GRAPHITE, ORANGE, STEEL, length, nearness
from lavender_taichi.env.tasks.scara import REACH, Scara, scara_scene
from lavender_taichi.scene import Scene

RIM, DEPTH, SEATED_STEPS = 0.06, 0.04, 15  # the hole's rim is this far above the ground
MOST_FORCE = 20.0

_RADIUS, _LENGTH, _MASS = 0.012, 0.1, 0.1  # of the peg
_HOLE, _SOCKET, _FLOOR = 0.025, 0.14, 0.01  # two widths, and the height of the hole's bottom
_MOST_ERROR = 0.007  # of the hole's estimated place, along x and along y
_WEIGHT = np.array([0, 0, 9.81 * _MASS], np.float32)
_TOP_SPEED = 0.08
_LOWEST, _HIGHEST = (0.22, -0.2, 0.005, 0), (0.54, 0.2, 0.14, 0)


class PegInsertion(LavenderEnv):
    """It succeeds if after 4 s the peg has been 4 cm deep in the hole for the last 0.25 s.

    It fails as soon as the force on the peg exceeds 20 N.
    """

    takes_tensors = True
    horizon = 240
    max_substep = 1 / 240
    action_size = 3
    view = (0.8, -0.55, 0.58), (0.3, 0.0, 0.2)

    def build_scene(self) -> Scene:
        scene, flange = scara_scene("peg", tool_length=_LENGTH - _RADIUS)
        peg = scene.capsule(
            "peg", _RADIUS, _LENGTH, position=(REACH, 0, _LENGTH / 2), mass=_MASS, color=ORANGE,
            friction=0.2, collides_with=["socket"],
        )  # fmt: skip
        scene.fixed("peg mount", flange, peg)
        cell = scene.site("load cell", peg, position=(0, 0, _LENGTH / 2 - _RADIUS))
        noise = {"force": 0.05, "torque": 0.002}
        scene.force_torque("load", cell, sensor=SensorConfig(noise=noise, cutoff_hz=20))
        socket = scene.box(
            "socket", (_SOCKET + 0.02, _SOCKET + 0.02, _FLOOR), position=(0, 0, _FLOOR / 2),
            mass=0, color=GRAPHITE, contact_group="socket",
        )  # fmt: skip
        thick, offset, height = (_SOCKET - _HOLE) / 2, (_SOCKET + _HOLE) / 4, RIM - _FLOOR
        for number, (x, y) in enumerate([(1, 0), (0, 1), (-1, 0), (0, -1)]):
            wall = scene.box(
                f"wall {number}", (thick if x else _SOCKET, thick if y else _SOCKET, height),
                position=(x * offset, y * offset, RIM - height / 2), color=STEEL,
                contact_group="socket",
            )  # fmt: skip
            scene.fixed(f"wall mount {number}", socket, wall)
        return scene

    def setup(self) -> None:
        self.hole, self.estimate = self.remember("hole", 2), self.remember("estimate", 2)
        self.seated = self.remember("seated", dtype=np.int32)
        self.arm = Scara(self, _LOWEST, _HIGHEST, _MASS)
        self._socket, self._load = (
            self.sim.scene.get_link("socket"),
            self.sim.scene.get_sensor("load"),
        )

    def start(self, envs: Envs, random: Random) -> None:
        hole = self.hole[envs] = random.uniform([0.32, -0.1], [0.44, 0.1])
        self.estimate[envs] = hole + random.uniform(-_MOST_ERROR, _MOST_ERROR, 2)
        self._socket.set_pos(self.column_stack([hole, _FLOOR / 2]), envs)
        hand = random.uniform([-0.03, -0.03, RIM + 0.02, 0], [0.03, 0.03, RIM + 0.04, 0])
        hand[:, :2] += self.estimate[envs]
        self.arm.place(envs, hand)

    def act(self, action: Array) -> None:
        self.arm.move(self.column_stack([_TOP_SPEED * action, 0.0]))

    def policy_metadata(self) -> dict[str, list[str]]:
        return {"action_names": ["x_speed", "y_speed", "z_speed"]}

    def measure(self) -> None:
        self.arm.measure(self.sim.scene.get_qpos(), self.sim.scene.get_qvel())
        load = self._load.read()
        # What the socket does to the peg, whose weight is taken off. The wrist holds world axes.
        self.force, self.torque = self.constant(_WEIGHT) - load["force"], -load["torque"]
        self.to_hole, self.depth = self.hole - self.arm.pose[:, :2], RIM - self.arm.pose[:, 2]
        self.over_hole = length(self.to_hole) < _HOLE / 2

    def update(self) -> None:
        self.seated[:] = (self.seated + 1) * (self.over_hole & (self.depth > DEPTH))

    def observe(self) -> list[Array]:
        return Named(
            to_estimate=self.estimate - self.arm.pose[:, :2],
            depth=self.depth,
            tool_velocity=self.arm.velocity[:, :3],
            target_lead=self.arm.lead[:, :3],
            force=self.force,
            torque=self.torque,
        )

    def observe_privileged(self) -> list[Array]:
        return [self.to_hole]

    def reward_terms(self) -> dict[str, Array]:
        xp = self.xp
        to_go = length(self.to_hole) + xp.abs(DEPTH + 0.005 - self.depth)
        return {
            "approach": nearness(to_go, 0.1),
            "centred": 0.5 * nearness(length(self.to_hole), 0.01),
            "depth": self.over_hole * xp.clip(self.depth / DEPTH, 0, 1),
            "seated": 0.5 * (self.seated > 0),
            "force": -0.5 * xp.clip((length(self.force) / MOST_FORCE) ** 2, None, 1),
        }

    def success(self) -> Array:
        return (self.steps >= self.horizon) & (self.seated >= SEATED_STEPS)

    def failure(self) -> Array:
        return length(self.force) > MOST_FORCE
