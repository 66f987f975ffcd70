"""Constraint rows for contacts, in blocks of a normal and two tangents.

Block k holds each lane's k-th contact. It spans the dofs that move any lane's pair, and a lane has
exact zeros at the others, so its sums do not depend on its neighbours.
"""

from lavender_taichi.kernels.algebra import Mat3, Symmetric3, Vec3
from lavender_taichi.kernels.cones import FrictionCone
from lavender_taichi.kernels.contact_cache import inherit_forces
from lavender_taichi.kernels.factorization import whiten_entry
from lavender_taichi.kernels.fields import Data
from lavender_taichi.kernels.impedance import soften
from lavender_taichi.kernels.language import (
    Value,
    break_if,
    each_lane,
    largest_lane,
    loop,
    maximum,
    repeat,
    select,
    shared_var,
    var,
)
from lavender_taichi.kernels.tables import ModelView


def look_up_contacts(m: ModelView, d: Data) -> None:
    """Fetch what depends on a contact's pair, which differs from lane to lane."""
    with each_lane(d.found_count[0] > 0):
        for contact in loop(d.found_count[0]):
            pair = d.found_pair[contact]
            law = soften(m.pair_law, pair, d.found_distance[contact] - m.pair.margin[pair])
            d.block_spring[contact] = law.spring
            d.block_damping[contact] = law.damping
            d.block_softness[contact] = law.softness
            d.block_friction[contact] = select(m.pair.condim[pair] > 1, m.pair.friction[pair].x, 0)
            d.block_last_dof_a[contact] = m.body.last_dof[m.geom.body[m.pair.geom_a[pair]]]
            d.block_last_dof_b[contact] = m.body.last_dof[m.geom.body[m.pair.geom_b[pair]]]
        inherit_forces(m, d)


def build_contact_rows(m: ModelView, d: Data, cone_type: type[FrictionCone]) -> None:
    count = largest_lane(d.found_count[0])
    d.block_count[0], d.block_start[0] = count, 0
    d.unknown_count[0] = d.active_row_count[0] + count * cone_type.UNKNOWNS
    for block in loop(count):
        present = block < d.found_count[0]
        _blank_absent_lanes(d, block, present)
        _settle_tangent(d, block)
        cone, to_frame = cone_type(m, d, block), contact_frame(d, block).transposed()
        velocity = _fill_jacobian(m, d, block, to_frame)

        aref = Vec3(d.block_spring[block], 0, 0) - velocity * d.block_damping[block]
        # De Saxce's term: without it the convex model lifts a sliding body off the surface.
        lift = select(m.settings.coulomb_sliding != 0, d.block_friction[block] * cone.slip(aref), 0)
        d.block_aref[block] = aref - Vec3(lift, 0, 0)

        unknowns = cone.unknowns_of(to_frame @ d.found_guess[block])
        force, response = cone.force_of(unknowns), var(Symmetric3.zero())
        for entry in loop(d.block_start[block], d.block_start[block + 1]):
            dof = d.block_dof[entry]
            whitened = d.block_whitened[entry] = whiten_entry(m, d, d.block_jacobian, dof)
            response.set(response + Symmetric3.outer(whitened))
            d.whitened[dof] += whitened.dot(force)
        diagonal = cone.prepare(response.get(), present, _crowd(d, block))
        diagonal = select(present, diagonal, diagonal * 0.0)
        first = first_unknown(d, block, cone_type)
        for k in range(cone_type.UNKNOWNS):
            d.unknown[first + k], d.unknown_response[first + k] = unknowns[k], diagonal[k]


def _crowd(d: Data, block: Value) -> Value:
    """How many contacts join the same two bodies as this one."""
    a, b, count = d.block_last_dof_a[block], d.block_last_dof_b[block], var(0.0)
    for other in loop(d.block_count[0]):
        c, e = d.block_last_dof_a[other], d.block_last_dof_b[other]
        alike = ((a == c) & (b == e)) | ((a == e) & (b == c))
        count.set(count + select(alike & (other < d.found_count[0]), 1.0, 0.0))
    return count.get()


def first_unknown(d: Data, block: Value, cone_type: type[FrictionCone]) -> Value:
    return d.active_row_count[0] + block * cone_type.UNKNOWNS


def contact_frame(d: Data, contact: Value) -> Mat3:
    normal, tangent = d.found_normal[contact], d.found_tangent[contact]
    return Mat3.from_columns(normal, tangent, normal.cross(tangent))


def _blank_absent_lanes(d: Data, block: Value, present: Value) -> None:
    """A lane with fewer contacts holds another environment's leftovers here, maybe not finite."""
    for reals in (d.block_spring, d.block_damping, d.block_softness, d.block_friction):
        reals[block] = select(present, reals[block], 0.0)
    for vectors in (d.found_normal, d.found_tangent, d.found_guess):
        vectors[block] = select(present, vectors[block], Vec3.zero())
    for dofs in (d.block_last_dof_a, d.block_last_dof_b):
        dofs[block] = select(present, dofs[block], -1)


def _settle_tangent(d: Data, contact: Value) -> None:
    normal = d.found_normal[contact]
    wished = d.found_tangent[contact].across(normal)
    d.found_tangent[contact] = select(
        wished.dot(wished) > 1e-6, wished, normal.perpendicular()
    ).unit()


def _fill_jacobian(m: ModelView, d: Data, block: Value, to_frame: Mat3) -> Vec3:
    """List the block's dofs, last first, with their columns. Returns b's velocity relative to a.

    Every lane's two chains are walked towards the root together, as in a merge of sorted lists.
    """
    point, rough = d.found_pos[block], d.block_friction[block] > 0.0
    chain_a, chain_b = var(d.block_last_dof_a[block]), var(d.block_last_dof_b[block])
    entry, velocity = shared_var(d.block_start[block]), var(Vec3.zero())
    with repeat():
        dof = largest_lane(maximum(chain_a, chain_b))
        break_if(dof < 0)
        moves_a, moves_b = chain_a == dof, chain_b == dof
        chain_a.set(select(moves_a, m.dof.parent[dof], chain_a))
        chain_b.set(select(moves_b, m.dof.parent[dof], chain_b))

        arm = point - d.body_pos[m.chain.tree_root[dof]]
        direction = select(moves_b, 1.0, 0.0) - select(moves_a, 1.0, 0.0)
        x, y, z = to_frame @ (d.dof_axis[dof].velocity_at(arm) * direction)
        moved = moves_a | moves_b
        column = Vec3(select(moved, x, 0), select(moved & rough, y, 0), select(moved & rough, z, 0))
        d.block_jacobian[dof], d.block_dof[entry] = column, dof
        velocity.set(velocity + column * d.qvel[dof])
        entry.set(entry + 1)
    d.block_start[block + 1] = entry
    return velocity.get()
