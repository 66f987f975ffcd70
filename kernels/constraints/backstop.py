"""Keeps a soft contact from giving way altogether, to a load or to a speed."""

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.pairs import Pair
from lavender_taichi.kernels.constraints.impedance import Law, Softening
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    Vector,
    as_value,
    maximum,
    minimum,
    select,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm

_FIRM = 1e-4  # of the inverse weight
_EASY_LOAD = 30.0  # m/s^2
_MOST_STIFFENING = 100.0
_MOST_ROLLING = 2.5


def stiffening(law: Law, softening: Softening, depth: Value) -> Value:
    """The factor of the softness. It falls past the impedance's curve and an easy load's depth.

    The fourth power is the steepest that a substep's lag leaves stable.
    """
    stiffness, _, _, highest, width, _, _, invweight = law
    give = _EASY_LOAD * softening.softness / maximum(invweight * stiffness * highest, TINY)
    excess = maximum(depth / maximum(0.5 * width, give) - 0.5, 0.0)
    return 1.0 / minimum(1.0 + (excess * excess) * (excess * excess), _MOST_STIFFENING)


def stop_short(m: ModelView, d: Data, block: Value, velocity: Vector) -> None:
    """Where the soft law would let a contact pass its safe depth, it is firm and stops there.

    One that has not touched yet has friction only as it is braked.
    """
    with when(m.settings.look_ahead != 0):
        h, gap, closing = m.settings.timestep, d.block_gap[block], -velocity[0]
        safe = d.block_safe_depth[block]
        room = maximum(gap + safe, 0.0)
        flying = gap > m.settings.contact_band
        with when((safe > 0.0) & (flying | (closing * h > room - 0.5 * safe))):
            soft = d.block_spring[block] + closing * d.block_damping[block]
            with when(flying | ((closing - room / h) / h > soft)):
                d.block_spring[block], d.block_damping[block] = -room / (h * h), 1.0 / h
            d.block_softness[block] = minimum(
                d.block_softness[block], _FIRM * d.block_invweight[block]
            )
            coulomb = m.settings.coulomb_sliding != 0
            with when(flying & ~(coulomb & (closing * h > room))):
                d.block_friction[block] = 0.0
            with when(coulomb):
                _bound_braking(m, d, block, velocity)


def _bound_braking(m: ModelView, d: Data, block: Value, velocity: Vector) -> None:
    """Coulomb's term lets a contact sink by the slip that it loses, so that is made up for.

    Friction is asked for no more than this blow affords, or the body would be thrown back.
    """
    h, mu, rate = m.settings.timestep, d.block_friction[block], d.block_friction_damping[block]
    blow = maximum(h * (d.block_spring[block] + norm(d.gravity[0])) - velocity[0], 0.0)
    slip = maximum(norm(Vector(*velocity.parts[1:])), TINY)
    braking = minimum(rate * slip, d.block_slip_ratio[block] * mu * blow / h)
    d.block_friction_damping[block] = minimum(rate, braking / slip)
    d.block_spring[block] += mu * braking


def slip_ratio(m: ModelView, d: Data, pair: Pair, point: Vec3) -> Value:
    """A sphere is free to roll, which makes it 3.5 for a solid ball. Other shapes count as 1."""
    shifting, rolling = as_value(TINY), as_value(0.0)
    for geom, body in ((pair.geom_a, pair.body_a), (pair.geom_b, pair.body_b)):
        arm, (linear, angular) = point - d.geom_frame[geom].pos, d.body_invweight[body]
        is_sphere = m.geom.type[geom] == int(GeomType.SPHERE)
        shifting += linear
        rolling += select(is_sphere, angular * arm.dot(arm), 0.0)
    return 1.0 + minimum(rolling / shifting, _MOST_ROLLING)
