"""The inertia and damping of actuators, as their joints and tendons feel them through the gear."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.spec.parts import DOF_COUNTS, EntitySpec, PassiveSpec, vector

Driven = TypeVar("Driven", bound=PassiveSpec)


def add_drive_trains(entity: EntitySpec) -> EntitySpec:
    wide = {j.name for body in entity.bodies for j in body.joints if DOF_COUNTS[j.type] > 1}
    added: dict[tuple[str, str], Floats] = {}
    for actuator in entity.actuators:
        if not any(own := (actuator.armature, actuator.damping, *actuator.higher_damping)):
            continue
        kind, name = target = actuator.transmission.removesuffix("inparent"), actuator.target
        if not (name not in wide if kind == "joint" else kind == "tendon"):
            raise actuator.error(
                "an actuator's armature and damping are not supported yet except on a hinge, a "
                "slide or a tendon; give them to the joints instead"
            )
        added[target] = added.get(target, 0) + np.multiply(own, actuator.gear[0] ** 2)
    if not added:
        return entity

    def driven(kind: str, part: Driven) -> Driven:
        own = (part.armature, part.damping, *part.higher_damping)
        armature, damping, *higher = vector(np.add(own, added.get((kind, part.name), 0)))
        return replace(part, armature=armature, damping=damping, higher_damping=tuple(higher))

    return replace(
        entity,
        bodies=tuple(
            replace(body, joints=tuple(driven("joint", joint) for joint in body.joints))
            for body in entity.bodies
        ),
        tendons=tuple(driven("tendon", tendon) for tendon in entity.tendons),
    )
