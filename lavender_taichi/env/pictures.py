"""A task's frames and camera observations."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from lavender_taichi.core.arrays import as_array
from lavender_taichi.core.masks import Mask
from lavender_taichi.env.randomness import Envs
from lavender_taichi.env.task import Array, Task
from lavender_taichi.scene import Camera

FRAME_SIZE = 480, 360


class Eye:
    """One of the scene's cameras by name, or a camera of some size at the task's `view`."""

    def __init__(self, task: Task, camera: Any) -> None:
        self._task, self._is_own = task, not isinstance(camera, str)
        scene = task.sim.scene
        self._camera: Camera = (
            scene.add_camera(camera) if self._is_own else scene.get_camera(camera)
        )
        if self._is_own:
            self._camera.name = "view"  # one with a name gives an image of each environment
        self.space = Box(0, 255, (*self._camera.res[::-1], 3), np.uint8)

    def look(self, envs: Envs) -> Array:
        task, rows = self._task, envs if self._task.sim.n_envs else None
        if self._is_own:
            posed = None if isinstance(rows, Mask) else rows  # finding its rows would wait
            eye, target = np.array(task.view, float)
            if task.followed:
                shift = as_array("pos", task.sim.scene.get_link(task.followed).get_pos(posed))
                shift[..., "xyz".index(task.sim.scene.up)] = 0  # so that the view does not bob
                eye, target = eye + shift, target + shift
            self._camera.set_pose(pos=eye, lookat=target, envs_idx=posed)
        images: Array = self._camera.render(envs_idx=rows)[0]
        return images.reshape(len(envs), *self.space.shape)
