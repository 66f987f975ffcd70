"""The length of a spatial tendon and its moments, at a reference pose.

`kernels/forces/wrapping.py` explains the geometry, and follows it from step to step.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.compiler.rows import Term
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.transforms import quat_to_matrix


class Wrap(NamedTuple):
    body: int
    pos: Floats
    quat: Floats
    radius: float
    is_sphere: bool
    side: int


class Segment(NamedTuple):
    site_a: int
    site_b: int
    weight: float
    wrap: Wrap | None


class Course(NamedTuple):
    length: float
    leaving: Floats  # its directions at the first site and at the second
    arriving: Floats


def path_length(posture: Posture, path: Sequence[Segment]) -> float:
    return sum(segment.weight * _course(posture, segment).length for segment in path)


def path_terms(tree: Tree, posture: Posture, path: Sequence[Segment]) -> list[Term]:
    derivatives: dict[int, float] = defaultdict(float)
    for segment in path:
        course, ends = _course(posture, segment), (segment.site_a, segment.site_b)
        middle = segment.wrap.body if segment.wrap else tree.sites[segment.site_a].body
        carrying = tree.dofs_moving(middle)
        for site, gradient in zip(ends, (-course.leaving, course.arriving), strict=True):
            dofs = sorted(tree.dofs_moving(tree.sites[site].body) ^ carrying)
            rates = posture.motion(dofs, posture.site_frame(site)[0])[:, :3] @ gradient
            for dof, rate in zip(dofs, rates, strict=True):
                derivatives[dof] += segment.weight * (-rate if dof in carrying else rate)
    return [Term(dof, derivatives[dof]) for dof in sorted(derivatives)]


def _course(posture: Posture, segment: Segment) -> Course:
    a, b = (posture.site_frame(site)[0] for site in (segment.site_a, segment.site_b))
    if segment.wrap and (wrapped := _wrapped(posture, segment.wrap, a, b)):
        return wrapped
    length = math.dist(a, b)
    direction = (b - a) / length if length > 1e-15 else np.eye(3)[0]
    return Course(length, direction, direction)


def _wrapped(posture: Posture, wrap: Wrap, first: Floats, second: Floats) -> Course | None:
    rotation, radius = posture.rotation[wrap.body], wrap.radius
    centre = posture.pos[wrap.body] + rotation @ wrap.pos
    ends = np.array([first, second]) - centre
    if np.linalg.norm(ends, axis=1).min() <= radius:
        return None
    axis = _normal(*ends) if wrap.is_sphere else rotation @ quat_to_matrix(wrap.quat)[:, 2]
    a, b = ends = ends - np.outer(ends @ axis, axis)
    distances = np.linalg.norm(ends, axis=1)
    if distances.min() <= radius:
        return None

    def angle(start: Floats, end: Floats) -> float:
        return math.atan2(np.cross(start, end) @ axis, start @ end)

    def arc(incidence: float) -> float:
        slants = np.arcsin(radius * math.sin(incidence) / distances)
        return abs(winding) - 2 * incidence + float(slants.sum())

    winding, is_inside, incidence = angle(a, b), False, math.pi / 2
    if wrap.side >= 0:
        guide = posture.site_frame(wrap.side)[0] - centre
        is_inside = math.hypot(*guide) < radius
        winding = winding if is_inside else angle(a, guide) + angle(guide, b)
    if (arc(incidence) > 0) == is_inside:
        return None
    if is_inside:
        from scipy.optimize import brentq

        incidence = brentq(arc, 0, incidence, xtol=1e-14)
    lever = radius * math.sin(incidence)
    legs = np.sqrt(distances**2 - lever**2)
    around = legs.sum() - 2 * radius * math.cos(incidence) + lever * arc(incidence)
    climb = (second - first) @ axis
    length = math.hypot(around, climb)
    level = ends * (legs * (-1, 1))[:, None] + np.cross(axis, ends) * math.copysign(lever, winding)
    return Course(length, *(level / distances[:, None] ** 2 * around + axis * climb) / length)


def _normal(a: Floats, b: Floats) -> Floats:
    normal = np.cross(a, b)
    if math.hypot(*normal) <= 1e-15 * math.hypot(*a) * math.hypot(*b):
        normal = np.cross(a, 1 - np.eye(3)[abs(a).argmax()])
    return normal / math.hypot(*normal)
