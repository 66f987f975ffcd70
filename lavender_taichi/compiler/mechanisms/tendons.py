"""The tables of fixed and spatial tendons."""

from collections import defaultdict
from typing import Any

from lavender_taichi.compiler.bodies.mobility import Mobility
from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Entity, Tree
from lavender_taichi.compiler.mechanisms.paths import Segment, Wrap, path_length, path_terms
from lavender_taichi.compiler.rows import Term, TermList, table
from lavender_taichi.core.enums import GeomType
from lavender_taichi.model.tables import Segments, Tendons, Wraps
from lavender_taichi.spec.parts import TendonSpec, WrapSpec


def compile_tendons(
    tree: Tree, posture: Posture, mobility: Mobility, terms: TermList
) -> tuple[Tendons, Segments, Wraps]:
    tendons = [(entity, tendon) for entity in tree.entities for tendon in entity.spec.tendons]
    has_paths = any(tendon.segments for _, tendon in tendons)
    relaxed = Posture(tree, tree.qpos_spring) if has_paths else posture
    rows = []
    segments: list[dict[str, Any]] = []
    wraps: list[dict[str, Any]] = []
    for entity, tendon in tendons:
        if bool(tendon.terms) == bool(tendon.segments):
            raise tendon.error("a tendon needs at least one joint, or else at least two sites")
        if path := _path(entity, tendon):
            own = path_terms(tree, posture, path)
            length0, rest = path_length(posture, path), path_length(relaxed, path)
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
                "wrap_start": len(wraps),
                "wrap_count": len(tendon.wraps),
                "length0": length0,
                "spring_range": tendon.spring_range or (rest, rest),
                "invweight": mobility.along(own),
            }
        )
        for segment in path:
            if segment.wrap:
                wraps.append({"segment": len(segments), **segment.wrap._asdict()})
            segments.append(segment._asdict())
    return table(Tendons, rows), table(Segments, segments), table(Wraps, wraps)


def _joint_terms(tree: Tree, entity: Entity, tendon: TendonSpec) -> list[Term]:
    coefficients: dict[int, float] = defaultdict(float)
    for name, coefficient in tendon.terms:
        coefficients[tree.scalar_joint(entity, tendon, name)] += coefficient
    return [
        Term(tree.joints[row].dofs.start, coefficient, tree.joints[row].qpos_start)
        for row, coefficient in coefficients.items()
    ]


def _path(entity: Entity, tendon: TendonSpec) -> list[Segment]:
    wraps = {wrap.segment: _wrap(entity, wrap) for wrap in tendon.wraps}
    return [
        Segment(entity.row(tendon, "site", a), entity.row(tendon, "site", b), weight, wraps.get(k))
        for k, (a, b, weight) in enumerate(tendon.segments)
    ]


def _wrap(entity: Entity, wrap: WrapSpec) -> Wrap:
    body, geom = entity.on_body(wrap, "geom", wrap.geom)
    if geom.shape not in (GeomType.SPHERE, GeomType.CYLINDER):
        raise wrap.error(f"the geom {wrap.geom!r} must be a sphere or a cylinder")
    side = entity.row(wrap, "site", wrap.side_site) if wrap.side_site else -1
    pos, quat = entity.placed(body, geom.pos, geom.quat)
    return Wrap(body, pos, quat, geom.size[0], geom.shape == GeomType.SPHERE, side)
