"""Brings what was felt in the last substep into the channels."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.progress import has_stepped, is_running
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import loop, select, var, when
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.sensors.masses import centre_of, present_bodies
from lavender_taichi.kernels.sensors.probes import in_axes, probes, reading
from lavender_taichi.model.sensors import Measure

_KEPT = [measure for measure in Measure if measure.is_felt]


@reading(*_KEPT)
def recall_forces(m: ModelView, d: Data) -> None:
    """An environment that has taken no step, or has diverged, reads as if it were held still."""
    moving = has_stepped(d) & is_running(d)
    for probe in probes(m, d, *_KEPT):
        for k in loop(probe.width):
            probe.give(select(moving, probe.kept(k), 0.0), k)
    with when(~moving & (d.in_use[0] != 0)):
        _read_gravity(m, d)


def _read_gravity(m: ModelView, d: Data) -> None:
    lift = -d.gravity[0]
    for probe in probes(m, d, Measure.LOCAL_ACCELERATION):
        probe.give(in_axes(probe.frame(), lift))
    for probe in probes(m, d, Measure.ACCELERATION):
        probe.give(lift)
    for probe in probes(m, d, Measure.FORCE, Measure.TORQUE):
        frame, mass, moment = probe.frame(), var(0.0), var(Vec3.zero())
        for body in present_bodies(m, d, frame.body):
            mass.set(mass + d.body_mass[body])
            moment.set(moment + (centre_of(d, body) - frame.pose.pos) * d.body_mass[body])
        wanted = select(probe.measures(Measure.FORCE), lift * mass, moment.get().cross(lift))
        probe.give(in_axes(frame, wanted))
