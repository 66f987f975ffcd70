"""The speeds that a file gives its joints: enforced, or only watched."""

from lavender_taichi.kernels.constraints.scalar_rows import add_row, admit, clear_jacobian, rows_of
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.data.plan import RowKind
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import as_value, select, sign

_GRACE = 1.05  # a servo that is told to run at the limit may overshoot a little


def build_speed_limit_rows(m: ModelView, d: Data) -> None:
    """A row for each direction is always there, since one substep may reach either limit."""
    for row in rows_of(m, RowKind.SPEED_LIMIT):
        limit = m.row.margin[row]
        clear_jacobian(m, d, row)
        d.row_jacobian[m.row.owner[row]] = -sign(limit)
        reserve = abs(limit) / m.settings.timestep
        add_row(m, d, row, admit(d, row, True), as_value(0.0), drift=reserve)


def watch_speeds(m: ModelView, d: Data) -> None:
    """Note a dof that a servo or an actuator is driving on beyond its rated speed."""
    for row in m.rated_dof.rows():
        dof = m.rated_dof.index[row]
        speed, is_servo = d.qvel[dof], d.command[dof] != int(Command.FORCE)
        is_driven = is_servo & (speed * d.control_force[dof] > 0.0)
        too_fast = is_driven & (abs(speed) > _GRACE * m.dof.rated_speed[dof])
        d.speeding_dof[0] = select(too_fast, dof + 1, d.speeding_dof[0])
