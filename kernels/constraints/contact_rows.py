"""The rows of contacts for PGS. Each lane deals its contacts out to blocks in its own order.

A block spans the dofs that move any lane's pair. A lane has exact zeros at the others, so its sums
do not depend on its neighbours.
"""

from lavender_taichi.kernels.collision.pairs import Pair
from lavender_taichi.kernels.constraints.cones import ContactModel, Response
from lavender_taichi.kernels.constraints.contact_blocks import (
    contact_frame,
    fill_block,
    inherited_force,
    judge_motion,
    reference_acceleration,
    rotated,
)
from lavender_taichi.kernels.constraints.impacts import plan_impact
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.factorization import whiten_entry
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
)
from lavender_taichi.kernels.maths.algebra import Mat3

_CROWD_REACH = 32  # contacts on either side: those of two bodies are close together in the list
_NO_PAIR = 2**30


def deal_contacts(m: ModelView, d: Data, model: ContactModel) -> None:
    """A block spans the dofs of all its lanes. So on the ground, lanes wait to be at one tree."""
    _count_crowds(d)
    block, contact = shared_var(0), var(0)
    with repeat():
        remaining = largest_lane(d.found_count[0] - contact)
        break_if(remaining == 0)
        pair, tree, crowd = var(_NO_PAIR), var(0), var(0.0)
        for index in each_value(contact, contact < d.found_count[0]):
            pair.set(d.found_pair[index])
            tree.set(d.found_tree[index])
            crowd.set(d.found_crowd[index])
        first = -largest_lane(-pair)
        on_ground = first < m.family.start[int(Family.ROUND_ROUND)]
        may_wait = on_ground & (block + remaining < m.settings.max_contacts)
        first_tree = m.topology.tree_root[Pair(m, first).body_b]
        taken = (pair != _NO_PAIR) & (~may_wait | (tree == first_tree))
        fill_block(m, d, block.get(), select(taken, contact, -1), model)
        d.block_crowd[block] = crowd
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


def build_contact_rows(m: ModelView, d: Data, model: ContactModel) -> None:
    count, d.block_start[0] = d.block_count[0], 0
    d.unknown_count[0] = model.first_unknown(d, count)
    for block in loop(count):
        to_frame = contact_frame(d, block).transposed()
        velocity = judge_motion(m, d, block, _fill_jacobian(m, d, block, to_frame, model))
        cone = model.cone(m, d, block)
        unknowns = cone.unknowns_of(inherited_force(d, block, model))
        force = cone.force_of(unknowns)
        response = _whiten(m, d, block, force, model)
        present, first = d.block_contact[block] >= 0, model.first_unknown(d, block)
        impact = plan_impact(m, d, cone, velocity, response, model) if model.bouncy else None
        diagonal = cone.prepare(response, present, d.block_crowd[block])
        aref = reference_acceleration(m, d, cone, velocity, force)
        model.vectors(d.block_aref)[block] = select(*impact, aref) if impact else aref
        for k in range(model.unknowns):
            d.unknown[first + k] = unknowns[k]
            d.unknown_response[first + k] = select(present, diagonal[k], 0.0)


def _fill_jacobian(
    m: ModelView, d: Data, block: Value, to_frame: Mat3, model: ContactModel
) -> Vector:
    """List the block's dofs, last first, with their columns. Returns b's velocity relative to a.

    Every lane's two chains are walked towards the root together, as in a merge of sorted lists.
    """
    point, scale = d.block_pos[block], model.vectors(d.block_scale)[block]
    chain_a, chain_b = var(d.block_last_dof_a[block]), var(d.block_last_dof_b[block])
    entry, velocity = shared_var(d.block_start[block]), var(scale * 0.0)
    with repeat():
        dof = largest_lane(maximum(chain_a, chain_b))
        break_if(dof < 0)
        moves_a, moves_b = chain_a == dof, chain_b == dof
        chain_a.set(select(moves_a, m.dof.parent[dof], chain_a))
        chain_b.set(select(moves_b, m.dof.parent[dof], chain_b))

        axis, arm = d.dof_axis[dof], point - d.body_pos[m.chain.tree_root[dof]]
        direction = select(moves_b, 1.0, 0.0) - select(moves_a, 1.0, 0.0)
        if model.bouncy:  # across a gap, friction acts on each body's own surface
            arm += d.block_normal[block] * (0.5 * direction * maximum(d.block_gap[block], 0.0))
        motion = Vector(*[*axis.velocity_at(arm), *axis.angular][: model.axes])
        column = rotated(to_frame, motion).times(scale) * direction
        column = select(moves_a | moves_b, column, column * 0.0)
        model.vectors(d.block_jacobian)[dof], d.block_dof[entry] = column, dof
        velocity.set(velocity + column * d.qvel[dof])
        entry.set(entry + 1)
    d.block_start[block + 1] = entry
    return velocity.get()


def _whiten(m: ModelView, d: Data, block: Value, force: Vector, model: ContactModel) -> Response:
    """Whiten the block's rows, and apply its starting force."""
    response = var(Response.outer(force * 0.0))
    for entry in loop(d.block_start[block], d.block_start[block + 1]):
        dof = d.block_dof[entry]
        whitened = whiten_entry(m, d, model.vectors(d.block_jacobian), dof)
        model.vectors(d.block_whitened)[entry] = whitened
        response.set(response + Response.outer(whitened))
        d.whitened[dof] += whitened.dot(force)
    return response.get()
