"""What `Scene.add_entity` can add: the ground, a single shape or a robot file."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.shape_keys import Extents, MeshFile, MeshKeys, Shaped, Share
from lavender_taichi.core.transforms import euler_to_quat
from lavender_taichi.core.validation import ONE_OR_MANY, Quat, Settings, Vec3, invalid, listed

MAX_TERRAIN_POINTS = 2048**2
_Mask = Annotated[int, Field(ge=0, lt=2**32)]


def height_grid(given: Any) -> list[list[float]]:
    try:
        grid = np.array(listed(given), np.float64)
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
    """Where an entity starts, in the world: `pos` in metres, and `quat` as wxyz.

    `euler` is another way to give `quat`: degrees about the fixed x, y and z axes, in that order.
    Without `collision` it touches nothing. MJCF's `contype`, `conaffinity` and `solimp`, and a
    `color` (red, green, blue and opacity), take the place of its shapes' own.
    """

    pos: Vec3 = (0.0, 0.0, 0.0)
    quat: Quat = (1.0, 0.0, 0.0, 0.0)
    euler: Vec3 | None = Field(default=None, exclude=True, repr=False)
    collision: bool = True
    contype: _Mask | None = None
    conaffinity: _Mask | None = None
    solimp: tuple[Share, Share, PositiveFloat, Share, PositiveFloat] | None = None
    color: tuple[Share, Share, Share, Share] | None = None

    @model_validator(mode="after")
    def _turn_euler_into_quat(self) -> "Morph":
        if self.euler is not None:
            if "quat" in self.model_fields_set:
                raise invalid("euler", message="give either euler or quat, not both")
            quat = euler_to_quat(np.radians(self.euler), "XYZ")
            object.__setattr__(self, "quat", tuple(quat.tolist()))
        return self


class _Surface(Morph, Shaped):
    friction: NonNegativeFloat = 1.0
    restitution: Share | None = None


class Plane(_Surface):
    """An endless fixed plane that faces along its z axis.

    `friction` and `restitution` are as for a `Shape`.
    """

    geom_type = GeomType.PLANE


class Terrain(_Surface):
    """Fixed ground on a square grid, which starts at `pos` and runs along +x and +y.

    Point `(i, j)` is at `(i * horizontal_scale, j * horizontal_scale)`, and its height is
    `height_field[i][j] * vertical_scale`. So for heights in metres, set `vertical_scale=1`.
    `friction` and `restitution` are as for a `Shape`.
    """

    geom_type = GeomType.HEIGHTFIELD

    height_field: Annotated[tuple[tuple[float, ...], ...], BeforeValidator(height_grid)] = Field(
        repr=False
    )
    horizontal_scale: PositiveFloat = 0.25
    vertical_scale: PositiveFloat = 0.005


class Shape(_Surface):
    """One uniform rigid body, free unless it is `fixed`. Lengths are in metres.

    Give its `density` in kg/m^3 or its `mass` in kg. `restitution` is the speed of parting over
    that of meeting, from 0 to 1; without one, an impact is a soft contact. Two bodies have the
    larger `friction` and `restitution`. `gravity_compensation` cancels that share of its weight.
    """

    fixed: bool = False
    density: PositiveFloat = 1000.0
    mass: PositiveFloat | None = None
    gravity_compensation: NonNegativeFloat = 0.0

    @model_validator(mode="after")
    def _be_weighed_one_way(self) -> "Shape":
        # By value, so that what `model_dump` gives is taken back.
        if self.mass and self.density != Shape.model_fields["density"].default:
            raise invalid("mass", message="give either mass or density, not both")
        return self


class Box(Shape):
    """A box whose `size` is its full extent along each axis."""

    geom_type = GeomType.BOX

    size: Extents


class Sphere(Shape):
    """A sphere of this `radius`."""

    geom_type = GeomType.SPHERE

    radius: PositiveFloat


class Ellipsoid(Shape):
    """An ellipsoid whose `size` is its full extent along each axis."""

    geom_type = GeomType.ELLIPSOID

    size: Extents


class Cylinder(Shape):
    """A cylinder whose `height` is from end to end, along z."""

    geom_type = GeomType.CYLINDER

    radius: PositiveFloat
    height: PositiveFloat

    @property
    def length(self) -> float:
        """Its `height`, in the word of `Link.set_size`."""
        return self.height


class Capsule(Shape):
    """A capsule whose `length` is from tip to tip, along z."""

    geom_type = GeomType.CAPSULE

    radius: PositiveFloat
    length: PositiveFloat


class Mesh(MeshFile, Shape):
    """An OBJ, STL, DAE or GLB `file`. `scale` is one factor or three.

    A `fixed` one collides as its own triangles, unless `convexify` is True. Any other collides and
    is weighed as its convex hull, unless `decompose` splits it into convex parts, which
    stray from it by about `decompose_tolerance` metres.
    """


class Robot(MeshKeys, Morph):
    """A model file. `scale` multiplies its lengths, at the same density.

    With `decompose`, each concave mesh collides as convex parts instead of as its hull. With
    `convexify=False`, the meshes that cannot move collide as their own triangles.
    `gravity_compensation` cancels that share of its weight. Files that are not where the model
    says are sought under `assets`, a folder or a list of them. `friction` takes the place of its
    shapes' own, and a joint with no armature gets `default_armature`, unless it is free.
    """

    file: Path
    assets: Annotated[tuple[Path, ...], ONE_OR_MANY] = ()
    scale: PositiveFloat = 1.0
    gravity_compensation: NonNegativeFloat = 0.0
    friction: NonNegativeFloat | None = None
    default_armature: NonNegativeFloat = 0.0


class MJCF(Robot):
    """Any MJCF file, or a bundled one such as `xml/franka_emika_panda/panda.xml`.

    With `exclude_overlaps`, links of one tree that overlap as they were written never collide.
    """

    exclude_overlaps: bool = False


class URDF(Robot):
    """A URDF file, whose root link is free unless it is `fixed`.

    `package://` is sought under `package_root`, and then in the folders around the file. A link
    that states no mass is weighed at `density`, by default water's. With `merge_fixed_links`, each
    link on a fixed joint becomes part of its parent, except for the `links_to_keep`. With
    `velocity_limits`, no joint moves faster than the `velocity` of its `<limit>`.
    """

    fixed: bool = True
    package_root: Path | None = None
    density: PositiveFloat | None = None
    merge_fixed_links: bool = False
    links_to_keep: tuple[str, ...] = ()
    velocity_limits: bool = False
