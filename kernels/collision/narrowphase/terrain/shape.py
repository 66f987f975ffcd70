"""A box, a mesh, a cylinder or an ellipsoid, known by its lowest point against each normal."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.broadphase import Candidate
from lavender_taichi.kernels.collision.narrowphase.support import Convex, rim_direction
from lavender_taichi.kernels.collision.narrowphase.terrain.fan import LEANING
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Number,
    Value,
    any_lane,
    break_if,
    clamp,
    each_lane,
    epsilon,
    loop,
    maximum,
    select,
    sign,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Mat3, Vec3, norm

FLAT = 0.08  # radians within which a face or an edge lies flat
_SKEW = 0.8, 0.5, 0.33  # along no edge of a box
_BIAS = 5e-4  # radians, so that rounding does not choose among the corners of a level face
_SWAY = 0.3  # radians to either side of a ridge within which the ends of a flat part are sought
_APART = 20.0  # roundings, from which a gap has a direction
_MOST_STEPS = 24


@dataclass(frozen=True)
class Clearance:
    """Variables. The whole shape is a `height` beyond some place along a `normal`."""

    normal: Vec3
    height: Value
    rise: Value  # the same, but measured straight up

    @staticmethod
    def unknown() -> "Clearance":
        return Clearance(var(Vec3.axis(2)), var(HUGE), var(-HUGE))

    def improve(self, wanted: Value, normal: Vec3, height: Value, up: Vec3) -> None:
        rise = height / maximum(normal.dot(up), 1e-3)
        better = wanted & (rise >= self.rise)
        self.normal.set(select(better, normal, self.normal))
        self.height.set(select(better, height, self.height))
        self.rise.set(select(better, rise, self.rise))


class Shape:
    """About its own centre. Only a hull's vertices are searched lane by lane."""

    def __init__(
        self, m: ModelView, d: Data, candidate: Candidate, rotation: Mat3, flat: Number = FLAT
    ) -> None:
        self._m, self._rotation, self._geom, self._flat = m, rotation, candidate.b, flat
        self._margin, self._radius = candidate.margin, d.geom_radius[candidate.b.index]
        self._vertex = var(m.hull.vertex_start[maximum(m.geom.hull[candidate.b.index], 0)])
        self.rounding = 4.0 * epsilon() * self._radius
        self.is_smooth = candidate.b.is_a(GeomType.ELLIPSOID)
        self.leaning = select(self.is_smooth, 0.1 * LEANING, LEANING)

    def turned(self, rotation: Mat3) -> "Shape":
        shape = copy(self)
        shape._rotation = rotation.after(self._rotation)  # noqa: SLF001 - it is one of us
        return shape

    def lowest(self, normal: Vec3, wanted: Value) -> Vec3:
        geom, down = self._geom, self._rotation.transposed() @ -normal
        point = var(geom.size.times(down.signs()))
        with when(geom.is_a(GeomType.CYLINDER)):
            point.set(rim_direction(down) * geom.size.x + Vec3(0, 0, sign(down.z) * geom.size.y))
        with when(self.is_smooth):
            point.set(geom.size.times(geom.size.times(down).unit()))
        with when(geom.is_a(GeomType.MESH)), each_lane(wanted):
            hull = Convex.of(self._m, geom)
            hull.vertex.set(self._vertex)
            point.set(hull.support(down.get()))
            self._vertex.set(hull.vertex)
        return self._rotation @ point.get()

    def are_apart(self, a: Vec3, b: Vec3) -> Value:
        """Whether a flat part leads from one to the other, and not a short stretch of a rim."""
        is_cylinder = self._geom.is_a(GeomType.CYLINDER)
        least = select(is_cylinder, 2.5 * FLAT * self._geom.size.x, 0.02 * self._radius)
        return (a - b).dot(a - b) > least * least

    def points_under(
        self, origin: Vec3, normal: Vec3, wanted: Value
    ) -> Iterator[tuple[Vec3, Value, Value]]:
        """The lowest point and the corners of what lies flat, their heights, and which are near."""
        is_cylinder = self._geom.is_a(GeomType.CYLINDER)
        aside = var((self._rotation @ Vec3(*_SKEW)).across(normal).unit())
        first, last, near = var(Vec3.zero()), var(Vec3.zero()), var(wanted)
        for turn in loop(select(self.is_smooth, 1, select(is_cylinder, 4, 5))):
            break_if(~any_lane(near))
            bias = select(self.is_smooth | is_cylinder, 0.0, _BIAS)
            tilt = select(turn == 0, bias, self._flat)
            point = var(self.lowest(normal + aside.get() * tilt, near))
            with when(is_cylinder & (turn > 0)):  # the other rim, and a triangle on this one
                axis = self._rotation.columns[2]
                end, spoke = axis * first.dot(axis), first.across(axis)
                third = axis.cross(spoke) * (select(turn == 2, 1.0, -1.0) * 3**0.5 / 2)
                point.set(select(turn == 1, spoke - end, end - spoke * 0.5 + third))
            here = point.get()
            height = (here - origin).dot(normal)
            new = (turn == 0) | (self.are_apart(here, first) & self.are_apart(here, last))
            near.set(near & ((turn > 0) | (height < self._margin)))
            first.set(select(turn == 0, here, first))
            last.set(here)
            aside.set(select(turn == 0, aside, normal.cross(aside.get())))
            yield here, height, near & new & (height < self._margin)

    def points_on_ridge(
        self,
        origin: Vec3,
        line: Vec3,
        level: Vec3,
        extent: tuple[Value, Value],
        faces: tuple[Vec3, Vec3],
        up: Vec3,
        wanted: Value,
        nearest: bool = False,
    ) -> Iterator[tuple[Value, Vec3, Vec3]]:
        """The lowest crossing of a ridge, and the two ends of what lies flat along it.

        Each is a point from the origin, between where it counts and its normal. The ridge has its
        `extent` along `level`. With `nearest`, `up` may be any direction that leads into the shape.
        """

        def is_on_ridge(point: Vec3) -> Value:
            return (point.dot(level) > extent[0]) & (point.dot(level) < extent[1])

        normal, first, crosses = var(up), var(Vec3.zero()), var(wanted)
        for turn in loop(select(self.is_smooth, 1, 3)):
            break_if(~any_lane(crosses))
            above = normal.get() if nearest else up
            tilt = select(turn == 0, 0.0, select(turn == 1, FLAT, -FLAT))
            tilted, sway = (line + above * tilt).unit(), select(turn == 0, self.leaning, _SWAY)
            above, arc = above.across(tilted), []
            for face, way in zip(faces, (-1.0, 1.0), strict=True):
                end = select(turn == 0, face, normal).across(tilted)
                end = (end + tilted.cross(end) * (sway * way)).unit()
                if nearest:
                    end = select(end.dot(above) < 0.0, tilted.cross(above) * way, end)
                arc.append(end)
            reach, place = select(turn == 0, self._margin, HUGE), first.dot(level)
            beyond = select(turn == 1, place - extent[1], extent[0] - place) > 0.0
            seeks, exact = crosses & ((turn == 0) | ~beyond), turn == 0 if nearest else None
            found, point, met = self.over_line(origin, tilted, arc, above, reach, seeks, exact)
            crosses.set(select(turn == 0, met, crosses))
            normal.set(select(turn == 0, found.normal, normal))
            first.set(select(turn == 0, point, first))
            new = (turn == 0) | self.are_apart(point, first) | ~is_on_ridge(first)
            yield met & new & is_on_ridge(point), point, normal.get()

    def over_line(
        self,
        origin: Vec3,
        line: Vec3,
        arc: Sequence[Vec3],
        up: Vec3,
        reach: Value,
        wanted: Value,
        nearest: Value | None = None,
    ) -> tuple[Clearance, Vec3, Value]:
        """The best normal of an arc that turns about a line by the right hand, through `up`.

        Also the shape's point over the line, and whether it is within reach and inside the arc.
        If the `nearest` is asked for, and the shape is clear of the line, that is the point.
        """
        side, found, crosses = line.cross(up), Clearance.unknown(), var(wanted)
        left, right, searching = var(Vec3.zero()), var(Vec3.zero()), var(wanted)
        is_clear = var(False)
        for turn in loop(_MOST_STEPS):
            of_chord = (right - left).cross(line)
            if nearest is not None:  # one corner may be lowest along both ends of the arc
                searching.set(searching & ((turn < 2) | (norm(of_chord) > self.rounding)))
            break_if(~any_lane(searching))
            normal = select(turn == 0, arc[0], select(turn == 1, arc[1], of_chord.unit()))
            point = self.lowest(normal, searching) - origin
            height, is_right = point.dot(normal), point.dot(side) > 0.0
            if nearest is not None:
                clear = searching & nearest & (height > _APART * self.rounding)
                is_right = select(clear, point.dot(line.cross(normal)) > 0.0, is_right)
                is_clear.set(is_clear | clear)
            found.improve(searching, normal, height, up)
            misses = (height >= reach) | select(is_right, turn == 1, turn == 0)
            settled = (turn > 1) & (left.dot(normal) - height <= self.rounding)
            crosses.set(crosses & ~(searching & misses))
            searching.set(searching & ~misses & ~settled)
            left.set(select(searching & ~is_right, point, left))
            right.set(select(searching & is_right, point, right))
        share = right.dot(side) / maximum((right - left).dot(side), TINY)
        if nearest is not None:
            chord = (right - left).across(line)
            foot = right.dot(chord) / maximum(chord.dot(chord), TINY)
            share = select(is_clear, clamp(foot, 0.0, 1.0), share)
            at_end = (right + (left - right) * share).across(line)
            normal = select(abs(foot - 0.5) < 0.5, chord.cross(line), at_end).unit()
            found.normal.set(select(is_clear, normal * sign(normal.dot(at_end)), found.normal))
        return found, right + (left - right) * share, crosses.get()

    def over_point(self, origin: Vec3, wanted: Value) -> tuple[Clearance, Value]:
        """The underside straight above a point, and whether it is near.

        A triangle that covers the point comes down from far above, one corner at a time.
        """
        high, wide = 4.0 * self._radius - origin.z, 0.02 * self._radius
        a, b, c = (var(Vec3(x * wide, y * wide, high)) for x, y in ((1, 0.3), (-1, 1), (-0.2, -1)))
        found, near, searching = Clearance.unknown(), var(wanted), var(wanted)
        for _ in loop(_MOST_STEPS):
            break_if(~any_lane(searching))
            normal = (b - a).cross(c - a).unit()
            point = self.lowest(normal, searching) - origin
            height = point.dot(normal)
            found.improve(searching, normal, height, Vec3.axis(2))
            near.set(near & ~(searching & (height >= self._margin)))
            searching.set(searching & near & (a.dot(normal) - height > self.rounding))
            to_a, to_b, to_c = (point.cross(corner).z >= 0.0 for corner in (a, b, c))
            for_a, for_b = to_b & ~to_c, to_c & ~to_a
            for corner, replaced in (a, for_a), (b, for_b), (c, ~for_a & ~for_b):
                corner.set(select(replaced, point, corner))
        return found, near.get()

    def nearest_to(
        self, origin: Vec3, normal: Vec3, height: Value, wanted: Value
    ) -> tuple[Vec3, Value]:
        """From a normal along which it is clear of a point, to the best one, by GJK."""
        searching = var(wanted & (height > _APART * self.rounding))
        normal, height, way = var(normal), var(height), var(normal)
        kept = [var(Vec3.zero()) for _ in range(3)]
        distance = var(HUGE)
        for turn in loop(_MOST_STEPS):
            break_if(~any_lane(searching))
            new = self.lowest(way.get(), searching) - origin
            better = searching & (new.dot(way) > height)
            normal.set(select(better, way, normal))
            height.set(select(better, new.dot(way), height))
            old, last = [var(select(turn == 0, new, corner)) for corner in kept], distance.get()
            for _ in loop(3):
                a, b, c = (corner.get() for corner in old)
                point = _nearest_beside(new, a, b)
                nearer = norm(point) < distance
                distance.set(select(nearer, norm(point), distance))
                for target, value in zip((way, *kept), (point.unit(), new, a, b), strict=True):
                    target.set(select(nearer, value, target))
                for target, value in zip(old, (b, c, a), strict=True):
                    target.set(value)
            searching.set(searching & (distance < last) & (distance - height > self.rounding))
        return normal.get(), height.get()


def _nearest_beside(new: Vec3, a: Vec3, b: Vec3) -> Vec3:
    """To the origin: a point within the triangle, or else on its side from `new` to `a`."""
    u, v = a - new, b - new
    area = u.cross(v)
    squared, s, t = area.dot(area), v.cross(new).dot(area), new.cross(u).dot(area)
    within = (s > 0.0) & (t > 0.0) & (s + t < squared) & (squared > 1e-8 * u.dot(u) * v.dot(v))
    on_side = new + u * clamp(-new.dot(u) / maximum(u.dot(u), TINY), 0.0, 1.0)
    return select(within, area * (new.dot(area) / maximum(squared, TINY)), on_side)
