"""Reads the meshes that physics and rays need, each once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.geometry.hulls import (
    HullError,
    Polytope,
    Triangles,
    cached_polytope,
    hull_triangles,
)
from lavender_taichi.geometry.mesh_files import read_mesh_file
from lavender_taichi.spec.parts import IDENTITY, GeomSpec, MeshSpec, RecordSpec, SiteSpec


@dataclass(eq=False)
class Mesh:
    """Triangles in the frame of the geoms that use them."""

    spec: MeshSpec
    vertices: Floats
    faces: Ints  # empty for a cloud of points

    def error(self, problem: str) -> ModelError:
        """`problem` is the rest of a sentence that starts with the mesh's file."""
        return self.spec.error(f"{self.spec.path or 'the mesh'} {problem}")

    @cached_property
    def hull(self) -> Triangles:
        try:
            return hull_triangles(self.vertices)
        except HullError as problem:
            raise self.error(str(problem)) from None

    @cached_property
    def polytope(self) -> Polytope:
        try:
            return cached_polytope(self.vertices)
        except HullError as problem:
            raise self.error(str(problem)) from None

    @cached_property
    def solid(self) -> Floats:
        """The corners, of shape `(triangles, 3, 3)`, of the surface that holds the mass."""
        is_own_surface = len(self.faces) and self.spec.inertia != "convex"
        return self.vertices[self.faces if is_own_surface else self.hull.corners]

    @property
    def triangles(self) -> Floats:
        """The corners of the surface that is seen: its own, or the hull of a cloud of points."""
        return self.vertices[self.faces if len(self.faces) else self.hull.corners]


class MeshCache:
    def __init__(self) -> None:
        self._meshes: dict[MeshSpec, Mesh] = {}

    def of(self, geom: GeomSpec | SiteSpec | RecordSpec) -> Mesh:
        assert geom.mesh
        if geom.mesh not in self._meshes:
            self._meshes[geom.mesh] = load_mesh(geom.mesh)
        return self._meshes[geom.mesh]


def load_mesh(spec: MeshSpec) -> Mesh:
    if spec.path is None:
        if not spec.vertices:
            raise spec.error("the mesh has no file and no vertices")
        vertices = np.reshape(spec.vertices, (-1, 3)).astype(np.float64)
        faces = np.reshape(spec.faces, (-1, 3)).astype(np.int32)
    else:
        vertices, faces = read_mesh_file(spec, spec.path)
    mesh = Mesh(spec, vertices, faces[:, ::-1] if np.prod(spec.scale) < 0 else faces)
    if not (np.abs(vertices) < 1e30).all():
        raise mesh.error("has a vertex that is not finite")
    if faces.size and not 0 <= faces.min() <= faces.max() < len(vertices):
        raise mesh.error(f"has a face that names a vertex outside 0 to {len(vertices) - 1}")
    if any(spec.reference_pos) or spec.reference_quat != IDENTITY:
        vertices = (vertices - spec.reference_pos) @ quat_to_matrix(spec.reference_quat)
    mesh.vertices = vertices * spec.scale
    return mesh
