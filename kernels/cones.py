"""The two friction cones: a contact's unknowns, and one Gauss-Seidel update of them.

Vectors are in the contact's frame: the normal, then two tangents. A frictionless contact has a
friction of 0 and tangent rows of zeros.
"""

from typing import ClassVar, Protocol

from lavender_taichi.kernels.algebra import Symmetric3, Vec3, norm
from lavender_taichi.kernels.fields import Data, Vec4
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    Vector,
    clamp,
    maximum,
    minimum,
    select,
    sqrt,
    total,
    var,
    when,
)
from lavender_taichi.kernels.tables import ModelView


class FrictionCone(Protocol):
    UNKNOWNS: ClassVar[int]

    def __init__(self, m: ModelView, d: Data, block: Value) -> None: ...

    def slip(self, velocity: Vec3) -> Value:
        """The size of a tangential velocity, in the norm that is dual to the cone's."""

    def prepare(self, response: Symmetric3, present: Value, crowd: Value) -> Vector:
        """Store what `update` needs, given the block of A. Returns the diagonal of A + R.

        `crowd` is the number of contacts between the same two bodies.
        """

    def unknowns_of(self, force: Vec3) -> Vector:
        """The unknowns of a force in the cone near this one."""

    def force_of(self, unknowns: Vector) -> Vec3: ...

    def update(self, unknowns: Vector, excess: Vec3, forwards: Value) -> Vector:
        """Better unknowns, given by how much the acceleration exceeds aref."""


def _restraint(alike: Value) -> Value:
    """By how much to shorten the steps of rows that nearly repeat each other.

    At full steps the first of them takes the whole load, and hands it on to the rest very slowly.
    """
    return maximum(alike * 0.25, 1.0)


class EllipticCone:
    """The unknowns are the force. An update is one proximal step on all three."""

    UNKNOWNS: ClassVar[int] = 3

    def __init__(self, m: ModelView, d: Data, block: Value) -> None:
        self._m, self._d, self._block = m, d, block
        self._friction = d.block_friction[block]

    def slip(self, velocity: Vec3) -> Value:
        return norm(Vector(velocity.y, velocity.z))

    def prepare(self, response: Symmetric3, present: Value, crowd: Value) -> Vector:
        softness = self._softness()
        nn, t1t1, t2t2, nt1, nt2, t1t2 = response
        normal = nn + softness.x
        tangent = 0.5 * (t1t1 + t2t2) + norm(Vector(0.5 * (t1t1 - t2t2), t1t2)) + softness.y
        # This factor makes diag(normal, tangent, tangent) an upper bound on the block of A + R.
        bound = 1.0 + norm(Vector(nt1, nt2)) / maximum(sqrt(normal) * sqrt(tangent), TINY)
        bound = bound * _restraint(crowd)
        share = normal / (normal + tangent * self._friction * self._friction)
        steps = Vec4(1.0 / (normal * bound), 1.0 / (tangent * bound), share, 0.0)
        self._d.block_step[self._block] = select(present, steps, Vec4.zero())
        return Vector(normal, tangent, tangent)

    def unknowns_of(self, force: Vec3) -> Vector:
        normal = maximum(force.x, 0.0)
        return Vector(*self._within_cone(normal, force, self.slip(force)))

    def force_of(self, unknowns: Vector) -> Vec3:
        return Vec3(*unknowns)

    def update(self, unknowns: Vector, excess: Vec3, forwards: Value) -> Vector:
        normal_step, tangent_step, share, _ = self._d.block_step[self._block]
        force, friction = Vec3(*unknowns), self._friction
        residual = excess + self._softness().times(force)
        trial = force - residual.times(Vec3(normal_step, tangent_step, tangent_step))
        shear = self.slip(trial)
        on_cone = share * trial.x + (1.0 - share) * shear / maximum(friction, TINY)
        normal = maximum(select(shear > friction * trial.x, on_cone, trial.x), 0.0)
        return Vector(*self._within_cone(normal, trial, shear))

    def _softness(self) -> Vec3:
        normal = self._d.block_softness[self._block]
        tangent = normal * (1.0 / self._m.settings.impratio)
        return Vec3(normal, tangent, tangent)

    def _within_cone(self, normal: Value, force: Vec3, shear: Value) -> Vec3:
        scale = minimum(self._friction * normal / maximum(shear, TINY), 1.0)
        return Vec3(normal, force.y * scale, force.z * scale)


class PyramidalCone:
    """The unknowns are the forces along the four edges n +- mu t, updated one after another."""

    UNKNOWNS: ClassVar[int] = 4

    def __init__(self, m: ModelView, d: Data, block: Value) -> None:
        self._m, self._d, self._block = m, d, block
        mu = self._friction = d.block_friction[block]
        self._edges = [Vec3(1, mu, 0), Vec3(1, -mu, 0), Vec3(1, 0, mu), Vec3(1, 0, -mu)]

    def slip(self, velocity: Vec3) -> Value:
        return maximum(abs(velocity.y), abs(velocity.z))

    def prepare(self, response: Symmetric3, present: Value, crowd: Value) -> Vector:
        d, block, mu = self._d, self._block, self._friction
        rough = mu > 0.0  # a frictionless contact uses its first edge alone
        edge_scale = 2.0 * mu * mu * (1.0 + mu * mu) / self._m.settings.impratio
        softness = d.block_softness[block] * select(rough, edge_scale, 1.0)
        d.block_softness[block], d.block_response[block] = softness, response
        diagonal = Vector(*(edge.dot(response @ edge) + softness for edge in self._edges))
        used = [present, *[present & rough] * 3]
        steps = (diagonal * _restraint(crowd * select(rough, 4.0, 1.0))).map(lambda x: 1.0 / x)
        d.block_step[block] = Vec4(
            *(select(use, step, 0.0) for use, step in zip(used, steps, strict=True))
        )
        return diagonal

    def unknowns_of(self, force: Vec3) -> Vector:
        """Of all edge forces that sum to a force, the solver's softness picks the most even."""
        normal, rough = maximum(force.x, 0.0), self._friction > 0.0
        shear = Vector(force.y, force.z) / maximum(self._friction, TINY)
        u, v = shear * minimum(normal / maximum(total(abs(shear)), TINY), 1.0)
        first = clamp(0.5 * normal, abs(u), normal - abs(v))
        second = normal - first
        edges = Vector(first + u, first - u, second + v, second - v) * 0.5
        return select(rough, edges.map(lambda f: maximum(f, 0.0)), Vector(normal, 0, 0, 0))

    def force_of(self, unknowns: Vector) -> Vec3:
        a, b, c, e = unknowns
        return Vec3(total(unknowns), self._friction * (a - b), self._friction * (c - e))

    def update(self, unknowns: Vector, excess: Vec3, forwards: Value) -> Vector:
        updated, order = var(unknowns), range(self.UNKNOWNS)
        with when(forwards):
            updated.set(self._sweep(unknowns, excess, order))
        with when(~forwards):
            updated.set(self._sweep(unknowns, excess, order[::-1]))
        return updated.get()

    def _sweep(self, unknowns: Vector, excess: Vec3, order: range) -> Vector:
        d, block, forces = self._d, self._block, list(unknowns)
        response, softness = d.block_response[block], d.block_softness[block]
        steps = d.block_step[block]
        for k in order:
            residual = self._edges[k].dot(excess) + softness * unknowns[k]
            forces[k] = maximum(unknowns[k] - residual * steps[k], 0.0)
            excess = excess + (response @ self._edges[k]) * (forces[k] - unknowns[k])
        return Vector(*forces)
