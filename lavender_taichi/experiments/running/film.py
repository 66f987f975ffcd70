"""Pictures of a run's first environments: one after each stage, and perhaps a video."""

import io
import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from lavender_taichi.core.errors import ConfigError, LavenderError
from lavender_taichi.core.transforms import looking_along
from lavender_taichi.experiments.planning.plan import Plan, Planned
from lavender_taichi.experiments.report.plots import Plot
from lavender_taichi.experiments.running.interrupts import uninterrupted
from lavender_taichi.render.framing import Framing
from lavender_taichi.render.video import FPS_RANGE, VideoWriter, mosaic
from lavender_taichi.render.video_encoders import Frame, ffmpeg
from lavender_taichi.render.view import Lens, Outputs
from lavender_taichi.scene.cameras.aim import Aim
from lavender_taichi.scene.cameras.images import take

Pictures = Literal["none", "frames", "video"]  # a video comes with the frames

FRAMES, VIDEOS = "frames", ("video.mp4", "video.gif")
MOST_ENVS = 4
MOST_STILLS = 12
MOST_FRAMES = 1800  # a longer run is sped up
_FPS = 30
_BORDER = 255
_PIXELS = 960 * 540  # of the whole mosaic


class Film:
    """A failure to draw or to encode is a warning: the run itself is worth more."""

    def __init__(self, plan: Plan, folder: Path, video: bool) -> None:
        """The scene is built."""
        self._scene, self._studio = plan.scene, plan.scene._world.studio
        self._envs = np.arange(min(self._studio.simulation.n_envs, MOST_ENVS), dtype=np.int32)
        self._last_stage = len(plan.stages) - 1
        timed = [planned.index for planned in plan.stages if planned.steps] or [self._last_stage]
        picks = np.linspace(len(timed) - 1, 0, MOST_STILLS).round().astype(int)
        self._pictured = {timed[pick] for pick in picks}
        self.stills: list[Plot] = []
        self.video: Path | None = None
        self._is_broken = False

        cameras = self._scene._handles.description.blueprint.catalog.visible("camera")
        cameras.sort(key=lambda entry: entry.entity is not None)  # the config's come first
        camera = self._scene._handles.of(cameras[0]) if cameras else None
        setup = (camera or self._scene.add_camera(res=(16, 9), fov=35))._setup
        pixels = _PIXELS / math.ceil(math.sqrt(len(self._envs))) ** 2
        self._setup = replace(setup, lens=_resized(setup.lens, pixels), signal=None)
        studio = self._studio
        self._framing = (
            None if camera else Framing(studio.visuals, studio.simulation.model, studio.up)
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
            self._add(self._frame())
        return min(wanted, self._period - done % self._period)

    def after_stage(self, planned: Planned) -> None:
        from PIL import Image

        if planned.index in self._pictured and (frame := self._frame()) is not None:
            Image.fromarray(frame).save(png := io.BytesIO(), "png")
            last = len(self._envs) - 1
            shown = f"Environments 0 to {last}" if last else "Environment 0"
            file = f"stage-{planned.index:02}.png"
            self.stills.append(Plot(file, planned.index, f"{shown} at the end", png.getvalue()))
        if self._writer and planned.index == self._last_stage:
            self._add(self._frame())

    def close(self) -> None:
        """The video keeps the frames so far."""
        if self._writer:
            try:
                with uninterrupted():
                    self._writer.close()
                self.video = self._writer.path
            except ConfigError as error:
                warnings.warn(str(error), stacklevel=1)

    def _add(self, frame: Frame | None) -> None:
        if self._writer and frame is not None:
            try:
                with uninterrupted():
                    self._writer.add(frame)
            except ConfigError as error:
                self._writer = None
                warnings.warn(str(error), stacklevel=1)

    def _frame(self) -> Frame | None:
        if self._is_broken:
            return None
        setup, studio = self._setup, self._studio
        try:
            if self._framing:
                pos, lookat = self._framing.follow(studio.shown(self._envs), setup.lens)
                distance = float(np.linalg.norm(pos[0] - lookat[0]))
                lens = replace(setup.lens, near=distance / 100, far=distance * 100)
                quat = looking_along(lookat[0] - pos[0], studio.up)
                setups = [replace(setup, lens=lens, aim=Aim.of(at, quat, studio.up)) for at in pos]
            else:
                setups = [setup] * len(self._envs)
            tiles = [
                take(studio, own, envs, Outputs(), overview=False).rgb
                for own, envs in zip(setups, self._envs[:, None], strict=True)
            ]
        except LavenderError as error:
            self._is_broken = True
            warnings.warn(f"the run has no more pictures: {error}", stacklevel=1)
            return None
        images = np.array(tiles)[:, 0]
        if len(images) > 1:
            images[:, (0, -1)] = images[:, :, (0, -1)] = _BORDER
        return mosaic(images, columns=2)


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
