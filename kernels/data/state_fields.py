"""The fields of the state, the controls and the clock."""

from enum import IntEnum

from lavender_taichi.kernels.data.field import (
    FIXED,
    OUTPUT,
    STATE,
    STREAM,
    TAPE,
    WARM_START,
    Field,
    Fields,
    integer,
    real,
)
from lavender_taichi.kernels.language import Value, Vector
from lavender_taichi.kernels.maths.algebra import Pose, Quat, Vec3
from lavender_taichi.kernels.maths.spatial import Spatial

TICKS_PER_WORD = 2**30
ASLEEP = 11  # a tree falls asleep after ten calm substeps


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


class Weld(Vector):
    """Two bodies, a point in each, and the first's axes in the second's; or all zeros."""

    WIDTH = 12

    @property
    def holds(self) -> Value:
        return self.parts[1] > 0.0

    @property
    def frames(self) -> tuple[Pose, Pose]:
        in_a, in_b, turn = self.parts[2:5], self.parts[5:8], self.parts[8:]
        return Pose(Vec3(*in_a), Quat(1, 0, 0, 0)), Pose(Vec3(*in_b), Quat(*turn))


class StateFields(Fields):
    in_use = integer(1, FIXED)  # 0 in the lanes that only fill up the last tile
    zero = real(1, FIXED)
    tape = real(0, TAPE)
    speeding_dof = integer(1, OUTPUT)  # 1 more than the last that was driven too fast, or 0
    tape_head = integer(1, OUTPUT)

    # Random numbers are a function of these two. The count rises with each substep.
    random_key = integer(2, STREAM)
    random_count = integer(1, STREAM)

    qpos = real("coordinate", STATE)
    qvel = real("dof", STATE)
    ctrl = real("control", STATE)
    act = real("activation", STATE)
    command = integer("dof", STATE)
    command_target = real("dof", STATE)
    command_impedance = Field(Impedance, "dof", STATE)
    ctrl_history = real("delayed_control", STATE)  # for each actuator, the newest first
    ctrl_history_filled = integer(1, STATE)
    external_wrench = Field(Spatial, "body", STATE)  # at its centre of mass, in world axes
    any_external = integer(1, STATE)
    weld = Field(Weld, "weld", STATE)
    tree_calm = integer("sleeping_tree", STATE)  # substeps, or ASLEEP
    rest_island = integer("sleeping_tree", STATE)  # alike for those that fell asleep together
    rest_qpos = real("sleeping_coordinate", STATE)
    start_time = real(1, STATE)
    ticks = integer(2, STATE)  # substeps since then: a low word under TICKS_PER_WORD, and a high
    status = integer(1, STATE)
    control_force = real("dof", STATE)  # from here on, of the last substep
    actuator_force = real("actuator", STATE)
    solver_iterations = integer(1, STATE)
    solver_residual = real(1, STATE)
    unconverged_run = integer(1, STATE)  # substeps in a row that ran out of iterations
    kept_qacc = real("kept_dof", STATE)
    kept_force = real("kept_dof", STATE)  # the net force: M times those accelerations
    kept_link_acceleration = Field(Vec3, "kept_body", STATE)

    qpos_carry = real("coordinate", WARM_START)
