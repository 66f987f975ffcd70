"""The declarations of bodies, each of which has one shape."""

from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from lavender_taichi.builder.declarations import Posed
from lavender_taichi.builder.values import Area, Name, counted
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.shape_keys import Extents, MeshFile, Shaped, Share
from lavender_taichi.core.validation import ONE_OR_MANY, Vec3, invalid
from lavender_taichi.morphs import height_grid
from lavender_taichi.spec.parts import DEFAULT_GROUP

_Names = Annotated[tuple[Name, ...], ONE_OR_MANY]


class Body(Posed, Shaped):
    kind = "link"

    color: Annotated[tuple[Share, ...], counted(3, 4)] | None = None
    friction: Annotated[tuple[NonNegativeFloat, ...], counted(1, 2, 3)] | None = None
    rolling_friction: NonNegativeFloat | None = None
    torsional_friction: NonNegativeFloat | None = None
    contact_radius: PositiveFloat | None = None
    restitution: Share | None = None
    compliance: NonNegativeFloat | None = None
    surface_velocity: Annotated[tuple[float, ...], counted(3, 6)] | None = None
    adhesion: NonNegativeFloat = 0.0
    contact_group: Name = DEFAULT_GROUP
    collides_with: _Names | None = None  # None is every group

    @property
    def is_static(self) -> bool:
        return True

    @model_validator(mode="after")
    def _check_friction(self) -> "Body":
        friction = self.friction or ()
        if len(friction) > 1 and friction[1] > friction[0]:
            raise invalid(
                "friction",
                message=f"the dynamic coefficient, {friction[1]:g}, is above the static one, "
                f"{friction[0]:g}; give the static one first",
            )
        if len(friction) > 2 and self.rolling_friction is not None:
            raise invalid("rolling_friction", message="it is also friction[2]; give it only once")
        return self


class Plane(Body):
    method, geom_type = "plane", GeomType.PLANE

    name: Name = "ground"


class Heightfield(Body):
    method, geom_type = "heightfield", GeomType.HEIGHTFIELD

    heights: Annotated[tuple[tuple[float, ...], ...], BeforeValidator(height_grid)] = Field(
        repr=False
    )
    size: Area
    height_scale: PositiveFloat = 1.0


class Solid(Body):
    mass: NonNegativeFloat = 1.0
    inertia: Annotated[tuple[float, ...], counted(3, 6)] | None = None
    com: Vec3 | None = None

    @property
    def is_static(self) -> bool:
        return not self.mass

    @model_validator(mode="after")
    def _check_inertia(self) -> "Solid":
        if self.is_static and (self.inertia or self.com):
            raise invalid("mass", message="a static body has no inertia or com; give it a mass")
        if self.inertia:
            xx, yy, zz, xy, xz, yz = (*self.inertia, 0, 0, 0)[:6]
            low, middle, high = np.linalg.eigvalsh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
            if low <= 0 or high > (low + middle) * (1 + 1e-12):
                raise invalid(
                    "inertia",
                    message=f"no real body has the principal moments {low:g}, {middle:g} and "
                    f"{high:g}; make each above 0, and no more than the sum of the others",
                )
        return self


class Box(Solid):
    method, geom_type = "box", GeomType.BOX

    size: Extents


class Sphere(Solid):
    method, geom_type = "sphere", GeomType.SPHERE

    radius: PositiveFloat


class Cylinder(Solid):
    method, geom_type = "cylinder", GeomType.CYLINDER

    radius: PositiveFloat
    length: PositiveFloat


class Capsule(Solid):
    method, geom_type = "capsule", GeomType.CAPSULE

    radius: PositiveFloat
    length: PositiveFloat


class Ellipsoid(Solid):
    method, geom_type = "ellipsoid", GeomType.ELLIPSOID

    size: Extents


class Mesh(MeshFile, Solid):
    method = "mesh"
