"""What `Scene.add_entity` can add: the ground, a single shape or a robot file."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from lavender_taichi.core.validation import (
    THREE_NUMBERS,
    Quat,
    Settings,
    Vec3,
    before,
    invalid,
    or_one_item,
)

MAX_TERRAIN_POINTS = 2048**2

Extents = Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], THREE_NUMBERS]


def _per_axis(scale: Any) -> Any:
    scale = scale.tolist() if hasattr(scale, "tolist") else scale
    return scale if isinstance(scale, list | tuple) else (scale,) * 3


def height_grid(given: Any) -> list[list[float]]:
    try:
        grid = np.array(given.tolist() if hasattr(given, "tolist") else given, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise invalid(message="expected rows of numbers, all of one length") from None
    if grid.ndim != 2 or min(grid.shape) < 2:
        raise invalid(message=f"expected a grid of at least 2 by 2, got the shape {grid.shape}")
    if grid.size > MAX_TERRAIN_POINTS:
        raise invalid(message=f"expected at most {MAX_TERRAIN_POINTS:,} heights, got {grid.size:,}")
    for place in np.argwhere(~np.isfinite(grid))[:1].tolist():
        raise invalid(*place, message=f"expected a finite number, got {grid[tuple(place)]}")
    return list(grid.tolist())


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


class Terrain(Morph):
    """Fixed ground on a square grid, which starts at `pos` and runs along +x and +y.

    Point `(i, j)` is at `(i * horizontal_scale, j * horizontal_scale)`, and its height is
    `height_field[i][j] * vertical_scale`. So for heights in metres, set `vertical_scale=1`.
    """

    height_field: Annotated[tuple[tuple[float, ...], ...], BeforeValidator(height_grid)] = Field(
        repr=False
    )
    horizontal_scale: PositiveFloat = 0.25
    vertical_scale: PositiveFloat = 0.005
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


class Ellipsoid(Shape):
    """`size` is the full extent along each axis."""

    size: Extents


class Cylinder(Shape):
    """`height` is from end to end, along z."""

    radius: PositiveFloat
    height: PositiveFloat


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
    """An OBJ, STL, DAE or GLB file. `scale` is one factor or three.

    It collides and is weighed as its convex hull, unless `decompose` splits it into convex parts.
    """

    file: Path
    scale: Annotated[Extents, before(_per_axis, or_one_item)] = (1.0, 1.0, 1.0)
    decompose: bool = False


class Robot(Morph):
    """A model file. `scale` multiplies its lengths, at the same density.

    With `decompose`, each concave mesh collides as convex parts instead of as its hull.
    """

    file: Path
    scale: PositiveFloat = 1.0
    decompose: bool = False
    gravity_compensation: NonNegativeFloat = 0.0  # the share of its weight that is cancelled


class MJCF(Robot):
    """Any MJCF file, or a bundled one such as `xml/franka_emika_panda/panda.xml`."""


class URDF(Robot):
    """A URDF file, whose root link is free unless it is `fixed`.

    `package://` is sought under `package_root`, and then in the folders around the file.
    """

    fixed: bool = True
    package_root: Path | None = None
