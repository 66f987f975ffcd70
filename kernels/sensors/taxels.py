"""MJCF's tactile sensor: how deep points lie in the primitives that their body touches.

The contacts are those of the last substep.
"""

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.attachments import Attachment
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    Vector,
    as_value,
    clamp,
    loop,
    maximum,
    minimum,
    select,
    to_integer,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Pose, Vec3, norm
from lavender_taichi.kernels.sensors.contacts import Contact, each_contact
from lavender_taichi.kernels.sensors.probes import (
    Probe,
    in_axes,
    in_frame,
    motion_of,
    probes,
    reading,
)
from lavender_taichi.model.sensors import Measure


@reading(Measure.TAXELS)
def measure_taxels(m: ModelView, d: Data) -> None:
    """All the depths, and then the sliding speeds along each of two tangents."""
    for probe in probes(m, d, Measure.TAXELS):
        body = m.mount.body[m.probe.mount[probe.row]]
        for place in loop(probe.width):
            probe.give(as_value(0.0), place)
        for contact in each_contact(m, d):
            geom = var(_touched(m, contact, body))
            for earlier in loop(select(geom >= 0, contact.index, 0)):
                geom.set(select(_touched(m, Contact(m, d, earlier), body) == geom, -1, geom))
            with when(geom >= 0):
                _press(probe, geom.get())


def _touched(m: ModelView, contact: Contact, body: Value) -> Value:
    """The other geom, if one of the two moves as this body does; otherwise -1."""
    on_a, on_b = (m.body.last_dof[each] == m.body.last_dof[body] for each in (contact.a, contact.b))
    return select(on_a, contact.geoms[1], select(on_b, contact.geoms[0], -1))


def _press(probe: Probe, geom: Value) -> None:
    m, d, skin, count = probe.m, probe.d, probe.frame(), to_integer(probe.numbers[0])
    other = Attachment.on(m, d, m.geom.body[geom], Pose(m.geom.pos[geom], m.geom.quat[geom]))
    motion, passing = motion_of(skin, d.qvel), motion_of(other, d.qvel)
    for taxel in loop(count):
        row = probe.subject + taxel
        arm = skin.pose.quat.rotate(m.taxel.pos[row])
        depth = _depth(m.geom.type[geom], d.geom_size[geom], in_frame(other, skin.pose.pos + arm))
        with when(depth > 0.0):
            probe.give(maximum(probe.given(taxel), depth), taxel)
            beside = passing.velocity_at(skin.pose.pos - other.pose.pos + arm)
            sliding = in_axes(skin, motion.velocity_at(arm) - beside)
            for k, tangent in enumerate((m.taxel.first[row], m.taxel.second[row]), 1):
                place = k * count + taxel
                probe.give(probe.given(place) + abs(sliding.dot(tangent)), place)


def _depth(kind: Value, size: Vec3, point: Vec3) -> Value:
    """In a box and an ellipsoid these are MuJoCo's smooth estimates. Other shapes give 0."""
    depth = var(0.0)
    with when(kind == int(GeomType.PLANE)):
        depth.set(-point.z)
    with when((kind == int(GeomType.SPHERE)) | (kind == int(GeomType.CAPSULE))):
        depth.set(size.x - norm(point - Vec3(0, 0, clamp(point.z, -size.y, size.y))))
    with when(kind == int(GeomType.CYLINDER)):
        depth.set(minimum(size.x - norm(Vector(point.x, point.y)), size.y - abs(point.z)))
    with when(kind == int(GeomType.ELLIPSOID)):
        unit = point.map(Value.__truediv__, size)
        slope = maximum(norm(unit.map(Value.__truediv__, size)), TINY)
        depth.set(norm(unit) * (1.0 - norm(unit)) / slope)
    room = size - abs(point)
    with when((kind == int(GeomType.BOX)) & ((-room).largest() < 0.0)):
        outwards = size.map(Value.__truediv__, room)
        depth.set(-(-room).map(Value.__truediv__, outwards).largest() * norm(outwards))
    return depth.get()
