"""The stage that makes pictures. The lanes of a tile are neighbouring pixels of one image."""

from lavender_taichi.kernels.language import Value, largest_lane, loop, select, to_real, var, when
from lavender_taichi.kernels.maths.algebra import Mat3, Vec3, norm
from lavender_taichi.kernels.pictures.fields import Pixels
from lavender_taichi.kernels.pictures.shading import Spot, coat_of, packed, shade
from lavender_taichi.kernels.pictures.sighting import Sighting, sight
from lavender_taichi.kernels.pictures.tables import PictureView
from lavender_taichi.kernels.rays.geometry import Ray

_SHADOW_GAP = (
    2e-4  # of a point's distance from the camera: so far over it, its ray to the sun starts
)
_SHADOW_REACH = 1e3  # metres


def paint_pixels(m: PictureView, d: Pixels, meshes: bool, heightfields: bool) -> None:
    settings, image = m.picture, largest_lane(d.image[0])
    (left, row), axes = d.place[0], Mat3(*m.eye.axes[image])
    for pixel in loop(settings.run):
        column = left + to_real(pixel) * settings.stride
        x = (column - settings.centre[0]) / settings.focal[0]
        y = (settings.centre[1] - row) / settings.focal[1]
        stretch = norm(Vec3(x, y, 1))  # the distance along the ray for each metre of depth
        heading = axes @ (Vec3(x, y, -1) / stretch)
        start, end = settings.near * stretch, settings.far * stretch
        ray = Ray(heading * start, heading, end - start)
        seen, sunlit = _follow(m, image, ray, meshes, heightfields)
        depth = select(seen.prop >= 0, (start + seen.distance) / stretch, settings.far)
        spot = Spot(ray.at(seen.distance), heading, seen.normal, seen.prop, depth)
        coat = coat_of(m, spot)
        with when(settings.wants_rgb != 0):
            d.rgb[pixel] = packed(shade(m, spot, coat, sunlit))
        with when(settings.wants_depth != 0):
            d.depth[pixel] = depth
        with when(settings.wants_segmentation != 0):
            d.segmentation[pixel] = coat.segment
        with when(settings.wants_normal != 0):
            # At a mesh's outline, a smoothed normal can lean away.
            d.normal[pixel] = select(seen.normal.dot(heading) > 0.0, -seen.normal, seen.normal)


def _follow(
    m: PictureView, image: Value, ray: Ray, meshes: bool, heightfields: bool
) -> tuple[Sighting, Value]:
    """What a ray meets, and whether the sun shines there. One loop emits the search only once."""
    seen, sunlit = Sighting(var(0.0), var(Vec3.zero()), var(-1)), var(1)
    origin, direction, reach = var(ray.origin), var(ray.direction), var(ray.reach)
    for leg in loop(1 + m.picture.shadows):
        with when(reach > 0.0):
            onward = Ray(origin.get(), direction.get(), reach.get())
            found = sight(m, image, onward, meshes, heightfields)
            with when(leg == 0):
                seen.distance.set(found.distance)
                seen.normal.set(found.normal)
                seen.prop.set(found.prop)
                point, sun = ray.at(found.distance), m.picture.sun
                origin.set(point + found.normal * (_SHADOW_GAP * norm(point)))
                direction.set(sun)
                reach.set(select(found.normal.dot(sun) > 0.0, _SHADOW_REACH, 0.0))
            sunlit.set(select((leg > 0) & (found.prop >= 0), 0, 1))
    return Sighting(seen.distance.get(), seen.normal.get(), seen.prop.get()), sunlit != 0
