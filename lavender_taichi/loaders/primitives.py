"""A spec for one shape, on the contact defaults of a `Scene`."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.enums import JointType
from lavender_taichi.errors import ModelError
from lavender_taichi.loaders.files import is_file
from lavender_taichi.scene_spec import (
    FRICTION,
    GREY,
    ORIGIN,
    SOLIMP,
    BodySpec,
    EntitySpec,
    GeomSpec,
    JointSpec,
    MeshSpec,
    SceneSpec,
    Shape,
    finite_vector,
    suggestion,
)

SIZE_COUNTS = {"plane": 0, "sphere": 1, "capsule": 2, "box": 3, "mesh": 0}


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

    `size` is a sphere's radius, a capsule's radius and the half length of its axis along z, or a
    box's half extents. A mesh takes a `file` and one or three `scale` factors instead, and is
    weighed as its convex hull. A plane is always fixed.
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
        shape=Shape(shape),
        size=extents + ORIGIN[count:],
        mesh=None if file is None else _mesh(Path(file), scale),
        density=finite_vector("density", density, 1)[0],
        mass=None if mass is None else finite_vector("mass", mass, 1)[0],
        friction=finite_vector("friction", friction, 1) + FRICTION[1:],
        solref=(0.01, 1.0),
        solimp=(0.99, 0.99, *SOLIMP[2:]),
        rgba=finite_vector("rgba", rgba, 4),
    )
    free = JointSpec(name="root", source=source, type=JointType.FREE)
    joints = () if fixed or shape == "plane" else (free,)
    body = BodySpec(name=shape, source=source, joints=joints, geoms=(geom,))
    world = BodySpec(name="world")
    return SceneSpec(entities=[EntitySpec(name=shape, source=source, bodies=(world, body))])


def _mesh(path: Path, scale: ArrayLike) -> MeshSpec:
    path = path.expanduser().absolute()
    if not is_file(path):
        raise ModelError(f"there is no mesh file at {path}")
    factors = finite_vector("scale", [scale] * 3 if np.isscalar(scale) else scale, 3)
    return MeshSpec(name=path.stem, source="the mesh", path=path, scale=factors)
