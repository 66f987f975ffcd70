"""Which environments and bodies take part in a step, and the count of steps taken."""

from lavender_taichi.core.enums import Status
from lavender_taichi.kernels.data.fields import TICKS_PER_WORD, Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import Value, select, when


def is_running(d: Data) -> Value:
    """One that has diverged stands still until it is reset, and costs its neighbours nothing."""
    return (d.in_use[0] != 0) & ((d.status[0] & int(Status.DIVERGED)) == 0)


def has_stepped(d: Data) -> Value:
    """Since its last reset."""
    return (d.ticks[0] | d.ticks[1]) != 0


def hold_absent_bodies(m: ModelView, d: Data) -> None:
    with when(d.any_absent[0] != 0):
        for dof in m.dof.rows():
            with when(d.body_absent[m.dof.body[dof]] != 0):
                d.qvel[dof] = d.qacc[dof] = 0.0


def advance_clock(d: Data) -> None:
    ticks = d.ticks[0] + 1
    d.ticks[0] = ticks & (TICKS_PER_WORD - 1)
    d.ticks[1] += select(ticks == TICKS_PER_WORD, 1, 0)
    d.random_count[0] += 1
