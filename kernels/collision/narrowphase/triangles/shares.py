"""Shares a substep's triangles out over launches, on a device that limits a thread's loop turns.

Tasks come in a fixed order: by candidate, then by attempt, and then by the row of a facet. Each
launch goes through the cheap part of an unfinished pair again, and does the next few tasks.
"""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import Number, Value, as_value, select, var, when

LAUNCHES = 12  # the last takes all that is left
_TASKS = 32  # of a launch
BEFORE_ALL, AFTER_ALL = -1, 2**31 - 1  # the rows of the tasks that clear and keep a pair's points
SHARE_WORDS = 4  # the launches so far; the last task's attempt, over all pairs, and row; its points
_LAUNCH, _ATTEMPT, _ROW, _POINTS = range(SHARE_WORDS)


def open_shares(m: ModelView, d: Data) -> None:
    d.share_word[_LAUNCH], d.share_word[_ATTEMPT], d.share_word[_ROW] = 0, -1, AFTER_ALL


class Whole:
    """One launch does all."""

    def is_open(self, slot: Value) -> Value:
        return as_value(True)

    def claim(self, slot: Value, attempt: Number, row: Number) -> Value:
        return as_value(True)

    def points_so_far(self, slot: Value) -> Number:
        return 0

    def leave_points(self, count: Value) -> None:
        pass


class Share(Whole):
    """For one environment at a time, as on a GPU."""

    def __init__(self, d: Data) -> None:
        self._words = d.share_word
        self._words[_LAUNCH] += 1
        self._left = var(select(self._words[_LAUNCH] < LAUNCHES, _TASKS, AFTER_ALL))

    def is_open(self, slot: Value) -> Value:
        return self._may_do(2 * slot + 1, AFTER_ALL)

    def claim(self, slot: Value, attempt: Number, row: Number) -> Value:
        """Whether this launch does that task."""
        is_own = self._may_do(2 * slot + attempt, row)
        with when(is_own):
            self._words[_ATTEMPT], self._words[_ROW] = 2 * slot + attempt, row
            self._left.set(self._left - 1)
        return is_own

    def points_so_far(self, slot: Value) -> Number:
        """Those that an earlier launch has left in the staging slots."""
        return select(self._words[_ATTEMPT] >= 2 * slot, self._words[_POINTS], 0)

    def leave_points(self, count: Value) -> None:
        self._words[_POINTS] = count

    def _may_do(self, attempt: Value, row: Number) -> Value:
        last = self._words[_ATTEMPT]
        is_later = (attempt > last) | ((attempt == last) & (self._words[_ROW] < row))
        return is_later & (self._left > 0)
