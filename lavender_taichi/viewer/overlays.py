"""What can be drawn over a scene: contacts, forces, sites, collision shapes, rays and marks."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.engine.pipeline.rays import ray_kernels
from lavender_taichi.geometry.hulls import hull_triangles
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.tables import Model
from lavender_taichi.render.visuals.shapes import Piece
from lavender_taichi.spec.parts import Vector
from lavender_taichi.viewer.canvas import Node, Picture, as_bytes, instances, linear
from lavender_taichi.viewer.frame import Frame
from lavender_taichi.viewer.shapes import Shapes, Solid, unit_node

Layer = Callable[[Frame], Picture]

MOST_MARKS = 20_000  # of one overlay. Beyond that it is thinned out
_COLLIDER = (0.1, 0.75, 0.45, 0.4)
_HIT, _MISS = (235, 60, 70), (150, 175, 215)


class Dots:
    def __init__(self, role: str, radius: float, colour: Vector) -> None:
        node = unit_node(role, GeomType.SPHERE)
        fixed = {**node.fixed, "batched_colors": as_bytes(linear(colour)), "cast_shadow": False}
        self._node, self._radius = Node(role, node.kind, fixed), radius

    def at(self, points: Floats) -> Picture:
        points = _thinned(points.reshape(-1, 3))
        quat, scale = np.tile([1, 0, 0, 0], (len(points), 1)), np.full(points.shape, self._radius)
        return {self._node: instances(points, quat, scale)} if len(points) else {}


class Lines:
    def __init__(self, role: str, colour: tuple[int, ...], pixels: float = 2.0) -> None:
        fixed = {"colors": colour, "thickness": pixels, "thickness_units": "screen"}
        self._node = Node(role, "line_segments", fixed)

    def at(self, ends: Floats) -> Picture:
        return _segments(self._node, ends)


class Overlays:
    """Their marks are sized for a scene whose moving parts have the radius `reach`."""

    def __init__(self, model: Model, reach: float) -> None:
        self._model, self._reach = model, reach
        self._dots = Dots("contacts", reach / 60, (1.0, 0.55, 0.1))
        head = {"shaft_radius": reach / 160, "head_radius": reach / 60, "head_length": reach / 25}
        self._arrows = Node("forces", "arrows", {"colors": (220, 50, 60), **head})
        axes = {"axes_length": reach / 8, "axes_radius": reach / 200}
        self._axes = Node("sites", "batched_axes", axes)
        self._hits, self._misses = Lines("hits", _HIT, 1.5), Lines("misses", _MISS, 1.0)
        self.layers: dict[str, Layer] = {
            "contacts": lambda frame: self._dots.at(frame.contacts["position"]),
            "forces": self._forces,
            "sites": self._sites,
            "collision shapes": lambda frame: self._colliders.picture(replace(frame, colours={})),
            "rays": self._rays,
        }

    def _forces(self, frame: Frame) -> Picture:
        """The weight of all that moves is as long as the reach. Length goes by the square root."""
        body, contacts = self._model.body, frame.contacts
        weight = 9.81 * max(body.mass[body.last_dof >= 0].sum(), 1e-9)
        on_static = body.last_dof[contacts["link_b"], None] < 0
        force = np.where(on_static, -contacts["force"], contacts["force"])
        share = np.linalg.norm(force, axis=1) / weight
        felt = share > 1e-4
        start, share = contacts["position"][felt], share[felt, None]
        length = self._reach * np.sqrt(np.minimum(share, 4))
        end = start + force[felt] / (weight * share) * length
        return _segments(self._arrows, np.stack([start, end], axis=1))

    def _sites(self, frame: Frame) -> Picture:
        site = self._model.site
        if not len(site):
            return {}
        scale = frame.present[:, site.body, None].repeat(3, axis=2)
        return {self._axes: instances(*frame.place(site.body, site.pos, site.quat), scale)}

    def _rays(self, frame: Frame) -> Picture:
        ray, site = self._model.scenery.ray, self._model.site
        if not len(ray):
            return {}
        frame.simulation.run(("kinematics", *ray_kernels(self._model, frame.simulation.plan)))
        mount, rows = (
            self._model.sensing.mount,
            np.where(ray.site < 0, len(site) + ray.mount, ray.site),
        )
        bodies, pos, quat = (
            np.concatenate([getattr(site, key), getattr(mount, key)])[rows]
            for key in ("body", "pos", "quat")
        )
        distance, (pos, quat) = frame.read(Data.ray_distance), frame.place(bodies, pos, quat)
        x, y, z = (quats_rotate(quat, axis) for axis in np.eye(3))
        if (level := ray.level[:, None] != 0).any():
            left = np.cross(ray.up, x)
            upright = np.linalg.norm(left, axis=-1, keepdims=True) < 1e-4
            left = np.where(upright, y - ray.up * (y * ray.up).sum(-1, keepdims=True), left)
            left /= np.maximum(np.linalg.norm(left, axis=-1, keepdims=True), 1e-12)
            levelled = np.cross(left, ray.up), left, ray.up
            x, y, z = (np.where(level, *both) for both in zip(levelled, (x, y, z), strict=True))
        origin, way = (
            x * local[:, :1] + y * local[:, 1:2] + z * local[:, 2:]
            for local in (ray.origin, ray.direction)
        )
        reach = np.where(np.isfinite(ray.reach), ray.reach, 4 * self._reach)[:, None]
        end = origin + way * np.where(distance < 0, reach, distance)
        ends = np.stack([pos + origin, pos + end], axis=2)
        hit, present = distance[..., 0] >= 0, frame.present[:, bodies]
        present = present & (mount.follower[ray.mount] < 0)  # only the kernels know where those are
        return self._hits.at(ends[hit & present]) | self._misses.at(ends[~hit & present])

    @cached_property
    def _colliders(self) -> Shapes:
        """Planes, heightfields and triangles collide just as they are drawn."""
        geom, solids, pieces = self._model.geom, [], defaultdict(list)
        for row, kind in enumerate(map(GeomType, geom.type)):
            body, pose = int(geom.body[row]), (geom.pos[row], geom.quat[row])
            variant = int(geom.variant[row])
            if geom.root[row] >= 0:
                continue
            if kind == GeomType.MESH:
                pieces[body, variant].append(_hull(self._model, geom.hull[row]).moved(*pose))
            elif kind > GeomType.HEIGHTFIELD:
                box = tuple(geom.bounding_box[row])
                solids.append(Solid(kind, body, *pose, box, row, _COLLIDER, variant))
        return Shapes("colliders", solids, pieces)


def _hull(model: Model, row: int) -> Piece:
    start = model.hull.vertex_start[row]
    points = model.vertex.pos[start : start + model.hull.vertex_count[row]]
    hull = hull_triangles(points)
    faces = np.arange(hull.corners.size, dtype=np.int32).reshape(-1, 3)
    return Piece(points[hull.corners.ravel()], faces, hull.normals.repeat(3, 0), rgba=_COLLIDER)


def _segments(node: Node, ends: Floats) -> Picture:
    ends = _thinned(ends.reshape(-1, 2, 3))
    return {node: {"points": ends.astype(np.float32)}} if len(ends) else {}


def _thinned(marks: Floats) -> Floats:
    marks = marks[(np.abs(marks) < 1e30).all(axis=tuple(range(1, marks.ndim)))]
    return marks[:: max(-(-len(marks) // MOST_MARKS), 1)]
