"""The fields in which an environment can differ from the model. Each is one row of this file."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.kernels.data.field import (
    OUTPUT,
    PARAMETER,
    SCRATCH,
    Field,
    Fields,
    Interval,
    integer,
    real,
)
from lavender_taichi.kernels.data.plan import Plan
from lavender_taichi.kernels.language import HUGE, Value, Vector
from lavender_taichi.kernels.language.memory import T
from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.kernels.maths.algebra import Quat, Symmetric3, Vec3
from lavender_taichi.kernels.maths.spatial import Spatial
from lavender_taichi.model import abilities
from lavender_taichi.model.abilities import Key
from lavender_taichi.model.tables import Model


class SolParams(Vector):
    """MuJoCo's `solref` and then its `solimp`."""

    WIDTH = 7


class Parameter(Field[T]):
    """A field that a reset keeps. `start` gives its rows, or one value for all of them."""

    key: Key  # only if it is offered
    reweighs = False

    def __init__(
        self,
        element: type[T],
        length: str | int,
        start: Callable[[Model, Plan], ArrayLike] = lambda m, p: 0,
        kind: Kind = Kind.REAL,
    ) -> None:
        super().__init__(element, length, PARAMETER, kind)
        self.start = start

    def offer(self, name: str, doc: str = "", reweighs: bool = False, **rules: Any) -> Parameter[T]:
        """Let users set it. `rules` are those of `Key`, and by default it cannot be negative.

        Getters, setters, an experiment's key and their checks follow from this. If it `reweighs`,
        the inverse weights are worked out again after each change.
        """
        self.key = Key(name, doc, **{"width": self.width, "least": 0, **rules})
        self.reweighs = reweighs
        return self


class ParameterFields(Fields):
    gravity = Parameter(Vec3, 1, lambda m, p: m.physics.gravity)
    # The pose of each child of the world.
    base_pos = Parameter(Vec3, "base", lambda m, p: m.body.pos[p.topology.base >= 0])
    base_quat = Parameter(Quat, "base", lambda m, p: m.body.quat[p.topology.base >= 0])

    damping = Parameter(Value, "dof", lambda m, p: m.dof.damping).offer(
        "damping", "The passive force for each unit of velocity, in N s/m or N m s/rad."
    )
    armature = Parameter(Value, "dof", lambda m, p: m.dof.armature).offer(
        "armature", "The inertia that is added to a dof, in kg or kg m².", reweighs=True
    )
    stiffness = Parameter(Value, "dof", lambda m, p: m.joint.stiffness[m.dof.joint]).offer(
        "stiffness", "The rate of the passive spring, in N/m or N m/rad. Its rest stays."
    )
    friction_loss = Parameter(Value, "dof", lambda m, p: m.dof.friction_loss).offer(
        "friction_loss",
        "Dry friction, in N or N m. A dof built with none needs `reserve_friction_loss`.",
        needs=abilities.friction_rows,
    )
    kp = Parameter(Value, "dof", lambda m, p: m.dof.kp).offer(
        "kp", "The position gain of commands. Under `set_ctrl`, see `Actuator.set_kp`."
    )
    kv = Parameter(Value, "dof", lambda m, p: m.dof.kv).offer(
        "kv", "The velocity gain of commands. Under `set_ctrl`, see `Actuator.set_kv`."
    )
    force_range = Parameter(Interval, "dof", lambda m, p: m.dof.force_range.clip(-HUGE, HUGE))

    body_variant = Parameter(Value, "body", kind=Kind.INT).offer(
        "variant", needs=abilities.variants
    )
    body_mass = Parameter(Value, "body", lambda m, p: m.body.mass).offer(
        "mass", reweighs=True, least=1e-12, most=1e15, needs=abilities.moving
    )
    body_com = Parameter(Vec3, "body", lambda m, p: m.body.com).offer(
        "com",
        "(3,) the centre of mass, in metres in the link's frame. The inertia is about it.",
        reweighs=True,
        least=-np.inf,
        most=abilities.LONGEST,
        needs=abilities.moving,
    )
    body_moments = Parameter(Symmetric3, "body", lambda m, p: m.body.inertia)
    body_gyration = Parameter(  # the moments for each unit of mass
        Symmetric3,
        "body",
        lambda m, p: m.body.inertia / np.where(m.body.mass > 0, m.body.mass, 1)[:, None],
    )
    body_absent = Parameter(Value, "body", kind=Kind.INT)
    any_absent = Parameter(Value, 1, kind=Kind.INT)
    body_sol_params = Parameter(SolParams, "body").offer(  # zeros until it is set
        "sol_params", most=1e6, needs=abilities.sol_params
    )
    geom_friction = Parameter(Interval, "geom", lambda m, p: -1).offer(  # -1 until it is set
        "friction", width=1, needs=abilities.touching
    )
    geom_size = Parameter(Vec3, "geom", lambda m, p: m.geom.size)
    geom_box = Parameter(Vec3, "geom", lambda m, p: m.geom.bounding_box)
    geom_radius = Parameter(Value, "geom", lambda m, p: m.geom.bounding_radius)
    geom_growth = Parameter(Value, 1, lambda m, p: 1)  # only stored snapshots need it

    actuator_gains = Parameter(  # on the input, the length and the speed
        Vec3, "actuator", lambda m, p: np.c_[m.actuator.gain[:, 0], m.actuator.bias[:, 1:]]
    )
    actuator_strength = Parameter(Value, "actuator", lambda m, p: 1).offer(
        "strength", "A factor on its force and on the limits of that. It starts at 1."
    )
    actuator_delay = Parameter(  # in substeps
        Value, "actuator", lambda m, p: abilities.delays(m), Kind.INT
    ).offer("delay", needs=abilities.delay_line)

    # Inverse weights, which follow the masses.
    body_invweight = Parameter(Interval, "body", lambda m, p: m.body.invweight)
    dof_invweight = Parameter(Value, "dof", lambda m, p: m.dof.invweight)
    row_invweight = Parameter(Value, "row", lambda m, p: p.row_law.invweight)
    servo_invweight = Parameter(Value, "actuator", lambda m, p: p.servo.invweight)
    must_reweigh = integer(1, OUTPUT)
    unit_force = Field(Spatial, "dof", SCRATCH)
    transmission_invweight = real("transmission", SCRATCH)


PARAMETERS = [each for each in vars(ParameterFields).values() if isinstance(each, Parameter)]


def offered(*tables: str) -> list[Key]:
    return [each.key for each in PARAMETERS if each.length in tables and hasattr(each, "key")]
