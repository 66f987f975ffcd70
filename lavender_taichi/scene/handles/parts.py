"""One handle for each part of a scene."""

from collections.abc import Callable
from functools import partial
from typing import Any

from lavender_taichi.builder.catalog import Entry
from lavender_taichi.builder.declarations import Kind
from lavender_taichi.core.locking import synchronized
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.cameras.setup import named_setup
from lavender_taichi.scene.description.description import Description
from lavender_taichi.scene.handles.actuator import Actuator
from lavender_taichi.scene.handles.camera import Camera
from lavender_taichi.scene.handles.handle import Handle, Numbered
from lavender_taichi.scene.handles.joint import Joint
from lavender_taichi.scene.handles.link import Link
from lavender_taichi.scene.handles.sensor_reading import Sensor
from lavender_taichi.scene.handles.site import Site

__all__ = ["Actuator", "Handles", "Joint", "Link", "Sensor", "Site", "Tendon"]


@synchronized
class Tendon(Numbered):
    """A length that depends on joints, for an actuator to drive."""


def _named_camera(world: World, description: Description, entry: Entry) -> Camera:
    return Camera(world, partial(named_setup, description, entry), entry.name)


_CLASSES: dict[Kind, Callable[[World, Description, Entry], Handle | Camera]] = {
    "link": Link,
    "joint": Joint,
    "site": Site,
    "tendon": Tendon,
    "actuator": Actuator,
    "sensor": Sensor,
    "camera": _named_camera,
}


class Handles:
    """A scene has one handle for each part, however it is asked for."""

    def __init__(self, world: World, description: Description) -> None:
        self.world, self.description = world, description
        self._made: dict[Entry, Handle | Camera] = {}

    def of(self, entry: Entry) -> Any:
        if entry not in self._made:
            self._made[entry] = _CLASSES[entry.kind](self.world, self.description, entry)
        return self._made[entry]
