"""The options of a `Scene`. `model_fields_set` tells those that were given from the defaults."""

from typing import Annotated, Literal, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from lavender_taichi.core.enums import Cone, Integrator, Solver
from lavender_taichi.core.validation import Settings, Vec3, any_case, before, invalid, listed
from lavender_taichi.model.tables import Physics

RendererName = Literal["auto", "pyrender", "raycast"]

_DEFAULT_SUBSTEPS = 2
MAX_SUBSTEPS = 1_000_000


class SimOptions(Settings):
    """`Scene.step` advances `dt` seconds, in `substeps` equal parts. Gravity is in m/s^2.

    A surrounding fluid has a `density` (kg/m^3), a `viscosity` (Pa s) and a velocity, the `wind`.
    """

    dt: PositiveFloat = Physics.timestep * _DEFAULT_SUBSTEPS
    substeps: Annotated[PositiveInt, Field(le=MAX_SUBSTEPS)] = _DEFAULT_SUBSTEPS
    gravity: Vec3 = Physics.gravity
    density: NonNegativeFloat = Physics.density
    viscosity: NonNegativeFloat = Physics.viscosity
    wind: Vec3 = Physics.wind


class RigidOptions(Settings):
    """The integrator, the contact model, the solver and sleeping."""

    integrator: Annotated[Integrator, any_case(Integrator)] = Physics.integrator
    cone: Annotated[Cone, any_case(Cone)] = Physics.cone
    impratio: PositiveFloat = Physics.impratio
    coulomb_sliding: bool = Physics.coulomb_sliding
    enable_collision: bool = Physics.enable_collision
    enable_self_collision: bool = Physics.enable_self_collision
    enable_joint_limit: bool = Physics.enable_joint_limit
    iterations: PositiveInt = Physics.iterations
    tolerance: NonNegativeFloat = Physics.tolerance
    noslip_iterations: NonNegativeInt = Physics.noslip_iterations
    max_contacts: PositiveInt | None = Physics.max_contacts
    max_delay: NonNegativeFloat = Physics.max_delay
    reserve_friction_loss: bool = Physics.reserve_friction_loss
    solver: Annotated[Solver, any_case(Solver)] = Physics.solver
    look_ahead: bool = Physics.look_ahead
    full_manifolds: bool = Physics.full_manifolds
    enable_sleep: bool = Physics.enable_sleep
    sleep_tolerance: NonNegativeFloat = Physics.sleep_tolerance
    keep_accelerations: bool = Physics.keep_accelerations


_Envs = Annotated[tuple[NonNegativeInt, ...], Field(min_length=1), before(listed)]


class VisOptions(Settings):
    """What the cameras of `add_camera` show: some environments, apart or in one overview.

    `shadow` holds for every camera, and `renderer` for each whose own is "auto".
    """

    rendered_envs_idx: _Envs | None = None  # None is all
    env_separate_rigid: bool = False
    shadow: bool = True
    renderer: Annotated[RendererName, any_case(get_args(RendererName))] = "auto"

    @field_validator("rendered_envs_idx")
    @classmethod
    def _show_each_once(cls, envs: tuple[int, ...] | None) -> tuple[int, ...] | None:
        if envs and len(set(envs)) < len(envs):
            raise invalid(message="an environment is there twice; list each only once")
        return envs
