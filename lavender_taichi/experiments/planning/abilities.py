"""What a part cannot take, told from the model alone. The setters would say so only mid-run."""

from collections.abc import Mapping

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import GeomType, JointType
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.experiments.planning.quantities import Outline
from lavender_taichi.model.tables import Model
from lavender_taichi.scene import Actuator, Link

Known = Mapping[str, Floats]  # by key, those of a part's values that do not depend on the run


def require_of_body(model: Model, link: Link, key: str, known: Known) -> None:
    """`key` is one of a `set` stage, or `force`."""
    body, row, name = model.body, link.idx, repr(link.name)
    if key in ("mass", "com", "force") and body.last_dof[row] < 0:
        raise ConfigError(f"{name} is static, so no mass or force acts on it")
    if key in ("present", "position", "rotation", "euler") and body.parent[row]:
        raise ConfigError(
            f"{name} is carried by {body.name[body.parent[row]]!r}; set this for the root of its "
            "tree, or set its joints"
        )
    joints = model.joint.type[body.joint_start[row] :][: body.joint_count[row]]
    if key in ("linear_velocity", "angular_velocity") and JointType.FREE not in joints:
        raise ConfigError(f"{name} is not free; set its joints' velocities")
    shapes = [GeomType(kind) for kind in model.geom.type[model.geom.body == row]]
    if key == "friction" and not shapes:
        raise ConfigError(f"{name} has no shape that can touch anything")
    if key in ("size", "radius", "length"):
        _require_size(name, shapes, key, known)
    if key == "present" and not np.isin(known.get(key, 0), (0, 1)).all():
        raise ConfigError("expected true or false")
    if key == "dynamic_friction" and np.any(known.get(key, 0) > known.get("friction", np.inf)):
        raise ConfigError("it cannot be above the static friction")


def require_of_actuator(outline: Outline, actuator: Actuator, key: str, known: Known) -> None:
    _, on_length, on_speed = outline.model.actuator.bias[actuator.idx][:3]
    if key in ("kp", "kv") and not (on_length or (on_speed and key == "kv")):
        raise ConfigError(f"{actuator.name!r} is not a servo that has a {key}")
    if key == "delay" and key in known:
        substep, most = outline.model.physics.timestep, outline.plan.settings.longest_delay[0]
        if (np.rint(known[key] / substep) > most).any():
            raise ConfigError(
                f"{known[key].max():g} s is beyond the {most * substep:g} s of controls that this "
                "scene keeps; raise scene.rigid_options.max_delay"
            )


def _require_size(name: str, shapes: list[GeomType], key: str, known: Known) -> None:
    if len(shapes) != 1 or not (shape := PRIMITIVES.get(shapes[0])):
        *words, last = (each.word for each in PRIMITIVES.values())
        raise ConfigError(
            f"{name} has no size of its own: it must be one {', '.join(words)} or {last}"
        )
    if key not in shape.keys:
        raise ConfigError(f"{name} is a {shape.word}; expected {' or '.join(shape.keys)}")
    if known.keys() >= set(shape.keys) and (rule := shape.broken_rule(known)):
        raise ConfigError(f"a {shape.word}'s {': '.join(rule)}")
