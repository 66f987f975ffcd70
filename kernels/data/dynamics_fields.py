"""The fields of kinematics, forces and integration."""

from lavender_taichi.kernels.data.field import (
    OUTPUT,
    SCRATCH,
    TILE_SCRATCH,
    Field,
    Fields,
    Interval,
    integer,
    real,
)
from lavender_taichi.kernels.maths.algebra import Quat, Vec3
from lavender_taichi.kernels.maths.spatial import Inertia, Spatial


class DynamicsFields(Fields):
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
    total_force = real("dof", SCRATCH)  # constraints included
    qacc = real("dof", SCRATCH)
    transmission_length = real("transmission", SCRATCH)
    transmission_velocity = real("transmission", SCRATCH)
    term_moment = real("term", SCRATCH)
    wrap_pull = Field(Vec3, "wrap_end", SCRATCH)  # what a wrap adds to the gradient at a site
    actuator_law = Field(Vec3, "actuator", SCRATCH)  # the force asked for, damping and stiffness
    actuator_limits = Field(Vec3, "actuator", SCRATCH)  # low, high, and their fall with speed
    cup_contacts = real("cup", SCRATCH)
    delayed_ctrl = real("actuator", SCRATCH)
    act_rate = real("activation", SCRATCH)
    # The search for length ranges: an acceleration, the most force, and the share of speed kept.
    stretching = Field(Vec3, "muscle", OUTPUT)
    stretched = Field(Interval, "muscle", OUTPUT)
    tree_stirred = integer("sleeping_tree", SCRATCH)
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
    bristle_rate = real("motor", SCRATCH)
    mean_act_rate = real("activation", SCRATCH)
