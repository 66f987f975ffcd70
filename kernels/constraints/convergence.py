"""What both solvers report of a solve that ran out of iterations."""

from lavender_taichi.core.enums import Status
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import maximum, minimum, select

# An impact often leaves PGS a little short for a substep or two, which the next ones make good.
_FAR, _SHORT, _PATIENCE = 0.1, 0.005, 4


def flag_unconverged(m: ModelView, d: Data) -> None:
    residual, ended = d.solver_residual[0], d.solver_iterations[0] == m.settings.iterations
    short = ended & (residual > maximum(m.settings.tolerance, _SHORT))
    run = d.unconverged_run[0] = select(short, minimum(d.unconverged_run[0] + 1, _PATIENCE), 0)
    wrong = short & ((residual > _FAR) | (run == _PATIENCE))
    d.status[0] |= select(wrong, int(Status.UNCONVERGED), 0)
