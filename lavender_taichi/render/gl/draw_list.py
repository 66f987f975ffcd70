"""What one picture holds: where each drawable is, whether it is in sight, and its detail."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.transforms import quats_to_axes
from lavender_taichi.render.gl.drawables import Detail, Drawable
from lavender_taichi.render.view import View
from lavender_taichi.render.visuals.shapes import PLANE_REACH
from lavender_taichi.spec.parts import vector

_FARTHEST_GROUND = 1e4  # beyond this, float32 cannot keep an endless plane flat


class Placed(NamedTuple):
    drawable: Drawable
    pose: Floats  # (4, 4), in the world's axes, from the camera
    detail: Detail
    paint: Floats  # a colour, and 1 if it counts


def rotations(quats: Floats) -> Floats:
    """Those of a diverged environment come out as NaN."""
    return quats_to_axes(quats / np.linalg.norm(quats, axis=-1, keepdims=True)).swapaxes(-1, -2)


class DrawList:
    """All pictures of a view at once. Arrays have a row per environment, a column per drawable."""

    def __init__(self, drawables: Sequence[Drawable], view: View) -> None:
        self.drawables, self.view, shown = drawables, view, view.shown
        bodies = [drawable.body for drawable in drawables]
        frames = np.reshape([drawable.frame for drawable in drawables], (-1, 4, 4))
        self.cameras = rotations(view.camera_quat)
        self.body_axes = rotations(shown.body_quat)
        self.is_ground = np.array([drawable.is_ground for drawable in drawables], bool)
        self._is_plane = is_plane = np.array([drawable.is_plane for drawable in drawables], bool)
        poses = np.zeros((len(shown), len(drawables), 4, 4))
        poses[..., :3, :3], poses[..., 3, 3] = self.body_axes[:, bodies], 1
        poses[..., :3, 3] = shown.body_pos[:, bodies] - view.camera_pos[:, None]
        variants = [drawable.variant for drawable in drawables]
        self.present = shown.present(bodies, variants) & np.isfinite(poses).all(axis=(2, 3))
        if view.offsets is not None:
            poses[..., :3, 3] += view.offsets[:, None] * ~is_plane[:, None]
            self.present[1:, is_plane] = False
        self.poses = np.nan_to_num(poses, posinf=0, neginf=0) @ frames
        self.paints = np.dstack([shown.body_color, shown.body_painted])[:, bodies].astype(float)
        self.paints[self.paints[..., 3] == 0] = 0

        middles = np.reshape([(*drawable.centre, 1) for drawable in drawables], (-1, 4))
        self.centres = np.einsum("efij,fj->efi", self.poses[..., :3, :], middles)
        self._growth = np.ones(self.present.shape)
        self._resized = np.zeros(self.present.shape, bool)
        self.radii = np.tile([drawable.radius for drawable in drawables], (len(shown), 1))
        for column, drawable in enumerate(drawables):
            self._note_sizes(column, drawable)
        self.ranges = np.linalg.norm(self.centres, axis=2)
        self.in_sight = self.present & (is_plane | self._in_frustum())

    def envs(self, image: int) -> slice:
        return slice(image, image + 1) if self.view.offsets is None else slice(0, None)

    def placed(
        self, image: int, chosen: NDArray[np.bool_], *, exact: bool = False
    ) -> Iterator[Placed]:
        """The `chosen` drawables of a picture, nearest first and the ground last."""
        envs, (segments, cells) = self.envs(image), self._exact if exact else self._sufficient
        rows, columns = np.nonzero(chosen[envs])
        rows += envs.start
        order = np.lexsort([self.ranges[rows, columns], self.is_ground[columns]])
        for at in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            drawable, sizes = self.drawables[at[1]], None
            if self._resized[at]:
                own = self.view.shown.geom_size[at[0]]
                sizes = tuple(vector(own[geom.collider]) for geom in drawable.resizable)
            detail = Detail(int(segments[at]), float(cells[at]), sizes)
            yield Placed(drawable, self.poses[at], detail, self.paints[at])

    def projection(self, image: int) -> Floats:
        """Upside down, so that GL's first row is the image's top."""
        lens, matrix = self.view.lens, np.zeros((4, 4))
        near, far = self._near(image), lens.far
        matrix[0, :3] = 2 * lens.fx / lens.width, 0, 1 - 2 * lens.cx / lens.width
        matrix[1, :3] = 0, -2 * lens.fy / lens.height, 1 - 2 * lens.cy / lens.height
        matrix[2, 2:], matrix[3, 2] = np.array([far + near, 2 * far * near]) / (near - far), -1
        matrix[:, :3] = matrix[:, :3] @ self.cameras[image].T
        return matrix

    def rays(self, image: int) -> Floats:
        """From (u, v, 1) to the point at depth 1 that is seen there."""
        lens, matrix = self.view.lens, np.eye(4)
        own = [
            (1 / lens.fx, 0, -lens.cx / lens.fx),
            (0, -1 / lens.fy, lens.cy / lens.fy),
            (0, 0, -1),
        ]
        matrix[:3, :3] = self.cameras[image] @ own
        return matrix

    def spread_out(self, plane: Placed, reach: float) -> tuple[Floats, Floats]:
        """The pose that spreads an endless plane round the camera, and its `uv_stretch`."""
        is_endless = np.less_equal(plane.drawable.geoms[0].spec.size[:2], 0)
        scale = np.where(is_endless, min(reach * self._spread, _FARTHEST_GROUND) / PLANE_REACH, 1)
        shift = np.where(is_endless, -plane.pose[:3, 3] @ plane.pose[:3, :2], 0)
        move = np.diag([*scale, 1, 1])
        move[:2, 3] = shift
        uv_shift = (shift * plane.drawable.uv_per_metre + (1 - scale) / 2) % 1
        return plane.pose @ move, np.concatenate([scale, uv_shift])

    def _near(self, image: int) -> float:
        """Pushed out towards what is seen, or else GL could not tell distant surfaces apart."""
        lens, envs = self.view.lens, self.envs(image)
        poses = self.poses[envs]
        heights = np.abs((poses[..., :3, 2] * poses[..., :3, 3]).sum(axis=-1))
        ranges = np.where(self._is_plane, heights, self.ranges[envs] - self.radii[envs])
        nearest = ranges[self.in_sight[envs]].min(initial=lens.far) / self._spread
        return max(lens.near, float(nearest) / 2)

    def _note_sizes(self, column: int, drawable: Drawable) -> None:
        for geom in drawable.resizable:
            sizes = self.view.shown.geom_size[:, geom.collider]
            used = sizes.any(axis=0)
            sizes, written = sizes[:, used], np.array(geom.spec.size)[used]
            self._resized[:, column] |= (np.abs(sizes - written) > 1e-6 * written).any(axis=1)
            growth = (sizes / np.maximum(written, 1e-9)).max(axis=1, initial=1.0)
            self._growth[:, column] = np.maximum(self._growth[:, column], growth)
        self._growth[~self._resized[:, column], column] = 1
        self.radii[:, column] *= 2 * self._growth[:, column] - 1

    @cached_property
    def _slopes(self) -> Floats:
        """Of the image's left, right, bottom and top edges, outwards."""
        lens = self.view.lens
        edges = lens.cx, lens.width - lens.cx, lens.height - lens.cy, lens.cy
        return np.divide(edges, (lens.fx, lens.fx, lens.fy, lens.fy))

    @cached_property
    def _spread(self) -> float:
        """The greatest range at depth 1."""
        return float(np.linalg.norm([1, *np.abs(self._slopes).reshape(2, 2).max(axis=1)]))

    def _in_frustum(self) -> NDArray[np.bool_]:
        local = self.centres @ self.cameras
        sides = np.column_stack([(-1, 1, 0, 0), (0, 0, -1, 1), self._slopes])
        beyond = (local @ sides.T / np.linalg.norm(sides, axis=1)).max(axis=2)
        return np.asarray(np.maximum(beyond, -local[..., 2] - self.view.lens.far) < self.radii)

    @cached_property
    def _exact(self) -> tuple[Floats, Floats]:
        return self._details(exact=True)

    @cached_property
    def _sufficient(self) -> tuple[Floats, Floats]:
        return self._details(exact=False)

    def _details(self, *, exact: bool) -> tuple[Floats, Floats]:
        lens = self.view.lens
        pixels = np.maximum(self.ranges - self.radii, lens.near) / max(lens.fx, lens.fy)
        segments, cells = np.zeros((2, *pixels.shape))
        for column, drawable in enumerate(self.drawables):
            at = np.s_[:, column]
            segments[at], cells[at] = drawable.details(pixels[at], self._growth[at], exact=exact)
        return segments, cells
