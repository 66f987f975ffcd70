"""The elliptic cone. The unknowns are the force, and an update is one proximal step on all.

The step's metric is diagonal, with one weight for each group of axes.
"""

from itertools import combinations, product

from lavender_taichi.kernels.constraints.cones import FrictionCone, Response, restraint
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    TINY,
    Array,
    Value,
    Vector,
    any_lane,
    as_value,
    loop,
    maximum,
    minimum,
    select,
    sqrt,
    total,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import norm

_GROUPS = {3: [(0,), (1, 2)], 6: [(0,), (1, 2), (3,), (4, 5)]}  # normal, sliding, torsion, rolling
_NEWTON_STEPS = 3


class EllipticCone(FrictionCone):
    @staticmethod
    def unknown_count(axes: int) -> int:
        return axes

    @staticmethod
    def normal_share(m: ModelView, friction: Value, scale: Vector) -> Value:
        return as_value(1.0)

    def slip(self, velocity: Vector) -> Value:
        return norm(Vector(*velocity.parts[1:]))

    def prepare(self, response: Response, present: Value, crowd: Value) -> Vector:
        self.d.block_softness[self.block] = self.unknown_softness()
        a, groups, softness = response.rows(self.axes), _GROUPS[self.axes], self._softness()
        weights = Vector(*(_largest_eigenvalue(a, group) + softness[group[0]] for group in groups))
        # Gershgorin's factors make the metric an upper bound on the block of A + R.
        bounds, roots = [as_value(1.0)] * len(groups), weights.map(sqrt)
        for g, h in combinations(range(len(groups)), 2):
            coupling = norm(Vector(*(a[i][j] for i, j in product(groups[g], groups[h]))))
            for k in (g, h):
                bounds[k] += coupling / maximum(roots[g] * roots[h], TINY)
        metric = weights.times(Vector(*bounds)) * restraint(crowd)
        self._steps()[self.block] = metric.map(lambda weight: select(present, 1.0 / weight, 0.0))
        return self._by_axis(weights)

    def friction_softness(self) -> Value:
        return self.d.block_softness[self.block] * (1.0 / self.m.settings.impratio)

    def unknowns_of(self, force: Vector) -> Vector:
        return self._within_cone(maximum(force[0], 0.0), force)

    def force_of(self, unknowns: Vector) -> Vector:
        return unknowns

    def update(self, unknowns: Vector, excess: Vector, forwards: Value) -> Vector:
        steps, mu = self._steps()[self.block], self.friction
        trial = unknowns - (excess + self._softness().times(unknowns)).times(self._by_axis(steps))
        shear = self.slip(trial)
        outside = shear > maximum(mu * trial[0], 0.0)
        if self.axes == 3:
            weight = steps[0] * mu
            scale = 1.0 / maximum(steps[1] + weight * mu, TINY)
            on_cone = trial[0] * (steps[1] * scale) + shear * (weight * scale)
            return self._within_cone(maximum(select(outside, on_cone, trial[0]), 0.0), trial)
        nearest = var(trial)
        with when(any_lane(outside)):
            nearest.set(select(outside, self._project(trial, steps), trial))
        return self.unknowns_of(nearest.get())

    def update_without_slip(self, unknowns: Vector, excess: Vector, forwards: Value) -> Vector:
        step, *others = self._steps()[self.block].parts[1:]
        for other in others:
            step = minimum(step, other)
        return self._within_cone(unknowns[0], unknowns - excess * step)

    def _project(self, trial: Vector, steps: Vector) -> Vector:
        """The nearest point of the cone's surface, in the metric.

        With a multiplier x, each friction group shrinks by b / (b + x), where b is its weight over
        the normal's. Then mu n / shear + mu^2 x = 1, which is nearly linear in x. Newton's method
        converges on it from one side if it starts from the asymptote.
        """
        mu, load = self.friction, self.friction * trial[0]
        b = Vector(*(steps[0] / maximum(step, TINY) for step in steps.parts[1:]))
        sizes = Vector(*(total(trial[k] * trial[k] for k in g) for g in _GROUPS[self.axes][1:]))
        pulls = sizes.times(b).times(b)
        squared = maximum(total(pulls), TINY)
        slope = load + mu * mu * sqrt(squared)  # not positive where the nearest point is the apex
        start = (sqrt(squared) - load * pulls.dot(b) / squared) / maximum(slope, TINY)
        x = var(maximum(minimum(start, 1e12), 0.0))

        def shrunk() -> tuple[Vector, Vector, Value]:
            inverses = b.map(lambda weight: 1.0 / (weight + x))
            parts = pulls.times(inverses).times(inverses)
            return inverses, parts, maximum(total(parts), TINY)

        for _ in loop(_NEWTON_STEPS):
            inverses, parts, shear_squared = shrunk()
            ratio = load / sqrt(shear_squared)
            derivative = ratio * parts.dot(inverses) / shear_squared + mu * mu
            better = x - (ratio + mu * mu * x - 1.0) / derivative
            x.set(select(derivative > 0.0, maximum(minimum(better, 1e12), 0.0), x))
        inverses, _, shear_squared = shrunk()
        normal = select(slope > 0.0, trial[0] + x * mu * sqrt(shear_squared), 0.0)
        return Vector(normal, *trial.times(self._by_axis(Vector(1, *b.times(inverses)))).parts[1:])

    def _steps(self) -> Array[Vector]:
        return self.d.block_step.grouped(len(_GROUPS[self.axes]))

    def _by_axis(self, by_group: Vector) -> Vector:
        return Vector(*(by_group[g] for g, group in enumerate(_GROUPS[self.axes]) for _ in group))

    def _softness(self) -> Vector:
        return Vector(
            self.d.block_softness[self.block], *[self.friction_softness()] * (self.axes - 1)
        )

    def _within_cone(self, normal: Value, force: Vector) -> Vector:
        scale = minimum(normal * (self.friction / maximum(self.slip(force), TINY)), 1.0)
        return Vector(normal, *(part * scale for part in force.parts[1:]))


def _largest_eigenvalue(a: list[Vector], group: tuple[int, ...]) -> Value:
    i, j = group[0], group[-1]
    if i == j:
        return a[i][i]
    return 0.5 * (a[i][i] + a[j][j]) + norm(Vector(0.5 * (a[i][i] - a[j][j]), a[i][j]))
