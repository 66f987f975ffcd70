"""A spec for one shape, on the contact defaults of a `Scene`."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi import morphs
from lavender_taichi.builder.geoms import firm_geom, geoms_of, heightfield_geom, mesh_geom
from lavender_taichi.core.enums import GeomType, JointType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.files import is_file
from lavender_taichi.core.shapes import SHAPES, TYPES
from lavender_taichi.core.validation import suggest
from lavender_taichi.spec.parts import (
    FRICTION,
    GREY,
    ORIGIN,
    BodySpec,
    EntitySpec,
    GeomSpec,
    JointSpec,
    SceneSpec,
    SurfaceSpec,
    finite_vector,
)

_WORDS = [word for word, kind in TYPES.items() if kind != GeomType.HEIGHTFIELD]


def morph_spec(morph: morphs.Plane | morphs.Terrain | morphs.Shape) -> SceneSpec:
    """One body at the origin, named after its shape; `SceneSpec.attach` gives it a pose."""
    keys = _keys(morph.geom_type, morph.friction)
    if morph.restitution is not None:
        keys["surface"] = SurfaceSpec(static_friction=morph.friction, restitution=morph.restitution)
    if isinstance(morph, morphs.Terrain):
        heights = np.multiply(morph.height_field, morph.vertical_scale)
        return _terrain(heights, morph.horizontal_scale, keys)
    if isinstance(morph, morphs.Plane):
        return _alone(*geoms_of(morph, **keys), fixed=True)
    geoms = geoms_of(morph, density=morph.density, mass=morph.mass, **keys)
    return _alone(*geoms, fixed=morph.fixed)


def primitive_spec(
    shape: str,
    size: ArrayLike = (),
    *,
    file: str | os.PathLike[str] | None = None,
    scale: ArrayLike = 1.0,
    fixed: bool = False,
    density: float = 1000.0,
    mass: float | None = None,
    friction: float = 1.0,
    rgba: ArrayLike = GREY,
) -> SceneSpec:
    """As `morph_spec`, in MuJoCo's sizes.

    `size` is a sphere's radius; a capsule's or a cylinder's radius and the half length of its axis
    along z; or the half extents of a box or an ellipsoid. A mesh takes a `file` and one or three
    `scale` factors instead, and is weighed as its convex hull. A plane is always fixed.
    """
    if shape not in _WORDS:
        raise ModelError(f"unknown shape {shape!r}; {suggest(shape, _WORDS)}")
    if (shape == "mesh") != (file is not None):
        raise ModelError("a mesh needs a file, and no other shape takes one")
    kind = TYPES[shape]
    count = SHAPES[kind].count
    extents = finite_vector(f"the size of a {shape}", size, count) if count else ()
    if any(extent <= 0 for extent in extents):
        raise ModelError(f"the size of a {shape} must be positive, not {size!r}")
    keys = _keys(kind, friction) | {
        "density": finite_vector("density", density, 1)[0],
        "mass": None if mass is None else finite_vector("mass", mass, 1)[0],
        "rgba": finite_vector("rgba", rgba, 4),
    }
    if file is None:
        geom = firm_geom(kind, size=extents + ORIGIN[count:], **keys)
    elif is_file(path := Path(file).expanduser().absolute()):
        factors = finite_vector("scale", [scale] * 3 if np.isscalar(scale) else scale, 3)
        geom = mesh_geom(path, factors, **keys)
    else:
        raise ModelError(f"there is no mesh file at {path}")
    return _alone(geom, fixed=fixed or shape == "plane")


def terrain_spec(heights: ArrayLike, spacing: float, *, friction: float = 1.0) -> SceneSpec:
    """Fixed ground through the points `(i * spacing, j * spacing, heights[i, j])`."""
    return _terrain(heights, spacing, _keys(GeomType.HEIGHTFIELD, friction))


def _keys(kind: GeomType, friction: float) -> dict[str, Any]:
    name = "terrain" if kind == GeomType.HEIGHTFIELD else SHAPES[kind].word
    frictions = finite_vector("friction", friction, 1) + FRICTION[1:]
    return {"name": name, "source": f"the {name}", "friction": frictions}


def _terrain(heights: ArrayLike, spacing: float, keys: dict[str, Any]) -> SceneSpec:
    grid = np.asarray(heights, np.float64)
    x, y = ((count - 1) * spacing for count in grid.shape)
    centre = x / 2, y / 2, float(grid.min())
    return _alone(heightfield_geom(grid.T, (x, y), pos=centre, density=0.0, **keys), fixed=True)


def _alone(*geoms: GeomSpec, fixed: bool) -> SceneSpec:
    name, source = geoms[0].name, geoms[0].source
    joints = () if fixed else (JointSpec(name="root", source=source, type=JointType.FREE),)
    body = BodySpec(name=name, source=source, joints=joints, geoms=geoms)
    world = BodySpec(name="world")
    return SceneSpec(entities=[EntitySpec(name=name, source=source, bodies=(world, body))])
