"""The tables of actuators and activations. A transmission is a run of terms."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from lavender_taichi.compiler.bodies.mobility import Mobility
from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Entity, Tree
from lavender_taichi.compiler.mechanisms.devices import DeviceList
from lavender_taichi.compiler.rows import Term, TermList, table
from lavender_taichi.core.enums import JointType, TransmissionType
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.model.devices import Devices
from lavender_taichi.model.tables import Activations, Actuators, Tendons
from lavender_taichi.spec.devices import MotorSpec, OrientationSpec, PidSpec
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
) -> tuple[Actuators, Activations, Devices]:
    def linked(entity: Entity, actuator: ActuatorSpec) -> Transmission:
        match actuator.transmission:
            case "tendon":
                return _on_tendon(tendons, terms, entity, actuator)
            case "site":
                return _on_site(posture, entity, actuator)
            case "cranksite":
                return _on_crank(tree, posture, entity, actuator)
            case "body" | "none":
                return Transmission(TransmissionType.LINEAR, [], actuator.gear, -1)
        return _on_joint(tree, posture, entity, actuator)

    def inverse_mass(entity: Entity, actuator: ActuatorSpec) -> float:
        """An orientation's is the mean over its axes."""
        gears = [actuator.gear]
        if isinstance(actuator.device, OrientationSpec):
            gears = [vector(np.roll(actuator.gear, k - actuator.device.axis)) for k in range(3)]
        return fmean(mobility.along(linked(entity, replace(actuator, gear=g)).terms) for g in gears)

    rows: dict[int, dict[str, Any]] = {}
    activations: list[dict[str, Any]] = []
    devices = DeviceList(mobility)
    controlled, uncontrolled = itertools.count(), itertools.count(len(tree.resting_ctrl))
    for entity in tree.entities:
        for actuator in entity.spec.actuators:
            row = next(controlled if actuator.resting_control else uncontrolled)
            link = linked(entity, actuator)
            if actuator.transmission == "body":
                devices.add_cup(actuator, row, entity.row(actuator, "body", actuator.target))
            if actuator.enabled:
                devices.add(actuator, row, len(activations), link.terms)
            rows[row] = {
                **vars(actuator),
                "transmission": link.type,
                "target": -1 if link.type == TransmissionType.LINEAR else link.target,
                "reference_site": link.reference_site,
                "gear": link.gear,
                "affine": not (actuator.device and actuator.enabled),
                "activation": len(activations) if actuator.activation_count else -1,
                "max_speed": actuator.max_speed or math.inf,
                **terms.add(link.terms),
                **_force_law(actuator, partial(inverse_mass, entity, actuator)),
            }
            activations += [{"actuator": row, **state} for state in _states(actuator)]
    in_order = [rows[row] for row in range(len(rows))]
    return table(Actuators, in_order), table(Activations, activations), devices.tables()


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
    is_axis = isinstance(actuator.device, OrientationSpec)
    kind = TransmissionType.SITE_AXIS if is_axis else TransmissionType.SITE
    return Transmission(kind, terms, actuator.gear, site, reference)


def _on_crank(tree: Tree, posture: Posture, entity: Entity, actuator: ActuatorSpec) -> Transmission:
    """`kernels/forces/curved_transmissions.py` has the geometry."""
    sites = [
        entity.row(actuator, "site", n or "") for n in (actuator.target, actuator.reference_site)
    ]
    (pin, _), (origin, axes) = map(posture.site_frame, sites)
    axis = axes[:, 2]
    across = pin - origin - axis * (axis @ (pin - origin))
    square = actuator.rod_length**2 - across @ across
    gradient = axis + across / math.sqrt(square) if square > 0 else axis
    of_pin, of_slider = (tree.dofs_moving(tree.sites[site].body) for site in sites)
    dofs = sorted(of_pin ^ of_slider)
    moments = posture.motion(dofs, pin)[:, :3] @ gradient * actuator.gear[0]
    terms = [Term(dof, x if dof in of_pin else -x) for dof, x in zip(dofs, moments, strict=True)]
    return Transmission(TransmissionType.CRANK, terms, actuator.gear, *sites)


def _on_joint(tree: Tree, posture: Posture, entity: Entity, actuator: ActuatorSpec) -> Transmission:
    row = entity.row(actuator, "joint", actuator.target)
    joint, in_parent = tree.joints[row], actuator.transmission == "jointinparent"
    if isinstance(actuator.device, OrientationSpec) and joint.spec.type != JointType.BALL:
        raise actuator.error(f"an orientation needs a ball joint, which {actuator.target!r} is not")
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


def _force_law(actuator: ActuatorSpec, mobility: Callable[[], float]) -> dict[str, Vector]:
    if not actuator.enabled:
        return {"gain": ORIGIN, "bias": ORIGIN, "force_range": UNLIMITED}
    gain, bias = actuator.gain, actuator.bias
    if actuator.per_inertia:
        if (inverse_mass := mobility()) <= 0:
            raise actuator.error("its target moves nothing, so it has no inertia: give it a kp")
        gain, bias = (vector(np.divide(law, inverse_mass)) for law in (gain, bias))
    if actuator.damping_ratio:
        stiffness, inverse_mass = -bias[1], mobility()
        if stiffness < 0 or inverse_mass <= 0:
            raise actuator.error("a damping ratio needs a positive kp and a gear other than 0")
        bias = (*bias[:2], -2 * actuator.damping_ratio * math.sqrt(stiffness / inverse_mass))
    return {"gain": gain, "bias": bias, "force_range": actuator.force_range}


def _states(actuator: ActuatorSpec) -> list[dict[str, Any]]:
    device, plain = actuator.device, _dynamics(actuator)
    if not isinstance(device, PidSpec):
        return [plain] * actuator.activation_count
    special = {}
    if isinstance(device, MotorSpec):
        lag = replace(actuator, dynamics="filterexact", time_constant=device.current_time)
        bounded = plain | {"range": (-device.integral_limit, device.integral_limit)}
        special = {"current": _dynamics(lag), "integral": bounded}
    return [special.get(name, plain) for name, has in device.states.items() if has]


def _dynamics(actuator: ActuatorSpec) -> dict[str, Any]:
    gain = decay = 0.0
    if actuator.enabled and actuator.dynamics == "integrator":
        gain = 1.0
    elif actuator.enabled and actuator.dynamics.startswith("filter"):
        gain = decay = 1 / max(actuator.time_constant, LEAST_TIME_CONSTANT)
    return {
        "gain": gain,
        "decay": decay,
        "exact": actuator.enabled and actuator.dynamics == "filterexact",
        "early": actuator.acts_early,
        "range": actuator.activation_range,
    }
