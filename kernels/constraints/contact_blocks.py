"""A block holds up to one contact of each lane, with all that depends on its pair.

A lane may leave a block empty, which changes none of its sums.
"""

from lavender_taichi.kernels.collision.look_ahead import has_backstop, safe_depth
from lavender_taichi.kernels.collision.pairs import Pair
from lavender_taichi.kernels.constraints.backstop import slip_ratio, stiffening, stop_short
from lavender_taichi.kernels.constraints.cones import ContactModel, FrictionCone
from lavender_taichi.kernels.constraints.impedance import STAND_IN_SHARE, Law, least_weight, soften
from lavender_taichi.kernels.data.field import Interval
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    Vector,
    clamp,
    each_value,
    maximum,
    select,
    total,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Mat3, Vec3, norm

_FRICTION_MEMORY = 0.9  # below 1, so that forces which only oppose each other fade
_STICKING_SPEED = 0.005  # m/s: friction is static under this slip, and dynamic from twice as much


def fill_block(m: ModelView, d: Data, block: Value, contact: Value, model: ContactModel) -> None:
    nothing = Vector(*[0.0] * model.axes)
    pos, normal, tangent = (var(Vec3.zero()) for _ in range(3))
    guess, distance, pairs = var(nothing), var(0.0), var(0)
    for index in each_value(contact, contact >= 0):
        pos.set(d.found_pos[index])
        normal.set(d.found_normal[index])
        tangent.set(d.found_tangent[index])
        guess.set(model.vectors(d.found_guess)[index])
        distance.set(d.found_distance[index])
        pairs.set(d.found_pair[index])
    d.block_contact[block], d.block_pos[block], d.block_normal[block] = contact, pos, normal
    d.block_tangent[block] = _settled(tangent.get(), normal.get())
    model.vectors(d.block_guess)[block] = guess

    # An empty lane gets a law that is harmless, and rows of zeros.
    law, scale = var(Law(0, 0, 0.5, 0.5, 1, 0.5, 2, 0)), var(nothing)
    margin, friction_damping, last_a, last_b = map(var, (0.0, 0.0, -1, -1))
    friction, chosen, restitution = var(Interval.zero()), var(Interval(-1, -1)), var(-1.0)
    adhesion, safe, stand_in = var(0.0), var(0.0), var(0.0)
    for index in each_value(pairs, contact >= 0):
        pair = Pair(m, index)
        a, b, kind = pair.geom_a, pair.geom_b, pair.kind
        fetch_law(m, d, pair, law, friction_damping)
        scale.set(Vector(1, *m.pair_friction.scale[kind].parts[: model.axes - 1]))
        margin.set(
            m.pair_kind.margin[kind] - m.pair_kind.pull_reach[kind] - m.settings.contact_band
        )
        friction.set(
            Interval(1, m.pair_kind.sliding_share[kind]) * m.pair_friction.coefficient[kind]
        )
        chosen.set(d.geom_friction[a].map(maximum, d.geom_friction[b]))
        adhesion.set(m.pair_kind.adhesion[kind])
        with when(has_backstop(m, kind)):
            safe.set(safe_depth(m, d, a, b))
            d.block_slip_ratio[block] = slip_ratio(m, d, pair, pos.get())
        stand_in.set(total(least_weight(d, body, pos.get()) for body in (pair.body_a, pair.body_b)))
        last_a.set(m.body.last_dof[pair.body_a])
        last_b.set(m.body.last_dof[pair.body_b])
        if model.bouncy:
            restitution.set(m.pair_kind.restitution[kind])
    gap = distance - margin
    d.block_gap[block], d.block_safe_depth[block] = gap, safe
    if model.bouncy:
        d.block_restitution[block] = restitution
    with when((chosen[0] >= 0.0) & (friction[0] > 0.0)):  # torsion and rolling stay as they are
        turning = (part * (friction[0] / chosen[0]) for part in scale.parts[3:])
        scale.set(Vector(*scale.parts[:3], *turning))
        friction.set(chosen)
    with when((adhesion > 0.0) & (gap > m.settings.contact_band)):  # it only pulls
        friction.set(Interval.zero())
        scale.set(Vector(1, *nothing.parts[1:]))
    with when(m.settings.newton == 0):  # PGS would never settle a contact that is all but rigid
        law[7].set(select(law[7] < STAND_IN_SHARE * stand_in, stand_in, law[7]))
    softening = soften(law.get(), gap)
    d.block_spring[block], d.block_damping[block] = softening.spring, softening.damping
    d.block_softness[block], d.block_invweight[block] = (
        softening.softness,
        maximum(law[7], stand_in),
    )
    with when(safe > 0.0):
        d.block_softness[block] *= stiffening(law.get(), softening, -gap)
    with when(adhesion > 0.0):  # so that it rests at the same depth
        share = model.cone_type.normal_share(m, friction[0].get(), scale.get())
        d.block_spring[block] += adhesion * d.block_softness[block] * share
    with when(m.settings.drifting != 0):
        d.block_drift[block], (normal, *tangents) = Vec3.zero(), contact_frame(d, block).columns
        for index in each_value(contact, contact >= 0):
            drift = d.found_drift[index]
            d.block_drift[block] = Vec3(*map(drift.linear.dot, tangents), drift.angular.dot(normal))
    d.block_friction[block], d.block_sliding_friction[block] = friction
    d.block_friction_damping[block], model.vectors(d.block_scale)[block] = friction_damping, scale
    d.block_last_dof_a[block], d.block_last_dof_b[block] = last_a, last_b


def fetch_law(m: ModelView, d: Data, pair: Pair, law: Law, friction_damping: Value) -> None:
    """The pair's own, unless a body's `sol_params` were set: then those, or the mean of both."""
    a, b, kind = pair.body_a, pair.body_b, pair.kind
    weights = d.body_invweight[a][0] + d.body_invweight[b][0]
    compliant = m.pair_kind.compliance[kind] > 0.0
    law.set(Law.of(m.pair_law, kind, select(compliant, m.pair_law.invweight[kind], weights)))
    friction_damping.set(m.pair_friction.damping[kind])
    a_is_set, b_is_set = d.body_sol_params[a][0] > 0.0, d.body_sol_params[b][0] > 0.0
    with when(a_is_set | b_is_set):
        share = select(a_is_set & b_is_set, 0.5, 1.0)
        law.set(Law.of_sol_params((d.body_sol_params[a] + d.body_sol_params[b]) * share, weights))
        friction_damping.set(law[1])


def _settled(tangent: Vec3, normal: Vec3) -> Vec3:
    wished = tangent.across(normal)
    return select(wished.dot(wished) > 1e-6, wished, normal.perpendicular()).unit()


def judge_motion(m: ModelView, d: Data, block: Value, of_bodies: Vector) -> Vector:
    """The surfaces' velocity along the block's rows. What depends on it is settled here."""
    velocity = var(of_bodies)
    with when(m.settings.drifting != 0):
        drift = Vector(*[0, *d.block_drift[block], 0, 0][: len(velocity)])
        velocity.set(of_bodies + drift.times(d.block_scale.grouped(len(velocity))[block]))
    _weaken_sliding_friction(d, block, velocity.get())
    stop_short(m, d, block, velocity.get())
    return velocity.get()


def _weaken_sliding_friction(d: Data, block: Value, velocity: Vector) -> None:
    static, dynamic = d.block_friction[block], d.block_sliding_friction[block]
    with when(dynamic < static):
        slip = norm(Vector(*velocity.parts[1:3]))
        sliding = clamp(slip * (1 / _STICKING_SPEED) - 1.0, 0.0, 1.0)
        d.block_friction[block] = static + (dynamic - static) * sliding


def reference_acceleration(
    m: ModelView, d: Data, cone: FrictionCone, velocity: Vector, last: Vector
) -> Vector:
    """The acceleration that a block asks for.

    In the convex model a sliding body lifts off the surface, and a sticking one creeps. Coulomb
    friction adds De Saxce's term against the first, and against the second lets the softness act
    mostly on the change from the `last` force.
    """
    block, coulomb = cone.block, m.settings.coulomb_sliding != 0
    braking = velocity * -d.block_friction_damping[block]
    lift = select(coulomb, cone.friction * cone.slip(braking), 0.0)
    grip = braking + last * select(coulomb, _FRICTION_MEMORY * cone.friction_softness(), 0.0)
    return Vector(
        d.block_spring[block] - velocity[0] * d.block_damping[block] - lift, *grip.parts[1:]
    )


def contact_frame(d: Data, block: Value) -> Mat3:
    normal, tangent = d.block_normal[block], d.block_tangent[block]
    return Mat3.from_columns(normal, tangent, normal.cross(tangent))


def rotated(rotation: Mat3, vector: Vector) -> Vector:
    """Turn a block's linear part, and its angular part if it has one."""
    triples = (Vec3(*vector.parts[k : k + 3]) for k in range(0, len(vector), 3))
    return Vector(*(part for triple in triples for part in rotation @ triple))


def inherited_force(d: Data, block: Value, model: ContactModel) -> Vector:
    """Along the block's rows."""
    guess = rotated(contact_frame(d, block).transposed(), model.vectors(d.block_guess)[block])
    scale = model.vectors(d.block_scale)[block]
    return guess.map(lambda part, s: select(s > 0.0, part / maximum(s, TINY), 0.0), scale)
