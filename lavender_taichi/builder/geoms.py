"""The one route from a shape's keys to its geoms, for morphs and for the builder's bodies.

`keys` are further fields of each `GeomSpec`.
"""

from dataclasses import replace
from typing import Any

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.paths import find_model_file
from lavender_taichi.core.shape_keys import MeshFile, Shaped
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.geometry.decomposition import decomposed_solid
from lavender_taichi.geometry.inertia import weigh_bodies
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.geometry.solids import MassProperties
from lavender_taichi.spec.parts import (
    FIRM_SOLIMP,
    FIRM_SOLREF,
    TERRAIN_DEPTH,
    BodySpec,
    EntitySpec,
    GeomSpec,
    HeightfieldSpec,
    MeshSpec,
    Vector,
    vector,
)


def geoms_of(shaped: Shaped, **keys: Any) -> tuple[GeomSpec, ...]:
    """One geom, followed by its convex parts if it is a mesh that is decomposed."""
    if isinstance(shaped, MeshFile):
        path = find_model_file(shaped.file)
        mesh = MeshSpec(name=path.stem, source=keys["source"], path=path, scale=shaped.scale)
        convexify = bool(shaped.convexify) if shaped.is_static else shaped.convexify or None
        geom = _firm_geom(GeomType.MESH, mesh=mesh, convexify=convexify, **keys)
        return _decomposed(geom, shaped.decompose_tolerance) if shaped.decompose else (geom,)
    if shape := PRIMITIVES.get(shaped.geom_type):
        keys["size"] = shape.size(*(getattr(shaped, key) for key in shape.keys))
    return (_firm_geom(shaped.geom_type, **keys),)


def _firm_geom(shape: GeomType, **keys: Any) -> GeomSpec:
    return GeomSpec(shape=shape, solref=FIRM_SOLREF, solimp=FIRM_SOLIMP, **keys)


def heightfield_geom(grid: Floats, extents: Vector, **keys: Any) -> GeomSpec:
    """Its origin is at its centre, level with its lowest point. Rows run along +x."""
    heights = vector(grid - grid.min())
    field = HeightfieldSpec(source=keys["source"], heights=heights, column_count=grid.shape[1])
    size = extents[0] / 2, extents[1] / 2, TERRAIN_DEPTH
    return _firm_geom(GeomType.HEIGHTFIELD, size=size, heightfield=field, **keys)


def weigh(geoms: tuple[GeomSpec, ...]) -> MassProperties:
    return weigh_bodies(_alone(geoms), MeshCache())[0]


def _alone(geoms: tuple[GeomSpec, ...]) -> EntitySpec:
    return EntitySpec(bodies=(BodySpec(), BodySpec(geoms=geoms)))


def _decomposed(whole: GeomSpec, tolerance: float | None) -> tuple[GeomSpec, ...]:
    geoms = decomposed_solid(_alone((whole,)), tolerance).bodies[1].geoms
    if whole.mass is None or geoms[-1].mass is not None:
        return geoms
    # An open surface is weighed by its parts, which then share the mass that was stated.
    density = whole.density * whole.mass / weigh(geoms).mass
    return tuple(replace(geom, density=density) for geom in geoms)
