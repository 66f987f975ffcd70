"""What `Scene.add_entity` can add: a ground plane, a single shape or a robot file."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from lavender_taichi.validation import THREE_NUMBERS, Quat, Settings, Vec3, invalid

Extents = Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], THREE_NUMBERS]


def _per_axis(scale: Any) -> Any:
    scale = scale.tolist() if hasattr(scale, "tolist") else scale
    return scale if isinstance(scale, list | tuple) else (scale,) * 3


class Morph(Settings):
    """Where an entity starts, in the world.

    `euler` is another way to give `quat`: degrees about the fixed x, y and z axes, in that order.
    """

    pos: Vec3 = (0.0, 0.0, 0.0)
    quat: Quat = (1.0, 0.0, 0.0, 0.0)
    euler: Vec3 | None = Field(default=None, exclude=True, repr=False)

    @model_validator(mode="after")
    def _turn_euler_into_quat(self) -> "Morph":
        if self.euler is not None:
            if "quat" in self.model_fields_set:
                raise invalid("euler", message="give either euler or quat, not both")
            from scipy.spatial.transform import Rotation

            x, y, z, w = Rotation.from_euler("xyz", self.euler, degrees=True).as_quat().tolist()
            object.__setattr__(self, "quat", (w, x, y, z))
        return self


class Plane(Morph):
    """An endless fixed plane that faces along its z axis."""

    friction: NonNegativeFloat = 1.0


class Shape(Morph):
    """One rigid body of uniform `density` (kg/m^3), free unless it is `fixed`."""

    fixed: bool = False
    density: PositiveFloat = 1000.0
    friction: NonNegativeFloat = 1.0
    gravity_compensation: NonNegativeFloat = 0.0  # the share of its weight that is cancelled


class Box(Shape):
    """`size` is the full extent along each axis."""

    size: Extents


class Sphere(Shape):
    radius: PositiveFloat


class Capsule(Shape):
    """`length` is from tip to tip, along z."""

    radius: PositiveFloat
    length: PositiveFloat

    @model_validator(mode="after")
    def _leave_room_for_the_caps(self) -> "Capsule":
        if self.length <= 2 * self.radius:
            raise invalid(
                "length",
                message=f"it runs from tip to tip, so it must be more than twice the radius "
                f"({2 * self.radius:g}), got {self.length:g}",
            )
        return self


class Mesh(Shape):
    """An OBJ or STL file, which collides as its convex hull. `scale` is one factor or three."""

    file: Path
    scale: Annotated[Extents, BeforeValidator(_per_axis)] = (1.0, 1.0, 1.0)


class MJCF(Morph):
    """A model file: any path, or a bundled one such as `xml/franka_emika_panda/panda.xml`."""

    file: Path
    gravity_compensation: NonNegativeFloat = 0.0  # the share of its weight that is cancelled
