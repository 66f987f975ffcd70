"""A spec for one shape, on the contact defaults of a `Scene`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lavender_taichi import morphs
from lavender_taichi.builder.geoms import geoms_of, heightfield_geom
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.shapes import SHAPES
from lavender_taichi.core.validation import describe
from lavender_taichi.spec.overrides import overridden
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
    return SceneSpec(
        entities=[overridden(EntitySpec(name=name, source=source, bodies=bodies), morph)]
    )


def variants_spec(shapes: Sequence[morphs.Morph]) -> SceneSpec:
    """One body, named after the first, with the geoms of each as a variant."""
    if not shapes:
        raise ConfigError("a list of morphs needs at least one")
    entities: list[EntitySpec] = []
    for number, shape in enumerate(shapes):
        if not (isinstance(shape, morphs.Shape) and hasattr(shape, "geom_type")):
            raise ConfigError(
                f"a list of morphs takes single shapes and meshes, but item {number} is "
                f"{describe(shape)}"
            )
        for key in ("pos", "quat", "fixed", "gravity_compensation"):
            if getattr(shape, key) != getattr(shapes[0], key):
                raise ConfigError(
                    f"a list of morphs is one link, so all must have the same {key}, but item "
                    f"{number} differs from the first; after build, setters can vary a pose"
                )
        entities += morph_spec(shape).entities
    geoms = (
        replace(geom, name=geom.name and f"{geom.name}#{number}", variant=number)
        for number, entity in enumerate(entities)
        for geom in entity.bodies[1].geoms
    )
    entity, (world, body) = entities[0], entities[0].bodies
    return SceneSpec(entities=[replace(entity, bodies=(world, replace(body, geoms=tuple(geoms))))])


def _terrain(morph: morphs.Terrain, keys: dict[str, Any]) -> tuple[GeomSpec, ...]:
    grid = np.multiply(morph.height_field, morph.vertical_scale)
    x, y = ((count - 1) * morph.horizontal_scale for count in grid.shape)
    centre = x / 2, y / 2, float(grid.min())
    return (heightfield_geom(grid.T, (x, y), pos=centre, density=0.0, **keys),)
