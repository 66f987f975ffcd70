"""A probe inside a kernel: where it is mounted, and where its values go."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.stage import Stage
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.attachments import Attachment
from lavender_taichi.kernels.dynamics.kinematics import dofs_moving
from lavender_taichi.kernels.language import (
    HUGE,
    Array,
    Number,
    Value,
    Vector,
    as_value,
    loop,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Pose, Vec3
from lavender_taichi.kernels.maths.spatial import Spatial
from lavender_taichi.model.sensors import Measure

MEASURES: dict[Stage, tuple[Measure, ...]] = {}


@dataclass(frozen=True)
class Probe:
    m: ModelView
    d: Data
    row: Value

    @property
    def subject(self) -> Value:
        subject: Value = self.m.probe.subject[self.row]
        return subject

    @property
    def width(self) -> Value:
        width: Value = self.m.probe.width[self.row]
        return width

    @property
    def numbers(self) -> tuple[Value, ...]:
        return tuple(self.m.probe.numbers[self.row])

    def measures(self, measure: Measure) -> Value:
        alike: Value = self.m.probe.measure[self.row] == int(measure)
        return alike

    def frame(self) -> Attachment:
        return mounted(self.m, self.d, self.m.probe.mount[self.row])

    def reference(self) -> Attachment:
        return mounted(self.m, self.d, self.m.probe.reference[self.row])

    def give(self, values: Value | Vector, place: Number = 0) -> None:
        """Set its true values, for the present state."""
        for k, value in enumerate(values if isinstance(values, Vector) else [values]):
            self.d.channel_value[self.m.probe.channel[self.row] + place + k] = value

    def given(self, place: Number) -> Value:
        return self.d.channel_value[self.m.probe.channel[self.row] + place]

    def keep(self, values: Number | Vector, place: Number = 0) -> None:
        """Keep what it measures in this substep, which may yet turn out to have diverged."""
        for k, value in enumerate(values if isinstance(values, Vector) else Vector(values)):
            self.d.sensor_felt[self.m.probe.felt[self.row] + place + k] = finite(value)

    def kept(self, place: Number) -> Value:
        return self.d.sensor_felt[self.m.probe.felt[self.row] + place]


def mounted(m: ModelView, d: Data, row: Value) -> Attachment:
    mount, body = m.mount, m.mount.body[row]
    pos = var(select(mount.at_com[row] != 0, d.body_com[body], mount.pos[row]))
    quat, follower = var(mount.quat[row]), mount.follower[row]
    with when(follower >= 0):
        pos.set(d.follower_pos[follower])
        quat.set(d.follower_quat[follower])
    return Attachment.on(m, d, body, Pose(pos.get(), quat.get()))


def reading(*measures: Measure) -> Callable[[Stage], Stage]:
    """Declares the measures that need a stage. A scene with none of them does not run it."""

    def declare(stage: Stage) -> Stage:
        MEASURES[stage] = measures
        return stage

    return declare


def probes(m: ModelView, d: Data, *measures: Measure) -> Iterator[Probe]:
    for turn in loop(len(measures)):
        measure = as_value(int(measures[0]))
        for place, other in enumerate(measures[1:], 1):
            measure = select(turn == place, int(other), measure)
        for row in loop(m.probe_start.first[measure], m.probe_start.first[measure + 1]):
            yield Probe(m, d, row)


def finite(value: Value) -> Value:
    return select(abs(value) < HUGE, value, 0.0)


def motion_of(frame: Attachment, rates: Array[Value]) -> Spatial:
    """What these rates of the dofs give a frame's origin. It needs only the bodies' places."""
    motion = var(Spatial.zero())
    for dof in dofs_moving(frame.m, frame.body):
        motion.set(motion + frame.d.dof_axis[dof] * rates[dof])
    whole = motion.get()
    return Spatial.of(whole.angular, whole.velocity_at(frame.arm))


def in_axes(frame: Attachment, vector: Vec3) -> Vec3:
    return frame.pose.quat.inverse().rotate(vector)


def in_frame(frame: Attachment, point: Vec3) -> Vec3:
    return in_axes(frame, point - frame.pose.pos)


def tree_origin(m: ModelView, d: Data, body: Value) -> Vec3:
    """The point about which a body's spatial vectors are taken."""
    return d.body_pos[m.topology.tree_root[body]]


def shifted(force: Spatial, arm: Vec3) -> Spatial:
    """A force about another point, from which its present one is `arm` away."""
    return Spatial.of(force.angular + arm.cross(force.linear), force.linear)
