"""The poses and velocities of frames, as seen from other frames or from their own."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import Vector, maximum, select, sign, when
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.sensors.probes import in_axes, in_frame, motion_of, probes, reading
from lavender_taichi.kernels.sensors.zones import Zone
from lavender_taichi.model.sensors import Measure

_NEAREST = 1e-15  # to a camera's plane


@reading(Measure.POSITION, Measure.ORIENTATION, Measure.AXIS, Measure.MAGNETIC_FIELD)
def measure_poses(m: ModelView, d: Data) -> None:
    for probe in probes(
        m, d, Measure.POSITION, Measure.ORIENTATION, Measure.AXIS, Measure.MAGNETIC_FIELD
    ):
        frame, reference = probe.frame(), probe.reference()
        turn, given = reference.pose.quat.inverse() @ frame.pose.quat, Vec3(*probe.numbers[:3])
        with when(probe.measures(Measure.POSITION)):
            probe.give(in_frame(reference, frame.pose.pos))
        with when(probe.measures(Measure.ORIENTATION)):
            probe.give(turn)
        with when(probe.measures(Measure.AXIS)):
            probe.give(turn.rotate(given))
        with when(probe.measures(Measure.MAGNETIC_FIELD)):
            probe.give(in_axes(frame, given))


@reading(Measure.LOCAL_VELOCITY, Measure.LOCAL_SPIN)
def measure_own_velocities(m: ModelView, d: Data) -> None:
    for probe in probes(m, d, Measure.LOCAL_VELOCITY, Measure.LOCAL_SPIN):
        frame = probe.frame()
        motion = motion_of(frame, d.qvel)
        wanted = select(probe.measures(Measure.LOCAL_SPIN), motion.angular, motion.linear)
        probe.give(in_axes(frame, wanted))


@reading(Measure.VELOCITY, Measure.SPIN)
def measure_relative_velocities(m: ModelView, d: Data) -> None:
    for probe in probes(m, d, Measure.VELOCITY, Measure.SPIN):
        frame, reference = probe.frame(), probe.reference()
        own, carried = motion_of(frame, d.qvel), motion_of(reference, d.qvel)
        velocity = own.linear - carried.velocity_at(frame.pose.pos - reference.pose.pos)
        wanted = select(probe.measures(Measure.SPIN), own.angular - carried.angular, velocity)
        probe.give(in_axes(reference, wanted))


@reading(Measure.PROJECTION, Measure.INSIDE)
def locate_points(m: ModelView, d: Data, zone_type: type[Zone] = Zone) -> None:
    """In a camera's image, or in a site's zone."""
    for probe in probes(m, d, Measure.PROJECTION, Measure.INSIDE):
        point = in_frame(probe.reference(), probe.frame().pose.pos)
        with when(probe.measures(Measure.PROJECTION)):
            across, down, middle_x, middle_y = probe.numbers
            x, y, _ = point / (sign(point.z) * maximum(abs(point.z), _NEAREST))
            probe.give(Vector(middle_x - across * x, middle_y + down * y))
        with when(probe.measures(Measure.INSIDE)):
            probe.give(select(zone_type(m, m.probe.reference[probe.row]).holds(point), 1.0, 0.0))
