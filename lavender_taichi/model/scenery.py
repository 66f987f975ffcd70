"""The compiled model's tables of rays, of what they can hit, and of triangles that collide."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag

from lavender_taichi.core.columns import Floats, Ints, Table, floats, ints

FARTHEST = 1e9  # metres: where a ray of infinite reach ends
OCTANTS = 8  # of directions: bits 0, 1 and 2 are set where x, y and z are negative
LEAF_TRIANGLES = 4
LEAST_BEND = 1e-4  # radians: a surface is flat across an edge that bends less


class SurfaceKind(IntEnum):
    """The surfaces that one kernel casts rays at."""

    PRIMITIVE = 0
    HEIGHTFIELD = 1
    MESH = 2


class Rays(Table):
    """The rays that sensors cast. Those of one site follow each other."""

    site: Ints = ints()  # -1 on a camera
    origin: Floats = floats(3)  # in the site's frame
    direction: Floats = floats(3)  # of length 1
    reach: Floats = floats()  # may be infinite
    # 1 for the ray of a height scan. Its frame is the site's, turned so that z points along `up`
    # and x keeps its heading. It sees only what cannot move.
    level: Ints = ints()
    up: Floats = floats(3)
    mount: Ints = ints()  # of that camera


class Bundles(Table):
    """Runs of rays that share a frame, each with a box that holds their whole length."""

    start: Ints = ints()
    count: Ints = ints()
    unseen_body: Ints = ints()  # or -1
    axes: Floats = floats(9)  # column by column, the matrix from the rays' frame to the box's
    low: Floats = floats(3)
    high: Floats = floats(3)


class Surfaces(Table):
    """The geoms that some ray can see, by kind. A mesh's frame is at the centre of its box."""

    name: tuple[str, ...]
    type: Ints = ints()  # a GeomType
    body: Ints = ints()
    geom: Ints = ints()  # the collider from which a solid primitive takes its size, or -1
    shape: Ints = ints()  # a heightfield's relief, or a mesh's first node; otherwise -1
    pos: Floats = floats(3)  # in the body's frame
    quat: Floats = floats(4)
    size: Floats = floats(3)  # as a geom's. A plane has half extents, and a mesh those of its box
    radius: Floats = floats()  # of a sphere round it
    variant: Ints = ints()


class SurfaceRuns(Table):
    """One row for each SurfaceKind."""

    start: Ints = ints()
    count: Ints = ints()


class Reliefs(Table):
    """The grids of heightfields, whether they collide or not, laid out as the model's are."""

    start: Ints = ints()
    row_count: Ints = ints()
    column_count: Ints = ints()
    top: Floats = floats()  # the greatest height


class ReliefHeights(Table):
    z: Floats = floats()


class Nodes(Table):
    """The boxes of the meshes' bounding volume hierarchies. Two children follow each other."""

    low: Floats = floats(3)
    high: Floats = floats(3)
    first: Ints = ints()  # its first child, or a leaf's first triangle
    triangle_count: Ints = ints()  # 0 unless it is a leaf
    axis_bit: Ints = ints()  # 1, 2 or 4: along x, y or z, its first child is the lower


class Exits(Table):
    """For each node and octant, where a ray goes when it is done with all below that node."""

    node: Ints = ints()  # or -1


class Facets(Table):
    """The meshes' triangles, anticlockwise from outside."""

    a: Floats = floats(3)
    b: Floats = floats(3)
    c: Floats = floats(3)


class Seam(IntFlag):
    """Of the corners that share an edge or a vertex, only one is its ridge or its peak."""

    RIDGE = 1  # the surface bends or ends at its edge
    PEAK = 2  # the surface may fall away all round it
    BURIED = 4  # its edge ends against other faces, which pass over it


class Corners(Table):
    """Three for each facet of the meshes that collide, which come first. An edge leaves each."""

    wing: Floats = floats(3)  # from the edge straight to the far corner of the face beyond it
    fan: Floats = floats()  # how far the normals of its facet's ridges and peaks lean, as a slope
    seam: Ints = ints()
    facet: Ints = ints()
    next: Ints = ints()  # round its vertex, in a ring


@dataclass(frozen=True, eq=False)
class Scenery:
    ray: Rays
    ray_bundle: Bundles
    surface: Surfaces
    surface_run: SurfaceRuns
    relief: Reliefs
    relief_height: ReliefHeights
    bvh_node: Nodes
    bvh_exit: Exits
    facet: Facets
    corner: Corners
