"""The Jacobian of one step: a pass forwards, and then a pass back for each of its rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import Integrator, JointType
from lavender_taichi.engine.derivatives.workshop import Workshop, require_derivatives
from lavender_taichi.engine.pipeline.derivatives import Passes, differentiable, with_readings
from lavender_taichi.engine.pipeline.kernel import Occasion
from lavender_taichi.engine.pipeline.layout import LASTING, OF_AXES, TAPE
from lavender_taichi.engine.pipeline.schedule import substep_kernels
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.engine.state.tape import Track, listed_runs
from lavender_taichi.kernels.data.field import Role
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.derivatives.fields import Extra
from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.kernels.sensors.signals import Audience
from lavender_taichi.model.tables import Model

_STATE: list[Track] = [(Extra.nudge, None), (Data.qvel, None), (Data.act, None)]
_CHANGING = [
    f for f in LASTING if f.kind is Kind.REAL and f.role is not Role.PARAMETER and f not in OF_AXES
]


def linearize(
    simulation: Simulation, substeps: int, inputs: Sequence[Track], sensors: bool = False
) -> NDArray[Any]:
    """For each environment, the next state and any readings by the state and then the `inputs`.

    It is NaN where the step diverges.
    """
    shop, model = Workshop.of(simulation), simulation.model
    kind = substeps, sensors, any(getattr(field, "reweighs", False) for field, _ in inputs)
    if kind not in shop.linearizations:
        shop.linearizations[kind] = _passes(simulation, *kind)
    passes = shop.linearizations[kind]
    start, rows = shop.copy_of(simulation), shop.states + shop.readings * sensors
    # After a single Euler step, the rows of the positions follow from those of the velocities.
    skipped = len(model.dof) * (substeps == 1 and model.physics.integrator != Integrator.RK4)
    each_row = "seed_next_row", *passes.backwards, "record_state"

    def work() -> NDArray[Any]:
        shop.load(start)
        wanted = np.concatenate([shop.adjoint_slots(*track) for track in (*_STATE, *inputs)])
        origin = shop.layout.run_of(Data.zero).start
        header = np.r_[listed_runs(_stale(shop, wanted) - origin), listed_runs(wanted - origin)]
        records = range(len(header), len(header) + (rows - skipped) * len(wanted))
        shop.batch.resize_tape(records.stop)
        shop.batch.write(TAPE, range(len(header)), None, header)
        shop.write(Data.tape_head, [len(header)])
        shop.write(Extra.seeded_row, [skipped])
        shop.write(Data.must_reweigh, [1])
        shop.batch.run(("clear_adjoints", *passes.forwards, *each_row * (rows - skipped)))
        found = shop.batch.read(TAPE, records, None)
        return found.reshape(shop.n_envs, rows - skipped, len(wanted))

    jacobian = shop.carry_out(work)
    if skipped:
        positions = _position_rows(model, jacobian[:, :skipped], shop.read(Data.qvel))
        jacobian = np.concatenate([positions, jacobian], axis=1)
    jacobian[shop.diverged()] = np.nan
    return jacobian


def _passes(simulation: Simulation, substeps: int, sensors: bool, reweighs: bool) -> Passes:
    o = Occasion(simulation.model, simulation.plan, audience=Audience.FILES)
    substep = substep_kernels(o.model, o.plan)
    plain = differentiable(substep, o, sensed=False)
    first = with_readings(differentiable(substep, o, sensed=True), o) if sensors else plain
    require_derivatives(simulation, first)
    kernels = ["nudge_start", *first, *plain * (substeps - 1), "measure_outcome"]
    return Passes.through(["inverse_weights"] * reweighs + kernels)


def _stale(shop: Workshop, wanted: Ints) -> Ints:
    """The adjoints that one row leaves behind, and the next would take in."""
    contacts = int(shop.read(Data.contact_count).max())
    runs = [shop.layout.lasting_slots(field, contacts) for field in _CHANGING]
    return np.union1d(
        np.concatenate([np.arange(r.start, r.stop) for r in runs]) + shop.shift, wanted
    )


def _position_rows(model: Model, velocities: Floats, qvel: Floats) -> Floats:
    """Of q + h v. A quaternion's is q exp(h w), whose derivative by h w is the right Jacobian."""
    h, joint = model.physics.timestep, model.joint
    rows = h * velocities
    firsts = (joint.dof_start + 3 * (joint.type == JointType.FREE))[joint.type <= JointType.BALL]
    linear = np.setdiff1d(np.arange(len(model.dof)), firsts[:, None] + np.arange(3))
    rows[:, linear, linear] += 1
    for dofs in (slice(first, first + 3) for first in firsts):
        turn = h * qvel[:, dofs].astype(float)
        angle = np.linalg.norm(turn, axis=1).clip(1e-5)[:, None, None]
        cross = np.cross(np.eye(3), turn[:, None])
        first, second = np.sin(angle) / angle, 2 * (np.sin(angle / 2) / angle) ** 2
        twice = cross @ cross
        rows[:, dofs] = (np.eye(3) - second * cross + (1 - first) / angle**2 * twice) @ rows[
            :, dofs
        ]
        rows[:, dofs, dofs] += np.eye(3) - first * cross + second * twice
    return rows
