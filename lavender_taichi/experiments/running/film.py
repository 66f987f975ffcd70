"""Pictures of a few environments of a run: after its stages, and perhaps a video."""

import io
import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError, LavenderError
from lavender_taichi.core.transforms import looking_along
from lavender_taichi.experiments.planning.plan import Plan, Planned
from lavender_taichi.experiments.report.plots import Plot
from lavender_taichi.experiments.report.series import spread_over
from lavender_taichi.experiments.running.interrupts import uninterrupted
from lavender_taichi.render.framing import Framing
from lavender_taichi.render.video import FPS_RANGE, VideoWriter, mosaic
from lavender_taichi.render.video_encoders import Frame, ffmpeg
from lavender_taichi.render.view import Lens, Outputs
from lavender_taichi.scene.cameras.aim import Aim
from lavender_taichi.scene.cameras.images import take
from lavender_taichi.scene.internals import internals, setup_of

Pictures = Literal["none", "frames", "video"]  # a video comes with the frames

FRAMES, VIDEOS = "frames", ("video.mp4", "video.gif")
MOST_ENVS = 4
MOST_STILLS = 12
MOST_FRAMES = 1800  # a longer run is sped up
_FPS = 30
_BORDER = 255
_VISIBLE_SHADES, _VISIBLE_SHARE = 16, 2e-4  # of a pixel and of a picture, for it to have changed
_MOST_APART = 4  # in radii of what is framed, for environments to share a camera
_PIXELS = 960 * 540  # of the whole mosaic


class Film:
    """A failure to draw or to encode is a warning: the run itself is worth more."""

    def __init__(self, plan: Plan, folder: Path, video: bool) -> None:
        """The scene is built."""
        self._scene, self._visualizer = plan.scene, internals(plan.scene).world.visualizer
        # Neighbours on a grid are much alike, and those past the file's own repeat it.
        count = min(plan.variation.n_envs, max(plan.variation.n_written, MOST_ENVS))
        self._envs = spread_over(count, MOST_ENVS)
        self._last_still: Frame | None = None
        self._last_stage = len(plan.stages) - 1
        timed = [planned.index for planned in plan.stages if planned.steps] or [self._last_stage]
        picks = np.linspace(len(timed) - 1, 0, MOST_STILLS).round().astype(int)
        self._pictured = {timed[pick] for pick in picks}
        self.stills: list[Plot] = []
        self.video: Path | None = None
        self._is_broken = False

        cameras = internals(plan.scene).description.blueprint.catalog.visible("camera")
        cameras.sort(key=lambda entry: entry.entity is not None)  # the config's come first
        camera = internals(plan.scene).handles.of(cameras[0]) if cameras else None
        setup = setup_of(camera or self._scene.add_camera(res=(16, 9), fov=35))
        pixels = _PIXELS / math.ceil(math.sqrt(len(self._envs))) ** 2
        self._setup = replace(setup, lens=_resized(setup.lens, pixels), signal=None)
        visualizer = self._visualizer
        self._framing = (
            None
            if camera
            else Framing(visualizer.visuals, visualizer.simulation.model, visualizer.up)
        )

        real_time = max(1, round(1 / (_FPS * self._scene.dt)))
        steps = sum(planned.steps for planned in plan.stages)
        self._period = max(real_time, math.ceil(steps / MOST_FRAMES))
        fps = float(np.clip(1 / (real_time * self._scene.dt), *FPS_RANGE))
        self._writer = VideoWriter(folder / _video_name(), fps) if video else None

    def before_steps(self, done: int, wanted: int) -> int:
        """Takes a frame if one is due, and says how many of the steps fit before the next."""
        if not self._writer:
            return wanted
        if done % self._period == 0:
            self._add(self._tiles())
        return min(wanted, self._period - done % self._period)

    def after_stage(self, planned: Planned) -> None:
        if planned.index in self._pictured and (tiles := self._tiles(compare=True)) is not None:
            self._keep_still(planned.index, tiles)
        if self._writer and planned.index == self._last_stage:
            self._add(self._tiles())

    def close(self) -> None:
        """The video keeps the frames so far."""
        if self._writer:
            try:
                with uninterrupted():
                    self._writer.close()
                self.video = self._writer.path
            except ConfigError as error:
                warnings.warn(str(error), stacklevel=1)

    def _keep_still(self, stage: int, tiles: Frame) -> None:
        from PIL import Image

        if self._last_still is not None and all(map(_are_alike, tiles, self._last_still)):
            return
        self._last_still = tiles
        caption = (
            f"Environment{'s' * (len(tiles) > 1)} {', '.join(map(str, self._envs))} at the end"
        )
        if len(tiles) > 1 and all(_are_alike(tile, tiles[0]) for tile in tiles[1:]):
            tiles, caption = tiles[:1], f"{caption}: they look alike"
        Image.fromarray(_joined(tiles)).save(png := io.BytesIO(), "png")
        self.stills.append(Plot(f"stage-{stage:02}.png", stage, caption, png.getvalue()))

    def _add(self, tiles: Frame | None) -> None:
        if self._writer and tiles is not None:
            try:
                with uninterrupted():
                    self._writer.add(_joined(tiles))
            except ConfigError as error:
                self._writer = None
                warnings.warn(str(error), stacklevel=1)

    def _tiles(self, compare: bool = False) -> Frame | None:
        """An image of each environment. To `compare` them, one camera takes all that are near."""
        if self._is_broken:
            return None
        setup, visualizer = self._setup, self._visualizer
        try:
            if self._framing:
                pos, lookat = self._framing.follow(visualizer.shown(self._envs), setup.lens)
                if compare:
                    pos, lookat = _shared_view(pos, lookat, setup.lens)
                distance = float(np.linalg.norm(pos[0] - lookat[0]))
                lens = replace(setup.lens, near=distance / 100, far=distance * 100)
                quat = looking_along(lookat[0] - pos[0], visualizer.up)
                setups = [
                    replace(setup, lens=lens, aim=Aim.of(at, quat, visualizer.up)) for at in pos
                ]
            else:
                setups = [setup] * len(self._envs)
            tiles = [
                take(visualizer, own, envs, Outputs(), overview=False).rgb
                for own, envs in zip(setups, self._envs[:, None], strict=True)
            ]
        except LavenderError as error:
            self._is_broken = True
            warnings.warn(f"the run has no more pictures: {error}", stacklevel=1)
            return None
        return np.array(tiles)[:, 0]


def _shared_view(pos: Floats, lookat: Floats, lens: Lens) -> tuple[Floats, Floats]:
    """Cameras that each follow their own environment would hide where it has got to."""
    middle, back = (lookat.min(axis=0) + lookat.max(axis=0)) / 2, pos - lookat
    radius = np.linalg.norm(back[0]) * min(lens.width / lens.fx, lens.height / lens.fy) / 2
    apart = np.linalg.norm(lookat - middle, axis=1).max() / radius
    if apart > _MOST_APART:
        return pos, lookat
    return middle + back * (1 + apart), np.broadcast_to(middle, lookat.shape)


def _are_alike(one: Frame, other: Frame) -> bool:
    changed = np.abs(one.astype(np.int16) - other) > _VISIBLE_SHADES
    return bool(changed.any(axis=-1).mean() < _VISIBLE_SHARE)


def _joined(tiles: Frame) -> Frame:
    if len(tiles) > 1:
        tiles = tiles.copy()
        tiles[:, (0, -1)] = tiles[:, :, (0, -1)] = _BORDER
    return mosaic(tiles, columns=2)


def _resized(lens: Lens, pixels: float) -> Lens:
    """With the same field of view."""
    scale = math.sqrt(pixels / (lens.width * lens.height))
    width, height = (
        int(np.clip(round(side * scale), 2, 2048)) for side in (lens.width, lens.height)
    )
    x, y = width / lens.width, height / lens.height
    return Lens(
        width, height, lens.fx * x, lens.fy * y, lens.cx * x, lens.cy * y, lens.near, lens.far
    )


def _video_name() -> str:
    try:
        ffmpeg()
    except ConfigError as error:
        warnings.warn(f"the video is a GIF. {error}", stacklevel=1)
        return VIDEOS[1]
    return VIDEOS[0]
