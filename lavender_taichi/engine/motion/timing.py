"""Waypoints at even times along a path, within limits on each joint's speed and acceleration.

Each edge goes from rest to rest and each corner is a waypoint, so neither the motion nor the lines
between waypoints leave the edges that were checked.
"""

import numpy as np

from lavender_taichi.core.columns import Floats


def timed(
    corners: Floats, speed: Floats, acceleration: Floats, count: int | None, dt: float
) -> tuple[Floats, float] | None:
    """The waypoints and their seconds in all. Without a `count` they are `dt` apart.

    It is None where there are more corners than waypoints.
    """
    moves = np.diff(corners, axis=0)
    sizes = np.maximum(abs(moves), 1e-12)
    push = (acceleration / sizes).min(axis=1)  # in shares of each edge
    top = np.minimum((speed / sizes).min(axis=1), np.sqrt(push))
    seconds = 1 / top + top / push
    if count is None:
        steps = np.ceil(seconds / dt).astype(int)
    elif count < len(corners):
        return None
    else:
        steps = 1 + (seconds / seconds.sum() * (count - len(corners))).astype(int)
        while steps.sum() < count - 1:
            steps[np.argmax(seconds / steps)] += 1
        dt = (seconds / steps).max()
    edge = np.repeat(np.arange(len(steps)), steps)
    time = (np.arange(len(edge)) - (np.cumsum(steps) - steps)[edge]) / steps[edge]
    ramp = (top / push / seconds)[edge]  # the share of its time for which it speeds up
    rise, fall = np.minimum(time, ramp), np.maximum(time - (1 - ramp), 0)
    share = (time - rise + (rise**2 - fall**2) / (2 * ramp)) / (1 - ramp)
    return np.vstack([corners[edge] + share[:, None] * moves[edge], corners[-1]]), dt * len(edge)
