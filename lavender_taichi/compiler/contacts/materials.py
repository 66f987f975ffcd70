"""The contact parameters of pairs in which a geom has a material. See docs/materials.md."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.spec.parts import GeomSpec, SurfaceSpec

NO_MATERIAL = {"sliding_share": 1.0, "restitution": -1.0, "compliance": 0.0}
_FRICTION, _CONTACT_RADIUS = 1.0, 0.01  # where neither side states one
_ROUND = [kind for kind, shape in PRIMITIVES.items() if "radius" in shape.keys]


def mix_materials(geoms: Sequence[GeomSpec], a: Ints, b: Ints, columns: dict[str, Any]) -> None:
    """Correct the `columns` that MuJoCo's rules gave for each pair of `geoms[a]` and `geoms[b]`."""
    has_material = np.array([geom.surface is not None for geom in geoms])
    rows = np.flatnonzero(has_material[a] | has_material[b])
    if not len(rows):
        return
    sides, surfaces = np.array([a[rows], b[rows]]), list(map(_surface_of, geoms))

    def stated(name: str) -> Floats:
        """For both sides of each pair, with -1 for what is left to the other."""
        values = [getattr(surface, name) for surface in surfaces]
        return np.take([-1.0 if value is None else value for value in values], sides)

    def larger(values: Floats, otherwise: float) -> Floats:
        return np.where(values.max(axis=0) < 0, otherwise, values.max(axis=0))

    statics, dynamics = stated("static_friction"), stated("dynamic_friction")
    static = larger(statics, _FRICTION)
    dynamic = larger(np.where(dynamics < 0, statics, dynamics), _FRICTION)
    radii = np.array([rolling_radius(geom) for geom in geoms])
    radius = np.nan_to_num(radii[sides].min(axis=0), posinf=0.0)
    contact_radius = larger(stated("contact_radius"), _CONTACT_RADIUS)

    # A file's geom brings its own torsional and rolling friction, as far as its condim has them.
    own = np.array([_own_levers(geom) for geom in geoms])[sides].max(axis=0)
    torsion = np.maximum(own[:, 0], stated("torsional_friction").max(axis=0) * contact_radius)
    rolling = np.maximum(own[:, 1], stated("rolling_friction").max(axis=0) * radius)
    columns["friction"][rows] = np.column_stack([static, static, torsion, rolling, rolling])
    columns["condim"][rows] = np.select([rolling > 0, torsion > 0], [6, 4], 3)
    columns["sliding_share"][rows] = np.where(static > 0, dynamic / np.maximum(static, 1e-30), 1)
    columns["restitution"][rows] = stated("restitution").max(axis=0)
    columns["compliance"][rows] = stated("compliance").sum(axis=0)


def rolling_radius(geom: GeomSpec) -> float:
    return geom.size[0] if geom.shape in _ROUND else np.inf


def _surface_of(geom: GeomSpec) -> SurfaceSpec:
    return geom.surface or SurfaceSpec(static_friction=geom.friction[0] * (geom.condim > 1))


def _own_levers(geom: GeomSpec) -> tuple[float, float]:
    if geom.surface:
        return 0.0, 0.0
    return geom.friction[1] * (geom.condim > 3), geom.friction[2] * (geom.condim > 4)
