"""One triangle for each lane, with what its neighbours make of its edges and corners."""

from collections.abc import Iterator
from typing import NamedTuple

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    TINY,
    Number,
    Value,
    any_lane,
    break_if,
    each_lane,
    epsilon,
    loop,
    maximum,
    minimum,
    repeat,
    select,
    sign,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm
from lavender_taichi.kernels.rays.meshes import corners_of
from lavender_taichi.model.scenery import LEAST_BEND, Seam


class Ridge(NamedTuple):
    """An edge where the surface bends or ends. Its two faces lead away along unit `slopes`."""

    wanted: Value
    corners: tuple[Value, Value]
    tail: Vec3
    edge: Vec3
    slopes: tuple[Vec3, Vec3]

    def falls_away(self, normal: Vec3, leaning: float) -> Value:
        a, b = (slope.dot(normal) for slope in self.slopes)
        return (maximum(a, b) <= leaning) & (a + b <= LEAST_BEND)


class Facet:
    """Points are in the mesh's axes, and about `origin`. Edge `k` leaves corner `k`."""

    def __init__(
        self, m: ModelView, d: Data, row: Value, wanted: Value, origin: Vec3, eye: Vec3
    ) -> None:
        self._m, self._d, self._row, self.wanted = m, d, row, wanted
        with each_lane(wanted):
            own = row.get()
            for k, corner in enumerate(corners_of(m, own)):
                d.facet_corner[k], d.facet_wing[k] = corner, m.corner.wing[3 * own + k]
                d.facet_seam[k] = m.corner.seam[3 * own + k]
        a, b, c = self.corners = [d.facet_corner[k] - origin for k in range(3)]
        winding = (b - a).cross(c - a).unit()
        self.normal = winding * sign((eye - a).dot(winding))
        self.inwards = [winding.cross(edge).unit() for edge in (b - a, c - b, a - c)]
        self.rounding = 8.0 * epsilon() * (abs(a) + abs(b) + abs(c)).largest()
        for k, corner in enumerate(self.corners):
            d.facet_corner[k], d.facet_inward[k] = corner, self.inwards[k]

    def height(self, point: Vec3) -> Value:
        return (point - self.corners[0]).dot(self.normal)

    def insets(self, point: Vec3) -> Vec3:
        """How far it is within each edge."""
        sides = zip(self.corners, self.inwards, strict=True)
        return Vec3(*((point - corner).dot(inward) for corner, inward in sides))

    def covers(self, point: Vec3) -> Value:
        """Neighbours overlap by what bends too little to be a ridge, so that there is no gap."""
        return (-self.insets(point)).largest() <= self.overlap(abs(self.height(point)))

    def nearly_covers(self, point: Vec3, least_insets: Vec3, slack: Value) -> Value:
        """Where it may be outside an edge, it must be beside it: a sharp tip would reach far."""
        overlap, covered = self.overlap(abs(self.height(point))), self.wanted
        for k, (inset, least) in enumerate(zip(self.insets(point), least_insets, strict=True)):
            edge = self.corners[k - 2] - self.corners[k]
            off_middle = abs((point - self.corners[k]).dot(edge) - 0.5 * edge.dot(edge))
            is_beside = off_middle <= (0.5 * norm(edge) + slack + overlap) * norm(edge)
            allowed = select(least > 0.0, least, select(is_beside, least - slack, 0.0))
            covered = covered & (inset + overlap >= allowed)
        return covered

    def overlap(self, height: Value) -> Value:
        return self.rounding + 2.0 * LEAST_BEND * height

    def crossing(self, front: Vec3, behind: Vec3) -> Vec3:
        """Where the line from one point to another meets its plane."""
        above, below = abs(self.height(front)), abs(self.height(behind))
        return front + (behind - front) * (above / maximum(above + below, TINY))

    def crease_insets(self, eye: Vec3, reach: Value, depth: Value) -> Vec3:
        """How far within each edge a solid's corner must be, where the neighbour there rises.

        A corner in a crease needs both faces, so they `reach` past it. From the neighbour's other
        side this face is hidden, and must not catch what has sunk into that one by some `depth`.
        """
        insets = []
        for k, inset in enumerate(self.insets(eye)):
            wing = self._d.facet_wing[k]
            out, rise, length = -wing.dot(self.inwards[k]), wing.dot(self.normal), norm(wing)
            rises = rise > LEAST_BEND * length
            hidden = rises & (out * self.height(eye) + rise * inset < 0.0)
            hidden = hidden | (self._is(k, Seam.BURIED) & (inset < 0.0))
            sharpness = minimum(abs(rise) / maximum(length + out, TINY), 1.0)
            insets.append(
                select(hidden, depth * sharpness, select(rises, -minimum(reach, length), 0.0))
            )
        return Vec3(*insets)

    def ridges(self, wanted: Value) -> Iterator[Ridge]:
        d = self._d
        for k in loop(3):
            owned = wanted & self._is(k, Seam.RIDGE)
            with when(any_lane(owned)):
                following = select(k == 2, 0, k + 1)
                tail, head = d.facet_corner[k], d.facet_corner[following]
                slopes = d.facet_inward[k], d.facet_wing[k].unit()
                yield Ridge(owned, (k, following), tail, head - tail, slopes)

    def peaks(self, wanted: Value) -> Iterator[tuple[Value, Vec3, Value]]:
        """Each corner that may be a summit, after its number, and the lanes where it may."""
        for k in loop(3):
            owned = wanted & self._is(k, Seam.PEAK)
            with when(any_lane(owned)):
                yield k, self._d.facet_corner[k], owned

    def is_summit(self, k: Value, normal: Vec3, leaning: Number, wanted: Value) -> Value:
        """Whether all triangles round a corner lead under the plane of a normal."""
        m, rising = self._m, var(0)
        with each_lane(wanted):
            a, b, c = corners_of(m, self._row.get())
            hub, first = select(k == 0, a, select(k == 1, b, c)), 3 * self._row + k
            corner = var(first)
            with repeat():
                for tip in corners_of(m, m.corner.facet[corner]):
                    spoke = tip - hub
                    rising.set(select(spoke.dot(normal) > leaning * norm(spoke), 1, rising))
                corner.set(m.corner.next[corner])
                break_if((rising != 0) | (corner == first))
        return wanted & (rising == 0)

    def _is(self, k: Number, seam: Seam) -> Value:
        return (self._d.facet_seam[k] & int(seam)) != 0
