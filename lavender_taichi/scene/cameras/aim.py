"""Where a camera is and where it looks, in each environment."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.builder.values import UP_AXES
from lavender_taichi.core.arrays import like, namespace, rows_like
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ShapeError
from lavender_taichi.core.transforms import compose, looking_along, quat_multiply, quats_rotate
from lavender_taichi.core.validation import describe
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.tables import Model
from lavender_taichi.scene.cameras.reading import Reader
from lavender_taichi.scene.selection import Selection, unit_quats
from lavender_taichi.spec.parts import IDENTITY, ORIGIN, Vector, finite_vector, vector

MODES = ("fixed", "track", "trackcom", "targetbody", "targetbodycom")  # MJCF's
_FARTHEST = 1e9  # metres


@dataclass(frozen=True, eq=False)
class Aim:
    """In its body's frame. Each array has one row for all environments, or one for each."""

    pos: Floats
    quat: Floats
    lookat: Floats  # NaN where it was given a rotation instead
    up: Floats
    body: int = 0
    mode: str = "fixed"
    target: int = 0

    @staticmethod
    def of(pos: ArrayLike, quat: ArrayLike, up: ArrayLike, **rest: Any) -> "Aim":
        places, turns, ups = (np.array([each], float) for each in (pos, quat, up))
        return Aim(places, turns, np.full((1, 3), np.nan), ups, **rest)

    def changed(self, selection: Selection, pos: Any, lookat: Any, up: Any, quat: Any) -> "Aim":
        if quat is not None and not (lookat is None and up is None):
            raise ShapeError("give either quat, or lookat and up; nothing was changed")
        count = max(selection.n_envs, 1)
        given = {"pos": pos, "lookat": lookat, "up": up, "quat": quat}
        new = {key: np.array(_rows(getattr(self, key), count)) for key in given}
        for key, values in given.items():
            if values is not None:
                new[key][selection.indices] = selection.take(key, values, new[key].shape[1])
        if quat is not None:
            new["quat"][selection.indices] = unit_quats("quat", new["quat"][selection.indices])
            new["lookat"][selection.indices] = np.nan
        if (np.abs(new["pos"]) > _FARTHEST).any():
            raise ShapeError(f"a camera must be within {_FARTHEST:g} m; nothing was changed")
        free = np.isnan(new["lookat"][:, 0])
        ahead = np.where(
            free[:, None], quats_rotate(new["quat"], (0, 0, -1)), new["lookat"] - new["pos"]
        )
        turned = selection.indices[~free[selection.indices] | (up is not None)]
        new["quat"][turned] = _looking(ahead[turned], new["up"][turned])
        return replace(self, pos=new["pos"], quat=new["quat"], lookat=new["lookat"], up=new["up"])

    @property
    def has_target(self) -> bool:
        """Such a camera is turned on the host."""
        return self.mode.startswith("target")

    def placed(self, read: Reader, up: Vector) -> tuple[Floats, Floats]:
        """The position and the orientation in the world, for each environment that is read."""
        simulation = read.simulation
        pos, quat = (_rows(each, simulation.n_envs)[read.envs] for each in (self.pos, self.quat))
        if self.body == 0 and self.mode == "fixed":
            return pos, quat
        origins, turns = read(Data.body_pos), read(Data.body_quat)
        pos, quat = rows_like(origins, pos), rows_like(origins, quat)

        def anchor(body: int, origins: Floats, turns: Floats) -> Floats:
            if self.mode.endswith("com"):
                return _centre_of_mass(read, body, origins, turns)
            return origins[:, body]

        frames = _authored(simulation.model) if self.mode.startswith("track") else (origins, turns)
        frames = like(origins, frames[0]), like(origins, frames[1])
        origin, turn = (each[:, self.body] for each in frames)
        pos, quat = origin + quats_rotate(turn, pos), quat_multiply(turn, quat)
        if self.mode.startswith("track"):
            pos = pos + anchor(self.body, origins, turns) - anchor(self.body, *frames)
        elif self.has_target:
            ahead = anchor(self.target, origins, turns) - pos
            quat = looking_along(
                np.where(ahead.any(axis=1, keepdims=True), ahead, np.negative(up)), up
            )
        return pos, quat / namespace(quat).linalg.vector_norm(quat, axis=1, keepdims=True)


def look_rotation(position: ArrayLike, target: ArrayLike, up: str | ArrayLike = "z") -> Vector:
    """The `wxyz` rotation of a camera at `position` that looks at `target`.

    `up` is "y", "z" or a direction, which will point up in the picture.
    """
    ahead = np.subtract(finite_vector("target", target, 3), finite_vector("position", position, 3))
    if isinstance(up, str) and up not in UP_AXES:
        raise ShapeError(f'up must be "y", "z" or a direction, got {describe(up)}')
    axes: dict[Any, Vector] = {**UP_AXES}
    upwards = axes[up] if isinstance(up, str) else finite_vector("up", up, 3)
    return vector(_looking(ahead, np.array(upwards)))


def _looking(ahead: Floats, up: Floats) -> Floats:
    if not (np.abs(ahead).max(axis=-1) > 1e-9).all():
        raise ShapeError("a camera cannot look at its own position; move it, or what it looks at")
    if not (np.abs(up).max(axis=-1) > 1e-9).all():
        raise ShapeError("up is all zeros; give a direction, such as (0, 0, 1)")
    return looking_along(*(each / np.abs(each).max(axis=-1, keepdims=True) for each in (ahead, up)))


def _rows(values: Floats, count: int) -> Floats:
    return np.broadcast_to(values, (count, values.shape[1]))


def _authored(model: Model) -> tuple[Floats, Floats]:
    """The bodies' poses as the model was written, as those of one environment."""
    body, poses = model.body, [compose(ORIGIN, IDENTITY, ORIGIN, IDENTITY)]
    for row in range(1, len(body)):
        origin, turn = poses[body.parent[row]]
        poses.append(compose(origin, turn, body.pos[row], body.quat[row]))
    return np.array([[pos for pos, _ in poses]]), np.array([[quat for _, quat in poses]])


def _centre_of_mass(read: Reader, body: int, origins: Floats, turns: Floats) -> Floats:
    """Of a body and all that it carries, or its origin if they weigh nothing."""
    end = int(read.simulation.plan.topology.subtree_end[body])
    mass, own = (read(field, range(body, end)) for field in (Data.body_mass, Data.body_com))
    arms = origins[:, body:end] - origins[:, body, None] + quats_rotate(turns[:, body:end], own)
    centre: Floats = origins[:, body] + (mass * arms).sum(1) / mass.sum(1).clip(1e-30)
    return centre
