"""A mapping by kind, name and quantity, whose arrays are fetched only when they are read."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.validation import suggest
from lavender_taichi.render.view import Outputs
from lavender_taichi.scene import Camera, Joint, Link, Scene, Site
from lavender_taichi.scene.internals import internals, reader_of

Readers: TypeAlias = Mapping[str, "Readers | Callable[[], Any]"]


class UnknownNameError(ModelError, KeyError):
    __str__ = Exception.__str__  # KeyError's would put the message in quotes


class Observation(Mapping[str, Any]):
    """It shows the moment at which it was made, however much later it is read."""

    def __init__(self, readers: Readers, read: Callable[[Callable[[], Any]], Any]) -> None:
        self._readers, self._read = readers, read
        self._values: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        if key not in self._values:
            if key not in self._readers:
                advice = suggest(key, self._readers) if self._readers else "it is empty here"
                raise UnknownNameError(f"the observation has no {key!r}; {advice}")
            below = self._readers[key]
            self._values[key] = (
                Observation(below, self._read) if isinstance(below, Mapping) else self._read(below)
            )
        return self._values[key]

    def __contains__(self, key: object) -> bool:
        return key in self._readers

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)

    def __repr__(self) -> str:
        return f"<Observation of {', '.join(self) or 'nothing'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is made of plain dicts."""
        return dict, (dict(self),)


def readers_of(scene: Scene) -> Readers:
    def each(kind: Any, quantities: Callable[[Any], Readers]) -> Readers:
        return {name: quantities(part) for name, part in internals(scene).named(kind).items()}

    return {
        "time": scene.get_time,
        "bodies": each("link", _of_frame),
        "sites": each("site", _of_frame),
        "joints": each("joint", _of_joint),
        "actuators": each("actuator", lambda a: {"control": a.get_ctrl, "force": a.get_force}),
        "sensors": each("sensor", lambda s: {q: reader_of(s, q) for q in s.quantities}),
        "cameras": {
            name: _of_camera(scene, each)
            for name, each in internals(scene).camera_sensors().items()
        },
        "contacts": scene.get_contacts,
    }


def _of_frame(frame: Link | Site) -> Readers:
    return {
        "position": frame.get_pos,
        "rotation": frame.get_quat,
        "linear_velocity": frame.get_vel,
        "angular_velocity": frame.get_ang,
    }


def _of_camera(scene: Scene, camera: Camera) -> Readers:
    def intrinsics() -> Any:
        selection = internals(scene).world.select(None)
        return selection.give(np.tile(camera.intrinsics, (selection.count, 1, 1)))

    images = {quantity: reader_of(camera, quantity) for quantity in Outputs._fields}
    return images | {"intrinsics": intrinsics, "extrinsics": lambda: camera.extrinsics}


def _of_joint(joint: Joint) -> Readers:
    return {
        "position": joint.get_position,
        "velocity": joint.get_velocity,
        "effort": joint.get_effort,
    }
