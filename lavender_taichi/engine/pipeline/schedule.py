"""All kernels by name, and those that a substep or a read launches."""

from dataclasses import replace
from typing import Any

from lavender_taichi.core.enums import Integrator
from lavender_taichi.engine.pipeline.derivatives import derived_kernel
from lavender_taichi.engine.pipeline.kernel import Group, Kernel, Occasion, by_name, launches
from lavender_taichi.engine.pipeline.rays import PICTURES
from lavender_taichi.engine.pipeline.sensors import ENERGY, SAMPLING, needs_dynamics, served
from lavender_taichi.engine.pipeline.step import DYNAMICS, KINEMATICS, MEASURING, STEP
from lavender_taichi.kernels.constraints.inverse_weights import reweigh
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Plan
from lavender_taichi.kernels.forces import muscles
from lavender_taichi.kernels.integration import tape
from lavender_taichi.kernels.queries import clearance, link_measures
from lavender_taichi.kernels.queries.inverse_kinematics import solve_inverse_kinematics
from lavender_taichi.kernels.sensors.signals import Audience
from lavender_taichi.model.tables import Model

_ON_REQUEST = [
    Kernel("inverse_kinematics", [solve_inverse_kinematics]),
    Kernel("link_velocities", [link_measures.measure_velocities]),
    Kernel("link_jacobian", [link_measures.measure_jacobian]),
    Kernel("link_contact_forces", [link_measures.sum_contact_forces]),
    Kernel("play_controls", [tape.play_controls]),
    Kernel("record_state", [tape.record_state]),
    Kernel("inverse_weights", [reweigh]),
    Kernel("stretch_muscles", [muscles.stretch_muscles]),
    Kernel("slow_down", [muscles.slow_down]),
]
_CARRYING = Kernel("carry_held_bodies", [clearance.carry_held_bodies])
_NEAREST = Kernel("nearest_pairs", [clearance.keep_nearest_pairs])


class _Kernels(dict[str, Kernel]):
    def __missing__(self, name: str) -> Kernel:
        """Those of derivatives are made when they are asked for."""
        return derived_kernel(name, self)


KERNELS = _Kernels(by_name([*STEP, _CARRYING, MEASURING, _NEAREST, *_ON_REQUEST, *PICTURES]))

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


def scratch_outputs(model: Model, plan: Plan) -> dict[Field[Any], tuple[str, ...]]:
    """As `OUTPUTS`, for kernels that pass scratch on, and so must all run together."""
    energy = launches([KINEMATICS, *DYNAMICS, *ENERGY], Occasion(model, plan))
    found: dict[Field[Any], tuple[str, ...]] = dict.fromkeys(
        [Data.energy, Data.momentum, Data.centre_of_mass], energy
    )
    if len(model.tendon_mass):
        dynamics = launches([KINEMATICS, *DYNAMICS], Occasion(model, plan))
        found |= dict.fromkeys([Data.mass_matrix, Data.bias_force], dynamics)
    readings = {Data.file_reading: Audience.FILES, Data.instrument_reading: Audience.INSTRUMENTS}
    for field, audience in readings.items():
        if served(read := Occasion(model, plan, audience=audience)).any():
            found[field] = launches([KINEMATICS, Group(DYNAMICS, needs_dynamics), SAMPLING], read)
    return found


def query_kernels(model: Model, plan: Plan, holding: bool) -> tuple[str, ...]:
    return launches(
        [KINEMATICS, *[_CARRYING] * holding, MEASURING, _NEAREST], Occasion(model, plan)
    )


def substep_kernels(
    model: Model, plan: Plan, last: bool = True, traced: bool = False
) -> tuple[str, ...]:
    """`last` is the substep after which a user may read."""
    first = Occasion(model, plan, last, traced)
    later_stages = 3 * (model.physics.integrator == Integrator.RK4)
    return launches(STEP, first) + launches(STEP, replace(first, first_stage=False)) * later_stages
