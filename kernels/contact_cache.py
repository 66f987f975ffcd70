"""Carries contact forces from one substep to the next, to start the solver near its answer."""

from lavender_taichi.kernels.cones import ContactModel
from lavender_taichi.kernels.fields import Data
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    Vector,
    break_if,
    loop,
    select,
    var,
    when,
)
from lavender_taichi.kernels.tables import ModelView


def inherit_forces(m: ModelView, d: Data, model: ContactModel) -> None:
    """Hand each old contact's force to the nearest new contact of its pair, for one lane.

    A pair so keeps its total force as points come and go. Nearness is judged in geom b's frame,
    where it holds while both geoms are carried along.
    """
    count, guesses = d.found_count[0], model.vectors(d.found_guess)
    for new in loop(count):
        geom = m.pair.geom_b[d.found_pair[new]]
        d.found_anchor[new] = d.geom_frame[geom].to_local(d.found_pos[new])
        guesses[new] = Vector(*[0.0] * model.axes)
    cursor = var(0)  # both lists are in the order of their pairs
    for old in loop(d.contact_count[0]):
        pair, anchor = d.contact_pair[old], d.contact_anchor[old]
        heir, least = var(-1), var(HUGE)
        for new in loop(cursor, count):
            break_if(d.found_pair[new] > pair)
            same, gap = d.found_pair[new] == pair, d.found_anchor[new] - anchor
            nearer = same & (gap.dot(gap) < least)
            heir.set(select(nearer, new, heir))
            least.set(select(nearer, gap.dot(gap), least))
            cursor.set(select(same, cursor, new + 1))
        with when(heir >= 0):
            guesses[heir] += model.vectors(d.contact_wrench)[old]


def remember_contact(d: Data, contact: Value, wrench: Vector) -> None:
    d.contact_pair[contact] = d.found_pair[contact]
    d.contact_pos[contact] = d.found_pos[contact]
    d.contact_normal[contact] = d.found_normal[contact]
    d.contact_distance[contact] = d.found_distance[contact]
    d.contact_anchor[contact] = d.found_anchor[contact]
    d.contact_wrench.grouped(len(wrench))[contact] = wrench
