"""The tables of actuators and activations. A transmission is a run of terms."""

import math
from typing import Any, NamedTuple

import numpy as np

from lavender_taichi.compiler.bodies.mobility import Mobility
from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Entity, Tree
from lavender_taichi.compiler.rows import Term, TermList, table
from lavender_taichi.core.enums import JointType, TransmissionType
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.model.tables import Activations, Actuators, Tendons
from lavender_taichi.spec.parts import ORIGIN, UNLIMITED, ActuatorSpec, Vector, vector

LEAST_TIME_CONSTANT = 1e-15


class Transmission(NamedTuple):
    type: TransmissionType
    terms: list[Term]
    gear: Vector
    target: int
    reference_site: int = -1


def compile_actuators(
    tree: Tree, posture: Posture, mobility: Mobility, tendons: Tendons, terms: TermList
) -> tuple[Actuators, Activations]:
    rows: list[dict[str, Any]] = []
    activations: list[dict[str, Any]] = []
    for entity in tree.entities:
        for actuator in entity.spec.actuators:
            if actuator.transmission == "tendon":
                link = _on_tendon(tendons, terms, entity, actuator)
            elif actuator.transmission == "site":
                link = _on_site(posture, entity, actuator)
            else:
                link = _on_joint(tree, posture, entity, actuator)
            is_stateful = actuator.dynamics != "none"
            if is_stateful:
                activations.append({"actuator": len(rows), **_dynamics(actuator)})
            rows.append(
                {
                    **vars(actuator),
                    "transmission": link.type,
                    "target": -1 if link.type == TransmissionType.LINEAR else link.target,
                    "reference_site": link.reference_site,
                    "gear": link.gear,
                    "activation": len(activations) - 1 if is_stateful else -1,
                    "max_speed": actuator.max_speed or math.inf,
                    **terms.add(link.terms),
                    **_force_law(actuator, link.terms, mobility),
                }
            )
    return table(Actuators, rows), table(Activations, activations)


def _on_tendon(
    tendons: Tendons, terms: TermList, entity: Entity, actuator: ActuatorSpec
) -> Transmission:
    row = entity.row(actuator, "tendon", actuator.target)
    start, count = tendons.term_start[row], tendons.term_count[row]
    geared = [
        term._replace(coefficient=actuator.gear[0] * term.coefficient)
        for term in terms.rows[start : start + count]
    ]
    kind = TransmissionType.PATH if tendons.segment_count[row] else TransmissionType.LINEAR
    return Transmission(kind, geared, actuator.gear, row)


def _on_site(posture: Posture, entity: Entity, actuator: ActuatorSpec) -> Transmission:
    site, reference = entity.row(actuator, "site", actuator.target), -1
    if actuator.reference_site is not None:
        reference = entity.row(actuator, "site", actuator.reference_site)
    _, axes = posture.site_frame(site if reference < 0 else reference)
    dofs, motion = posture.site_motion(site, reference)
    moments = motion @ (np.reshape(actuator.gear, (2, 3)) @ axes.T).ravel()
    terms = list(map(Term, dofs, moments))
    return Transmission(TransmissionType.SITE, terms, actuator.gear, site, reference)


def _on_joint(tree: Tree, posture: Posture, entity: Entity, actuator: ActuatorSpec) -> Transmission:
    row = entity.row(actuator, "joint", actuator.target)
    joint, in_parent = tree.joints[row], actuator.transmission == "jointinparent"
    if joint.is_scalar:
        term = Term(joint.dofs.start, actuator.gear[0], joint.qpos_start)
        return Transmission(TransmissionType.LINEAR, [term], actuator.gear, row)
    gear, moments, kind = np.array(actuator.gear), np.array(actuator.gear), TransmissionType.BALL
    if joint.spec.type == JointType.FREE:
        # What the file gives in world axes turns with the entity.
        kind, turn = TransmissionType.LINEAR, quat_to_matrix(entity.spec.quat)
        gear[:3] = moments[:3] = turn @ gear[:3]
        if in_parent:
            gear[3:] = turn @ gear[3:]
            moments[3:] = gear[3:] @ posture.rotation[joint.body]
    terms = list(map(Term, joint.dofs, moments))
    return Transmission(TransmissionType.IN_PARENT if in_parent else kind, terms, vector(gear), row)


def _force_law(actuator: ActuatorSpec, terms: list[Term], mobility: Mobility) -> dict[str, Vector]:
    if not actuator.enabled:
        return {"gain": ORIGIN, "bias": ORIGIN, "force_range": UNLIMITED}
    gain, bias = actuator.gain, actuator.bias
    if actuator.per_inertia:
        if (inverse_mass := mobility.along(terms)) <= 0:
            raise actuator.error("its target moves nothing, so it has no inertia: give it a kp")
        gain, bias = (vector(np.divide(law, inverse_mass)) for law in (gain, bias))
    if actuator.damping_ratio:
        stiffness, inverse_mass = -bias[1], mobility.along(terms)
        if stiffness < 0 or inverse_mass <= 0:
            raise actuator.error("a damping ratio needs a positive kp and a gear other than 0")
        bias = (*bias[:2], -2 * actuator.damping_ratio * math.sqrt(stiffness / inverse_mass))
    return {"gain": gain, "bias": bias, "force_range": actuator.force_range}


def _dynamics(actuator: ActuatorSpec) -> dict[str, Any]:
    gain = decay = 0.0
    if actuator.enabled and actuator.dynamics == "integrator":
        gain = 1.0
    elif actuator.enabled:
        gain = decay = 1 / max(actuator.time_constant, LEAST_TIME_CONSTANT)
    return {
        "gain": gain,
        "decay": decay,
        "exact": actuator.enabled and actuator.dynamics == "filterexact",
        "early": actuator.acts_early,
        "range": actuator.activation_range,
    }
