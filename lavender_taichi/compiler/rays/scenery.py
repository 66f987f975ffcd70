"""The tables of what rays can hit."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lavender_taichi.compiler.bodies.tree import Entity, Tree
from lavender_taichi.compiler.contacts.partners import Collider
from lavender_taichi.compiler.meshes.bvh import Forest, join_hierarchies
from lavender_taichi.compiler.meshes.seams import find_corners
from lavender_taichi.compiler.rays.bundles import bundle_rays
from lavender_taichi.compiler.rows import table
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ModelError, ModelWarning
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.core.transforms import compose
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.model.scenery import (
    FARTHEST,
    Bundles,
    Rays,
    ReliefHeights,
    Reliefs,
    Scenery,
    SurfaceKind,
    SurfaceRuns,
    Surfaces,
)
from lavender_taichi.model.sensors import Mounts
from lavender_taichi.spec.parts import IDENTITY, GeomSpec, HeightfieldSpec, MeshSpec

_ENDLESS = 1e3 * FARTHEST  # its square is finite in float32
_KINDS = {GeomType.HEIGHTFIELD: SurfaceKind.HEIGHTFIELD, GeomType.MESH: SurfaceKind.MESH}


def compile_scenery(
    tree: Tree,
    colliders: Sequence[Collider],
    meshes: MeshCache,
    forest: Forest,
    rays: Rays,
    mounts: Mounts,
) -> Scenery:
    """Warns of the meshes that cannot be read, and leaves them out.

    The forest holds those that collide as their triangles.
    """
    corners = find_corners([each.facets for _, each in forest.values()])
    bundles, shapes = bundle_rays(tree, rays, mounts), _Shapes(meshes, forest)
    geom_rows = {(c.entity, c.body, id(c.spec)): row for row, c in enumerate(colliders)}
    runs: list[list[dict[str, Any]]] = [[] for _ in SurfaceKind]
    for entity, body, geom in _seen_geoms(tree, rays, bundles):
        if columns := shapes.columns(geom, geom_rows.get((entity, body, id(geom)), -1)):
            placed = entity.placed(body, geom.pos, geom.quat)
            pos, quat = compose(*placed, columns.pop("centre", np.zeros(3)), IDENTITY)
            row = {"name": geom.name, "type": geom.shape, "body": body, "variant": geom.variant}
            row |= {"geom": -1, "shape": -1, "pos": pos, "quat": quat}
            runs[_KINDS.get(geom.shape, SurfaceKind.PRIMITIVE)].append(row | columns)
    if shapes.unreadable:
        problems = "\n".join(dict.fromkeys(shapes.unreadable.values()))
        warnings.warn(f"rays pass through these meshes:\n{problems}", ModelWarning, stacklevel=2)
    counts = np.array([len(run) for run in runs if len(rays)], np.int32)
    reliefs, heights = relief_tables(list(shapes.reliefs))
    nodes, exits, facets = join_hierarchies([each for _, each in forest.values()])
    return Scenery(
        ray=rays,
        ray_bundle=bundles,
        surface=table(Surfaces, [row for run in runs for row in run]),
        surface_run=SurfaceRuns(start=np.cumsum(counts, dtype=np.int32) - counts, count=counts),
        relief=reliefs,
        relief_height=heights,
        bvh_node=nodes,
        bvh_exit=exits,
        facet=facets,
        corner=corners,
    )


def _seen_geoms(tree: Tree, rays: Rays, bundles: Bundles) -> Iterator[tuple[Entity, int, GeomSpec]]:
    """No mesh is opened for nothing: a height scan, for one, never sees its robot."""
    views = set(zip(bundles.unseen_body.tolist(), rays.level[bundles.start].tolist(), strict=True))
    for entity in tree.entities if views else ():
        # As in MuJoCo, it is the material that counts, even where the geom has a colour too.
        opacities: dict[str | None, float] = {
            material.name: float(dict(material.attributes).get("rgba", "1").split()[-1])
            for material in entity.spec.materials
        }
        for row, body in entity.body_specs:
            moves = tree.bodies[row].last_dof >= 0
            if any(row != unseen and not (level and moves) for unseen, level in views):
                for geom in body.geoms:
                    if opacities.get(geom.material, geom.rgba[3]):
                        yield entity, row, geom


class _Shapes:
    """Collects the meshes and heightfields of the surfaces, each once."""

    def __init__(self, meshes: MeshCache, forest: Forest) -> None:
        self._meshes, self._forest = meshes, forest
        self.reliefs: dict[HeightfieldSpec, int] = {}
        self.unreadable: dict[MeshSpec, str] = {}

    def columns(self, geom: GeomSpec, collider: int) -> dict[str, Any] | None:
        """Those that depend on its shape, and the `centre` of a mesh."""
        if geom.mesh:
            return self._mesh_columns(geom, geom.mesh)
        if geom.heightfield:
            radius = math.hypot(*geom.size[:2], max(geom.size[2], *geom.heightfield.heights))
            relief = self.reliefs.setdefault(geom.heightfield, len(self.reliefs))
            return {"shape": relief, "size": geom.size, "radius": radius}
        if geom.shape == GeomType.PLANE:
            x, y = (extent if extent > 0 else _ENDLESS for extent in geom.size[:2])
            return {"size": (x, y, 0.0), "radius": math.hypot(x, y)}
        radius = PRIMITIVES[geom.shape].reach(*geom.size)
        return {"geom": collider, "size": geom.size, "radius": radius}

    def _mesh_columns(self, geom: GeomSpec, mesh: MeshSpec) -> dict[str, Any] | None:
        if mesh in self.unreadable:
            return None
        try:
            root, hierarchy = self._forest[self._meshes.of(geom)]
        except ModelError as error:
            self.unreadable[mesh] = str(error)
            return None
        box = hierarchy.nodes.high[0]
        return {"shape": root, "size": box, "radius": math.hypot(*box), "centre": hierarchy.centre}


def relief_tables(fields: Sequence[HeightfieldSpec]) -> tuple[Reliefs, ReliefHeights]:
    sizes = np.array([len(field.heights) for field in fields], np.int32)
    column_count = np.array([field.column_count for field in fields], np.int32)
    reliefs = Reliefs(
        start=np.cumsum(sizes, dtype=np.int32) - sizes,
        row_count=sizes // column_count,
        column_count=column_count,
        top=np.array([max(field.heights) for field in fields]),
    )
    return reliefs, ReliefHeights(z=np.concatenate([(), *(field.heights for field in fields)]))
