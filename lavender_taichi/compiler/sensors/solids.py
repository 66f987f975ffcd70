"""The probes that measure between convex solids: geoms, whether they collide or not, and sites."""

from itertools import product
from typing import Any

import numpy as np

from lavender_taichi.compiler.sensors.objects import Objects
from lavender_taichi.compiler.sensors.records import numbers, text
from lavender_taichi.compiler.sensors.wiring import Probe, Solid
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.core.transforms import compose, matrix_to_quat
from lavender_taichi.model.sensors import Measure
from lavender_taichi.spec.parts import ORIGIN, GeomSpec, RecordSpec, SiteSpec, vector

GAPS = {"distance": Measure.GAP, "normal": Measure.GAP_NORMAL, "fromto": Measure.GAP_ENDS}
_MOST_PAIRS = 100_000


def gap_probe(objects: Objects, record: RecordSpec, width: int) -> Probe:
    def side(number: int) -> list[Solid]:
        given = [kind for kind in ("geom", "body", "site") if text(record, f"{kind}{number}")]
        if len(given) != 1:
            raise record.error(f"give one of geom{number}, body{number} and site{number}")
        return _solids(objects, record, given[0], text(record, f"{given[0]}{number}"))

    firsts, seconds = side(1), side(2)
    if len(firsts) * len(seconds) > _MOST_PAIRS:
        raise record.error(f"a sensor may measure between at most {_MOST_PAIRS:,} pairs of geoms")
    pairs = [
        (b, a, True) if a.type > b.type else (a, b, False)
        for a, b in product(firsts, seconds)
        if max(a.type, b.type) > GeomType.PLANE
    ]
    return Probe(GAPS[record.kind], width, numbers=numbers(record, "cutoff", 0), pairs=pairs)


def enclosure_probe(objects: Objects, record: RecordSpec) -> Probe:
    """How far something stands out of a site."""
    (zone,) = _solids(objects, record, "site", text(record, "site"))
    kind, name = text(record, "objtype"), text(record, "objname")
    solids = _solids(objects, record, kind, name)
    if not solids or any(solid.type == GeomType.PLANE for solid in solids):
        raise record.error("what is enclosed must have at least one geom, and no plane")
    return Probe(Measure.PROTRUSION, pairs=[(zone, solid, False) for solid in solids])


def _solids(objects: Objects, record: RecordSpec, kind: str, name: str) -> list[Solid]:
    """An `xbody` stands for the geoms of its whole subtree."""
    entity = objects.entity
    if kind == "site":
        site = objects.tree.sites[entity.row(record, kind, name)]
        return [_solid(objects, record, site.body, site.spec)]
    if kind == "geom":
        return [_solid(objects, record, *entity.on_body(record, kind, name))]
    if kind not in ("body", "xbody"):
        raise record.error(f"a solid is a body, xbody, geom or site, not {kind!r}")
    root = entity.row(record, "body", name)
    rows = objects.subtree(root) if kind == "xbody" else [root]
    found = [(row, geom) for row, body in entity.body_specs if row in rows for geom in body.geoms]
    return [_solid(objects, record, *each) for each in found]


def _solid(objects: Objects, record: RecordSpec, body: int, part: GeomSpec | SiteSpec) -> Solid:
    if part.shape == GeomType.HEIGHTFIELD:
        raise record.error("as in MuJoCo, no distance to a heightfield can be measured")
    pos, quat = objects.entity.placed(body, part.pos, part.quat)
    extents: dict[str, Any] = {}
    if part.shape == GeomType.MESH:
        if not part.mesh:
            raise record.error(f"the site {part.name!r} needs a mesh")
        mesh = objects.meshes.of(part)
        polytope = mesh.polytope
        pos, quat = compose(pos, quat, polytope.centre, matrix_to_quat(polytope.axes))
        extents = {"mesh": mesh, "reach": float(np.linalg.norm(polytope.vertices, axis=1).max())}
    elif shape := PRIMITIVES.get(part.shape):
        size = part.size[: shape.count] + ORIGIN[shape.count :]
        extents = {"size": size, "reach": float(shape.reach(*size)), "geom": objects.collider(part)}
    return Solid(part.shape, body, vector(pos), vector(quat), **extents)
