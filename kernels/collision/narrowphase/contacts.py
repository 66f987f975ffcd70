"""How a pair's points join their environment's list of contacts."""

from typing import Any

from lavender_taichi.core.enums import Status
from lavender_taichi.kernels.collision.broadphase import Candidate
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    Array,
    Number,
    Value,
    any_lane,
    break_if,
    each_lane,
    each_value,
    largest_lane,
    loop,
    loop_down,
    maximum,
    minimum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3


def stage(d: Data, slot: Number, on_b: Vec3, normal: Vec3, distance: Value) -> None:
    """Put a point of b's surface forward. A distance of HUGE withdraws it."""
    d.staged_pos[slot] = on_b - normal * (0.5 * distance)
    d.staged_normal[slot], d.staged_distance[slot] = normal, distance


def keep_staged(
    m: ModelView, d: Data, candidate: Candidate, count: Number, tangent: Vec3 | None = None
) -> None:
    """Append the staged points that are within the margin."""
    pair, room = candidate.pair, m.settings.max_contacts
    for slot in loop(count):
        wanted = candidate.near & (d.staged_distance[slot] < candidate.margin)
        with when(any_lane(wanted)):
            with each_lane(wanted & (d.found_count[0] == room)):
                _make_room(d, d.staged_distance[slot])
            pos, normal = d.staged_pos[slot], d.staged_normal[slot]
            anchor = candidate.b.frame.to_local(pos)
            for index in each_value(d.found_count[0], wanted & (d.found_count[0] < room)):
                d.found_pair[index], d.found_distance[index] = pair, d.staged_distance[slot]
                d.found_tree[index], d.found_bodies[index] = _owners(m, candidate)
                d.found_pos[index], d.found_normal[index] = pos, normal
                d.found_tangent[index] = Vec3.zero() if tangent is None else tangent
                d.found_anchor[index], d.found_count[0] = anchor, index + 1


def _owners(m: ModelView, candidate: Candidate) -> tuple[Value, Value]:
    """The root of b's tree, and a number that is the same for all pairs of the same two movers."""
    a, b = (m.geom.body[geom.index] for geom in (candidate.a, candidate.b))
    dofs = m.body.last_dof[a], m.body.last_dof[b]
    return m.topology.tree_root[b], maximum(*dofs) * 2**14 + minimum(*dofs)


def _make_room(d: Data, distance: Value) -> None:
    """Drop the shallowest contact, unless the newcomer is shallower still. The order stays."""
    d.status[0] |= int(Status.CONTACT_OVERFLOW)
    count, shallowest, greatest = d.found_count[0], var(-1), var(distance)
    for index in loop(count):
        shallower = d.found_distance[index] > greatest
        shallowest.set(select(shallower, index, shallowest))
        greatest.set(select(shallower, d.found_distance[index], greatest))
    with when(shallowest >= 0):
        drop_contact(d, shallowest.get())


def drop_contact(d: Data, contact: Value) -> None:
    """For one lane."""
    count = d.found_count[0]
    for index in loop(contact, count - 1):
        for column in _columns(d):
            column[index] = column[index + 1]
    d.found_count[0] = count - 1


def sort_contacts(m: ModelView, d: Data) -> None:
    """Back into the order of their pairs, where several stages have shared a family."""
    for last in loop(1, largest_lane(d.found_count[0])):
        for index in loop_down(1, last + 1):
            early = (last < d.found_count[0]) & (d.found_pair[index] < d.found_pair[index - 1])
            break_if(~any_lane(early))
            with when(early):
                for column in _columns(d):
                    column[index - 1], column[index] = column[index], column[index - 1]


def _columns(d: Data) -> list[Array[Any]]:
    values = d.found_pair, d.found_distance, d.found_tree, d.found_bodies
    return [*values, d.found_pos, d.found_normal, d.found_tangent, d.found_anchor]
