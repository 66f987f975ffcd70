"""The plan's tables of transmissions: those of the tendons, the actuators, and each dof alone."""

from itertools import product

import numpy as np

from lavender_taichi.core.enums import Integrator, JointType, TransmissionType
from lavender_taichi.engine.plan.constraints import runs_of
from lavender_taichi.kernels.data.plan import Chains, Couplings, Runs, Servos, Weights
from lavender_taichi.model.tables import Model, Terms


def plan_transmissions(model: Model) -> tuple[Runs, Terms]:
    dofs, joints, term = np.arange(len(model.dof)), model.dof.joint, model.term
    scalar = model.joint.type[joints] >= JointType.SLIDE
    runs = Runs(
        start=np.r_[model.tendon.term_start, model.actuator.term_start, len(term) + dofs],
        count=np.r_[model.tendon.term_count, model.actuator.term_count, np.ones_like(dofs)],
    )
    return runs, Terms(
        qpos=np.r_[term.qpos, np.where(scalar, model.joint.qpos_start[joints], -1)],
        dof=np.r_[term.dof, dofs],
        coefficient=np.r_[term.coefficient, np.ones(len(dofs))],
    )


def plan_couplings(
    model: Model, transmission: Runs, chain: Chains, lineages: list[list[int]]
) -> tuple[Runs, Couplings]:
    """A transmission with moments c adds a multiple of c c^T to the effective mass.

    Entries between dofs on different branches have no place in a tree's sparse matrix.
    MuJoCo's integrators take such a transmission explicitly. `discrete` uses a diagonal upper
    bound, which stays stable however stiff the transmission is.
    """
    integrator, dof = model.physics.integrator, model.term.dof.tolist()
    yields = np.r_[
        (model.tendon.stiffness != 0)
        | (model.tendon.damping != 0)
        | (model.tendon.polynomial != 0),
        model.actuator.gain[:, 1:].any(axis=1)
        | model.actuator.bias[:, 1:].any(axis=1)
        | np.isfinite(model.actuator.max_speed)
        | (model.actuator.affine == 0),
    ] & (integrator not in (Integrator.EULER, Integrator.RK4))
    rows: list[tuple[int, int, int, int]] = []
    counts = np.zeros(len(transmission), np.int32)
    for index in np.flatnonzero(yields):
        terms = range(
            transmission.start[index], transmission.start[index] + transmission.count[index]
        )
        dofs, before = {dof[term] for term in terms}, len(rows)
        on_one_chain = not dofs or dofs <= set(lineages[max(dofs)])
        for i, j in product(terms, terms):
            start = chain.entry_start[dof[i]]
            if on_one_chain and dof[j] <= dof[i]:
                rows.append((start + chain.depth[dof[j]], i, j, 0))
            elif not on_one_chain and integrator == Integrator.DISCRETE:
                rows.append((start + chain.depth[dof[i]], i, j, 1))
        counts[index] = len(rows) - before
    return runs_of(counts), Couplings(*np.reshape(rows, (-1, 4)).T)


def plan_servos(model: Model) -> Servos:
    actuator = model.actuator
    shares = model.term.coefficient**2 * model.dof.invweight[model.term.dof]
    runs = zip(actuator.term_start, actuator.term_count, strict=True)
    push, twist = np.linalg.norm(actuator.gear.reshape(-1, 2, 3), axis=2).T
    on_ball = np.isin(actuator.transmission, [TransmissionType.BALL, TransmissionType.IN_PARENT])
    on_ball[on_ball] = model.joint.type[actuator.target[on_ball]] == JointType.BALL
    turn = np.select([on_ball, (actuator.reference_site >= 0) & (push == 0)], [push, twist], 0.0)
    holds_position = (actuator.gain[:, 0] == -actuator.bias[:, 1]) & ~actuator.gain[:, 1:].any(
        axis=1
    )
    return Servos(
        invweight=np.array([shares[start : start + count].sum() for start, count in runs]),
        turn=2 * np.pi * turn,
        period=2 * np.pi * turn * holds_position * actuator.affine,
    )


def activation_steps(model: Model) -> Weights:
    h, activation = model.physics.timestep, model.activation
    decay = np.maximum(activation.decay, 1e-15)
    return Weights(weight=np.where(activation.exact, -np.expm1(-h * decay) / decay, h))
