"""The builder's calls that make bodies. Each is a signature, to which `_declares` gives a body."""
# mypy: disable-error-code="empty-body"

import os
from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, cast

from numpy.typing import ArrayLike

from lavender_taichi.builder import body_declarations as declared
from lavender_taichi.scene.calls.declaring import Declaring
from lavender_taichi.scene.handles.parts import Link

if TYPE_CHECKING:
    from typing_extensions import Unpack

Method = TypeVar("Method", bound=Callable[..., Link])


class BodyKeys(TypedDict, total=False):
    position: ArrayLike
    rotation: ArrayLike | None
    euler: ArrayLike | None
    color: ArrayLike | None
    friction: ArrayLike | None
    rolling_friction: float | None
    torsional_friction: float | None
    contact_radius: float | None
    restitution: float | None
    compliance: float | None
    contact_group: str
    collides_with: Sequence[str] | None


class SolidKeys(BodyKeys, total=False):
    mass: float
    inertia: ArrayLike | None
    com: ArrayLike | None


def _declares(kind: type[declared.Body]) -> Callable[[Method], Method]:
    """Spells `**keys` out, with the defaults of the declaration that the call then makes."""

    def complete(method: Method) -> Method:
        *own, _ = signature(method).parameters.values()
        keys = [
            Parameter(key, Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)
            for key, annotation in SolidKeys.__annotations__.items()
            if (field := kind.model_fields.get(key))
        ]
        whole = signature(method).replace(parameters=own + keys)

        @wraps(method)
        def call(self: "BodyBuilder", *positional: Any, **named: Any) -> Any:
            given = whole.bind(self, *positional, **named)
            given.apply_defaults()
            return self._call(kind, given.arguments)

        vars(call)["__signature__"] = whole
        call.__annotations__ = {each.name: each.annotation for each in own[1:] + keys}
        return cast(Method, call)

    return complete


class BodyBuilder(Declaring):
    @_declares(declared.Box)
    def box(self, name: str, size: ArrayLike, **keys: "Unpack[SolidKeys]") -> Link:
        """A box whose full extents are `size`, in metres. `mass` is in kg, and 0 is static.

        Any other body is free until a joint holds it. `rotation` is wxyz, and `euler` is degrees
        about the fixed x, y and z axes. `inertia` is xx, yy, zz and perhaps xy, xz, yz about `com`,
        in the body's axes. `friction` is a number, (static, dynamic) or (static, dynamic, rolling).
        Two bodies touch only if each one's `collides_with` is None or has the other's group.
        """

    @_declares(declared.Sphere)
    def sphere(self, name: str, radius: float, **keys: "Unpack[SolidKeys]") -> Link:
        """A sphere, with the keys of `box`."""

    @_declares(declared.Capsule)
    def capsule(self, name: str, radius: float, length: float, **keys: "Unpack[SolidKeys]") -> Link:
        """A capsule whose `length` is tip to tip along the up axis, with the keys of `box`."""

    @_declares(declared.Cylinder)
    def cylinder(
        self, name: str, radius: float, length: float, **keys: "Unpack[SolidKeys]"
    ) -> Link:
        """A cylinder whose `length` is along the up axis, with the keys of `box`."""

    @_declares(declared.Ellipsoid)
    def ellipsoid(self, name: str, size: ArrayLike, **keys: "Unpack[SolidKeys]") -> Link:
        """An ellipsoid whose full extents are `size`, with the keys of `box`."""

    @_declares(declared.Mesh)
    def mesh(
        self,
        name: str,
        file: str | os.PathLike[str],
        *,
        scale: ArrayLike = (1.0, 1.0, 1.0),
        decompose: bool = False,
        **keys: "Unpack[SolidKeys]",
    ) -> Link:
        """An OBJ, STL, DAE or GLB file, whose origin and axes are the body's, with `box`'s keys.

        `scale` is one factor or three. It collides and has the inertia of its convex hull, unless
        `decompose` splits it into convex parts.
        """

    @_declares(declared.Plane)
    def plane(self, name: str = "ground", **keys: "Unpack[BodyKeys]") -> Link:
        """An endless static plane that faces up, with the keys of `box` but for those of mass."""

    @_declares(declared.Heightfield)
    def heightfield(
        self,
        name: str,
        heights: ArrayLike,
        size: ArrayLike,
        *,
        height_scale: float = 1.0,
        **keys: "Unpack[BodyKeys]",
    ) -> Link:
        """Static ground, centred on `position` and `heights * height_scale` above it.

        A row runs along +x, over `size[0]`. Rows follow each other over `size[1]`: along +y, or
        along +z in a scene with `up="y"`. It has the keys of `plane`.
        """
