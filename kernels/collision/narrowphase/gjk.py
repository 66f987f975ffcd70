"""The distance between two convex cores (Gilbert, Johnson and Keerthi), for one lane.

The simplex is the first points of `polytope_point`, where EPA takes it over.
"""

from dataclasses import dataclass

from lavender_taichi.kernels.collision.narrowphase.support import Difference
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Value,
    break_if,
    clamp,
    loop,
    maximum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm

_MOST_ITERATIONS = 40
_TOUCHING = 16.0  # roundings: nearer than this, the direction of the gap is noise
_WIDE_ENOUGH = 0.7  # of the true distance: an axis that shows this much of it ends the search


@dataclass(frozen=True)
class Separation:
    """Variables. The cores are `gap` apart along `axis`, which leads from a to b."""

    axis: Vec3
    gap: Value
    on_a: Vec3
    simplex_size: Value
    overlapping: Value  # then only the simplex has meaning


def find_separation(d: Data, shapes: Difference, guess: Vec3, reach: Value) -> Separation:
    """The exact distance if it is under `reach`, and otherwise an axis that shows it is not."""
    found = Separation(var(guess), var(-HUGE), var(Vec3.zero()), var(0), var(False))
    axis, distance = var(guess), var(HUGE)
    for _ in loop(_MOST_ITERATIONS):
        point, on_a = shapes.support(axis.get())
        gap = -point.dot(axis)
        with when(gap > found.gap):
            found.gap.set(gap)
            found.axis.set(axis)
        break_if(distance - gap <= shapes.rounding)
        break_if((gap > reach) & (gap - reach > _WIDE_ENOUGH * (distance - reach)))
        nearest, witness, enclosed = _add_to_simplex(d, found.simplex_size, point, on_a)
        found.overlapping.set(enclosed | (norm(nearest) < _TOUCHING * shapes.rounding))
        found.on_a.set(select(norm(nearest) < distance, witness, found.on_a))
        break_if(found.overlapping | (norm(nearest) >= distance))
        distance.set(norm(nearest))
        axis.set(nearest / -distance)
    with when(found.gap <= reach):
        # Rounding can stall the search at a sliver. Its direction is then not to be trusted.
        found.overlapping.set(found.overlapping | (found.gap <= 0.0))
    return found


def _add_to_simplex(d: Data, size: Value, point: Vec3, on_a: Vec3) -> tuple[Vec3, Vec3, Value]:
    """The simplex's point nearest the origin, its summand on a, and whether the origin is inside.

    That point is on an edge or a triangle of the new vertex, and the other vertices are dropped.
    """
    nearest, first, second = var(point), var(-1), var(-1)
    first_weight, second_weight = var(0.0), var(0.0)

    def consider(trial: Vec3, i: Value, j: Value | int, s: Value, t: Value | float) -> None:
        with when(trial.dot(trial) <= nearest.dot(nearest)):
            nearest.set(trial)
            for variable, value in zip(
                (first, second, first_weight, second_weight), (i, j, s, t), strict=True
            ):
                variable.set(value)

    for j in loop(size):
        v = d.polytope_point[j] - point
        along = clamp(-point.dot(v) / maximum(v.dot(v), TINY), 0.0, 1.0)
        with when(along > 0.0):
            consider(point + v * along, j, -1, along, 0.0)
        for i in loop(j):
            u = d.polytope_point[i] - point
            normal = u.cross(v)
            scale = 1.0 / maximum(normal.dot(normal), TINY)
            s, t = v.cross(point).dot(normal) * scale, point.cross(u).dot(normal) * scale
            with when((s > 0.0) & (t > 0.0) & (s + t < 1.0)):
                consider(normal * (point.dot(normal) * scale), i, j, s, t)

    enclosed = var(False)
    with when(size == 3):
        enclosed.set(_encloses_origin(point, *(d.polytope_point[k] for k in range(3))))

    witness = var(on_a)
    size.set(0)
    for kept, weight in ((first, first_weight), (second, second_weight)):
        with when(kept >= 0):
            witness.set(witness + (d.polytope_witness[kept] - on_a) * weight)
            push_vertex(d, size, d.polytope_point[kept], d.polytope_witness[kept])
    push_vertex(d, size, point, on_a)
    return nearest.get(), witness.get(), enclosed.get()


def push_vertex(d: Data, count: Value, point: Vec3, on_a: Vec3) -> None:
    d.polytope_point[count], d.polytope_witness[count] = point, on_a
    count.set(count + 1)


def _encloses_origin(a: Vec3, b: Vec3, c: Vec3, e: Vec3) -> Value:
    ab, ce = a.cross(b), c.cross(e)
    w, x, y, z = b.dot(ce), -a.dot(ce), e.dot(ab), -c.dot(ab)
    return ((w > 0) & (x > 0) & (y > 0) & (z > 0)) | ((w < 0) & (x < 0) & (y < 0) & (z < 0))
