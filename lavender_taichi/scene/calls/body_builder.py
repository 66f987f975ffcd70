"""The builder's calls that make bodies."""

from collections.abc import Sequence
from typing import cast

from numpy.typing import ArrayLike

from lavender_taichi.builder import body_declarations as declared
from lavender_taichi.scene.calls.declaring import Declaring
from lavender_taichi.scene.handles.parts import Link
from lavender_taichi.spec.parts import DEFAULT_GROUP


class BodyBuilder(Declaring):
    def box(
        self,
        name: str,
        size: ArrayLike,
        *,
        position: ArrayLike = (0.0, 0.0, 0.0),
        rotation: ArrayLike | None = None,
        euler: ArrayLike | None = None,
        mass: float = 1.0,
        inertia: ArrayLike | None = None,
        com: ArrayLike | None = None,
        color: ArrayLike | None = None,
        friction: ArrayLike | None = None,
        rolling_friction: float | None = None,
        torsional_friction: float | None = None,
        contact_radius: float | None = None,
        restitution: float | None = None,
        compliance: float | None = None,
        contact_group: str = DEFAULT_GROUP,
        collides_with: Sequence[str] | None = None,
    ) -> Link:
        """A box whose full extents are `size`. With `mass=0` it is static.

        Any other body is free until a joint holds it. `rotation` is wxyz, and `euler` is degrees
        about the fixed x, y and z axes. `inertia` is xx, yy, zz and perhaps xy, xz, yz about `com`,
        in the body's axes. `friction` is a number, (static, dynamic) or (static, dynamic, rolling).
        Two bodies touch only if each one's `collides_with` is None or has the other's group.
        """
        return cast(Link, self._call(declared.Box, locals()))

    def sphere(
        self,
        name: str,
        radius: float,
        *,
        position: ArrayLike = (0.0, 0.0, 0.0),
        rotation: ArrayLike | None = None,
        euler: ArrayLike | None = None,
        mass: float = 1.0,
        inertia: ArrayLike | None = None,
        com: ArrayLike | None = None,
        color: ArrayLike | None = None,
        friction: ArrayLike | None = None,
        rolling_friction: float | None = None,
        torsional_friction: float | None = None,
        contact_radius: float | None = None,
        restitution: float | None = None,
        compliance: float | None = None,
        contact_group: str = DEFAULT_GROUP,
        collides_with: Sequence[str] | None = None,
    ) -> Link:
        """A sphere, with the keys of `box`."""
        return cast(Link, self._call(declared.Sphere, locals()))

    def capsule(
        self,
        name: str,
        radius: float,
        length: float,
        *,
        position: ArrayLike = (0.0, 0.0, 0.0),
        rotation: ArrayLike | None = None,
        euler: ArrayLike | None = None,
        mass: float = 1.0,
        inertia: ArrayLike | None = None,
        com: ArrayLike | None = None,
        color: ArrayLike | None = None,
        friction: ArrayLike | None = None,
        rolling_friction: float | None = None,
        torsional_friction: float | None = None,
        contact_radius: float | None = None,
        restitution: float | None = None,
        compliance: float | None = None,
        contact_group: str = DEFAULT_GROUP,
        collides_with: Sequence[str] | None = None,
    ) -> Link:
        """A capsule whose `length` is tip to tip along the up axis, with the keys of `box`."""
        return cast(Link, self._call(declared.Capsule, locals()))

    def cylinder(
        self,
        name: str,
        radius: float,
        length: float,
        *,
        position: ArrayLike = (0.0, 0.0, 0.0),
        rotation: ArrayLike | None = None,
        euler: ArrayLike | None = None,
        mass: float = 1.0,
        inertia: ArrayLike | None = None,
        com: ArrayLike | None = None,
        color: ArrayLike | None = None,
        friction: ArrayLike | None = None,
        rolling_friction: float | None = None,
        torsional_friction: float | None = None,
        contact_radius: float | None = None,
        restitution: float | None = None,
        compliance: float | None = None,
        contact_group: str = DEFAULT_GROUP,
        collides_with: Sequence[str] | None = None,
    ) -> Link:
        """A cylinder whose `length` is along the up axis, with the keys of `box`."""
        return cast(Link, self._call(declared.Cylinder, locals()))

    def plane(
        self,
        name: str = "ground",
        *,
        position: ArrayLike = (0.0, 0.0, 0.0),
        rotation: ArrayLike | None = None,
        euler: ArrayLike | None = None,
        color: ArrayLike | None = None,
        friction: ArrayLike | None = None,
        rolling_friction: float | None = None,
        torsional_friction: float | None = None,
        contact_radius: float | None = None,
        restitution: float | None = None,
        compliance: float | None = None,
        contact_group: str = DEFAULT_GROUP,
        collides_with: Sequence[str] | None = None,
    ) -> Link:
        """An endless static plane that faces up."""
        return cast(Link, self._call(declared.Plane, locals()))

    def heightfield(
        self,
        name: str,
        heights: ArrayLike,
        size: ArrayLike,
        *,
        height_scale: float = 1.0,
        position: ArrayLike = (0.0, 0.0, 0.0),
        rotation: ArrayLike | None = None,
        euler: ArrayLike | None = None,
        color: ArrayLike | None = None,
        friction: ArrayLike | None = None,
        rolling_friction: float | None = None,
        torsional_friction: float | None = None,
        contact_radius: float | None = None,
        restitution: float | None = None,
        compliance: float | None = None,
        contact_group: str = DEFAULT_GROUP,
        collides_with: Sequence[str] | None = None,
    ) -> Link:
        """Static ground, centred on `position` and `heights * height_scale` above it.

        A row runs along +x, over `size[0]`. Rows follow each other over `size[1]`: along +y, or
        along +z in a scene with `up="y"`.
        """
        return cast(Link, self._call(declared.Heightfield, locals()))
