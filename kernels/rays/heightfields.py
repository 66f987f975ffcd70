"""Where a ray, given in a heightfield's frame, meets its top, its sides or the box of its base.

Cells are split along the diagonal x = y, as for collision. Only the heights are read lane by lane.
"""

from collections.abc import Sequence

from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    any_lane,
    break_if,
    epsilon,
    floor,
    gathered,
    loop,
    maximum,
    minimum,
    select,
    sign,
    to_integer,
    to_real,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.rays.geometry import (
    ROUNDINGS,
    SEAM,
    Hit,
    Ray,
    box_chord,
    inverse_slope,
)

_HEADROOM = 1e-3  # metres over the highest point, so that a ray from above starts in the open


class Relief:
    """A heightfield's grid. A place on it is counted in cells from its first corner."""

    def __init__(self, m: ModelView, row: Value, size: Vec3) -> None:
        self._heights, self._start = m.relief_height.z, m.relief.start[row]
        self.columns: Value = m.relief.column_count[row]
        self.rows: Value = m.relief.row_count[row]
        self.top: Value = m.relief.top[row]
        self.size, self._cells = size, [to_real(self.columns - 1), to_real(self.rows - 1)]
        self.scale = Vec3(*(0.5 * self._cells[k] / size[k] for k in range(2)), 1)

    def place(self, point: Vec3) -> Vec3:
        return (point + Vec3(self.size.x, self.size.y, 0)).times(self.scale)

    def height(self, place: Vec3) -> Value:
        column, row, u, v = self._cell(place)
        low, third, high = self._corners(column, row, v > u)
        return low + (third - low) * maximum(u, v) + (high - third) * minimum(u, v)

    def normal(self, point: Vec3) -> Vec3:
        """Of the face that a point of the surface is on."""
        place = self.place(point)
        column, row, u, v = self._cell(place)
        low, third, high = self._corners(column, row, v > u)
        first, second = low - third, third - high
        top = select(v > u, Vec3(second, first, 1), Vec3(first, second, 1)).times(self.scale).unit()
        off_top = abs(point.z - self.height(place)) * top.z
        off_base = minimum(abs(point.z), abs(point.z + self.size.z))
        off_box = Vec3(self.size.x - abs(point.x), self.size.y - abs(point.y), off_base)
        outwards = Vec3(point.x, point.y, point.z + 0.5 * self.size.z).signs()
        side = (-off_box).largest_axis()
        return select(off_top <= off_box.dot(side) + SEAM, top, side.times(outwards))

    def _cell(self, place: Vec3) -> tuple[Value, Value, Value, Value]:
        """The nearest cell, even to a NaN, and the place within it."""
        column, row = (minimum(maximum(floor(place[k]), 0.0), self._cells[k] - 1) for k in range(2))
        return column, row, place.x - column, place.y - row

    def _corners(self, column: Value, row: Value, upper: Value) -> Sequence[Value]:
        cell = row * to_real(self.columns) + column  # exact, as no grid has 2**24 heights

        def fetch() -> list[Value]:
            low = self._start + to_integer(cell)
            return [self._heights[low + step] for step in (0, 1, self.columns, self.columns + 1)]

        low, along, across, high = gathered(fetch)
        return low, select(upper, across, along), high


def hit_heightfield(relief: Relief, ray: Ray) -> Hit:
    distance = var(HUGE)
    vertical = abs(ray.direction.x) + abs(ray.direction.y) <= ROUNDINGS * epsilon()
    with when(vertical):
        distance.set(_drop(relief, ray))
    with when(~vertical):
        x, y, depth = relief.size
        below, above = -0.5 * depth, 0.5 * (relief.top + _HEADROOM)
        base, hills = (
            box_chord(ray.origin - Vec3(0, 0, middle), ray.direction, Vec3(x, y, abs(middle)))
            for middle in (below, above)
        )
        start, end = maximum(hills.enter, 0.0), minimum(hills.leave, ray.reach)
        with when(start <= end):
            nearer = Ray(ray.at(start), ray.direction, end - start)
            walked = _walk(relief, nearer, hills.enter > 0.0, hills.leave <= ray.reach)
            distance.set(start + walked)
        distance.set(minimum(distance, base.first_crossing()))
    found = distance.get()
    return Hit(found, lambda: relief.normal(ray.at(found)))


def _drop(relief: Relief, ray: Ray) -> Value:
    """A vertical ray stays in one triangle."""
    (x, y, z), size = ray.origin, relief.size
    over = (abs(x) <= size.x + SEAM) & (abs(y) <= size.y + SEAM)
    faces = Vec3(relief.height(relief.place(ray.origin)), 0, -size.z)
    distances = faces.map(lambda face: (face - z) * sign(ray.direction.z))
    a, b, c = (select(distance >= 0.0, distance, HUGE) for distance in distances)
    return select(over, minimum(a, minimum(b, c)), HUGE)


def _walk(relief: Relief, ray: Ray, enters: Value, leaves: Value) -> Value:
    """Follow the ray's clearance, which is linear between the grid's lines and diagonals.

    Where it `enters` or `leaves` the box round the hills under the surface, it meets a side.
    """
    origin, heading = relief.place(ray.origin), ray.direction.times(relief.scale)
    start, slope = (Vec3(each.x, each.y, each.x - each.y) for each in (origin, heading))
    inverse = slope.map(inverse_slope)
    way = inverse.signs()
    line = var(start.map(lambda at, ahead: floor(at) + maximum(ahead, 0.0), way))
    first = origin.z - relief.height(origin)
    here, before, now, was = var(0.0), var(0.0), var(first), var(first)
    below = first < 0.0
    reach = select(below & enters, 0.0, ray.reach)
    for _ in loop(2 * (relief.columns + relief.rows) + 1):
        walking = ~((now < 0.0) ^ below) & (here < reach)
        break_if(~any_lane(walking))
        # Lanes that are done go on too, so that a turn need not wait for the last one's heights.
        ahead = (line.get() - start).times(inverse)
        step = minimum(minimum(ahead.x, ahead.y), minimum(ahead.z, reach))
        for axis in range(3):
            line[axis].set(line[axis] + select(ahead[axis] <= step, way[axis], 0.0))
        place = origin + heading * step
        clearance = place.z - relief.height(place)
        for kept, value in ((before, here), (was, now), (here, step), (now, clearance)):
            kept.set(select(walking, value, kept))
    at_side = below & (enters | (leaves & (here >= reach)))
    between = before + (here - before) * was / (was - now)
    return select((now < 0.0) ^ below, between, select(at_side, here, HUGE))
