"""Widens one contact between convex shapes to a patch, by clipping one's feature to the other's."""

from collections.abc import Iterator

from lavender_taichi.kernels.collision.narrowphase.features import Feature, Polygon
from lavender_taichi.kernels.collision.narrowphase.quadrilateral import widest_corners
from lavender_taichi.kernels.collision.narrowphase.spread import spread_points
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import Value, loop, minimum, select, when
from lavender_taichi.kernels.maths.algebra import Vec3

_OVERHANG = 64.0  # roundings by which the clipping face is widened, so equal faces keep corners
_PARALLEL = 1e-4  # the squared sine under which two edges lie along each other
_PATCH_DEPTH = 0.5  # a patch must reach this share of the depth, or it is beside the contact


def patch_points(
    m: ModelView,
    d: Data,
    features: tuple[Feature, Feature],
    normal: Vec3,
    margin: Value,
    rounding: Value,
    full: bool = True,
) -> Iterator[tuple[Vec3, Value]]:
    """Up to four points of b's surface, with their distances; none if nothing lies flat.

    The features are in parts 0 and 1 of the polygons. A `full` patch is clipped to the flatter
    face and favours deep points. MuJoCo's is clipped to a's face if it has one, and goes by area.
    """
    a, b = features
    by_b = _b_lies_flatter(a, b) if full else (b.cosine > 0.0) & (a.cosine < 0.0)
    counts = a.outline.count, b.outline.count
    reference = Polygon(m, d, select(by_b, 1, 0), select(by_b, counts[1], counts[0]))
    incident = Polygon(m, d, select(by_b, 0, 1), select(by_b, *counts))
    along, other = ((polygon[1] - polygon[0]).unit() for polygon in (reference, incident))
    across, is_face = along.cross(other), reference.count > 2
    in_line = (counts[0] == 2) & (counts[1] == 2) & (across.dot(across) < _PARALLEL)
    with when((is_face & (incident.count > 1)) | in_line):
        outward, radius = select(by_b, -normal, normal), select(by_b, a.radius, b.radius)
        up = select(is_face, select(by_b, b.normal, a.normal), outward.across(along).unit())
        spare = Polygon(m, d, 2)
        for index in loop(reference.count):
            tail, head = reference.side(index)
            side = select(is_face, (head - tail).cross(up), head - tail).unit()
            _clip(incident, spare, side, side.dot(head) + _OVERHANG * rounding)
        level, cosine = up.dot(reference[0]), up.dot(outward)

        def point_at(index: Value) -> tuple[Vec3, Value]:
            height = (up.dot(incident[index]) - level) / cosine
            on_b = incident[index] - outward * select(by_b, height - b.radius, radius)
            return on_b, height - a.radius - b.radius

        if full:
            yield from spread_points(incident.count.get(), point_at, normal, margin)
            return
        _keep_under(incident, spare, up, level + (margin + a.radius + b.radius) / cosine, rounding)
        for index in _widest(spare):
            height = up.dot(spare[index]) - level
            foot, gap = spare[index] - up * height, height * cosine
            on_b = foot + outward * select(by_b, b.radius, gap - b.radius)
            yield on_b, gap - a.radius - b.radius


def _keep_under(polygon: Polygon, kept: Polygon, up: Vec3, level: Value, rounding: Value) -> None:
    """Without the repeats that clipping a segment leaves."""
    kept.count.set(0)
    for index in loop(polygon.count):
        tail, head = polygon.side(index)
        is_new = (head - tail).dot(head - tail) > (_OVERHANG * rounding) * (_OVERHANG * rounding)
        with when(is_new & (up.dot(head) < level)):
            kept.add(head)


def _widest(polygon: Polygon) -> Iterator[Value]:
    def after(index: Value) -> Value:
        return select(index + 1 < polygon.count, index + 1, 0)

    kept = widest_corners(polygon.count.get(), 0, after, polygon.__getitem__, starts=4)
    for turn in loop(minimum(polygon.count, 4)):
        yield select(turn < 2, select(turn == 0, *kept[:2]), select(turn == 2, *kept[2:]))


def face_normal(features: tuple[Feature, Feature], axis: Vec3, full: bool = True) -> Vec3:
    """From a to b: that of the flatter face, or for MuJoCo b's; the axis if there is none."""
    a, b = features
    of_b = _b_lies_flatter(a, b) if full else b.cosine > 0.0
    return select(of_b, -b.normal, select(a.cosine > 0.0, a.normal, axis))


def _b_lies_flatter(a: Feature, b: Feature) -> Value:
    return b.cosine > a.cosine + 1e-6


def patch_suffices(count: Value, deepest: Value, distance: Value, margin: Value) -> Value:
    """Whether a patch can stand for the contact at `distance`."""
    return (count > 1) & (margin - deepest >= _PATCH_DEPTH * (margin - distance))


def _clip(polygon: Polygon, spare: Polygon, normal: Vec3, offset: Value) -> None:
    """Sutherland and Hodgman's step. The result is built in `spare`, and the two change places."""
    spare.count.set(0)
    for index in loop(polygon.count):
        tail, head = polygon.side(index)
        before, after = normal.dot(tail) - offset, normal.dot(head) - offset
        with when(((before > 0.0) & (after < 0.0)) | ((before < 0.0) & (after > 0.0))):
            spare.add(tail + (head - tail) * (before / (before - after)))
        with when(after <= 0.0):
            spare.add(head)
    emptied = polygon.part.get()
    polygon.part.set(spare.part)
    polygon.count.set(spare.count)
    spare.part.set(emptied)
