"""What a batch of pixels reads. Positions are measured from the camera, in world axes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from lavender_taichi.core.columns import Floats, Ints, OneRow, Setting, Table, floats, ints
from lavender_taichi.kernels.data.tables import ModelView, tables_in
from lavender_taichi.model.scenery import Exits, Facets, Nodes, ReliefHeights, Reliefs


class Settings(OneRow):
    run: Setting = ints()  # the pixels of a lane, which lie in one row
    stride: Setting = floats()  # the columns between them
    wants_rgb: Setting = ints()
    wants_depth: Setting = ints()
    wants_segmentation: Setting = ints()
    wants_normal: Setting = ints()
    shadows: Setting = ints()
    focal: Setting = floats(2)
    centre: Setting = floats(2)
    near: Setting = floats()
    far: Setting = floats()
    up: Setting = floats(3)
    sun: Setting = floats(3)  # the direction to it
    zenith: Setting = floats(3)  # the colours of the sky
    horizon: Setting = floats(3)


class Eyes(Table):
    """One row for each image."""

    axes: Floats = floats(9)  # the camera's, one after another
    group_start: Ints = ints()
    group_count: Ints = ints()


class Groups(Table):
    """Runs of props, each with a sphere that holds them."""

    start: Ints = ints()
    count: Ints = ints()
    centre: Floats = floats(3)
    radius: Floats = floats()


class Props(Table):
    """Each look, as one environment has it now."""

    look: Ints = ints()
    centre: Floats = floats(3)
    radius: Floats = floats()  # negative where it is absent
    quat: Floats = floats(4)
    size: Floats = floats(3)
    color: Floats = floats(3)  # sRGB


class Looks(Table):
    """What all environments share of something that is drawn."""

    type: Ints = ints()  # a GeomType
    shape: Ints = ints()  # a heightfield's relief, or a mesh's first node
    segment: Ints = ints()
    two_sided: Ints = ints()  # 1 for a mesh that is not closed
    endless: Ints = ints()  # 1 for such a plane, which fades into the horizon
    gloss: Floats = floats()
    squares: Floats = floats(2)  # in a metre along x and y, where it is chequered; otherwise 0
    odd_tint: Floats = floats(3)  # multiplies the colour of every other square


class CornerNormals(Table):
    """One row for each facet."""

    a: Floats = floats(3)
    b: Floats = floats(3)
    c: Floats = floats(3)


@dataclass(frozen=True, eq=False)
class Changing:
    """These come first, so that a new picture replaces only the start of the reals."""

    picture: Settings
    eye: Eyes
    group: Groups
    prop: Props


@dataclass(frozen=True, eq=False)
class Lasting:
    look: Looks
    relief: Reliefs
    relief_height: ReliefHeights
    bvh_node: Nodes
    bvh_exit: Exits
    facet: Facets
    corner_normal: CornerNormals


class PictureView(ModelView, Changing, Lasting):
    tables: ClassVar[Mapping[str, type[Table]]] = tables_in(Changing, Lasting)
