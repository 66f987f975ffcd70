"""A contact's force as a function of its excess, J a - aref, and that function's tangents.

The force scales with the excess, so every tangent passes through zero: f = -W excess.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from lavender_taichi.kernels.constraints.cones import ContactModel
from lavender_taichi.kernels.constraints.pyramidal_cone import PyramidalCone
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import TINY, Value, Vector, maximum, select, total
from lavender_taichi.kernels.maths.algebra import norm

_SLACK = 1e-3  # of the normal force: an edge of a pyramid that bore less was at rest


@dataclass(frozen=True)
class Guess:
    """A point of the law, at which it is made linear, and how far the excess is beyond it."""

    excess: Vector
    force: Vector
    gap: Vector

    def moved(self, change: Vector) -> "Guess":
        return Guess(self.excess, self.force, self.gap + change)


@dataclass(frozen=True)
class Tangent:
    pushes: Value  # whether W is not zero
    times: Callable[[Vector], Vector]  # the product with W
    force: Vector  # at the guess's excess plus its gap. It is 0 where W is


class ContactLaw(ABC):
    def __init__(self, m: ModelView, d: Data, block: Value, model: ContactModel) -> None:
        self.m, self.d, self.block, self.model = m, d, block, model
        self.friction, self.stiffness = d.block_friction[block], d.block_stiffness[block]
        self._stored = list(map(model.vectors, (d.block_excess, d.block_force, d.block_excess_gap)))

    @property
    def guess(self) -> Guess:
        return Guess(*(array[self.block] for array in self._stored))

    def keep(self, guess: Guess) -> None:
        for array, vector in zip(self._stored, vars(guess).values(), strict=True):
            array[self.block] = vector

    def at(self, excess: Vector) -> Guess:
        return Guess(excess, self.force(excess), excess * 0.0)

    @abstractmethod
    def force(self, excess: Vector) -> Vector: ...

    @abstractmethod
    def tangent(self, guess: Guess) -> Tangent: ...

    @abstractmethod
    def improved(self, force: Vector, excess: Vector) -> Guess:
        """The next guess, where a linear solve has given this force and this excess."""

    def first_guess(self, last_force: Vector, excess: Vector) -> Guess:
        return self.improved(last_force, excess)


class EllipticLaw(ContactLaw):
    def force(self, excess: Vector) -> Vector:
        mu, slip = self.friction, norm(_sideways(excess))
        load = self._edge_stiffness() * maximum(mu * slip - excess[0], 0.0)
        sliding = Vector(load, *(_sideways(excess) * (-mu * load / maximum(slip, TINY))))
        stuck = Vector(excess[0], *(_sideways(excess) * self.m.settings.impratio)) * -self.stiffness
        return select(self._sticks(excess), stuck, sliding)

    def _sticks(self, excess: Vector) -> Value:
        reach = norm(_sideways(excess)) * self.m.settings.impratio
        return (excess[0] < 0.0) & (reach <= -self.friction * excess[0])

    def _edge_stiffness(self) -> Value:
        ratio = self.m.settings.impratio
        return self.stiffness * ratio / (ratio + self.friction * self.friction)

    def tangent(self, guess: Guess) -> Tangent:
        """A sliding contact is stiff along one edge of the cone, and a little around the cone."""
        k, mu, ratio = self.stiffness, self.friction, self.m.settings.impratio
        per_slip, load = 1.0 / maximum(norm(_sideways(guess.excess)), TINY), guess.force[0]
        way, pushes = _sideways(guess.excess) * per_slip, load > 0.0
        sticks = pushes & self._sticks(guess.excess)
        on_edge = select(pushes, self._edge_stiffness(), 0.0)
        around = select(sticks, k * ratio, mu * load * per_slip)
        normal, coupling = select(sticks, k, on_edge), select(sticks, 0.0, -mu * on_edge)
        ahead = select(sticks, 0.0, -mu * coupling - around)

        def times(vector: Vector) -> Vector:
            share = way.dot(_sideways(vector))
            friction = _sideways(vector) * around + way * (coupling * vector[0] + ahead * share)
            return Vector(normal * vector[0] + coupling * share, *friction)

        return Tangent(pushes, times, guess.force - times(guess.gap))

    def improved(self, force: Vector, excess: Vector) -> Guess:
        """The nearest point of the law, by the bodies' own inverse weight (Alart and Curnier).

        The law at the excess itself would throw a contact from sliding one way to the other.
        """
        mu, weight = self.friction, self.d.block_invweight[self.block]
        normal = self.d.block_softness[self.block]
        softness = Vector(normal, *[normal * (1.0 / self.m.settings.impratio)] * (len(force) - 1))
        give = softness.map(lambda each: each + weight)
        trial = force - (excess + softness.times(force)).times(give.map(lambda each: 1.0 / each))
        shear, lever = norm(_sideways(trial)), give[1] * mu
        inside = shear <= mu * trial[0]
        on_cone = (give[0] * trial[0] + lever * shear) / (give[0] + lever * mu)
        load = maximum(select(inside, trial[0], on_cone), 0.0)
        kept = select(inside, 1.0, mu * load / maximum(shear, TINY))
        nearest = Vector(load, *(_sideways(trial) * kept))
        return Guess(
            excess=(nearest - trial).times(give) - nearest.times(softness),
            force=nearest,
            gap=(force - nearest) * weight,
        )


class PyramidalLaw(ContactLaw):
    """Each edge is a spring that only pushes. Without friction, the four sliding edges are one."""

    def force(self, excess: Vector) -> Vector:
        return self._pushed(self._edge_stiffness(excess), excess)

    def tangent(self, guess: Guess) -> Tangent:
        edges, mu = self._edge_stiffness(guess.excess), self.friction
        sums = Vector(*(plus + minus for plus, minus in edges))
        normal, sideways = total(sums), sums * (mu * mu)
        coupling = Vector(*(plus - minus for plus, minus in edges)) * mu

        def times(vector: Vector) -> Vector:
            friction = sideways.times(_sideways(vector)) + coupling * vector[0]
            return Vector(coupling.dot_onto(_sideways(vector), normal * vector[0]), *friction)

        return Tangent(normal > 0.0, times, self._pushed(edges, guess.excess + guess.gap))

    def improved(self, force: Vector, excess: Vector) -> Guess:
        return self.at(excess)

    def first_guess(self, last_force: Vector, excess: Vector) -> Guess:
        """One at which the same edges push as did then."""
        shear, level = self._cone().shear_and_level(last_force)
        then = Vector(level - _SLACK * last_force[0], *(shear / maximum(self.friction, TINY)))
        then = select(last_force[0] > 0.0, then * -self.d.block_softness[self.block], excess)
        return Guess(then, last_force, excess - then)

    def _cone(self) -> PyramidalCone:
        return PyramidalCone(self.m, self.d, self.block, self.model.axes)

    def _edge_stiffness(self, excess: Vector) -> list[tuple[Value, Value]]:
        k = select(self.friction > 0.0, self.stiffness, 0.25 * self.stiffness)
        by_axis = [k, k, *(select(used, k, 0.0) for used in self._cone().used_axes()[2:])]
        return [
            (select(excess[0] < -lean, each, 0.0), select(excess[0] < lean, each, 0.0))
            for each, lean in zip(by_axis, _sideways(excess) * self.friction, strict=True)
        ]

    def _pushed(self, edges: list[tuple[Value, Value]], excess: Vector) -> Vector:
        """Edge by edge, so that rounding puts no force across a stiff edge."""
        mu, normal = self.friction, excess[0]
        forces = [
            force
            for (plus, minus), part in zip(edges, _sideways(excess), strict=True)
            for force in ((-normal - mu * part) * plus, (mu * part - normal) * minus)
        ]
        return self._cone().force_of(Vector(*forces))


def contact_law(m: ModelView, d: Data, block: Value, model: ContactModel) -> ContactLaw:
    return (PyramidalLaw if model.cone_type is PyramidalCone else EllipticLaw)(m, d, block, model)


def _sideways(vector: Vector) -> Vector:
    return Vector(*vector.parts[1:])
