"""The builder's calls. Each takes the keys of a declaration, which holds their defaults."""
# mypy: disable-error-code="empty-body"

import os
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, signature
from typing import Any, TypeVar, cast

from numpy.typing import ArrayLike

from lavender_taichi.builder import body_declarations, declarations, sensor_declarations
from lavender_taichi.builder.camera_declarations import CameraSensor
from lavender_taichi.scene.handles.camera import Camera
from lavender_taichi.scene.handles.parts import Actuator, Joint, Link, Sensor, Site, Tendon
from lavender_taichi.scene.handles.signatures import with_parameters
from lavender_taichi.scene.internals import Internals, internals
from lavender_taichi.spec.parts import ORIGIN

Method = TypeVar("Method", bound=Callable[..., Any])


def _declares(kind: type[declarations.Declaration]) -> Callable[[Method], Method]:
    """The method makes this declaration, whose other keys take the place of `**keys`."""

    def declare(given: Mapping[str, Any]) -> Any:
        return internals(given["self"]).call(kind, given)

    def complete(method: Method) -> Method:
        own = {key: each for key, each in signature(method).parameters.items() if key != "keys"}
        for key, field in kind.model_fields.items():
            default = Parameter.empty if field.is_required() else field.default
            own.setdefault(key, Parameter(key, Parameter.KEYWORD_ONLY, default=default))
        return cast(Method, with_parameters(method, own.values(), declare))

    return complete


class Builder:
    """Each call takes handles or names.

    A sensor is on a site or at the origin of a body. `site` takes either, and `body` is for the
    name of a body that a site has too.
    """

    _internals: Internals

    @_declares(body_declarations.Box)
    def box(self, name: str, size: ArrayLike, **keys: Any) -> Link:
        """A box whose full extents are `size`, in metres. `mass` is in kg, and 0 is static.

        Any other body is free until a joint holds it. `rotation` is wxyz, and `euler` is degrees
        about the fixed x, y and z axes. `inertia` is xx, yy, zz and perhaps xy, xz, yz about `com`,
        in the body's axes. `friction` is a number, (static, dynamic) or (static, dynamic, rolling).
        Two bodies touch only if each one's `collides_with` is None or has the other's group.
        """

    @_declares(body_declarations.Sphere)
    def sphere(self, name: str, radius: float, **keys: Any) -> Link:
        """A sphere, with the keys of `box`."""

    @_declares(body_declarations.Capsule)
    def capsule(self, name: str, radius: float, length: float, **keys: Any) -> Link:
        """A capsule whose `length` is tip to tip along the up axis, with the keys of `box`."""

    @_declares(body_declarations.Cylinder)
    def cylinder(self, name: str, radius: float, length: float, **keys: Any) -> Link:
        """A cylinder whose `length` is along the up axis, with the keys of `box`."""

    @_declares(body_declarations.Ellipsoid)
    def ellipsoid(self, name: str, size: ArrayLike, **keys: Any) -> Link:
        """An ellipsoid whose full extents are `size`, with the keys of `box`."""

    @_declares(body_declarations.Mesh)
    def mesh(self, name: str, file: str | os.PathLike[str], **keys: Any) -> Link:
        """An OBJ, STL, DAE or GLB file, whose origin and axes are the body's, with `box`'s keys.

        `scale` is one factor or three. With `mass=0` it collides as its own triangles, unless
        `convexify` is True. Otherwise it collides and has the inertia of its convex hull, unless
        `decompose` splits it into convex parts, to within `decompose_tolerance` metres.
        """

    @_declares(body_declarations.Plane)
    def plane(self, name: str = "ground", **keys: Any) -> Link:
        """An endless static plane that faces up, with the keys of `box` but for those of mass."""

    @_declares(body_declarations.Heightfield)
    def heightfield(self, name: str, heights: ArrayLike, size: ArrayLike, **keys: Any) -> Link:
        """Static ground, centred on `position` and `heights * height_scale` above it.

        A row runs along +x, over `size[0]`. Rows follow each other over `size[1]`: along +y, or
        along +z in a scene with `up="y"`. It has the keys of `plane`.
        """

    @_declares(declarations.Revolute)
    def revolute(
        self, name: str, parent: Link | str | None, child: Link | str, **keys: Any
    ) -> Joint:
        """A hinge, whose coordinate is the child's turn about `axis` relative to the parent.

        `anchor` (by default the child's origin) and `axis` are in the world at the authored pose,
        where the coordinate is 0. A parent of None is the world. Without `pd` it is passive. It
        may close a loop, and the two bodies do not collide.
        """

    @_declares(declarations.Prismatic)
    def prismatic(
        self, name: str, parent: Link | str | None, child: Link | str, **keys: Any
    ) -> Joint:
        """A slide, whose coordinate is the child's travel along `axis`. See `revolute`."""

    @_declares(declarations.Fixed)
    def fixed(self, name: str, parent: Link | str | None, child: Link | str) -> None:
        """A weld: the parent carries the child as they were authored. It has no coordinate."""

    @_declares(declarations.Site)
    def site(self, name: str, body: Link | str | None = None, **keys: Any) -> Site:
        """A frame, posed in that of its body, or of the world for None."""

    @_declares(declarations.FixedTendon)
    def fixed_tendon(
        self,
        name: str,
        joints: Mapping[Joint, float] | Mapping[str, float] | Mapping[Joint | str, float],
        **keys: Any,
    ) -> Tendon:
        """A length: the sum of the joints' coordinates, each times its coefficient.

        Without a `rest_length`, its spring rests where the joints' own do: at 0 for the builder's.
        """

    @_declares(declarations.Actuator)
    def actuator(self, name: str, target: Joint | Tendon | str, **keys: Any) -> Actuator:
        """A motor, for which `gear` times the control is a position, a velocity or a force.

        `force_range`, the gains and `max_speed` are in the target's units. The control arrives
        `delay` seconds late, and is followed with the time constant `activation_tau`. Gains that
        are left out follow from the two ranges, or else from the target's inertia.
        """

    @_declares(declarations.DcMotor)
    def dc_motor(self, name: str, target: Joint | Tendon | str, **keys: Any) -> Actuator:
        """A motor whose control is its voltage, from a datasheet's numbers in SI units.

        All are those of its own shaft, before the `gear`, as is the torque that it reports.
        """

    @_declares(declarations.SuctionCup)
    def suction_cup(self, name: str, body: Link | str, **keys: Any) -> Actuator:
        """The link pulls on all within `reach` of it, with `force` times a control from 0 to 1."""

    @_declares(sensor_declarations.Imu)
    def imu(self, name: str, site: Site | Link | str | None = None, **keys: Any) -> Sensor:
        """Reads `orientation`, `angular_velocity` and `linear_acceleration`."""

    @_declares(sensor_declarations.JointSensor)
    def joint_sensor(
        self, name: str, joints: Sequence[Joint | str] | Joint | str, **keys: Any
    ) -> Sensor:
        """Reads the `position`, `velocity` and `effort` of hinges and slides."""

    @_declares(sensor_declarations.Rangefinder)
    def rangefinder(self, name: str, site: Site | Link | str | None = None, **keys: Any) -> Sensor:
        """Reads the `distance` along each ray.

        `fan` is their count and their whole angle in radians. They are centred on `direction`, in
        the site's frame, and go anticlockwise about its up axis.
        """

    @_declares(sensor_declarations.Tactile)
    def tactile(self, name: str, site: Site | Link | str | None = None, **keys: Any) -> Sensor:
        """Reads the `force` on each cell of a patch whose full extents are `size`.

        It faces `normal`, in the site's frame: by default its up axis.
        """

    @_declares(sensor_declarations.ForceTorque)
    def force_torque(self, name: str, site: Site | Link | str | None = None, **keys: Any) -> Sensor:
        """Reads the `force` and the `torque` between its body and the one that carries it."""

    @_declares(sensor_declarations.ContactSensor)
    def contact_sensor(
        self, name: str, site: Site | Link | str | None = None, **keys: Any
    ) -> Sensor:
        """Reads the `force` of its body's contacts, and its time in the air."""

    @_declares(sensor_declarations.HeightScan)
    def height_scan(self, name: str, site: Site | Link | str | None = None, **keys: Any) -> Sensor:
        """Reads the terrain's `height` on a level grid of `size`, which heads along +x."""

    @_declares(CameraSensor)
    def camera_sensor(
        self,
        name: str,
        position: ArrayLike = ORIGIN,
        rotation: ArrayLike | None = None,
        **keys: Any,
    ) -> Camera:
        """A camera in every environment, whose images are part of the observation.

        Its pose is in the frame of `body`, or in the world. It looks along its -z axis, with +y up:
        see `look_rotation`.
        """
