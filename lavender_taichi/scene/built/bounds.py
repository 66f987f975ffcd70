"""The box along the world's axes round the shapes of an entity."""

from collections.abc import Sequence

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.transforms import quat_multiply, quats_rotate, quats_to_axes
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data


def bounds(simulation: Simulation, geoms: Sequence[int], envs: Ints | None) -> Floats:
    """(envs, 2, 3): the lowest corner, and the highest."""
    model, lows, highs = simulation.model, [], []
    for geom in geoms:
        body, row = model.geom.body[geom : geom + 1], range(geom, geom + 1)
        quat = simulation.read(Data.body_quat, envs, body)
        centre = simulation.read(Data.body_pos, envs, body)
        centre = centre + quats_rotate(quat, model.geom.pos[geom])
        axes = quats_to_axes(quat_multiply(quat, model.geom.quat[geom]))
        if model.geom.type[geom] == GeomType.MESH:
            points = model.mesh_points(geom) @ axes
            low, high = points.min(axis=1), points.max(axis=1)
        else:
            high = _reach(model.geom.type[geom], simulation.read(Data.geom_box, envs, row), axes)
            low = -high
        exists = simulation.read(Data.body_variant, envs, body) == model.geom.variant[geom]
        lows.append(np.where(exists, centre + low, np.inf))
        highs.append(np.where(exists, centre + high, -np.inf))
    return np.stack([np.min(lows, axis=0), np.max(highs, axis=0)], axis=1)


def _reach(shape: int, half: Floats, axes: Floats) -> Floats:
    """Along the world's axes, of a shape that fills a box of these half extents."""
    arms, radius = abs(axes * half[:, :, None]), half[:, :1]
    match shape:
        case GeomType.PLANE:
            reach = np.full(half.shape, np.inf)
        case GeomType.SPHERE | GeomType.ELLIPSOID:
            reach = np.linalg.norm(arms, axis=1)
        case GeomType.CAPSULE:
            reach = radius + abs(axes[:, 2]) * (half[:, 2:] - radius)
        case GeomType.CYLINDER:
            reach = np.linalg.norm(arms[:, :2], axis=1) + arms[:, 2]
        case _:
            reach = arms.sum(axis=1)
    return reach
