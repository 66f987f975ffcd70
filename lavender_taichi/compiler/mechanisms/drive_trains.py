"""The inertia and damping of actuators, as their joints and tendons feel them through the gear."""

from collections import defaultdict
from dataclasses import replace

from lavender_taichi.spec.parts import DOF_COUNTS, EntitySpec, JointSpec


def add_drive_trains(entity: EntitySpec) -> EntitySpec:
    loaded = [each for each in entity.actuators if each.armature or each.damping]
    if not loaded:
        return entity
    wide = {j.name for body in entity.bodies for j in body.joints if DOF_COUNTS[j.type] > 1}
    armature: dict[str, float] = defaultdict(float)
    damping: dict[tuple[str, str], float] = defaultdict(float)
    for actuator in loaded:
        kind, name = actuator.transmission.removesuffix("inparent"), actuator.target
        if not (
            name not in wide if kind == "joint" else kind == "tendon" and not actuator.armature
        ):
            raise actuator.error(
                "an actuator's armature is not supported yet except on a hinge or a slide, nor its "
                "damping except on those or a tendon; give them to the joints instead"
            )
        armature[name] += actuator.armature * actuator.gear[0] ** 2
        damping[kind, name] += actuator.damping * actuator.gear[0] ** 2

    def driven(joint: JointSpec) -> JointSpec:
        return replace(
            joint,
            armature=joint.armature + armature[joint.name],
            damping=joint.damping + damping["joint", joint.name],
        )

    return replace(
        entity,
        bodies=tuple(replace(b, joints=tuple(map(driven, b.joints))) for b in entity.bodies),
        tendons=tuple(
            replace(t, damping=t.damping + damping["tendon", t.name]) for t in entity.tendons
        ),
    )
