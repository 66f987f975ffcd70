"""What a scene looks like, with no GL: its geoms as the compiler places them, and its lights."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle

import numpy as np

from lavender_taichi.compiler.bodies.tree import Entity, Tree
from lavender_taichi.compiler.contacts.pairs import compile_pairs
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ModelError, ModelWarning
from lavender_taichi.core.files import is_file
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.geometry.fitting import as_compiled
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.render.visuals.files import read_pieces
from lavender_taichi.render.visuals.materials import Finish, Record, Wardrobe
from lavender_taichi.render.visuals.shapes import (
    SEGMENTS,
    Piece,
    heightfield_piece,
    primitive_piece,
)
from lavender_taichi.render.visuals.wrapping import wrapped
from lavender_taichi.spec.parts import (
    GREY,
    GeomSpec,
    MeshSpec,
    RecordSpec,
    SceneSpec,
    Vector,
    vector,
)

SHOWN_GROUPS = range(3)  # as in MuJoCo
PALETTE: tuple[Vector, ...] = (  # for the bodies that state no colour
    (0.95, 0.62, 0.27, 1.0),
    (0.58, 0.48, 0.86, 1.0),
    (0.27, 0.68, 0.66, 1.0),
    (0.89, 0.42, 0.45, 1.0),
    (0.35, 0.58, 0.89, 1.0),
    (0.93, 0.79, 0.33, 1.0),
    (0.48, 0.73, 0.42, 1.0),
    (0.86, 0.53, 0.76, 1.0),
)
GROUND: Vector = (0.69, 0.69, 0.79, 1.0)
TERRAIN: Vector = (0.62, 0.67, 0.56, 1.0)


@dataclass(frozen=True, eq=False)
class VisualGeom:
    spec: GeomSpec  # with its name, `shape` and `size`, fitted if it asked for that
    body: int  # its row in the model
    pos: Floats  # in that body's frame
    quat: Floats
    collider: int  # its row in `model.geom`, or -1
    rgba: Vector  # sRGB, as written in files
    has_own_colour: bool  # if not, `rgba` is our choice, and a mesh file's materials come first
    finish: Finish


@dataclass(frozen=True, eq=False)
class Light:
    body: int
    pos: Floats
    direction: Floats  # in which it shines, in its body's frame
    colour: Vector
    casts_shadow: bool
    turns: bool  # with its body. If not, `direction` is in the world's axes
    target: int | None  # the body at which it points instead


@dataclass(eq=False)
class Visuals:
    shown: tuple[VisualGeom, ...]  # in the order of entities
    lights: tuple[Light, ...]
    sky: tuple[Vector, Vector] | None  # the colours above and below, if a file has a skybox
    _files: dict[MeshSpec, list[Piece]] = field(default_factory=dict)

    def pieces(
        self, geom: VisualGeom, size: Vector | None = None, segments: int = SEGMENTS
    ) -> list[Piece]:
        """Its triangles in its own frame, one piece for each material, with `rgba` filled in.

        `size` takes the place of a primitive's own. A plane without a size is
        `visuals_shapes.PLANE_REACH` wide each way. A file that cannot be read gives a warning, and
        no pieces.
        """
        spec, size = geom.spec, size or geom.spec.size
        if spec.mesh:
            bare = self._mesh(spec.mesh)
        elif spec.heightfield:
            bare = [heightfield_piece(spec.heightfield, size)]
        else:
            bare = [primitive_piece(spec.shape, size, segments)]
        return [_dressed(piece, geom, size) for piece in bare]

    def _mesh(self, mesh: MeshSpec) -> list[Piece]:
        if mesh not in self._files:
            try:
                self._files[mesh] = read_pieces(mesh)
            except ModelError as error:
                warnings.warn(f"{error}; it is not drawn", ModelWarning, stacklevel=2)
                self._files[mesh] = []
        return self._files[mesh]


def describe(spec: SceneSpec) -> Visuals:
    """For a spec that compiles. No visual mesh or image is opened until it is asked for."""
    meshes = MeshCache()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ModelWarning)  # the compiler has given them
        tree = Tree([as_compiled(entity, meshes) for entity in spec.entities])
        colliders, _ = compile_pairs(tree, spec.physics)
    rows = {(c.entity, c.body, id(c.spec)): row for row, c in enumerate(colliders)}
    palette = cycle(PALETTE)
    geoms: list[VisualGeom] = []
    lights: list[Light] = []
    sky = None
    for entity in tree.entities:
        wardrobe = Wardrobe(entity.spec)
        sky = sky or wardrobe.sky
        for row, body in entity.body_specs:
            colour = None
            for geom in _shown(body.geoms):
                has_own_colour = geom.rgba != GREY or geom.material is not None
                rgba = geom.rgba if has_own_colour else _SCENERY.get(geom.shape)
                if rgba is None:
                    rgba = colour = colour or next(palette)
                visual = VisualGeom(
                    geom,
                    row,
                    *entity.placed(row, geom.pos, geom.quat),
                    collider=rows.get((entity, row, id(geom)), -1),
                    rgba=rgba,
                    has_own_colour=has_own_colour,
                    finish=wardrobe.finish(geom, has_own_colour),
                )
                geoms.append(visual)
            lights += _lights(entity, row, body.lights)
    return Visuals(tuple(geoms), tuple(lights), sky)


_SCENERY = {GeomType.PLANE: GROUND, GeomType.HEIGHTFIELD: TERRAIN}


def _shown(geoms: Sequence[GeomSpec]) -> list[GeomSpec]:
    """A body that has nothing else to show, as when its files are missing, shows what collides."""
    visible = [geom for geom in geoms if geom.rgba[3] > 0]
    meant = [geom for geom in visible if geom.group in SHOWN_GROUPS]
    if any(not (geom.mesh and geom.mesh.path) or is_file(geom.mesh.path) for geom in meant):
        return meant
    return [g for g in visible if g.group in SHOWN_GROUPS or g.contype or g.conaffinity]


def _lights(entity: Entity, body: int, lights: Sequence[RecordSpec]) -> Iterator[Light]:
    for light in lights:
        record = Record(light)
        if record.flag("active", default=True):
            pos, quat = entity.placed(body, light.pos, light.quat)
            mode = record.text("mode")
            yield Light(
                body,
                pos,
                -quat_to_matrix(quat)[:, 2],
                colour=record.numbers("diffuse", (0.7, 0.7, 0.7)),
                casts_shadow=record.flag("castshadow", default=True),
                turns=not mode.startswith("track"),
                target=entity.rows["body"].get(record.text("target")) if "target" in mode else None,
            )


def _dressed(piece: Piece, geom: VisualGeom, size: Vector) -> Piece:
    if geom.finish.texture and geom.finish.texture.pixels is not None:
        return replace(wrapped(piece, geom.finish, geom.spec.shape, size), rgba=geom.rgba)
    if piece.rgba is None or (geom.has_own_colour and piece.image is None):
        return replace(piece, rgba=geom.rgba)
    return replace(piece, rgba=vector(np.multiply(piece.rgba, (1, 1, 1, geom.rgba[3]))))
