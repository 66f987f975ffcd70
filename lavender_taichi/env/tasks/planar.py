"""What the hopper and the walker share: a torso that moves in the plane of x and z, on legs."""

import math

import numpy as np

from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.commanded import CommandTask, squares, total
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene import Link, Scene

_LAVENDER, _PLUM, _SLATE = (0.62, 0.54, 0.88), (0.36, 0.29, 0.58), (0.17, 0.17, 0.22)
_BONE, _DROP = 0.36, 0.32  # a thigh's or a shin's length, and its height when standing
_SOLE, _HALF_FOOT = 0.035, 0.09  # a foot's radius, and from its middle to the centre of its toe
_HIP_HEIGHT = 2 * _DROP + _SOLE
_FOOT_AHEAD = 0.03  # from the ankle to the foot's middle
_LEAN = math.acos(_DROP / _BONE)


class PlanarTask(CommandTask):
    """The command is a speed along x. The action is each leg's hip, knee and ankle angles."""

    takes_tensors = True
    view = (0.4, -3.0, 1.0), (0.0, 0.0, 0.6)
    followed = "torso"
    command_names = ("forwards",)
    tolerance = np.array([0.15])
    legs: dict[str, float]  # each one's name, and its place along y
    stiffness: float  # of a hip's or a knee's servo
    step_height: float

    def build_scene(self) -> Scene:
        scene, hip = Scene(type(self).__name__, up="z"), (0, 0, _HIP_HEIGHT)
        scene.plane(contact_group="ground")
        carriage, pelvis = (
            scene.sphere(name, radius, position=hip, mass=0.2, color=_SLATE, collides_with=())
            for name, radius in (("carriage", 0.02), ("pelvis", 0.085))
        )
        torso = scene.capsule(
            "torso", 0.09, 0.42, position=np.add(hip, (0, 0, 0.2)), mass=8, color=_LAVENDER,
            collides_with=(),
        )  # fmt: skip
        head = scene.sphere(
            "head", 0.07, position=np.add(hip, (0.02, 0, 0.48)), mass=0.5, color=_PLUM,
            collides_with=(),
        )  # fmt: skip
        scene.prismatic("x", None, carriage, axis=(1, 0, 0))
        scene.prismatic("z", carriage, pelvis, axis=(0, 0, 1))
        scene.revolute("pitch", pelvis, torso, anchor=hip, axis=(0, 1, 0))
        scene.fixed("neck", torso, head)
        for leg, y in self.legs.items():
            self._add_leg(scene, torso, leg, y)
        return scene

    def _add_leg(self, scene: Scene, torso: Link, leg: str, y: float) -> None:
        lean, hip = math.degrees(_LEAN), np.array([0, y, _HIP_HEIGHT])
        knee, ankle = hip - (-np.sqrt(_BONE**2 - _DROP**2), 0, _DROP), hip - (0, 0, 2 * _DROP)
        thigh = scene.capsule(
            f"{leg} thigh", 0.048, _BONE + 0.08, position=(hip + knee) / 2, euler=(0, -lean, 0),
            mass=1.6, color=_PLUM, collides_with=(),
        )  # fmt: skip
        shin = scene.capsule(
            f"{leg} shin", 0.034, _BONE + 0.06, position=(knee + ankle) / 2, euler=(0, lean, 0),
            mass=0.9, color=_LAVENDER, collides_with=(),
        )  # fmt: skip
        foot = scene.capsule(
            f"{leg} foot", _SOLE, 2 * (_HALF_FOOT + _SOLE), euler=(0, 90, 0), mass=0.5,
            position=np.add(ankle, (_FOOT_AHEAD, 0, 0)), color=_SLATE, collides_with=("ground",),
        )  # fmt: skip
        for name, parent, child, anchor, limits, share in (
            (f"{leg} hip", torso, thigh, hip, (-1.3, 1.3), 1.0),
            (f"{leg} knee", thigh, shin, knee, (-0.9, 1.5), 1.0),
            (f"{leg} ankle", shin, foot, ankle, (-0.9, 0.9), 0.5),
        ):
            joint = scene.revolute(
                name, parent, child, anchor=anchor, axis=(0, 1, 0), limits=limits, armature=0.02
            )
            kp = share * self.stiffness
            scene.actuator(name, joint, gear=0.8, kp=kp, kd=kp / 40, force_range=(-kp / 2, kp / 2))

    def setup(self) -> None:
        super().setup()
        count = self._coordinates = 3 + 3 * len(self.legs)
        qpos, qvel = [(-0.05, 0.05)] * count, [(-0.1, 0.1)] * count
        qpos[1] = 0.03, 0.03  # clear of the ground
        self._start_bounds = np.hstack([self.command_range, np.transpose(qpos + qvel)])

    def start(self, envs: Envs, random: Random) -> None:
        drawn, count = random.uniform(*self._start_bounds), self._coordinates
        self.give_command(envs, drawn[:, :1])
        self.sim.scene.set_qpos(drawn[:, 1:-count], envs)
        self.sim.scene.set_qvel(drawn[:, -count:], envs)

    def measure(self) -> None:
        xp = self.xp
        self.qpos, self.qvel = self.read_columns(Data.qpos), self.read_columns(Data.qvel)
        self.velocity, self.height, self.pitch = self.qvel[:1], self.qpos[1], self.qpos[2]
        thighs = self.qpos[2:3] + self.qpos[3::3]
        shins = thighs + self.qpos[4::3]
        self.foot_pitches = shins + self.qpos[5::3]
        drops, dips = xp.cos(thighs - _LEAN) + xp.cos(shins + _LEAN), xp.sin(self.foot_pitches)
        ankles = self.qpos[1:2] + 2 * _DROP - _BONE * drops
        self.foot_heights = ankles - _FOOT_AHEAD * dips - _HALF_FOOT * xp.abs(dips)

    def observe(self) -> list[Array]:
        return Named(
            qpos_without_x=self.qpos[1:].T,
            qvel=self.qvel.T,
            foot_heights=self.foot_heights.T,
            action=self.action,
            command=self.command,
            clock=self.clock(),
        )

    def reward_terms(self) -> dict[str, Array]:
        xp = self.xp
        off_step = xp.abs(self.foot_heights - self.step_height * self.lifts())
        return {
            "speed": 1.5 * xp.exp(-2 * self.error[0]),
            "gait": 1.5 - total(off_step) / (len(self.legs) * self.step_height),
            "upright": -2 * self.pitch**2,
            "height": -4 * self.height**2,
            "flat feet": -0.3 * squares(self.foot_pitches),
            "smoothness": -0.05 * self.jerkiness(),
        }

    def failure(self) -> Array:
        """The hip is then still higher than a thigh is long, so no knee can reach the ground."""
        return (self.height < -0.25) | (self.xp.abs(self.pitch) > 0.7)
