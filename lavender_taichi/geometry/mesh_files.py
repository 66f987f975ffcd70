"""The vertices and triangles in OBJ, STL, COLLADA, binary glTF and MSH files."""

import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.files import decode, is_file
from lavender_taichi.spec.parts import MeshSpec

MAX_MESH_BYTES = 256 * 2**20
MAX_MESH_VERTICES = 20_000_000  # counting each use of a part that a file's nodes repeat

Piece = tuple[Floats, Ints]

_NO_FACES: Ints = np.empty((0, 3), np.int32)
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
_NOT_GEOMETRY = re.compile(
    "library_(images|effects|materials|lights|cameras|animations)|instance_(light|camera)"
    "|bind_material|extra|contributor|created|modified"
)
_GLTF_COMPRESSIONS = frozenset({"KHR_draco_mesh_compression", "EXT_meshopt_compression"})


def read_mesh_file(spec: MeshSpec, path: Path) -> Piece:
    """All of a file's parts, each where its node puts it, in the file's own axes."""
    kind = path.suffix.lower().lstrip(".")
    if kind not in _READERS:
        raise spec.error(f"{path} is not supported: convert it to OBJ, STL, DAE or GLB")
    if not is_file(path):
        raise spec.error(f"there is no mesh file at {path}")
    if path.stat().st_size > MAX_MESH_BYTES:
        raise spec.error(f"{path} is over the limit of {MAX_MESH_BYTES >> 20} MiB for a mesh")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PendingDeprecationWarning)  # pycollada uses np.matrix
            vertices, faces = _joined(path.read_bytes(), _READERS[kind])
    except Exception as error:  # the libraries report a damaged file in many ways
        raise spec.error(f"{path} cannot be read as {kind.upper()}: {error}") from error
    if not len(vertices):
        raise spec.error(f"{path} has no vertices: it is empty, cut short or not {kind.upper()}")
    return vertices, faces


def _joined(raw: bytes, reader: Callable[[bytes], Iterator[Piece]]) -> Piece:
    if raw.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer; fetch the mesh with `git lfs pull`")
    vertices, faces, count = [np.empty((0, 3))], [_NO_FACES], 0
    for points, triangles in reader(raw):
        vertices.append(points)
        faces.append(triangles + count)
        count += len(points)
        if count > MAX_MESH_VERTICES:
            raise ValueError(f"a mesh may have at most {MAX_MESH_VERTICES:,} vertices")
    return np.concatenate(vertices), np.concatenate(faces).astype(np.int32)


def _with_trimesh(raw: bytes, kind: str) -> Iterator[Piece]:
    import trimesh

    loaded = trimesh.load(io.BytesIO(raw), kind, process=False, skip_materials=True)
    for part in loaded.dump() if isinstance(loaded, trimesh.Scene) else [loaded]:
        if isinstance(part, trimesh.Trimesh):
            yield part.vertices, np.asarray(part.faces, np.int32).reshape(-1, 3)
        elif isinstance(part, trimesh.PointCloud):
            yield part.vertices, _NO_FACES


def _stl(raw: bytes) -> Iterator[Piece]:
    count = int.from_bytes(raw[80:84], "little")
    if 84 + 50 * count > len(raw):  # padding may follow a binary file
        yield from _with_trimesh(decode(raw).encode(), "stl")
    else:
        corners = np.frombuffer(raw, _STL_TRIANGLE, count, 84)["corners"]
        yield corners.reshape(-1, 3), np.arange(3 * count, dtype=np.int32).reshape(-1, 3)


def obj_text(raw: bytes) -> str:
    """With continued lines joined, no comments, and every index counted from the file's start."""
    text = re.sub(r"#.*", "", decode(raw).replace("\\\n", " "))
    if not re.search(r"\n[ \t]*f[^\n-]*-", text):
        return text
    lines, counts = [line.split() for line in text.split("\n")], Counter[str]()

    def absolute(corner: str) -> str:
        indices = zip(corner.split("/"), ("v", "vt", "vn"), strict=False)
        return "/".join(
            str(max(counts[kind] + 1 + int(index), 0)) if index.startswith("-") else index
            for index, kind in indices
        )

    for words in filter(None, lines):
        counts[words[0]] += 1
        if words[0] == "f":
            words[1:] = map(absolute, words[1:])
    return "\n".join(map(" ".join, lines))


def _obj(raw: bytes) -> Iterator[Piece]:
    text = "\n" + obj_text(raw)
    if not (points := re.findall(r"\n[ \t]*v[ \t](.*)", text)):
        return
    vertices = np.loadtxt(points, usecols=(0, 1, 2), ndmin=2)
    polygons = re.sub(r"/\S*", "", "\n".join(re.findall(r"\n[ \t]*f[ \t](.*)", text)))
    corners = [
        index
        for polygon in map(str.split, polygons.split("\n"))
        for last in range(2, len(polygon))
        for index in (polygon[0], polygon[last - 1], polygon[last])
    ]
    used, faces = np.unique(np.fromiter(map(int, corners), np.int64), return_inverse=True)
    if len(used) and not 1 <= used[0] <= used[-1] <= len(vertices):
        raise ValueError(f"a face names a vertex outside 1 to {len(vertices)}")
    yield vertices[used - 1] if corners else vertices, faces.reshape(-1, 3).astype(np.int32)


def _glb(raw: bytes) -> Iterator[Piece]:
    if not raw.startswith(b"glTF"):
        raise ValueError("it does not start as a binary glTF file does")
    header = json.loads(raw[20 : 20 + int.from_bytes(raw[12:16], "little")])
    if _GLTF_COMPRESSIONS.intersection(header.get("extensionsRequired", ())):
        raise ValueError("its geometry is compressed; export it without compression")
    return _with_trimesh(raw, "glb")


def collada_surfaces(document: Any) -> Iterator[tuple[Any, Any, int]]:
    """Each primitive that has an area, its triangles, and -1 if they are mirrored or else 1."""
    from collada.lineset import BoundLineSet

    scene = document.scene or next(iter(document.scenes), None)
    for geometry in scene.objects("geometry") if scene else ():
        winding = -1 if np.linalg.det(geometry.matrix) < 0 else 1
        for primitive in geometry.primitives():
            if not isinstance(primitive, BoundLineSet) and len(primitive):
                is_polygons = hasattr(primitive, "triangleset")
                yield primitive, primitive.triangleset() if is_polygons else primitive, winding


def _collada(raw: bytes) -> Iterator[Piece]:
    """In metres. `up_axis` turns nothing, as in ROS, for which these files are made."""
    import collada

    document = collada.Collada(io.BytesIO(_geometry_only(decode(raw))))
    for _, surface, winding in collada_surfaces(document):
        used, corners = np.unique(surface.vertex_index, return_inverse=True)
        points = surface.vertex[used].astype(np.float64) * (document.assetInfo.unitmeter or 1)
        yield points, corners.reshape(-1, 3).astype(np.int32)[:, ::winding]


def _geometry_only(text: str) -> bytes:
    """Broken materials are common. Without them, every error that is left concerns the shape."""
    if "<!ENTITY" in text:
        raise ValueError("entity declarations are not allowed")
    root = ElementTree.fromstring(text.strip())
    for parent in root.iter():
        parent[:] = [
            child for child in parent if not _NOT_GEOMETRY.fullmatch(child.tag.rpartition("}")[2])
        ]
    return bytes(ElementTree.tostring(root))


def _msh(raw: bytes) -> Iterator[Piece]:
    """MuJoCo's binary format: four counts, then positions, normals, texture coordinates, faces."""
    points, normals, texels, faces = np.frombuffer(raw, "<i4", 4).tolist()
    face_offset = 16 + 12 * (points + normals) + 8 * texels
    if min(points, normals, texels, faces) < 0 or len(raw) != face_offset + 12 * faces:
        raise ValueError("its length is not what the counts in its header call for")
    vertices = np.frombuffer(raw, "<f4", 3 * points, 16).reshape(-1, 3).astype(np.float64)
    yield vertices, np.frombuffer(raw[face_offset:], "<i4").reshape(-1, 3)


_READERS: dict[str, Callable[[bytes], Iterator[Piece]]] = {
    "obj": _obj,
    "stl": _stl,
    "dae": _collada,
    "glb": _glb,
    "msh": _msh,
}
