"""The field table: every array that an environment owns, with its element, length and role.

Allocation, kernel access, getters, resets and snapshots all derive from it. A length is the
name of a table, or of one of the capacities in `engine.layout`.
"""

from enum import IntEnum

from lavender_taichi.kernels.data.field import (
    CACHE,
    FIXED,
    OUTPUT,
    PARAMETER,
    SCRATCH,
    STATE,
    STREAM,
    TAPE,
    TILE_SCRATCH,
    WARM_START,
    Field,
    Interval,
    Vec6,
    integer,
    numbered,
    real,
)
from lavender_taichi.kernels.data.ray_fields import RayFields
from lavender_taichi.kernels.data.sensor_fields import SensorFields
from lavender_taichi.kernels.language import Vector
from lavender_taichi.kernels.maths.algebra import Frame, Quat, Symmetric3, Vec3
from lavender_taichi.kernels.maths.spatial import Inertia, Spatial

TICKS_PER_WORD = 2**30


class Command(IntEnum):
    """Who drives a dof."""

    ACTUATORS = 0
    POSITION = 1
    VELOCITY = 2
    FORCE = 3
    IMPEDANCE = 4


class Impedance(Vector):
    """What that command has besides its target: a velocity, a force, a kp and a kv."""

    WIDTH = 4


class Data(RayFields, SensorFields):
    """One environment's arrays inside a kernel."""

    in_use = integer(1, FIXED)  # 0 in the lanes that only fill up the last tile
    zero = real(1, FIXED)
    tape = real(0, TAPE)
    tape_head = integer(1, OUTPUT)

    # The pose of each child of the world, and the gains of direct commands.
    base_pos = Field(Vec3, "base", PARAMETER)
    base_quat = Field(Quat, "base", PARAMETER)
    kp = real("dof", PARAMETER)
    kv = real("dof", PARAMETER)
    force_range = Field(Interval, "dof", PARAMETER)

    # What can differ from the model. `engine/parameters.py` says where each starts.
    gravity = Field(Vec3, 1, PARAMETER)
    body_mass = real("body", PARAMETER)
    body_com = Field(Vec3, "body", PARAMETER)
    body_moments = Field(Symmetric3, "body", PARAMETER)
    body_gyration = Field(Symmetric3, "body", PARAMETER)  # the moments for each unit of mass
    body_absent = integer("body", PARAMETER)
    any_absent = integer(1, PARAMETER)
    damping = real("dof", PARAMETER)
    armature = real("dof", PARAMETER)
    geom_size = Field(Vec3, "geom", PARAMETER)
    geom_box = Field(Vec3, "geom", PARAMETER)
    geom_radius = real("geom", PARAMETER)
    geom_growth = real(1, PARAMETER)  # no radius exceeds the model's by more than this factor
    geom_friction = Field(Interval, "geom", PARAMETER)  # static and dynamic; -1 until it is set
    actuator_gains = Field(Vec3, "actuator", PARAMETER)  # on the input, the length and the speed
    actuator_strength = real("actuator", PARAMETER)
    actuator_delay = integer("actuator", PARAMETER)  # in substeps

    # Inverse weights, which follow the masses.
    body_invweight = Field(Interval, "body", PARAMETER)
    dof_invweight = real("dof", PARAMETER)
    row_invweight = real("row", PARAMETER)
    servo_invweight = real("actuator", PARAMETER)
    must_reweigh = integer(1, OUTPUT)
    unit_force = Field(Spatial, "dof", SCRATCH)
    transmission_invweight = real("transmission", SCRATCH)

    # Random numbers are a function of these two. The count rises with each substep.
    random_key = integer(2, STREAM)
    random_count = integer(1, STREAM)

    qpos = real("coordinate", STATE)
    qvel = real("dof", STATE)
    ctrl = real("actuator", STATE)
    act = real("activation", STATE)
    command = integer("dof", STATE)
    command_target = real("dof", STATE)
    command_impedance = Field(Impedance, "dof", STATE)
    ctrl_history = real("delayed_control", STATE)  # for each actuator, the newest first
    external_wrench = Field(Spatial, "body", STATE)  # at its centre of mass, in world axes
    any_external = integer(1, STATE)
    start_time = real(1, STATE)
    ticks = integer(2, STATE)  # substeps since then: a low word under TICKS_PER_WORD, and a high
    status = integer(1, STATE)
    control_force = real("dof", STATE)  # from here on, of the last substep
    actuator_force = real("actuator", STATE)
    solver_iterations = integer(1, STATE)
    solver_residual = real(1, STATE)

    qpos_carry = real("coordinate", WARM_START)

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

    # Separating axes of convex pairs: in each geom's frame, and how far the shapes reach along it.
    axis_owner = integer("axis_slot", WARM_START)  # the pair plus 1
    axis_in_a = Field(Vec3, "axis_slot", CACHE)
    axis_in_b = Field(Vec3, "axis_slot", CACHE)
    axis_reach = real("axis_slot", CACHE)
    axis_vertex_a = integer("axis_slot", CACHE)  # the vertices that reach furthest
    axis_vertex_b = integer("axis_slot", CACHE)

    # Kinematics and dynamics.
    body_pos = Field(Vec3, "body", OUTPUT)
    body_quat = Field(Quat, "body", OUTPUT)
    body_velocity = Field(Spatial, "body", OUTPUT)
    dof_axis = Field(Spatial, "dof", OUTPUT)
    mass_matrix = real("entry_dof", OUTPUT)
    bias_force = real("dof", OUTPUT)
    dof_anchor = Field(Vec3, "dof", SCRATCH)
    dof_stretch = real("dof", SCRATCH)
    dof_position = real("dof", SCRATCH)
    body_inertia = Field(Inertia, "body", SCRATCH)
    subtree_inertia = Field(Inertia, "body", SCRATCH)
    body_acceleration = Field(Spatial, "body", SCRATCH)
    body_force = Field(Spatial, "body", SCRATCH)
    passive_force = real("dof", SCRATCH)
    effective_mass = real("entry_dof", SCRATCH)
    factor = real("entry_dof", SCRATCH)  # L, with D^-1/2 in place of its unit diagonal
    whitened = real("dof", SCRATCH)  # D^-1/2 L^-T times the total force
    qacc = real("dof", SCRATCH)
    transmission_length = real("transmission", SCRATCH)
    transmission_velocity = real("transmission", SCRATCH)
    term_moment = real("term", SCRATCH)
    actuator_law = Field(Vec3, "actuator", SCRATCH)  # the force asked for, damping and stiffness
    actuator_limits = Field(Vec3, "actuator", SCRATCH)  # low, high, and their fall with speed
    delayed_ctrl = real("actuator", SCRATCH)
    act_rate = real("activation", SCRATCH)
    skew_mass = real("dragged_entry", SCRATCH)
    dof_velocity = Field(Spatial, "dragged_dof", SCRATCH)  # of the frame that the dof carries

    # Runge-Kutta: the state at the start of the step, and the weighted sums of its rates.
    stage = integer(1, TILE_SCRATCH)
    start_qpos = real("staged_coordinate", SCRATCH)
    start_qvel = real("staged_dof", SCRATCH)
    start_act = real("activation", SCRATCH)
    stage_qvel = real("staged_dof", SCRATCH)
    mean_qvel = real("staged_dof", SCRATCH)
    mean_qacc = real("staged_dof", SCRATCH)
    mean_act_rate = real("activation", SCRATCH)

    # What getters ask about links.
    asked_link = integer(1, OUTPUT)
    link_velocity = Field(Vec3, "body", OUTPUT)
    link_spin = Field(Vec3, "body", OUTPUT)
    link_jacobian = Field(Vec6, "dof", OUTPUT)
    link_contact_force = Field(Vec3, "body", OUTPUT)

    # Diagnostics.
    energy = Field(Interval, 1, OUTPUT)  # kinetic and potential
    momentum = Field(Spatial, 1, OUTPUT)  # about the centre of mass of all that moves
    centre_of_mass = Field(Vec3, 1, OUTPUT)
    traced_counts = integer(4, OUTPUT)  # pairs tested and touching, rows, and warm-start hits

    # Collision.
    geom_frame = Field(Frame, "geom", SCRATCH)
    geom_centre = Field(Vec3, "geom", SCRATCH)  # again, packed for the test that all pairs take
    candidate_start = integer("family_bound", TILE_SCRATCH)
    candidate_pair = integer("pair", TILE_SCRATCH)
    candidate_margin = real("pair", SCRATCH)  # -HUGE in the lanes where it is not near
    geom_motion = Field(Spatial, "bouncy_geom", SCRATCH)  # of its centre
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
    found_impact = real("bouncy_contact", SCRATCH)
    polytope_point = Field(Vec3, "polytope_vertex", TILE_SCRATCH)
    polytope_witness = Field(Vec3, "polytope_vertex", TILE_SCRATCH)  # its summand on shape a
    polytope_corner = integer("polytope_corner", TILE_SCRATCH)  # three to a face
    polytope_normal = Field(Vec3, "polytope_face", TILE_SCRATCH)
    polytope_offset = real("polytope_face", TILE_SCRATCH)
    horizon_tail = integer("polytope_face", TILE_SCRATCH)
    horizon_head = integer("polytope_face", TILE_SCRATCH)
    polygon_point = Field(Vec3, "polygon_point", TILE_SCRATCH)

    # Scalar rows. Those that are active in some lane are numbered in `active_row`.
    active_row_count = integer(1, TILE_SCRATCH)
    active_row = integer("row", TILE_SCRATCH)
    row_jacobian = real("dof", SCRATCH)
    row_whitened = real("row_support", SCRATCH)
    row_aref = real("row", SCRATCH)
    row_softness = real("row", SCRATCH)
    row_step = real("row", SCRATCH)

    # Contact blocks. Each holds up to one contact of each lane.
    block_count = integer(1, TILE_SCRATCH)
    block_contact = integer("block", SCRATCH)  # or -1
    block_pos = Field(Vec3, "block", SCRATCH)
    block_normal = Field(Vec3, "block", SCRATCH)
    block_tangent = Field(Vec3, "block", SCRATCH)
    block_guess = real("block_axis", SCRATCH)
    block_crowd = real("block", SCRATCH)
    block_start = integer("block_bound", TILE_SCRATCH)
    block_dof = integer("block_entry", TILE_SCRATCH)
    block_whitened = real("block_entry_axis", SCRATCH)
    block_jacobian = real("dof_axis", SCRATCH)
    block_last_dof_a = integer("block", SCRATCH)
    block_last_dof_b = integer("block", SCRATCH)
    block_friction = real("block", SCRATCH)
    block_sliding_friction = real("block", SCRATCH)
    block_gap = real("bouncy_contact", SCRATCH)  # its distance less its margin
    block_restitution = real("bouncy_contact", SCRATCH)
    block_scale = real("block_axis", SCRATCH)
    block_damping = real("block", SCRATCH)
    block_friction_damping = real("block", SCRATCH)
    block_softness = real("block", SCRATCH)
    block_spring = real("block", SCRATCH)  # the part of aref that comes from the depth
    block_aref = real("block_axis", SCRATCH)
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

    # Inverse kinematics: the request, one attempt's progress, and the best so far.
    ik_iterations = integer(1, OUTPUT)  # 0 where the environment takes no part
    ik_target_pos = Field(Vec3, 1, OUTPUT)
    ik_target_quat = Field(Quat, 1, OUTPUT)
    ik_weight = Field(Interval, 1, OUTPUT)  # of position and of rotation
    ik_tolerance = Field(Interval, 1, OUTPUT)
    ik_movable = integer("dof", OUTPUT)
    ik_respect_limits = integer(1, OUTPUT)
    ik_qpos = real("coordinate", OUTPUT)
    ik_best_qpos = real("coordinate", OUTPUT)
    ik_best_error = Field(Vec6, 1, OUTPUT)
    ik_best_cost = real(1, OUTPUT)
    ik_column = Field(Vec6, "dof", SCRATCH)
    ik_move = real("dof", SCRATCH)


FIELDS = numbered(Data)
