"""A camera that keeps what moves in sight, and that moves only when it has to."""

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.transforms import normalized, quat_to_matrix, quats_rotate, z_axis_to_quat
from lavender_taichi.model.tables import Model
from lavender_taichi.render.gl.drawables import drawables
from lavender_taichi.render.view import Lens, Shown
from lavender_taichi.render.visuals.visuals import Visuals
from lavender_taichi.spec.parts import Vector

_TO_CAMERA = normalized((0.7, -1.0, 0.55))  # where z is up
_MARGIN = 1.05
_MOST_GROWTH = 8.0  # what flies farther off than this is let go


class Framing:
    """Holds a ball round each environment. All are of one size, so that they can be compared."""

    def __init__(self, visuals: Visuals, model: Model, up: Vector) -> None:
        drawn = drawables(visuals)
        moves = (model.body.last_dof >= 0) | (model.body.mocap >= 0)
        moves[model.body.parent[moves]] = True  # an arm's base belongs in the picture
        solids = [drawable for drawable in drawn if not drawable.is_ground]
        chosen = [
            drawable for drawable in solids if drawable.body and moves[drawable.body]
        ] or solids
        self._bodies = [drawable.body for drawable in chosen] or [0]
        self._variants = [drawable.variant for drawable in chosen] or [0]
        self._middles = np.array([drawable.centre for drawable in chosen] or [np.zeros(3)])
        self._radii = np.array([drawable.radius for drawable in chosen] or [1.0])
        self._to_camera = quat_to_matrix(z_axis_to_quat(up)) @ _TO_CAMERA
        self._centres: Floats | None = None
        self._radius = self._largest = 0.0

    def follow(self, shown: Shown, lens: Lens) -> tuple[Floats, Floats]:
        """The camera's position and what it looks at, in each environment."""
        centres, radii = self._bounds(shown)
        if self._centres is None:
            self._centres, self._largest = centres, _MOST_GROWTH * radii.max()
        self._radius = max(self._radius, min(_MARGIN * radii.max(), self._largest))
        gaps = centres - self._centres
        lengths = np.maximum(np.linalg.norm(gaps, axis=1), 1e-9)
        shares = np.clip((lengths + radii - self._radius) / lengths, 0, 1)
        self._centres = self._centres + gaps * np.where(radii > self._largest, 0, shares)[:, None]
        slope = min(lens.width / lens.fx, lens.height / lens.fy) / 2
        return self._centres + self._to_camera * self._radius / slope, self._centres

    def _bounds(self, shown: Shown) -> tuple[Floats, Floats]:
        pos, quat = shown.body_pos[:, self._bodies], shown.body_quat[:, self._bodies]
        points = pos + quats_rotate(quat, self._middles)
        counts = shown.present(self._bodies, self._variants) & (np.abs(points) < 1e6).all(axis=2)
        centres, radii = np.zeros((len(shown), 3)), np.full(len(shown), self._radii.max())
        for env in np.flatnonzero(counts.any(axis=1)):
            own, reach = points[env, counts[env]], self._radii[counts[env], None]
            centres[env] = ((own - reach).min(axis=0) + (own + reach).max(axis=0)) / 2
            radii[env] = (np.linalg.norm(own - centres[env], axis=1) + reach[:, 0]).max()
        return centres, radii
