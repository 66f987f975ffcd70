"""The builder's sensors."""

import math
from dataclasses import replace

import numpy as np

from lavender_taichi.compiler.sensors.objects import Objects
from lavender_taichi.compiler.sensors.wiring import Probe, Signal, Wiring, ray
from lavender_taichi.core.transforms import normalized
from lavender_taichi.model.sensors import Measure, SensorRows
from lavender_taichi.spec.parts import InstrumentSpec, vector

Parts = tuple[list[Probe], dict[str, Signal]]

_VECTOR = Signal((3,))
# They count substeps, and so take neither noise nor a filter.
_COUNTED = {
    "touching": Signal((), is_flag=True),
    **dict.fromkeys(("air_time", "contact_time", "last_air_time"), Signal(())),
}


def add_instrument(wiring: Wiring, objects: Objects, spec: InstrumentSpec) -> None:
    probes, signals = (_on_joints if spec.kind == "joint_sensor" else _on_site)(objects, spec)
    quantities = wiring.connect(spec, probes, _configured(wiring, spec, signals), from_file=False)
    wiring.sensors.append(SensorRows(objects.number, spec.name, False, quantities))


def _configured(
    wiring: Wiring, spec: InstrumentSpec, plain: dict[str, Signal]
) -> dict[str, Signal]:
    wish, analogue = spec.signal, [name for name in plain if name not in _COUNTED]
    noise = (
        dict(wish.noise) if isinstance(wish.noise, tuple) else dict.fromkeys(analogue, wish.noise)
    )
    cutoff = math.inf if wish.cutoff_hz is None else wish.cutoff_hz
    interval, gain = (
        wiring.substeps(wish.interval),
        -math.expm1(-math.tau * cutoff * wiring.timestep),
    )
    return {
        name: replace(
            signal,
            noise=noise.get(name, 0.0),
            gain=gain if name in analogue else 1.0,
            interval=interval,
            first_interval=interval,
            delay=math.floor(wiring.substeps(wish.delay) + 0.5),
        )
        for name, signal in plain.items()
    }


def _on_joints(objects: Objects, spec: InstrumentSpec) -> Parts:
    joints = [objects.scalar_joint(spec, name) for name in spec.joints]
    probes = [
        *(Probe(Measure.COORDINATE, subject=joint.qpos_start) for joint in joints),
        *(Probe(Measure.SPEED, subject=joint.dofs.start) for joint in joints),
        *(Probe(Measure.EFFORT, subject=joint.dofs.start) for joint in joints),
    ]
    return probes, dict.fromkeys(("position", "velocity", "effort"), Signal((len(joints),)))


def _on_site(objects: Objects, spec: InstrumentSpec) -> Parts:
    site, mount = (
        objects.entity.row(spec, "site", spec.site or ""),
        objects.mount(spec, "site", spec.site or ""),
    )

    def probe(measure: Measure, width: int = 3) -> Probe:
        return Probe(measure, width, mount.body, mount)

    match spec.kind:
        case "imu":
            probes = [
                probe(Measure.ORIENTATION, 4),
                probe(Measure.LOCAL_SPIN),
                probe(Measure.LOCAL_ACCELERATION),
            ]
            return probes, {
                "orientation": Signal((4,), is_quat=True),
                "angular_velocity": _VECTOR,
                "linear_acceleration": _VECTOR,
            }
        case "force_torque":
            return [probe(Measure.FORCE), probe(Measure.TORQUE)], {
                "force": _VECTOR,
                "torque": _VECTOR,
            }
        case "contact_sensor":
            return [probe(Measure.FOOTFALL, 3 + len(_COUNTED))], {"force": _VECTOR, **_COUNTED}
        case "tactile":
            patch = probe(Measure.PATCH, math.prod(spec.cells))
            return [replace(patch, numbers=(*spec.size, *spec.cells))], {
                "force": Signal(spec.cells)
            }
        case "rangefinder":
            rays = [
                ray(site, vector(normalized(way)), spec.max_distance) for way in spec.directions
            ]
            fan = Probe(Measure.DISTANCE, len(rays), numbers=(spec.max_distance,), rays=rays)
            return [fan], {"distance": Signal((len(rays),))}
    return [_height_scan(site, spec)], {"height": Signal(spec.cells)}


def _height_scan(site: int, spec: InstrumentSpec) -> Probe:
    """The rays start above the site, so as to see a slope of 45 degrees rise past it."""
    lift, up = math.hypot(*spec.size) / 2, vector(normalized(spec.up))
    along, across = (
        np.linspace(-0.5, 0.5, count) * extent * (count > 1)
        for extent, count in zip(spec.size, spec.cells, strict=True)
    )
    reach = lift + spec.max_distance
    rays = [ray(site, (0, 0, -1), reach, (x, y, lift), up) for x in along for y in across]
    return Probe(Measure.DISTANCE, len(rays), numbers=(spec.max_distance, lift), rays=rays)
