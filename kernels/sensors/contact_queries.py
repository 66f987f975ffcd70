"""MJCF's contact sensor: the contacts between two sets of geoms, as a list or as one force."""

from collections.abc import Iterator

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Number,
    Value,
    Vector,
    each_lane,
    loop,
    maximum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Mat3, Vec3, norm
from lavender_taichi.kernels.maths.spatial import Spatial
from lavender_taichi.kernels.sensors.contacts import Contact
from lavender_taichi.kernels.sensors.probes import (
    Probe,
    in_frame,
    probes,
    reading,
    shifted,
    tree_origin,
)
from lavender_taichi.kernels.sensors.zones import Zone
from lavender_taichi.model.sensors import Measure, Reduction


@reading(Measure.CONTACTS)
def answer_contact_queries(m: ModelView, d: Data, zone_type: type[Zone] = Zone) -> None:
    for probe in probes(m, d, Measure.CONTACTS):
        for place in loop(probe.width):
            probe.keep(0.0, place)
        as_one = m.contact_query.reduction[probe.subject] == int(Reduction.NETFORCE)
        with each_lane(d.in_use[0] != 0):
            found = _rank_matches(probe, zone_type(m, m.probe.mount[probe.row]))
            with when(as_one & (found > 0.0)):
                _report_net_force(probe, found)
            with when(~as_one):
                _report_each(probe, found)


def _side(probe: Probe, contact: Contact) -> Value:
    """1 if the contact runs from the first set to the second, -1 if only backwards, or else 0."""
    query = probe.m.contact_query
    runs: list[Vector] = [query.first_geoms[probe.subject], query.second_geoms[probe.subject]]

    def joins(*geoms: Value) -> Value:
        a, b = ((low <= geom) & (geom < end) for geom, (low, end) in zip(geoms, runs, strict=True))
        return a & b

    return select(joins(*contact.geoms), 1.0, select(joins(*contact.geoms[::-1]), -1.0, 0.0))


def _rank_matches(probe: Probe, zone: Zone) -> Value:
    """Returns their count."""
    m, d, frame, found = probe.m, probe.d, probe.frame(), var(0.0)
    reduction = m.contact_query.reduction[probe.subject]
    for index in loop(d.contact_count[0]):
        contact, d.felt_rank[index] = Contact(m, d, index), HUGE
        is_within = (zone.box.x == 0.0) | zone.holds(in_frame(frame, contact.pos))  # if it has one
        with when(is_within & ~contact.is_foreseen & (_side(probe, contact) != 0.0)):
            depth = select(reduction == int(Reduction.MINDIST), d.contact_distance[index], 0.0)
            by_force = reduction == int(Reduction.MAXFORCE)
            d.felt_rank[index] = select(by_force, -norm(contact.force), depth)
            found.set(found + 1.0)
    return found.get()


def _matches(probe: Probe) -> Iterator[Contact]:
    for index in loop(probe.d.contact_count[0]):
        with when(probe.d.felt_rank[index] < HUGE):
            yield Contact(probe.m, probe.d, index)


def _report_each(probe: Probe, found: Value) -> None:
    d = probe.d
    for contact in _matches(probe):
        slot, rank = var(0), d.felt_rank[contact.index]
        for other in loop(d.contact_count[0]):
            theirs = d.felt_rank[other]
            is_ahead = (theirs < rank) | ((theirs == rank) & (other < contact.index))
            slot.set(slot + select(is_ahead, 1, 0))
        with when(slot < probe.m.contact_query.slots[probe.subject]):
            side = _side(probe, contact)
            normal, tangent = contact.normal * side, _tangent(d, contact) * side
            to_frame = Mat3.from_columns(normal, tangent, normal.cross(tangent)).transposed() * side
            motion = _motion(probe, contact.b, contact.pos) - _motion(probe, contact.a, contact.pos)
            forces = (to_frame @ part for part in (contact.force, contact.torque))
            geometry = d.contact_distance[contact.index], contact.pos, normal, tangent
            speeds = (to_frame @ part for part in (motion.linear, motion.angular))
            _fill_slot(probe, slot.get(), found, *forces, *geometry, *speeds)


def _report_net_force(probe: Probe, found: Value) -> None:
    """In world axes, about the mean of the points, which are weighted by their forces."""
    weight, moment, net = var(0.0), var(Vec3.zero()), var(Spatial.zero())
    for contact in _matches(probe):
        size = norm(Spatial.of(contact.torque, contact.force))
        weight.set(weight + size)
        moment.set(moment + contact.pos * size)
    centre = moment.get() / maximum(weight, TINY)
    for contact in _matches(probe):
        wrench = Spatial.of(contact.torque, contact.force) * _side(probe, contact)
        net.set(net + shifted(wrench, contact.pos - centre))
    whole = net.get()
    _fill_slot(
        probe, 0, found, whole.linear, whole.angular, 0.0, centre, Vec3.axis(0), Vec3.axis(1)
    )


def _fill_slot(probe: Probe, slot: Number, *data: Number | Vector) -> None:
    """`data` are in the order of `CONTACT_DATA`."""
    query = probe.m.contact_query
    for place, values in zip(query.place[probe.subject], data, strict=False):
        with when(place >= 0):
            probe.keep(values, slot * query.stride[probe.subject] + place)


def _tangent(d: Data, contact: Contact) -> Vec3:
    tangent = var(Vec3.zero())
    for block in loop(d.block_count[0]):
        with when(d.block_contact[block] == contact.index):
            tangent.set(d.block_tangent[block])
    return tangent.get()


def _motion(probe: Probe, body: Value, point: Vec3) -> Spatial:
    motion = probe.d.body_velocity[body]
    return Spatial.of(
        motion.angular, motion.velocity_at(point - tree_origin(probe.m, probe.d, body))
    )
