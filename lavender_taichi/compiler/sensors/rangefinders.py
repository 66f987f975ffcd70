"""The probes of MJCF's rangefinder: one ray from a site, or one for each pixel of a camera."""

from dataclasses import replace

import numpy as np

from lavender_taichi.compiler.sensors.objects import Objects
from lavender_taichi.compiler.sensors.records import (
    RAY_DATA,
    data_fields,
    is_orthographic,
    numbers,
    pinhole,
    principal_point,
    text,
)
from lavender_taichi.compiler.sensors.wiring import MOST_VALUES, Probe, ray
from lavender_taichi.core.columns import Floats
from lavender_taichi.model.sensors import Measure
from lavender_taichi.spec.parts import RecordSpec

_MEASURES = {
    "dist": Measure.DISTANCE,
    "dir": Measure.RAY_DIRECTION,
    "origin": Measure.RAY_ORIGIN,
    "point": Measure.RAY_POINT,
    "normal": Measure.RAY_NORMAL,
    "depth": Measure.RAY_DEPTH,
}


def ray_probes(objects: Objects, record: RecordSpec, width: int) -> list[Probe]:
    site, camera, fields = (
        text(record, "site"),
        text(record, "camera"),
        data_fields(record, RAY_DATA),
    )
    if bool(site) == bool(camera):
        raise record.error("give either a site or a camera")
    mount = objects.mount(record, "site" if site else "camera", site or camera)
    probes = {
        key: Probe(_MEASURES[key], RAY_DATA[key], 0, mount, numbers=(-1,)) for key in RAY_DATA
    }
    if site:
        rays = [ray(objects.entity.row(record, "site", site), (0, 0, 1))]
        probes = {key: replace(probe, rays=rays) for key, probe in probes.items()}
        probes |= {"origin": Probe(Measure.POSITION, 3, mount=mount), "depth": probes["dist"]}
        return [probes[key] for key in fields]
    if not 0 < width <= MOST_VALUES:
        raise record.error(f"a rangefinder must read from 1 to {MOST_VALUES:,} values")
    origins, ways = _pixel_rays(objects.camera(record, camera))
    rays = [
        ray(-1, way, origin=at) for at, way in zip(origins.tolist(), ways.tolist(), strict=True)
    ]
    if width == len(rays):
        return [replace(probes[key], width=width, rays=rays) for key in fields]
    first, *others = (
        replace(probes[key], subject=pixel, shares_rays=True)
        for pixel in range(len(rays))
        for key in fields
    )
    return [replace(first, rays=rays), *others]


def _pixel_rays(camera: RecordSpec) -> tuple[Floats, Floats]:
    """Row by row from the top, in the camera's frame."""
    width, height = map(int, numbers(camera, "resolution", 1, 1))
    fx, fy, *centre = pinhole(camera)
    if not min(fx, fy) > 0:
        raise camera.error("a camera with a sensorsize needs a focal length above 0")
    if all(numbers(camera, "sensorsize", 0, 0)):
        centre = list(principal_point(camera))  # MuJoCo's rangefinder counts it from the corner
    rows, columns = np.indices((height, width)).reshape(2, -1) + 0.5
    offsets = np.column_stack([columns - centre[0], centre[1] - rows, 0 * rows])
    if is_orthographic(camera):
        (extent,) = numbers(camera, "fovy", 45)
        return offsets * extent / (width, height, 1), np.tile((0.0, 0.0, -1.0), (len(rows), 1))
    ways = offsets / (fx, fy, 1) - (0, 0, 1)
    return 0 * ways, ways / np.linalg.norm(ways, axis=1, keepdims=True)
