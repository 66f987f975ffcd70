"""What both solvers report of a solve that ran out of iterations."""

from lavender_taichi.core.enums import Status
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import maximum, select

_FAR = 0.01  # a residual, unless the tolerance is looser still


def flag_unconverged(m: ModelView, d: Data) -> None:
    far = d.solver_residual[0] > maximum(m.settings.tolerance, _FAR)
    ended = d.solver_iterations[0] == m.settings.iterations
    d.status[0] |= select(far & ended, int(Status.UNCONVERGED), 0)
