"""A quadruped that trots at a commanded velocity, on level ground."""

import numpy as np

from lavender_taichi.env.task import Array
from lavender_taichi.env.tasks.commanded import squares, total
from lavender_taichi.env.tasks.quadruped_body import USUAL_HEIGHT, QuadrupedBody, add_own_quadruped
from lavender_taichi.env.tasks.walking import WalkingTask, turned
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.options import RigidOptions
from lavender_taichi.scene import Scene

_STEP_HEIGHT = 0.07


class QuadrupedCommand(WalkingTask):
    """It succeeds if for 6 s it stays up, and follows two commands: forwards, left and turning.

    From 1 s after a command, the smoothed velocity must be off by at most 0.15 m/s and 0.2 rad/s
    on average. Lengths scale with a robot's height, and speeds and times with the root of that.
    """

    takes_tensors = True
    foot_phases = (0.0, 0.5, 0.5, 0.0)  # a trot
    view = (1.1, -1.3, 0.8), (0.0, 0.0, 0.22)
    fastest = (1.0, 0.5, 1.0)  # of the commands, either way
    body: QuadrupedBody

    def build_scene(self) -> Scene:
        delay = self.options.randomize.delay if self.options.randomize else 0.0
        scene = Scene("quadruped", up="z", rigid_options=RigidOptions(max_delay=delay))
        if self.options.robot is None:
            self.body = add_own_quadruped(scene)
        else:
            from lavender_taichi.env.tasks.quadruped_file import add_quadruped_file

            self.body = add_quadruped_file(scene, self.options.robot, self.options)
        self.scale_to(self.body.height / USUAL_HEIGHT)
        self.stride = 0.43 * self.pace
        self.add_ground(scene)
        return scene

    def add_ground(self, scene: Scene) -> None:
        scene.plane(contact_group="ground")

    def setup(self) -> None:
        super().setup()
        scene, body = self.sim.scene, self.body
        links = np.array([scene.get_link(n).idx for n in (*body.feet, *body.knees, body.base)])
        self._point_slots = self._slots(Data.body_pos, links)
        self._foot_quat_slots = self._slots(Data.body_quat, links[:4])
        self._soles = (
            self.constant(body.soles.T[:, :, None], np.float32) if body.soles.any() else None
        )

    def measure(self) -> None:
        super().measure()
        points = self.read_columns(Data.body_pos, self._point_slots).reshape(3, -1, self.num_envs)
        if self._soles is not None:
            quats = self.read_columns(Data.body_quat, self._foot_quat_slots).reshape(4, 4, -1)
            points[:, :4] += turned(quats[0], quats[1:], self._soles)
        heights = (points[2] - self.ground_under(points[0], points[1])) / self.size
        self.foot_heights = heights[:4] - self.body.sole_radius / self.size
        self.knee_heights, self.height = heights[4:8], heights[8]

    def reward_terms(self) -> dict[str, Array]:
        xp = self.xp
        off_step = xp.abs(xp.clip(self.foot_heights, 0, None) - _STEP_HEIGHT * self.lifts())
        return {
            "speed": 1.5 * xp.exp(self.error[0] * (-2.5 / self.pace)),
            "turning": 0.8 * xp.exp(self.error[1] * (-2 * self.pace)),
            "gait": 1 - 5 * xp.clip(total(off_step), None, 0.3),
            "level": -4 * squares(self.up[:2]) - 0.02 * squares(self.spin[:2]),
            "height": -30 * (self.height - 0.95 * USUAL_HEIGHT) ** 2,
            "posture": -0.1 * squares(self.angles),
            "smoothness": -0.03 * self.jerkiness(),
        }

    def failure(self) -> Array:
        is_down = (self.height < USUAL_HEIGHT / 2) | (self.xp.min(self.knee_heights, axis=0) < 0)
        return is_down | (self.up[2] < 0.7)
