"""The name and the unit of each value that a sensor reads."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from lavender_taichi.core.enums import JointType, TransmissionType
from lavender_taichi.model.sensors import CONTACT_DATA, Measure, Quantity
from lavender_taichi.model.tables import Model

_UNITS = {
    measure: unit
    for unit, names in {
        "m": "POSITION SUBTREE_CENTRE DISTANCE RAY_POINT RAY_ORIGIN RAY_DEPTH GAP "
        "GAP_ENDS PROTRUSION",
        "m/s": "VELOCITY LOCAL_VELOCITY SUBTREE_VELOCITY",
        "m/s²": "ACCELERATION LOCAL_ACCELERATION",
        "rad/s": "SPIN LOCAL_SPIN",
        "rad/s²": "ANGULAR_ACCELERATION",
        "N": "FORCE TOUCH PATCH",
        "N·m": "TORQUE",
        "s": "CLOCK",
        "J": "KINETIC_ENERGY POTENTIAL_ENERGY",
        "T": "MAGNETIC_FIELD",
        "px": "PROJECTION",
        "kg·m²/s": "SUBTREE_MOMENTUM",
    }.items()
    for measure in (Measure[name] for name in names.split())
}
# Of what slides, and of what turns.
_POSITION, _SPEED, _FORCE = ("m", "rad"), ("m/s", "rad/s"), ("N", "N·m")
_ALONG = {
    **dict.fromkeys((Measure.COORDINATE, Measure.LENGTH, Measure.LIMIT_DEPTH), _POSITION),
    **dict.fromkeys((Measure.SPEED, Measure.RATE, Measure.LIMIT_RATE), _SPEED),
    **dict.fromkeys((Measure.EFFORT, Measure.LIMIT_FORCE), _FORCE),
    **dict.fromkeys((Measure.ACTUATOR_FORCE, Measure.TENDON_FORCE), _FORCE),
}
_CONTACT_UNITS = {"force": "N", "torque": "N·m", "dist": "m", "pos": "m"}
_CONTACT_UNITS |= {"linvel": "m/s", "angvel": "rad/s"}
_FOOTFALL = [*product("xyz", ["N"]), ("touching", ""), *[("time", "s")] * 3]


def channel_labels(model: Model, from_file: bool, quantity: Quantity) -> list[str]:
    """Such as "x (m/s²)" or "elbow (rad)": one for each of a quantity's values."""
    probe, signal = model.sensing.probe, model.sensing.signal
    starts = signal.channel[(signal.output == quantity.output) & (signal.from_file == from_file)]
    if not len(starts):
        return ["not computed"] * quantity.width
    start, end = starts[0], starts[0] + quantity.width
    rows = np.flatnonzero((probe.channel < end) & (probe.channel + probe.width > start))
    rows = rows[np.argsort(probe.channel[rows])]
    parts = [part for row in rows for part in _parts(model, int(row), quantity.shape)]
    parts = parts[start - probe.channel[rows[0]] :][: quantity.width]
    return [f"{name} ({unit})" if unit else name for name, unit in parts]


def _parts(model: Model, row: int, shape: tuple[int, ...]) -> Sequence[tuple[str, str]]:
    probe = model.sensing.probe
    measure, width, subject = Measure(probe.measure[row]), probe.width[row], probe.subject[row]
    unit, name = _UNITS.get(measure, ""), measure.name.lower().replace("_", " ")
    if measure == Measure.FOOTFALL:
        return _FOOTFALL
    if measure == Measure.CONTACTS:
        return _contact_parts(model, subject)
    if measure in _ALONG:
        name, unit = _along(model, measure, subject)
    if width == 1:
        return [(name, unit)]
    if measure in (Measure.DISTANCE, Measure.RAY_DEPTH, Measure.PATCH):
        word = "cell" if len(shape) > 1 else "ray"
        return [(f"{word} {','.join(map(str, at))}", unit) for at in np.ndindex(shape)]
    if measure == Measure.TAXELS:
        kinds = ("depth", "m"), ("first speed", "m/s"), ("second speed", "m/s")
        return [(f"{kind} {k}", unit) for kind, unit in kinds for k in range(width // 3)]
    if measure == Measure.GAP_ENDS:
        return [(f"{end} {axis}", unit) for end, axis in product(("from", "to"), "xyz")]
    return [(axis, unit) for axis in {2: "uv", 3: "xyz", 4: "wxyz"}[width]]


def _along(model: Model, measure: Measure, subject: int) -> tuple[str, str]:
    """The joint, tendon or actuator that is measured. A geared or mixed one has no plain unit."""
    joint, tendon, actuator, units = model.joint, model.tendon, model.actuator, _ALONG[measure]
    first_dof = len(tendon) + len(actuator)  # among the transmissions
    if measure == Measure.COORDINATE:
        subject = joint.dof_start[joint.qpos_start == subject][0]
    if measure in (Measure.COORDINATE, Measure.SPEED, Measure.EFFORT):
        subject += first_dof
    subject += len(tendon) * (measure == Measure.ACTUATOR_FORCE)
    if subject >= first_dof:
        row = model.dof.joint[subject - first_dof]
        return joint.name[row] or "joint", units[int(joint.type[row] != JointType.SLIDE)]
    table, row = (tendon, subject) if subject < len(tendon) else (actuator, subject - len(tendon))
    run = slice(table.term_start[row], table.term_start[row] + table.term_count[row])
    turns = set((joint.type[model.dof.joint[model.term.dof[run]]] != JointType.SLIDE).tolist())
    if table is tendon:
        is_plain, turns = True, {False} if tendon.segment_count[row] else turns
    else:
        kind = actuator.transmission[row]
        is_plain = abs(actuator.gear[row, 0]) == 1 and kind != TransmissionType.SITE
        turns = {False} if kind == TransmissionType.PATH else turns
    return table.name[row] or "value", units[turns.pop()] if is_plain and len(turns) == 1 else ""


def _contact_parts(model: Model, row: int) -> list[tuple[str, str]]:
    query = model.sensing.contact_query
    asked = sorted(
        pair for pair in zip(query.place[row], CONTACT_DATA, strict=True) if pair[0] >= 0
    )
    return [
        (f"contact {slot} {name} {axis}".strip(), _CONTACT_UNITS.get(name, ""))
        for slot in range(query.slots[row])
        for _, name in asked
        for axis in ("xyz" if CONTACT_DATA[name] == 3 else [""])
    ]
