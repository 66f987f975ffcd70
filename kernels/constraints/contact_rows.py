"""Constraint rows for contacts, in blocks.

A block spans the dofs that move any lane's pair. A lane has exact zeros at the others, so its sums
do not depend on its neighbours.
"""

from lavender_taichi.kernels.constraints.cones import ContactModel, FrictionCone, Response
from lavender_taichi.kernels.constraints.impacts import plan_impact
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.factorization import whiten_entry
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    Vector,
    break_if,
    clamp,
    largest_lane,
    loop,
    maximum,
    repeat,
    select,
    shared_var,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Mat3, Vec3, norm

_FRICTION_MEMORY = 0.9  # below 1, so that forces which only oppose each other fade
_STICKING_SPEED = 0.005  # m/s: friction is static under this slip, and dynamic from twice as much


def build_contact_rows(m: ModelView, d: Data, model: ContactModel) -> None:
    count, d.block_start[0] = d.block_count[0], 0
    d.unknown_count[0] = model.first_unknown(d, count)
    for block in loop(count):
        to_frame = contact_frame(d, block).transposed()
        velocity = _fill_jacobian(m, d, block, to_frame, model)
        _weaken_sliding_friction(d, block, velocity)
        cone = model.cone(m, d, block)
        guess = rotated(to_frame, model.vectors(d.block_guess)[block])
        scale = model.vectors(d.block_scale)[block]
        guess = guess.map(lambda part, s: select(s > 0.0, part / maximum(s, TINY), 0.0), scale)
        unknowns = cone.unknowns_of(guess)
        force = cone.force_of(unknowns)
        response = _whiten(m, d, block, force, model)
        present, first = d.block_contact[block] >= 0, model.first_unknown(d, block)
        impact = plan_impact(m, d, cone, velocity, response, model) if model.bouncy else None
        diagonal = cone.prepare(response, present, d.block_crowd[block])
        aref = _reference(m, d, cone, velocity, force)
        model.vectors(d.block_aref)[block] = select(*impact, aref) if impact else aref
        for k in range(model.unknowns):
            d.unknown[first + k] = unknowns[k]
            d.unknown_response[first + k] = select(present, diagonal[k], 0.0)


def _weaken_sliding_friction(d: Data, block: Value, velocity: Vector) -> None:
    static, dynamic = d.block_friction[block], d.block_sliding_friction[block]
    with when(dynamic < static):
        slip = norm(Vector(*velocity.parts[1:3]))
        sliding = clamp(slip * (1 / _STICKING_SPEED) - 1.0, 0.0, 1.0)
        d.block_friction[block] = static + (dynamic - static) * sliding


def _reference(m: ModelView, d: Data, cone: FrictionCone, velocity: Vector, last: Vector) -> Vector:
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
