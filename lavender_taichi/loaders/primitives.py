"""A spec for one shape, on the contact defaults of a `Scene`."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.enums import GeomType, JointType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.files import is_file
from lavender_taichi.core.shapes import TYPES
from lavender_taichi.spec.parts import (
    FIRM_SOLIMP,
    FIRM_SOLREF,
    FRICTION,
    GREY,
    ORIGIN,
    TERRAIN_DEPTH,
    BodySpec,
    EntitySpec,
    GeomSpec,
    HeightfieldSpec,
    JointSpec,
    MeshSpec,
    SceneSpec,
    finite_vector,
    suggestion,
    vector,
)

SIZE_COUNTS = {
    "plane": 0,
    "sphere": 1,
    "capsule": 2,
    "cylinder": 2,
    "ellipsoid": 3,
    "box": 3,
    "mesh": 0,
}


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
    """One body at the origin, named after its shape; `SceneSpec.attach` gives it a pose.

    `size` is a sphere's radius; a capsule's or a cylinder's radius and the half length of its axis
    along z; or the half extents of a box or an ellipsoid. A mesh takes a `file` and one or three
    `scale` factors instead, and is weighed as its convex hull. A plane is always fixed.
    """
    if shape not in SIZE_COUNTS:
        raise ModelError(f"unknown shape {shape!r}; {suggestion(shape, SIZE_COUNTS)}")
    if (shape == "mesh") != (file is not None):
        raise ModelError("a mesh needs a file, and no other shape takes one")
    source = f"the {shape}"
    count = SIZE_COUNTS[shape]
    extents = finite_vector(f"the size of a {shape}", size, count) if count else ()
    if any(extent <= 0 for extent in extents):
        raise ModelError(f"the size of a {shape} must be positive, not {size!r}")
    geom = GeomSpec(
        name=shape,
        source=source,
        shape=TYPES[shape],
        size=extents + ORIGIN[count:],
        mesh=None if file is None else _mesh(Path(file), scale),
        density=finite_vector("density", density, 1)[0],
        mass=None if mass is None else finite_vector("mass", mass, 1)[0],
        rgba=finite_vector("rgba", rgba, 4),
    )
    return _alone(geom, friction, fixed=fixed or shape == "plane")


def terrain_spec(heights: ArrayLike, spacing: float, *, friction: float = 1.0) -> SceneSpec:
    """Fixed ground through the points `(i * spacing, j * spacing, heights[i, j])`."""
    grid = np.asarray(heights, np.float64)
    half_x, half_y = ((count - 1) * spacing / 2 for count in grid.shape)
    lowest, source = float(grid.min()), "the terrain"
    geom = GeomSpec(
        name="terrain",
        source=source,
        shape=GeomType.HEIGHTFIELD,
        size=(half_x, half_y, TERRAIN_DEPTH),
        heightfield=HeightfieldSpec(
            source=source, heights=vector(grid.T - lowest), column_count=len(grid)
        ),
        pos=(half_x, half_y, lowest),
        density=0.0,
    )
    return _alone(geom, friction, fixed=True)


def _alone(geom: GeomSpec, friction: float, *, fixed: bool) -> SceneSpec:
    name, source = geom.name, geom.source
    frictions = finite_vector("friction", friction, 1) + FRICTION[1:]
    geom = replace(geom, friction=frictions, solref=FIRM_SOLREF, solimp=FIRM_SOLIMP)
    joints = () if fixed else (JointSpec(name="root", source=source, type=JointType.FREE),)
    body = BodySpec(name=name, source=source, joints=joints, geoms=(geom,))
    world = BodySpec(name="world")
    return SceneSpec(entities=[EntitySpec(name=name, source=source, bodies=(world, body))])


def _mesh(path: Path, scale: ArrayLike) -> MeshSpec:
    path = path.expanduser().absolute()
    if not is_file(path):
        raise ModelError(f"there is no mesh file at {path}")
    factors = finite_vector("scale", [scale] * 3 if np.isscalar(scale) else scale, 3)
    return MeshSpec(name=path.stem, source="the mesh", path=path, scale=factors)
