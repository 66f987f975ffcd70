"""The nearest prop that a ray meets from outside."""

from collections.abc import Iterator
from dataclasses import dataclass

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.data.tables import span
from lavender_taichi.kernels.language import Value, maximum, minimum, var, when
from lavender_taichi.kernels.maths.algebra import Mat3, Vec3
from lavender_taichi.kernels.pictures.tables import PictureView
from lavender_taichi.kernels.rays.geometry import Hit, Ray
from lavender_taichi.kernels.rays.heightfields import Relief, hit_heightfield
from lavender_taichi.kernels.rays.meshes import nearer_facets
from lavender_taichi.kernels.rays.primitives import PRIMITIVES


@dataclass(frozen=True)
class Sighting:
    distance: Value
    normal: Vec3  # in world axes
    prop: Value  # or -1


def sight(m: PictureView, image: Value, ray: Ray, meshes: bool, heightfields: bool) -> Sighting:
    """The inside of a closed shape is not seen, so a camera in there looks out of it."""
    found = Sighting(var(ray.reach), var(Vec3.zero()), var(-1))
    for group in span(m.eye.group_start[image], m.eye.group_count[image]):
        with when(_passes(ray, found, m.group.centre[group], m.group.radius[group])):
            for prop in span(m.group.start[group], m.group.count[group]):
                with when(_passes(ray, found, m.prop.centre[prop], m.prop.radius[prop])):
                    axes = m.prop.quat[prop].matrix()
                    local = _seen_from(m.prop.centre[prop], axes, ray, found.distance.get())
                    for distance, normal in _nearer_hits(m, prop, local, meshes, heightfields):
                        found.distance.set(distance)
                        found.normal.set(axes @ normal)
                        found.prop.set(prop)
    return Sighting(found.distance.get(), found.normal.get(), found.prop.get())


def _passes(ray: Ray, found: Sighting, centre: Vec3, radius: Value) -> Value:
    along = (centre - ray.origin).dot(ray.direction)
    gap = ray.at(minimum(maximum(along, 0.0), found.distance)) - centre
    return gap.dot(gap) <= radius * abs(radius)


def _seen_from(centre: Vec3, axes: Mat3, ray: Ray, reach: Value) -> Ray:
    inverse = axes.transposed()
    return Ray(inverse @ (ray.origin - centre), inverse @ ray.direction, reach)


def _nearer_hits(
    m: PictureView, prop: Value, ray: Ray, meshes: bool, heightfields: bool
) -> Iterator[tuple[Value, Vec3]]:
    look, size = m.prop.look[prop], m.prop.size[prop]
    shape, kind = m.look.shape[look], m.look.type[look]
    for primitive, hit in PRIMITIVES.items():
        with when(kind == int(primitive)):
            yield from _if_in_front(ray, hit(ray, size))
    if heightfields:
        with when(kind == int(GeomType.HEIGHTFIELD)):
            yield from _if_in_front(ray, hit_heightfield(Relief(m, shape, size), ray))
    if meshes:
        with when(kind == int(GeomType.MESH)):
            two_sided = m.look.two_sided[look] != 0
            for facet, distance, weights in nearer_facets(m, ray, size, shape, two_sided):
                corners = m.corner_normal.a, m.corner_normal.b, m.corner_normal.c
                normals = Mat3.from_columns(*(corner[facet] for corner in corners))
                yield distance, (normals @ (weights / abs(weights).largest())).unit()


def _if_in_front(ray: Ray, hit: Hit) -> Iterator[tuple[Value, Vec3]]:
    with when(hit.distance < ray.reach):
        normal = hit.normal()
        with when(normal.dot(ray.direction) < 0.0):
            yield hit.distance, normal
