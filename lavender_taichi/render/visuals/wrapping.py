"""Texture coordinates for a material's texture, as MuJoCo lays it on a geom."""

from dataclasses import replace

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import GeomType
from lavender_taichi.render.visuals.materials import Finish
from lavender_taichi.render.visuals.shapes import Piece
from lavender_taichi.spec.parts import Vector

# For each face of a cube map: the directions of its image's right and top.
_RIGHT = np.array([(0, 0, -1), (0, 0, 1), (1, 0, 0), (1, 0, 0), (1, 0, 0), (-1, 0, 0)])
_TOP = np.array([(0, 1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1), (0, 1, 0), (0, 1, 0)])


def wrapped(piece: Piece, finish: Finish, shape: GeomType, size: Vector) -> Piece:
    texture = finish.texture
    if texture is None or texture.pixels is None:
        return piece
    piece = replace(piece, image=texture.pixels)
    half = np.maximum(np.abs(piece.vertices).max(axis=0), 1e-9)
    if texture.is_cube and shape != GeomType.PLANE:
        return _in_cube(piece, piece.vertices / (1 if finish.uniform else half))
    if piece.uv is not None:
        return piece
    if shape == GeomType.PLANE:
        if texture.is_cube:
            piece = replace(piece, image=texture.top)
        half = np.where(np.greater(size, 0), size, 1.0)
    across = piece.vertices[:, :2] / (1 if finish.uniform else half[:2])
    return replace(piece, uv=across * finish.repeat / 2 + 0.5)


def _in_cube(piece: Piece, directions: Floats) -> Piece:
    """Each triangle takes the face that its centre points at."""
    corners = directions[piece.faces] @ np.array([(1, 0, 0), (0, 0, -1), (0, 1, 0)])  # z is its up
    centres = corners.mean(axis=1)
    axis = np.abs(centres).argmax(axis=1)
    rows = np.arange(len(axis))
    face = 2 * axis + (centres[rows, axis] < 0)
    depth = np.maximum(np.abs(corners[rows, :, axis]), 1e-9)
    u, v = (
        np.clip(np.einsum("tci,ti->tc", corners, way[face]) / depth, -0.99, 0.99) / 2 + 0.5
        for way in (_RIGHT, _TOP)
    )
    used = piece.faces.ravel()
    return replace(
        piece,
        vertices=piece.vertices[used],
        normals=piece.normals[used],
        faces=np.arange(len(used), dtype=np.int32).reshape(-1, 3),
        uv=np.dstack([(face[:, None] + u) / 6, v]).reshape(-1, 2),
    )
