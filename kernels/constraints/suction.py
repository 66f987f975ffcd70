"""Actuators that pull on whatever their body touches, or has within its gap."""

from lavender_taichi.kernels.collision.narrowphase.contacts import drop_contact
from lavender_taichi.kernels.collision.pairs import Pair
from lavender_taichi.kernels.constraints.surfaces import contact_pairs, efforts_of_pull
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    Value,
    clamp,
    each_lane,
    largest_lane,
    loop_down,
    maximum,
    select,
    var,
    when,
)


def apply_suction(m: ModelView, d: Data) -> None:
    """Each one's force is shared equally among its contacts. No command takes it off a dof."""
    for cup in m.cup.rows():
        d.cup_contacts[cup] = 0.0
    for contact, pair in contact_pairs(m, d.found_pair, d.found_count[0]):
        for cup in m.cup.rows():
            d.cup_contacts[cup] += select(_holds(m, d, cup, contact, pair), 1.0, 0.0)
    for contact, pair in contact_pairs(m, d.found_pair, d.found_count[0]):
        pull, is_held = var(0.0), var(False)
        for cup in m.cup.rows():
            share = d.actuator_force[m.cup.actuator[cup]] / maximum(d.cup_contacts[cup], 1.0)
            holds = _holds(m, d, cup, contact, pair)
            pull.set(pull + select(holds, share, 0.0))
            is_held.set(is_held | holds)
        with when(is_held.get()):  # a pull of 0 has a derivative too
            for dof, effort in efforts_of_pull(m, d, contact, pair, pull.get()):
                is_taken = d.command[dof] != int(Command.ACTUATORS)
                d.passive_force[dof] += select(is_taken, effort, 0.0)
                d.control_force[dof] += select(is_taken, 0.0, effort)
    for dof in m.dof.rows():
        with when(d.command[dof] == int(Command.ACTUATORS)):
            d.control_force[dof] = clamp(d.control_force[dof], *m.dof.actuation_range[dof])


def _holds(m: ModelView, d: Data, cup: Value, contact: Value, pair: Pair) -> Value:
    is_own = (pair.body_a == m.cup.body[cup]) | (pair.body_b == m.cup.body[cup])
    return is_own & (d.found_distance[contact] < m.pair_kind.margin[pair.kind])


def drop_gaps(m: ModelView, d: Data) -> None:
    """What only suction reaches is no constraint."""
    for contact in loop_down(0, largest_lane(d.found_count[0])):
        with each_lane(contact < d.found_count[0]):
            kind, pairs = Pair(m, d.found_pair[contact]).kind, m.pair_kind
            is_clear = d.found_distance[contact] >= pairs.margin[kind] - pairs.pull_reach[kind]
            with when(is_clear & (pairs.pull_reach[kind] > 0.0) & (pairs.adhesion[kind] == 0.0)):
                drop_contact(d, contact)
