"""The field table: every array that an environment owns, with its element, length and role.

Allocation, kernel access, getters, resets and snapshots all derive from it. A length is the
name of a table, or of one of the capacities in `engine/pipeline/layout.py`.
"""

from lavender_taichi.kernels.data.collision_fields import CollisionFields
from lavender_taichi.kernels.data.constraint_fields import ConstraintFields
from lavender_taichi.kernels.data.dynamics_fields import DynamicsFields
from lavender_taichi.kernels.data.field import numbered
from lavender_taichi.kernels.data.newton_fields import NewtonFields
from lavender_taichi.kernels.data.parameter_fields import ParameterFields
from lavender_taichi.kernels.data.query_fields import QueryFields
from lavender_taichi.kernels.data.ray_fields import RayFields
from lavender_taichi.kernels.data.sensor_fields import SensorFields
from lavender_taichi.kernels.data.state_fields import (
    TICKS_PER_WORD,
    Command,
    Impedance,
    StateFields,
)

__all__ = ["FIELDS", "TICKS_PER_WORD", "Command", "Data", "Impedance"]


class Data(
    StateFields,
    ParameterFields,
    DynamicsFields,
    CollisionFields,
    ConstraintFields,
    NewtonFields,
    QueryFields,
    RayFields,
    SensorFields,
):
    """One environment's arrays inside a kernel."""


FIELDS = numbered(Data)
