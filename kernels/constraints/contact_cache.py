"""Carries contact forces from one substep to the next, to start the solver near its answer."""

from lavender_taichi.kernels.constraints.cones import ContactModel
from lavender_taichi.kernels.constraints.contact_blocks import contact_frame, rotated
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    Vector,
    any_lane,
    break_if,
    each_value,
    largest_lane,
    loop,
    maximum,
    select,
    shared_var,
    var,
    when,
)


def inherit_forces(m: ModelView, d: Data, model: ContactModel) -> None:
    """Hand each old contact's force to the nearest new contact of its pair.

    A pair so keeps its total force as points come and go. Nearness is judged in geom b's frame,
    where it holds while both geoms are carried along.
    """
    most, guesses = largest_lane(d.found_count[0]), model.vectors(d.found_guess)
    for new in loop(most):
        guesses[new] = Vector(*[0.0] * model.axes)
        if model.bouncy:
            d.found_impact[new] = 0.0
    cursor = shared_var(0)  # both lists are in the order of their pairs
    for old in loop(largest_lane(d.contact_count[0])):
        pair, anchor = d.contact_pair[old], d.contact_anchor[old]
        heir, least = var(-1), var(HUGE)
        for new in loop(cursor, most):
            both = (old < d.contact_count[0]) & (new < d.found_count[0])
            break_if(~any_lane(both & (d.found_pair[new] <= pair)))
            gap = d.found_anchor[new] - anchor
            nearer = both & (d.found_pair[new] == pair) & (gap.dot(gap) < least)
            heir.set(select(nearer, new, heir))
            least.set(select(nearer, gap.dot(gap), least))
            passed = ~any_lane(both & (d.found_pair[new] >= pair)) & (cursor == new)
            cursor.set(select(passed, new + 1, cursor))
        for new in each_value(heir, heir >= 0):
            guesses[new] += model.vectors(d.contact_wrench)[old]
            if model.bouncy:
                d.found_impact[new] = maximum(d.found_impact[new], d.contact_impact[old])


def remember_contacts(d: Data) -> None:
    d.contact_count[0] = d.found_count[0]
    for contact in loop(largest_lane(d.found_count[0])):
        with when(contact < d.found_count[0]):
            d.contact_pair[contact] = d.found_pair[contact]
            d.contact_pos[contact] = d.found_pos[contact]
            d.contact_normal[contact] = d.found_normal[contact]
            d.contact_distance[contact] = d.found_distance[contact]
            d.contact_anchor[contact] = d.found_anchor[contact]


def remember_force(d: Data, block: Value, force: Vector, model: ContactModel) -> None:
    wrench = rotated(contact_frame(d, block), force.times(model.vectors(d.block_scale)[block]))
    for contact in each_value(d.block_contact[block], d.block_contact[block] >= 0):
        d.contact_wrench.grouped(len(wrench))[contact] = wrench
