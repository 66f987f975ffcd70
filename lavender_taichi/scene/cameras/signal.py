"""What a `SensorConfig` does to a camera's images: noise, a filter, an interval and a delay."""

import math
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.builder import SensorConfig
from lavender_taichi.builder.camera_declarations import NOISY
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.errors import ModelError
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import TICKS_PER_WORD, Data
from lavender_taichi.render.view import Images, Lens

MOST_DELAY = 2000  # substeps
_SLACK = 1e-6  # of an interval, so that rounding does not put a frame off by a step


class Frame(NamedTuple):
    """One environment's images. Under a filter, `rgb` is not yet rounded."""

    tick: int  # the substeps since the reset
    images: list[NDArray[Any]]


Frames = tuple[Frame, ...]  # the oldest first


class Signal:
    def __init__(self, name: str, config: SensorConfig, timestep: float) -> None:
        self._config, self._timestep, self._salt = config, timestep, zlib.crc32(name.encode())
        noise = config.noise
        self._noise = noise if isinstance(noise, dict) else dict.fromkeys(NOISY, noise)
        if config.delay > MOST_DELAY * timestep:
            raise ModelError(
                f"camera_sensor {name!r}: a delay may be {MOST_DELAY:,} substeps, which is "
                f"{MOST_DELAY * timestep:g} s here; shorten it"
            )
        self._delay = round(config.delay / timestep)
        self.has_memory = bool(config.cutoff_hz or config.interval or self._delay)
        self.changes_images = self.has_memory or any(self._noise.values())

    def add_noise(self, images: Images, lens: Lens, simulation: Simulation, envs: Ints) -> None:
        """It depends only on the camera's name and each environment's random stream."""
        if not any(self._noise.values()):
            return
        words = [simulation.read(field, envs) for field in (Data.random_key, Data.random_count)]
        for row, stream in enumerate(np.hstack(words).astype(np.uint32).tolist()):
            if images.rgb is not None and (deviation := self._noise.get("rgb")):
                rgb = images.rgb[row]
                rgb[:] = np.rint(rgb + 255 * deviation * self._draw(stream, 0, rgb)).clip(0, 255)
            if images.depth is not None and (deviation := self._noise.get("depth")):
                depth = images.depth[row]
                noisy = (depth + deviation * self._draw(stream, 1, depth)).clip(lens.near, lens.far)
                np.copyto(depth, noisy, where=depth < np.float32(lens.far))

    def is_due(self, frames: Frames, tick: int) -> bool:
        if not frames or self._config.interval < self._timestep:
            return not frames or tick > frames[-1].tick
        last, now = (
            math.floor(each * self._timestep / self._config.interval + _SLACK)
            for each in (frames[-1].tick, tick)
        )
        return now > last

    def extended(self, frames: Frames, new: Frame) -> Frames:
        """With a new frame, filtered, and without those that will never be shown again."""
        if frames and self._config.cutoff_hz:
            elapsed = (new.tick - frames[-1].tick) * self._timestep
            kept = np.float32(math.exp(-math.tau * self._config.cutoff_hz * elapsed))
            pairs = zip(frames[-1].images, new.images[: len(NOISY)], strict=False)
            blended = [now + kept * np.subtract(old, now, dtype=np.float32) for old, now in pairs]
            new = Frame(new.tick, blended + new.images[len(NOISY) :])
        frames = (*frames, new)
        return frames[self._place(frames, new.tick) :]

    def shown(self, frames: Frames, tick: int) -> list[NDArray[Any]]:
        rgb, *others = frames[self._place(frames, tick)].images
        return [rgb if rgb.dtype == np.uint8 else np.rint(rgb), *others]

    def _place(self, frames: Frames, tick: int) -> int:
        """Of the newest frame that is old enough, or else of the first."""
        return max(sum(frame.tick <= tick - self._delay for frame in frames) - 1, 0)

    def _draw(self, stream: list[int], quantity: int, like: NDArray[Any]) -> NDArray[np.float32]:
        random = np.random.default_rng([*stream, self._salt, quantity])
        return random.standard_normal(like.shape, np.float32)


def ticks_of(simulation: Simulation, envs: Ints | None) -> list[int]:
    return [low + high * TICKS_PER_WORD for low, high in simulation.read(Data.ticks, envs).tolist()]
