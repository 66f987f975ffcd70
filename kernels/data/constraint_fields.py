"""The fields of constraint rows and of the solver."""

from lavender_taichi.kernels.data.field import (
    CACHE,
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


class ConstraintFields(Fields):
    # The constraints of the last substep. Contacts are in the order of their pairs.
    row_force = real("row", WARM_START)
    contact_count = integer(1, WARM_START)
    contact_pair = integer("contact", CACHE)
    contact_pos = Field(Vec3, "contact", CACHE)
    contact_normal = Field(Vec3, "contact", CACHE)
    contact_distance = real("contact", CACHE)
    contact_wrench = real("contact_axis", CACHE)  # on geom b, in world axes: force, any torque
    contact_anchor = Field(Vec3, "contact", CACHE)  # the position in geom b's frame
    contact_impact = real("bouncy_contact", CACHE)  # the speed at which it has just landed, or 0

    # Scalar rows. Those that are active in some lane are numbered in `active_row`.
    active_row_count = integer(1, TILE_SCRATCH)
    active_row = integer("row", TILE_SCRATCH)
    row_jacobian = real("dof", SCRATCH)
    row_term = real("row_support", SCRATCH)  # its Jacobian, which PGS whitens
    row_aref = real("row", SCRATCH)
    row_softness = real("row", SCRATCH)
    row_force_range = Field(Interval, "row", SCRATCH)  # by row, unlike its neighbours
    row_weight = real("row", SCRATCH)  # its inverse weight, which here is never 0
    row_step = real("row", SCRATCH)

    # Contact blocks. Each holds up to one contact of each lane.
    block_count = integer(1, TILE_SCRATCH)
    block_contact = integer("block", SCRATCH)  # or -1
    block_pos = Field(Vec3, "block", SCRATCH)
    block_normal = Field(Vec3, "block", SCRATCH)
    block_tangent = Field(Vec3, "block", SCRATCH)
    block_guess = real("block_axis", SCRATCH)
    block_crowd = real("contact", SCRATCH)
    block_start = integer("block_bound", TILE_SCRATCH)
    block_dof = integer("block_entry", TILE_SCRATCH)
    block_whitened = real("block_entry_axis", SCRATCH)
    block_jacobian = real("dof_axis", SCRATCH)
    block_last_dof_a = integer("block", SCRATCH)
    block_last_dof_b = integer("block", SCRATCH)
    block_friction = real("block", SCRATCH)
    block_sliding_friction = real("block", SCRATCH)
    block_gap = real("block", SCRATCH)  # its distance less its margin
    block_safe_depth = real("block", SCRATCH)  # or 0, where its law has no backstop
    block_slip_ratio = real("block", SCRATCH)  # what an impulse does sideways, over head-on
    block_drift = Field(Vec3, "block", SCRATCH)  # of its surfaces: along each tangent, and spin
    block_restitution = real("bouncy_contact", SCRATCH)
    block_scale = real("block_axis", SCRATCH)
    block_damping = real("block", SCRATCH)
    block_friction_damping = real("block", SCRATCH)
    block_softness = real("block", SCRATCH)
    block_invweight = real("block", SCRATCH)
    block_spring = real("block", SCRATCH)  # the part of aref that comes from the depth
    block_aref = real("contact_axis", SCRATCH)
    block_response = real("block_axis_pair", SCRATCH)  # its diagonal block of A
    block_step = real("block_unknown", SCRATCH)

    # The solver's unknowns: the active rows' forces, then the blocks'.
    solver_started = integer(1, TILE_SCRATCH)  # 1 in the solver, and 2 in the no-slip pass
    unknown_count = integer(1, TILE_SCRATCH)
    live = integer("unknown", TILE_SCRATCH)
    unknown = real("unknown", SCRATCH)
    unknown_before = real("unknown", SCRATCH)
    unknown_extrapolated = real("unknown", SCRATCH)
    unknown_response = real("unknown", SCRATCH)
    whitened_before = real("dof", SCRATCH)
    solver_scale = Field(Interval, 1, SCRATCH)  # see `motion_size`
    solver_goal = real(1, SCRATCH)
    momentum_age = real(1, SCRATCH)
