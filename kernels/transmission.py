"""Lengths that are linear in joint coordinates: those of fixed tendons, actuators and limits."""

from collections.abc import Iterator

from lavender_taichi.kernels.fields import Data
from lavender_taichi.kernels.language import Value, var, when
from lavender_taichi.kernels.tables import ModelView, TableView, span


class Transmission:
    def __init__(self, terms: TableView, owners: TableView, owner: Value) -> None:
        self._terms = terms
        self._start, self._count = owners.term_start[owner], owners.term_count[owner]

    def moments(self) -> Iterator[tuple[Value, Value]]:
        """Each dof, with the derivative of the length along it."""
        for term in span(self._start, self._count):
            yield self._terms.dof[term], self._terms.coefficient[term]

    def length(self, d: Data) -> Value:
        length = var(0.0)
        for term in span(self._start, self._count):
            coordinate = self._terms.qpos[term]
            with when(coordinate >= 0):
                length.set(length + d.qpos[coordinate] * self._terms.coefficient[term])
        return length.get()

    def velocity(self, d: Data) -> Value:
        velocity = var(0.0)
        for dof, moment in self.moments():
            velocity.set(velocity + d.qvel[dof] * moment)
        return velocity.get()


def implicit_mass(m: ModelView, damping: Value, stiffness: Value) -> Value:
    """What a damper and a spring add to the effective mass: h D + h^2 K."""
    return (damping + spring_drag(m, stiffness)) * m.settings.timestep


def spring_drag(m: ModelView, stiffness: Value) -> Value:
    """A spring that is judged where the present velocity leads acts as this much damping."""
    return stiffness * m.settings.lookahead


def add_effective_mass(m: ModelView, d: Data, runs: TableView, owner: Value, mass: Value) -> None:
    for coupling in span(runs.start[owner], runs.count[owner]):
        d.effective_mass[m.coupling.entry[coupling]] += mass * m.coupling.weight[coupling]
