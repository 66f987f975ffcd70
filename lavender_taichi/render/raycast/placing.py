"""The tables of one view: where each look is in each environment, seen from its camera."""

from functools import partial

import numpy as np

from lavender_taichi.core.arrays import like, namespace
from lavender_taichi.core.columns import Floats, Table
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.core.transforms import quat_multiply, quats_rotate, quats_to_axes
from lavender_taichi.kernels.pictures.tables import Eyes, Groups, Props
from lavender_taichi.kernels.rays.geometry import SEAM
from lavender_taichi.render.raycast.geometry import SceneGeometry
from lavender_taichi.render.view import View

_ROUNDING = 1e-5  # of a sphere's distance from the camera, by which it is widened


def place(geometry: SceneGeometry, view: View) -> list[Table]:
    """Each environment has a group of its solids, and one of its planes."""
    shown, mounts, count = view.shown, geometry.mounts, len(view.shown)
    solids = len(mounts) - geometry.plane_count
    xp, constant = namespace(shown.body_pos), partial(like, shown.body_pos)
    body = constant(mounts.body)
    body_quat = shown.body_quat[:, body]
    centre = shown.body_pos[:, body] - view.camera_pos[:, None]
    centre = centre + quats_rotate(body_quat, mounts.pos)
    absent = ~shown.present(mounts.body, mounts.variant)
    if view.offsets is not None:
        centre[:, :solids] += view.offsets[:, None]
        absent[1:, solids:] = True
    size = xp.asarray(xp.tile(constant(mounts.size), (count, 1, 1)), copy=True)  # even if empty
    resizable = mounts.collider >= 0
    colliders = constant(mounts.collider[resizable])
    size[:, constant(np.flatnonzero(resizable))] = shown.geom_size[:, colliders]
    radius = _radii(geometry, size) + _ROUNDING * xp.max(abs(centre), axis=-1) + SEAM
    radius = xp.where(absent, -1.0, radius)
    painted = shown.body_painted[:, body, None]
    props = Props(
        look=np.tile(np.arange(len(mounts)), count),
        centre=centre,
        radius=radius,
        quat=quat_multiply(body_quat, mounts.quat),
        size=size,
        color=xp.where(painted, shown.body_color[:, body], constant(mounts.color)),
    )
    spheres = [_around(centre[:, run], radius[:, run]) for run in np.s_[:solids, solids:]]
    groups = Groups(
        start=np.add.outer(np.arange(count) * len(mounts), (0, solids)),
        count=np.tile((solids, geometry.plane_count), count),
        centre=xp.stack([middle for middle, _ in spheres], axis=1),
        radius=xp.stack([reach for _, reach in spheres], axis=1),
    )
    images = len(view.camera_pos)
    eyes = Eyes(
        axes=quats_to_axes(view.camera_quat),
        group_start=np.arange(0, 2 * images, 2, dtype=np.int32),
        group_count=np.full(images, len(groups) // images),
    )
    return [eyes, groups, props]


def _radii(geometry: SceneGeometry, size: Floats) -> Floats:
    xp, (x, y, z) = namespace(size), (size[..., axis] for axis in range(3))
    radii: Floats = xp.sqrt(x * x + y * y + xp.maximum(z, like(size, geometry.mounts.top)) ** 2)
    for kind, shape in PRIMITIVES.items():
        radii = xp.where(like(size, geometry.looks.type == kind), shape.reach(x, y, z), radii)
    return radii


def _around(centres: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """For each environment, a sphere round those of its spheres that are present."""
    xp, present = namespace(radii), radii >= 0
    count = xp.sum(present, axis=1, keepdims=True).clip(1)
    middle = xp.sum(centres * present[..., None], axis=1) / count
    reaches = xp.linalg.vector_norm(centres - middle[:, None], axis=-1) + radii
    none = xp.full_like(middle[:, :1], -1.0)  # there may be no spheres at all
    reaches = xp.concat([none, xp.where(present, reaches, none)], axis=1)
    return middle, xp.max(reaches, axis=1) * (1 + _ROUNDING)
