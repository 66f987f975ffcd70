"""The sensors of files as they were written, and then the builder's that MuJoCo has too."""

from typing import Any

from lavender_taichi.compiler.bodies.tree import Entity
from lavender_taichi.core.transforms import quat_multiply, z_axis_to_quat
from lavender_taichi.loaders.mjcf_writer.assets import mesh_name
from lavender_taichi.loaders.mjcf_writer.draft import Draft, add
from lavender_taichi.spec.parts import InstrumentSpec, RecordSpec, SignalSpec

_KINDS = ("site", "joint", "tendon", "actuator", "body", "geom", "camera")
_BODIES = {"xbody": "body", "subtree": "body"}
_READINGS = {
    "imu": {"orientation": "framequat", "angular_velocity": "gyro"}
    | {"linear_acceleration": "accelerometer"},
    "force_torque": {"force": "force", "torque": "torque"},
    "joint_sensor": {"position": "jointpos", "velocity": "jointvel", "effort": "jointactuatorfrc"},
}


def write_sensors(draft: Draft) -> None:
    for entity in draft.tree.entities:
        for sensor in entity.spec.sensors:
            _write_record(draft, entity, sensor)
    for entity in draft.tree.entities:
        for instrument in entity.spec.instruments:
            _write_instrument(draft, entity, instrument)


def _write_record(draft: Draft, entity: Entity, sensor: RecordSpec) -> None:
    keys: dict[str, Any] = dict(sensor.attributes)
    if sensor.kind == "plugin":
        draft.lose("sensors that are left out", sensor.name)
        return
    option = draft.section("option")
    if keys.pop("disabled", None):
        option[0].set("sensor", "disable")
    if magnetic := keys.pop("magnetic", None):
        option.set("magnetic", magnetic)
    for key, name in keys.items():
        kind = keys.get(key.replace("name", "type"), "") if "name" in key else key.rstrip("12")
        if (kind := _BODIES.get(kind, kind)) in _KINDS:
            keys[key] = draft.name(kind, entity, name)
    keys |= {"mesh": mesh_name(draft, sensor)} if sensor.mesh else {}
    name = draft.name("sensor", entity, sensor.name)
    add(draft.section("sensor"), sensor.kind, {}, name=name, **keys)


def _write_instrument(draft: Draft, entity: Entity, spec: InstrumentSpec) -> None:
    def write(tag: str, label: str, **keys: Any) -> None:
        name = draft.new_name("sensor", f"{spec.name}/{label}")
        add(draft.section("sensor"), tag, {}, name=name, **keys)

    if spec.kind not in (*_READINGS, "rangefinder"):
        draft.lose("sensors that are left out", spec.name)
        return
    if spec.signal != SignalSpec():
        draft.lose("sensors that lose their noise, filter, sampling and delay", spec.name)
    site = draft.name("site", entity, spec.site)
    for quantity, tag in _READINGS.get(spec.kind, {}).items():
        for joint in spec.joints:
            write(tag, f"{quantity}/{joint}", joint=draft.name("joint", entity, joint))
        if site:
            on = {"objtype": "site", "objname": site} if tag == "framequat" else {"site": site}
            write(tag, quantity, **on)
    for number, direction in enumerate(spec.directions):
        mount = draft.tree.sites[entity.row(spec, "site", spec.site or "")]
        ray = draft.new_name("site", f"{spec.name}/{number}")
        quat = quat_multiply(mount.quat, z_axis_to_quat(direction))
        add(draft.bodies[mount.body], "site", {}, name=ray, pos=mount.pos, quat=quat, group=5)
        write("rangefinder", f"distance/{number}", site=ray, cutoff=spec.max_distance)
