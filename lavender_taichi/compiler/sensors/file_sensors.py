"""MJCF's sensors. One that cannot be computed reads zeros, and never stops a model loading."""

import math
from dataclasses import replace
from itertools import accumulate

from lavender_taichi.compiler.sensors.objects import Objects
from lavender_taichi.compiler.sensors.rangefinders import ray_probes
from lavender_taichi.compiler.sensors.records import (
    count,
    data_fields,
    numbers,
    pinhole,
    text,
    width_of,
)
from lavender_taichi.compiler.sensors.solids import enclosure_probe, gap_probe
from lavender_taichi.compiler.sensors.taxels import taxel_probe
from lavender_taichi.compiler.sensors.wiring import Mount, Probe, Signal, Wiring
from lavender_taichi.core.errors import ModelError
from lavender_taichi.model.sensors import CONTACT_DATA, Measure, Quantity, Reduction, SensorRows
from lavender_taichi.spec.parts import RecordSpec

_WIDEST = 2**24
_ON_SITES = {
    "accelerometer": Measure.LOCAL_ACCELERATION,
    "velocimeter": Measure.LOCAL_VELOCITY,
    "gyro": Measure.LOCAL_SPIN,
    "force": Measure.FORCE,
    "torque": Measure.TORQUE,
}
_OF_FRAMES = {
    "framepos": Measure.POSITION,
    "framequat": Measure.ORIENTATION,
    **dict.fromkeys(("framexaxis", "frameyaxis", "framezaxis"), Measure.AXIS),
    "framelinvel": Measure.VELOCITY,
    "frameangvel": Measure.SPIN,
    "framelinacc": Measure.ACCELERATION,
    "frameangacc": Measure.ANGULAR_ACCELERATION,
}
_OF_TRANSMISSIONS = {
    f"{owner}{suffix}": (measure, owner)
    for owners, measures in (
        (("tendon", "actuator"), {"pos": Measure.LENGTH, "vel": Measure.RATE}),
        (("joint", "tendon"), {"limitpos": Measure.LIMIT_DEPTH, "limitvel": Measure.LIMIT_RATE}),
        (("joint", "tendon"), {"limitfrc": Measure.LIMIT_FORCE}),
    )
    for owner in owners
    for suffix, measure in measures.items()
}
_OF_ROWS = {
    "actuatorfrc": (Measure.ACTUATOR_FORCE, "actuator"),
    "tendonactuatorfrc": (Measure.TENDON_FORCE, "tendon"),
    "subtreecom": (Measure.SUBTREE_CENTRE, "body"),
    "subtreelinvel": (Measure.SUBTREE_VELOCITY, "body"),
    "subtreeangmom": (Measure.SUBTREE_MOMENTUM, "body"),
}
_OF_THE_SCENE = {
    "clock": Measure.CLOCK,
    "e_kinetic": Measure.KINETIC_ENERGY,
    "e_potential": Measure.POTENTIAL_ENERGY,
}
_OF_JOINTS = {
    "jointpos": Measure.COORDINATE,
    "jointvel": Measure.SPEED,
    "jointactuatorfrc": Measure.EFFORT,
    "ballquat": Measure.BALL_QUAT,
    "ballangvel": Measure.SPEED,
}
_WITHOUT_CUTOFF = {Measure.ORIENTATION, Measure.BALL_QUAT, Measure.AXIS, Measure.CONTACTS}
_WITHOUT_CUTOFF |= {Measure.GAP_NORMAL, Measure.GAP_ENDS}


def add_file_sensor(wiring: Wiring, objects: Objects, record: RecordSpec) -> None:
    quantities, shortfall = {"value": Quantity(-1, (0,))}, ""
    try:
        if (width := width_of(objects, record)) > _WIDEST:
            raise record.error(f"a sensor may read at most {_WIDEST:,} values")
        quantities = {"value": Quantity(-1, (width,))}
        if not text(record, "disabled"):
            probes = _probes(objects, record, width)
            signal, shortfall = _signal(wiring, record, probes[0].measure, width)
            quantities = wiring.connect(record, probes, {"value": signal}, from_file=True)
    except ModelError as problem:
        shortfall = f"{problem}. This sensor reads zeros"
    wiring.sensors.append(SensorRows(objects.number, record.name, True, quantities, shortfall))


def _signal(wiring: Wiring, record: RecordSpec, measure: Measure, width: int) -> tuple[Signal, str]:
    """As in MuJoCo, `noise` does nothing, and nor does `interval` without a history."""
    (cutoff,), samples = numbers(record, "cutoff", 0), count(record, "nsample", 0)
    limit = cutoff if cutoff > 0 and measure not in _WITHOUT_CUTOFF else math.inf
    if not samples:
        return Signal((width,), limit=limit), ""
    period, phase = map(wiring.substeps, numbers(record, "interval", 0, 0))
    delay = max(wiring.substeps(*numbers(record, "delay", 0)), 0)
    # What is felt in a substep is sampled at the start of the next.
    first = period + phase + measure.is_felt if phase or not measure.is_felt else 1
    kept = math.ceil(min(delay, samples * max(period, 1)))
    signal = Signal((width,), limit=limit, interval=period, first_interval=first, delay=kept)
    is_between = delay % 1 or (delay and period > 1)
    if is_between and text(record, "interp", "zoh") != "zoh":
        return signal, f"{record.source}: interp is not supported, so each sample is held"
    return signal, ""


def _probes(objects: Objects, record: RecordSpec, width: int) -> list[Probe]:
    kind = record.kind

    def mount(attribute: str) -> Mount:
        return objects.mount(record, attribute, text(record, attribute))

    def frame(role: str) -> Mount:
        found = objects.mount(record, text(record, f"{role}type"), text(record, f"{role}name"))
        # MuJoCo's quaternion of a camera is that of its place on the body, whatever it follows.
        return replace(found, follower=None) if kind == "framequat" else found

    if kind in _ON_SITES:
        return [Probe(_ON_SITES[kind], width, mount=mount("site"))]
    if kind in _OF_FRAMES:
        reference = frame("ref") if text(record, "refname") else Mount()
        axis = tuple(float(kind == f"frame{letter}axis") for letter in "xyz")
        return [Probe(_OF_FRAMES[kind], width, 0, frame("obj"), reference, axis)]
    if kind in _OF_TRANSMISSIONS:
        measure, owner = _OF_TRANSMISSIONS[kind]
        name = text(record, owner)
        if kind == "actuatorvel" and objects.actuator(record, name).transmission == "body":
            raise record.error("the speed of an actuator on a body is not supported")
        first = objects.transmission(record, owner, name)
        return [Probe(measure, 1, first + axis) for axis in range(width)]
    if kind in _OF_ROWS:
        measure, owner = _OF_ROWS[kind]
        first = objects.entity.row(record, owner, text(record, owner))
        if owner != "actuator":  # which alone has a row for each of its axes
            return [Probe(measure, width, first)]
        return [Probe(measure, 1, first + axis) for axis in range(width)]
    if kind in _OF_THE_SCENE:
        return [Probe(_OF_THE_SCENE[kind])]
    if kind in _OF_JOINTS:
        return [_joint_probe(objects, record, width)]
    match kind:
        case "touch":
            return [Probe(Measure.TOUCH, mount=objects.zone(record, text(record, "site")))]
        case "magnetometer":
            field = numbers(record, "magnetic", 0, -0.5, 0)
            return [Probe(Measure.MAGNETIC_FIELD, width, mount=mount("site"), numbers=field)]
        case "camprojection":
            lens = pinhole(objects.camera(record, text(record, "camera")))
            return [Probe(Measure.PROJECTION, width, 0, mount("site"), mount("camera"), lens)]
        case "insidesite" if text(record, "enclosed") == "true":
            return [enclosure_probe(objects, record)]
        case "insidesite":
            zone = objects.zone(record, text(record, "site"))
            return [Probe(Measure.INSIDE, mount=frame("obj"), reference=zone)]
        case "distance" | "normal" | "fromto":
            return [gap_probe(objects, record, width)]
        case "tactile":
            return [taxel_probe(objects, record)]
        case "rangefinder":
            return ray_probes(objects, record, width)
        case "contact" if width:
            return [_contact_probe(objects, record, width)]
    raise record.error("this kind of sensor, with these attributes, is not supported")


def _joint_probe(objects: Objects, record: RecordSpec, width: int) -> Probe:
    name, measure = text(record, "joint"), _OF_JOINTS[record.kind]
    joint = objects.tree.joints[objects.entity.row(record, "joint", name)]
    if len(joint.dofs) != min(width, 3):
        wanted = "a hinge or a slide" if width == 1 else "a ball"
        raise record.error(f"the joint {name!r} must be {wanted}")
    of_qpos = measure in (Measure.COORDINATE, Measure.BALL_QUAT)
    return Probe(measure, width, joint.qpos_start if of_qpos else joint.dofs.start)


def _contact_probe(objects: Objects, record: RecordSpec, width: int) -> Probe:
    def geoms(side: int) -> tuple[int, int]:
        for kind in ("geom", "body", "subtree"):
            if name := text(record, f"{kind}{side}"):
                return objects.geom_run(record, kind, name)
        return 0, len(objects.colliders)

    fields, reduction = data_fields(record, CONTACT_DATA), text(record, "reduce", "none")
    if reduction.upper() not in Reduction.__members__:
        raise record.error(f"reduce must be none, mindist, maxforce or netforce, not {reduction!r}")
    places = dict(zip(fields, accumulate(fields.values(), initial=0), strict=False))
    query = {
        "first_geoms": geoms(1),
        "second_geoms": geoms(2),
        "reduction": Reduction[reduction.upper()],
        "slots": count(record, "num", 1),
        "stride": sum(fields.values()),
        "place": [places.get(name, -1) for name in CONTACT_DATA],
    }
    zone = objects.zone(record, site) if (site := text(record, "site")) else Mount()
    return Probe(Measure.CONTACTS, width, mount=zone, query=query)
