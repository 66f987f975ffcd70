"""Contacts as a body feels them: in a zone, on the cells of a patch, and as footfalls."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.progress import is_running
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    Value,
    Vector,
    clamp,
    floor,
    loop,
    maximum,
    minimum,
    select,
    to_integer,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.sensors.contacts import each_contact
from lavender_taichi.kernels.sensors.probes import Probe, in_axes, in_frame, probes, reading
from lavender_taichi.kernels.sensors.zones import Zone
from lavender_taichi.model.sensors import Measure

_RIM_SHARE, _RIM_WIDTH = 0.01, 1e-4  # of a patch's extent, and in metres: what counts beyond it
_LEAST_FACING = 0.1  # a cosine: what presses on the side of a pad is no load on its face


@reading(Measure.TOUCH)
def measure_touch(m: ModelView, d: Data, zone_type: type[Zone] = Zone) -> None:
    """As in MuJoCo, a contact also counts if it has sunk in beneath the zone."""
    for probe in probes(m, d, Measure.TOUCH):
        frame, load = probe.frame(), var(0.0)
        for contact in each_contact(m, d):
            with contact.on(frame.body) as side:
                zone, outwards = zone_type(m, m.probe.mount[probe.row]), contact.normal * -side
                with when(zone.meets(in_frame(frame, contact.pos), in_axes(frame, outwards))):
                    load.set(load + maximum(contact.force.dot(contact.normal), 0.0))
        probe.keep(load)


@reading(Measure.PATCH)
def measure_patches(m: ModelView, d: Data) -> None:
    for probe in probes(m, d, Measure.PATCH):
        frame, (length, breadth, _, _) = probe.frame(), probe.numbers
        facing = frame.pose.quat.rotate(Vec3.axis(2))
        for cell in loop(probe.width):
            probe.keep(0.0, cell)
        for contact in each_contact(m, d):
            with contact.on(frame.body) as side:
                point, inwards = in_frame(frame, contact.pos), facing * -side
                is_within = _spans(length, point.x) & _spans(breadth, point.y)
                with when(is_within & (contact.normal.dot(inwards) > _LEAST_FACING)):
                    _spread(probe, point, maximum(contact.force.dot(inwards), 0.0))


def _spans(extent: Value, offset: Value) -> Value:
    return abs(offset) <= extent * (0.5 + _RIM_SHARE) + _RIM_WIDTH


def _spread(probe: Probe, point: Vec3, force: Value) -> None:
    """Over the four nearest centres of cells, in shares that keep the centre of pressure."""
    length, breadth, rows, columns = probe.numbers
    for row, row_share in _neighbours(point.x / length, rows):
        for column, share in _neighbours(point.y / breadth, columns):
            cell = to_integer(row * columns + column)
            probe.keep(probe.kept(cell) + force * row_share * share, cell)


def _neighbours(offset: Value, count: Value) -> list[tuple[Value, Value]]:
    place = clamp((offset + 0.5) * count - 0.5, 0.0, count - 1.0)
    before = floor(place)
    return [(before, 1.0 - (place - before)), (minimum(before + 1.0, count - 1.0), place - before)]


@reading(Measure.FOOTFALL)
def measure_footfalls(m: ModelView, d: Data) -> None:
    """It must run in every substep, as it counts them."""
    for body in m.body.rows():
        d.felt_contact_force[body], d.felt_load[body] = Vec3.zero(), 0.0
    for contact in each_contact(m, d):
        force = contact.force
        for body, side in ((contact.a, -1.0), (contact.b, 1.0)):
            d.felt_contact_force[body] += force * side
            d.felt_load[body] += force.dot(contact.normal)
    h = m.settings.timestep

    def longer(time: Value) -> Value:
        return (floor(time / h + 0.5) + 1.0) * h  # a sum of steps would drift

    for probe in probes(m, d, Measure.FOOTFALL):
        touching = d.felt_load[probe.subject] > 0.0
        in_air, in_contact, last_flight = (probe.kept(place) for place in (4, 5, 6))
        landed = Vector(1, 0, longer(in_contact), select(in_air > 0.0, in_air, last_flight))
        with when(is_running(d)):
            probe.keep(d.felt_contact_force[probe.subject])
            probe.keep(select(touching, landed, Vector(0, longer(in_air), 0, last_flight)), 3)
