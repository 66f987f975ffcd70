"""The fields of Newton's method. A scene that PGS solves has none of them."""

from lavender_taichi.kernels.data.field import (
    SCRATCH,
    TILE_SCRATCH,
    WARM_START,
    Field,
    Fields,
    Interval,
    integer,
    real,
)
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.maths.spatial import Spatial, Stiffness


class NewtonFields(Fields):
    last_qacc = real("seat", WARM_START)
    newton_turn = integer(1, TILE_SCRATCH)
    solve_mass = real("entry_cell", SCRATCH)
    constraint_force = real("seat", SCRATCH)  # as the acceleration implies it: M a - f_smooth
    dof_step = real("seat", SCRATCH)
    dof_push = real("seat", SCRATCH)  # M times the step
    dof_motion = Field(Spatial, "seat", SCRATCH)
    dof_patch = integer("seat", TILE_SCRATCH)  # where the ground's load on its subtree is, or -1
    path_dof = integer("seat", TILE_SCRATCH)
    path_axis = Field(Spatial, "seat", SCRATCH)

    # An excess is J a - aref. The law is made linear at the one that is expected.
    row_stiffness = real("row", SCRATCH)
    row_excess = real("row", SCRATCH)
    row_expected = real("row", SCRATCH)
    row_rate = real("row", SCRATCH)

    # See `contact_laws.Guess`.
    block_stiffness = real("newton_block", SCRATCH)
    block_excess = real("newton_axis", SCRATCH)
    block_force = real("newton_axis", SCRATCH)
    block_excess_gap = real("newton_axis", SCRATCH)
    block_rate = real("newton_axis", SCRATCH)
    block_sliding_row = Field(Spatial, "newton_sliding_axis", SCRATCH)
    block_turning_row = Field(Vec3, "newton_turning_axis", SCRATCH)

    patch_count = integer(1, TILE_SCRATCH)
    patch_start = integer("patch_bound", TILE_SCRATCH)
    patch_live = integer("patch_bound", TILE_SCRATCH)
    patch_loaded = integer("patch_bound", TILE_SCRATCH)
    patch_dof_a = integer("patch_bound", TILE_SCRATCH)
    patch_dof_b = integer("patch_bound", TILE_SCRATCH)
    patch_origin = Field(Vec3, "patch_bound", SCRATCH)
    patch_wrench = Field(Spatial, "patch_bound", SCRATCH)
    patch_stiffness = Field(Stiffness, "patch_bound", SCRATCH)

    tree_island = integer("tree", SCRATCH)
    tree_working = integer("tree", SCRATCH)
    tree_searching = integer("tree", SCRATCH)
    tree_residual = real("tree", SCRATCH)
    tree_step = real("tree", SCRATCH)
    tree_sums = real("tree_sum", SCRATCH)
    tree_trial = Field(Interval, "tree", SCRATCH)
    tree_bracket = Field(Interval, "tree", SCRATCH)
    live_tree_count = integer(1, TILE_SCRATCH)
    live_row_count = integer(1, TILE_SCRATCH)
    live_patch_count = integer(1, TILE_SCRATCH)
    live_tree = integer("tree", TILE_SCRATCH)
    live_patch = integer("patch_bound", TILE_SCRATCH)

    # By seat, three to a triple.
    descent = real("triple_seat", SCRATCH)
    direction = real("triple_seat", SCRATCH)
    least_pivot = Field(Vec3, "triple", SCRATCH)
    hessian = real("hessian_cell", SCRATCH)
    hessian_filled = integer("triple_pair", TILE_SCRATCH)
    hessian_neighbour = integer("triple_pair", TILE_SCRATCH)
