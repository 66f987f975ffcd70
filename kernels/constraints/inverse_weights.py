"""The inverse weights at qpos0 of environments whose masses have changed.

They scale the softness of constraints, so that a heavier body sinks no deeper. They are defined in
`compiler/mobility.py`, which works out the model's own.
"""

from typing import cast

from lavender_taichi.kernels.data.field import Interval
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import RowKind
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.attachments import Attachment
from lavender_taichi.kernels.dynamics.factorization import factorize, whiten_entry
from lavender_taichi.kernels.dynamics.joints import Joint
from lavender_taichi.kernels.dynamics.kinematics import place_bodies
from lavender_taichi.kernels.dynamics.mass_matrix import build_mass_matrix
from lavender_taichi.kernels.forces.tendon_armature import add_tendon_masses
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import Array, Value, loop, loop_down, select, total, var, when
from lavender_taichi.kernels.maths.algebra import Pose, Quat
from lavender_taichi.kernels.maths.spatial import Spatial


def reweigh(m: ModelView, d: Data) -> None:
    with when(d.must_reweigh[0] != 0):
        place_bodies(m, d, cast(Array[Value], m.coordinate.qpos0))
        build_mass_matrix(m, d)
        add_tendon_masses(m, d, cast(Array[Value], m.term.coefficient))
        factorize(m, d, d.mass_matrix.__getitem__)
        _weigh_transmissions(m, d)
        _weigh_dofs(m, d)
        _weigh_bodies(m, d)
        _weigh_rows_and_servos(m, d)
        d.must_reweigh[0] = 0


def _of_dof(m: ModelView, dof: Value) -> Value:
    return m.tendon.length + m.actuator.length + dof


def _weigh_transmissions(m: ModelView, d: Data) -> None:
    for index in m.transmission.rows():
        for dof in m.dof.rows():
            d.row_jacobian[dof] = 0.0
        for term, dof in Transmission(m, d, index).terms():
            d.row_jacobian[dof] += m.term.coefficient[term]
        weight = var(0.0)
        for dof in loop_down(0, m.dof.length):
            with when(d.row_jacobian[dof] != 0.0):
                whitened = whiten_entry(m, d, d.row_jacobian, dof)
                weight.set(weight + whitened * whitened)
        d.transmission_invweight[index] = weight


def _weigh_dofs(m: ModelView, d: Data) -> None:
    """The three dofs of a rotation, or of a free translation, share their mean."""
    weights = d.transmission_invweight
    for index in m.joint.rows():
        joint, body = Joint(m, index), m.joint.body[index]
        with when(joint.has_quat):
            for triple in loop(select(joint.linear_count > 0, 2, 1)):
                first = _of_dof(m, joint.dof) + 3 * triple
                mean = total(weights[first + k] for k in range(3)) * (1 / 3)
                for k in range(3):
                    weights[first + k] = mean
        with when(m.body.plain_slider[body] != 0):
            weights[_of_dof(m, joint.dof)] = 1.0 / d.body_mass[body]
    for dof in m.dof.rows():
        d.dof_invweight[dof] = weights[_of_dof(m, dof)]


def _weigh_bodies(m: ModelView, d: Data) -> None:
    for body in m.body.rows(1):
        centre = Attachment.on(m, d, body, Pose(d.body_com[body], Quat(1, 0, 0, 0)))
        root, moved = m.topology.tree_root[body], var(Spatial.zero())
        first, end = m.topology.dof_start[root], m.body.last_dof[body] + 1
        for dof in loop(first, end):
            d.unit_force[dof] = centre.jacobian(dof)
        for dof in loop_down(first, end):
            whitened = whiten_entry(m, d, d.unit_force, dof)
            moved.set(moved + whitened.times(whitened))
        d.body_invweight[body] = Interval(total(moved.linear), total(moved.angular)) * (1 / 3)
        with when(m.body.plain_slider[body] != 0):
            d.body_invweight[body] = Interval(1.0 / d.body_mass[body], 0)


def _weigh_rows_and_servos(m: ModelView, d: Data) -> None:
    for row in loop(m.row_kind.start[int(RowKind.WELD)]):
        first, second, owner = m.row.first[row], m.row.second[row], m.row.owner[row]
        attaches = m.row.kind[row] == int(RowKind.ATTACHMENT)
        with when(attaches):
            a, b = m.equality.first[owner], m.equality.second[owner]
            linear, angular = d.body_invweight[a] + d.body_invweight[b]
            d.row_invweight[row] = select(first < 3, linear, angular)
        with when(~attaches):
            d.row_invweight[row] = d.transmission_invweight[first]
            with when(second >= 0):
                d.row_invweight[row] += d.transmission_invweight[second]
    for actuator in m.actuator.rows():
        weight = var(0.0)
        for term in span(m.actuator.term_start[actuator], m.actuator.term_count[actuator]):
            moment = m.term.coefficient[term]
            weight.set(weight + d.dof_invweight[m.term.dof[term]] * (moment * moment))
        d.servo_invweight[actuator] = weight
