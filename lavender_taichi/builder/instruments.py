"""The specs of declared sensors."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from lavender_taichi.builder import sensor_declarations as declared
from lavender_taichi.builder.catalog import Entry
from lavender_taichi.builder.draft import Draft
from lavender_taichi.builder.values import UP_AXES, SensorConfig, Up
from lavender_taichi.core.transforms import (
    axis_angle_to_quat,
    normalized,
    quat_multiply,
    quat_to_matrix,
    z_axis_to_quat,
)
from lavender_taichi.spec.parts import (
    IDENTITY,
    PRIVATE,
    InstrumentSpec,
    SignalSpec,
    SiteSpec,
    Vector,
    vector,
)


def instrument_spec(
    sensor: declared.Sensor, subjects: Sequence[Entry], draft: Draft, world_up: Up, own_up: Up
) -> InstrumentSpec:
    """Adds a private site to the draft if it needs one. `own_up` is in the frame that it is on."""
    spec = InstrumentSpec(
        name=sensor.name,
        source=sensor.source,
        kind=cast(Any, sensor.method),
        up=UP_AXES[world_up],
        signal=_signal(sensor.sensor or SensorConfig()),
    )
    facing = UP_AXES["z"]
    match sensor:
        case declared.JointSensor():
            return replace(spec, joints=tuple(joint.key for joint in subjects))
        case declared.Rangefinder():
            spec = replace(spec, directions=_fan(sensor, own_up), max_distance=sensor.max_distance)
        case declared.Tactile():
            spec = replace(spec, size=sensor.size, cells=sensor.cells)
            facing = sensor.normal or UP_AXES[own_up]
        case declared.HeightScan():
            spec = replace(spec, size=sensor.size, cells=sensor.cells)
            spec, facing = replace(spec, max_distance=sensor.max_distance), UP_AXES[own_up]
    return replace(spec, site=_mount(sensor, subjects[0], draft, vector(z_axis_to_quat(facing))))


def _signal(config: SensorConfig) -> SignalSpec:
    noise = config.noise
    return SignalSpec(
        noise=tuple(noise.items()) if isinstance(noise, dict) else noise,
        cutoff_hz=config.cutoff_hz,
        interval=config.interval,
        delay=config.delay,
    )


def _fan(sensor: declared.Rangefinder, up: Up) -> tuple[Vector, ...]:
    count, angle = sensor.fan
    if angle > math.tau - declared.CIRCLE_SLACK:
        step, middle = math.tau / count, float(count // 2)
    else:
        step, middle = angle / max(count - 1, 1), (count - 1) / 2
    turns = (axis_angle_to_quat(UP_AXES[up], (ray - middle) * step) for ray in range(count))
    return tuple(vector(quat_to_matrix(turn) @ normalized(sensor.direction)) for turn in turns)


def _mount(sensor: declared.Sensor, subject: Entry, draft: Draft, turn: Vector) -> str:
    if subject.kind == "site" and turn == IDENTITY:
        return subject.key
    body, site = draft.sites[subject.key] if subject.kind == "site" else (subject.key, SiteSpec())
    name, quat = f"{PRIVATE}sensor {sensor.name}", vector(quat_multiply(site.quat, turn))
    draft.add_site(body, SiteSpec(name=name, source=sensor.source, pos=site.pos, quat=quat))
    return name
