"""What the cameras of one built scene share: the grid, colours, renderers and their own setups."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lavender_taichi.core.arrays import namespace, rows_like
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import BackendError, ConfigError
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.options import RendererName, VisOptions
from lavender_taichi.render.view import Lens, Renderer, Shown
from lavender_taichi.scene.cameras.reading import Reader
from lavender_taichi.scene.cameras.signal import Frames
from lavender_taichi.spec.parts import SceneSpec, Vector

if TYPE_CHECKING:
    from lavender_taichi.render.visuals.visuals import Visuals

SMALL_IMAGE = 256 * 256  # pixels: "auto" casts rays for these, however many there are
LARGE_OVERVIEW = 256  # environments: it does so for more than these too


@dataclass(frozen=True)
class Grid:
    spacing: Vector
    per_row: int | None
    centred: bool

    def offsets(self, n_envs: int, up: Vector) -> Floats:
        """A row runs along the second level axis, and rows follow each other along x."""
        per_row = min(self.per_row or math.ceil(math.sqrt(n_envs)), n_envs)
        level = np.column_stack(np.divmod(np.arange(n_envs), per_row)) * np.array(self.spacing)
        if self.centred:
            level -= (level.min(axis=0) + level.max(axis=0)) / 2
        return np.asarray(np.insert(level, up.index(1.0), 0.0, axis=1))


@dataclass(frozen=True)
class RenderState:
    """What pictures depend on, besides the simulation. An observation keeps its own."""

    colors: Mapping[int, Floats] = field(default_factory=dict)  # by body; NaN where it has its own
    setups: Mapping[object, Any] = field(default_factory=dict)  # by camera, once it is changed
    frames: Mapping[object, tuple[Frames, ...]] = field(default_factory=dict)  # and environment


class Visualizer:
    def __init__(
        self, simulation: Simulation, spec: SceneSpec, options: VisOptions, grid: Grid, up: Vector
    ) -> None:
        self.simulation, self.options, self.up = simulation, options, up
        self._spec, self.grid = spec, grid
        self.state = RenderState()
        self.after_step: list[Callable[[], None]] = []  # of the cameras that remember frames
        self._renderers: dict[str, Renderer] = {}

    @cached_property
    def offsets(self) -> Floats:
        return self.grid.offsets(self.simulation.n_envs, self.up)

    @cached_property
    def rendered_envs(self) -> Ints:
        return np.array(self.options.rendered_envs_idx or range(self.simulation.n_envs), np.int32)

    @cached_property
    def visuals(self) -> "Visuals":
        from lavender_taichi.render.visuals.visuals import describe

        return describe(self._spec)

    def step(self, steps: int, substeps: int) -> None:
        if not self.after_step:
            self.simulation.step(steps * substeps)
            return
        for step in range(steps + 1):
            if step:
                self.simulation.step(substeps)
            for remember in self.after_step:
                remember()

    def forget(self, envs: Ints | None) -> None:
        """Their state has jumped, and so their cameras start afresh."""
        if self.state.frames:
            gone = range(self.simulation.n_envs) if envs is None else set(envs.tolist())
            kept = {
                camera: tuple(() if env in gone else own for env, own in enumerate(frames))
                for camera, frames in self.state.frames.items()
            }
            self.state = replace(self.state, frames=kept)

    def paint(self, body: int, color: Floats, envs: Ints) -> None:
        colors = np.full((self.simulation.n_envs, 3), self.state.colors.get(body, np.nan))
        colors[envs] = color
        self.state = replace(self.state, colors={**self.state.colors, body: colors})

    def shown(self, envs: Ints, on_device: bool = False) -> Shown:
        read = Reader(self.simulation, envs, on_device)
        xp = namespace(body_pos := read(Data.body_pos))
        colors = xp.full_like(body_pos, np.nan)
        for body, painted in self.state.colors.items():
            colors[:, body] = rows_like(colors, painted[envs])
        return Shown(
            body_pos=body_pos,
            body_quat=read(Data.body_quat),
            body_absent=read(Data.body_absent)[..., 0] != 0,
            body_variant=read(Data.body_variant)[..., 0],
            geom_size=read(Data.geom_size),
            body_color=xp.where(xp.isnan(colors), 0.0, colors),
            body_painted=~xp.isnan(colors[..., 0]),
        )

    def choose(self, wish: RendererName, lens: Lens, envs_in_image: int) -> RendererName:
        return _choose(self.options.renderer if wish == "auto" else wish, lens, envs_in_image)

    def renderer(self, name: RendererName) -> Renderer:
        if name not in self._renderers:
            if name == "raycast":
                from lavender_taichi.render.raycast import RayCaster

                self._renderers[name] = RayCaster(self.visuals, self.simulation.runtime)
            else:
                from lavender_taichi.render.gl import GlRenderer

                self._renderers[name] = GlRenderer(self.visuals)
        return self._renderers[name]

    def close(self) -> None:
        while self._renderers:
            self._renderers.popitem()[1].close()


def check_rendered_envs(options: VisOptions, n_envs: int) -> None:
    if (last := max(options.rendered_envs_idx or [0])) >= n_envs:
        raise ConfigError(
            f"VisOptions.rendered_envs_idx holds {last}, but there are {n_envs} environments, "
            "numbered from 0; build more, or list fewer"
        )


def _choose(wish: RendererName, lens: Lens, envs_in_image: int) -> RendererName:
    """The batch's size has no say for separate images, lest a policy see two kinds of them."""
    is_small = lens.width * lens.height <= SMALL_IMAGE
    is_crowded = envs_in_image > LARGE_OVERVIEW
    if wish == "raycast" or (wish == "auto" and (is_small or is_crowded)):
        return "raycast"
    from lavender_taichi.render import gl

    if (reason := gl.unavailable()) is None:
        return "pyrender"
    if wish == "pyrender":
        raise BackendError(f'pyrender cannot draw here: {reason}. renderer="raycast" needs no GL')
    _note_once(reason)
    return "raycast"


@cache
def _note_once(reason: str) -> None:
    warnings.warn(f"cameras use the ray caster, since pyrender cannot draw: {reason}", stacklevel=1)
