"""A camera that gives NumPy images, as Genesis's does."""

from typing import Any

import numpy as np

from lavender_taichi import scene as ours
from lavender_taichi.core.arrays import Indices, as_array
from lavender_taichi.genesis.arguments import Arguments, Partial
from lavender_taichi.genesis.utils import geom


class CameraOptions(Arguments):
    honoured = {
        "res": (320, 320),
        "pos": (0.5, 2.5, 3.5),
        "lookat": (0.5, 0.5, 0.5),
        "up": (0.0, 0.0, 1.0),
        "fov": 30,
        "near": 0.1,
        "far": 20.0,
    }
    pinned = {"model": "pinhole", "env_idx": None}
    ignored = "GUI aperture focus_dist spp denoise debug"


class Camera(Partial):
    def __init__(self, scene: Any, native: ours.Camera) -> None:
        self._scene, self.native, self.start_recording = scene, native, native.start_recording
        self.res, self.fov, self.near, self.far = native.res, native.fov, native.near, native.far
        self.intrinsics = native.intrinsics

    @property
    def extrinsics(self) -> Any:
        return as_array("extrinsics", self.native.extrinsics)

    def render(
        self,
        rgb: bool = True,
        depth: bool = False,
        segmentation: bool = False,
        colorize_seg: bool = False,
        normal: bool = False,
        antialiasing: bool = False,
        force_render: bool = False,
    ) -> tuple[Any, Any, Any, Any]:
        """Segmentation is `link.idx + 1`, and 0 for the background. Normals are colours."""
        colours, depths, labels, normals = (
            None if image is None else as_array("image", image)
            for image in self.native.render(rgb, depth, segmentation, normal)
        )
        if labels is not None:
            labels = np.concatenate([[0], self._scene.link_numbers + 1])[labels]
            if colorize_seg:
                labels = (labels[..., None] * (97, 163, 211) % 256).astype(np.uint8)
        if normals is not None:
            normals = np.rint(127.5 * (normals + 1)).astype(np.uint8)
        return colours, depths, labels, normals

    def set_pose(
        self,
        transform: Any = None,
        pos: Any = None,
        lookat: Any = None,
        up: Any = None,
        envs_idx: Indices = None,
    ) -> None:
        pos, quat = (pos, None) if transform is None else geom.T_to_trans_quat(transform)
        self.native.set_pose(pos=pos, quat=quat, lookat=lookat, up=up, envs_idx=envs_idx)

    def stop_recording(self, save_to_filename: str | None = None, fps: float = 60) -> None:
        self.native.stop_recording(save_to_filename or "video.mp4", fps)
