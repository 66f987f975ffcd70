"""The pyramidal cone. The unknowns are the forces along its edges n +- mu t, updated in turn."""

from collections.abc import Callable
from functools import reduce

from lavender_taichi.kernels.constraints.cones import FrictionCone, Response, restraint
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    TINY,
    Array,
    Value,
    Vector,
    clamp,
    maximum,
    minimum,
    select,
    total,
    var,
    when,
)


class PyramidalCone(FrictionCone):
    """Edges 2j and 2j + 1 lean along axis j + 1. A frictionless contact uses edge 0 alone."""

    @staticmethod
    def unknown_count(axes: int) -> int:
        return 2 * (axes - 1)

    @staticmethod
    def normal_share(m: ModelView, friction: Value, scale: Vector) -> Value:
        edges = total(select(part > 0.0, 2.0, 0.0) for part in scale.parts[1:])
        return _edge_scale(m, friction) / maximum(edges, 1.0)

    def slip(self, velocity: Vector) -> Value:
        return reduce(maximum, abs(velocity).parts[1:])

    def softness_scale(self) -> Value:
        return _edge_scale(self.m, self.friction)

    def prepare(self, response: Response, present: Value, crowd: Value) -> Vector:
        d, block, softness = self.d, self.block, self.unknown_softness()
        d.block_softness[block], self._responses()[block] = softness, response
        rows, edges = response.rows(self.axes), self._edges()
        diagonal = Vector(*(edge.dot(_times(rows, edge)) + softness for edge in edges))
        used = [present, *[present & use for use in self.used_axes() for _ in "+-"][1:]]
        shortening = restraint(crowd * total(select(use, 1.0, 0.0) for use in used))
        steps = (select(use, 1.0 / (diagonal[k] * shortening), 0.0) for k, use in enumerate(used))
        self._steps()[block] = Vector(*steps)
        return diagonal

    def friction_softness(self) -> Value:
        spread = 2.0 * self.friction * self.friction
        return select(spread > 0.0, self.d.block_softness[self.block] / maximum(spread, TINY), 0.0)

    def unknowns_of(self, force: Vector) -> Vector:
        """Of all edge forces that sum to a force, the solver's softness picks the most even."""
        (shear, level), used = self.shear_and_level(force), self.used_axes()
        edges = [
            select(use, 0.5 * (maximum(abs(part), level) + side * part), 0.0)
            for use, part in zip(used, shear, strict=True)
            for side in (1.0, -1.0)
        ]
        return Vector(select(used[0], edges[0], maximum(force[0], 0.0)), *edges[1:])

    def shear_and_level(self, force: Vector) -> tuple[Vector, Value]:
        normal, used = maximum(force[0], 0.0), self.used_axes()
        shear = Vector(*force.parts[1:]) / maximum(self.friction, TINY)
        shear = shear * minimum(normal / maximum(total(abs(shear)), TINY), 1.0)
        level = normal  # each pair of edges bears this much, or what its shear needs if more
        for _ in used:
            above = [need > level for need in abs(shear)]
            spare = normal - total(
                select(*pair, 0.0) for pair in zip(above, abs(shear), strict=True)
            )
            sharers = total(
                select(use & ~high, 1.0, 0.0) for use, high in zip(used, above, strict=True)
            )
            level = spare / maximum(sharers, 1.0)
        return shear, level

    def force_of(self, unknowns: Vector) -> Vector:
        pairs = zip(unknowns.parts[::2], unknowns.parts[1::2], strict=True)
        return Vector(total(unknowns), *(self.friction * (a - b) for a, b in pairs))

    def update(self, unknowns: Vector, excess: Vector, forwards: Value) -> Vector:
        rows, softness = self._rows(), self.d.block_softness[self.block]
        steps, edges = self._steps()[self.block], self._edges()

        def relax(k: int, forces: list[Value], excess: Vector) -> Vector:
            residual = edges[k].dot(excess) + softness * forces[k]
            forces[k] = maximum(forces[k] - residual * steps[k], 0.0)
            return _times(rows, edges[k]) * (forces[k] - unknowns[k])

        return _sweep(relax, range(len(edges)), unknowns, excess, forwards)

    def update_without_slip(self, unknowns: Vector, excess: Vector, forwards: Value) -> Vector:
        rows, lever = self._rows(), 2.0 * self.friction

        def shift(axis: int, forces: list[Value], excess: Vector) -> Vector:
            plus, minus, response = 2 * axis - 2, 2 * axis - 1, lever * rows[axis][axis]
            wanted = select(response > TINY, -excess[axis] / maximum(response, TINY), 0.0)
            change = clamp(wanted, -forces[plus], forces[minus])
            forces[plus], forces[minus] = forces[plus] + change, forces[minus] - change
            return rows[axis] * (lever * change)

        return _sweep(shift, range(1, self.axes), unknowns, excess, forwards)

    def used_axes(self) -> list[Value]:
        return [s > 0.0 for s in self.d.block_scale.grouped(self.axes)[self.block].parts[1:]]

    def _edges(self) -> list[Vector]:
        return [
            Vector(1, *(lean if k == axis else 0 for k in range(1, self.axes)))
            for axis in range(1, self.axes)
            for lean in (self.friction, -self.friction)
        ]

    def _steps(self) -> Array[Vector]:
        return self.d.block_step.grouped(self.unknown_count(self.axes))

    def _responses(self) -> Array[Vector]:
        return self.d.block_response.grouped(len(Response.entries(self.axes)))

    def _rows(self) -> list[Vector]:
        return Response(*self._responses()[self.block]).rows(self.axes)


def _edge_scale(m: ModelView, mu: Value) -> Value:
    return select(mu > 0.0, 2.0 * mu * mu * (1.0 + mu * mu) / m.settings.impratio, 1.0)


def _times(rows: list[Vector], vector: Vector) -> Vector:
    return Vector(*(row.dot(vector) for row in rows))


def _sweep(
    improve: Callable[[int, list[Value], Vector], Vector],
    order: range,
    unknowns: Vector,
    excess: Vector,
    forwards: Value,
) -> Vector:
    """`improve` changes some forces, and returns the change in acceleration."""
    updated = var(unknowns)
    for taken, turns in ((forwards, order), (~forwards, order[::-1])):
        with when(taken):
            forces, remaining = list(unknowns), excess
            for turn in turns:
                remaining = remaining + improve(turn, forces, remaining)
            updated.set(Vector(*forces))
    return updated.get()
