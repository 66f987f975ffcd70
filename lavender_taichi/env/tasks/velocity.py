"""The base of tasks in which a robot from a file follows a commanded velocity on its legs."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.validation import invalid
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.arm_parts import heading_of
from lavender_taichi.env.tasks.commanded import squares
from lavender_taichi.env.tasks.legged_robot import LeggedRobot, prepare_robot
from lavender_taichi.env.tasks.quadruped_options import QuadrupedOptions, switch
from lavender_taichi.env.tasks.quadruped_servos import Sizing
from lavender_taichi.env.tasks.robot_file import add_robot_file
from lavender_taichi.env.tasks.terrain import Curriculum, Terrain
from lavender_taichi.env.tasks.walking import WalkingTask, turned
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.morphs import Plane
from lavender_taichi.options import RigidOptions
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals

# MuJoCo's contacts, so that a policy can be checked there on the scene that it was trained on.
_CONTACTS: dict[str, Any] = {
    "integrator": "implicitfast",
    "cone": "pyramidal",
    "impratio": 1,
    **dict.fromkeys(("coulomb_sliding", "look_ahead", "full_manifolds"), False),
}
_SIZING = Sizing(stiffness=0.3, torque=0.4, lag=0.04)  # about that of the bundled humanoid
_SCAN = np.mgrid[-0.3:0.9:7j, -0.4:0.4:5j]  # metres ahead of the base, and to its left
_FOOTPRINT = np.mgrid[-0.2:0.2:5j, -0.2:0.2:5j]
_LONGEST_STEP_DOWN = 0.25  # metres from the lowest foot, beyond which ground is a gap
_TERRAIN_COLOUR = (0.56, 0.62, 0.5, 1.0)


class VelocityOptions(QuadrupedOptions):
    """docs/locomotion.md describes them."""

    robot: Path
    terrain: Annotated[Terrain | None, BeforeValidator(switch)] = None
    level: Annotated[int, Field(ge=0)] | None = None
    observe_heights: bool = False

    @model_validator(mode="after")
    def _check_level(self) -> "VelocityOptions":
        if self.level is not None and self.terrain is None:
            raise invalid("level", message="it is one of a terrain, so give terrain= too")
        if self.terrain and (self.level or 0) >= self.terrain.levels:
            raise invalid("level", message=f"the terrain has 0 to {self.terrain.levels - 1}")
        return self


class VelocityTask(WalkingTask):
    """Fill in `reward_terms`, and change any of the attributes below.

    Lengths, speeds and times are for a robot whose hips are `leg_length` high, and are scaled for
    any other. What it measures has the environment last: `up[2]` has a value for each.
    """

    takes_tensors = True
    control_dt, max_substep, horizon = 0.02, 0.01, 450
    view = (1.7, -2.0, 1.3), (0.0, 0.0, 0.65)
    start_drop, start_scatter = 0.015, 0.05
    option_kind: type[QuadrupedOptions] = VelocityOptions

    defaults: dict[str, Any] = {}  # noqa: RUF012
    """The task's own values of options, such as `robot`, `terrain` and `randomize`."""
    foot_phases: tuple[float, ...] = (0.0, 0.5)
    """Where each foot is in the stride at the start: in pairs from the front, the left first."""
    stride = 0.64
    """The seconds in which each foot takes one step."""
    swing_share = 0.42
    """The share of those for which it is in the air."""
    fastest = (1.0, 0.4, 0.8)
    """The largest commands, either way: m/s forwards and to the left, and rad/s."""
    leg_length = 0.7
    """The metres for which the task is written."""
    action_scale = 1.0
    """The radians from the standing pose at an action of 1."""

    options: VelocityOptions
    body: LeggedRobot

    def __init__(self, **options: Any) -> None:
        """It takes the options of `HumanoidCommand`, and those of `LavenderEnv`."""
        super().__init__(**{"robot": "xml/humanoid/humanoid.xml"} | self.defaults | options)

    def build_scene(self) -> Scene:
        options, sizing = self.options, _SIZING._replace(action_scale=self.action_scale)
        delay = options.randomize.delay if options.randomize else 0.0
        scene = Scene("walk", up="z", rigid_options=RigidOptions(max_delay=delay, **_CONTACTS))
        prepare = partial(prepare_robot, options, len(self.foot_phases), sizing)
        self.body = add_robot_file(scene, options.robot, prepare)
        self.scale_to(self.body.leg_length / self.leg_length)
        self.terrain = None
        if given := options.terrain:
            self.terrain = Terrain(**given.model_dump() | {"scale": given.scale * self.size})
        scene.add_entity(self.terrain.morph(color=_TERRAIN_COLOUR) if self.terrain else Plane())
        return scene

    def setup(self) -> None:
        halves = max(round(self.stride * self.pace / self.control_dt / 2), 1)
        self.stride = 2 * halves * self.control_dt  # so that half of it is a whole number of steps
        super().setup()
        scene, body = self.sim.scene, self.body
        feet = np.array([scene.get_link(name).idx for name in body.feet])
        links = [link.idx for link in scene.entities[0].links]
        others = np.setdiff1d(np.intersect1d(links, internals(scene).world.model.geom.body), feet)
        self._point_slots = self._slots(Data.body_pos, feet)
        self._quat_slots = self._slots(Data.body_quat, feet)
        self._force_slots = self._slots(Data.link_contact_force, np.append(feet, others))
        self._soles, self._normals, self._stance = (
            self.constant(each.T[:, :, None], np.float32)
            for each in (body.soles, body.normals, body.stance)
        )
        self._leads = self._by_step(self._leads_in_a_stride())
        if self.terrain:
            self._curriculum = Curriculum(self, self.terrain.levels, self.options.level)
            self.level = self._curriculum.level

    def ground_under(self, x: Array, y: Array) -> Array:
        """The height of the ground at points in the world."""
        return self.terrain.height_at(x, y) if self.terrain else 0 * x

    def draw_place(self, envs: Envs, random: Random) -> Floats:
        if not self.terrain:
            return super().draw_place(envs, random)
        self._curriculum.start(envs, random)
        place = self.terrain.centres(self.level[envs], random.integers(len(self.terrain.kinds)))
        around = place.T[:, :, None] + self.constant(self.size * _FOOTPRINT.reshape(2, 1, -1))
        return self.column_stack([place, self.xp.max(self.ground_under(*around), axis=1)])

    def measure(self) -> None:
        """Sets `up`, `linear` and `spin` in the base's axes, the joints' `angles` from the pose and
        their `speeds`, the `foot_heights`, and the base's `height` as a share of standing."""
        super().measure()
        xp, count, (x, y, z) = self.xp, self.num_envs, self._base_pose[:3]
        self._quats = quats = self.read_columns(Data.body_quat, self._quat_slots).reshape(
            4, -1, count
        )
        points = self.read_columns(Data.body_pos, self._point_slots).reshape(3, -1, count)
        self._points = points = points + turned(quats[0], quats[1:], self._soles)
        lifted = points[2]
        if self.terrain:
            lowest = xp.min(lifted, axis=0) - _LONGEST_STEP_DOWN * self.size
            z = z - xp.maximum(self.ground_under(x, y), lowest)
            lifted = lifted - self.ground_under(points[0], points[1])
        self.foot_heights, self.height = lifted / self.size, z / self.body.height

    def update(self) -> None:
        super().update()
        if self.terrain:
            self._curriculum.update()

    def observe(self) -> Named:
        parts = super().observe()
        return parts.and_also(heights=self._scan().T) if self.options.observe_heights else parts

    def failure(self) -> Array:
        """The base has sunk by 30%, or tipped by 46 degrees."""
        return (self.height < 0.7) | (self.up[2] < 0.7)

    def mirror(self) -> dict[str, Any]:
        """None is given unless the robot is alike on both sides, and its feet take turns."""
        phases = self.foot_phases
        lags = np.subtract(phases[::2], phases[1::2]) % 1 if len(phases) % 2 == 0 else [np.nan]
        if self.body.mirror is None or set(lags) not in ({0}, {0.5}):
            return {}
        images = {
            **dict.fromkeys(("action", "joint_offset", "joint_velocity"), self.body.mirror),
            **dict.fromkeys(("linear_velocity", "up"), (None, (1, -1, 1))),
            "angular_velocity": (None, (-1, 1, -1)),
            "command": (None, (1, -1, -1)),
            "clock": (None, -1 if lags[0] else 1),
            "heights": (np.arange(_SCAN[0].size).reshape(_SCAN[0].shape)[:, ::-1].ravel(), 1),
        }
        is_observed = {
            "linear_velocity": self.options.observe_velocity,
            "heights": self.options.observe_heights,
        }
        return {name: image for name, image in images.items() if is_observed.get(name, True)}

    def policy_metadata(self) -> dict[str, Any]:
        scan = {"height_points": self.size * _SCAN.reshape(2, -1).T, "size": self.size}
        return {
            "base": self.body.base,
            "base_height": self.body.height,
            "held_joints": self.body.held,
            "stride": self.stride,
            "command_names": self.command_names,
            "command_range": self.command_range,
            "tolerance": self.tolerance,
            **(scan if self.options.observe_heights else {}),
        }

    def smoothed_error(self) -> Array:
        """(2, n) of speed and of turning, as success is judged."""
        return self.sizes(self._smoothed - self.command.T)

    def foot_normals(self) -> Array:
        """(3, feet, n) the way that each sole faces up, in the world."""
        return turned(self._quats[0], self._quats[1:], self._normals)

    def foot_misplacements(self) -> Array:
        """(2, feet, n) in the base's axes, from where the command and the clock put each foot."""
        pose, (forwards, left, turn), (x, y) = (
            self._base_pose[:, None],
            self.command.T,
            self._stance,
        )
        places = turned(-pose[3], pose[4:], self._points - pose[:3])[:2]
        travel = self.xp.stack([forwards - turn * y, left + turn * x])
        return places - self._stance - self._now(self._leads) * travel

    def loads(self) -> tuple[Array, Array]:
        """In units of the robot's weight: (feet, n) the upward contact force on each foot, and
        (links, n) the size of that on each other link that can collide."""
        forces = self.read_columns(Data.link_contact_force, self._force_slots)
        forces, feet = forces.reshape(3, -1, self.num_envs), len(self.body.feet)
        weight = self.body.weight
        return forces[2, :feet] / weight, self.xp.sqrt(squares(forces[:, feet:])) / weight

    def torques(self) -> Array:
        """(joints, n) of the servos, in the last substep."""
        return self.read_columns(Data.actuator_force)

    def _scan(self) -> Array:
        """The ground round the base, which heads along +x, above that on which it would stand."""
        xp, (x, y, z) = self.xp, self._base_pose[:3]
        heading = heading_of(self._base_pose[3:].T)
        cos, sin = xp.cos(heading), xp.sin(heading)
        ahead, left = self.constant(self.size * _SCAN.reshape(2, -1, 1), np.float32)
        ground = self.ground_under(x + cos * ahead - sin * left, y + sin * ahead + cos * left)
        return (ground - (z - self.body.height)) / self.size

    def _leads_in_a_stride(self) -> Floats:
        """By how many seconds of travel each foot is ahead. It goes back evenly on the ground."""
        swing, steps = self.swing_share, round(self.stride / self.control_dt)
        phase = np.add.outer(self.foot_phases, np.arange(steps) / steps) % 1
        in_air, on_ground = -np.cos(np.pi * phase / swing), 1 - 2 * (phase - swing) / (1 - swing)
        return np.where(phase < swing, in_air, on_ground) * ((1 - swing) * self.stride / 2)
