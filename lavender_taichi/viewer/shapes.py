"""Geoms as instanced meshes: a node for each kind of primitive, and one for a body's meshes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from itertools import product

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.render.visuals.shapes import Piece, distinct, joined, primitive_piece
from lavender_taichi.spec.parts import GREY, Vector
from lavender_taichi.viewer.canvas import Node, Picture, Props, as_bytes, instances, linear
from lavender_taichi.viewer.frame import Frame

_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
_SEGMENTS = 24
_UNIT_SHAPES = {GeomType.ELLIPSOID: GeomType.SPHERE, GeomType.CAPSULE: GeomType.CYLINDER}


@dataclass(frozen=True, eq=False)
class Solid:
    """A primitive, which each environment may resize if it has a collider."""

    shape: GeomType
    body: int
    pos: Floats
    quat: Floats
    box: Vector  # half extents
    collider: int  # or -1
    rgba: Vector
    variant: int = 0


class Primitives:
    """Those of one shape and one opacity. A capsule is a cylinder, and a sphere at each end."""

    corners = _CORNERS

    def __init__(self, role: str, shape: GeomType, parts: Sequence[tuple[Solid, int]]) -> None:
        solids = [solid for solid, _ in parts]
        self.bodies: Ints = np.array([solid.body for solid in solids])
        self._pos, self._quat, self._box, self._colliders, rgba = (
            np.array([getattr(solid, key) for solid in solids])
            for key in ("pos", "quat", "box", "collider", "rgba")
        )
        self._variants = np.array([solid.variant for solid in solids])
        self._is_capsule = np.array([solid.shape == GeomType.CAPSULE for solid in solids])
        self._ends, self._colours = np.array([end for _, end in parts]), rgba[:, :3]
        self.node = unit_node(role, shape, rgba[0, 3], self.bodies)

    def props(self, frame: Frame) -> Props:
        box, sized = np.tile(self._box, (len(frame.envs), 1, 1)), self._colliders >= 0
        box[:, sized] = frame.geom_box[:, self._colliders[sized]]
        pos, quat = frame.place(self.bodies, self._pos, self._quat)
        if self._is_capsule.any():
            box[..., 2] -= box[..., 0] * self._is_capsule
            pos += quats_rotate(quat, (box[..., 2] * self._ends)[..., None] * (0, 0, 1))
            box[..., 2] = np.where(self._ends != 0, box[..., 0], box[..., 2])
        return instances(pos, quat, box * frame.has(self.bodies, self._variants)[..., None])

    def picture(self, frame: Frame) -> Picture:
        paint = frame.paint[:, self.bodies]
        colours = np.where(np.isnan(paint), self._colours, paint)
        return {self.node: self.props(frame) | _coloured(colours)}


class Meshes:
    """Those of one body that have the same texture and opacity, in its frame.

    They are joined here, since viser's page fails on a draggable node of several materials.
    """

    def __init__(self, role: str, body: int, variant: int, pieces: Sequence[Piece]) -> None:
        self.bodies: Ints = np.array([body])
        self._pieces, self._variant = pieces, variant
        points = np.vstack([piece.vertices for piece in pieces])
        self.corners = np.where(_CORNERS > 0, points.max(axis=0), points.min(axis=0))
        self.node = Node(role, "batched_glb", {"glb_data": _glb(pieces), "lod": "off"}, self.bodies)

    def props(self, frame: Frame) -> Props:
        at = slice(None), self.bodies[0]
        scale = frame.has(self.bodies, self._variant).repeat(3, axis=1)
        return instances(frame.body_pos[at], frame.body_quat[at], scale)

    def picture(self, frame: Frame) -> Picture:
        """Where the body is painted, a copy without materials takes its place."""
        props, paint = self.props(frame), frame.paint[:, self.bodies[0]]
        if (is_own := np.isnan(paint)).all():
            return {self.node: props}
        scales, colours = props["batched_scales"], _coloured(np.nan_to_num(paint))
        return {
            self.node: props | {"batched_scales": scales * is_own},
            self._plain: props | {"batched_scales": scales * ~is_own} | colours,
        }

    @cached_property
    def _plain(self) -> Node:
        return _plain_node(self.node.role, joined(self._pieces), 1.0, self.bodies)


class Shapes:
    def __init__(
        self, role: str, solids: Iterable[Solid], pieces: Mapping[tuple[int, int], Sequence[Piece]]
    ) -> None:
        """The pieces are listed by body and variant."""
        groups, alike = defaultdict(list), defaultdict(list)
        for owner, own in pieces.items():
            for piece in own:
                alike[owner, id(piece.image), piece.uv is None, (piece.rgba or GREY)[3]].append(
                    piece
                )
        for solid in solids:
            opacity = round(solid.rgba[3], 1)
            groups[_UNIT_SHAPES.get(solid.shape, solid.shape), opacity].append((solid, 0))
            if solid.shape == GeomType.CAPSULE:
                groups[GeomType.SPHERE, opacity] += [(solid, -1), (solid, 1)]
        self._groups: list[Primitives | Meshes] = [
            *(Primitives(role, shape, parts) for (shape, _), parts in groups.items()),
            *(Meshes(role, *owner, own) for (owner, *_), own in alike.items()),
        ]

    def picture(self, frame: Frame) -> Picture:
        return dict(each for group in self._groups for each in group.picture(frame).items())

    def corners(self, frame: Frame, bodies: Ints) -> Floats:
        """Points that enclose what is drawn of some bodies."""
        found = [np.zeros((0, 3))]
        for group in self._groups:
            props, wanted = group.props(frame), np.isin(group.bodies, bodies)
            rows = np.tile(wanted, len(frame.envs)) & props["batched_scales"].any(axis=1)
            pos, quat, scale = (
                props[f"batched_{key}"][rows, None] for key in ("positions", "wxyzs", "scales")
            )
            found.append((pos + quats_rotate(quat, scale * group.corners)).reshape(-1, 3))
        return np.vstack(found)


def unit_node(role: str, shape: GeomType, opacity: float = 1.0, bodies: Ints | None = None) -> Node:
    """Instances of a primitive whose half extents are 1."""
    return _plain_node(role, primitive_piece(shape, (1.0, 1.0, 1.0), _SEGMENTS), opacity, bodies)


def _coloured(colours: Floats) -> Props:
    return {"batched_colors": as_bytes(linear(colours)).reshape(-1, 3)}


def _plain_node(role: str, piece: Piece, opacity: float, bodies: Ints | None) -> Node:
    vertices, faces = piece.vertices, piece.faces
    # The page works out the normals, so those that are to be smooth must share their vertices.
    first, merged = distinct(np.hstack([vertices, piece.normals]).round(6))
    fixed = {"vertices": vertices[first], "faces": merged[faces], "lod": "off"}
    if opacity < 1:
        fixed |= {"opacity": float(opacity), "cast_shadow": False}
    return Node(role, "batched_meshes_simple", fixed, bodies)


def _glb(pieces: Sequence[Piece]) -> bytes:
    """One mesh of one material, with each piece's colour on its vertices."""
    from PIL import Image

    trimesh = import_module("trimesh")  # whose materials and exporter have no types
    whole, rgba = joined(pieces), np.array([piece.rgba or GREY for piece in pieces])
    material = trimesh.visual.material.PBRMaterial(
        baseColorFactor=as_bytes([1, 1, 1, rgba[0, 3]]),
        baseColorTexture=None if whole.image is None else Image.fromarray(whole.image),
        metallicFactor=0.0,
        roughnessFactor=0.5,
        alphaMode="BLEND" if rgba[0, 3] < 1 else "OPAQUE",
    )
    visual = trimesh.visual.TextureVisuals(uv=whole.uv, material=material)
    colours = as_bytes(np.column_stack([linear(rgba[:, :3]), np.ones(len(rgba))]))
    visual.vertex_attributes["color"] = colours.repeat([len(p.vertices) for p in pieces], axis=0)
    mesh = trimesh.Trimesh(
        whole.vertices, whole.faces, vertex_normals=whole.normals, visual=visual, process=False
    )
    return bytes(trimesh.exchange.gltf.export_glb(mesh, include_normals=True))
