"""The builder's calls that join bodies and drive them. Each takes handles or names."""

from collections.abc import Mapping
from typing import Literal, cast

from numpy.typing import ArrayLike

from lavender_taichi.builder import PD
from lavender_taichi.builder import declarations as declared
from lavender_taichi.scene.calls.declaring import Declaring
from lavender_taichi.scene.handles.parts import Actuator, Joint, Link, Site, Tendon


class MechanismBuilder(Declaring):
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
        return cast(Joint, self._call(declared.Revolute, locals()))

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
        return cast(Joint, self._call(declared.Prismatic, locals()))

    def fixed(self, name: str, parent: Link | str | None, child: Link | str) -> None:
        """A weld: the parent carries the child as they were authored. It has no coordinate."""
        self._call(declared.Fixed, locals())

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
        return cast(Site, self._call(declared.Site, locals()))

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
        return cast(Tendon, self._call(declared.FixedTendon, locals()))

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
        return cast(Actuator, self._call(declared.Actuator, locals()))
