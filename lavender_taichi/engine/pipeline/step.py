"""A substep: its kernels in order, each with its stages and the condition that needs it.

Those that a scene lacks are never compiled.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lavender_taichi.core.enums import Cone, GeomType, Integrator, TransmissionType
from lavender_taichi.engine.pipeline.kernel import Group, Kernel, Occasion
from lavender_taichi.engine.pipeline.sensors import (
    FORCE_SENSORS,
    SAMPLING,
    keeps_accelerations,
    needs_acceleration,
)
from lavender_taichi.kernels.collision.broadphase import find_candidates
from lavender_taichi.kernels.collision.narrowphase import (
    boxes,
    convex,
    planes,
    round_box,
    rounds,
)
from lavender_taichi.kernels.collision.narrowphase.contacts import sort_contacts
from lavender_taichi.kernels.collision.narrowphase.terrain.rounds import (
    collide_heightfields_with_rounds,
)
from lavender_taichi.kernels.collision.narrowphase.terrain.solids import collide_heightfields
from lavender_taichi.kernels.collision.narrowphase.triangles import shares
from lavender_taichi.kernels.collision.narrowphase.triangles.distance import measure_triangles
from lavender_taichi.kernels.collision.narrowphase.triangles.rounds import (
    collide_triangles_with_rounds,
)
from lavender_taichi.kernels.collision.narrowphase.triangles.solids import (
    collide_triangles,
    collide_triangles_corners,
)
from lavender_taichi.kernels.collision.search import search_clusters
from lavender_taichi.kernels.constraints import pgs, spatial_rows, speed_limits, suction, surfaces
from lavender_taichi.kernels.constraints.cones import ContactModel, FrictionCone
from lavender_taichi.kernels.constraints.contact_cache import inherit_forces
from lavender_taichi.kernels.constraints.contact_rows import build_contact_rows, deal_contacts
from lavender_taichi.kernels.constraints.convergence import flag_unconverged
from lavender_taichi.kernels.constraints.elliptic_cone import EllipticCone
from lavender_taichi.kernels.constraints.impacts import keep_free_motion
from lavender_taichi.kernels.constraints.newton.patches import build_patches, deal_patches
from lavender_taichi.kernels.constraints.newton.solver import solve_by_newton, start_newton
from lavender_taichi.kernels.constraints.pyramidal_cone import PyramidalCone
from lavender_taichi.kernels.constraints.scalar_rows import build_scalar_rows
from lavender_taichi.kernels.data.plan import Family, RowKind
from lavender_taichi.kernels.data.progress import hold_absent_bodies
from lavender_taichi.kernels.data.stage import Stage
from lavender_taichi.kernels.dynamics import factorization
from lavender_taichi.kernels.dynamics.bias_forces import sum_bias_forces
from lavender_taichi.kernels.dynamics.kinematics import place_bodies
from lavender_taichi.kernels.dynamics.mass_matrix import build_mass_matrix
from lavender_taichi.kernels.forces import (
    controllers,
    curved_transmissions,
    delay,
    drag,
    fluid,
    motors,
    muscles,
)
from lavender_taichi.kernels.forces.actuation import sum_control_forces
from lavender_taichi.kernels.forces.passive_forces import sum_passive_forces
from lavender_taichi.kernels.forces.polynomials import add_polynomial_forces
from lavender_taichi.kernels.forces.tendon_armature import add_tendon_inertia
from lavender_taichi.kernels.forces.transmission import measure_linear_transmissions
from lavender_taichi.kernels.forces.wrapping import wrap_tendons
from lavender_taichi.kernels.integration import euler, sleep
from lavender_taichi.kernels.integration.runge_kutta import advance_stage
from lavender_taichi.kernels.queries import diagnostics

_CONES: dict[Cone, type[FrictionCone]] = {
    Cone.ELLIPTIC: EllipticCone,
    Cone.PYRAMIDAL: PyramidalCone,
}
CONTACT_MODELS = {
    f"{cone.value}_{axes}": ContactModel(_CONES[cone], axes) for cone in _CONES for axes in (3, 6)
}


def _delayed(o: Occasion) -> bool:
    return o.first_stage and bool(o.plan.settings.longest_delay[0])


def _in_fluid(o: Occasion) -> bool:
    return len(o.model.fluid_shape) > 0


def _dragged(o: Occasion) -> bool:
    return _in_fluid(o) and o.model.physics.integrator not in (Integrator.EULER, Integrator.RK4)


def _skewed(o: Occasion) -> bool:
    return bool(o.plan.chain.skewed.any())


def _staged(o: Occasion) -> bool:
    return o.model.physics.integrator == Integrator.RK4


def _symmetric(o: Occasion) -> bool:
    return not _staged(o) and not _skewed(o)


def _in_plain_mass(o: Occasion) -> bool:
    return bool(o.plan.settings.in_plain_mass[0])


def _touching(o: Occasion) -> bool:
    return len(o.plan.pair_run) > 0


def _constrained(o: Occasion) -> bool:
    return _touching(o) or len(o.plan.row) > 0


def _newton(o: Occasion) -> bool:
    return _constrained(o) and bool(o.plan.settings.newton[0])


def _whitened(o: Occasion) -> bool:
    return not _newton(o)


def _sleepy(o: Occasion) -> bool:
    return o.model.physics.enable_sleep


def _bouncy(o: Occasion) -> bool:
    return bool(o.plan.settings.bouncy[0])


def _ahead(o: Occasion) -> bool:
    return _bouncy(o) or bool(o.plan.settings.look_ahead[0])


def _sticky(o: Occasion) -> bool:
    return bool(o.plan.pair_kind.adhesion.any())


def _tendon_limits(o: Occasion) -> bool:
    return bool((abs(o.model.tendon.actuation_range) < math.inf).any())


def _transmits(*kinds: TransmissionType) -> Callable[[Occasion], bool]:
    return lambda o: not set(kinds).isdisjoint(o.model.actuator.transmission.tolist())


def _idle_states(o: Occasion) -> bool:
    owners = o.model.activation.actuator
    plain = owners[o.model.actuator.affine[owners] > 0].tolist()
    return len(plain) > len(set(plain))


def _winding(o: Occasion) -> bool:
    return bool((o.model.actuator.activation[o.model.orientation.actuator] >= 0).any())


def _narrowphase(name: str, stage: Stage, family: Family) -> Kernel:
    return Kernel(name, [stage], lambda o: family in o.plan.families_without_triangles)


def _on_triangles(o: Occasion, rounds: bool) -> bool:
    return bool(((o.plan.shapes_on_triangles <= GeomType.CAPSULE) == rounds).any())


def _manifolds(name: str, stage: Callable[..., None], family: Family) -> list[Group]:
    def variant(name: str, full: bool) -> Group:
        kernel = _narrowphase(name, partial(stage, full=full), family)
        return Group([kernel], lambda o: o.model.physics.full_manifolds == full)

    return [variant(name, True), variant(f"{name}_face", False)]


def _rows(name: str, stage: Stage, kind: RowKind) -> Kernel:
    return Kernel(name, [stage], lambda o: o.plan.row_kind.count[kind] > 0)


def _for_each_cone(kernels: Callable[[str, ContactModel], list[Kernel | Group]]) -> list[Group]:
    """Kernels that are compiled for the shape of the friction cone and the rows of a contact."""

    def variant(name: str, model: ContactModel) -> Group:
        return Group(
            kernels(name, model),
            lambda o: (
                _touching(o)
                and f"{o.model.physics.cone.value}_{o.plan.settings.contact_axes[0]}" == name
            ),
        )

    return [variant(*each) for each in CONTACT_MODELS.items()]


def _with_or_without_contacts(
    kernels: Callable[[str, ContactModel | None], list[Kernel | Group]],
) -> list[Kernel | Group]:
    contactless = Group(kernels("contactless", None), lambda o: not _touching(o))
    return [*_for_each_cone(kernels), contactless]


def _contact_rows(name: str, model: ContactModel) -> list[Kernel | Group]:
    def stages(model: ContactModel) -> list[Stage]:
        return [
            partial(f, model=model) for f in (inherit_forces, deal_contacts, build_contact_rows)
        ]

    return [
        Kernel(f"{name}_rows", stages(model), lambda o: not _bouncy(o)),
        Kernel(f"bouncy_{name}_rows", stages(replace(model, bouncy=True)), _bouncy),
    ]


def _patches(name: str, model: ContactModel) -> list[Kernel | Group]:
    stages = (inherit_forces, deal_patches, build_patches)
    return [Kernel(f"{name}_patches", [partial(stage, model=model) for stage in stages])]


def _launches(o: Occasion, iterations: int) -> int:
    return -(-iterations // int(o.plan.settings.iterations_per_launch[0]))


_CONVERGENCE = Kernel("convergence", [flag_unconverged])


def _newton_solver(name: str, model: ContactModel | None) -> list[Kernel | Group]:
    solve = partial(solve_by_newton, model=model)
    newton = Kernel(f"{name}_newton", [solve], lambda o: _launches(o, o.model.physics.iterations))
    return [newton, _CONVERGENCE]


def _pgs_solver(name: str, model: ContactModel | None) -> list[Kernel | Group]:
    solve, harden = (
        partial(pgs.solve_constraints, model=model),
        partial(pgs.remove_slip, model=model),
    )
    return [
        Kernel(f"{name}_solver", [solve], lambda o: _launches(o, o.model.physics.iterations)),
        _CONVERGENCE,
        Kernel(
            f"{name}_noslip", [harden], lambda o: _launches(o, o.model.physics.noslip_iterations)
        ),
    ]


KINEMATICS = Kernel("kinematics", [place_bodies])
DYNAMICS: list[Kernel | Group] = [
    Kernel("dynamics", [build_mass_matrix, sum_bias_forces, measure_linear_transmissions]),
    Kernel(
        "spatial_tendons",
        [curved_transmissions.measure_spatial_tendons],
        lambda o: len(o.model.segment) > 0,
    ),
    Kernel("wrapped_tendons", [wrap_tendons], lambda o: len(o.model.wrap) > 0),
    Kernel("tendon_armature", [add_tendon_inertia], lambda o: len(o.model.tendon_mass) > 0),
    Kernel(
        "curved_actuators",
        [curved_transmissions.measure_curved_actuators],
        _transmits(
            TransmissionType.PATH,
            TransmissionType.BALL,
            TransmissionType.IN_PARENT,
            TransmissionType.SITE,
        ),
    ),
    Kernel("cranks", [curved_transmissions.measure_cranks], _transmits(TransmissionType.CRANK)),
    Kernel(
        "site_axes",
        [curved_transmissions.measure_site_axes],
        _transmits(TransmissionType.SITE_AXIS),
    ),
]
_FORCES: list[Kernel | Group] = [
    Kernel("idle_states", [controllers.still_activations], _idle_states),
    Kernel("muscles", [muscles.contract_muscles], lambda o: len(o.model.muscle) > 0),
    Kernel("pids", [controllers.run_pids], lambda o: len(o.model.pid) > 0),
    Kernel("motors", [motors.run_motors], lambda o: len(o.model.motor) > 0),
    Kernel("orientations", [controllers.hold_orientations], lambda o: len(o.model.orientation) > 0),
    Kernel("forces", [sum_passive_forces, sum_control_forces], lambda o: not _tendon_limits(o)),
    Kernel(
        "limited_forces",
        [sum_passive_forces, partial(sum_control_forces, tendon_limits=True)],
        _tendon_limits,
    ),
    Kernel("polynomial_forces", [add_polynomial_forces], lambda o: o.model.has_polynomials),
    Kernel("fluid", [fluid.sum_fluid_forces], _in_fluid),
    Kernel("coriolis_drag", [drag.clear_skew_mass, drag.add_coriolis_drag], _skewed),
    Kernel("fluid_drag", [fluid.add_fluid_drag], _dragged),
]
BROADPHASE: list[Kernel | Group] = [
    Kernel("broadphase", [find_candidates], lambda o: not _ahead(o)),
    Kernel("swept_broadphase", [partial(find_candidates, ahead=True)], _ahead),
    Group(
        [
            Kernel("search", [search_clusters], lambda o: not _ahead(o)),
            Kernel("swept_search", [partial(search_clusters, ahead=True)], _ahead),
        ],
        lambda o: len(o.plan.cluster) > 0,
    ),
]
_SOLIDS_ON_TRIANGLES: list[Kernel | Group] = [
    Kernel("triangles", [collide_triangles], lambda o: not o.plan.loop_budget),
    Kernel("open_shares", [shares.open_shares], lambda o: bool(o.plan.loop_budget)),
    Kernel(
        "triangle_share",
        [partial(collide_triangles, shared=True)],
        lambda o: shares.LAUNCHES * bool(o.plan.loop_budget),
    ),
    Kernel("triangle_corners", [collide_triangles_corners]),
]
_SOLIDS: list[Kernel | Group] = [
    _narrowphase("box_box", boxes.collide_boxes, Family.BOX_BOX),
    *_manifolds("convex", partial(convex.collide_convex, family=Family.CONVEX), Family.CONVEX),
    *_manifolds("curved", partial(convex.collide_convex, family=Family.CURVED), Family.CURVED),
    Group(_SOLIDS_ON_TRIANGLES, partial(_on_triangles, rounds=False)),
    Kernel("triangles_round", [collide_triangles_with_rounds], partial(_on_triangles, rounds=True)),
    Kernel("contact_order", [sort_contacts], lambda o: len(o.model.scenery.corner) > 0),
]
_NARROWPHASE: list[Kernel | Group] = [
    _narrowphase("plane_primitive", planes.collide_planes_with_primitives, Family.PLANE_PRIMITIVE),
    _narrowphase("plane_curved", planes.collide_planes_with_curved_shapes, Family.PLANE_CURVED),
    *_manifolds("plane_mesh", planes.collide_planes_with_meshes, Family.PLANE_MESH),
    _narrowphase("round_round", rounds.collide_rounds, Family.ROUND_ROUND),
    _narrowphase("round_box", round_box.collide_rounds_with_boxes, Family.ROUND_BOX),
    *_SOLIDS,
    _narrowphase("heightfield", collide_heightfields, Family.HEIGHTFIELD),
    _narrowphase(
        "heightfield_round",
        collide_heightfields_with_rounds,
        Family.HEIGHTFIELD_ROUND,
    ),
]
# A patch need not hold a pair's nearest points, which are all that a collision query wants.
_DISTANCES = [
    *(
        _narrowphase(f"{f.name.lower()}_distance", partial(convex.measure_convex, family=f), f)
        for f in (Family.BOX_BOX, Family.CONVEX, Family.CURVED)
    ),
    Kernel("triangle_distance", [measure_triangles], lambda o: len(o.plan.shapes_on_triangles) > 0),
]
MEASURING = Group(
    [*BROADPHASE, *_DISTANCES, *(k for k in _NARROWPHASE if k not in _SOLIDS)], _touching
)
_HOLD_SLEEPERS = Kernel("hold_sleepers", [sleep.hold_sleepers], _sleepy)
_CONSTRAINTS: list[Kernel | Group] = [
    Kernel("scalar_rows", [build_scalar_rows]),
    _rows("ball_limit_rows", spatial_rows.build_ball_limit_rows, RowKind.BALL_LIMIT),
    _rows("attachment_rows", spatial_rows.build_attachment_rows, RowKind.ATTACHMENT),
    _rows("speed_limit_rows", speed_limits.build_speed_limit_rows, RowKind.SPEED_LIMIT),
    _rows("weld_rows", spatial_rows.build_weld_rows, RowKind.WELD),
    Group([Kernel("whiten_rows", [pgs.whiten_rows]), *_for_each_cone(_contact_rows)], _whitened),
    Group(
        [Kernel("newton_start", [start_newton]), _HOLD_SLEEPERS, *_for_each_cone(_patches)], _newton
    ),
    Kernel("row_trace", [diagnostics.count_scalar_rows], lambda o: o.traced),
    Kernel("contact_trace", [diagnostics.count_contacts], lambda o: o.traced and _touching(o)),
    Group(_with_or_without_contacts(_pgs_solver), _whitened),
    Group(_with_or_without_contacts(_newton_solver), _newton),
]
_UNWHITENING: list[Kernel | Group] = [
    Kernel("total_force", [factorization.recover_force], _in_plain_mass),
    Kernel(
        "acceleration",
        [factorization.solve_acceleration],
        lambda o: not _in_plain_mass(o) or needs_acceleration(o) or keeps_accelerations(o),
    ),
    _HOLD_SLEEPERS,
]
INTEGRATION: list[Kernel | Group] = [
    Kernel(
        "implicit_damping",
        [factorization.solve_in_effective_mass],
        lambda o: _symmetric(o) and _in_plain_mass(o),
    ),
    Kernel(
        "integration",
        [
            euler.anticipate_gyroscopic_torques,
            hold_absent_bodies,
            euler.integrate,
        ],
        _symmetric,
    ),
    Kernel(
        "implicit_integration",
        [factorization.solve_unsymmetric, hold_absent_bodies, euler.integrate],
        _skewed,
    ),
    Kernel(
        "runge_kutta",
        [hold_absent_bodies, advance_stage],
        _staged,
    ),
]

STEP: list[Kernel | Group] = [
    Kernel("control_delay", [delay.delay_controls], _delayed),
    Kernel("control_blend", [delay.interpolate_controls], lambda o: len(o.plan.blend) > 0),
    KINEMATICS,
    *DYNAMICS,
    SAMPLING,
    *_FORCES,
    Group(BROADPHASE, _touching),
    Kernel("cull_sleepers", [sleep.cull_sleepers], _sleepy),
    Group(_NARROWPHASE, _touching),
    Kernel("wake_on_contact", [sleep.wake_on_contact], _sleepy),
    Group(
        [
            Kernel("suction", [suction.apply_suction]),
            Kernel(  # where contacts look ahead, those in a gap are among them
                "drop_gaps",
                [suction.drop_gaps],
                lambda o: o.plan.pair_kind.pull_reach.any() and not _ahead(o),
            ),
        ],
        lambda o: _touching(o) and len(o.model.cup) > 0,
    ),
    Kernel(
        "surface_motion",
        [surfaces.measure_surface_motion],
        lambda o: _touching(o) and len(o.model.belt) > 0,
    ),
    Kernel("adhesion", [surfaces.pull_together], _sticky),
    Kernel("mass_factor", [factorization.whiten_smooth_force], _whitened),
    Kernel("free_motion", [keep_free_motion], _bouncy),
    Group(_CONSTRAINTS, _constrained),
    Kernel("net_contact_forces", [surfaces.report_net_forces], _sticky),
    Group(_UNWHITENING, _whitened),
    FORCE_SENSORS,
    *INTEGRATION,
    Kernel("watch_speeds", [speed_limits.watch_speeds], lambda o: len(o.plan.rated_dof) > 0),
    Kernel("unwind_orientations", [controllers.unwind_orientations], _winding),
    Kernel("fall_asleep", [sleep.fall_asleep], _sleepy),
]
