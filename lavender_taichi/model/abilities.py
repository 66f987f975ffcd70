"""What the parts of a model can be set to. Setters ask when called, and experiments beforehand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import at_least, at_most, like, refused
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.errors import ModelError, ShapeError
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.model.tables import Model

Known = Mapping[str, Floats]  # by key, those of the values for one part that are known yet

LEAST_SIZE = 1e-6
LONGEST = 1e7  # metres: with the greatest mass, an inertia stays finite in single precision


@dataclass(frozen=True)
class Key:
    """Something that users set, as `set_NAME` in Python and as `NAME` in an experiment."""

    name: str
    doc: str = ""
    width: int = 1
    least: float = -np.inf
    most: float = np.inf  # in size, whatever the sign
    needs: Callable[[Model, Any, str, Known], object] | None = None  # one of the checks below

    def check(self, model: Model, row: int | Ints, known: Known) -> None:
        """`row` is a body's, an actuator's, or those of some dofs."""
        if self.needs:
            self.needs(model, row, self.name, known)
        if self.name in known:
            at_most(self.most, self.name, at_least(self.least, self.name, known[self.name]))


def moving(model: Model, body: int, *_: object) -> None:
    if model.body.last_dof[body] < 0:
        raise ModelError(f"{model.body.name[body]!r} is static, so no mass or force acts on it")


def root(model: Model, body: int, key: str, known: Known) -> None:
    if parent := model.body.parent[body]:
        raise ModelError(
            f"{model.body.name[body]!r} is carried by {model.body.name[parent]!r}, so its {key} "
            "cannot be set: address the root of its tree, or its joints"
        )
    if key == "present" and key in known and _not_among(known[key], 2):
        raise ShapeError("present must hold only True and False")


def variants(model: Model, body: int, key: str, known: Known) -> None:
    count = max(int((model.variant.body == body).sum()), 1)
    if key in known and _not_among(known[key], count):
        raise ShapeError(
            f"{model.body.name[body]!r} was made from {count} morph{'s' * (count > 1)}, so its "
            f"variant must be a whole number from 0 to {count - 1}; nothing was changed"
        )


def _not_among(values: Any, count: int) -> bool:
    return refused(values, (values < 0) | (values >= count) | (values % 1 != 0))


def weldable(model: Model, a: int, b: int) -> None:
    if model.body.last_dof[a] == model.body.last_dof[b]:
        raise ModelError(
            f"no joint lets {model.body.name[a]!r} move against {model.body.name[b]!r}, so a weld "
            "between them would do nothing"
        )


def free_joint(model: Model, body: int) -> int | None:
    joint = int(model.body.joint_start[body])
    is_free = model.body.joint_count[body] and model.joint.type[joint] == JointType.FREE
    return joint if is_free else None


def free(model: Model, body: int, *_: object) -> range:
    """Returns its six dofs."""
    if (joint := free_joint(model, body)) is None:
        raise ModelError(f"{model.body.name[body]!r} is not free: set its joints' velocities")
    return range(model.joint.dof_start[joint], model.joint.dof_start[joint] + 6)


def touching(model: Model, body: int, *_: object) -> Ints:
    """Returns its geoms."""
    geoms = np.flatnonzero(model.geom.body == body).astype(np.int32)
    if not len(geoms):
        raise ModelError(
            f"{model.body.name[body]!r} has no shape that can touch anything in this scene, so it "
            "has no size or surface to change; add something for it to touch, such as a plane"
        )
    return geoms


def under_static(model: Model, body: int, key: str, known: Known) -> None:
    if key in known and refused(known[key], known[key] > known.get("friction", np.inf)):
        name = model.body.name[body]
        raise ShapeError(f"the dynamic friction of {name!r} cannot be above the static")


def sol_params(model: Model, body: int, key: str, known: Known) -> None:
    touching(model, body)
    values = known.get(key, np.ones(7))
    low, high = [1e-6, 1e-6, *[-np.inf] * 5], [np.inf, np.inf, 1, 1, np.inf, 1, np.inf]
    if refused(values, (values < like(values, low)) | (values > like(values, high))):
        raise ShapeError(
            f"{key} is a time constant and a damping ratio above 0, two impedances up to 1, a "
            "width, a midpoint up to 1 and a power; nothing was changed"
        )


def primitive(model: Model, body: int) -> int:
    """Returns its only geom."""
    geom, *others = touching(model, body)
    if others or model.geom.type[geom] not in PRIMITIVES:
        *words, last = (shape.word for shape in PRIMITIVES.values())
        raise ModelError(
            f"{model.body.name[body]!r} has no size of its own: it must be one "
            f"{', '.join(words)} or {last}"
        )
    return int(geom)


def sized(model: Model, body: int, key: str, known: Known) -> None:
    shape = PRIMITIVES[model.geom.type[primitive(model, body)]]
    if key not in shape.keys:
        wanted = " or ".join(f"{each}=" for each in shape.keys)
        raise ShapeError(f"the size of a {shape.word} is given as {wanted}")
    if shape.rule and known.keys() >= set(shape.keys):
        for number in shape.size_from(known)[: shape.count]:
            if refused(known[key], number <= 0):
                raise ShapeError(f"a {shape.word}'s {': '.join(shape.rule)}")


def friction_rows(model: Model, dofs: int | Ints, key: str, known: Known) -> None:
    lacking = (model.dof.friction_loss[dofs] == 0) & (not model.physics.reserve_friction_loss)
    values = known.get(key, np.zeros(()))
    if refused(values, wrong := like(values, lacking) & (values > 0)):
        joint = model.dof.joint[np.broadcast_to(dofs, wrong.shape)[wrong][0]]
        raise ModelError(
            f"{model.joint.name[joint]!r} was built without friction loss, so the solver has no "
            "room for it; write it with some, or use RigidOptions(reserve_friction_loss=True)"
        )


def servo(model: Model, actuator: int, key: str, *_: object) -> None:
    _, on_length, on_speed = model.actuator.bias[actuator][:3]
    if not (on_length or (on_speed and key == "kv")):
        raise ModelError(f"{model.actuator.name[actuator]!r} is not a servo that has a {key}")


def delays(model: Model) -> Floats:
    """Each actuator's, in whole substeps. A file's reaches back to the sample before its time."""
    substeps, samples = model.actuator.delay / model.physics.timestep, model.actuator.samples
    return np.where(samples > 0, np.ceil(substeps.round(6)).clip(1, samples), np.rint(substeps))


def longest_delay(model: Model) -> int:
    """The substeps for which controls are kept: two more for a file's, to interpolate."""
    kept = delays(model) + 2 * (model.actuator.samples > 0)
    return int(kept.max(initial=round(model.physics.max_delay / model.physics.timestep)))


def delay_line(model: Model, actuator: int, key: str, known: Known) -> None:
    h, delay, most = model.physics.timestep, known.get(key, np.zeros(())), longest_delay(model)
    if refused(delay, (delay / h).round() > most):
        raise ShapeError(
            f"a delay of {delay.max():g} s for {model.actuator.name[actuator]!r} is beyond the "
            f"{most * h:g} s of controls that this scene keeps; raise RigidOptions(max_delay=)"
        )


GAINS = {name: Key(name, least=0, needs=servo) for name in ("kp", "kv")}  # of an actuator
DYNAMIC_FRICTION = Key("dynamic_friction", least=0, needs=under_static)
