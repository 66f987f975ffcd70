"""The kernels, each a short list of stages, and which of them a model's substep runs.

A kernel depends on no model, only on features. Those that a scene lacks are never compiled.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from lavender_taichi.core.enums import Cone, Integrator, TransmissionType
from lavender_taichi.engine.pipeline import rays as ray_schedule
from lavender_taichi.engine.pipeline import sensors as sensor_schedule
from lavender_taichi.engine.plan.pairs import contact_axes, is_bouncy
from lavender_taichi.kernels.collision.broadphase import find_candidates
from lavender_taichi.kernels.collision.narrowphase import (
    boxes,
    convex,
    heightfield,
    planes,
    round_box,
    rounds,
)
from lavender_taichi.kernels.constraints import pgs, spatial_rows
from lavender_taichi.kernels.constraints.cones import ContactModel
from lavender_taichi.kernels.constraints.contact_blocks import deal_contacts
from lavender_taichi.kernels.constraints.contact_cache import inherit_forces
from lavender_taichi.kernels.constraints.contact_rows import build_contact_rows
from lavender_taichi.kernels.constraints.elliptic_cone import EllipticCone
from lavender_taichi.kernels.constraints.impacts import keep_free_motion
from lavender_taichi.kernels.constraints.inverse_weights import reweigh
from lavender_taichi.kernels.constraints.pyramidal_cone import PyramidalCone
from lavender_taichi.kernels.constraints.scalar_rows import build_scalar_rows
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family, Plan, RowKind
from lavender_taichi.kernels.data.progress import hold_absent_bodies
from lavender_taichi.kernels.data.stage import Stage
from lavender_taichi.kernels.dynamics import factorization
from lavender_taichi.kernels.dynamics.bias_forces import sum_bias_forces
from lavender_taichi.kernels.dynamics.kinematics import place_bodies
from lavender_taichi.kernels.dynamics.mass_matrix import build_mass_matrix
from lavender_taichi.kernels.forces import curved_transmissions, drag, fluid
from lavender_taichi.kernels.forces.actuation import delay_controls, sum_control_forces
from lavender_taichi.kernels.forces.passive_forces import sum_passive_forces
from lavender_taichi.kernels.forces.transmission import measure_linear_transmissions
from lavender_taichi.kernels.integration import euler as integration
from lavender_taichi.kernels.integration import tape
from lavender_taichi.kernels.integration.runge_kutta import advance_stage
from lavender_taichi.kernels.queries import diagnostics, link_measures
from lavender_taichi.kernels.queries.inverse_kinematics import solve_inverse_kinematics
from lavender_taichi.model.tables import Model

_CONTACT_MODELS = {
    f"{cone.value}_{axes}": ContactModel(cone_type, axes)
    for cone, cone_type in ((Cone.ELLIPTIC, EllipticCone), (Cone.PYRAMIDAL, PyramidalCone))
    for axes in (3, 6)
}

KERNELS: dict[str, list[Stage]] = {
    "control_delay": [delay_controls],
    "kinematics": [place_bodies],
    "dynamics": [build_mass_matrix, sum_bias_forces, measure_linear_transmissions],
    "spatial_tendons": [curved_transmissions.measure_spatial_tendons],
    "curved_actuators": [curved_transmissions.measure_curved_actuators],
    "forces": [sum_passive_forces, sum_control_forces],
    "fluid": [fluid.sum_fluid_forces],
    "coriolis_drag": [drag.clear_skew_mass, drag.add_coriolis_drag],
    "fluid_drag": [fluid.add_fluid_drag],
    "effective_mass_factor": [factorization.whiten_in_effective_mass],
    "plain_mass_factor": [factorization.whiten_in_plain_mass],
    "broadphase": [find_candidates],
    "bouncy_broadphase": [keep_free_motion, partial(find_candidates, bouncy=True)],
    "plane_primitive": [planes.collide_planes_with_primitives],
    "plane_curved": [planes.collide_planes_with_curved_shapes],
    "plane_mesh": [planes.collide_planes_with_meshes],
    "round_round": [rounds.collide_rounds],
    "round_box": [round_box.collide_rounds_with_boxes],
    "box_box": [boxes.collide_boxes],
    "convex": [partial(convex.collide_convex, family=Family.CONVEX)],
    "curved": [partial(convex.collide_convex, family=Family.CURVED)],
    "heightfield": [heightfield.collide_heightfields],
    "scalar_rows": [build_scalar_rows],
    "ball_limit_rows": [spatial_rows.build_ball_limit_rows],
    "attachment_rows": [spatial_rows.build_attachment_rows],
    **{
        f"{'bouncy_' * bouncy}{name}_rows": [
            partial(stage, model=replace(model, bouncy=bouncy))
            for stage in (inherit_forces, deal_contacts, build_contact_rows)
        ]
        for name, model in _CONTACT_MODELS.items()
        for bouncy in (False, True)
    },
    **{
        f"{name}_{job}": [partial(stage, model=model)]
        for name, model in (_CONTACT_MODELS | {"contactless": None}).items()
        for job, stage in (("solver", pgs.solve_constraints), ("noslip", pgs.remove_slip))
    },
    "implicit_damping": [factorization.switch_to_effective_mass],
    "integration": [
        factorization.solve_acceleration,
        integration.anticipate_gyroscopic_torques,
        hold_absent_bodies,
        integration.integrate,
    ],
    "implicit_integration": [
        factorization.solve_unsymmetric,
        hold_absent_bodies,
        integration.integrate,
    ],
    "runge_kutta": [factorization.solve_acceleration, hold_absent_bodies, advance_stage],
    "inverse_kinematics": [solve_inverse_kinematics],
    "link_velocities": [link_measures.measure_velocities],
    "link_jacobian": [link_measures.measure_jacobian],
    "link_contact_forces": [link_measures.sum_contact_forces],
    "play_controls": [tape.play_controls],
    "record_state": [tape.record_state],
    "inverse_weights": [reweigh],
    "energy": [diagnostics.measure_energy, diagnostics.measure_momentum],
    "row_trace": [diagnostics.count_scalar_rows],
    "contact_trace": [diagnostics.count_contacts],
    **ray_schedule.KERNELS,
    **ray_schedule.PICTURE_KERNELS,
    **sensor_schedule.KERNELS,
}

# The kernels that bring a field up to date with the state.
OUTPUTS: dict[Field[Any], tuple[str, ...]] = {
    **dict.fromkeys([Data.body_pos, Data.body_quat], ("kinematics",)),
    **dict.fromkeys([Data.mass_matrix, Data.bias_force], ("kinematics", "dynamics")),
    **dict.fromkeys(
        [Data.link_velocity, Data.link_spin], ("kinematics", "dynamics", "link_velocities")
    ),
    Data.link_jacobian: ("kinematics", "link_jacobian"),
    Data.link_contact_force: ("link_contact_forces",),
}


def scratch_outputs(model: Model) -> dict[Field[Any], tuple[str, ...]]:
    """As `OUTPUTS`, for kernels that pass scratch on, and so must all run together."""
    energy = ("kinematics", "dynamics", *["spatial_tendons"] * bool(len(model.segment)), "energy")
    return {
        **dict.fromkeys([Data.energy, Data.momentum, Data.centre_of_mass], energy),
        **sensor_schedule.outputs(model),
    }


def substep_kernels(
    model: Model, plan: Plan, last: bool = True, traced: bool = False
) -> tuple[str, ...]:
    """`last` is the substep after which a user may read."""
    delayed = ["control_delay"] * bool(plan.settings.longest_delay[0])
    physics = delayed + _physics_kernels(model, plan, traced)
    return tuple(sensor_schedule.with_sensors(physics, model, last))


def _physics_kernels(model: Model, plan: Plan, traced: bool) -> list[str]:
    integrator, in_fluid = model.physics.integrator, len(model.fluid_shape) > 0
    in_effective_mass = integrator in (Integrator.DISCRETE, Integrator.RK4)
    skewed = plan.chain.skewed.any()
    wanted = {
        "kinematics": True,
        "dynamics": True,
        "spatial_tendons": len(model.segment),
        "curved_actuators": (model.actuator.transmission != TransmissionType.LINEAR).any(),
        "forces": True,
        "fluid": in_fluid,
        "coriolis_drag": skewed,
        "fluid_drag": in_fluid and integrator not in (Integrator.EULER, Integrator.RK4),
        "effective_mass_factor" if in_effective_mass else "plain_mass_factor": True,
    }
    forces = [name for name, needed in wanted.items() if needed]
    forces += _constraint_kernels(model, plan, traced)
    if integrator == Integrator.RK4:
        return [*forces, "runge_kutta"] * 4
    if skewed:
        return [*forces, "implicit_integration"]
    return [*forces, *["implicit_damping"] * (not in_effective_mass), "integration"]


def _constraint_kernels(model: Model, plan: Plan, traced: bool) -> list[str]:
    if not len(plan.pair) and not len(plan.row):
        return []
    physics, touching = model.physics, len(plan.pair) > 0
    contacts = f"{physics.cone.value}_{contact_axes(plan.pair)}" if touching else "contactless"
    per_launch = int(plan.settings.iterations_per_launch[0])
    bouncy = "bouncy_" * is_bouncy(plan.pair)
    launches = {
        f"{bouncy}broadphase": touching,
        **{family.name.lower(): plan.family.count[family] > 0 for family in Family},
        "scalar_rows": 1,
        "ball_limit_rows": plan.row_kind.count[RowKind.BALL_LIMIT] > 0,
        "attachment_rows": plan.row_kind.count[RowKind.ATTACHMENT] > 0,
        f"{bouncy}{contacts}_rows": touching,
        "row_trace": traced,
        "contact_trace": traced and touching,
        f"{contacts}_solver": -(-physics.iterations // per_launch),
        f"{contacts}_noslip": -(-physics.noslip_iterations // per_launch),
    }
    return [name for name, count in launches.items() for _ in range(int(count))]
