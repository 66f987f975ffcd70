"""Keeps the few points of a pair that differ most, as they come from one cell after another."""

from lavender_taichi.kernels.collision.broadphase import Candidate
from lavender_taichi.kernels.collision.narrowphase.contacts import keep_staged, stage
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Number,
    Value,
    break_if,
    each_lane,
    largest_lane,
    loop,
    maximum,
    repeat,
    select,
    var,
)
from lavender_taichi.kernels.maths.algebra import Frame, Vec3

_MOST_POINTS = 8
TERRAIN_SLOTS = _MOST_POINTS + 20  # a cell adds one at its vertex, 3 by edge and 5 by face
_ALIKE = 0.005  # of the shape's radius: contacts nearer than this are one
_OUTWARD_PREFERENCE = 1e-3  # the depth that a unit of distance from the centre is worth


class DistinctPoints:
    """The first staging slots of each lane."""

    def __init__(self, d: Data, candidate: Candidate, frame: Frame, count: Number = 0) -> None:
        self._d, self._candidate, self._frame = d, candidate, frame
        self.count, self._distinct = var(count), var(maximum(count, 1))  # those need no thinning

    def add(self, wanted: Value, on_b: Vec3, normal: Vec3, distance: Value) -> None:
        """A point and a normal that are given in the frame."""
        on_b, normal = self._frame.apply(on_b), self._frame.rotation @ normal
        with each_lane(wanted):
            stage(self._d, self.count.get(), on_b, normal, distance)
            self.count.set(self.count + 1)

    def thin(self) -> None:
        """Of the two that are most alike, drop one, for as long as they are close or too many."""
        d, count, geom = self._d, self.count, self._candidate.b

        def worth(index: Value) -> Value:
            arm = d.staged_pos[index] - d.geom_frame[geom.index].pos
            return arm.dot(arm) * (_OUTWARD_PREFERENCE / size) - d.staged_distance[index]

        with each_lane(count > self._distinct):
            size = d.geom_radius[geom.index]
            with repeat():
                first, second, least = var(0), var(0), var(HUGE)
                for i in loop(1, count):
                    for j in loop(i):
                        gap = (d.staged_pos[i] - d.staged_pos[j]) / size
                        turn = d.staged_normal[i] - d.staged_normal[j]
                        unlike = gap.dot(gap) + turn.dot(turn)
                        for variable, value in ((first, i), (second, j), (least, unlike)):
                            variable.set(select(unlike < least, value, variable))
                break_if((count <= _MOST_POINTS) & (least >= _ALIKE**2))
                count.set(count - 1)
                self._move(count.get(), select(worth(first) > worth(second), second, first))
            self._distinct.set(count)

    def clear(self) -> None:
        self.count.set(0)
        self._distinct.set(1)

    def keep(self, m: ModelView, pair: Candidate | None = None, way: Value | None = None) -> None:
        """For a `pair` that has its geoms the other way round, `way` is -1."""
        d, most = self._d, largest_lane(self.count)
        for slot in loop(most):
            d.staged_distance[slot] = select(slot < self.count, d.staged_distance[slot], HUGE)
            if way is not None:
                d.staged_normal[slot] *= way
        keep_staged(m, d, pair or self._candidate, most)

    def _move(self, source: Value, target: Value) -> None:
        d = self._d
        for vectors in (d.staged_pos, d.staged_normal):
            vectors[target] = vectors[source]
        d.staged_distance[target] = d.staged_distance[source]
