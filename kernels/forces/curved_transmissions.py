"""Transmissions whose moments depend on the pose: spatial tendons, ball joints and sites."""

from lavender_taichi.core.enums import JointType, TransmissionType
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.attachments import Attachment
from lavender_taichi.kernels.dynamics.joints import Joint, quat_at
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import Value, maximum, select, sqrt, var, when
from lavender_taichi.kernels.maths.algebra import Vec3, norm
from lavender_taichi.kernels.maths.spatial import Spatial


def measure_spatial_tendons(m: ModelView, d: Data) -> None:
    for index in m.tendon.rows():
        with when(m.tendon.segment_count[index] > 0):
            tendon, length = Transmission(m, d, index), var(0.0)
            for term, _ in tendon.terms():
                d.term_moment[term] = 0.0
            for segment in span(m.tendon.segment_start[index], m.tendon.segment_count[index]):
                a = Attachment.site(m, d, m.segment.site_a[segment])
                b = Attachment.site(m, d, m.segment.site_b[segment])
                offset, weight = b.pose.pos - a.pose.pos, m.segment.weight[segment]
                length.set(length + norm(offset) * weight)
                direction = offset.unit() * weight
                for term, dof in tendon.terms():
                    d.term_moment[term] += direction.dot((b.jacobian(dof) - a.jacobian(dof)).linear)
            tendon.settle(length.get())


def measure_curved_actuators(m: ModelView, d: Data) -> None:
    for actuator in m.actuator.rows():
        kind = m.actuator.transmission[actuator]
        with when(kind != int(TransmissionType.LINEAR)):
            transmission, length = Transmission.of_actuator(m, d, actuator), var(0.0)
            target, gear = m.actuator.target[actuator], m.actuator.gear[actuator].parts
            first, second = Vec3(*gear[:3]), Vec3(*gear[3:])
            in_parent = kind == int(TransmissionType.IN_PARENT)
            with when(kind == int(TransmissionType.PATH)):
                length.set(_pull_tendon(transmission, Transmission(m, d, target), first.x))
            with when((kind == int(TransmissionType.BALL)) | in_parent):
                joint = Joint(m, target)
                axis = select(joint.is_a(JointType.BALL), first, second)
                length.set(_turn_joint(transmission, joint, axis, in_parent))
            with when(kind == int(TransmissionType.SITE)):
                reference = m.actuator.reference_site[actuator]
                length.set(_push_site(transmission, target, reference, first, second))
            transmission.settle(length.get())


def measure_cranks(m: ModelView, d: Data) -> None:
    """A rod joins the crank's pin to a slider, which stays level with a pin that is too far."""
    for actuator in m.actuator.rows():
        with when(m.actuator.transmission[actuator] == int(TransmissionType.CRANK)):
            transmission, gear = Transmission.of_actuator(m, d, actuator), m.actuator.gear[actuator]
            pin = Attachment.site(m, d, m.actuator.target[actuator])
            guide = Attachment.site(m, d, m.actuator.reference_site[actuator])
            axis, offset = guide.pose.quat.rotate(Vec3.axis(2)), pin.pose.pos - guide.pose.pos
            across, rod = offset.across(axis), m.actuator.rod_length[actuator]
            along = sqrt(maximum(rod * rod - across.dot(across), 0.0))
            gradient = (axis + across * select(along > 0.0, 1.0 / along, 0.0)) * gear[0]
            for term, dof in transmission.terms():
                motion = pin.jacobian(dof).linear - guide.jacobian(dof).velocity_at(offset)
                d.term_moment[term] = gradient.dot(motion)
            transmission.settle((offset.dot(axis) - along) * gear[0])


def measure_site_axes(m: ModelView, d: Data) -> None:
    for actuator in m.actuator.rows():
        with when(m.actuator.transmission[actuator] == int(TransmissionType.SITE_AXIS)):
            transmission = Transmission.of_actuator(m, d, actuator)
            sites = m.actuator.target[actuator], m.actuator.reference_site[actuator]
            own, base = (Attachment.site(m, d, site).pose.quat for site in sites)
            twist = (base.inverse() @ own).rotate(Vec3(*m.actuator.gear[actuator].parts[3:]))
            transmission.settle(_push_site(transmission, *sites, Vec3.zero(), twist))


def _pull_tendon(actuator: Transmission, tendon: Transmission, gear: Value) -> Value:
    """The two have the same dofs, in the same order."""
    starts, moments = actuator.m.transmission.start, actuator.d.term_moment
    for term, _ in actuator.terms():
        moments[term] = moments[term - starts[actuator.index] + starts[tendon.index]] * gear
    return tendon.length * gear


def _turn_joint(actuator: Transmission, joint: Joint, gear: Vec3, in_parent: Value) -> Value:
    d = actuator.d
    turn = quat_at(d.qpos, joint.quat_qpos).unit()
    axis = select(in_parent, turn.inverse().rotate(gear), gear)
    for term, dof in actuator.terms():
        with when(dof >= joint.quat_dof):
            d.term_moment[term] = axis.dot(Vec3.axis(dof - joint.quat_dof))
    return select(joint.is_a(JointType.BALL), turn.log().dot(axis), 0.0)


def _push_site(
    actuator: Transmission, target: Value, reference: Value, push: Vec3, twist: Vec3
) -> Value:
    """The gear is in the axes of the reference site, or without one in the site's own."""
    m, d, referred = actuator.m, actuator.d, reference >= 0
    site = Attachment.site(m, d, target)
    base = Attachment.site(m, d, select(referred, maximum(reference, 0), target))
    wrench = Spatial.of(base.pose.quat.rotate(twist), base.pose.quat.rotate(push))
    for term, dof in actuator.terms():
        moves_base = referred & base.is_moved_by(dof)
        motion = site.jacobian(dof) - select(moves_base, base.jacobian(dof), Spatial.zero())
        d.term_moment[term] = select(moves_base & site.is_moved_by(dof), 0.0, wrench.dot(motion))
    turn = (base.pose.quat.inverse() @ site.pose.quat).log()
    return select(referred, wrench.linear.dot(site.pose.pos - base.pose.pos) + twist.dot(turn), 0)
