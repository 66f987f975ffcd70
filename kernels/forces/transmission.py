"""Lengths along which forces act: those of tendons, of actuators, and of single dofs."""

from collections.abc import Iterator
from dataclasses import dataclass

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import Array, Value, select, var, when


@dataclass(frozen=True)
class Transmission:
    """They are numbered through the tendons, then the actuators, then the dofs."""

    m: ModelView
    d: Data
    index: Value

    @staticmethod
    def of_actuator(m: ModelView, d: Data, actuator: Value) -> "Transmission":
        return Transmission(m, d, m.tendon.length + actuator)

    @property
    def length(self) -> Value:
        return self.d.transmission_length[self.index]

    @property
    def velocity(self) -> Value:
        return self.d.transmission_velocity[self.index]

    def terms(self) -> Iterator[tuple[Value, Value]]:
        """Each term, with its dof."""
        runs = self.m.transmission
        for term in span(runs.start[self.index], runs.count[self.index]):
            yield term, self.m.term.dof[term]

    def moments(self) -> Iterator[tuple[Value, Value]]:
        """Each dof, with the derivative of the length along it."""
        for term, dof in self.terms():
            yield dof, self.d.term_moment[term]

    def push(self, forces: Array[Value], force: Value) -> None:
        for dof, moment in self.moments():
            forces[dof] += force * moment

    def settle(self, length: Value) -> None:
        """Record the length, and the velocity that follows from the moments."""
        velocity = var(0.0)
        for dof, moment in self.moments():
            velocity.set(velocity + self.d.qvel[dof] * moment)
        self.d.transmission_length[self.index] = length
        self.d.transmission_velocity[self.index] = velocity

    def add_effective_mass(self, mass: Value) -> None:
        m, d = self.m, self.d
        for row in span(m.couplings.start[self.index], m.couplings.count[self.index]):
            product = d.term_moment[m.coupling.first[row]] * d.term_moment[m.coupling.second[row]]
            weight = select(m.coupling.bounding[row] != 0, abs(product), product)
            d.effective_mass[m.coupling.entry[row]] += mass * weight


def measure_linear_transmissions(m: ModelView, d: Data) -> None:
    """Those that are not linear in the coordinates are measured again by later stages."""
    for index in m.transmission.rows():
        length, velocity = var(0.0), var(0.0)
        for term, dof in Transmission(m, d, index).terms():
            coordinate, moment = m.term.qpos[term], m.term.coefficient[term]
            d.term_moment[term] = moment
            velocity.set(velocity + d.qvel[dof] * moment)
            with when(coordinate >= 0):
                length.set(length + d.qpos[coordinate] * moment)
        d.transmission_length[index], d.transmission_velocity[index] = length, velocity


def implicit_mass(m: ModelView, damping: Value, stiffness: Value) -> Value:
    """What a damper and a spring add to the effective mass: h D + h^2 K."""
    return (damping + spring_drag(m, stiffness)) * m.settings.damping_step


def spring_drag(m: ModelView, stiffness: Value) -> Value:
    """A spring that is judged where the present velocity leads acts as this much damping."""
    return stiffness * m.settings.lookahead
