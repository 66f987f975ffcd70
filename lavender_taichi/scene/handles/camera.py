"""The handle of a camera."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import Array, Indices, as_array
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ConfigError, ShapeError
from lavender_taichi.core.locking import synchronized
from lavender_taichi.core.masks import Mask
from lavender_taichi.core.transforms import quats_to_axes
from lavender_taichi.render.view import Outputs
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.cameras import images as camera_images
from lavender_taichi.scene.cameras.lens import field_of_view, make_lens
from lavender_taichi.scene.cameras.setup import Setup
from lavender_taichi.scene.selection import Selection

if TYPE_CHECKING:
    from lavender_taichi.render.video import Spool


@synchronized
class Camera:
    """One with a name gives an image of every environment. The others follow `VisOptions`."""

    def __init__(self, world: World, first_setup: Callable[[], Setup], name: str = "") -> None:
        self._world, self._first_setup, self.name = world, first_setup, name
        self._lock = world.lock
        self._spool: Spool | None = None

    def __repr__(self) -> str:
        return f"<Camera {self.name!r}>" if self.name else "<Camera>"

    @property
    def res(self) -> tuple[int, int]:
        """The width and the height, in pixels."""
        return self._setup.lens.width, self._setup.lens.height

    @property
    def fov(self) -> float:
        """Degrees, from top to bottom."""
        return field_of_view(self._setup.lens)

    @property
    def near(self) -> float:
        """The least depth that it sees, in metres."""
        return self._setup.lens.near

    @property
    def far(self) -> float:
        """The greatest depth that it sees, in metres."""
        return self._setup.lens.far

    @property
    def intrinsics(self) -> Floats:
        """OpenCV's 3 by 3 matrix, but the first pixel's centre is at (0.5, 0.5)."""
        lens = self._setup.lens
        return np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])

    @property
    def extrinsics(self) -> Array:
        """For each image, the 4 by 4 matrix from the world to x right, y down and z ahead."""
        envs, result = self._select(None)
        pos, quat = camera_images.poses(
            self._world.visualizer, self._setup, envs, self._is_overview
        )
        matrix = np.tile(np.eye(4), (len(pos), 1, 1))
        matrix[:, :3, :3] = quats_to_axes(quat) * np.array([[1], [-1], [-1]])
        matrix[:, :3, 3] = -(matrix[:, :3, :3] * pos[:, None]).sum(axis=-1)
        return result.give(matrix)

    def render(
        self,
        rgb: bool = True,
        depth: bool = False,
        segmentation: bool = False,
        normal: bool = False,
        *,
        envs_idx: Indices = None,
    ) -> tuple[Any, Any, Any, Any]:
        """Those four images, with None for each that is not wanted.

        Depth is metres along the optical axis, and `far` where nothing is hit. Segmentation is
        `link.idx + 1`, and normals are in world axes; both are 0 where nothing is hit.
        """
        wanted = Outputs(*map(bool, (rgb, depth, segmentation, normal)))
        return self._render(wanted, envs_idx, self._spool)

    def set_pose(
        self,
        *,
        pos: ArrayLike | None = None,
        lookat: ArrayLike | None = None,
        up: ArrayLike | None = None,
        quat: ArrayLike | None = None,
        envs_idx: Indices = None,
    ) -> None:
        """In its link's frame if it is on one. It goes on looking at the last `lookat`."""
        selection = self._world.select(envs_idx)
        if self._is_overview:
            if envs_idx is not None:
                raise ShapeError(
                    "this camera takes one overview, and so has one pose; leave envs_idx out, or "
                    "give the scene VisOptions(env_separate_rigid=True)"
                )
            selection = replace(selection, n_envs=0)
        setup = self._setup
        self._change(replace(setup, aim=setup.aim.changed(selection, pos, lookat, up, quat)))

    def set_lens(
        self,
        *,
        res: tuple[int, int] | None = None,
        fov: float | None = None,
        near: float | None = None,
        far: float | None = None,
    ) -> None:
        """For all environments. A sensor forgets the frames that it has taken."""
        visualizer, old = self._world.visualizer, self._setup.lens
        pairs = (res, self.res), (fov, self.fov), (near, old.near), (far, old.far)
        lens = make_lens("set_lens", *(now if given is None else given for given, now in pairs))
        if res is None and fov is None:
            lens = replace(old, near=lens.near, far=lens.far)
        self._change(replace(self._setup, lens=lens))
        others = {key: kept for key, kept in visualizer.state.frames.items() if key is not self}
        visualizer.state = replace(visualizer.state, frames=others)

    def start_recording(self) -> None:
        """From now on each `render` adds a frame to a video. Several images make a mosaic."""
        from lavender_taichi.render.video import Spool

        if self._spool is not None:
            raise ConfigError("this camera is recording already; call stop_recording(path) first")
        self._spool = Spool()

    def stop_recording(self, path: str | os.PathLike[str], fps: float = 30) -> Path:
        """Save the video as .mp4 or .gif. If that fails, the recording goes on."""
        if self._spool is None:
            raise ConfigError("this camera is not recording; call start_recording() first")
        saved = self._spool.save(path, fps)
        self._spool.close()
        self._spool = None
        return saved

    @property
    def _setup(self) -> Setup:
        if self._world.built is None:
            return self._first_setup()
        if self not in self._world.visualizer.state.setups:
            self._change(self._first_setup())
        setup: Setup = self._world.visualizer.state.setups[self]
        return setup

    @property
    def _is_overview(self) -> bool:
        return not (self.name or self._world.visualizer.options.env_separate_rigid)

    def _change(self, setup: Setup) -> None:
        visualizer = self._world.visualizer
        visualizer.state = replace(
            visualizer.state, setups={**visualizer.state.setups, self: setup}
        )

    def _select(self, envs_idx: Indices) -> tuple[Ints, Selection]:
        """The environments to show, and the selection that has a row for each image."""
        selection = self._world.select(envs_idx)
        if envs_idx is None and not self.name:
            selection = replace(selection, envs=self._world.visualizer.rendered_envs)
        if not self._is_overview:
            return selection.indices, selection
        if not selection.count:
            raise ShapeError("envs_idx is empty, but an overview needs an environment to show")
        return selection.indices, replace(selection, n_envs=0, envs=None)

    def _render(
        self, wanted: Outputs, envs_idx: Indices = None, spool: "Spool | None" = None
    ) -> tuple[Any, Any, Any, Any]:
        visualizer = self._world.visualizer
        takes_all = isinstance(envs_idx, Mask) and spool is None and not self._is_overview
        if takes_all and camera_images.stays_on_device(visualizer, self._setup):
            envs_idx = slice(None)  # finding the mask's rows would wait
        envs, result = self._select(envs_idx)
        outputs = wanted._replace(rgb=wanted.rgb or spool is not None)
        if self._is_overview:
            images = camera_images.take(visualizer, self._setup, envs, outputs, overview=True)
        else:
            images = camera_images.recall(visualizer, self, self._setup, envs, outputs)
        if spool is not None and images.rgb is not None and len(envs):
            from lavender_taichi.render.video import mosaic

            spool.add(mosaic(as_array("rgb", images.rgb)))
        rgb, depth, segmentation, normal = (
            result.give(image) if is_wanted and image is not None else None
            for image, is_wanted in zip(images, wanted, strict=True)
        )
        return rgb, depth, segmentation, normal

    def _read(self, quantity: str) -> Any:
        """One of the four images, as an observation has it."""
        wanted = Outputs(*(name == quantity for name in Outputs._fields))
        return self._render(wanted)[wanted.index(True)]

    def _remember(self) -> None:
        camera_images.remember(self._world.visualizer, self, self._setup)
