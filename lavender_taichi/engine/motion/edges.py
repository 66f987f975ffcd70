"""How much of each straight move in joint space is clear, for many moves at once.

No point of the robot travels further than the sum of each joint's change times its lever. So two
poses whose clearances add up to that travel have nothing between them (Schwarzer, Saha and
Latombe 2005). Where they do not, the interval is split.
"""

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.engine.motion.clearance import Gauge

SIGHT = 0.03  # metres beyond the margin to which distances are measured
TOUCH = 0.002  # the overlap that an end of a path may have
_COARSEST, _FINEST = 0.18, 0.001  # of travel between two checked poses
_LEAST_PIECES, _MOST_PIECES = 4, 8
_SLOPE = 0.01  # of the clearance that is asked for, with the travel from an end
_ROUNDING = 2e-5


class Edges:
    """`ends` has the starts and then the goals, and `levers` a row for each of them."""

    def __init__(
        self, gauge: Gauge, ends: Floats, levers: Floats, resolution: float | None, untangle: bool
    ) -> None:
        self._gauge, self._ends, self._levers = gauge, ends, levers
        self._resolution = resolution or np.inf
        rows = np.tile(np.arange(len(levers), dtype=np.int32), 2)
        at_ends = gauge.distances(rows, np.concatenate(ends)).reshape(2, -1, 2)
        # An overlap with itself, which it has to leave as it goes.
        tangled = untangle & (at_ends[0, :, 1] < -TOUCH)
        self._tangle = np.where(tangled, at_ends[0, :, 1] - _ROUNDING, np.inf)
        at_ends[0, tangled, 1] = gauge.reach
        self.has_clear_ends: Array = at_ends.min(axis=(0, 2)) >= -TOUCH
        allowed = np.minimum(at_ends, at_ends / 2) - _ROUNDING
        self._near_ends = allowed[..., 0]
        self._least = np.minimum(allowed.min(axis=0), _FINEST / 2)

    def clear_shares(self, rows: Ints, a: Floats, b: Floats, prove: Array, margin: float) -> Floats:
        """From `a`, which is clear, to `b`. A share of 1 is certain where `prove` is set."""
        move = b - a
        travel, shares = (abs(move) * self._levers[rows]).sum(axis=1), np.ones(len(a))
        # The intervals that are not proven yet, and the clearances at their two ends.
        edge, begin, width = np.arange(len(a)), np.zeros(len(a)), np.ones(len(a))
        known: tuple[Floats, Floats] | None = None
        wanted = np.maximum(travel / _COARSEST, abs(move).max(axis=1) / self._resolution)
        pieces = np.maximum(np.ceil(wanted), _LEAST_PIECES).astype(int)
        while len(edge):
            lasts = np.cumsum(pieces + 1) - 1
            firsts, owner = lasts - pieces, np.repeat(np.arange(len(edge)), pieces + 1)
            edge, width = edge[owner], (width / pieces)[owner]
            begin = begin[owner] + (np.arange(len(owner)) - firsts[owner]) * width
            gap, new = np.empty(len(owner)), np.ones(len(owner), bool)
            if known:
                (gap[firsts], gap[lasts]), new[firsts], new[lasts] = known, False, False
            of, at = edge[new], begin[new]
            gap[new], bad = self._judge(rows[of], a[of] + at[:, None] * move[of], margin)
            bad &= at > 0
            np.minimum.at(shares, of[bad], (at - width[new])[bad])

            length, slack = width[:-1] * travel[edge[:-1]], gap[:-1] + gap[1:]
            matters = (prove & (shares == 1))[edge]
            matters[lasts] = False
            left = np.flatnonzero(matters[:-1] & (length > np.maximum(slack, _FINEST)))
            edge, begin, width, known = (
                edge[left],
                begin[left],
                width[left],
                (gap[left], gap[left + 1]),
            )
            wanted = 1.2 * length[left] / np.maximum(slack[left], _FINEST)
            pieces = np.minimum(np.ceil(wanted), _MOST_PIECES).astype(int)
        return shares

    def _judge(self, rows: Ints, qpos: Floats, margin: float) -> tuple[Floats, Array]:
        """The clearances, and where they are too small. Near a close end, the margin shrinks."""
        distances = self._gauge.distances(rows, qpos)
        outer, inner = distances.T
        blocked, tangled = outer < self._least[rows, 0], inner < self._least[rows, 1]
        close = np.flatnonzero(~blocked & ((outer < margin) | tangled))
        of = rows[close]
        gained = _SLOPE * (abs(qpos[close] - self._ends[:, of]) * self._levers[of]).sum(axis=2)
        tangled[close] &= inner[close] < self._tangle[of] + gained[0]
        if margin:
            wanted = (self._near_ends[:, of] + gained).min(axis=0)
            blocked[close] = outer[close] < np.minimum(wanted, margin)
        return np.minimum(outer, inner), blocked | tangled
