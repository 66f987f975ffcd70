"""Turns a view into the tables of a batch of pixels, and that batch's fields into images."""

from functools import partial
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import is_tensor, namespace
from lavender_taichi.core.transforms import quats_rotate, z_axis_to_quat
from lavender_taichi.engine.canvas import Canvas, patch_and_run
from lavender_taichi.engine.devices.runtime import Runtime
from lavender_taichi.engine.pipeline.rays import picture_kernel
from lavender_taichi.kernels.pictures.fields import Pixels
from lavender_taichi.kernels.pictures.tables import Settings
from lavender_taichi.render.raycast.geometry import SceneGeometry
from lavender_taichi.render.raycast.placing import place
from lavender_taichi.render.view import Images, View
from lavender_taichi.render.visuals.daylight import TO_SUN, sky
from lavender_taichi.render.visuals.visuals import Visuals

_KEPT_CANVASES = 8


class RayCaster:
    def __init__(self, visuals: Visuals, runtime: Runtime) -> None:
        self._geometry, self._runtime = SceneGeometry(visuals), runtime
        self._sky = sky(visuals)
        self._kernel = picture_kernel(self._geometry.has_meshes, self._geometry.has_heightfields)
        self._canvases: dict[Any, Canvas] = {}  # the last to be used comes last

    def render(self, view: View) -> Images:
        self._runtime.require_current()
        shape = len(view.camera_pos), view.lens.height, view.lens.width
        wanted = [name for name, is_wanted in view.outputs._asdict().items() if is_wanted]
        changed = [self._settings(view), *place(self._geometry, view)]
        key = shape, len(view.shown), view.outputs, view.shadows
        canvas = self._canvases.pop(key, None)
        if canvas is None:
            canvas = Canvas(self._runtime, shape, wanted, changed + self._geometry.tables)
        self._canvases = dict([*self._canvases.items(), (key, canvas)][-_KEPT_CANVASES:])
        canvas.paint(self._kernel, changed)
        rgb, depth, segmentation, normal = view.outputs
        read = partial(canvas.read, on_device=is_tensor(view.camera_pos))
        return Images(
            _unpacked(read(Pixels.rgb)) if rgb else None,
            _whole(read(Pixels.depth)[..., 0], "float32") if depth else None,
            _whole(read(Pixels.segmentation)[..., 0], "int32") if segmentation else None,
            _whole(read(Pixels.normal), "float32") if normal else None,
        )

    def close(self) -> None:
        self._canvases.clear()

    def _settings(self, view: View) -> Settings:
        lens, (patch, run) = view.lens, patch_and_run(self._runtime)
        row: dict[str, Any] = {
            "run": run,
            "stride": patch,
            "shadows": view.shadows and view.outputs.rgb,
            **{f"wants_{name}": wanted for name, wanted in view.outputs._asdict().items()},
            "focal": (lens.fx, lens.fy),
            "centre": (lens.cx, lens.cy),
            "near": lens.near,
            "far": lens.far,
            "up": view.up,
            "sun": quats_rotate(z_axis_to_quat(view.up), TO_SUN),
            "zenith": self._sky[0],
            "horizon": self._sky[1],
        }
        return Settings(**row)


def _whole(values: Any, kind: str) -> Any:
    dtype = getattr(namespace(values), kind)
    return (
        values.to(dtype).contiguous() if is_tensor(values) else np.ascontiguousarray(values, dtype)
    )


def _unpacked(packed: Any) -> Any:
    xp, words = namespace(packed), _whole(packed, "int32").reshape(-1)
    channels = words.view(xp.uint8).reshape(*packed.shape[:-1], 4)  # the lowest byte comes first
    rgb = xp.empty_like(channels[..., :3])
    for channel in range(3):  # far quicker than copying three bytes at a time
        rgb[..., channel] = channels[..., channel]
    return rgb
