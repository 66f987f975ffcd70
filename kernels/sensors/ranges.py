"""What rangefinders and height scans make of their rays, once those are cast."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import loop, select
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.sensors.probes import probes, reading
from lavender_taichi.model.sensors import Measure


@reading(Measure.DISTANCE, Measure.RAY_DIRECTION, Measure.RAY_POINT)
def read_rays(m: ModelView, d: Data) -> None:
    for probe in probes(m, d, Measure.DISTANCE):
        miss, head_start = probe.numbers[:2]
        for k in loop(probe.width):
            distance = d.ray_distance[probe.subject + k]
            probe.give(select(distance >= 0.0, distance - head_start, miss), k)
    for probe in probes(m, d, Measure.RAY_DIRECTION, Measure.RAY_POINT):
        pose, distance = probe.frame().pose, d.ray_distance[probe.subject]
        way = pose.quat.rotate(Vec3.axis(2))
        wanted = select(probe.measures(Measure.RAY_POINT), pose.pos + way * distance, way)
        probe.give(select(distance >= 0.0, wanted, Vec3.zero()))
