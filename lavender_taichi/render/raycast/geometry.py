"""What the ray caster keeps of a scene: a look for each shape, or each material of a mesh."""

from typing import Any

import numpy as np

from lavender_taichi.compiler.meshes.bvh import Hierarchy, build_hierarchy, join_hierarchies
from lavender_taichi.compiler.rays.scenery import relief_tables
from lavender_taichi.compiler.rows import table
from lavender_taichi.core.columns import Floats, Ints, Table, floats, ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.kernels.pictures.tables import CornerNormals, Looks
from lavender_taichi.model.scenery import FARTHEST
from lavender_taichi.render.visuals.shapes import Piece
from lavender_taichi.render.visuals.visuals import VisualGeom, Visuals
from lavender_taichi.spec.parts import HeightfieldSpec

_SAMPLED_FACES = 1000  # for the mean colour of a textured mesh


class Mounts(Table):
    """Where each look is on its body, and what it is like unless an environment changes that."""

    body: Ints = ints()
    variant: Ints = ints()
    collider: Ints = ints()  # from which a solid primitive takes its size, or -1
    pos: Floats = floats(3)
    quat: Floats = floats(4)
    size: Floats = floats(3)
    top: Floats = floats()  # of a heightfield
    color: Floats = floats(3)


class SceneGeometry:
    """The planes come last."""

    def __init__(self, visuals: Visuals) -> None:
        self._hierarchies: list[Hierarchy] = []
        self._normals: list[Floats] = [np.empty((0, 3, 3))]
        self._known: dict[Any, tuple[int, Hierarchy, bool]] = {}  # by mesh and piece
        self._node_count = 0
        self._reliefs: dict[HeightfieldSpec, int] = {}
        geoms = sorted(visuals.shown, key=lambda geom: geom.spec.shape == GeomType.PLANE)
        rows = [_common(geom) | own for geom in geoms for own in self._own_columns(visuals, geom)]
        self.mounts, self.looks = table(Mounts, rows), table(Looks, rows)
        self.plane_count = int((self.looks.type == GeomType.PLANE).sum())
        self.has_meshes, self.has_heightfields = bool(self._hierarchies), bool(self._reliefs)
        self.tables: list[Table] = [
            self.looks,
            *relief_tables(list(self._reliefs)),
            *join_hierarchies(self._hierarchies),
            CornerNormals(*np.concatenate(self._normals).swapaxes(0, 1)),
        ]

    def _own_columns(self, visuals: Visuals, geom: VisualGeom) -> list[dict[str, Any]]:
        spec = geom.spec
        if spec.mesh:
            return [self._of_piece(geom, *each) for each in enumerate(visuals.pieces(geom))]
        if spec.heightfield:
            relief = self._reliefs.setdefault(spec.heightfield, len(self._reliefs))
            return [{"shape": relief, "top": max(spec.heightfield.heights), **_ground(geom)}]
        if spec.shape == GeomType.PLANE:
            x, y = (extent if extent > 0 else FARTHEST for extent in spec.size[:2])
            return [{"size": (x, y, 0.0), "endless": x == y == FARTHEST, **_ground(geom)}]
        return [{"collider": geom.collider, "color": _plain_color(geom)}]

    def _of_piece(self, geom: VisualGeom, number: int, piece: Piece) -> dict[str, Any]:
        key = geom.spec.mesh, number
        if key not in self._known:
            hierarchy = build_hierarchy(piece.vertices[piece.faces])
            self._known[key] = self._node_count, hierarchy, piece.is_closed
            self._node_count += len(hierarchy.nodes)
            self._hierarchies.append(hierarchy)
            self._normals.append(piece.normals[piece.faces[hierarchy.order]])
        root, hierarchy, is_closed = self._known[key]
        return {
            "shape": root,
            "two_sided": not is_closed,
            "pos": geom.pos + quats_rotate(geom.quat, hierarchy.centre),
            "size": hierarchy.nodes.high[0],
            "color": np.multiply((piece.rgba or geom.rgba)[:3], _mean_texel(piece)),
        }


def _common(geom: VisualGeom) -> dict[str, Any]:
    return {
        "body": geom.body,
        "variant": geom.spec.variant,
        "pos": geom.pos,
        "quat": geom.quat,
        "size": geom.spec.size,
        "type": geom.spec.shape,
        "shape": -1,
        "collider": -1,
        "top": 0.0,
        "segment": geom.body + 1,
        "gloss": geom.finish.specular,
        "two_sided": 0,
        "endless": 0,
        "squares": (0.0, 0.0),
        "odd_tint": (1.0, 1.0, 1.0),
    }


def _plain_color(geom: VisualGeom) -> Floats:
    texture = geom.finish.texture
    if texture is None or texture.pixels is None:
        return np.array(geom.rgba[:3])
    return np.asarray(texture.pixels.mean(axis=(0, 1)) / 255 * geom.rgba[:3])


def _ground(geom: VisualGeom) -> dict[str, Any]:
    """A texture becomes the mean colours of its opposite quarters, which keeps a chequer."""
    finish, texture = geom.finish, geom.finish.texture
    if texture is None or texture.pixels is None or texture.is_cube:
        return {"color": _plain_color(geom)}
    pixels = texture.pixels
    top, left = (np.arange(count) < count / 2 for count in pixels.shape[:2])
    is_odd = top[:, None] == left
    if is_odd.all():
        return {"color": _plain_color(geom)}
    even, odd = (np.maximum(pixels[part].mean(axis=0), 1.0) for part in (~is_odd, is_odd))
    half = np.array([1.0 if finish.uniform or n <= 0 else n for n in geom.spec.size[:2]])
    squares = np.abs(finish.repeat) / half
    return {"color": even / 255 * geom.rgba[:3], "odd_tint": odd / even, "squares": squares}


def _mean_texel(piece: Piece) -> Floats:
    if piece.image is None or piece.uv is None:
        return np.ones(3)
    faces = piece.faces[:: -(-len(piece.faces) // _SAMPLED_FACES)]
    u, v = (np.nan_to_num(piece.uv[faces].mean(axis=1)) % 1).T
    height, width = piece.image.shape[:2]
    texels = piece.image[((1 - v) * (height - 1)).astype(int), (u * (width - 1)).astype(int)]
    return np.asarray(texels.mean(axis=0) / 255)
