"""What joints, tendons, actuators and their limits read, and the clock."""

from collections.abc import Iterator

from lavender_taichi.kernels.constraints.scalar_rows import rows_of
from lavender_taichi.kernels.data.fields import TICKS_PER_WORD, Data
from lavender_taichi.kernels.data.plan import RowKind
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.joints import Joint, quat_at, vec3_at
from lavender_taichi.kernels.language import Value, loop, minimum, select, to_real, var, when
from lavender_taichi.kernels.maths.algebra import norm
from lavender_taichi.kernels.sensors.probes import Probe, probes, reading
from lavender_taichi.model.sensors import Measure


@reading(Measure.COORDINATE, Measure.SPEED, Measure.BALL_QUAT, Measure.CLOCK)
def measure_joints(m: ModelView, d: Data) -> None:
    for probe in probes(m, d, Measure.COORDINATE):
        probe.give(d.qpos[probe.subject])
    for probe in probes(m, d, Measure.SPEED):
        for k in loop(probe.width):
            probe.give(d.qvel[probe.subject + k], k)
    for probe in probes(m, d, Measure.BALL_QUAT):
        probe.give(quat_at(d.qpos, probe.subject).unit())
    for probe in probes(m, d, Measure.CLOCK):
        ticks = to_real(d.ticks[0]) + to_real(d.ticks[1]) * TICKS_PER_WORD
        probe.give(d.start_time[0] + ticks * m.settings.timestep)


@reading(Measure.LENGTH, Measure.RATE, Measure.LIMIT_DEPTH, Measure.LIMIT_RATE)
def measure_transmissions(m: ModelView, d: Data) -> None:
    for probe in probes(m, d, Measure.LENGTH):
        probe.give(d.transmission_length[probe.subject])
    for probe in probes(m, d, Measure.RATE):
        probe.give(d.transmission_velocity[probe.subject])
    for probe in probes(m, d, Measure.LIMIT_DEPTH, Measure.LIMIT_RATE):
        reading = var(0.0)
        for row in _limit_rows(probe):
            gap, rate = _approach(m, d, row)
            wanted = select(probe.measures(Measure.LIMIT_RATE), rate, gap)
            reading.set(select(gap < 0.0, wanted, reading))
        probe.give(reading)


@reading(Measure.EFFORT, Measure.ACTUATOR_FORCE, Measure.TENDON_FORCE, Measure.LIMIT_FORCE)
def measure_efforts(m: ModelView, d: Data) -> None:
    for probe in probes(m, d, Measure.EFFORT):
        probe.keep(d.control_force[probe.subject])
    for probe in probes(m, d, Measure.ACTUATOR_FORCE):
        probe.keep(d.actuator_force[probe.subject])
    for probe in probes(m, d, Measure.TENDON_FORCE):
        force = var(0.0)
        for actuator in m.actuator.rows():
            with when(m.pulled_tendon.tendon[actuator] == probe.subject):
                force.set(force + d.actuator_force[actuator])
        probe.keep(force)
    for probe in probes(m, d, Measure.LIMIT_FORCE):
        force = var(0.0)
        for row in _limit_rows(probe):
            force.set(select(force > 0.0, force, d.row_force[row]))
        probe.keep(force)


def _limit_rows(probe: Probe) -> Iterator[Value]:
    for row in rows_of(probe.m, RowKind.LIMIT, RowKind.BALL_LIMIT):
        with when(probe.m.row.first[row] == probe.subject):
            yield row


def _approach(m: ModelView, d: Data, row: Value) -> tuple[Value, Value]:
    """How far a limit's margin is away, and how fast that grows."""
    (low, high), index = m.row.range[row], m.row.first[row]
    length, speed = var(d.transmission_length[index]), var(d.transmission_velocity[index])
    with when(m.row.kind[row] == int(RowKind.BALL_LIMIT)):
        joint = Joint(m, m.row.owner[row])
        turn = quat_at(d.qpos, joint.qpos).log()
        length.set(norm(turn))
        speed.set(turn.unit().dot(vec3_at(d.qvel, joint.dof)))
    gap = minimum(length - low, high - length) - m.row.margin[row]
    return gap, select(length - low < high - length, speed, -speed)
