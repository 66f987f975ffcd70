"""The builder's calls. Each only gathers its arguments for a declaration."""
# mypy: disable-error-code="empty-body"

import os
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, cast

from numpy.typing import ArrayLike

from lavender_taichi.builder import (
    PD,
    SensorConfig,
    body_declarations,
    declarations,
    sensor_declarations,
)
from lavender_taichi.builder.camera_declarations import FAR, NEAR, CameraSensor
from lavender_taichi.options import RendererName
from lavender_taichi.scene.handles.camera import Camera
from lavender_taichi.scene.handles.parts import Actuator, Joint, Link, Sensor, Site, Tendon
from lavender_taichi.spec.parts import ORIGIN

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


def _declares(kind: type[body_declarations.Body]) -> Callable[[Method], Method]:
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
        def call(self: "Builder", *positional: Any, **named: Any) -> Any:
            given = whole.bind(self, *positional, **named)
            given.apply_defaults()
            return self._call(kind, given.arguments)

        vars(call)["__signature__"] = whole
        call.__annotations__ = {each.name: each.annotation for each in own[1:] + keys}
        return cast(Method, call)

    return complete


class Builder:
    """It has no state. Each call takes handles or names.

    A sensor is on a site or at the origin of a body. `site` takes either, and `body` is for the
    name of a body that a site has too.
    """

    @_declares(body_declarations.Box)
    def box(self, name: str, size: ArrayLike, **keys: "Unpack[SolidKeys]") -> Link:
        """A box whose full extents are `size`, in metres. `mass` is in kg, and 0 is static.

        Any other body is free until a joint holds it. `rotation` is wxyz, and `euler` is degrees
        about the fixed x, y and z axes. `inertia` is xx, yy, zz and perhaps xy, xz, yz about `com`,
        in the body's axes. `friction` is a number, (static, dynamic) or (static, dynamic, rolling).
        Two bodies touch only if each one's `collides_with` is None or has the other's group.
        """

    @_declares(body_declarations.Sphere)
    def sphere(self, name: str, radius: float, **keys: "Unpack[SolidKeys]") -> Link:
        """A sphere, with the keys of `box`."""

    @_declares(body_declarations.Capsule)
    def capsule(self, name: str, radius: float, length: float, **keys: "Unpack[SolidKeys]") -> Link:
        """A capsule whose `length` is tip to tip along the up axis, with the keys of `box`."""

    @_declares(body_declarations.Cylinder)
    def cylinder(
        self, name: str, radius: float, length: float, **keys: "Unpack[SolidKeys]"
    ) -> Link:
        """A cylinder whose `length` is along the up axis, with the keys of `box`."""

    @_declares(body_declarations.Ellipsoid)
    def ellipsoid(self, name: str, size: ArrayLike, **keys: "Unpack[SolidKeys]") -> Link:
        """An ellipsoid whose full extents are `size`, with the keys of `box`."""

    @_declares(body_declarations.Mesh)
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

    @_declares(body_declarations.Plane)
    def plane(self, name: str = "ground", **keys: "Unpack[BodyKeys]") -> Link:
        """An endless static plane that faces up, with the keys of `box` but for those of mass."""

    @_declares(body_declarations.Heightfield)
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

    def revolute(
        self,
        name: str,
        parent: Link | str | None,
        child: Link | str,
        *,
        anchor: ArrayLike | None = None,
        axis: ArrayLike = (0.0, 0.0, 1.0),
        limits: ArrayLike | None = None,
        damping: float = 0.0,
        armature: float = 0.0,
        friction_loss: float = 0.0,
        pd: PD | None = None,
    ) -> Joint:
        """A hinge, whose coordinate is the child's turn about `axis` relative to the parent.

        `anchor` (by default the child's origin) and `axis` are in the world at the authored pose,
        where the coordinate is 0. A parent of None is the world. Without `pd` it is passive. It
        may close a loop, and the two bodies do not collide.
        """
        return cast(Joint, self._call(declarations.Revolute, locals()))

    def prismatic(
        self,
        name: str,
        parent: Link | str | None,
        child: Link | str,
        *,
        anchor: ArrayLike | None = None,
        axis: ArrayLike = (1.0, 0.0, 0.0),
        limits: ArrayLike | None = None,
        damping: float = 0.0,
        armature: float = 0.0,
        friction_loss: float = 0.0,
        pd: PD | None = None,
    ) -> Joint:
        """A slide, whose coordinate is the child's travel along `axis`. See `revolute`."""
        return cast(Joint, self._call(declarations.Prismatic, locals()))

    def fixed(self, name: str, parent: Link | str | None, child: Link | str) -> None:
        """A weld: the parent carries the child as they were authored. It has no coordinate."""
        self._call(declarations.Fixed, locals())

    def site(
        self,
        name: str,
        body: Link | str | None = None,
        *,
        position: ArrayLike = (0.0, 0.0, 0.0),
        rotation: ArrayLike | None = None,
        euler: ArrayLike | None = None,
    ) -> Site:
        """A frame, posed in that of its body, or of the world for None."""
        return cast(Site, self._call(declarations.Site, locals()))

    def fixed_tendon(
        self,
        name: str,
        joints: Mapping[Joint, float] | Mapping[str, float] | Mapping[Joint | str, float],
        *,
        stiffness: float = 0.0,
        damping: float = 0.0,
        rest_length: float | None = None,
        limits: ArrayLike | None = None,
    ) -> Tendon:
        """A length: the sum of the joints' coordinates, each times its coefficient.

        Without a `rest_length`, its spring rests where the joints' own do: at 0 for the builder's.
        """
        return cast(Tendon, self._call(declarations.FixedTendon, locals()))

    def actuator(
        self,
        name: str,
        target: Joint | Tendon | str,
        *,
        mode: Literal["position", "velocity", "effort"] = "position",
        gear: float = 1.0,
        control_range: ArrayLike | None = None,
        force_range: ArrayLike | None = None,
        activation_tau: float = 0.0,
        kp: float | None = None,
        kd: float | None = None,
        max_speed: float | None = None,
        delay: float = 0.0,
    ) -> Actuator:
        """A motor, for which `gear` times the control is a position, a velocity or a force.

        `force_range`, the gains and `max_speed` are in the target's units. The control arrives
        `delay` seconds late, and is followed with the time constant `activation_tau`. Gains that
        are left out follow from the two ranges, or else from the target's inertia.
        """
        return cast(Actuator, self._call(declarations.Actuator, locals()))

    def imu(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads `orientation`, `angular_velocity` and `linear_acceleration`."""
        return cast(Sensor, self._call(sensor_declarations.Imu, locals()))

    def joint_sensor(
        self,
        name: str,
        joints: Sequence[Joint | str] | Joint | str,
        *,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the `position`, `velocity` and `effort` of hinges and slides."""
        return cast(Sensor, self._call(sensor_declarations.JointSensor, locals()))

    def rangefinder(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        fan: tuple[int, float] = (1, 0.0),
        max_distance: float = 10.0,
        direction: ArrayLike = (1.0, 0.0, 0.0),
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the `distance` along each ray.

        `fan` is their count and their whole angle in radians. They are centred on `direction`, in
        the site's frame, and go anticlockwise about its up axis.
        """
        return cast(Sensor, self._call(sensor_declarations.Rangefinder, locals()))

    def tactile(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        size: ArrayLike,
        cells: tuple[int, int] = (1, 1),
        normal: ArrayLike | None = None,
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the `force` on each cell of a patch whose full extents are `size`.

        It faces `normal`, in the site's frame: by default its up axis.
        """
        return cast(Sensor, self._call(sensor_declarations.Tactile, locals()))

    def force_torque(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the `force` and the `torque` between its body and the one that carries it."""
        return cast(Sensor, self._call(sensor_declarations.ForceTorque, locals()))

    def contact_sensor(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the `force` of its body's contacts, and its time in the air."""
        return cast(Sensor, self._call(sensor_declarations.ContactSensor, locals()))

    def height_scan(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        size: ArrayLike,
        cells: tuple[int, int] = (1, 1),
        max_distance: float = 10.0,
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the terrain's `height` on a level grid of `size`, which heads along +x."""
        return cast(Sensor, self._call(sensor_declarations.HeightScan, locals()))

    def camera_sensor(
        self,
        name: str,
        position: ArrayLike = ORIGIN,
        rotation: ArrayLike | None = None,
        *,
        euler: ArrayLike | None = None,
        body: Link | str | None = None,
        width: int = 128,
        height: int = 128,
        fov_y: float = 45.0,
        near: float = NEAR,
        far: float = FAR,
        renderer: RendererName = "auto",
        sensor: SensorConfig | None = None,
    ) -> Camera:
        """A camera in every environment, whose images are part of the observation.

        Its pose is in the frame of `body`, or in the world. It looks along its -z axis, with +y up:
        see `look_rotation`.
        """
        return cast(Camera, self._call(CameraSensor, locals()))

    def _call(self, kind: type[declarations.Declaration], arguments: Mapping[str, Any]) -> Any:
        """Declare what a method was given, and return the part's handle."""
        raise NotImplementedError
