"""`Scene`, and the handles to what is in it."""

from lavender_taichi.scene.entity import Entity
from lavender_taichi.scene.parts import Joint, Link
from lavender_taichi.scene.scene import Scene

__all__ = ["Entity", "Joint", "Link", "Scene"]
