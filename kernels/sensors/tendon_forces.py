"""The whole force along a spatial tendon, which a force sensor must count as it does a contact."""

from lavender_taichi.core.enums import TransmissionType
from lavender_taichi.kernels.constraints.scalar_rows import measure_equality, rows_of
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import RowKind
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.forces.polynomials import tendon_law
from lavender_taichi.kernels.forces.tendon_armature import length_drift
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import Value, select, var, when


def tendon_force(m: ModelView, d: Data, index: Value) -> Value:
    """Of its spring, damper, inertia, actuators and constraints. A positive one lengthens it."""
    tendon = Transmission(m, d, index)
    force = var(-tendon_law(m, tendon)[0])
    with when(m.tendon.armature[index] > 0.0):
        speeding = var(length_drift(m, d, index))
        for dof, moment in tendon.moments():
            speeding.set(speeding + moment * d.qacc[dof])
        force.set(force - m.tendon.armature[index] * speeding)
    for actuator in m.actuator.rows():
        on_a_path = m.actuator.transmission[actuator] == int(TransmissionType.PATH)
        with when(on_a_path & (m.actuator.target[actuator] == index)):
            force.set(force + d.actuator_force[actuator] * m.actuator.gear[actuator][0])
    for row in rows_of(m, RowKind.EQUALITY, RowKind.LIMIT):
        with when(m.row.first[row] == index):
            low, high = m.row.range[row]
            is_limit = m.row.kind[row] == int(RowKind.LIMIT)
            shortens = is_limit & (tendon.length - low >= high - tendon.length)
            force.set(force + select(shortens, -d.row_force[row], d.row_force[row]))
        with when(m.row.second[row] == index):
            slope = var(0.0)
            measure_equality(m, d, row, var(0.0), slope)
            force.set(force - slope * d.row_force[row])
    return force.get()
