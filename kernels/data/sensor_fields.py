"""The fields of sensors."""

from lavender_taichi.kernels.data.field import (
    OUTPUT,
    SCRATCH,
    STATE,
    TILE_SCRATCH,
    Field,
    Fields,
    integer,
    real,
)
from lavender_taichi.kernels.maths.algebra import Quat, Vec3
from lavender_taichi.kernels.maths.spatial import Spatial


class SensorFields(Fields):
    sensor_felt = real("felt_channel", STATE)  # what the last substep's forces measured
    signal_memory = real("signal_memory", STATE)
    signal_age = integer("remembering_signal", STATE)  # 0 until its first sample
    signal_wait = real("remembering_signal", STATE)  # substeps until the next one is due

    file_reading = real("file_channel", OUTPUT)
    instrument_reading = real("instrument_channel", OUTPUT)

    channel_value = real("channel", SCRATCH)  # the true value, and then each stage of its signal
    probe_window = integer("probe_window_bound", TILE_SCRATCH)  # those that a launch measures
    follower_pos = Field(Vec3, "follower", SCRATCH)  # in its body's frame
    follower_quat = Field(Quat, "follower", SCRATCH)
    felt_acceleration = Field(Spatial, "strained_body", SCRATCH)  # what qacc adds
    felt_wrench = Field(Spatial, "strained_body", SCRATCH)  # what its joints must put on a body
    felt_contact_force = Field(Vec3, "stepping_body", SCRATCH)
    felt_load = real("stepping_body", SCRATCH)  # the sum of the normal forces
    felt_rank = real("queried_contact", SCRATCH)  # lower comes first, and HUGE is no match
