"""The fields in which an environment can differ from the model."""

from lavender_taichi.kernels.data.field import (
    OUTPUT,
    PARAMETER,
    SCRATCH,
    Field,
    Fields,
    Interval,
    integer,
    real,
)
from lavender_taichi.kernels.maths.algebra import Quat, Symmetric3, Vec3
from lavender_taichi.kernels.maths.spatial import Spatial


class ParameterFields(Fields):
    # The pose of each child of the world, and the gains of direct commands.
    base_pos = Field(Vec3, "base", PARAMETER)
    base_quat = Field(Quat, "base", PARAMETER)
    kp = real("dof", PARAMETER)
    kv = real("dof", PARAMETER)
    force_range = Field(Interval, "dof", PARAMETER)

    # `engine/state/parameters.py` says where each starts.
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
    geom_growth = real(1, PARAMETER)  # stored snapshots hold it, and nothing reads it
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
