"""`Scene`, and the handles to what is in it."""

from lavender_taichi.scene.cameras.aim import look_rotation
from lavender_taichi.scene.handles.camera import Camera
from lavender_taichi.scene.handles.entity import Entity
from lavender_taichi.scene.handles.parts import Actuator, Joint, Link, Sensor, Site, Tendon
from lavender_taichi.scene.scene import Scene

__all__ = [
    "Actuator",
    "Camera",
    "Entity",
    "Joint",
    "Link",
    "Scene",
    "Sensor",
    "Site",
    "Tendon",
    "look_rotation",
]
