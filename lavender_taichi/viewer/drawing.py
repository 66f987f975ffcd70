"""How a built scene is drawn, live or in a replay: its shapes, its grid and its first view."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np

from lavender_taichi.core.arrays import Indices
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.geometry.solids import half_extents
from lavender_taichi.render.visuals.shapes import Piece
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals
from lavender_taichi.viewer.canvas import FIELD_OF_VIEW, LAVENDER, Node, Picture
from lavender_taichi.viewer.frame import Frame
from lavender_taichi.viewer.ground import Ground
from lavender_taichi.viewer.overlays import Lines, Overlays
from lavender_taichi.viewer.shapes import Shapes, Solid

USUAL_ENVS, MOST_ENVS = 16, 1024  # on the grid
_RING = np.column_stack([wave(np.linspace(0, math.tau, 49)) for wave in (np.cos, np.sin)])
_LONGEST_FALL = 12  # times the reach, that the first view makes room for
_WALL = 1e-3  # half the thickness of a plane that is not the floor


class Drawing:
    def __init__(self, scene: Scene, envs_idx: Indices) -> None:
        if not isinstance(scene, Scene):
            raise ConfigError(f"expected a Scene, got {type(scene).__name__}; try its .scene")
        self.simulation, self.grid = internals(scene).world.simulation, _grid_of(scene, envs_idx)
        self.up = np.eye(3)["xyz".index(scene.up)]
        self._across = np.array([[1.0, 0, 0], np.cross(self.up, [1, 0, 0])])  # the level axes
        self._visualizer = internals(scene).world.visualizer
        model, visuals = self.simulation.model, self._visualizer.visuals
        stacked = Frame(self.simulation, self.grid, np.zeros((len(self.grid), 3)), {})
        self.ground = Ground(visuals, stacked, self.up)
        solids = []
        pieces: dict[tuple[int, int], list[Piece]] = defaultdict(list)
        for geom in visuals.shown:
            spec, pose = geom.spec, (geom.pos, geom.quat)
            if spec.mesh or spec.heightfield:
                pieces[geom.body, spec.variant] += [
                    piece.moved(*pose) for piece in visuals.pieces(geom)
                ]
            elif spec.shape != GeomType.PLANE:
                box = half_extents(spec.shape, spec.size)
                solids.append(
                    Solid(spec.shape, geom.body, *pose, box, geom.collider, geom.rgba, spec.variant)
                )
            elif geom is not self.ground.floor:
                box = (spec.size[0] or 10.0, spec.size[1] or 10.0, _WALL)
                rgba = (*geom.rgba[:3], min(geom.rgba[3], 0.3))
                solids.append(Solid(GeomType.BOX, geom.body, *pose, box, -1, rgba))
        self.shapes = Shapes("bodies", solids, pieces)
        everything = self.shapes.corners(stacked, np.arange(len(model.body), dtype=np.int32))
        self._moving = np.flatnonzero(model.body.last_dof >= 0).astype(np.int32)
        reach = _sphere(self._subject(stacked))[1]
        width = np.ptp(everything @ self._across.T, axis=0).max() if len(everything) else 0
        self._places = self._arranged(max(1.1 * width, 1.8 * reach))
        self.reach, self.overlays = reach, Overlays(model, reach)
        self.ground.rule(reach)
        self._ring = Lines("chosen ring", LAVENDER, 3)
        self._tag = Node("chosen tag", "label", {"anchor": "bottom-center", "depth_test": False})

    def frame(self, env: int, grid: bool) -> Frame:
        """That environment is at the origin, or else the first, if it is not on the grid."""
        colours = self._visualizer.state.colors
        if not grid:
            return Frame(self.simulation, np.array([env], np.int32), np.zeros((1, 3)), colours)
        selected = int((self.grid == env).argmax())
        return Frame(
            self.simulation, self.grid, self._places - self._places[selected], colours, selected
        )

    def picture(self, frame: Frame) -> Picture:
        return self.ground.picture(frame) | self.shapes.picture(frame)

    def mark(self, frame: Frame) -> Picture:
        """On a grid, a ring under the chosen environment's moving bodies and its number above."""
        if len(frame.envs) == 1:
            return {}
        points = frame.body_pos[frame.selected, self._moving if len(self._moving) else [0]]
        points = np.nan_to_num(points).clip(-1e6, 1e6)
        centre, heights = points.mean(axis=0), points @ self.up
        centre -= self.up * (centre @ self.up)
        level = self.ground.level(frame, heights.min()) + self.reach / 100
        ring = centre + level * self.up + 0.8 * self.reach * _RING @ self._across
        top = centre + (heights.max() + self.reach / 2) * self.up
        tag = {"text": f"env {frame.envs[frame.selected]}", "position": top}
        return self._ring.at(np.stack([ring[:-1], ring[1:]], axis=1)) | {self._tag: tag}

    def view(self, frame: Frame) -> tuple[Floats, Floats]:
        """From where to look, and at what, to see all that moves and the floor it may fall to."""
        points = self._subject(frame)
        heights = points @ self.up - self.ground.level(frame, np.inf)
        near = np.abs(heights) < _LONGEST_FALL * self.reach
        centre, radius = _sphere(np.vstack([points, points[near] - heights[near, None] * self.up]))
        rise = 0.45 if len(frame.envs) == 1 else 0.75
        way = np.array([0.6, -0.85]) @ self._across + rise * self.up
        distance = radius / math.sin(FIELD_OF_VIEW / 2) * (1.35 if len(frame.envs) == 1 else 1.0)
        return centre + distance * way / np.linalg.norm(way), centre

    def drift(self, frame: Frame) -> Floats:
        """How far the selected environment's first moving body has gone along the ground."""
        pos = frame.body_pos[frame.selected, self._moving[0] if len(self._moving) else 0]
        return np.asarray(np.nan_to_num(pos - self.up * (pos @ self.up), posinf=0, neginf=0))

    def lowest(self) -> float:
        """A height that is just under all that moves."""
        return float((self._subject(self.frame(0, grid=False)) @ self.up).min(initial=np.inf))

    def _subject(self, frame: Frame) -> Floats:
        bodies = np.arange(frame.body_pos.shape[1], dtype=np.int32)
        points = self.shapes.corners(frame, self._moving)
        return points if len(points) else self.shapes.corners(frame, bodies)

    def _arranged(self, roomy: float) -> Floats:
        """As `build` was told, but with no gaps for those that are not shown, and never stacked."""
        grid = self._visualizer.grid
        grid = grid if any(grid.spacing) else replace(grid, spacing=(roomy, roomy))
        return grid.offsets(len(self.grid), self._visualizer.up)


def _grid_of(scene: Scene, envs_idx: Indices) -> Ints:
    visualizer = internals(scene).world.visualizer
    if envs_idx is None:
        return visualizer.rendered_envs[
            : MOST_ENVS if visualizer.options.rendered_envs_idx else USUAL_ENVS
        ]
    envs = internals(scene).world.select(envs_idx).indices
    if not 1 <= len(envs) <= MOST_ENVS:
        raise ConfigError(f"envs_idx must name 1 to {MOST_ENVS:,} environments, got {len(envs):,}")
    return envs


def _sphere(points: Floats) -> tuple[Floats, float]:
    if not len(points):
        return np.zeros(3), 1.0
    low, high = points.min(axis=0), points.max(axis=0)
    return (low + high) / 2, max(float(np.linalg.norm(high - low)) / 2, 1e-3)
