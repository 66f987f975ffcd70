"""The fields of rays."""

from lavender_taichi.kernels.data.field import (
    OUTPUT,
    SCRATCH,
    TILE_SCRATCH,
    Field,
    Fields,
    integer,
    real,
)
from lavender_taichi.kernels.maths.algebra import Frame, Vec3


class RayFields(Fields):
    ray_distance = real("ray", OUTPUT)  # to the first surface within reach, or -1
    ray_normal = Field(Vec3, "ray_with_normal", SCRATCH)  # of that surface, in the ray's frame
    bundle_frame = Field(Frame, "ray_bundle", SCRATCH)
    ray_window = integer("ray_window_bound", TILE_SCRATCH)  # the rays that a launch casts
