"""The sun and the sky of a scene whose files bring none."""

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.transforms import normalized
from lavender_taichi.render.visuals.visuals import Visuals

TO_SUN = normalized((-0.2, -0.7, 1.0))  # where z is up
_ZENITH, _HORIZON = (0.55, 0.62, 0.86), (0.89, 0.89, 0.95)


def sky(visuals: Visuals) -> tuple[Floats, Floats]:
    """The colours of the zenith and of the horizon."""
    if visuals.sky is None:
        return np.array(_ZENITH), np.array(_HORIZON)
    return np.array(visuals.sky[0]), np.mean(visuals.sky, axis=0)
