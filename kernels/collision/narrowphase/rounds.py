"""Spheres and capsules against each other. A sphere is a capsule of no length."""

from lavender_taichi.kernels.collision.broadphase import candidates
from lavender_taichi.kernels.collision.narrowphase.contacts import keep_staged, stage
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    any_lane,
    clamp,
    epsilon,
    loop,
    maximum,
    select,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm


def collide_rounds(m: ModelView, d: Data) -> None:
    """One contact where the axes are nearest; one at each end of the overlap if parallel."""
    for candidate in candidates(m, d, Family.ROUND_ROUND):
        a, b = candidate.a, candidate.b
        (radius_a, half_a, _), (radius_b, half_b, _) = a.size, b.size
        u, v, offset = a.frame.z_axis, b.frame.z_axis, b.frame.pos - a.frame.pos
        cosine, across, centre = u.dot(v), u.cross(v), offset.dot(u)
        parallel = across.dot(across) < 8.0 * epsilon()
        crossing = offset.cross(v).dot(across) / maximum(across.dot(across), TINY)
        low, high = (clamp(centre + half_b * end, -half_a, half_a) for end in (-1.0, 1.0))
        twice = parallel & (high - low > 1e-3 * half_a)
        count = select(any_lane(twice & candidate.near), 2, 1)
        for slot in loop(count):
            s = select(parallel, select(slot == 0, low, high), clamp(crossing, -half_a, half_a))
            t = clamp(s * cosine - offset.dot(v), -half_b, half_b)
            s = clamp(t * cosine + centre, -half_a, half_a)
            gap = offset + v * t - u * s
            normal = _direction(gap, across, u)
            distance = select(twice | (slot == 0), norm(gap) - radius_a - radius_b, HUGE)
            stage(d, slot, b.frame.pos + v * t - normal * radius_b, normal, distance)
        keep_staged(m, d, candidate, count)


def _direction(gap: Vec3, across: Vec3, axis: Vec3) -> Vec3:
    """Axes that meet have no gap to follow, and are parted at right angles."""
    sideways = select(across.dot(across) > epsilon(), across, axis.perpendicular())
    return select(gap.dot(gap) > epsilon() ** 2, gap, sideways).unit()
