"""Where a ray, given in a primitive's frame, meets it. All lanes are tested at once."""

from collections.abc import Callable

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.language import HUGE, TINY, as_value, clamp, epsilon, maximum, select
from lavender_taichi.kernels.maths.algebra import Vec3, norm
from lavender_taichi.kernels.rays.geometry import (
    ROUNDINGS,
    Chord,
    Hit,
    Ray,
    ball_chord,
    box_chord,
    slab_chord,
)


def hit_plane(ray: Ray, size: Vec3) -> Hit:
    """Only from above, and within its half extents."""
    distance = ray.origin.z / maximum(-ray.direction.z, TINY)
    point = abs(ray.at(distance))
    from_above = (ray.direction.z < -ROUNDINGS * epsilon()) & (distance >= 0.0)
    within = (point.x <= size.x) & (point.y <= size.y)
    return Hit(select(from_above & within, distance, HUGE), lambda: Vec3.axis(2))


def hit_sphere(ray: Ray, size: Vec3) -> Hit:
    return _hit(ray, ball_chord(ray.origin, ray.direction, size.x), lambda point: point)


def hit_capsule(ray: Ray, size: Vec3) -> Hit:
    end = Vec3(0, 0, size.y)
    top, bottom = (ball_chord(ray.origin + way, ray.direction, size.x) for way in (-end, end))
    return _hit(
        ray,
        _cylinder_chord(ray, size) | top | bottom,
        lambda point: point - Vec3(0, 0, clamp(point.z, -size.y, size.y)),
    )


def hit_ellipsoid(ray: Ray, size: Vec3) -> Hit:
    shrink = size.map(lambda radius: 1.0 / radius)
    chord = ball_chord(ray.origin.times(shrink), ray.direction.times(shrink), as_value(1.0))
    return _hit(ray, chord, lambda point: point.times(shrink).times(shrink))


def hit_cylinder(ray: Ray, size: Vec3) -> Hit:
    def outwards(point: Vec3) -> Vec3:
        on_cap = abs(point.z) - size.y > norm(_flat(point)) - size.x
        return select(on_cap, Vec3(0, 0, point.z), _flat(point))

    return _hit(ray, _cylinder_chord(ray, size), outwards)


def hit_box(ray: Ray, size: Vec3) -> Hit:
    chord = box_chord(ray.origin, ray.direction, size)
    return _hit(ray, chord, lambda point: (abs(point) - size).largest_axis().times(point))


PRIMITIVES: dict[GeomType, Callable[[Ray, Vec3], Hit]] = {
    GeomType.PLANE: hit_plane,
    GeomType.SPHERE: hit_sphere,
    GeomType.CAPSULE: hit_capsule,
    GeomType.ELLIPSOID: hit_ellipsoid,
    GeomType.CYLINDER: hit_cylinder,
    GeomType.BOX: hit_box,
}


def _hit(ray: Ray, chord: Chord, outwards: Callable[[Vec3], Vec3]) -> Hit:
    distance = chord.first_crossing()
    return Hit(distance, lambda: outwards(ray.at(distance)).unit())


def _cylinder_chord(ray: Ray, size: Vec3) -> Chord:
    tube = ball_chord(_flat(ray.origin), _flat(ray.direction), size.x)
    return tube & slab_chord(ray.origin.z, ray.direction.z, size.y)


def _flat(vector: Vec3) -> Vec3:
    return Vec3(vector.x, vector.y, 0)
