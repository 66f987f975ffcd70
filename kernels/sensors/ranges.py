"""What rangefinders and height scans make of their rays, once those are cast."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import loop, select, var, when
from lavender_taichi.kernels.maths.algebra import Frame, Vec3
from lavender_taichi.kernels.sensors.probes import mounted, probes, reading
from lavender_taichi.model.sensors import Measure

_VECTORS = Measure.RAY_DIRECTION, Measure.RAY_ORIGIN, Measure.RAY_POINT, Measure.RAY_NORMAL


def aim_camera_rays(m: ModelView, d: Data) -> None:
    for bundle in m.ray_bundle.rows():
        ray = m.ray_bundle.start[bundle]
        with when(m.ray.site[ray] < 0):
            pose = mounted(m, d, m.ray.mount[ray]).pose
            d.bundle_frame[bundle] = Frame.of(pose.pos, pose.quat.matrix())


@reading(Measure.DISTANCE)
def read_rays(m: ModelView, d: Data) -> None:
    for probe in probes(m, d, Measure.DISTANCE):
        miss, head_start = probe.numbers[:2]
        for k in loop(probe.width):
            distance = d.ray_distance[probe.subject + k]
            probe.give(select(distance >= 0.0, distance - head_start, miss), k)


@reading(Measure.RAY_DEPTH, *_VECTORS)
def read_hits(m: ModelView, d: Data) -> None:
    for probe in probes(m, d, Measure.RAY_DEPTH):
        for k in loop(probe.width):
            distance, way = d.ray_distance[probe.subject + k], m.ray.direction[probe.subject + k]
            probe.give(select(distance >= 0.0, -distance * way.z, -1.0), k)
    for probe in probes(m, d, *_VECTORS):
        pose, ray = probe.frame().pose, probe.subject
        distance, origin = d.ray_distance[ray], pose.apply(m.ray.origin[ray])
        way = var(pose.quat.rotate(m.ray.direction[ray]))
        with when(probe.measures(Measure.RAY_NORMAL)):
            way.set(pose.quat.rotate(d.ray_normal[ray]))
        wanted = select(probe.measures(Measure.RAY_POINT), origin + way.get() * distance, way.get())
        wanted = select(distance >= 0.0, wanted, Vec3.zero())
        probe.give(select(probe.measures(Measure.RAY_ORIGIN), origin, wanted))
