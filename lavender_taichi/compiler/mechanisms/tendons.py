"""The tables of fixed and spatial tendons."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lavender_taichi.compiler.bodies.mobility import Mobility
from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Entity, Tree
from lavender_taichi.compiler.rows import Term, TermList, table
from lavender_taichi.core.columns import Floats
from lavender_taichi.model.tables import Segments, Tendons
from lavender_taichi.spec.parts import TendonSpec


class Segment(NamedTuple):
    site_a: int
    site_b: int
    weight: float


def compile_tendons(
    tree: Tree, posture: Posture, mobility: Mobility, terms: TermList
) -> tuple[Tendons, Segments]:
    tendons = [(entity, tendon) for entity in tree.entities for tendon in entity.spec.tendons]
    has_paths = any(tendon.segments for _, tendon in tendons)
    relaxed = Posture(tree, tree.qpos_spring) if has_paths else posture
    rows = []
    segments: list[Segment] = []
    for entity, tendon in tendons:
        if bool(tendon.terms) == bool(tendon.segments):
            raise tendon.error("a tendon needs at least one joint, or else at least two sites")
        path = [
            Segment(entity.row(tendon, "site", a), entity.row(tendon, "site", b), weight)
            for a, b, weight in tendon.segments
        ]
        if path:
            own = _path_terms(posture, path)
            length0, rest = _path_length(posture, path), _path_length(relaxed, path)
        else:
            own = _joint_terms(tree, entity, tendon)
            length0 = sum(term.coefficient * tree.qpos0[term.qpos] for term in own)
            rest = sum(term.coefficient * tree.qpos_spring[term.qpos] for term in own)
        rows.append(
            {
                **vars(tendon),
                **terms.add(own),
                "segment_start": len(segments),
                "segment_count": len(path),
                "length0": length0,
                "spring_range": tendon.spring_range or (rest, rest),
                "invweight": mobility.along(own),
            }
        )
        segments += path
    return table(Tendons, rows), table(Segments, [segment._asdict() for segment in segments])


def _joint_terms(tree: Tree, entity: Entity, tendon: TendonSpec) -> list[Term]:
    coefficients: dict[int, float] = defaultdict(float)
    for name, coefficient in tendon.terms:
        coefficients[tree.scalar_joint(entity, tendon, name)] += coefficient
    return [
        Term(tree.joints[row].dofs.start, coefficient, tree.joints[row].qpos_start)
        for row, coefficient in coefficients.items()
    ]


def _span(posture: Posture, segment: Segment) -> Floats:
    return posture.site_frame(segment.site_b)[0] - posture.site_frame(segment.site_a)[0]


def _path_length(posture: Posture, path: Sequence[Segment]) -> float:
    return sum(each.weight * float(np.linalg.norm(_span(posture, each))) for each in path)


def _path_terms(posture: Posture, path: Sequence[Segment]) -> list[Term]:
    derivatives: dict[int, float] = defaultdict(float)
    for segment in path:
        span = _span(posture, segment)
        length = np.linalg.norm(span)
        direction = span / length if length > 1e-15 else np.eye(3)[0]
        dofs, motion = posture.site_motion(segment.site_b, segment.site_a)
        for dof, derivative in zip(dofs, motion[:, :3] @ direction, strict=True):
            derivatives[dof] += segment.weight * derivative
    return [Term(dof, derivatives[dof]) for dof in sorted(derivatives)]
