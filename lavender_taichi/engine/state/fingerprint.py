"""What tells one scene from another, alike on every machine and in every release.

Whole numbers and names are hashed. Reals are summed with uneven weights, and compared within
rounding. Stored snapshots hold these marks, so one may be added but never changed.
"""

import hashlib
import json
import math
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import SnapshotError
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.engine.state.snapshot import Fingerprint
from lavender_taichi.kernels.data.plan import Plan, RowKind
from lavender_taichi.model.tables import Model

_MOST_PAIRS = 2_100_000  # beyond these, one of each run stands for the others
_ROUNDING = 1e-10
_MESH_ROUNDING = 1e-3  # metres: another machine may keep other vertices of a hull


def fingerprint(model: Model, plan: Plan) -> Fingerprint:
    body, joint, dof, geom = model.body, model.joint, model.dof, model.geom
    pair = plan.pair if plan.pair_count <= _MOST_PAIRS else plan.listed(plan.pair_run.first_pair)
    actuator, tendon, physics = model.actuator, model.tendon, model.physics
    signal, equality = model.sensing.signal, model.equality
    devices = model.muscle, model.pid, model.motor, model.orientation, model.cup
    rows = plan.row.kind != RowKind.WELD
    primitive = geom.type != GeomType.MESH  # a hull's frame depends on rounding
    return {
        "bodies": _digest(body.name, body.parent),
        "joints": _digest(joint.name, joint.type, joint.body),
        "shapes": _digest(geom.type, geom.body, pair.geom_a, pair.geom_b, pair.condim),
        "actuators": _digest(actuator.name, actuator.activation, plan.settings.longest_delay),
        "tendons": _digest(tendon.name, model.term.dof),
        "constraints": _digest(plan.row.kind[rows], plan.row.first[rows], plan.row.second[rows]),
        "sensors": _digest([sensor.name for sensor in model.sensing.sensors], signal.delay),
        "integrator and cone": _digest(physics.integrator.value, physics.cone.value),
        "time step": 1e3 * physics.timestep,
        "gravity": _sum(physics.gravity),
        "poses of bodies": _sum(body.pos, abs(body.quat), model.coordinate.qpos0),
        "masses": _sum(body.mass, body.com, body.inertia),
        "axes and limits": _sum(joint.pos, joint.axis, joint.range, tendon.range),
        "springs and dampers": _sum(
            joint.stiffness, dof.damping, dof.friction_loss, tendon.stiffness, tendon.damping
        ),
        "sizes of shapes": _sum(geom.size[primitive], geom.pos[primitive], model.height.z),
        "materials": _sum(pair.friction, pair.sliding_share, pair.restitution, pair.compliance),
        "laws of actuators": _sum(actuator.gain, actuator.ctrl_range, actuator.force_range),
        "signals of sensors": _sum(signal.noise, signal.gain, signal.interval),
        "turns of bodies": _sum(_turns(body.quat)),
        "sizes of meshes": _sum(_reaches_of_meshes(model)) * (_ROUNDING / _MESH_ROUNDING),
        "softness of contacts": _sum(pair.margin, pair.solref, pair.solimp),
        "couplings": _sum(
            model.term.coefficient, equality.polynomial, equality.first_pos, equality.second_pos
        ),
        "rests of springs": _sum(model.coordinate.spring, tendon.spring_range),
        "responses of actuators": _sum(
            model.activation.gain, model.activation.decay, actuator.max_speed, dof.held
        ),
        "surroundings": _sum(
            physics.density, physics.viscosity, physics.wind, body.gravity_compensation
        ),
        "drives of tendons": _sum(tendon.armature, tendon.actuation_range),
        "polynomial springs and dampers": _sum(
            dof.higher_stiffness, dof.higher_damping, tendon.higher_stiffness, tendon.higher_damping
        ),
        "wraps of tendons": _sum(model.wrap.pos, model.wrap.radius, model.wrap.side),
        "devices of actuators": _sum(
            *(actuator.rod_length, actuator.interpolation, plan.blend.weights),
            *(column for table in devices for column in vars(table).values()),
        ),
        "speed limits": _sum(dof.rated_speed * dof.limits_speed),
        "places of sensors": _places_of_sensors(model),
    }


def require_same_scene(stored: Fingerprint, own: Fingerprint) -> None:
    if not stored:
        raise SnapshotError("the snapshot is malformed: it has no fingerprint")
    if differing := [name for name, mark in stored.items() if not _agree(mark, own.get(name))]:
        listed = ", ".join(repr(name[:40]) for name in differing[:4])
        raise SnapshotError(
            f"the snapshot is of another scene, which differs from this one in its {listed}; "
            "restore it into a scene with the same description"
        )


def _turns(quats: Floats) -> Floats:
    """The same for both signs of a quaternion."""
    return np.array([quat_to_matrix(quat) for quat in quats])


def _reaches_of_meshes(model: Model) -> list[float]:
    """From the origins of their bodies, which unlike a hull's frame no rounding moves."""
    geom, reaches = model.geom, []
    for row in np.flatnonzero(geom.type == GeomType.MESH):
        points = model.mesh_points(int(row)) @ quat_to_matrix(geom.quat[row]).T
        reaches.append(float(np.linalg.norm(points + geom.pos[row], axis=1).max()))
    return reaches


def _places_of_sensors(model: Model) -> float:
    """A file's sensor may be on principal axes, whose signs depend on rounding."""
    probe, signal, mount = model.sensing.probe, model.sensing.signal, model.sensing.mount
    order, ray = np.argsort(probe.channel), model.scenery.ray
    mounts = probe.mount[order]
    declared = mounts[signal.from_file.repeat(signal.width)[probe.channel[order]] == 0]
    return _sum(
        *(probe.subject[order], probe.numbers[order], mount.body[mounts], mount.pos[mounts]),
        *(_turns(mount.quat[declared]), ray.origin, ray.direction),
    )


def _agree(stored: str | float, own: str | float | None) -> bool:
    if isinstance(stored, str) or not isinstance(own, float):
        return stored == own
    return math.isclose(stored, own, rel_tol=_ROUNDING, abs_tol=_ROUNDING)


def _digest(*columns: Any) -> str:
    text = json.dumps([np.asarray(column).tolist() for column in columns])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _sum(*columns: Any) -> float:
    values = np.nan_to_num(np.concatenate(list(map(np.ravel, columns))), posinf=7.0, neginf=-5.0)
    weights = 1 + np.arange(len(values)) * 0.6180339887498949 % 1
    return math.fsum(np.arcsinh(values) * weights)
