"""The fields of the broadphase and the narrowphase."""

from lavender_taichi.kernels.data.field import (
    CACHE,
    FIXED,
    SCRATCH,
    TILE_SCRATCH,
    WARM_START,
    Field,
    Fields,
    integer,
    real,
)
from lavender_taichi.kernels.maths.algebra import Frame, Vec3
from lavender_taichi.kernels.maths.boxes import Box
from lavender_taichi.kernels.maths.spatial import Spatial


class CollisionFields(Fields):
    geom_frame = Field(Frame, "geom", SCRATCH)
    node_box = Field(Box, "node", SCRATCH)
    candidate_count = integer(1, TILE_SCRATCH)
    candidate_pair = integer("candidate", TILE_SCRATCH)  # ascending
    candidate_a = integer("candidate", TILE_SCRATCH)
    candidate_b = integer("candidate", TILE_SCRATCH)
    candidate_margin = real("candidate", SCRATCH)  # -HUGE in the lanes where it is not near
    geom_velocity = Field(Vec3, "watched_geom", SCRATCH)  # of its centre
    geom_spin_speed = real("watched_geom", SCRATCH)
    staged_pos = Field(Vec3, "staged", SCRATCH)  # the points that one pair puts forward
    staged_normal = Field(Vec3, "staged", SCRATCH)
    staged_distance = real("staged", SCRATCH)
    found_count = integer(1, SCRATCH)
    found_pair = integer("contact", SCRATCH)
    found_tree = integer("contact", SCRATCH)
    found_bodies = integer("contact", SCRATCH)
    found_crowd = real("contact", SCRATCH)
    found_pos = Field(Vec3, "contact", SCRATCH)
    found_normal = Field(Vec3, "contact", SCRATCH)
    found_tangent = Field(Vec3, "contact", SCRATCH)  # a wish, or zero
    found_distance = real("contact", SCRATCH)
    found_anchor = Field(Vec3, "contact", SCRATCH)
    found_guess = real("contact_axis", SCRATCH)  # the wrench inherited from the last substep
    found_drift = Field(Spatial, "drifting_contact", SCRATCH)  # how its surfaces move
    found_impact = real("bouncy_contact", SCRATCH)
    low_vertex = integer("plane_vertex", TILE_SCRATCH)  # those of a mesh that reach a plane
    polytope_point = Field(Vec3, "polytope_vertex", TILE_SCRATCH)
    polytope_witness = Field(Vec3, "polytope_vertex", TILE_SCRATCH)  # its summand on shape a
    polytope_mark = integer("polytope_vertex", TILE_SCRATCH)  # the vertices that it is made of
    polytope_corner = integer("polytope_corner", TILE_SCRATCH)  # three to a face
    polytope_normal = Field(Vec3, "polytope_face", TILE_SCRATCH)
    polytope_offset = real("polytope_face", TILE_SCRATCH)
    horizon_tail = integer("polytope_face", TILE_SCRATCH)
    horizon_head = integer("polytope_face", TILE_SCRATCH)
    polygon_point = Field(Vec3, "polygon_point", TILE_SCRATCH)
    terrain_height = real("terrain_vertex", SCRATCH)  # each lane's own few
    terrain_spoke = Field(Vec3, "terrain_vertex", SCRATCH)  # from a vertex to its neighbours
    waiting_node = integer("node_slot", SCRATCH)  # the stack of a walk through a hierarchy
    facet_row = integer("facet_slot", SCRATCH)  # the triangles that are near each lane's shape
    due_slot = integer("facet_slot", SCRATCH)  # those of its list that must be measured again
    candidate_peaks = integer("faceted_candidate", SCRATCH)  # 1 if a vertex may touch its solid
    facet_corner = Field(Vec3, "facet_edge", SCRATCH)  # of one of them
    facet_fan = real("facet_edge", SCRATCH)
    facet_inward = Field(Vec3, "facet_edge", SCRATCH)
    facet_wing = Field(Vec3, "facet_edge", SCRATCH)
    facet_seam = integer("facet_edge", SCRATCH)
    share_word = integer("share_word", SCRATCH)  # see `triangles.shares`

    # Each moving geom's list of near triangles. It is checked before each use, so no state owns it.
    listed_root = integer("facet_list", FIXED)  # of the mesh, plus 1; or 0 if the list is not whole
    listed_pose = Field(Vec3, "listed_part", FIXED)  # when it was made, and last sifted
    listed_count = integer("facet_list", FIXED)
    listed_facet = integer("listed_facet", FIXED)
    listed_gap = real("listed_facet", FIXED)  # how far the geom must still go to touch that one

    # The side of a mesh's triangles that a geom belongs on: see `triangles.encounter`.
    eye_tick = integer("eyed_geom", WARM_START)  # when it was last near a mesh, plus 1
    last_eye = Field(Vec3, "eyed_geom", WARM_START)
    next_eye = Field(Vec3, "eyed_geom", WARM_START)

    # Which clusters are near each other. It is checked before each use, so no state owns it.
    loose_box = Field(Box, "cluster", FIXED)
    neighbour_word = integer("neighbour_word", FIXED)  # the same in all lanes
    block_moved = integer("cluster_block", TILE_SCRATCH)

    # Separating axes of convex pairs: in each geom's frame, and how far the shapes reach along it.
    axis_owner = integer("axis_slot", WARM_START)  # the pair plus 1
    axis_in_a = Field(Vec3, "axis_slot", CACHE)
    axis_in_b = Field(Vec3, "axis_slot", CACHE)
    axis_reach = real("axis_slot", CACHE)
    axis_vertex_a = integer("axis_slot", CACHE)  # the vertices that reach furthest
    axis_vertex_b = integer("axis_slot", CACHE)
    axis_mark = integer("axis_corner", CACHE)  # three to a slot: the last triangle of GJK
    axis_tick = integer("axis_slot", CACHE)  # when the pair was last near
