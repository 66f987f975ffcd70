"""The declaration of every method of the builder. YAML and its schema follow from this table."""

from lavender_taichi.builder import body_declarations as bodies
from lavender_taichi.builder import declarations as mechanisms
from lavender_taichi.builder import sensor_declarations as sensors
from lavender_taichi.builder.camera_declarations import CameraSensor
from lavender_taichi.builder.declarations import Declaration

DECLARATIONS: tuple[type[Declaration], ...] = (
    bodies.Box,
    bodies.Sphere,
    bodies.Capsule,
    bodies.Cylinder,
    bodies.Ellipsoid,
    bodies.Mesh,
    bodies.Plane,
    bodies.Heightfield,
    mechanisms.Revolute,
    mechanisms.Prismatic,
    mechanisms.Fixed,
    mechanisms.Site,
    mechanisms.FixedTendon,
    mechanisms.Actuator,
    sensors.Imu,
    sensors.JointSensor,
    sensors.Rangefinder,
    sensors.Tactile,
    sensors.ForceTorque,
    sensors.ContactSensor,
    sensors.HeightScan,
    CameraSensor,
)
