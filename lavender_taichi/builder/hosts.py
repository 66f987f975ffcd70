"""Makes room in an imported entity for declared parts, and keeps its own as they were."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from lavender_taichi.builder.catalog import key_of
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.transforms import matrix_to_quat
from lavender_taichi.geometry.fitting import settled
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.spec.parts import (
    DOF_COUNTS,
    IDENTITY,
    BodySpec,
    EntitySpec,
    InertialSpec,
    InertiaRules,
    KeyframeSpec,
    Vector,
    vector,
)


def opened(entity: EntitySpec) -> EntitySpec:
    """With a name for every link and joint, and no rule that a new body would upset."""
    if entity.inertia_rules.total_mass or any(body.align_to_inertia for body in entity.bodies):
        entity = _with_stated_inertia(entity)
    bodies, numbers = [entity.bodies[0]], count()
    for index, body in enumerate(entity.bodies[1:]):
        joints = (replace(each, name=key_of("joint", next(numbers), each)) for each in body.joints)
        bodies.append(replace(body, name=key_of("link", index, body), joints=tuple(joints)))
    return replace(entity, bodies=tuple(bodies))


def _with_stated_inertia(entity: EntitySpec) -> EntitySpec:
    entity, masses = settled(entity, MeshCache())
    bodies = [entity.bodies[0]]
    for body, mass in zip(entity.bodies[1:], masses, strict=True):
        inertial = InertialSpec(
            source=body.source,
            mass=mass.mass,
            pos=vector(mass.com),
            quat=vector(matrix_to_quat(mass.axes)),
            inertia=vector(mass.moments),
        )
        bodies.append(
            replace(body, inertial=inertial, inertia_rules=InertiaRules(), align_to_inertia=False)
        )
    rules = replace(entity.inertia_rules, total_mass=None)
    return replace(entity, bodies=tuple(bodies), inertia_rules=rules)


def widened(key: KeyframeSpec, old: Sequence[BodySpec], new: Sequence[BodySpec]) -> KeyframeSpec:
    """The keyframe for the new bodies, whose added joints are as they were authored."""
    return replace(
        key,
        qpos=_spread(key.qpos, dict(_positions(old)), dict(_positions(new))),
        qvel=_spread(key.qvel, _velocities(old), _velocities(new)),
    )


def _positions(bodies: Sequence[BodySpec]) -> Iterator[tuple[str, Vector]]:
    for body in bodies:
        poses = {JointType.FREE: (*body.pos, *body.quat), JointType.BALL: IDENTITY}
        for joint in body.joints:
            yield joint.name, poses.get(joint.type, (joint.reference,))


def _velocities(bodies: Sequence[BodySpec]) -> dict[str, Vector]:
    return {each.name: (0.0,) * DOF_COUNTS[each.type] for body in bodies for each in body.joints}


def _spread(given: Vector, old: dict[str, Vector], new: dict[str, Vector]) -> Vector:
    values, start = dict(new), 0
    for name, rest in old.items():
        stated = given[start : start + len(rest)]
        values[name], start = stated + rest[len(stated) :], start + len(rest)
    # A surplus stays, for the compiler to refuse.
    return tuple(number for name in new for number in values[name]) + given[start:]
