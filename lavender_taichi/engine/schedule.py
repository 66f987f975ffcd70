"""The kernels, each a short list of stages, and which of them a model's substep runs.

A kernel depends on no model, only on features. Those that a scene lacks are never compiled.
"""

from collections.abc import Callable
from functools import partial

from lavender_taichi.enums import Cone, Integrator
from lavender_taichi.kernels import factorization
from lavender_taichi.kernels.actuation import sum_control_forces
from lavender_taichi.kernels.bias_forces import sum_bias_forces
from lavender_taichi.kernels.broadphase import find_candidates
from lavender_taichi.kernels.cones import EllipticCone, PyramidalCone
from lavender_taichi.kernels.contact_rows import build_contact_rows, look_up_contacts
from lavender_taichi.kernels.fields import Data
from lavender_taichi.kernels.integration import integrate
from lavender_taichi.kernels.inverse_kinematics import solve_inverse_kinematics
from lavender_taichi.kernels.kinematics import place_bodies
from lavender_taichi.kernels.mass_matrix import build_mass_matrix
from lavender_taichi.kernels.narrowphase import boxes, convex, planes, round_box, rounds
from lavender_taichi.kernels.passive_forces import sum_passive_forces
from lavender_taichi.kernels.pgs import solve_constraints
from lavender_taichi.kernels.plan import Family, Plan
from lavender_taichi.kernels.scalar_rows import build_scalar_rows
from lavender_taichi.kernels.tables import ModelView
from lavender_taichi.model import Physics

Stage = Callable[[ModelView, Data], None]

KERNELS: dict[str, list[Stage]] = {
    "kinematics": [place_bodies],
    "dynamics": [build_mass_matrix, sum_bias_forces],
    "forces": [sum_passive_forces, sum_control_forces],
    "effective_mass_factor": [factorization.whiten_in_effective_mass],
    "plain_mass_factor": [factorization.whiten_in_plain_mass],
    "broadphase": [find_candidates],
    "plane_primitive": [planes.collide_planes_with_primitives],
    "plane_mesh": [planes.collide_planes_with_meshes],
    "round_round": [rounds.collide_rounds],
    "round_box": [round_box.collide_rounds_with_boxes],
    "box_box": [boxes.collide_boxes],
    "convex": [convex.collide_convex],
    "scalar_rows": [build_scalar_rows],
    "elliptic_rows": [look_up_contacts, partial(build_contact_rows, cone_type=EllipticCone)],
    "pyramidal_rows": [look_up_contacts, partial(build_contact_rows, cone_type=PyramidalCone)],
    "elliptic_solver": [partial(solve_constraints, cone_type=EllipticCone)],
    "pyramidal_solver": [partial(solve_constraints, cone_type=PyramidalCone)],
    "contactless_solver": [partial(solve_constraints, cone_type=None)],
    "implicit_damping": [factorization.switch_to_effective_mass],
    "integration": [integrate],
    "inverse_kinematics": [solve_inverse_kinematics],
}


def substep_kernels(physics: Physics, plan: Plan) -> list[str]:
    discrete = physics.integrator == Integrator.DISCRETE
    cone = "elliptic" if physics.cone == Cone.ELLIPTIC else "pyramidal"
    launches = -(-physics.iterations // int(plan.settings.iterations_per_launch[0]))
    kernels = ["kinematics", "dynamics", "forces"]
    kernels.append("effective_mass_factor" if discrete else "plain_mass_factor")
    if len(plan.pair):
        kernels.append("broadphase")
        kernels += [family.name.lower() for family in Family if plan.family.count[family]]
        kernels += ["scalar_rows", f"{cone}_rows", *[f"{cone}_solver"] * launches]
    elif len(plan.row):
        kernels += ["scalar_rows", *["contactless_solver"] * launches]
    if not discrete:
        kernels.append("implicit_damping")
    return [*kernels, "integration"]
