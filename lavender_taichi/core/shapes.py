"""One record for each shape: its size keys, extent, inertia and validity.

A *size* is MuJoCo's: a radius; a radius and the half length of an axis along z; or three half
extents. The *keys* are what users state, in full lengths. Every formula takes numbers, or arrays
with an entry for each environment.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import namespace
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import GeomType

Triple = tuple[Any, Any, Any]


@dataclass(frozen=True)
class Shape:
    word: str  # in MJCF and in messages
    count: int  # how many numbers of its size it uses, each of which must be positive


@dataclass(frozen=True, kw_only=True)
class Primitive(Shape):
    """A solid in closed form, centred on its frame and aligned with it."""

    keys: tuple[str, ...]
    size: Callable[..., Triple]  # from the values of its keys, with 0 for the unused numbers
    # These take the three numbers of a size.
    extents: Callable[..., Triple]  # half of those of its bounding box
    reach: Callable[..., Any]  # the radius of its bounding sphere
    volume: Callable[..., Any]
    spread: Callable[..., Triple]  # the mean square of each coordinate
    # Where positive keys can give a size that is not: the key to blame, and why.
    rule: tuple[str, str] | None = None

    def size_from(self, values: Mapping[str, Any]) -> Triple:
        return self.size(*(values[key] for key in self.keys))

    def broken_rule(self, values: Mapping[str, Any]) -> tuple[str, str] | None:
        """For positive values of its keys that do not go together."""
        used = self.size_from(values)[: self.count] if self.rule else ()
        return self.rule if any(np.any(number <= 0) for number in used) else None

    def gyration(self, size: Sequence[Any]) -> Floats:
        """The principal moments of a unit mass, along the first axis."""
        x, y, z = self.spread(*size)
        moments: Floats = namespace(x).stack([x + y + z - each for each in (x, y, z)])
        return moments


def _hypot(a: Any, b: Any) -> Any:
    return namespace(a).hypot(a, b)


def _halves(size: Any) -> Triple:
    return size[0] / 2, size[1] / 2, size[2] / 2


def _capsule_spread(r: Any, h: Any, _: Any) -> Triple:
    caps = 2 * r / (2 * r + 3 * h)  # their share of the volume
    across = r**2 * (caps / 5 + (1 - caps) / 4)
    return across, across, caps * (r**2 / 5 + h**2 + 0.75 * h * r) + (1 - caps) * h**2 / 3


PRIMITIVES = {
    GeomType.BOX: Primitive(
        "box",
        3,
        keys=("size",),
        size=_halves,
        extents=lambda x, y, z: (x, y, z),
        reach=lambda x, y, z: _hypot(_hypot(x, y), z),
        volume=lambda x, y, z: 8 * x * y * z,
        spread=lambda x, y, z: (x**2 / 3, y**2 / 3, z**2 / 3),
    ),
    GeomType.SPHERE: Primitive(
        "sphere",
        1,
        keys=("radius",),
        size=lambda radius: (radius, 0 * radius, 0 * radius),
        extents=lambda r, *_: (r, r, r),
        reach=lambda r, *_: r,
        volume=lambda r, *_: 4 / 3 * np.pi * r**3,
        spread=lambda r, *_: (r**2 / 5, r**2 / 5, r**2 / 5),
    ),
    GeomType.CAPSULE: Primitive(
        "capsule",
        2,
        keys=("radius", "length"),
        size=lambda radius, length: (radius, length / 2 - radius, 0 * radius),
        extents=lambda r, h, _: (r, r, r + h),
        reach=lambda r, h, _: r + h,
        volume=lambda r, h, _: 2 * np.pi * r**2 * (h + 2 / 3 * r),
        spread=_capsule_spread,
        rule=("length", "it runs from tip to tip, so it must be more than twice the radius"),
    ),
    GeomType.CYLINDER: Primitive(
        "cylinder",
        2,
        keys=("radius", "length"),
        size=lambda radius, length: (radius, length / 2, 0 * radius),
        extents=lambda r, h, _: (r, r, h),
        reach=lambda r, h, _: _hypot(r, h),
        volume=lambda r, h, _: 2 * np.pi * r**2 * h,
        spread=lambda r, h, _: (r**2 / 4, r**2 / 4, h**2 / 3),
    ),
    GeomType.ELLIPSOID: Primitive(
        "ellipsoid",
        3,
        keys=("size",),
        size=_halves,
        extents=lambda x, y, z: (x, y, z),
        reach=lambda x, y, z: reduce(namespace(x).maximum, (x, y, z)),
        volume=lambda x, y, z: 4 / 3 * np.pi * x * y * z,
        spread=lambda x, y, z: (x**2 / 5, y**2 / 5, z**2 / 5),
    ),
}
SHAPES: dict[GeomType, Shape] = {
    GeomType.PLANE: Shape("plane", 0),
    GeomType.HEIGHTFIELD: Shape("hfield", 3),
    **PRIMITIVES,
    GeomType.MESH: Shape("mesh", 0),
}
TYPES = {shape.word: kind for kind, shape in SHAPES.items()}
