"""The fields of what is computed only when asked for."""

from enum import IntEnum

from lavender_taichi.kernels.data.field import (
    OUTPUT,
    SCRATCH,
    Field,
    Fields,
    Interval,
    Vec6,
    integer,
    real,
)
from lavender_taichi.kernels.maths.algebra import Quat, Vec3
from lavender_taichi.kernels.maths.spatial import Spatial

MOST_TARGETS = 32


class Side(IntEnum):
    """What a body is to a collision query."""

    SURROUNDINGS = 0
    ROBOT = 1
    HELD = 2


class QueryFields(Fields):
    # What getters ask about links.
    asked_link = integer(1, OUTPUT)
    asked_point = Field(Vec3, 1, OUTPUT)  # in its frame
    link_velocity = Field(Vec3, "body", OUTPUT)
    link_spin = Field(Vec3, "body", OUTPUT)
    link_jacobian = Field(Vec6, "dof", OUTPUT)
    link_contact_force = Field(Vec3, "body", OUTPUT)

    # Diagnostics.
    energy = Field(Interval, 1, OUTPUT)  # kinetic and potential
    momentum = Field(Spatial, 1, OUTPUT)  # about the centre of mass of all that moves
    centre_of_mass = Field(Vec3, 1, OUTPUT)
    traced_counts = integer(4, OUTPUT)  # pairs tested and touching, rows, and warm-start hits

    # Inverse kinematics: the request, one attempt's progress, and the best so far.
    ik_iterations = integer(1, OUTPUT)  # 0 where the environment takes no part
    ik_target_count = integer(1, OUTPUT)
    ik_link = integer(MOST_TARGETS, OUTPUT)  # the rest of each target is on the tape
    ik_tolerance = Field(Interval, 1, OUTPUT)
    ik_movable = integer("dof", OUTPUT)
    ik_respect_limits = integer(1, OUTPUT)
    ik_qpos = real("coordinate", OUTPUT)
    ik_best_qpos = real("coordinate", OUTPUT)
    ik_best_cost = real(1, OUTPUT)
    ik_move = real("dof", SCRATCH)

    # Only in the batch of a collision query. The second nearest is within the robot.
    body_side = integer("query_body", OUTPUT)
    holder_pos = Field(Vec3, "query", OUTPUT)  # of `asked_link`, in the scene
    holder_quat = Field(Quat, "query", OUTPUT)
    nearest_distance = real("query_result", OUTPUT)
    nearest_pair = integer("query_result", OUTPUT)
