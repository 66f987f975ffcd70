"""MuJoCo's soft constraint law: what a violation asks of the acceleration, and how firmly."""

from dataclasses import dataclass

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Laws
from lavender_taichi.kernels.language import Value, Vector, epsilon, maximum, minimum, power, select
from lavender_taichi.kernels.maths.algebra import Vec3

_LEAST_SOFTNESS = 1e-15
STAND_IN_SHARE = 0.01  # so small that a true inverse weight is nearly always more
_SHORTEST_ARM = 0.01  # metres


@dataclass(frozen=True)
class Softening:
    """aref = spring - damping * velocity, and the softness is the row's entry of R."""

    spring: Value
    damping: Value
    softness: Value


class Law(Vector):
    """A stiffness, a damping, the five numbers of `solimp`, and an inverse weight."""

    @staticmethod
    def of(laws: Laws, index: Value, invweight: Value) -> "Law":
        return Law(laws.stiffness[index], laws.damping[index], *laws.solimp[index], invweight)

    @staticmethod
    def of_sol_params(sol_params: Vector, invweight: Value) -> "Law":
        time_constant, ratio, *solimp = sol_params
        rate = 1.0 / (time_constant * solimp[1])
        return Law(rate * rate / (ratio * ratio), 2.0 * rate, *solimp, invweight)


def soften(law: Law, violation: Value, extent: Value | None = None) -> Softening:
    """`violation` is the distance less the margin: negative where a limit or contact acts.

    Rows that belong together give the `extent` of their whole violation, and so are equally firm.
    """
    stiffness, damping, lowest, highest, width, midpoint, exponent, invweight = law
    x = minimum(abs(violation if extent is None else extent) / width, 1.0)
    early = x <= midpoint
    # Two power curves that meet at the midpoint; the second is the first turned half round.
    half = select(early, midpoint, 1.0 - midpoint)
    rise = half * power(select(early, x, 1.0 - x) / half, exponent)
    impedance = lowest + (highest - lowest) * select(early, rise, 1.0 - rise)
    return Softening(
        spring=-violation * impedance * stiffness,
        damping=damping,
        softness=maximum((1.0 - impedance) / impedance * invweight, _LEAST_SOFTNESS),
    )


def least_softness(invweight: Value) -> Value:
    """Any firmer, and rounding would turn a row's force into motion, or hide the mass behind it."""
    return invweight * (100.0 * epsilon())


def least_weight(d: Data, body: Value, point: Vec3) -> Value:
    """A stand-in for the inverse weight, which is 0 for a body hinged at its centre of mass."""
    arm = point - d.body_pos[body]
    return STAND_IN_SHARE * d.body_invweight[body][1] * (arm.dot(arm) + _SHORTEST_ARM**2)
