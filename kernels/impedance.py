"""MuJoCo's soft constraint law: what a violation asks of the acceleration, and how firmly."""

from dataclasses import dataclass

from lavender_taichi.kernels.language import Value, maximum, minimum, power, select
from lavender_taichi.kernels.tables import TableView

_LEAST_SOFTNESS = 1e-15


@dataclass(frozen=True)
class Softening:
    """aref = spring - damping * velocity, and the softness is the row's entry of R."""

    spring: Value
    damping: Value
    softness: Value


def soften(laws: TableView, index: Value, violation: Value) -> Softening:
    """`violation` is the distance less the margin: negative where a limit or contact acts."""
    lowest, highest, width, midpoint, exponent = laws.solimp[index]
    x = minimum(abs(violation) / width, 1.0)
    early = x <= midpoint
    # Two power curves that meet at the midpoint; the second is the first turned half round.
    extent = select(early, midpoint, 1.0 - midpoint)
    rise = extent * power(select(early, x, 1.0 - x) / extent, exponent)
    impedance = lowest + (highest - lowest) * select(early, rise, 1.0 - rise)
    return Softening(
        spring=-violation * impedance * laws.stiffness[index],
        damping=laws.damping[index],
        softness=maximum((1.0 - impedance) / impedance * laws.invweight[index], _LEAST_SOFTNESS),
    )
