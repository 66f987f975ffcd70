"""A spec for one shape, on the contact defaults of a `Scene`."""

from typing import Any

import numpy as np

from lavender_taichi import morphs
from lavender_taichi.builder.geoms import geoms_of, heightfield_geom
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.shapes import SHAPES
from lavender_taichi.spec.parts import (
    FRICTION,
    BodySpec,
    EntitySpec,
    GeomSpec,
    JointSpec,
    SceneSpec,
    SurfaceSpec,
)


def morph_spec(morph: morphs.Plane | morphs.Terrain | morphs.Shape) -> SceneSpec:
    """One body at the origin, named after its shape; `SceneSpec.attach` gives it a pose."""
    name = "terrain" if isinstance(morph, morphs.Terrain) else SHAPES[morph.geom_type].word
    source, friction = f"the {name}", (morph.friction, *FRICTION[1:])
    keys: dict[str, Any] = {"name": name, "source": source, "friction": friction}
    if morph.restitution is not None:
        keys["surface"] = SurfaceSpec(static_friction=morph.friction, restitution=morph.restitution)
    if isinstance(morph, morphs.Shape):
        keys |= {"density": morph.density, "mass": morph.mass}
    geoms = _terrain(morph, keys) if isinstance(morph, morphs.Terrain) else geoms_of(morph, **keys)
    is_free = isinstance(morph, morphs.Shape) and not morph.fixed
    joints = (JointSpec(name="root", source=source, type=JointType.FREE),) if is_free else ()
    bodies = BodySpec(name="world"), BodySpec(name=name, source=source, joints=joints, geoms=geoms)
    return SceneSpec(entities=[EntitySpec(name=name, source=source, bodies=bodies)])


def _terrain(morph: morphs.Terrain, keys: dict[str, Any]) -> tuple[GeomSpec, ...]:
    grid = np.multiply(morph.height_field, morph.vertical_scale)
    x, y = ((count - 1) * morph.horizontal_scale for count in grid.shape)
    centre = x / 2, y / 2, float(grid.min())
    return (heightfield_geom(grid.T, (x, y), pos=centre, density=0.0, **keys),)
