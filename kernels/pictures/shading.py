"""Colours: a sun, a light at the camera, the sky, and chequered ground.

Light adds up in linear units, and its square root stands for sRGB's curve.
"""

from dataclasses import dataclass

from lavender_taichi.kernels.language import (
    Value,
    clamp,
    each_value,
    floor,
    maximum,
    select,
    sqrt,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.pictures.tables import PictureView

_FROM_GROUND, _FROM_SKY = (0.15, 0.14, 0.15), (0.4, 0.41, 0.46)
_FROM_CAMERA, _FROM_SUN = 0.14, (0.6, 0.57, 0.51)
_HAZE = 0.15  # the sine of the angle under the horizon at which it begins
_HIGHLIGHT = 0.3
_GRAZING = 1e-3  # the least cosine between a ray and a surface's normal


@dataclass(frozen=True)
class Spot:
    """What a pixel sees."""

    point: Vec3  # from the camera
    heading: Vec3
    normal: Vec3
    prop: Value  # or -1
    depth: Value


@dataclass(frozen=True)
class Coat:
    color: Vec3
    gloss: Value
    segment: Value
    haze: Value


def coat_of(m: PictureView, spot: Spot) -> Coat:
    coat = Coat(var(Vec3.zero()), var(0.0), var(0), var(0.0))
    for prop in each_value(spot.prop, spot.prop >= 0):
        look = m.prop.look[prop]
        coat.color.set(m.prop.color[prop])
        coat.gloss.set(m.look.gloss[look])
        coat.segment.set(m.look.segment[look])
        thickness = maximum(1.0 + spot.heading.dot(spot.normal) * (1 / _HAZE), 0.0)
        thickness = maximum(thickness, 1.5 * spot.depth / m.picture.far - 0.5)
        coat.haze.set(select(m.look.endless[look] != 0, thickness * thickness, 0.0))
        with when(m.look.squares[look][0] > 0.0):
            tinted = coat.color.get().times(m.look.odd_tint[look])
            coat.color.set(_mix(coat.color.get(), tinted, _odd_share(m, prop, spot)))
    return Coat(coat.color.get(), coat.gloss.get(), coat.segment.get(), coat.haze.get())


def shade(m: PictureView, spot: Spot, coat: Coat, sunlit: Value) -> Vec3:
    settings, normal = m.picture, spot.normal
    sunshine = select(sunlit, maximum(normal.dot(settings.sun), 0.0), 0.0)
    white, facing = Vec3(1, 1, 1), maximum(-normal.dot(spot.heading), 0.0)
    light = _mix(Vec3(*_FROM_GROUND), Vec3(*_FROM_SKY), 0.5 + 0.5 * normal.dot(settings.up))
    light = light + Vec3(*_FROM_SUN) * sunshine + white * (_FROM_CAMERA * facing)
    glint = maximum(normal.dot((settings.sun - spot.heading).unit()), 0.0)
    for _ in range(5):
        glint = glint * glint
    lit = coat.color.times(light.map(sqrt)) + white * (_HIGHLIGHT * coat.gloss * glint * sunshine)
    height = maximum(spot.heading.dot(settings.up), 0.0)
    sky = _mix(settings.horizon, settings.zenith, height * (2.0 - height))
    return select(spot.prop >= 0, _mix(lit, settings.horizon, coat.haze), sky)


def packed(color: Vec3) -> Value:
    red, green, blue = (floor(clamp(part, 0.0, 1.0) * 255.0 + 0.5) for part in color)
    return red + 256.0 * green + 65536.0 * blue


def _odd_share(m: PictureView, prop: Value, spot: Spot) -> Value:
    """How much of the pixel odd squares cover. Averaging keeps distant ground from flickering."""
    axes, squares = m.prop.quat[prop].matrix().transposed(), m.look.squares[m.prop.look[prop]]
    place, heading = axes @ (spot.point - m.prop.centre[prop]), axes @ spot.heading
    steepness, pixel = maximum(abs(heading.z), _GRAZING), spot.depth / m.picture.focal[1]
    x, y = (
        _mean_wave(place[k] * squares[k], (1.0 + abs(heading[k]) / steepness) * pixel * squares[k])
        for k in range(2)
    )
    return 0.5 - 0.5 * x * y


def _mean_wave(at: Value, width: Value) -> Value:
    """Of a wave that is 1 from 0 to 1 and -1 from 1 to 2."""
    width = maximum(width, 0.01)

    def integral(end: Value) -> Value:
        return abs(end - 2.0 * floor(0.5 * end + 0.5))

    return (integral(at + 0.5 * width) - integral(at - 0.5 * width)) / width


def _mix(first: Vec3, second: Vec3, share: Value) -> Vec3:
    return first + (second - first) * share
