"""How far back controls are kept, and how a file's actuators read between them."""

import math

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import Integrator
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.kernels.data.plan import Blends
from lavender_taichi.model import abilities
from lavender_taichi.model.tables import Model

_LONGEST_DELAY = 2000
_STAGE_TIMES = (0.0, 0.5, 0.5, 1.0)  # of RK4, in substeps


def longest_delay(model: Model) -> int:
    """In substeps."""
    substeps, h = abilities.longest_delay(model), model.physics.timestep
    if substeps > _LONGEST_DELAY:
        raise ConfigError(
            f"an actuator's delay may be at most {_LONGEST_DELAY:,} substeps, which is "
            f"{_LONGEST_DELAY * h:g} s, but {substeps * h:g} s was asked for"
        )
    return substeps


def plan_blends(model: Model) -> Blends:
    actuator, staged = model.actuator, model.physics.integrator == Integrator.RK4
    whole, rows = abilities.delays(model), []
    for row in np.flatnonzero((actuator.samples > 0) & ((actuator.interpolation > 0) | staged)):
        samples = actuator.samples[row]
        for stage, time in enumerate(_STAGE_TIMES if staged else _STAGE_TIMES[:1]):
            age = min(
                max(round(actuator.delay[row] / model.physics.timestep, 6) - time, 1), samples
            )
            older = math.ceil(age)
            weights = _weights(actuator.interpolation[row], older - age, older < samples, older > 2)
            rows.append(
                (row, stage, whole[row], (older - np.arange(-1, 3)).clip(1, samples), weights)
            )
    return Blends(*(map(np.array, zip(*rows, strict=True)) if rows else [np.empty(0)] * 5))


def _weights(order: int, x: float, has_earlier: bool, has_later: bool) -> Floats:
    """Of four samples, at `x` from the second to the third. A spline's ends are level."""
    earlier, start, end, later = np.eye(4)
    if order < 2:
        return np.asarray(start + (end - start) * x * order)
    slopes = (end - earlier) * has_earlier * (1 - x) - (later - start) * has_later * x
    return np.asarray(start + (end - start) * x * x * (3 - 2 * x) + slopes * x * (1 - x) / 2)
