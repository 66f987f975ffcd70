"""Inverse kinematics by damped least squares (Sugihara 2011: the damping grows with the error)."""

from collections.abc import Iterator
from typing import NamedTuple

from lavender_taichi.kernels.data.field import Vec6
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.joints import Joint, advance_joint
from lavender_taichi.kernels.dynamics.kinematics import (
    axis_about,
    body_pose,
    dofs_moving,
    place_body,
)
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    any_lane,
    break_if,
    clamp,
    largest_lane,
    loop,
    loop_down,
    maximum,
    minimum,
    repeat,
    select,
    shared_var,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Quat, Vec3, norm

_DAMPING_PER_SQUARED_ERROR = 0.05
_LEAST_DAMPING = 1e-5
_LARGEST_MOVE = 0.4  # radians or metres: small moves stay on the branch where they began
_LIMIT_PASSES = 3
_OPPOSITE = -0.99999  # a cosine
_POLISH = 0.25  # aim this far inside the tolerances, so that rounding cannot carry a result out


# A target is a point and an axis in its link's frame; the position and the orientation that are
# wanted; and the weights of x, y, z and rotation. With an axis of zeros all of a rotation counts.
TARGET_WIDTH = 17


class _Target(NamedTuple):
    """In the world."""

    point: Vec3
    quat: Quat
    axis: Vec3
    wanted_point: Vec3
    wanted_quat: Quat
    wanted_axis: Vec3
    weights: Vec6


class _Work:
    """The arrays that grow with the number of targets, which follow each other on the tape."""

    def __init__(self, m: ModelView, d: Data) -> None:
        self.count = largest_lane(d.ik_target_count[0])
        self.size, self._d = 6 * self.count, d
        self._targets = d.tape.grouped(TARGET_WIDTH)
        self.best_error = d.tape.after(TARGET_WIDTH * self.count).of(Vec6)
        self.error = self.best_error.after(self.count)
        self.pull = self.error.after(self.count)
        self.column = self.pull.after(self.count)  # for each dof, one of each target
        self.gram = self.column.after(self.count * m.dof.length).parts()

    def link(self, target: Value) -> Value:
        return largest_lane(self._d.ik_link[target])

    def target(self, target: Value) -> _Target:
        parts = self._targets[target].parts
        point, axis, pos = (Vec3(*parts[k : k + 3]) for k in (0, 3, 6))
        weights = Vec6(*parts[13:16], *[parts[16]] * 3)
        pose = body_pose(self._d, self.link(target))
        wanted = Quat(*parts[9:13])
        return _Target(
            pose.apply(point),
            pose.quat,
            pose.quat.rotate(axis),
            pos,
            wanted,
            wanted.rotate(axis),
            weights,
        )


def room_for(targets: int, dofs: int) -> int:
    return targets * (TARGET_WIDTH + 6 * (3 + dofs)) + (6 * targets) ** 2


def solve_inverse_kinematics(m: ModelView, d: Data) -> None:
    """Improve `ik_qpos`, and keep the best pose met. Overwrites the poses of the links' chains."""
    work, working = _Work(m, d), var(d.ik_iterations[0] > 0)
    for _ in loop(largest_lane(d.ik_iterations[0])):
        break_if(~any_lane(working))
        with when(working):
            for body in _chains(m, work):
                _clamp_to_limits(m, d, body)
                place_body(m, d, body, d.ik_qpos)
            misfit, squared = _measure(d, work)
            _keep_if_best(m, d, work, misfit, squared)
            working.set(misfit > _POLISH)
            with when(working):
                _find_columns(m, d, work)
                _find_move(m, d, work, _DAMPING_PER_SQUARED_ERROR * squared + _LEAST_DAMPING)
                for body in _chains(m, work):
                    for index in span(m.body.joint_start[body], m.body.joint_count[body]):
                        advance_joint(Joint(m, index), d.ik_qpos, d.ik_move, 1.0)


def _chains(m: ModelView, work: _Work) -> Iterator[Value]:
    """The bodies that carry some target, parents first."""
    body = shared_var(1)
    with repeat():
        nearest = shared_var(m.body.length)
        for target in loop(work.count):
            link = work.link(target)
            nearest.set(minimum(nearest, select(link >= body, link, nearest)))
        break_if(nearest == m.body.length)
        for each in loop(body.get(), nearest + 1):
            with when(m.topology.subtree_end[each] > nearest):
                yield each
        body.set(nearest + 1)


def _dofs(m: ModelView, work: _Work) -> Iterator[Value]:
    for body in _chains(m, work):
        yield from span(m.topology.dof_start[body], m.topology.dof_count[body])


def _is_limited(d: Data, joint: Joint) -> Value:
    return ~joint.has_quat & (d.ik_respect_limits[0] != 0) & (d.ik_movable[joint.dof] != 0)


def _clamp_to_limits(m: ModelView, d: Data, body: Value) -> None:
    for index in span(m.body.joint_start[body], m.body.joint_count[body]):
        joint = Joint(m, index)
        with when(_is_limited(d, joint)):
            d.ik_qpos[joint.qpos] = clamp(d.ik_qpos[joint.qpos], *m.joint.range[index])


def _measure(d: Data, work: _Work) -> tuple[Value, Value]:
    """The worst error as a multiple of its tolerance, and the sum of the weighted squares."""
    misfit, squared = var(0.0), var(0.0)
    for row in loop(work.count):
        target = work.target(row)
        a, b = target.axis, target.wanted_axis
        swing = select(
            a.dot(b) > _OPPOSITE, Quat(1.0 + a.dot(b), *a.cross(b)), Quat(0, *a.perpendicular())
        )
        turn = select(a.dot(a) > 0.0, swing, target.wanted_quat @ target.quat.inverse()).log()
        whole = Vec6(*(target.wanted_point - target.point), *turn)
        error = work.error[row] = whole.map(lambda x, w: select(w > 0.0, x, 0.0), target.weights)
        for part, tolerance in zip(
            (error.parts[:3], error.parts[3:]), d.ik_tolerance[0], strict=True
        ):
            misfit.set(maximum(misfit, norm(Vec3(*part)) / tolerance))
        weighted = error.times(target.weights)
        squared.set(squared + weighted.dot(weighted))
    return misfit.get(), squared.get()


def _keep_if_best(m: ModelView, d: Data, work: _Work, misfit: Value, squared: Value) -> None:
    """Any pose within the tolerances has a negative cost, and so beats any that is not."""
    cost = select(misfit <= 1.0, misfit - 2.0, minimum(squared, 0.1 * HUGE))
    with when(~(cost >= d.ik_best_cost[0]) & (squared >= 0.0)):
        d.ik_best_cost[0] = cost
        for row in loop(work.count):
            work.best_error[row] = work.error[row]
        for q in m.coordinate.rows():
            d.ik_best_qpos[q] = d.ik_qpos[q]


def _find_columns(m: ModelView, d: Data, work: _Work) -> None:
    """Weighs the errors too. A spin about a target's axis is of no account."""
    for row in loop(work.count):
        target = work.target(row)
        work.error[row] = work.error[row].times(target.weights)
        for dof in _dofs(m, work):
            work.column[dof * work.count + row] = Vec6.zero()
        for dof in dofs_moving(m, work.link(row)):
            axis = axis_about(d, dof, target.point)
            column = Vec6(*axis.linear, *axis.angular.across(target.axis)).times(target.weights)
            work.column[dof * work.count + row] = select(
                d.ik_movable[dof] != 0, column, Vec6.zero()
            )


def _find_move(m: ModelView, d: Data, work: _Work, damping: Value) -> None:
    """move = J^T (J J^T + damping)^-1 error, leaving out joints that it drives into a limit."""
    largest = var(0.0)
    for _ in loop(_LIMIT_PASSES):
        _build_gram(m, work)
        _solve_symmetric(work, damping)
        blocked_any = var(False)
        largest.set(_LARGEST_MOVE)
        for dof in _dofs(m, work):
            move, joint = var(0.0), Joint(m, m.dof.joint[dof])
            for row in loop(work.count):
                move.set(move + work.column[dof * work.count + row].dot(work.pull[row]))
            position, (low, high) = d.ik_qpos[joint.qpos], m.joint.range[joint.index]
            outward = select(move < 0.0, position <= low, position >= high)
            blocked = _is_limited(d, joint) & outward & (move != 0.0)
            with when(blocked):
                for cell in span(dof * work.count, work.count):
                    work.column[cell] = Vec6.zero()
            d.ik_move[dof] = select(blocked, 0.0, move)
            largest.set(maximum(largest, abs(d.ik_move[dof])))
            blocked_any.set(blocked_any | blocked)
        break_if(~any_lane(blocked_any))
    for dof in _dofs(m, work):
        d.ik_move[dof] *= _LARGEST_MOVE / largest


def _build_gram(m: ModelView, work: _Work) -> None:
    """The blocks of J J^T on and below its diagonal."""
    blocks = work.gram.of(Vec6)
    for row in loop(work.count):
        work.pull[row] = work.error[row]
        for other in loop(row + 1):
            lines = [var(Vec6.zero()) for _ in range(6)]
            for dof in dofs_moving(m, work.link(row)):
                left, right = (work.column[dof * work.count + k] for k in (row, other))
                for line, part in zip(lines, left, strict=True):
                    line.set(line + right * part)
            for k, line in enumerate(lines):
                blocks[(6 * row + k) * work.count + other] = line


def _solve_symmetric(work: _Work, damping: Value) -> None:
    """Gaussian elimination on the lower triangle, which leaves the inverses of the pivots."""
    a, x, n = work.gram, work.pull.parts(), work.size
    for k in loop(n):
        inverse = a[k * n + k] = 1.0 / maximum(a[k * n + k] + damping, 0.1 * _LEAST_DAMPING)
        for i in loop(k + 1, n):
            multiplier = a[i * n + k] * inverse
            x[i] -= multiplier * x[k]
            for j in loop(k + 1, i + 1):
                a[i * n + j] -= multiplier * a[j * n + k]
    for k in loop_down(0, n):
        for i in loop(k + 1, n):
            x[k] -= a[i * n + k] * x[i]
        x[k] *= a[k * n + k]
