"""Reads the meshes that physics needs, each once."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lavender_taichi.compiler.hulls import HullError, Polytope, convex_polytope, hull_triangles
from lavender_taichi.loaders.files import decode, is_file
from lavender_taichi.model import Floats, Ints
from lavender_taichi.scene_spec import GeomSpec, MeshSpec, Shape
from lavender_taichi.transforms import quat_to_matrix

MAX_MESH_BYTES = 256 * 2**20


@dataclass(eq=False)
class Mesh:
    """Triangles in the frame of the geoms that use them."""

    spec: MeshSpec
    vertices: Floats
    faces: Ints  # empty for a cloud of points

    @cached_property
    def polytope(self) -> Polytope:
        try:
            return convex_polytope(self.vertices)
        except HullError as problem:
            raise self.spec.error(str(problem)) from None

    @cached_property
    def solid(self) -> Floats:
        """The corners, of shape `(triangles, 3, 3)`, of the surface that holds the mass."""
        if len(self.faces) and self.spec.inertia != "convex":
            return self.vertices[self.faces]
        try:
            return self.vertices[hull_triangles(self.vertices).corners]
        except HullError as problem:
            raise self.spec.error(str(problem)) from None


class MeshCache:
    def __init__(self) -> None:
        self._meshes: dict[MeshSpec, Mesh] = {}

    def of(self, geom: GeomSpec) -> Mesh:
        if geom.shape != Shape.MESH or geom.mesh is None:
            raise geom.error(
                f'fitting a {geom.shape.value} to a mesh is not supported yet: set type="mesh"'
            )
        if geom.mesh not in self._meshes:
            self._meshes[geom.mesh] = _load(geom.mesh)
        return self._meshes[geom.mesh]


def _load(spec: MeshSpec) -> Mesh:
    if spec.path is None:
        vertices = np.reshape(spec.vertices, (-1, 3)).astype(np.float64)
        faces = np.reshape(spec.faces, (-1, 3)).astype(np.int32)
    else:
        vertices, faces = _read_file(spec, spec.path)
    if not (np.abs(vertices) < 1e30).all():
        raise spec.error(f"{spec.path or 'the mesh'} has a vertex that is not finite")
    if faces.size and not 0 <= faces.min() <= faces.max() < len(vertices):
        raise spec.error(f"a face names a vertex outside 0 to {len(vertices) - 1}")
    vertices = (vertices - spec.reference_pos) @ quat_to_matrix(spec.reference_quat) * spec.scale
    is_mirrored = np.prod(spec.scale) < 0
    return Mesh(spec, vertices, faces[:, ::-1] if is_mirrored else faces)


def _read_file(spec: MeshSpec, path: Path) -> tuple[Floats, Ints]:
    kind = path.suffix.lower().lstrip(".")
    if kind not in ("obj", "stl"):
        raise spec.error(f"{path.name} is not supported yet: convert it to OBJ or STL")
    if not is_file(path):
        raise spec.error(f"there is no mesh file at {path}")
    if path.stat().st_size > MAX_MESH_BYTES:
        raise spec.error(f"{path} is over the limit of {MAX_MESH_BYTES >> 20} MiB for a mesh")
    import trimesh

    try:
        raw = path.read_bytes()
        stream = io.BytesIO(_plain_stl(raw) if kind == "stl" else _plain_obj(raw))
        loaded = trimesh.load(stream, kind, process=False)
        parts = loaded.dump() if isinstance(loaded, trimesh.Scene) else [loaded]
    except Exception as error:  # trimesh reports a damaged file in many ways
        raise spec.error(f"{path} cannot be read as {kind.upper()}: {error}") from error
    vertices, faces, count = [np.empty((0, 3))], [np.empty((0, 3), np.int32)], 0
    for part in parts:
        if isinstance(part, trimesh.Trimesh):
            faces.append(part.faces + count)
        if isinstance(part, trimesh.Trimesh | trimesh.PointCloud):
            vertices.append(part.vertices)
            count += len(part.vertices)
    if not count:
        raise spec.error(f"{path} has no vertices: it is empty, cut short or not {kind.upper()}")
    return np.concatenate(vertices), np.concatenate(faces).astype(np.int32)


def _plain_stl(raw: bytes) -> bytes:
    """Without the padding after a binary file, or as UTF-8 if it is text."""
    binary_length = 84 + 50 * int.from_bytes(raw[80:84], "little")
    return raw[:binary_length] if binary_length <= len(raw) else decode(raw).encode()


def _plain_obj(raw: bytes) -> bytes:
    # Texture coordinates and materials would make trimesh build textures, which needs Pillow.
    lines = (
        line.partition("#")[0].split() for line in decode(raw).replace("\\\n", " ").split("\n")
    )
    kept = (words for words in lines if words[:1] in (["v"], ["f"]))
    return "\n".join(" ".join(word.partition("/")[0] for word in words) for words in kept).encode()
