"""The ground: a ruled plane to look at, and the surfaces that a click can land on."""

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.transforms import quats_rotate, z_axis_to_quat
from lavender_taichi.render.visuals.visuals import VisualGeom, Visuals
from lavender_taichi.viewer.canvas import Node, Picture
from lavender_taichi.viewer.frame import Frame

_NORMAL = np.array([0.0, 0.0, 1.0])


class Ground:
    """The first plane that faces up is the floor. Only the selected environment's is drawn.

    With neither a floor nor terrain, bare lines mark the level of the origin.
    """

    def __init__(self, visuals: Visuals, frame: Frame, up: Floats) -> None:
        planes = (geom for geom in visuals.shown if geom.spec.shape == GeomType.PLANE)
        level = (
            geom for geom in planes if quats_rotate(_pose(geom, frame)[1][0], _NORMAL) @ up > 0.5
        )
        self.floor, self._up = next(level, None), up
        self._terrains = [
            (geom, piece.vertices[piece.faces])
            for geom in visuals.shown
            if geom.spec.heightfield
            for piece in visuals.pieces(geom)
        ]
        self._node: Node | None = None

    def rule(self, reach: float) -> None:
        """Choose the floor's squares for a scene of about this radius."""
        cell = 10.0 ** np.floor(np.log10(reach / 2))
        fixed = {
            "infinite_grid": True,
            "cell_size": cell,
            "section_size": 10 * cell,
            "cell_color": (205, 200, 224),
            "section_color": (160, 150, 200),
            "cell_thickness": 0.7,
            "plane_color": (238, 236, 248),
            "plane_opacity": 1.0 if self.floor else 0.0,
            "shadow_opacity": 0.2 if self.floor else 0.0,
            "fade_distance": 20 * reach,
        }
        self._node = Node("floor", "grid", fixed)

    def picture(self, frame: Frame) -> Picture:
        if self._node and not (self.floor or self._terrains):
            return {self._node: {"wxyz": z_axis_to_quat(self._up)}}
        if not (self.floor and self._node and frame.present[frame.selected, self.floor.body]):
            return {}
        pos, quat = (each[frame.selected] for each in _pose(self.floor, frame))
        return {self._node: {"position": pos, "wxyz": quat}}

    def level(self, frame: Frame, otherwise: float) -> float:
        """The height of the floor, if there is one."""
        return (
            float(_pose(self.floor, frame)[0][frame.selected] @ self._up)
            if self.floor
            else otherwise
        )

    def hit(self, frame: Frame, origin: Floats, direction: Floats) -> Floats | None:
        """Where a ray lands, in the coordinates of the environment that is drawn there."""
        hits = []
        for geom, triangles in self._terrains:
            for row, (pos, quat) in enumerate(zip(*_pose(geom, frame), strict=True)):
                back = quat * (1, -1, -1, -1)
                way = _way_to(
                    triangles, quats_rotate(back, origin - pos), quats_rotate(back, direction)
                )
                hits += [(way, row)] * bool(frame.present[row, geom.body] and way < np.inf)
        point, normal = np.zeros(3), self._up
        if self.floor:
            point, quat = (each[frame.selected] for each in _pose(self.floor, frame))
            normal = quats_rotate(quat, _NORMAL)
        if (self.floor or not self._terrains) and abs(slope := direction @ normal) > 1e-4:
            way = float((point - origin) @ normal / slope)
            gaps = np.linalg.norm(origin + way * direction - frame.offsets, axis=1)
            hits += [(way, int(gaps.argmin()))] * bool(way > 0)
        if not hits:
            return None
        way, row = min(hits)
        return np.asarray(origin + way * direction - frame.offsets[row])


def _pose(geom: VisualGeom, frame: Frame) -> tuple[Floats, Floats]:
    pos, quat = frame.place(np.array([geom.body]), geom.pos, geom.quat)
    return pos[:, 0], quat[:, 0]


def _way_to(triangles: Floats, origin: Floats, direction: Floats) -> float:
    """Along a ray, to the nearest triangle that faces it."""
    a, b, c = np.moveaxis(triangles - origin, 1, 0)
    sides = np.array([np.cross(p, q) @ direction for p, q in ((a, b), (b, c), (c, a))])
    inside = (sides <= 0).all(axis=0) & (sides.sum(axis=0) < 0)
    ways = (np.cross(a, b) * c).sum(axis=1)[inside] / sides.sum(axis=0)[inside]
    return float(ways[ways > 0].min(initial=np.inf))
