"""Newton's law of restitution, in two steps: a contact lands exactly, and then it rebounds.

Bouncing from wherever a step happens to end would lose or gain up to a step's travel. Velocities
are those of the middle of a step, hence the halves of the free acceleration.
"""

from lavender_taichi.kernels.constraints.cones import ContactModel, FrictionCone, Response
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    Vector,
    each_value,
    loop,
    maximum,
    select,
    sqrt,
    var,
)

_TOUCHING = 1e-4  # metres
_SLOWEST_BOUNCE = 0.05  # m/s, on top of what two steps of falling give
_SOFTNESS = 1e-4  # of a row's own response


def keep_free_motion(m: ModelView, d: Data) -> None:
    """Before any constraint's force joins it."""
    for dof in m.dof.rows():
        d.whitened_before[dof] = d.whitened[dof]


def plan_impact(
    m: ModelView,
    d: Data,
    cone: FrictionCone,
    velocity: Vector,
    response: Response,
    model: ContactModel,
) -> tuple[Value, Vector]:
    """Whether a block is in flight or in an impact, and its aref if so. It is then made firm."""
    block, h, contact = cone.block, m.settings.timestep, d.block_contact[cone.block]
    gap, restitution, landed_at = d.block_gap[block], d.block_restitution[block], var(0.0)
    for index in each_value(contact, contact >= 0):
        landed_at.set(d.found_impact[index])
    free = _free_acceleration(d, block, model)
    closing, unhindered = -velocity[0] - 0.5 * h * free, velocity[0] + h * free
    speed = sqrt(maximum(closing * closing - 2.0 * free * gap, 0.0))
    fast = (closing > 0.0) & (speed > _SLOWEST_BOUNCE + 2.0 * h * abs(free))
    hits = fast & (gap + unhindered * h < 0.0)
    landed = (landed_at > 0.0) & (gap < _TOUCHING + 0.1 * h * landed_at)
    flying = ~landed & (gap > _TOUCHING)
    for index in each_value(contact, contact >= 0):
        d.contact_impact[index] = select(flying & hits, speed, 0.0)

    rebound = restitution * select(landed, landed_at, speed) + 0.5 * h * free
    target = select(flying, -gap / h, maximum(rebound, 0.0))
    applies, a = (restitution >= 0.0) & (flying | landed | hits), response.rows(model.axes)
    firm = maximum(_SOFTNESS * a[0][0], TINY)
    d.block_softness[block] = select(applies, firm, d.block_softness[block])

    # De Saxce's term needs the slip after the impact, which friction may well have stopped.
    yielding = 0.5 * (a[1][1] + a[2][2]) / maximum(a[0][0], TINY)
    stopped = cone.friction * yielding * maximum(target - unhindered, 0.0)
    lift = cone.friction * maximum(cone.slip(velocity) - stopped, 0.0)
    return applies, Vector(target - velocity[0] - lift, *(-velocity).parts[1:]) / h


def _free_acceleration(d: Data, block: Value, model: ContactModel) -> Value:
    """Along the normal, if there were no constraints."""
    free = var(0.0)
    for entry in loop(d.block_start[block], d.block_start[block + 1]):
        row = model.vectors(d.block_whitened)[entry]
        free.set(free + row[0] * d.whitened_before[d.block_dof[entry]])
    return free.get()
