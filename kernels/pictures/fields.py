"""The arrays of one lane of a batch of pixels."""

from lavender_taichi.kernels.data.field import (
    FIXED,
    OUTPUT,
    Field,
    Fields,
    Interval,
    integer,
    numbered,
    real,
)
from lavender_taichi.kernels.maths.algebra import Vec3


class Pixels(Fields):
    in_use = integer(1, FIXED)
    status = integer(1, OUTPUT)
    image = integer(1, FIXED)  # the same for a whole tile
    place = Field(Interval, 1, FIXED)  # the centre of its first pixel, as a column and a row

    # Each has a row for every pixel of the lane, or none if it is not wanted.
    rgb = real("rgb", OUTPUT)  # red + 256 green + 65536 blue, which float32 holds exactly
    depth = real("depth", OUTPUT)
    segmentation = integer("segmentation", OUTPUT)
    normal = Field(Vec3, "normal", OUTPUT)


PIXEL_FIELDS = numbered(Pixels)
