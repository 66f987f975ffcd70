"""Meshes as they are seen: with normals, and with the materials of OBJ, COLLADA and glTF files."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ModelWarning
from lavender_taichi.core.files import decode, is_file
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.geometry.mesh_files import collada_surfaces, obj_text
from lavender_taichi.geometry.meshes import load_mesh
from lavender_taichi.render.visuals.materials import MAX_TEXTURE_SIDE, Pixels, read_image
from lavender_taichi.render.visuals.shapes import Piece, distinct, unit
from lavender_taichi.spec.parts import MeshSpec, Vector, vector

CREASE = np.radians(35)  # triangles that meet at a greater angle keep a sharp edge
WHITE: Vector = (1.0, 1.0, 1.0, 1.0)
_NO_NORMALS = np.empty((0, 3))


def read_pieces(spec: MeshSpec) -> list[Piece]:
    """In the frame of the mesh's geoms. Raises ModelError for a file that cannot be read."""
    mesh = load_mesh(spec)
    faces = mesh.faces if len(mesh.faces) else mesh.hull.corners
    pieces = [Piece(mesh.vertices, faces, _NO_NORMALS)]
    if spec.path and len(mesh.faces) and (reader := _READERS.get(spec.path.suffix.lower())):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", PendingDeprecationWarning)  # from pycollada
                pieces = [_placed(piece, spec) for piece in reader(spec.path)] or pieces
        except Exception as error:  # noqa: BLE001 - the libraries report a damaged file in many ways
            problem = f"{spec.source}: {spec.path.name} is drawn without its materials: {error}"
            warnings.warn(problem, ModelWarning, stacklevel=2)
    return [_with_normals(piece) for piece in pieces if len(piece.faces)]


def _placed(piece: Piece, spec: MeshSpec) -> Piece:
    turned = (piece.vertices - spec.reference_pos) @ quat_to_matrix(spec.reference_quat)
    faces = piece.faces[:, ::-1] if np.prod(spec.scale) < 0 else piece.faces
    return replace(piece, vertices=turned * spec.scale, faces=faces)


def _with_normals(piece: Piece) -> Piece:
    """Files' own normals are too often missing or wrong, so these come from the triangles."""
    corners = piece.vertices[piece.faces]
    flat = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    sides = unit(np.roll(corners, -1, axis=1) - corners)
    angles = np.arccos(np.clip(-(sides * np.roll(sides, 1, axis=1)).sum(axis=2), -1, 1)).ravel()
    points = distinct(piece.vertices)[1][piece.faces].ravel()
    normals = _smoothed(points, np.repeat(flat, 3, axis=0), angles)
    used = piece.faces.ravel()
    uv = np.empty((len(used), 0)) if piece.uv is None else piece.uv[used]
    kept, faces = distinct(np.column_stack([points, normals.round(3), uv]))
    return replace(
        piece,
        vertices=piece.vertices[used[kept]],
        faces=faces.reshape(-1, 3),
        normals=normals[kept],
        uv=None if piece.uv is None else uv[kept],
    )


def _smoothed(points: Ints, flat: Floats, weights: Floats, reach: int = 12) -> Floats:
    """For each corner, the mean normal of those at its point that lie within the crease angle."""
    order = np.argsort(points, kind="stable")
    points, flat, weighted = points[order], flat[order], (flat * weights[:, None])[order]
    total = weighted.copy()
    for gap in range(1, reach):
        first = np.flatnonzero(points[gap:] == points[:-gap])
        first = first[np.einsum("ij,ij->i", flat[first], flat[first + gap]) > np.cos(CREASE)]
        total[first] += weighted[first + gap]
        total[first + gap] += weighted[first]
    return unit(total)[np.argsort(order)]


def _beside(path: Path, name: str) -> Path:
    """Exporters write their own machine's paths, so the bare name is tried too."""
    written = Path(name.strip().removeprefix("file://").replace("\\", "/"))
    for found in (path.parent / written, path.parent / written.name):
        if is_file(found):
            return found
    raise FileNotFoundError(f"there is no file {name!r} beside it")


def _image(path: Path, name: str) -> Pixels | None:
    try:
        return read_image(_beside(path, name))
    except (OSError, ValueError) as error:
        warnings.warn(f"a texture of {path} is not drawn: {error}", ModelWarning, stacklevel=2)
        return None


def _obj(path: Path) -> Iterator[Piece]:
    import trimesh

    text, library = obj_text(path.read_bytes()), {}
    if "vt " not in text and "usemtl" not in text:
        return
    for line in text.split("\n"):
        if line.startswith("mtllib "):
            try:
                library[line[7:].strip()] = _beside(path, line[7:]).read_bytes()
            except FileNotFoundError:
                continue  # MJCF models name libraries that they do not ship or need
    images = _obj_images(path, decode(b"\n".join(library.values())))
    loaded = trimesh.load_scene(io.StringIO(text), "obj", process=False, resolver=library)
    for part in _parts(loaded):
        material = getattr(part.visual, "material", None)
        name = getattr(material, "name", None)
        is_stated = name in images
        rgba = vector(np.divide(material.diffuse, 255)) if material and is_stated else None
        yield _piece(part, images.get(name), rgba)


def _obj_images(path: Path, library: str) -> dict[str | None, Pixels | None]:
    images: dict[str | None, Pixels | None] = {}
    name = None
    for key, _, rest in (line.strip().partition(" ") for line in library.split("\n")):
        if key == "newmtl":
            name = rest.strip()
            images[name] = None
        elif key == "map_Kd":
            images[name] = _image(path, rest.split()[-1] if rest.startswith("-") else rest)
    return images


def _glb(path: Path) -> Iterator[Piece]:
    import trimesh

    for part in _parts(trimesh.load_scene(io.BytesIO(path.read_bytes()), "glb", process=False)):
        material, image, rgba = getattr(part.visual, "material", None), None, None
        if material is not None:
            factor = material.baseColorFactor
            linear = np.ones(4) if factor is None else factor / 255
            rgba = vector([*linear[:3] ** (1 / 2.2), linear[3]])
            if picture := material.baseColorTexture:
                picture.thumbnail((MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE))
                image = np.asarray(picture.convert("RGB"))
        elif part.visual.kind:
            rgba = vector(part.visual.main_color / 255)
        yield _piece(part, image, rgba)


def _parts(scene: Any) -> Iterator[Any]:
    return (part for part in scene.dump() if len(getattr(part, "faces", ())))


def _piece(part: Any, image: Pixels | None, rgba: Vector | None) -> Piece:
    uv = getattr(part.visual, "uv", None)
    uv = np.asarray(uv, float) if uv is not None and len(uv) == len(part.vertices) else None
    faces = np.asarray(part.faces, np.int32)
    return Piece(
        np.asarray(part.vertices), faces, _NO_NORMALS, uv, None if uv is None else image, rgba
    )


def _collada(path: Path) -> Iterator[Piece]:
    import collada

    text = decode(path.read_bytes()).strip()
    body = text.partition("?>")[2] if text.startswith("<?xml") else text  # it is UTF-8 by now
    tolerated = [collada.common.DaeUnsupportedError, collada.common.DaeBrokenRefError]
    document = collada.Collada(io.BytesIO(body.encode()), ignore=tolerated)
    images: dict[str, Pixels | None] = {}
    for primitive, surface, winding in collada_surfaces(document):
        points = surface.vertex[surface.vertex_index.ravel()].astype(np.float64)
        faces = np.arange(len(points), dtype=np.int32).reshape(-1, 3)[:, ::winding]
        piece = Piece(points * (document.assetInfo.unitmeter or 1), faces, _NO_NORMALS)
        if len(surface.texcoordset):
            uv = surface.texcoordset[0][surface.texcoord_indexset[0].ravel(), :2]
            piece = replace(piece, uv=uv.astype(np.float64))
        diffuse = primitive.material and primitive.material.effect.diffuse
        if isinstance(diffuse, tuple):
            piece = replace(piece, rgba=vector([*diffuse[:3], 1]))
        elif diffuse and piece.uv is not None:
            name = diffuse.sampler.surface.image.path
            if name not in images:
                images[name] = _image(path, name)
            if images[name] is not None:
                piece = replace(piece, image=images[name], rgba=WHITE)
        yield piece


_READERS = {".obj": _obj, ".glb": _glb, ".dae": _collada}
