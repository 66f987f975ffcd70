"""Keeps a soft contact from giving way altogether, to a load or to a speed."""

from lavender_taichi.kernels.constraints.impedance import Law, Softening
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import TINY, Value, Vector, maximum, minimum, select, when
from lavender_taichi.kernels.maths.algebra import norm

_FIRM = 1e-4  # of the inverse weight
_EASY_LOAD = 30.0  # m/s^2
_MOST_STIFFENING = 100.0
_STOPPED_SLIP = 3.5  # over friction times the closing speed: that of a solid ball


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

    One that has not touched yet has no friction.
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
            mu = d.block_friction[block] = select(flying, 0.0, d.block_friction[block])
            # Coulomb's term lets it sink by its slip, which this impact may well stop.
            blow = maximum(closing + h * (d.block_spring[block] + norm(d.gravity[0])), 0.0)
            stopped = minimum(norm(Vector(*velocity.parts[1:])), _STOPPED_SLIP * mu * blow)
            lift = mu * stopped * d.block_friction_damping[block]
            d.block_spring[block] += select(m.settings.coulomb_sliding != 0, lift, 0.0)
