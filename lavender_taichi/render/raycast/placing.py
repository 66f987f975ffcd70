"""The tables of one view: where each look is in each environment, seen from its camera."""

import numpy as np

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
    body_quat = shown.body_quat[:, mounts.body]
    centre = shown.body_pos[:, mounts.body] - view.camera_pos[:, None]
    centre = centre + quats_rotate(body_quat, mounts.pos)
    absent = ~shown.present(mounts.body, mounts.variant)
    if view.offsets is not None:
        centre[:, :solids] += view.offsets[:, None]
        absent[1:, solids:] = True
    size, resizable = np.tile(mounts.size, (count, 1, 1)), mounts.collider >= 0
    size[:, resizable] = shown.geom_size[:, mounts.collider[resizable]]
    radius = _radii(geometry, size) + _ROUNDING * np.abs(centre).max(axis=-1) + SEAM
    radius[absent] = -1.0
    painted = shown.body_painted[:, mounts.body, None]
    props = Props(
        look=np.tile(np.arange(len(mounts)), count),
        centre=centre,
        radius=radius,
        quat=quat_multiply(body_quat, mounts.quat),
        size=size,
        color=np.where(painted, shown.body_color[:, mounts.body], mounts.color),
    )
    spheres = [_around(centre[:, run], radius[:, run]) for run in np.s_[:solids, solids:]]
    groups = Groups(
        start=np.add.outer(np.arange(count) * len(mounts), (0, solids)),
        count=np.tile((solids, geometry.plane_count), count),
        centre=np.stack([middle for middle, _ in spheres], axis=1),
        radius=np.stack([reach for _, reach in spheres], axis=1),
    )
    images = len(view.camera_pos)
    eyes = Eyes(
        axes=quats_to_axes(view.camera_quat),
        group_start=np.arange(0, 2 * images, 2, dtype=np.int32),
        group_count=np.full(images, len(groups) // images),
    )
    return [eyes, groups, props]


def _radii(geometry: SceneGeometry, size: Floats) -> Floats:
    kind, (x, y, z) = geometry.looks.type, np.moveaxis(size, -1, 0)
    rounded = {kind: shape.reach(x, y, z) for kind, shape in PRIMITIVES.items()}
    corner = np.sqrt(x * x + y * y + np.maximum(z, geometry.mounts.top) ** 2)
    return np.select([kind == each for each in rounded], list(rounded.values()), corner)


def _around(centres: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """For each environment, a sphere round those of its spheres that are present."""
    present = radii >= 0
    middle = (centres * present[..., None]).sum(axis=1) / np.maximum(present.sum(axis=1), 1)[
        :, None
    ]
    reaches = np.linalg.norm(centres - middle[:, None], axis=-1) + radii
    return middle, reaches.max(axis=1, where=present, initial=-1.0) * (1 + _ROUNDING)
