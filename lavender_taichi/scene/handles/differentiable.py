"""The parameters of links, joints and actuators that have derivatives."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.core.validation import describe, suggest
from lavender_taichi.engine.state.tape import Track
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model import abilities
from lavender_taichi.scene.built.unknowns import Unknown
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.handles.parts import Actuator, Joint, Link

NAMES: dict[type, tuple[str, ...]] = {
    Link: ("mass", "com", "friction"),
    Joint: ("damping", "armature", "stiffness", "friction_loss", "kp", "kv"),
    Actuator: ("kp", "kv", "strength"),
}


def unknowns_in(world: World, parameters: Any) -> list[tuple[Unknown, Any]]:
    """Each with its value."""
    is_nested = isinstance(parameters, Mapping) and all(
        isinstance(values, Mapping) for values in parameters.values()
    )
    if not is_nested:
        raise ConfigError(
            f'parameters must be like {{link: {{"mass": mass}}}}, got {describe(parameters)}'
        )
    return [
        (unknown(world, part, name), value)
        for part, values in parameters.items()
        for name, value in values.items()
    ]


def unknown(world: World, part: Any, name: str) -> Unknown:
    if type(part) not in NAMES or part._world is not world:
        raise ModelError(
            f"expected a link, a joint or an actuator of this scene, got {describe(part)}"
        )
    if name not in (names := NAMES[type(part)]):
        raise ConfigError(f"there is no derivative by {name!r} of {part}; {suggest(name, names)}")
    rows = part._rows
    tracks: list[Track]
    if name == "mass":  # the inertia changes in proportion
        gyration = world.simulation.read(Data.body_gyration, None, rows)
        tracks = [(Data.body_mass, rows), (Data.body_moments, rows)]
        slopes = [np.eye(1), gyration[..., None]]
    elif name == "friction":
        geoms = abilities.touching(world.model, part.idx)
        tracks, slopes = [(Data.geom_friction, geoms)], [np.ones((2 * len(geoms), 1))]
    elif isinstance(part, Actuator) and name != "strength":
        tracks, slopes = [(Data.actuator_gains, rows)], [part._gains_for_unit(name)[:, None]]
    else:
        field = getattr(Data, {"com": "body_com", "strength": "actuator_strength"}.get(name, name))
        tracks, slopes = [(field, rows)], [np.eye(len(rows) * field.width)]
    return Unknown(name, getattr(part, f"set_{name}"), tracks, slopes)
