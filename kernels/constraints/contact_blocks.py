"""Deals each lane's contacts out to the tile's blocks, and fetches what depends on their pairs.

Each lane keeps its own order. It may leave a block empty, which changes none of its sums.
"""

from lavender_taichi.kernels.collision.pairs import Pair
from lavender_taichi.kernels.constraints.cones import ContactModel
from lavender_taichi.kernels.constraints.impedance import Law, soften
from lavender_taichi.kernels.data.field import Interval
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    Value,
    Vector,
    break_if,
    each_value,
    largest_lane,
    loop,
    maximum,
    minimum,
    repeat,
    select,
    shared_var,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3

_CROWD_REACH = 32  # contacts on either side: those of two bodies are close together in the list
_NO_PAIR = 2**30


def deal_contacts(m: ModelView, d: Data, model: ContactModel) -> None:
    """A block spans the dofs of all its lanes. So on the ground, lanes wait to be at one tree."""
    _count_crowds(d)
    block, contact = shared_var(0), var(0)
    with repeat():
        remaining = largest_lane(d.found_count[0] - contact)
        break_if(remaining == 0)
        pair, tree = var(_NO_PAIR), var(0)
        for index in each_value(contact, contact < d.found_count[0]):
            pair.set(d.found_pair[index])
            tree.set(d.found_tree[index])
        first = -largest_lane(-pair)
        on_ground = first < m.family.start[int(Family.ROUND_ROUND)]
        may_wait = on_ground & (block + remaining < m.settings.max_contacts)
        first_tree = m.topology.tree_root[Pair(m, first).body_b]
        taken = (pair != _NO_PAIR) & (~may_wait | (tree == first_tree))
        _fill_block(m, d, block.get(), select(taken, contact, -1), pair.get(), model)
        contact.set(contact + select(taken, 1, 0))
        block.set(block + 1)
    d.block_count[0] = block


def _count_crowds(d: Data) -> None:
    """How many contacts join the same two bodies as each."""
    most = largest_lane(d.found_count[0])
    for contact in loop(most):
        crowd, bodies = var(0.0), d.found_bodies[contact]
        for other in loop(
            maximum(contact - _CROWD_REACH, 0), minimum(contact + _CROWD_REACH, most)
        ):
            alike = (d.found_bodies[other] == bodies) & (other < d.found_count[0])
            crowd.set(crowd + select(alike, 1.0, 0.0))
        d.found_crowd[contact] = crowd


def _fill_block(
    m: ModelView, d: Data, block: Value, contact: Value, pairs: Value, model: ContactModel
) -> None:
    nothing = Vector(*[0.0] * model.axes)
    pos, normal, tangent = (var(Vec3.zero()) for _ in range(3))
    guess, distance, crowd = var(nothing), var(0.0), var(0.0)
    for index in each_value(contact, contact >= 0):
        pos.set(d.found_pos[index])
        normal.set(d.found_normal[index])
        tangent.set(d.found_tangent[index])
        guess.set(model.vectors(d.found_guess)[index])
        distance.set(d.found_distance[index])
        crowd.set(d.found_crowd[index])
    d.block_contact[block], d.block_pos[block], d.block_normal[block] = contact, pos, normal
    d.block_tangent[block], d.block_crowd[block] = _settled(tangent.get(), normal.get()), crowd
    model.vectors(d.block_guess)[block] = guess

    # An empty lane gets a law that is harmless, and rows of zeros.
    law, scale = var(Law(0, 0, 0.5, 0.5, 1, 0.5, 2, 0)), var(nothing)
    margin, friction_damping, last_a, last_b = map(var, (0.0, 0.0, -1, -1))
    friction, chosen, restitution = var(Interval.zero()), var(Interval(-1, -1)), var(-1.0)
    for index in each_value(pairs, contact >= 0):
        pair = Pair(m, index)
        a, b, kind = pair.geom_a, pair.geom_b, pair.kind
        fetch_law(m, d, pair, law, friction_damping)
        scale.set(Vector(1, *m.pair_friction.scale[kind].parts[: model.axes - 1]))
        margin.set(m.pair_kind.margin[kind] - m.settings.contact_band)
        friction.set(
            Interval(1, m.pair_kind.sliding_share[kind]) * m.pair_friction.coefficient[kind]
        )
        chosen.set(d.geom_friction[a].map(maximum, d.geom_friction[b]))
        last_a.set(m.body.last_dof[pair.body_a])
        last_b.set(m.body.last_dof[pair.body_b])
        if model.bouncy:
            restitution.set(m.pair_kind.restitution[kind])
    if model.bouncy:
        d.block_gap[block], d.block_restitution[block] = distance - margin, restitution
    with when((chosen[0] >= 0.0) & (friction[0] > 0.0)):  # torsion and rolling stay as they are
        turning = (part * (friction[0] / chosen[0]) for part in scale.parts[3:])
        scale.set(Vector(*scale.parts[:3], *turning))
        friction.set(chosen)
    softening = soften(law.get(), distance - margin)
    d.block_spring[block], d.block_damping[block] = softening.spring, softening.damping
    d.block_softness[block] = softening.softness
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
