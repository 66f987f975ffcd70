"""A heightfield's grid, and the cells of it that a shape may touch, for all lanes at once.

Cells are split along the diagonal x = y. A ring of vertices at the depth of the base, a hair
outside the rim, makes the sides part of the surface. Only the heights are read lane by lane.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

from lavender_taichi.kernels.collision.broadphase import Candidate
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    Number,
    Value,
    any_lane,
    as_value,
    break_if,
    clamp,
    each_lane,
    floor,
    loop,
    maximum,
    minimum,
    repeat,
    select,
    to_integer,
    to_real,
    total,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, Vec3, norm

BLOCK = 4  # cells along the side of the square whose highest point `crest` holds
BLOCK_VERTICES = [(column, row) for row, column in product(range(BLOCK + 1), repeat=2)]
BORDER = BLOCK  # vertices round the grid in the plan's tables, all lower than any base
_SIDE_WIDTH = 3e-4  # metres


@dataclass(frozen=True)
class Bounds:
    """A segment or a box about the origin, swollen by a radius."""

    axes: Sequence[Vec3]
    halves: Sequence[Value]
    radius: Value

    def reach(self, direction: Vec3, length: Number | None = None) -> Value:
        """Times the direction's `length`, which need not be given."""
        core = (abs(a.dot(direction)) * h for a, h in zip(self.axes, self.halves, strict=True))
        return total(core) + self.radius * (norm(direction) if length is None else length)

    def clears(self, points: Sequence[Vec3], direction: Vec3) -> Value:
        """Whether it is beyond all of the points along a direction."""
        furthest = reduce(maximum, (point.dot(direction) for point in points))
        return furthest + self.reach(direction) < 0.0

    def gap_from(self, *points: Vec3) -> Vec3:
        """From their middle to the nearest point of the segment or the box."""
        middle = reduce(Vec3.__add__, points) * (1 / len(points))
        gap = -middle
        for axis, half in zip(self.axes, self.halves, strict=True):
            gap = gap + axis * clamp(axis.dot(middle), -half, half)
        return gap

    def is_apart(self, points: Sequence[Vec3]) -> Value:
        """Whether the line from their middle shows it to be clear of them."""
        return self.clears(points, self.gap_from(*points))

    def is_over(self, points: Sequence[Vec3]) -> Value:
        """The same, and of all below them."""
        gap = self.gap_from(*points)
        return self.clears(points, Vec3(gap.x, gap.y, maximum(gap.z, 0.0)))

    def get(self) -> "Bounds":
        """A copy, such as one lane takes before a loop."""
        axes, halves = [axis.get() for axis in self.axes], [half.get() for half in self.halves]
        return Bounds(axes, halves, self.radius.get())


class Terrain:
    """Points are in the heightfield's axes, and about geom b's centre, where float32 is precise.

    Columns and rows are whole reals, as Taichi cannot convert all lanes at once.
    """

    def __init__(self, m: ModelView, d: Data, candidate: Candidate) -> None:
        geom, field = candidate.a, m.geom.heightfield[candidate.a.index]
        relative = candidate.b.frame.seen_from(geom.frame)
        counts = m.heightfield.column_count[field], m.heightfield.row_count[field]
        self._m, self._d, self._near, self._stride = m, d, candidate.near, counts[0]
        self._start = m.heightfield.start[field] + (self._stride + 1) * BORDER
        self.frame = Frame.of(candidate.b.frame.pos, geom.frame.rotation)  # in the world
        self.rotation = relative.rotation  # of geom b
        self.cells = [to_real(count - (2 * BORDER + 1)) for count in counts]
        self.pitch = [2.0 * geom.size[k] / self.cells[k] for k in range(2)]
        self._origin = [(relative.pos[k] + geom.size[k]) / self.pitch[k] for k in range(2)]
        self._level, self.bottom = relative.pos.z, -geom.size.z - relative.pos.z

    def vertex(self, column: Value, row: Value, height: Value) -> Vec3:
        z = maximum(height - self._level, self.bottom)
        return Vec3(self._coordinate(0, column), self._coordinate(1, row), z)

    def nearest_corner(self) -> tuple[Vec3, Vec3, Vec3]:
        """The field's, and the normals of the two sides that meet there."""
        is_far = [
            2.0 * origin > cells for origin, cells in zip(self._origin, self.cells, strict=True)
        ]
        x, y = (self._coordinate(k, select(is_far[k], self.cells[k], 0.0)) for k in range(2))
        across, along = (Vec3.axis(k) * select(is_far[k], 1.0, -1.0) for k in range(2))
        return Vec3(x, y, 0), across, along

    def onto_field(self, point: Vec3) -> Vec3:
        x, y = (
            clamp(point[k], self._coordinate(k, as_value(0.0)), self._coordinate(k, self.cells[k]))
            for k in range(2)
        )
        return Vec3(x, y, maximum(point.z, self.bottom))

    def clearance(self, point: Vec3, wanted: Value) -> Value:
        """How far a point is above the top, or above the nearest rim."""
        column, row = (self._line_under(k, point[k], 0.0) for k in range(2))
        u, v = (
            clamp(point[k] / self.pitch[k] + (self._origin[k] - line), 0.0, 1.0)
            for k, line in enumerate((column, row))
        )
        height, aside = var(0.0), select(v > u, self._stride, 1)
        with each_lane(wanted):
            first, z = self._index(column, row), self._m.height.z
            low, third, high = z[first], z[first + aside], z[first + self._stride + 1]
            height.set(low + (third - low) * maximum(u, v) + (high - third) * minimum(u, v))
        return point.z - (height - self._level)

    def gather(
        self, column: Value, row: Value, steps: Sequence[tuple[int, int]], wanted: Value
    ) -> None:
        """Put the heights that are so many columns and rows from a vertex in `terrain_height`."""
        with each_lane(wanted):
            first = self._index(column, row)
            for slot, (across, along) in enumerate(steps):
                self._d.terrain_height[slot] = self._m.height.z[
                    first + self._stride * along + across
                ]

    def cells_near(self, bounds: Bounds) -> Iterator[tuple[Value, Value, Value]]:
        """Each lane's cells that may be within the bounds, with the lanes that still have one."""
        reach = Vec3(*(bounds.reach(Vec3.axis(k)) for k in range(3)))
        first, last = (
            [self._line_under(k, reach[k] * way, 1.0) for k in range(2)] for way in (-1, 1)
        )
        column, row = var(first[0]), var(first[1])
        with repeat():
            inside = self._near & (reach.z > self.bottom) & (row <= last[1])
            break_if(~any_lane(inside))
            with each_lane(inside):
                self._d.terrain_height[0] = self._m.crest.z[self._index(column, row)]
            low = inside & (self._d.terrain_height[0] - self._level > -reach.z)
            with when(any_lane(low)):
                self.gather(column, row, BLOCK_VERTICES, low)
                waiting = self._cull_block(bounds, column.get(), row.get(), last, low)
                with repeat():
                    break_if(~any_lane(waiting != 0))
                    bit = waiting & -waiting
                    waiting.set(waiting - bit)
                    yield (
                        column + _two_digits(bit, 0x5555, 0x3333),
                        row + _two_digits(bit, 0x0F0F, 0x00FF),
                        bit != 0,
                    )
            wraps = column + float(BLOCK) > last[0]
            column.set(select(wraps, first[0], column + float(BLOCK)))
            row.set(select(wraps, row + float(BLOCK), row))

    def _cull_block(
        self, bounds: Bounds, left: Value, front: Value, last: Sequence[Value], wanted: Value
    ) -> Value:
        """A variable with a bit for each cell of the gathered block that may touch the bounds."""
        bits, heights = var(0), self._d.terrain_height
        for j, row, in_row in _lines(front, last[1], wanted):
            for i, column, in_cell in _lines(left, last[0], in_row):
                corners = [
                    self.vertex(column + float(u), row + float(v), heights[slot])
                    for u, v in ((0, 0), (1, 0), (1, 1), (0, 1))
                    for slot in [j * (BLOCK + 1) + i + (v * (BLOCK + 1) + u)]
                ]
                near = in_cell & ~_is_clear(bounds, *corners)
                bits.set(bits + select(near, as_value(0x8000) >> (j * BLOCK + i), 0))
        return bits

    def _line_under(self, axis: int, coordinate: Value, beyond: float) -> Value:
        """The column or row of the nearest cell, even to a NaN, up to so many beyond the rim."""
        line = floor(self._origin[axis] + coordinate / self.pitch[axis])
        return minimum(maximum(line, -beyond), self.cells[axis] + (beyond - 1.0))

    def _coordinate(self, axis: int, line: Value) -> Value:
        on_grid = clamp(line, 0.0, self.cells[axis])
        return (on_grid - self._origin[axis]) * self.pitch[axis] + (line - on_grid) * _SIDE_WIDTH

    def _index(self, column: Value, row: Value) -> Value:
        return self._start + to_integer(row) * self._stride + to_integer(column)


def _lines(first: Value, last: Value, wanted: Value) -> Iterator[tuple[Value, Value, Value]]:
    for step in loop(BLOCK):
        line = first + to_real(step)
        inside = wanted & (line <= last)
        break_if(~any_lane(inside))
        yield step, line, inside


def _two_digits(bit: Value, ones: int, twos: int) -> Value:
    """Two binary digits of the place of a single bit, given the places that have each."""
    return select((bit & ones) == 0, 0.0, 1.0) + select((bit & twos) == 0, 0.0, 2.0)


def _is_clear(bounds: Bounds, a: Vec3, b: Vec3, c: Vec3, e: Vec3) -> Value:
    """Of a cell and all under it: by the line between the two, or by both triangles' planes."""
    first, second = (bounds.clears([a], (p - a).cross(q - a)) for p, q in ((b, c), (c, e)))
    return bounds.is_over([a, b, c, e]) | (first & second)
