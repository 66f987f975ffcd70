"""Inverse kinematics by damped least squares (Sugihara 2011: the damping grows with the error)."""

from collections.abc import Iterator

from lavender_taichi.kernels.data.field import Vec6
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.joints import Joint, advance_joint
from lavender_taichi.kernels.dynamics.kinematics import axis_about, dofs_moving, place_body
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    Vector,
    any_lane,
    break_if,
    clamp,
    largest_lane,
    loop,
    maximum,
    minimum,
    select,
    total,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm

_DAMPING_PER_SQUARED_ERROR = 0.05
_LEAST_DAMPING = 1e-5
_LARGEST_MOVE = 0.4  # radians or metres: small moves stay on the branch where they began
_LIMIT_PASSES = 3
_POLISH = 0.25  # aim this far inside the tolerances, so that rounding cannot carry a result out


def solve_inverse_kinematics(m: ModelView, d: Data) -> None:
    """Improve `ik_qpos`, and keep the best pose met. Overwrites the poses of the link's chain."""
    link = largest_lane(d.asked_link[0])
    working = var(d.ik_iterations[0] > 0)
    for _ in loop(largest_lane(d.ik_iterations[0])):
        break_if(~any_lane(working))
        with when(working):
            for body in _chain(m, link):
                _clamp_to_limits(m, d, body)
                place_body(m, d, body, d.ik_qpos)
            error, misfit = _measure(d, link)
            _keep_if_best(m, d, error, misfit)
            working.set(misfit > _POLISH)
            with when(working & (m.body.last_dof[link] >= 0)):
                _find_move(m, d, link, _weighted(d, error))
                for body in _chain(m, link):
                    for index in span(m.body.joint_start[body], m.body.joint_count[body]):
                        advance_joint(Joint(m, index), d.ik_qpos, d.ik_move, 1.0)


def _chain(m: ModelView, link: Value) -> Iterator[Value]:
    for body in loop(1, link + 1):
        with when(m.topology.subtree_end[body] > link):
            yield body


def _is_limited(d: Data, joint: Joint) -> Value:
    return ~joint.has_quat & (d.ik_respect_limits[0] != 0) & (d.ik_movable[joint.dof] != 0)


def _clamp_to_limits(m: ModelView, d: Data, body: Value) -> None:
    for index in span(m.body.joint_start[body], m.body.joint_count[body]):
        joint = Joint(m, index)
        with when(_is_limited(d, joint)):
            d.ik_qpos[joint.qpos] = clamp(d.ik_qpos[joint.qpos], *m.joint.range[index])


def _weighted(d: Data, vector: Vec6) -> Vec6:
    position, rotation = d.ik_weight[0]
    return vector.times(Vector(*[position] * 3, *[rotation] * 3))


def _measure(d: Data, link: Value) -> tuple[Vec6, Value]:
    """What is left to the target, and the worse of its two parts as a multiple of its tolerance."""
    parts = (
        d.ik_target_pos[0] - d.body_pos[link],
        (d.ik_target_quat[0] @ d.body_quat[link].inverse()).log(),
    )
    offset, turn = (
        select(weight > 0.0, part, Vec3.zero())
        for part, weight in zip(parts, d.ik_weight[0], strict=True)
    )
    position_tolerance, rotation_tolerance = d.ik_tolerance[0]
    misfit = maximum(norm(offset) / position_tolerance, norm(turn) / rotation_tolerance)
    return Vec6(*offset, *turn), misfit


def _keep_if_best(m: ModelView, d: Data, error: Vec6, misfit: Value) -> None:
    """Any pose within the tolerances has a negative cost, and so beats any that is not."""
    cost = select(misfit <= 1.0, misfit - 2.0, minimum(norm(_weighted(d, error)), 0.1 * HUGE))
    with when(~(cost >= d.ik_best_cost[0]) & (misfit >= 0.0)):
        d.ik_best_cost[0], d.ik_best_error[0] = cost, error
        for q in m.coordinate.rows():
            d.ik_best_qpos[q] = d.ik_qpos[q]


def _find_move(m: ModelView, d: Data, link: Value, error: Vec6) -> None:
    """move = J^T (J J^T + damping)^-1 error, leaving out joints that it drives into a limit."""
    for dof in dofs_moving(m, link):
        axis = axis_about(d, dof, d.body_pos[link])
        column = _weighted(d, Vec6(*axis.linear, *axis.angular))
        d.ik_column[dof] = select(d.ik_movable[dof] != 0, column, Vec6.zero())
    damping = _DAMPING_PER_SQUARED_ERROR * error.dot(error) + _LEAST_DAMPING
    largest = var(0.0)
    for _ in loop(_LIMIT_PASSES):
        gram = [[var(damping if i == j else 0.0) for j in range(i + 1)] for i in range(6)]
        for dof in dofs_moving(m, link):
            column = d.ik_column[dof]
            for i, row in enumerate(gram):
                for j, entry in enumerate(row):
                    entry.set(entry + column[i] * column[j])
        pull, blocked_any = _solve_symmetric(gram, error), var(False)
        largest.set(_LARGEST_MOVE)
        for dof in dofs_moving(m, link):
            move, joint = d.ik_column[dof].dot(pull), Joint(m, m.dof.joint[dof])
            position, (low, high) = d.ik_qpos[joint.qpos], m.joint.range[joint.index]
            outward = select(move < 0.0, position <= low, position >= high)
            blocked = _is_limited(d, joint) & outward & (move != 0.0)
            d.ik_column[dof] = select(blocked, Vec6.zero(), d.ik_column[dof])
            d.ik_move[dof] = select(blocked, 0.0, move)
            largest.set(maximum(largest, abs(d.ik_move[dof])))
            blocked_any.set(blocked_any | blocked)
        break_if(~any_lane(blocked_any))
    for dof in dofs_moving(m, link):
        d.ik_move[dof] *= _LARGEST_MOVE / largest


def _solve_symmetric(lower: list[list[Value]], target: Vec6) -> Vec6:
    """Gaussian elimination on the lower triangle of a positive definite matrix."""
    a, x, size = [[entry.get() for entry in row] for row in lower], list(target), len(lower)
    inverse_pivots = []
    for k in range(size):
        inverse_pivots.append(1.0 / maximum(a[k][k], 0.1 * _LEAST_DAMPING))
        for i in range(k + 1, size):
            multiplier = a[i][k] * inverse_pivots[k]
            x[i] -= multiplier * x[k]
            for j in range(k + 1, i + 1):
                a[i][j] -= multiplier * a[j][k]
    for k in reversed(range(size)):
        x[k] = (x[k] - total(a[i][k] * x[i] for i in range(k + 1, size))) * inverse_pivots[k]
    return Vec6(*x)
