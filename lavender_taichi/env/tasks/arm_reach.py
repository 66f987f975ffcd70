"""A jointed arm that brings its hand to a point."""

import numpy as np

from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.arm_parts import (
    GRAPHITE,
    GREEN,
    LAVENDER,
    ORANGE,
    UNFELT,
    WHITE,
    GoalMarker,
    length,
    nearness,
    turned,
)
from lavender_taichi.scene import Scene

TOLERANCE, HOLD_STEPS = 0.02, 30

# The turret, shoulder, elbow and wrist. At zero the arm points straight up.
_LOWEST, _HIGHEST = np.array([[-2.0, -0.8, 0.1, -0.6], [2.0, 1.5, 2.4, 1.4]], np.float32)
_TOP_SPEED = 2.0  # rad/s
_MOST_LEAD = 0.2  # of a target over its joint, so that it does not run away from a blocked arm
_SHOULDER_HEIGHT = 0.22
# Each joint and the link that it turns, with the link's radius, length and mass.
_LIMBS = (
    ("shoulder", "upper arm", 0.036, 0.34, 1.5),
    ("elbow", "forearm", 0.029, 0.3, 0.9),
    ("wrist", "tool", 0.018, 0.12, 0.3),
)


class ArmReach(LavenderEnv):
    """It succeeds if after 2.5 s the hand has been within 2 cm of the goal for the last 0.5 s."""

    takes_tensors = True
    horizon = 150
    max_substep = 1 / 120
    view = (0.65, -1.3, 0.8), (0.2, 0.0, 0.3)

    def build_scene(self) -> Scene:
        scene = Scene("arm", up="z")
        scene.plane(contact_group="ground")
        scene.sphere("goal", 0.03, mass=0, color=GREEN, **UNFELT)
        base = scene.cylinder(
            "base", 0.1, 0.08, position=(0, 0, 0.04), mass=0, color=GRAPHITE, **UNFELT
        )
        parent = scene.cylinder(
            "turret", 0.06, 0.13, position=(0, 0, 0.145), mass=2, color=WHITE, **UNFELT
        )
        joints, height = [scene.revolute("turn", base, parent, armature=0.05)], _SHOULDER_HEIGHT
        for joint, name, radius, span, mass in _LIMBS:
            anchor, height = (0, 0, height), height + span
            limb = scene.capsule(
                name, radius, span, position=(0, 0, height - span / 2), mass=mass,
                color=LAVENDER, collides_with=["ground"],
            )  # fmt: skip
            motor = scene.cylinder(
                f"{joint} motor", 1.5 * radius, 3.6 * radius, position=anchor, euler=(90, 0, 0),
                mass=0.2, color=GRAPHITE, **UNFELT,
            )  # fmt: skip
            scene.fixed(f"{joint} mount", parent, motor)
            joints += [
                scene.revolute(joint, parent, limb, anchor=anchor, axis=(0, 1, 0), armature=0.05)
            ]
            parent = limb
        hand = scene.sphere(
            "hand", 0.022, position=(0, 0, height), mass=0.1, color=ORANGE, collides_with=["ground"]
        )
        scene.fixed("hand mount", parent, hand)
        for each, kp, torque in zip(joints, (900, 1200, 600, 200), (80, 80, 40, 15), strict=True):
            scene.actuator(
                f"{each.name} servo", each, kp=kp, kd=kp / 25, force_range=(-torque, torque)
            )
        return scene

    def setup(self) -> None:
        self.goal, self.targets = self.remember("goal", 3), self.remember("targets", 4)
        self.held = self.remember("held", dtype=np.int32)
        self._marker, self._hand = GoalMarker(self, self.goal), self.sim.scene.get_link("hand")

    def start(self, envs: Envs, random: Random) -> None:
        bearing, radius, height = random.uniform([-1.2, 0.3, 0.1], [1.2, 0.6, 0.55]).T
        self.goal[envs] = turned(self.column_stack([radius, 0 * radius, height]), bearing)
        self.targets[envs] = random.uniform([-1.0, -0.3, 0.8, 0.0], [1.0, 0.6, 1.7, 0.8])
        self.sim.scene.set_qpos(self.targets[envs], envs)
        self._marker.follow()

    def act(self, action: Array) -> None:
        xp = self.xp
        lead = self.targets - self.angles + _TOP_SPEED * self.control_dt * action
        wanted = self.angles + xp.clip(lead, -_MOST_LEAD, _MOST_LEAD)
        self.targets[:] = xp.clip(wanted, self.constant(_LOWEST), self.constant(_HIGHEST))
        self.sim.scene.set_ctrl(self.targets)
        self._marker.follow()

    def measure(self) -> None:
        self.angles, self.speeds = self.sim.scene.get_qpos(), self.sim.scene.get_qvel()
        self.to_goal = self.goal - self._hand.get_pos()
        self.distance = length(self.to_goal)

    def update(self) -> None:
        self.held[:] = (self.held + 1) * (self.distance < TOLERANCE)

    def observe(self) -> list[Array]:
        ahead = turned(self.to_goal, -self.angles[:, 0])
        return Named(
            joint_position=self.angles,
            joint_velocity=self.speeds,
            target_lead=self.targets - self.angles,
            to_goal=ahead,
            to_goal_nearby=self.xp.tanh(ahead / 0.05),
        )

    def reward_terms(self) -> dict[str, Array]:
        return {
            "distance": -self.distance,
            "near": 0.5 * nearness(self.distance, 0.05),
            "effort": -0.02 * self.xp.sum(self.action**2, axis=1),
        }

    def success(self) -> Array:
        return (self.steps >= self.horizon) & (self.held >= HOLD_STEPS)
