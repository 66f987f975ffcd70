"""The tables of fixed and spatial tendons."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from lavender_taichi.compiler.bodies.mobility import Mobility
from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Entity, Tree
from lavender_taichi.compiler.mechanisms.paths import Segment, Wrap, path_length, path_terms
from lavender_taichi.compiler.rows import Term, TermList, table
from lavender_taichi.core.enums import GeomType
from lavender_taichi.model.tables import Segments, TendonMasses, Tendons, Wraps
from lavender_taichi.spec.parts import TendonSpec, WrapSpec


class Route(NamedTuple):
    spec: TendonSpec
    path: list[Segment]
    terms: list[Term]
    masses: list[tuple[int, int]]  # the pairs of its terms that its armature couples


def route_tendons(tree: Tree, posture: Posture) -> list[Route]:
    routes = []
    for entity in tree.entities:
        for tendon in entity.spec.tendons:
            if bool(tendon.terms) == bool(tendon.segments):
                raise tendon.error("a tendon needs at least one joint, or else at least two sites")
            if tendon.armature and tendon.wraps:
                raise tendon.error("as in MuJoCo, a tendon that wraps a geom can have no armature")
            path = _path(entity, tendon)
            terms = path_terms(tree, posture, path) if path else _joint_terms(tree, entity, tendon)
            masses = _on_one_chain(tree, terms) if tendon.armature else []
            routes.append(Route(tendon, path, terms, masses))
    return routes


def added_masses(routes: Sequence[Route]) -> list[tuple[int, int, float]]:
    """Entries of the mass matrix's lower triangle at qpos0."""
    return [
        (terms[i].dof, terms[j].dof, tendon.armature * terms[i].coefficient * terms[j].coefficient)
        for tendon, _, terms, masses in routes
        for i, j in masses
    ]


def compile_tendons(
    tree: Tree, posture: Posture, mobility: Mobility, routes: Sequence[Route], terms: TermList
) -> tuple[Tendons, Segments, Wraps, TendonMasses]:
    relaxed = Posture(tree, tree.qpos_spring) if any(route.path for route in routes) else posture
    rows, masses = [], []
    segments: list[dict[str, Any]] = []
    wraps: list[dict[str, Any]] = []
    for tendon, path, own, coupled in routes:
        if path:
            length0, rest = path_length(posture, path), path_length(relaxed, path)
        else:
            length0 = sum(term.coefficient * tree.qpos0[term.qpos] for term in own)
            rest = sum(term.coefficient * tree.qpos_spring[term.qpos] for term in own)
        start = len(terms.rows)
        masses += [
            {"armature": tendon.armature, "first": start + i, "second": start + j}
            for i, j in coupled
        ]
        rows.append(
            {
                **vars(tendon),
                **terms.add(own),
                "segment_start": len(segments),
                "segment_count": len(path),
                "wrap_start": len(wraps),
                "wrap_count": len(tendon.wraps),
                "polynomial": any(tendon.higher_stiffness + tendon.higher_damping),
                "length0": length0,
                "spring_range": tendon.spring_range or (rest, rest),
                "invweight": mobility.along(own),
            }
        )
        for segment in path:
            if segment.wrap:
                wraps.append({"segment": len(segments), **segment.wrap._asdict()})
            segments.append(segment._asdict())
    tables = table(Tendons, rows), table(Segments, segments), table(Wraps, wraps)
    return *tables, table(TendonMasses, masses)


def _on_one_chain(tree: Tree, terms: Sequence[Term]) -> list[tuple[int, int]]:
    chains = [tree.lineage(term.dof) for term in terms]
    pairs = product(range(len(terms)), repeat=2)
    return [(i, j) for i, j in pairs if terms[j].dof in chains[i]]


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
